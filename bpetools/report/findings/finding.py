"""What a finding is: one sentence and a small table, which every kind of output can draw."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from bpetools.errors import first_few

_MOST_ROWS = 20  # where a table cannot scroll


class TableCell(NamedTuple):
    text: str = ""
    value: float | None = None  # the number before it was rounded, or an interval's low end
    high: float | None = None  # an interval's high end
    mark: str = ""  # a word that follows the number, such as "tied"


class FindingTable(NamedTuple):
    """The first cell of a row names it. The best row comes first."""

    title: str
    headings: list[str]
    rows: list[list[TableCell]]
    apart: Sequence[list[TableCell]] = ()  # the rows of lossy tokenizers, which are not ranked
    paired_columns: Collection[int] = ()  # each must stay beside the column before it
    note: str = ""  # on the rows that were left out

    def is_numeric(self, column: int) -> bool:
        return any(row[column].value is not None for row in (*self.rows, *self.apart))

    def shortened(self, kept: Collection[str]) -> "FindingTable":
        """With its first rows, any later row that has one of the `kept` names, and a note."""
        later = [row for row in self.rows[_MOST_ROWS:] if row[0].text in kept]
        rows = [*self.rows[:_MOST_ROWS], *later]
        if len(rows) == len(self.rows):
            return self
        note = f"This is {len(rows):,} of {len(self.rows):,} rows; the report has them all."
        return self._replace(rows=rows, note=note)


class Prominence(Enum):
    """How much of a finding the terminal prints. The page and a notebook show every one."""

    ANSWER = auto()  # its sentence is among the first, and its table follows them
    SENTENCE = auto()  # its sentence is among the first, and its table is left to the report
    ASKED = auto()  # the config asks for it, so it is printed after the answer
    REPORT = auto()  # it is only named


class Finding(NamedTuple):
    topic: str
    prominence: Prominence
    sentence: str
    table: FindingTable
    notes: Sequence[str] = ()  # how to read the table, and what it does not show


def number(value: float | None, number_format: str, mark: str = "") -> TableCell:
    return (
        TableCell() if value is None else TableCell(format(value, number_format), value, mark=mark)
    )


def interval(low: float | None, high: float | None, number_format: str) -> TableCell:
    if low is None or high is None:
        return TableCell()
    return TableCell(f"{low:{number_format}} to {high:{number_format}}", low, high)


def percent(share: float, sign: str = "") -> str:
    """With one decimal, or as many more as it takes to show that the share is not 0.

    >>> percent(0.185), percent(-0.00004, "+")
    ('18.5%', '-0.004%')
    """
    decimals = max(-Decimal(100 * share).adjusted(), 1)
    return f"{share:{sign},.{decimals}%}"


def listed(names: Sequence[str], most: int = 3) -> str:
    """Names as a sentence lists them.

    >>> listed(["a", "b"]), listed(["a", "b", "c", "d", "e"])
    ('a and b', 'a, b, c and 2 more')
    """
    *others, last = first_few(names, most)
    if not others:
        return last
    return f"{', '.join(others)} {last if len(names) > most else f'and {last}'}"
