"""How far each tokenizer is above the fewest tokens that any vocabulary can give."""

from matplotlib import ticker

from bpetools.report import palette
from bpetools.report.bounds import shared_bounds
from bpetools.report.plots import style
from bpetools.report.view import View

_MOST_PANELS = 3
_BOUND_STYLE = {"color": palette.BLACK, "linewidth": 0.9, "linestyle": ":", "marker": "_"}


def optimality(view: View) -> style.Plot:
    groups = shared_bounds(view)
    shown = groups[:_MOST_PANELS]
    figure, grid = style.panels(2, len(shown), 4.4)
    styles = style.run_styles(view)
    for group, (top, bottom) in zip(shown, grid.T, strict=True):
        sizes, bounds = list(group.bounds), list(group.bounds.values())
        for run, options in styles.items():
            if rows := group.runs.get(run):
                top.plot(sizes, [row["training_tokens"] for row in rows], **options)
                bottom.plot(sizes, [100 * row["gap"] for row in rows], **options)
        top.plot(sizes, bounds, **_BOUND_STYLE, markersize=9)
        top.set_title(style.safe_label(group.label, 5.6 / len(shown) - 0.25, 8.5, 2))
        style.count_axis(top.yaxis)
        bottom.axhline(0, color=palette.BLACK, linewidth=0.9, linestyle=":")
        bottom.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
        bottom.yaxis.set_major_formatter("{x:g}%")
        for axes in (top, bottom):
            style.log_x(axes, sizes[0], sizes[-1], 1000, 4 if len(shown) > 2 else 6)
    grid[0, 0].set_ylabel("Training text (tokens)")
    grid[1, 0].set_ylabel("Tokens above the bound")
    figure.supxlabel("Vocabulary size (entries, log scale)")
    drawn = {run for group in shown for run in group.runs}
    entries = [*style.run_entries(view, drawn), (style.legend_line(**_BOUND_STYLE), "lower bound")]
    style.legend(figure, entries)
    notes = style.count_note(len(shown), len(groups), "training texts")
    return style.Plot(
        [figure],
        "Each tokenizer's tokens on its training text, and the proven lower bound for any "
        "vocabulary of its size. The bound is for this text and this pre-tokenizer, and fewer "
        f"tokens is not a better model.{notes}",
    )
