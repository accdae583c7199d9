"""Show training one round at a time."""

import argparse
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import show, show_table
from bpetools.errors import BpeToolsError
from bpetools.text import parse_count

if TYPE_CHECKING:
    from bpetools.training.trace import Trace, Word

NOTE = "Merges reflect frequency in this one corpus, not meaning. An ID is only an address."

_MAX_TOKENS_SHOWN = 40  # of one word


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from bpetools.training.options import MERGING

    add(parser, "files FILE", "the text to train on", nargs="*")
    add(parser, "--text", 'train on this string instead, as in --text "banana banana"')
    add(
        parser,
        "--counts WORD=N",
        "train on these word counts instead, as in --counts hug=3 pug=2",
        nargs="+",
    )
    add(parser, "--rounds N", "stop after this many merges (default: 10)")
    # Only BPE can be traced. The flag exists so that other algorithms get a clear error.
    add(parser, "--algorithm NAME", argparse.SUPPRESS)
    add(
        parser,
        "--unseen WORD",
        "also show how the merges apply to this word (repeatable)",
        action="append",
    )
    add(parser, "--top N", "how many of the most frequent pairs to show (default: 5)")
    add(parser, "--words N", "how many of the most frequent words to show (default: 20)")
    switch(parser, "--json", "print JSON instead of tables")
    add(
        parser,
        "--html FILE",
        "write a web page that steps through the rounds (default name: trace.html)",
        nargs="?",
        const="trace.html",
    )
    switch(parser, "--force", "overwrite the --html file")
    flags.add_splitting(parser)
    flags.add_alphabet(parser)
    flags.add_reading(parser)
    options = MERGING | {"min_frequency": MERGING["min_frequency"]._replace(default=1)}
    flags.add_options(parser, {name: option.help for name, option in options.items()})


def run(args: argparse.Namespace) -> None:
    from bpetools.training.options import MERGING

    trace = bpetools.trace(
        _read_corpus(args),
        **flags.given_flags(args, "rounds", "algorithm", "unseen", "top", "words"),
        **flags.option_values(args, MERGING),
    )
    if args.html:
        bpetools.report.write_trace(trace, args.html)
    if args.json:
        print(json.dumps(trace.to_json()))
    elif args.html:
        show(f"Wrote {args.html}")
    else:
        _print_pairs_and_words(trace)
        _print_merges(trace)
        show(NOTE)


def _read_corpus(args: argparse.Namespace) -> "bpetools.Corpus":
    settings = flags.corpus_settings(args)
    has_input = [bool(args.files), args.text is not None, bool(args.counts)]
    if has_input.count(True) != 1:
        raise BpeToolsError("give exactly one of FILE, --text and --counts")
    if args.files:
        return bpetools.Corpus.from_files(args.files, **settings, **flags.reading_settings(args))
    if args.text is not None:
        return bpetools.Corpus.from_texts([args.text], **settings)
    counts: dict[str, int] = {}
    for entry in args.counts:
        word, count = entry.rsplit("=", 1) if "=" in entry else (entry, 1)
        counts[word] = counts.get(word, 0) + parse_count(count)
    return bpetools.Corpus.from_counts(counts, **settings)


def _format_tokens(trace: "Trace", ids: Iterable[int], separator: str = " ") -> str:
    return separator.join(trace.tokenizer.token_text(token).replace(" ", "␣") for token in ids)


def _format_pair(trace: "Trace", pair: Iterable[int]) -> str:
    return _format_tokens(trace, pair, " + ")


def _format_words(
    trace: "Trace", words: "Iterable[Word]", unseen_words: Iterable[Iterable[int]]
) -> list[str]:
    """A line for each word, and an empty line to separate the rounds."""
    lines = []
    for word in words:
        tokens = _format_tokens(trace, word.ids[:_MAX_TOKENS_SHOWN])
        if len(word.ids) > _MAX_TOKENS_SHOWN:
            tokens += " …"
        lines.append(f"{tokens} ×{word.weight:,}")
    lines += [f"unseen: {_format_tokens(trace, ids)}" for ids in unseen_words]
    return [*lines, ""]


def _print_pairs_and_words(trace: "Trace") -> None:
    rows: list[tuple[object, ...]] = [(0, None, _format_words(trace, trace.words, trace.unseen))]
    for step in trace:
        leading_pairs = []
        for pair, count in step.leaders:
            remark = " (too long)" if pair in step.too_long else ""
            leading_pairs.append(f"{_format_pair(trace, pair)}: {count:,}{remark}")
        words = _format_words(trace, step.words, step.unseen)
        rows.append((step.round, [*leading_pairs, ""], words))
    columns = "round>", "leading pairs, winner first", "words afterwards"
    show_table("Pairs and words", columns, rows)
    if len(trace.words) < trace.distinct_words:
        show(
            f"These are the {len(trace.words):,} commonest of {trace.distinct_words:,} words. "
            "Pairs are counted in all of them."
        )


def _print_merges(trace: "Trace") -> None:
    rows: list[tuple[object, ...]] = [
        (0, None, None, None, None, None, trace.vocab_size, f"{trace.tokens_per_word:.2f}")
    ]
    for step in trace:
        tied_pairs = [_format_pair(trace, pair) for pair in step.ties]
        if step.tied > len(tied_pairs):
            tied_pairs.append(f"{step.tied - len(tied_pairs)} more")
        left, right = step.pair
        row = (
            step.round,
            _format_pair(trace, step.pair),
            f"{left} + {right} = {step.token}",
            f"{step.count:,}",
            f"{step.replacements:,}",
            ", ".join(tied_pairs),
            step.vocab_size,
            f"{step.tokens_per_word:.2f}",
        )
        rows.append(row)
    columns = (
        "round>",
        "winner",
        "IDs",
        "count>",
        "replacements>",
        "tied with",
        "vocab size>",
        "tokens per word>",
    )
    show_table("Merges", columns, rows)
    if trace.exhausted:
        show(f"Training stopped by itself after {len(trace)} merges: no pair is frequent enough.")
