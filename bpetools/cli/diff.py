"""Show how two tokenizers of a study differ, with intervals."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import bpetools
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import show, show_table
from bpetools.errors import first_few

if TYPE_CHECKING:
    from bpetools.metrics.core.estimates import Estimator, Figure


class _Difference(NamedTuple):
    figure: "Figure"
    row: dict[str, Any]  # of `Results.difference`
    is_lossy: bool  # either side loses input of the figure's texts

    @property
    def verdict(self) -> str | None:
        """Which side is better."""
        better = self.figure.measure.better
        if self.is_lossy:
            return "lossy"
        if self.row["low"] is None:
            return None
        if self.row["low"] <= 0 <= self.row["high"]:
            return "tied"
        if better is None:
            return None
        is_first_lower = self.row["high"] < 0
        return "first" if is_first_lower == (better == "lower") else "second"

    def values(self) -> list[str]:
        return [self.figure.measure.formatted(self.row[side]) for side in ("first", "second")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "results RESULTS", "the folder that run or compare wrote")
    add(parser, "first FIRST", "a tokenizer's name; without its seed, the mean over its seeds")
    add(parser, "second SECOND", "the one to compare it with")
    add(parser, "--parallel-set NAME", "compare them on this one of evaluate.other_parallel")
    switch(parser, "--json", "print every figure as JSON")


def run(args: argparse.Namespace) -> None:
    results = bpetools.Results(args.results)
    names = args.first, args.second
    estimator = results.estimator_for(*names, parallel_set=args.parallel_set)
    differences = [
        _Difference(figure, row, any(estimator.is_lossy(name, figure) for name in names))
        for figure, row in estimator.paired_rows(*names)
    ]
    shared = _shared_vocabulary(results, estimator, names)
    lossy = [name for name in dict.fromkeys(names) if estimator.lossy_texts(name)]
    if args.json:
        rows = [difference.row for difference in differences]
        print(json.dumps({"differences": rows, "vocabulary": shared, "lossy": lossy}))
        return
    show(f"First: {args.first}. Second: {args.second}.\n", "bold")
    _show_overall(differences)
    _show_by_text(differences, estimator)
    has_seeds = any(len(estimator.tokenizers_of(name)) > 1 for name in names)
    if shared:
        _show_shared(shared, has_seeds)
    for name in lossy:
        texts = ", ".join(first_few(sorted(estimator.lossy_texts(name))))
        show(f"{name} loses input of {texts}, so neither is called better there.")
    for note in results.notes:
        show(note)
    if has_seeds:
        show("Intervals are 95% and paired. They cover the choice of text, and the seeds.")
    else:
        show("Intervals are 95% and paired. They cover the choice of text, not of training sample.")


def _shared_vocabulary(
    results: "bpetools.Results", estimator: "Estimator", names: tuple[str, str]
) -> dict[str, Any] | None:
    """Of their first seeds. None if a model of either is not stored."""
    first, second = (estimator.tokenizers_of(name)[0] for name in names)
    paths = {row["tokenizer"]: row["path"] for row in results.table("tokenizers").to_pylist()}
    return results.shared_vocabulary(first, second) if paths[first] and paths[second] else None


def _show_shared(shared: dict[str, Any], has_seeds: bool) -> None:
    subject = "Their first seeds" if has_seeds else "They"
    sentence = f"{subject} share {shared['shared']:,} tokens: a Jaccard index of "
    sentence += f"{shared['jaccard']:.3f}"
    if shared.get("weighted_jaccard") is not None:
        sentence += f", or {shared['weighted_jaccard']:.3f} weighted by the sources' text"
    show(f"{sentence}.")


def _interval(low: float | None, high: float | None, write: Callable[[float], str]) -> str:
    return "no interval" if low is None or high is None else f"{write(low)} to {write(high)}"


def _change(ratio: float) -> str:
    return f"{ratio - 1:+.2%}"


def _show_overall(differences: list[_Difference]) -> None:
    """A measure with parts has no table by text. If it has only one text, that figure is here."""
    overall = {figure.name for figure, _, _ in differences if figure.text is None}
    lines = []
    for difference in differences:
        figure, row, _ = difference
        if figure.text is None or (figure.measure.by and figure.name not in overall):
            write = figure.measure.formatted_difference
            gap = [write(row["difference"]), _interval(row["low"], row["high"], write)]
            lines.append([figure.heading, *difference.values(), *gap, difference.verdict])
    if lines:
        columns = "measure", "first>", "second>", "difference>", "95% interval>", "better"
        show_table("Over all the text", columns, lines)


def _show_by_text(differences: list[_Difference], estimator: "Estimator") -> None:
    """A table for each headline measure. Other measures of the languages stand beside the first."""
    from bpetools.metrics.core.columns import Listed, Over

    has_overall = {figure.measure for figure, _, _ in differences if figure.text is None}
    tables: dict[str, list[_Difference]] = defaultdict(list)
    beside: dict[str, dict[str, str]] = defaultdict(dict)
    for difference in differences:
        measure, text, _ = difference.figure
        if text is None or (measure.over == Over.OWN_DATA and measure in has_overall):
            continue
        if Listed.SUMMARY in measure.listed:
            tables[measure.heading].append(difference)
        elif measure.over == Over.LANGUAGES:
            beside[measure.heading][text] = ", ".join(difference.values())
    for heading, by_text in tables.items():
        _show_changes(heading, by_text, beside, estimator)
        beside.clear()


def _show_changes(
    heading: str,
    differences: list[_Difference],
    beside: dict[str, dict[str, str]],
    estimator: "Estimator",
) -> None:
    def order(difference: _Difference) -> tuple[bool, float]:
        is_language = estimator.text_sets.language_of(difference.figure.text) is not None
        return is_language, difference.row["ratio"] or 0

    lines = []
    for difference in sorted(differences, key=order):
        figure, row, _ = difference
        is_suspect = estimator.text_sets.language_of(figure.text) in estimator.comparison.suspects
        lines.append(
            [
                f"{row['language']} (suspect)" if is_suspect else row["language"],
                *difference.values(),
                None if row["ratio"] is None else _change(row["ratio"]),
                _interval(row["ratio_low"], row["ratio_high"], _change),
                difference.verdict,
                *(cells.get(str(figure.text)) for cells in beside.values()),
            ]
        )
    columns = ["text", "first>", "second>", "change>", "95% interval>", "better"]
    columns += [f"{name.lower()}>" for name in beside]
    show_table(f"{heading}, by text: the first's change from the second's", columns, lines)
