"""Messages, tables and progress bars."""

import contextlib
import os
import re
import sys
import textwrap
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from bpetools.progress import Watcher

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table

# Control characters, the line and paragraph separators, and the controls of text direction.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PIPED_WIDTH = 200  # columns, when the output does not go to a terminal
_WIDEST_PROSE = 100  # columns

printed_warnings: set[str] = set()  # the warnings that this command has printed


def escape_controls(text: object) -> str:
    """Escape control characters and line ends, so that a name cannot fake a line of our output."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], str(text))


def show_on_stderr(*lines: str) -> None:
    """Print a message that is not part of the command's output."""
    print(*map(escape_controls, lines), sep="\n", file=sys.stderr, flush=True)


def warn_dropped(words: int, size: int) -> None:
    """Warn about the words that `--min-count` dropped, if there are any."""
    if words:
        show_on_stderr(f"warning: {words:,} rare words ({size:,} bytes of text) were dropped")


def display_path(path: str) -> str:
    """Shorten a path for display: make it relative if it is inside the working folder."""
    if path == "-":
        return "standard input"
    return path.removeprefix(os.getcwd() + os.sep)


def _has_width() -> bool:
    return sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdigit()


def console() -> "Console":
    """A rich console for standard output, which does not interpret markup in the text."""
    from rich.console import Console

    class PipeAwareConsole(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit the process; `main` handles this instead

    width = None if _has_width() else _PIPED_WIDTH
    return PipeAwareConsole(markup=False, emoji=False, highlight=False, width=width)


def new_table(*columns: str) -> "Table":
    """An empty table. A column whose name ends in `>` is aligned to the right."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        justify: Any = "right" if name.endswith(">") else "left"
        table.add_column(escape_controls(name.removesuffix(">")), justify=justify, overflow="fold")
    return table


def show(text: str = "", style: str | None = None) -> None:
    """Print one line. If the text ends in a line feed, an empty line follows it."""
    line = escape_controls(text.removesuffix("\n"))
    if text.endswith("\n"):
        line += "\n"
    console().print(line, style=style, soft_wrap=True)


def show_prose(text: str, style: str | None = None, bullet: str = "") -> None:
    """Print sentences, wrapped between words. In a file or a pipe they stay on one line."""
    lines = [bullet + escape_controls(text.removesuffix("\n"))]
    if _has_width():
        width = min(console().width, _WIDEST_PROSE)
        lines = textwrap.wrap(
            lines[0],
            width,
            subsequent_indent=" " * len(bullet),
            break_long_words=False,
            break_on_hyphens=False,
        )
    for line in lines:
        show(line, style)
    if text.endswith("\n"):
        show()


def show_table(title: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a table. A cell that is None is empty, and a list gets a line for each element."""
    table = new_table(*columns)
    for row in rows:
        table.add_row(*map(_format_cell, row))
    show(title, "bold")
    console().print(table)
    show()


def _format_cell(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, list):
        return "\n".join(map(escape_controls, cell))
    return escape_controls(cell)


def show_rows(title: str, rows: Iterable[Mapping[str, Any]], cells: Mapping[str, str]) -> None:
    """Print a table. `cells` maps each column to its format, as in `{"tokens>": "{tokens:,}"}`."""
    formatted_rows = ([template.format_map(row) for template in cells.values()] for row in rows)
    show_table(title, cells, formatted_rows)


def format_si(number: float, unit: str = "") -> str:
    """Format a number to three digits with an SI prefix: `1.05G`, or with a unit, `1.05 GB`."""
    for prefix in ("", "k", "M", "G", "T", "P", "E"):
        if abs(number) < 999.5 or prefix == "E":
            break
        number /= 1000
    space = " " if unit else ""
    return f"{number:.3g}{space}{prefix}{unit}"


class Bars(Watcher):
    """Draws a progress bar for each running task on standard error.

    If that is not a terminal, it prints a line when each stage starts.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.display: Progress | None = None
        self.announced_compiling = False
        self.running_tasks = 0  # counted only where no bars are drawn
        self.announced_stages: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        with self.lock:
            if self.display:
                self.display.stop()

    def compiling(self) -> None:
        if not self.announced_compiling:
            self.announced_compiling = True
            show_on_stderr(
                "Compiling kernels that are not in the cache yet. This takes some seconds."
            )

    def note(self, message: str) -> None:
        show_on_stderr(message)

    @contextlib.contextmanager
    def task(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty():
            with self._stage(label):
                yield lambda steps: None
            return
        with self.lock:
            if self.display is None:
                self.display = _new_display()
            display = self.display
            display.start()
            task_id = display.add_task(escape_controls(label), total=total)
        try:
            yield lambda steps: display.advance(task_id, steps)
        finally:
            with self.lock:
                display.remove_task(task_id)
                if not display.tasks:
                    display.stop()
                    self.display = None

    @contextlib.contextmanager
    def _stage(self, label: str) -> Iterator[None]:
        """A stage is a task that is no part of another."""
        with self.lock:
            if not self.running_tasks and label not in self.announced_stages:
                self.announced_stages.add(label)
                self.announce_stage(label)
            self.running_tasks += 1
        try:
            yield
        finally:
            with self.lock:
                self.running_tasks -= 1

    def announce_stage(self, label: str) -> None:
        show_on_stderr(f"{label}...")


def _new_display() -> "Progress":
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class CompletedColumn(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            if task.total is not None:
                return Text(f"{format_si(task.completed)}/{format_si(task.total)}")
            return Text(format_si(task.completed) if task.completed else "")

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        CompletedColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
