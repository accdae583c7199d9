"""Evenness against total cost."""

from bpetools.report import palette
from bpetools.report.plots import style
from bpetools.report.view import View


def frontier(view: View) -> style.Plot:
    scopes = view.scopes
    figure, (grid,) = style.panels(1, len(scopes), 3.3)
    ring = {"marker": "o", "markersize": 10, "markerfacecolor": "none", "markeredgewidth": 0.7}
    edge = {"color": palette.BLACK, "linewidth": 0.8, "linestyle": "--", **ring}
    for axes, scope in zip(grid, scopes, strict=True):
        for run, look in style.looks(view).items():
            rows = [view.fairness[row["tokenizer"]] for row in view.runs[run]]
            tokens, gini, low, high = (
                [row[column] for row in rows]
                for column in (scope.tokens, scope.gini, f"{scope.gini}_low", f"{scope.gini}_high")
            )
            axes.vlines(tokens, low, high, color=look["color"], linewidth=0.8)
            axes.plot(tokens, gini, **look)
        best = view.frontier(scope, view.drawn)
        points = [row[scope.tokens] for row in best], [row[scope.gini] for row in best]
        axes.plot(*points, drawstyle="steps-post", **edge)
        axes.set_title(f"Over {scope.label}")
        axes.set(xlabel="Total length (tokens)", ylabel="Gini of tokens per line (0 is even)")
        axes.set_ylim(0, 1.1 * axes.dataLim.y1 or 1)
        style.count_axis(axes.xaxis, 4)
    style.legend(figure, [*style.run_keys(view), (style.key(**edge), "frontier")])
    return style.Plot(
        [figure],
        "Gini, with its 95% interval, against total tokens; lower and further left is better. A "
        "line joins one run's sizes. No tokenizer beats a ringed one on both. A tokenizer that is "
        "lossy on a panel's languages is not on its frontier.",
    )
