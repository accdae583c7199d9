"""Show how two of a study's tokenizers differ, with paired intervals."""

import argparse
import json
from typing import Any

import bpetools
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import show, show_table
from bpetools.errors import first_few

Figures = dict[str, Any]

_OVERALL = {
    "total_tokens": ("tokens of all languages", ",.0f"),
    "gini": ("Gini", ".4f"),
    "gini_sources": ("Gini of the sources", ".4f"),
    "worst_premium": ("worst premium", ".3f"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "results RESULTS", "the folder that run or compare wrote")
    add(parser, "first FIRST", "a tokenizer, by its name in the tables")
    add(parser, "second SECOND", "the one to compare it with")
    switch(parser, "--json", "print every figure as JSON")


def run(args: argparse.Namespace) -> None:
    results, names = bpetools.Results(args.results), (args.first, args.second)
    rows = results.difference(*names).to_pylist()
    facts = [row for row in results.table("tokenizers").to_pylist() if row["tokenizer"] in names]
    shared = results.shared_vocabulary(*names) if all(row["path"] for row in facts) else None
    lengths = results.table("length").to_pylist()
    losses = [row for row in lengths if row["tokenizer"] in names and row["lossy"]]
    lossy = list(dict.fromkeys(row["tokenizer"] for row in losses))
    if args.json:
        print(json.dumps({"differences": rows, "vocabulary": shared, "lossy": lossy}))
        return
    show(f"First: {args.first}. Second: {args.second}.\n", "bold")
    _mark_lossy(rows, losses, results)
    _overall(rows)
    _each(rows, list(results.manifest.get("suspect_languages", ())))
    if shared:
        weighted = shared.get("weighted_jaccard")
        show(
            f"They share {shared['shared']:,} tokens: a Jaccard index of {shared['jaccard']:.3f}"
            + ("." if weighted is None else f", or {weighted:.3f} weighted by the sources' text.")
        )
    for name in lossy:
        texts = first_few(row["text"] for row in losses if row["tokenizer"] == name)
        show(f"{name} loses input of {', '.join(texts)}, so neither is called lower there.")
    for note in results.notes:
        show(note)
    show("Intervals are 95% and paired. They cover the choice of text, not of training sample.")


def _mark_lossy(rows: list[Figures], losses: list[Figures], results: "bpetools.Results") -> None:
    """Say in each row whether either tokenizer loses input of the text that it is about."""
    languages = {
        row["text"].removeprefix("parallel:") for row in losses if row["kind"] == "parallel"
    }
    texts = {row["text"] for row in losses if row["kind"] != "parallel"}
    all_languages = {row["language"] for row in rows if row["measure"] == "premium"}
    scopes = results.scopes()
    for row in rows:
        if (name := row["language"]) in all_languages:
            row["lossy"] = name in languages
        elif name:
            row["lossy"] = name.removeprefix("text:") in texts
        else:
            over = scopes[:1] if row["measure"] == "gini_sources" else scopes[-1:]
            row["lossy"] = any(languages.intersection(scope.languages) for scope in over)


def _lower(row: Figures) -> str | None:
    if row["lossy"]:
        return "lossy"
    if row["low"] is None:
        return None
    return "first" if row["high"] < 0 else "second" if row["low"] > 0 else "level"


def _between(low: float | None, high: float | None, form: str, less: int = 0) -> str:
    return (
        "too little text"
        if low is None or high is None
        else f"{low - less:{form}} to {high - less:{form}}"
    )


def _overall(rows: list[Figures]) -> None:
    found = {row["measure"]: row for row in rows}
    body = [
        (
            label,
            f"{row['first']:{form}}",
            f"{row['second']:{form}}",
            f"{row['difference']:+{form}}",
            _between(row["low"], row["high"], f"+{form}"),
            _lower(row),
        )
        for measure, (label, form) in _OVERALL.items()
        if (row := found.get(measure))
    ]
    if body:
        columns = "measure", "first>", "second>", "difference>", "95% interval>", "lower"
        show_table("Over the parallel text", columns, body)


def _each(rows: list[Figures], suspects: list[str]) -> None:
    premiums = {row["language"]: row for row in rows if row["measure"] == "premium"}
    tokens, body = [row for row in rows if row["measure"] == "tokens"], []
    for row in sorted(tokens, key=lambda row: (row["language"] in premiums, row["ratio"] or 0)):
        name = f"{row['language']} (suspect)" if row["language"] in suspects else row["language"]
        cells = [name, f"{row['first']:,.0f}", f"{row['second']:,.0f}"]
        cells.append(None if row["ratio"] is None else f"{row['ratio'] - 1:+.2%}")
        cells += _between(row["ratio_low"], row["ratio_high"], "+.2%", 1), _lower(row)
        own = premiums.get(row["language"])
        body.append(cells + [own and f"{own['first']:.2f}, {own['second']:.2f}"] * bool(premiums))
    columns = ["text", "first>", "second>", "change>", "95% interval>", "lower"]
    title = "Tokens of each text and language, and the first's change from the second's"
    show_table(title, columns + ["premiums>"] * bool(premiums), body)
