"""What the experiments' scripts share: a paired bootstrap, and helpers for tables and figures.

A resampled figure is an array. Its first entry is the observed value, and the others are its values
in the resamples. Arithmetic on such arrays gives paired intervals for ratios and differences.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bpetools import Results

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")  # of Okabe and Ito's palette
RESAMPLES = 1000


class Findings(NamedTuple):
    parts: list[str]  # paragraphs and tables, in Markdown
    figure: Figure
    caption: str


def rows(results: Results, table: str, **where: Any) -> list[dict[str, Any]]:
    """The rows of a table whose columns have the values in `where`."""
    return [row for row in results.table(table).to_pylist() if where.items() <= row.items()]


def resample(tokens: Sequence[int] | np.ndarray) -> np.ndarray:
    """The total of tokens per unit, and then its total in each resample of the units.

    The draws depend only on the number of units, so totals over the same units are paired.
    """
    counts = np.asarray(tokens)
    draws = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    return np.append(counts.sum(), counts[draws].sum(axis=1))


def totals(
    results: Results, languages: Iterable[str] | None = None, parallel_set: str | None = None
) -> dict[tuple[str, str], np.ndarray]:
    """`resample` by article, for each (tokenizer, language) of one parallel set."""
    wanted = None if languages is None else set(languages)
    return {
        (row["tokenizer"], row["language"]): resample(row["tokens"])
        for row in rows(results, "units")
        if row["parallel_set"] == parallel_set and (wanted is None or row["language"] in wanted)
    }


def bounds(values: np.ndarray) -> tuple[float, float, float]:
    """The observed value and the ends of its 95% interval."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return values[0], low, high


def estimate(values: np.ndarray, form: str = ".2f") -> str:
    """The value and its 95% interval, as in `1.23 (1.20 to 1.26)`."""
    value, low, high = bounds(values)
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def stored_estimate(row: dict[str, Any], column: str, form: str = ".2f") -> str:
    """Like `estimate`, for a figure that a study has given an interval."""
    value, low, high = (row[column + ending] for ending in ("", "_low", "_high"))
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def figures_of(results: Results, name: str) -> dict[tuple[str, str | None], float]:
    """Each figure of a tokenizer or recipe, by its measure and its text, or None for all texts."""
    differences = results.difference(name, name).to_pylist()
    return {(row["measure"], row["language"]): row["first"] for row in differences}


def error_bars(series: Iterable[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The observed values, and the distances down and up to their intervals, for matplotlib."""
    values, low, high = np.array(list(map(bounds, series))).T
    return values, [np.maximum(values - low, 0), np.maximum(high - values, 0)]


def markdown(columns: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    lines = [columns, ["---", *["---:"] * (len(columns) - 1)], *body]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def new_figure(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes
