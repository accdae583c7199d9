"""Infer the mix of text that a BPE tokenizer was trained on."""

import argparse
import json

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import format_si, show, show_rows

CAVEAT = (
    "This is the mix that trained the tokenizer, not that of any model that uses it. The share of "
    "text that is not among the candidates goes to the most similar candidate."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser)
    add(parser, "sources NAME=PATH", "two or more candidates; a name may repeat", nargs="+")
    add(parser, "--merges N", "how many of the first merges to replay (default: 1000)")
    add(parser, "--parts N", "disjoint parts of the text, for the ranges (default: 4)")
    switch(parser, "--json", "print every figure as JSON")
    flags.add_threads(parser)
    flags.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools.analysis.infer_mix.inference import check_candidates, plain_bpe
    from bpetools.tokenizer.load import load_any

    tokenizer = plain_bpe(load_any(args.model, pretokenizer=args.pretokenizer))
    paths = flags.named_sources(args.sources)
    check_candidates(paths)
    reading = flags.reading_settings(args) | flags.given_flags(args, "threads")
    sources = {
        name: bpetools.Corpus.from_files(files, like=tokenizer, **reading)
        for name, files in paths.items()
    }
    mix = bpetools.infer_mix(
        tokenizer, sources, **flags.given_flags(args, "merges", "parts", "threads")
    )
    if args.json:
        print(json.dumps({"caveat": CAVEAT, "shares": mix.to_pylist()}))
        return
    rows = [row | {"text": format_si(row["bytes"], "B")} for row in mix.to_pylist()]
    rows.sort(key=lambda row: -row["share"])
    has_ranges = args.parts != 1
    cells = {"source": "{source}", "share>": "{share:.1%}"}
    if has_ranges:
        cells["range>"] = "{share_low:.1%} to {share_high:.1%}"
    cells["text>"] = "{text}"
    title = f"Shares of the training bytes, from the first {rows[0]['merges']:,} merges"
    show_rows(title, rows, cells)
    show(f"Slack, what this mix leaves unexplained of the merges' counts: {rows[0]['slack']:.1%}.")
    if has_ranges:
        show("A range covers the answers from the whole text and from disjoint parts of it.")
    if has_ranges and not all(row["stretches"] for row in rows):
        show("Word counts and pipes are split word by word, which gives too narrow a range.")
    show(CAVEAT, "bold")
