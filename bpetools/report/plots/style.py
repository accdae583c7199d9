"""What the figures share: settings, safe labels, axes and legends."""

import functools
import math
import textwrap
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bpetools.report import palette
from bpetools.report.view import View
from bpetools.tokenizer.display import printable

WIDTH = 9.0  # inches
FONT = "DejaVu Sans"  # it comes with matplotlib

_MARKERS = "os^DvPX<"
_SETTINGS = {
    "font.sans-serif": [FONT, "Verdana", "Arial"],
    "font.size": 9,
    "text.hinting": "no_hinting",  # so that one layout suits every format
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "bpetools",
}


class Plot(NamedTuple):
    figure: Figure
    caption: str


def styled() -> AbstractContextManager[None]:
    """matplotlib's defaults and our settings, whatever the user's are, which return afterwards."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    settings: Any = defaults | _SETTINGS
    return mpl.rc_context(settings)


@functools.cache
def _drawable() -> Collection[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[FONT]))
    return frozenset(font_manager.get_font(path).get_charmap())


def literal(text: str, most: int = 72, line: int | None = None) -> str:
    """A user's text as a label: no mathematics, no missing glyph, and at most `most` long.

    It is broken into lines of `line` characters, if that is given.
    """
    shown = "".join(one if ord(one) in _drawable() else ascii(one)[1:-1] for one in printable(text))
    if len(shown) > most:  # names of tokenizers differ at either end
        shown = f"{shown[: most // 2 - 1]}…{shown[-(most // 2) :]}"
    if line:
        shown = "\n".join(textwrap.wrap(shown, line))
    return " " * shown.startswith("_") + shown.replace("$", r"\$")  # a legend hides "_name"


def panels(
    rows: int, columns: int, height: float, width: float = WIDTH, **options: Any
) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def compact(value: float, _position: object = None) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"


def count_axis(axis: Axis, ticks: int = 4) -> None:
    axis.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(compact)


def log_x(axes: Axes, low: float, high: float, base: float = 1, most: int = 6) -> None:
    """A log axis over a range, with at most `most` ticks: doublings of `base` where some fit."""
    margin = max((high / low) ** 0.05, 1.05)
    low, high = low / margin, high * margin
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    powers = range(math.ceil(math.log2(low / base)), math.floor(math.log2(high / base)) + 1)
    if len(powers) < 2:
        count_axis(axes.xaxis, most - 1)
        return
    step = math.ceil(len(powers) / most)
    axes.set_xticks([base * 2.0**power for power in powers if power % step == 0])
    axes.xaxis.set_major_formatter(compact)


def looks(view: View) -> dict[str, dict[str, Any]]:
    """How each run is drawn: the featured ones last and in colour, lossy ones hollow."""
    featured = [row["run"] for row in view.featured]
    found: dict[str, dict[str, Any]] = {
        run: {"color": palette.GREY, "marker": "o", "markersize": 2.5, "linewidth": 0.6}
        for run in view.runs
        if run not in featured
    }
    for run, colour, marker in zip(featured, palette.RUNS, _MARKERS, strict=False):
        found[run] = {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.4}
        if view.runs[run][-1]["baseline"]:
            found[run] |= {"markersize": 6.5, "linewidth": 0}
    for run, look in found.items():
        if any(row["lossy"] for row in view.runs[run]):
            look["markerfacecolor"] = "white"
    return found


def key(**look: Any) -> Line2D:
    return Line2D([], [], **look)


def run_keys(view: View) -> list[tuple[Artist, str]]:
    """The legend of a figure that shows every run."""
    look, keys = looks(view), list[tuple[Artist, str]]()
    for row in view.featured:
        notes = ["baseline"] * row["baseline"] + ["lossy"] * row["lossy"]
        label = literal(row["run"]) + f" ({', '.join(notes)})" * bool(notes)
        keys.append((key(**look[row["run"]]), label))
    if others := len(view.runs) - len(view.featured):
        keys.append((key(color=palette.GREY), f"{others} more (hollow if lossy)"))
    return keys


def legend(figure: Figure, keys: Sequence[tuple[Artist, str]]) -> None:
    """A legend above the panels, for which the figure grows."""
    handles, labels = zip(*keys, strict=True)
    entry = 0.6 + 0.07 * max(map(len, labels))
    rows = math.ceil(len(keys) / max(int(figure.get_figwidth() / entry), 1))
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.19 * rows)
    figure.legend(handles, labels, loc="outside upper center", ncols=math.ceil(len(keys) / rows))


def selection(view: View, shown: Iterable[object]) -> str:
    """The sentence of a caption that says which tokenizers a figure shows."""
    count, whole = len(list(shown)), len(view.runs)
    if count == len(view.tokenizers):
        return ""
    if count == whole:
        return " Each run is shown at its largest size."
    return f" It shows {count} of the {whole} runs, at their largest sizes; the tables have all."
