"""The few lines that are printed when a study ends."""

import os
import statistics
from collections import defaultdict
from typing import Any

import pyarrow.compute as pc

from bpetools.cli.terminal import show, show_table
from bpetools.metrics.premiums import fairness_columns
from bpetools.study.results import Results

_MOST_ROWS, _MOST_SIZES, _MOST_WARNINGS = 12, 7, 8

Row = dict[str, Any]


def summarize(results: Results) -> None:
    tokenizers = results.table("tokenizers").to_pylist()
    largest = list({row["run"]: row["tokenizer"] for row in tokenizers}.values())
    show(
        f"{results.manifest['title']}: {len(tokenizers):,} "
        f"tokenizer{'s' * (len(tokenizers) != 1)}\n",
        "bold",
    )
    _lengths(results, tokenizers)
    _inflation(results, largest[:_MOST_ROWS])
    _digits(results, largest[:_MOST_ROWS])
    if len(largest) > _MOST_ROWS:
        show(f"The first {_MOST_ROWS} of {len(largest)} runs are shown.\n")
    for message in results.warnings[:_MOST_WARNINGS]:
        show(f"Warning: {message}.", "yellow")
    if len(results.warnings) > _MOST_WARNINGS:
        show(
            f"{len(results.warnings) - _MOST_WARNINGS} more warnings are in warnings.parquet.",
            "yellow",
        )
    folder = results.folder
    near = os.path.relpath(folder) if folder.is_relative_to(os.getcwd()) else str(folder)
    show(f"Tables and tokenizers: {near}")
    if (folder / "report.html").exists():
        show(f"Report: {os.path.join(near, 'report.html')}")


def _lengths(results: Results, tokenizers: list[Row]) -> None:
    lengths, reference = (
        results.table("length").to_pylist(),
        results.manifest["config"]["evaluate"].get("reference"),
    )
    parallel = (
        row["text"]
        for row in lengths
        if row["kind"] == "parallel" and row["text"].removeprefix("parallel:") == reference
    )
    text = next(parallel, lengths[0]["text"])
    sizes = sorted({row["vocab_size"] for row in tokenizers if not row["baseline"]})
    step = -(-len(sizes) // _MOST_SIZES) or 1
    sizes = sizes[::-step][::-1]
    baselines, figures = (
        {row["run"] for row in tokenizers if row["baseline"]},
        defaultdict[str, Row](dict),
    )
    for row in (row for row in lengths if row["text"] == text and row["bytes_per_token"]):
        own = row["run"] in baselines
        figures[row["run"]]["own size" if own else f"{row['vocab_size']:,}"] = (
            f"{row['bytes_per_token']:.2f}"
        )
    columns = [f"{size:,}" for size in sizes] + ["own size"] * bool(baselines)
    rows = [(run, *map(found.get, columns)) for run, found in figures.items()][:_MOST_ROWS]
    where = "the training text of " * (lengths[0]["kind"] == "training")
    show_table(
        f"Sequence length: bytes per token on {where}{text}, by vocabulary size",
        ("run", *(f"{column}>" for column in columns)),
        rows,
    )


def _inflation(results: Results, names: list[str]) -> None:
    fairness = {row["tokenizer"]: row for row in results.table("fairness").to_pylist()}
    if not fairness:
        show("Token inflation needs parallel text: set evaluate.parallel.\n")
        return
    inflation, config = results.table("inflation"), results.manifest["config"]
    for over, gini, tokens in dict.fromkeys(
        [fairness_columns(list(fairness.values())), fairness_columns([])]
    ):
        rows = []
        for name in names:
            row, own = fairness[name], inflation.filter(pc.field("tokenizer") == name).to_pylist()
            own = [one for one in own if over == "all" or one["language"] in config["sources"]]
            worst = max(own, key=lambda one: one["premium"])
            premium = f"{worst['premium']:.2f} {worst['language']}"
            median = statistics.median(one["premium"] for one in own)
            rows.append(
                (
                    name + " (lossy)" * row["lossy"],
                    f"{median:.2f}",
                    premium,
                    f"{row[gini]:.3f}",
                    f"{row[tokens]:,}",
                )
            )
        which = f"all {len(own)} languages" if over == "all" else f"the {len(own)} source languages"
        title = f"Token inflation: premiums over {config['evaluate']['reference']} of {which}"
        show_table(title, ("tokenizer", "median>", "worst>", "Gini>", "total tokens>"), rows)


def _digits(results: Results, names: list[str]) -> None:
    lengths, table = (2, 3, 4, 6, 9), results.table("digits")
    figures = {
        (row["tokenizer"], row["length"]): row
        for row in table.filter(pc.field("context") == "bare").to_pylist()
    }
    rows = [
        (
            name,
            *(f"{figures[name, length]['tokens_per_number']:.2f}" for length in lengths),
            f"{figures[name, 3]['single_token_share']:.0%}",
        )
        for name in names
    ]
    columns = ("tokenizer", *(f"{length}>" for length in lengths), "3 digits whole>")
    show_table("Digit splitting: tokens per number, by its digits", columns, rows)
