"""Which changes to the text cost which languages most."""

import numpy as np

from bpetools.report.plots import style
from bpetools.report.view import View

_MOST_TEXTS = 45


def robustness(view: View) -> style.Plot:
    rows = view.rows_of("robustness", view.focus)
    ratios = {(row["text"], row["change"]): row["ratio"] for row in rows}
    changes = list(dict.fromkeys(row["change"] for row in rows))
    all_texts = list(dict.fromkeys(row["text"] for row in rows))

    def priority(text: str) -> tuple[bool, float]:
        language = view.language_of(text)
        is_trained = not language or language in view.sources
        return not is_trained, -max(ratios[text, change] or 0 for change in changes)

    texts = sorted(all_texts, key=priority)[:_MOST_TEXTS]
    values = np.array([[ratios[text, change] for change in changes] for text in texts], float)
    logs = np.log2(np.maximum(values, 2**-10))
    limit = max(float(np.nan_to_num(np.abs(logs)).max()), 1)  # of the colour scale, either way

    figure, ((axes,),) = style.panels(1, 1, 0.8 + 0.18 * len(texts), 5.5)
    edges = np.arange(len(changes) + 1) - 0.5, np.arange(len(texts) + 1) - 0.5
    axes.pcolormesh(*edges, logs, cmap="RdBu_r", vmin=-limit, vmax=limit)
    for (y, x), value in np.ndenumerate(values):
        cell = "–" if np.isnan(value) else f"{value:.2f}"
        style.cell_text(axes, x, y, cell, bool(abs(logs[y, x]) > 0.6 * limit))
    labels = [style.safe_label(view.text_label(text), 1.9, style.SMALLEST_FONT) for text in texts]
    axes.set_yticks(range(len(texts)), labels, size=style.SMALLEST_FONT)
    axes.set_xticks(range(len(changes)), changes, size=style.SMALLEST_FONT)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    title = f"Tokens after a change over those before, under {view.label(view.focus)}"
    figure.suptitle(style.safe_label(title, 5.2, 8.5, 2), size=8.5)
    note = style.count_note(len(texts), len(all_texts), "texts")
    return style.Plot(
        [figure],
        "Each text's tokens after a change, over its tokens before. A dash marks a change that "
        f"alters no line. Languages with no training text come last.{note}",
    )
