"""Columns of text as LaTeX tables that fit the width of a page.

Lines are broken here, by upper bounds on the widths of Computer Modern, so that a table needs no
package but booktabs and longtable. Times and most other text fonts are narrower.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bpetools.report.wrapping import words_of, wrap

TEXT_WIDTH = 470  # points

_SIZE = 9  # points, of a table that has to be fitted
_LARGEST_SIZE = 12  # of a document that a table with no size of its own may stand in
_GAP, _USUAL_GAP = 8, 12  # between columns
_CELL_WIDTHS = (200, 135)  # text is wrapped at the first that gives the fewest parts
_KEYS_WIDTH = 270  # of all the columns that name a row
_PAGE_LINES = 45  # a longer table breaks across pages
_EMS = {
    character: width
    for characters, width in (
        ("il.,:;!'|[]`", 0.29),
        (" -fj", 0.35),
        ("()rstI", 0.41),
        ('0123456789aceogz/$*?"{}\\^~–J', 0.53),
        ("bdhknpquvxyS", 0.58),
        ("ABCDEFGHKLNOPQRTUVXYZ_w&+=<>@", 0.81),
    )
    for character in characters
}
_WIDEST = 1.06
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*`"}  # a row's `\\` takes [ and *; !` is a ligature
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Printed(NamedTuple):
    """A column, as plain text."""

    heading: str
    cells: Sequence[str]
    numeric: bool


class Wrapped(NamedTuple):
    lines: list[list[str]]  # of the heading, then of each cell
    width: float
    numeric: bool


@functools.lru_cache(maxsize=1 << 14)
def _width(text: str) -> float:
    return _SIZE * sum(_EMS.get(character, _WIDEST) for character in text)


def _wrapped(column: Printed, most: float) -> Wrapped:
    """It is as wide as its cells need, and as its heading needs to take about three lines."""
    lines = functools.cache(lambda text: [text] if column.numeric else wrap(text, most, _width))
    cells, words = list(map(lines, column.cells)), words_of(column.heading)
    heading = min(max(_width(column.heading) / 3, *(_width(one.rstrip()) for one in words)), most)
    width = max([heading, *(_width(line) for cell in cells for line in cell)])
    return Wrapped([wrap(column.heading, width, _width), *cells], width, column.numeric)


def _parts(columns: Sequence[Printed], keys: int, most: float) -> list[list[Wrapped]]:
    """The columns from left to right, in parts that each fit and start with the keys."""
    names = [_wrapped(one, min(most, _KEYS_WIDTH / keys - _GAP)) for one in columns[:keys]]
    room = TEXT_WIDTH - sum(one.width + _GAP for one in names)
    parts, left = [list(names)], room
    for column in (_wrapped(one, min(most, room)) for one in columns[keys:]):
        if column.width > left:
            parts.append(list(names))
            left = room
        parts[-1].append(column)
        left -= column.width + _GAP
    return parts


def _cell(lines: list[str], numeric: bool, anchor: str) -> str:
    escaped = [re.sub("-(?=-)", "-{}", line.translate(_ESCAPES)) for line in lines]
    if len(escaped) == 1:
        return escaped[0]
    start = rf"\begin{{tabular}}[{anchor}]{{@{{}}{'lr'[numeric]}@{{}}}}"
    return start + r"\\".join(escaped) + r"\end{tabular}"


def _height(part: Sequence[Wrapped]) -> int:
    rows = zip(*(column.lines[1:] for column in part), strict=True)
    return sum(max(map(len, row)) for row in rows)


def _tabular(part: Sequence[Wrapped], long: bool, edge: str) -> Iterator[str]:
    kind = "longtable" if long else "tabular"
    alignment = "".join("lr"[column.numeric] for column in part)
    cells = (
        [_cell(lines, column.numeric, "t" if at else "b") for at, lines in enumerate(column.lines)]
        for column in part
    )
    header, *rows = [" & ".join(row) + r" \\" for row in zip(*cells, strict=True)] or [r" \\"]
    yield from (rf"\begin{{{kind}}}{{{edge}{alignment}{edge}}}", r"\toprule", header)
    yield from (r"\midrule" + r"\endhead" * long, *rows, r"\bottomrule", rf"\end{{{kind}}}")


def latex(columns: Sequence[Printed], keys: int = 1, about: str = "") -> str:
    """The table as it stands, if that fits; else smaller, in parts that repeat `keys` columns."""
    whole = [
        Wrapped(
            [[text] for text in (one.heading, *one.cells)],
            _LARGEST_SIZE / _SIZE * max(map(_width, (one.heading, *one.cells))),
            one.numeric,
        )
        for one in columns
    ]
    if sum(one.width + _USUAL_GAP for one in whole) <= TEXT_WIDTH - 2 * _USUAL_GAP:  # an indent
        long = _height(whole) > _PAGE_LINES
        lines = list(_tabular(whole, long, ""))
    else:
        parts = min((_parts(columns, keys, most) for most in _CELL_WIDTHS), key=len)
        long = sum(map(_height, parts)) > _PAGE_LINES
        size = rf"\fontsize{{{_SIZE}}}{{{_SIZE + 2}}}\selectfont"
        lines = [rf"\begingroup\centering{size}\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}"]
        for part in parts:
            lines += [*_tabular(part, long, "@{}"), r"\par\medskip"]
        lines[-1] = r"\par\endgroup"
    notes = [
        rf"% Needs \usepackage{{booktabs{',longtable' * long}}}",
        *[f"% {about}"] * bool(about),
    ]
    return "\n".join([*notes, *lines]) + "\n"
