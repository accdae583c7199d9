"""Messages, tables and progress bars."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from bpetools.progress import Watcher

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_PIPED_WIDTH = 200

warned: set[str] = set()  # the warnings that this command has printed


def harmless(text: object) -> str:
    """Text with its control characters escaped, line ends too, so that no name can forge a line."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(*lines: str) -> None:
    """Tell the user something, apart from the command's output."""
    print(*map(harmless, lines), sep="\n", file=sys.stderr, flush=True)


def say_dropped(words: int, size: int) -> None:
    if words:
        say(f"warning: {words:,} rare words ({size:,} bytes of text) were dropped")


def near(path: str) -> str:
    """A path from the working folder, if it lies within it."""
    return "standard input" if path == "-" else path.removeprefix(os.getcwd() + os.sep)


def console() -> "Console":
    """Standard output, on which nothing in the text is taken for markup."""
    from rich.console import Console

    class Quiet(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError

    width = None if sys.stdout.isatty() else _PIPED_WIDTH
    return Quiet(markup=False, emoji=False, highlight=False, width=width)


def new_table(*columns: str) -> "Table":
    """A plain table. A column whose name ends in `>` is aligned to the right."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        justify: Any = "right" if name.endswith(">") else "left"
        table.add_column(harmless(name.removesuffix(">")), justify=justify, overflow="fold")
    return table


def show(text: str = "", style: str | None = None) -> None:
    """Print a line, and an empty one after it if it ends in a line feed."""
    line = text.removesuffix("\n")
    console().print(harmless(line) + text[len(line) :], style=style, soft_wrap=True)


def show_table(title: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """A cell that is a list has a line for each item."""
    table = new_table(*columns)
    for row in rows:
        cells = (cell if isinstance(cell, list) else ["" if cell is None else cell] for cell in row)
        table.add_row(*("\n".join(map(harmless, lines)) for lines in cells))
    show(title, "bold")
    console().print(table)
    show()


def show_rows(title: str, rows: Iterable[Mapping[str, Any]], cells: Mapping[str, str]) -> None:
    """`cells` gives each column's name and its format, such as `{"tokens>": "{tokens:,}"}`."""
    show_table(title, cells, ([cell.format_map(row) for cell in cells.values()] for row in rows))


def amount(number: float, unit: str = "") -> str:
    """`amount(1_048_576_000)` is `1.05G`; with a unit, there is a space before it."""
    for prefix in ("", "k", "M", "G", "T", "P", "E"):
        if abs(number) < 999.5 or prefix == "E":
            break
        number /= 1000
    return f"{number:.3g}{' ' if unit else ''}{prefix}{unit}"


class Bars(Watcher):
    """Draws progress bars on standard error while there are tasks, if it is a terminal."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.display: Any = None
        self.told = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with self.lock:
            if self.display:
                self.display.stop()

    def compiling(self) -> None:
        if not self.told:
            self.told = True
            say("Compiling kernels. This takes some seconds, and later runs do not repeat it.")

    def note(self, message: str) -> None:
        say(message)

    @contextlib.contextmanager
    def task(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty():
            yield lambda done: None
            return
        with self.lock:
            display = self.display = self.display or _new_display()
            display.start()
            number = display.add_task(harmless(label), total=total)
        try:
            yield lambda done: display.advance(number, done)
        finally:
            with self.lock:
                display.remove_task(number)
                if not display.tasks:
                    display.stop()
                    self.display = None


def _new_display() -> Any:
    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Done(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            whole = "" if task.total is None else f"/{amount(task.total)}"
            return Text(f"{amount(task.completed)}{whole}" if whole or task.completed else "")

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), Done(), progress.TimeElapsedColumn()
    return progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
