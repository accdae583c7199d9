"""Evenness against total cost."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from bpetools.errors import first_few
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.ranking import Scope
from bpetools.report import palette
from bpetools.report.plots import style
from bpetools.report.view import View

_HEIGHT = 3.3  # inches
_AXIS_MARGIN = 0.7  # inches of a panel's width and height that its labels take
_NEAR = 7 / 72  # inches; a mark that is closer than this to another touches it or its ring
_RING: Row = {"marker": "o", "markersize": 10, "markerfacecolor": "none", "markeredgewidth": 0.9}
_FRONTIER_LINE: Row = {"color": palette.BLACK, "linewidth": 0.8, "linestyle": "--"}

Points = dict[str, tuple[float, float]]  # each tokenizer's tokens and Gini


def frontier(view: View) -> style.Plot:
    scopes = view.rankings.scopes
    figure, (panels,) = style.panels(1, len(scopes), _HEIGHT)
    overlaps = []
    for axes, scope in zip(panels, scopes, strict=True):
        points = _draw_panel(view, axes, scope)
        size = np.array([style.WIDTH / len(scopes), _HEIGHT]) - _AXIS_MARGIN
        if groups := list(_overlapping(axes, size, points)):
            overlaps.append(f" Over {scope.label}, {'; '.join(first_few(groups, 3))}.")
    if overlaps:
        note = "Some marks overlap. The leader is on top, and a ring has its own mark's colour."
        figure.supxlabel(note, x=0.01, ha="left", size=style.SMALLEST_FONT)
    frontier_entry = style.legend_line(**_FRONTIER_LINE, **_RING), "frontier"
    style.legend(figure, [*style.run_entries(view), frontier_entry])
    return style.Plot(
        [figure],
        "Gini, with its 95% interval, against total tokens; lower and further left is better. A "
        "line joins one run's sizes. No tokenizer beats a ringed one on both. A tokenizer that is "
        f"lossy on a panel's languages is not on its frontier.{style.seeds_note(view)}"
        + "".join(overlaps),
    )


def _draw_panel(view: View, axes: Axes, scope: Scope) -> Points:
    """Returns the marks from the bottom layer to the top."""
    points: Points = {}
    styles: dict[str, Row] = {}
    for run, options in style.run_styles(view).items():
        names = [row["tokenizer"] for row in view.runs[run]]
        tokens = [view.rankings.value(name, scope.cost) for name in names]
        estimates = [view.estimator.estimate(name, scope.evenness) for name in names]
        ginis, lows, highs = np.array(estimates, float).T
        axes.vlines(tokens, lows, highs, color=options["color"], linewidth=0.8)
        axes.plot(tokens, ginis, **options)
        points |= zip(names, zip(tokens, ginis, strict=True), strict=True)
        styles |= dict.fromkeys(names, options)

    ringed = view.frontier(scope, view.drawn)
    steps = np.array([points[name] for name in ringed]).reshape(-1, 2).T
    axes.plot(*steps, drawstyle="steps-post", zorder=1.9, **_FRONTIER_LINE)
    # These are drawn again, so that no other mark can pass for one of them.
    leader = view.rankings.leader(scope.evenness, [row["tokenizer"] for row in view.candidates])
    on_top = [name for name in ringed if name != leader]
    if leader:
        on_top.append(leader)
    for name in on_top:
        layer: Row = {"zorder": 3, "clip_on": False}
        if name in ringed:
            axes.plot(*points[name], color=styles[name]["color"], **_RING, **layer)
        axes.plot(*points[name], **styles[name], **layer)
        points[name] = points.pop(name)

    axes.set_title(f"Over {scope.label}")
    axes.set(xlabel="Total length (tokens)", ylabel="Gini of tokens per line (0 is even)")
    axes.set_ylim(0, 1.1 * axes.dataLim.y1 or 1)
    style.count_axis(axes.xaxis, 4)
    return points


def _overlapping(axes: Axes, size: np.ndarray, points: Points) -> Iterator[str]:
    """A phrase for each mark that lies on others, from the top. `size` is the panel's in inches."""
    spans = np.ptp([axes.get_xlim(), axes.get_ylim()], axis=1)
    places = {name: np.array(point) / spans * size for name, point in points.items()}
    while places:
        top, place = places.popitem()
        beneath = [name for name in places if np.hypot(*(places[name] - place)) < _NEAR]
        for name in beneath:
            del places[name]
        if beneath:
            yield f"{top} overlaps {', '.join(first_few(beneath, 3))}"
