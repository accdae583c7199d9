"""The figures. To add one, write a function from a `View` to a `Plot` and list it here."""

import io
from typing import Any

from matplotlib.figure import Figure

from bpetools.report.plots import digits, fairness, sizes, vocabulary
from bpetools.report.plots.style import Plot, styled
from bpetools.report.view import View

_FIGURES = {  # each after the table that it needs rows in
    "vocabulary_size": ("length", sizes.vocabulary_size),
    "embedding_cost": ("length", sizes.embedding_cost),
    "digit_map": ("length", digits.digit_map),
    "digit_lengths": ("length", digits.digit_lengths),
    "premiums": ("fairness", fairness.premiums),
    "premium_map": ("fairness", fairness.premium_map),
    "premium_causes": ("fairness", fairness.premium_causes),
    "frontier": ("fairness", fairness.frontier),
    "ownership": ("ownership", vocabulary.ownership),
    "budget": ("budgets", vocabulary.budget),
}
# Without dates, the same results give the same files.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def draw(view: View) -> dict[str, Plot]:
    with styled():
        return {name: make(view) for name, (table, make) in _FIGURES.items() if view.table(table)}


def render(figure: Figure) -> dict[str, bytes]:
    """A figure's files, by their endings."""
    files = {}
    with styled():
        if layout := figure.get_layout_engine():
            layout.execute(figure)  # once, rather than before each format
            figure.set_layout_engine(None)
        for ending, metadata in _METADATA.items():
            content = io.BytesIO()
            figure.savefig(content, format=ending, metadata=metadata)
            files[ending] = content.getvalue()
    return files
