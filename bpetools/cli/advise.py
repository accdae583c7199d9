"""Work out what each vocabulary size would cost a given model."""

import argparse
import json
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import format_si, show, show_rows, show_table
from bpetools.errors import BpeToolsError, check_choice

if TYPE_CHECKING:
    from bpetools.analysis.advise import Advice

CAVEAT = "This is the cost of a fixed text. It is not model quality, and says nothing about it."

_LISTED_TOKENS = 8
_TOKEN_WIDTH = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "results RESULTS", "the folder that run or compare wrote")
    add(parser, "--width D", "the model's width (default: 2048)", type=flags.count, default=2048)
    add(
        parser,
        "--parameters N",
        "the model's parameters outside the embeddings, such as 7B (default: 1B)",
        default=10**9,
    )
    switch(parser, "--tied", "the embedding and output tables share their parameters")
    add(parser, "--context-length N", "in tokens (default: 4096)", default=4096)
    add(parser, "--layers N", "the model's layers (default: parameters / (12 x width^2))")
    add(
        parser,
        "--texts NAME",
        "the texts to cost (default: all except suspect and untrained languages)",
        nargs="+",
    )
    add(
        parser,
        "--shares NAME=SHARE",
        "in place of --texts, the model's mix of bytes, as in eng_Latn=0.4 '*=0.6'",
        nargs="+",
        action="extend",
    )
    add(
        parser,
        "--training-tokens N",
        "the length of the model's training, such as 100B; adds the under-trained tokens",
    )
    add(
        parser,
        "--min-occurrences N",
        "a token that is seen fewer times is under-trained (default: 1000)",
    )
    add(
        parser,
        "--packed",
        "pack documents to fill the context, as in pretraining; or cost each on its own",
        action=argparse.BooleanOptionalAction,
        default=True,
    )
    add(parser, "--run NAME", "the run to show in detail (default: the cheapest)")
    switch(parser, "--json", "print every figure as JSON")


def run(args: argparse.Namespace) -> None:
    settings = flags.given_flags(args, "width", "parameters", "tied", "context_length", "layers")
    settings |= flags.given_flags(args, "texts", "training_tokens", "min_occurrences", "packed")
    shares = _parse_shares(args.shares) if args.shares else None
    advice = bpetools.advise(args.results, shares=shares, **settings)
    if args.json:
        names = ["sizes", "texts", "cheapest", "frontier"]
        if args.training_tokens:
            names += ["undertrained", "rare_tokens"]
        figures = {name: getattr(advice, name).to_pylist() for name in names}
        print(json.dumps({"caveat": CAVEAT, "notes": advice.notes} | figures))
        return
    tying = "tied" if args.tied else "untied"
    packing = ", packed" if args.packed else ", not packed"
    sizes = advice.sizes.to_pylist()
    run_name = args.run or min(sizes, key=lambda row: (row["lossy"], row["flops"]))["run"]
    check_choice("run", run_name, list(dict.fromkeys(row["run"] for row in sizes)))
    show(
        f"For a model of width {args.width:,} with {args.parameters:,} other parameters, {tying} "
        f"embeddings and a context of {args.context_length:,} tokens{packing}.\n"
    )
    _show_sizes(advice)
    _show_texts(advice, run_name)
    _show_cheapest(advice)
    _show_frontier(advice)
    if args.training_tokens:
        _show_training(advice, args.training_tokens)
        _show_undertrained(advice, run_name)
    for note in advice.notes:
        show(note)
    show(CAVEAT, "bold")


def _parse_shares(entries: list[str]) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in entries]
    shares = {name: share for name, _, share in pairs}
    if "" in shares or len(shares) < len(pairs):
        raise BpeToolsError("--shares takes NAME=SHARE, once for each name, as in eng_Latn=0.4")
    return shares


def _show_sizes(advice: "Advice") -> None:
    rows = advice.sizes.to_pylist()
    for row in rows:
        if row["lossy"]:
            row["tokenizer"] += " (lossy)"
        row["memory"] = format_si(row["embedding_bytes"], "B")
    cells = {
        "tokenizer": "{tokenizer}",
        "parameters>": "{embedding_parameters:,}",
        "memory>": "{memory}",
        "of model>": "{embedding_share:.1%}",
        "tokens>": "{tokens:,}",
        "FLOPs>": "{flops:.3e}",
    }
    show_rows("Embedding tables (at 16 bits), and one pass of training over the texts", rows, cells)


def _show_texts(advice: "Advice", run_name: str) -> None:
    """Two tables about one run, with a row for each text and a column for each size."""
    rows = [row for row in advice.texts.to_pylist() if row["run"] == run_name]
    columns = ["text", *dict.fromkeys(f"{row['vocab_size']:,}>" for row in rows)]
    for title, key, number_format in (
        ("Training FLOPs of each text", "flops", ".2e"),
        (
            "Effective context: the reference's tokens whose content fits",
            "effective_context",
            ",.0f",
        ),
    ):
        cells: dict[str, list[str]] = {}
        for row in rows:
            if row[key] is not None:
                cells.setdefault(row["text"], [row["text"]]).append(format(row[key], number_format))
        if cells:
            show_table(f"{title} ({run_name})", columns, cells.values())


def _show_cheapest(advice: "Advice") -> None:
    rows = advice.cheapest.to_pylist()
    if not rows:
        return
    for row in rows:
        row["plus"] = "+" if row["open_ended"] else ""
    cells = {
        "run": "{run}",
        "size>": "{vocab_size:,}",
        "within 1%>": "{range_low:,} to {range_high:,}{plus}",
        "FLOPs>": "{flops:.3e}",
    }
    show_rows("The cheapest size", rows, cells)
    if any(row["open_ended"] for row in rows):
        show("+ The range reaches the largest size trained: a larger one may be cheaper still.\n")


def _show_frontier(advice: "Advice") -> None:
    rows = advice.frontier.to_pylist()
    if not rows:
        return
    scope = "the training languages" if rows[0]["over"] == "sources" else "all languages"
    cells = {
        "tokenizer": "{tokenizer}",
        "total tokens>": "{total_tokens:,}",
        "Gini>": "{gini:.3f}",
        "95% interval>": "{gini_low:.3f} to {gini_high:.3f}",
    }
    show_rows(f"The frontier of fairness against total tokens, over {scope}", rows, cells)


def _show_training(advice: "Advice", tokens: int) -> None:
    undertrained: dict[str, int] = Counter()
    for row in advice.undertrained.to_pylist():
        undertrained[row["tokenizer"]] += row["undertrained_tokens"]
    rows = []
    for row in advice.sizes.to_pylist():
        if row["training_bytes"]:
            name = row["tokenizer"]
            covered = format_si(row["training_bytes"], "B")
            count = f"{undertrained[name]:,}" if name in undertrained else None
            rows.append((name, covered, f"{row['training_flops']:.3e}", count))
    columns = "tokenizer", "text covered>", "FLOPs>", "under-trained tokens>"
    show_table(f"Training on {tokens:,} tokens", columns, rows)


def _show_undertrained(advice: "Advice", run_name: str) -> None:
    """The under-trained tokens of the run's largest tokenizer."""
    rows = [row for row in advice.undertrained.to_pylist() if row["run"] == run_name]
    if not rows:
        return
    name = rows[-1]["tokenizer"]
    owners = [
        (
            row["owner"],
            f"{row['tokens']:,}",
            f"{row['undertrained_tokens']:,}",
            f"{row['stands_for']:,.0f}" if row["stands_for"] else None,
        )
        for row in rows
        if row["tokenizer"] == name
    ]
    columns = "owner", "tokens>", "under-trained>", "one seen stands for>"
    show_table(f"Under-trained tokens ({name})", columns, owners)

    tokens_by_kind: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in advice.rare_tokens.to_pylist():
        if row["tokenizer"] == name:
            tokens_by_kind[row["kind"]].append(row | {"token": row["token"][:_TOKEN_WIDTH]})
    cells = {
        "ID>": "{id}",
        "token": "[{token}]",
        "owner": "{owner}",
        "in the text>": "{count}",
        "expected>": "{expected:,.0f}",
    }
    titles = {
        "long and rare": "The longest rare tokens, which are often memorised boilerplate",
        "stepping stone": "The longest stepping stones, which only lead to longer tokens",
    }
    for kind, tokens in tokens_by_kind.items():
        show_rows(titles[kind], tokens[:_LISTED_TOKENS], cells)
