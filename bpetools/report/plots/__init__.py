"""The figures. To add one, write a function from a `View` to a `Plot` and list it here."""

from collections.abc import Iterator
from typing import Any

from bpetools.report.bounds import shared_bounds
from bpetools.report.figure_files import FigureWriter
from bpetools.report.plots import (
    digits,
    frontier,
    optimality,
    premiums,
    robustness,
    sizes,
    vocabulary,
)
from bpetools.report.plots.style import Plot
from bpetools.report.theme import styled
from bpetools.report.view import View

_FIGURES = {  # each with the table that it needs rows in; the slowest to save come first
    "premiums": ("fairness", premiums.premiums),
    "premium_map": ("fairness", premiums.premium_map),
    "premium_causes": ("fairness", premiums.premium_causes),
    "frontier": ("fairness", frontier.frontier),
    "vocabulary_size": ("length", sizes.vocabulary_size),
    "embedding_cost": ("length", sizes.embedding_cost),
    "digit_map": ("length", digits.digit_map),
    "digit_lengths": ("length", digits.digit_lengths),
    "robustness": ("robustness", robustness.robustness),
    "optimality": ("optimality", optimality.optimality),
    "ownership": ("ownership", vocabulary.ownership),
    "budget": ("budgets", vocabulary.budget),
}
# Without dates, the same results give the same files.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {},
}


def draw(view: View) -> Iterator[tuple[str, Plot]]:
    for name, (table, draw_plot) in _FIGURES.items():
        if name == "frontier" and not view.rankings.scopes:  # a Gini needs two languages
            continue
        if name == "premium_causes" and view.rows_of("inflation", view.focus, cause=None):
            continue  # older results that are compared on some of their lines have no causes
        if name == "optimality" and not shared_bounds(view):
            continue
        if name == "robustness" and not view.rows_of(table, view.focus):
            continue
        if _has_rows(view, table):
            with styled():
                plot = draw_plot(view)
            yield name, plot


def _has_rows(view: View, table: str) -> bool:
    """Whether a table has rows of any run that is drawn."""
    return any(run in view.drawn for run in view.table(table)["run"].unique().to_pylist())


def writer(name: str, plot: Plot) -> FigureWriter:
    return FigureWriter(name, plot.pages_by_name(name), _METADATA)
