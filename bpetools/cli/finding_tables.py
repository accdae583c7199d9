"""A finding's table, laid out for the terminal's width."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from bpetools.cli.terminal import console, escape_controls, show
from bpetools.report.findings import FindingTable

_GUTTER = "  "


class _PrintedColumn(NamedTuple):
    lines: list[str]  # the heading and then the cells, all of one width
    stays_with_previous: bool

    @property
    def width(self) -> int:
        return cell_len(self.lines[0])


def show_finding_table(table: FindingTable) -> None:
    """Columns that do not fit go on in a further block, so that no name or number is broken."""
    names, *columns = (_column(table, index) for index in range(len(table.headings)))
    show(table.title, "bold")
    room = console().width - names.width
    for number, block in enumerate(_blocks(columns, room)):
        heading, *rows = (
            _GUTTER.join(cells).rstrip()
            for cells in zip(*(column.lines for column in (names, *block)), strict=True)
        )
        width = names.width + _width(block)
        if number:
            show()
        show(heading, "bold")
        show("─" * min(width, console().width))
        for place, row in enumerate(rows):
            if table.rows and place == len(table.rows):
                show("╌" * min(width, console().width))
            show(row)


def _column(table: FindingTable, index: int) -> _PrintedColumn:
    """Numbers are aligned to the right, and any marks stand after them."""
    cells = [row[index] for row in (*table.rows, *table.apart)]
    texts = [escape_controls(text) for text in (table.headings[index], *(c.text for c in cells))]
    lines = _padded(texts, to_the_right=table.is_numeric(index))
    if any(cell.mark for cell in cells):
        marks = _padded(["", *(cell.mark for cell in cells)], to_the_right=False)
        lines = [f"{line} {mark}" for line, mark in zip(lines, marks, strict=True)]
    return _PrintedColumn(lines, index in table.paired_columns)


def _padded(texts: Sequence[str], to_the_right: bool) -> list[str]:
    width = max(map(cell_len, texts))
    padded = []
    for text in texts:
        padding = " " * (width - cell_len(text))
        padded.append(padding + text if to_the_right else text + padding)
    return padded


def _width(columns: Sequence[_PrintedColumn]) -> int:
    return sum(len(_GUTTER) + column.width for column in columns)


def _blocks(columns: Sequence[_PrintedColumn], room: int) -> Iterator[list[_PrintedColumn]]:
    groups: list[list[_PrintedColumn]] = []
    for column in columns:
        if column.stays_with_previous:
            groups[-1].append(column)
        else:
            groups.append([column])
    block: list[_PrintedColumn] = []
    for group in groups:
        if block and _width([*block, *group]) > room:
            yield block
            block = []
        block += group
    yield block
