"""The figures. To add one, write a function from a `View` to a `Plot` and list it here."""

import io
from typing import Any

from matplotlib.backends.backend_pdf import PdfPages

from bpetools.report.plots import digits, frontier, premiums, sizes, vocabulary
from bpetools.report.plots.style import Plot, styled
from bpetools.report.view import View

_FIGURES = {  # each after the table that it needs rows in
    "premiums": ("fairness", premiums.premiums),
    "premium_map": ("fairness", premiums.premium_map),
    "premium_causes": ("fairness", premiums.premium_causes),
    "frontier": ("fairness", frontier.frontier),
    "vocabulary_size": ("length", sizes.vocabulary_size),
    "embedding_cost": ("length", sizes.embedding_cost),
    "digit_map": ("length", digits.digit_map),
    "digit_lengths": ("length", digits.digit_lengths),
    "ownership": ("ownership", vocabulary.ownership),
    "budget": ("budgets", vocabulary.budget),
}
# Without dates, the same results give the same files.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {},
}


def draw(view: View) -> dict[str, Plot]:
    with styled():
        return {name: make(view) for name, (table, make) in _FIGURES.items() if _has(view, table)}


def _has(view: View, table: str) -> bool:
    """Whether a table has rows of any run that is drawn."""
    return any(run in view.drawn for run in view.table(table)["run"].unique().to_pylist())


def render(name: str, plot: Plot) -> dict[str, bytes]:
    """A figure's files: an SVG and a PNG of each page, and one PDF of them all."""
    files, whole = {}, io.BytesIO()
    with styled(), PdfPages(whole, metadata={"CreationDate": None}) as pdf:
        for page, figure in plot.named(name).items():
            if layout := figure.get_layout_engine():
                layout.execute(figure)  # once, rather than before each format
                figure.set_layout_engine(None)
            pdf.savefig(figure)
            for ending, metadata in _METADATA.items():
                content = io.BytesIO()
                figure.savefig(content, format=ending, metadata=metadata)
                files[f"{page}.{ending}"] = content.getvalue()
    return files | {f"{name}.pdf": whole.getvalue()}
