"""What the figures share: settings, safe labels, axes and legends."""

import functools
import math
from collections.abc import Collection, Sequence, Sized
from typing import Any, NamedTuple

from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from bpetools.metrics.core.columns import Row
from bpetools.report import palette
from bpetools.report.line_breaks import wrap
from bpetools.report.notebook_figures import ReportFigure
from bpetools.report.theme import FONT, LEGEND_SIZE, compact
from bpetools.report.view import View
from bpetools.tokenizer.display import printable

WIDTH, HEIGHT = 7.0, 9.5  # inches: the most that a page of a paper takes
SMALLEST_FONT = 7  # points

_MARKERS = "os^DvPX<"

LegendEntries = Sequence[tuple[Artist, str]]


class Plot(NamedTuple):
    pages: list[Figure]
    caption: str

    def pages_by_name(self, name: str) -> dict[str, Figure]:
        """The pages are NAME, NAME_2, NAME_3 and so on."""
        return {
            name if number == 1 else f"{name}_{number}": page
            for number, page in enumerate(self.pages, 1)
        }


@functools.cache
def _drawable() -> Collection[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[FONT]))
    return frozenset(font_manager.get_font(path).get_charmap())


@functools.lru_cache(maxsize=4096)
def inches(text: str, size: float) -> float:
    """The width of a line of text."""
    font = font_manager.FontProperties(family=[FONT], size=size)
    return float(text_to_path.get_text_width_height_descent(text, font, False)[0]) / 72


def safe_label(text: str, width: float = 5.5, size: float = LEGEND_SIZE, lines: int = 1) -> str:
    """A user's text as a label: no mathematics, no missing glyph, at most `width` inches wide."""
    shown = "".join(map(_drawable_form, printable(text)))
    measure = functools.partial(inches, size=size)
    wrapped = wrap(shown, width, measure)
    while len(wrapped) > lines and len(shown) > 3:
        # Names differ at either end, so the middle goes: about a sixteenth in each round.
        kept = max(min(len(shown), 200) * 15 // 32 - 1, 1)
        shown = f"{shown[:kept]}…{shown[-kept:]}"
        wrapped = wrap(shown, width, measure)
    label = "\n".join(wrapped).replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label  # a legend would hide "_name"


def _drawable_form(character: str) -> str:
    return character if ord(character) in _drawable() else ascii(character)[1:-1]


def panels(
    rows: int, columns: int, height: float, width: float = WIDTH, **options: Any
) -> tuple[Figure, Any]:
    figure = ReportFigure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def cell_text(axes: Axes, x: int, y: int, text: str, is_dark: bool) -> None:
    """A number on a coloured map."""
    font = {"color": "white" if is_dark else "black", "size": SMALLEST_FONT}
    axes.text(x, y, text, font, ha="center", va="center_baseline", in_layout=False)


def count_axis(axis: Axis, ticks: int = 4) -> None:
    axis.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(compact)


def log_x(axes: Axes, low: float, high: float, base: float = 1, max_ticks: int = 6) -> None:
    """A log axis over a range, with up to `max_ticks` ticks: doublings of `base`, if two fit."""
    margin = max((high / low) ** 0.05, 1.05)
    low, high = low / margin, high * margin
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    powers = range(math.ceil(math.log2(low / base)), math.floor(math.log2(high / base)) + 1)
    if len(powers) < 2:
        count_axis(axes.xaxis, max_ticks - 1)
        return
    step = math.ceil(len(powers) / max_ticks)
    axes.set_xticks([base * 2.0**power for power in powers if power % step == 0])
    axes.xaxis.set_major_formatter(compact)


def line_style(view: View, tokenizer: Row) -> Row:
    """How a featured tokenizer is drawn: a baseline has no line, and a lossy one is hollow."""
    # Once the colours run out, they repeat with dashes and other markers.
    repeat, index = divmod(view.featured.index(tokenizer), len(palette.RUNS))
    options: Row = {
        "color": palette.RUNS[index],
        "marker": _MARKERS[(index + 3 * repeat) % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.2,
        "linestyle": "--" if repeat else "-",
    }
    if tokenizer["baseline"]:
        options |= {"markersize": 6, "linewidth": 0}
    if view.is_lossy(tokenizer["tokenizer"]):
        options["markerfacecolor"] = "white"
    return options


def run_styles(view: View) -> dict[str, Row]:
    """How each run is drawn: the featured ones last and in colour."""
    featured = {row["run"]: line_style(view, row) for row in view.featured}
    grey = {"color": palette.GREY, "marker": "o", "markersize": 2.5, "linewidth": 0.6}
    styles = {run: dict(grey) for run in view.drawn if run not in featured} | featured
    for run, options in styles.items():
        if any(view.is_lossy(row["tokenizer"]) for row in view.runs[run]):
            options["markerfacecolor"] = "white"
    return styles


def legend_line(**options: Any) -> Line2D:
    return Line2D([], [], **options)


def run_entries(view: View, runs: Collection[str] | None = None) -> LegendEntries:
    """The legend of a figure that shows these runs, or else every run."""
    styles = run_styles(view)
    if runs is not None:
        styles = {run: options for run, options in styles.items() if run in runs}
    featured = {row["run"]: row for row in view.featured if row["run"] in styles}
    entries = []
    for run, row in featured.items():
        notes = ["baseline"] if row["baseline"] else []
        if loss := view.loss_note(row["tokenizer"]):
            notes.append(loss)
        label = safe_label(run, 4.5)
        if notes:
            label += f" ({', '.join(notes)})"
        entries.append((legend_line(**styles[run]), label))
    if others := len(styles) - len(featured):
        entries.append((legend_line(color=palette.GREY), f"{others} more (hollow if lossy)"))
    return entries


def _legend_rows(entries: LegendEntries, width: float) -> int:
    entry_width = 0.55 + max(inches(label, LEGEND_SIZE) for _, label in entries)
    return math.ceil(len(entries) / max(int(width / entry_width), 1))


def legend_height(entries: LegendEntries, width: float = WIDTH, title: str | None = None) -> float:
    title_rows = 1 if title else 0
    return 0.1 + 0.175 * (_legend_rows(entries, width) + title_rows)


def legend(figure: Figure, entries: LegendEntries, title: str | None = None) -> None:
    """A legend above the panels, for which the figure grows."""
    handles, labels = zip(*entries, strict=True)
    width, height = figure.get_size_inches()
    figure.set_figheight(min(height + legend_height(entries, width, title), HEIGHT))
    columns = math.ceil(len(entries) / _legend_rows(entries, width))
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, title=title)


def selection_note(view: View, shown: Sized) -> str:
    """The sentence of a caption that says which tokenizers a figure shows."""
    count = len(shown)
    runs = len(view.finalists)
    if count == len(view.tokenizers):
        return ""
    if view.shown:
        return f" It shows {count} of the {len(view.tokenizers)} tokenizers, as asked."
    if count == runs:
        return " Each run is shown at its largest size."
    return f" It shows {count} of the {runs} runs, at their largest sizes; the tables have all."


def count_note(shown: int, total: int, noun: str) -> str:
    """The sentence of a caption that says that a figure leaves some things out."""
    return f" It shows {shown} of the {total} {noun}." if shown < total else ""


def seeds_note(view: View) -> str:
    """The sentence of a caption that says how a figure with intervals treats seeds."""
    if not any(view.seeds_of(row["tokenizer"]) for row in view.candidates):
        return ""
    return " A mark is the mean over the seeds, and its interval includes their variation."
