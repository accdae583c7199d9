"""Columns of text as LaTeX tables that fit the line, by the rules in `latex.toml`.

`pages/latex.js` does the same for the page's own tables, and a test holds it to this.
"""

import functools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bpetools.report.line_breaks import words_of, wrap

RULES = tomllib.loads(Path(__file__).with_name("latex.toml").read_text("utf-8"))

_ESCAPES = str.maketrans(RULES["escapes"])
_DOUBLED_HYPHEN = re.compile("-(?=-)")  # TeX would make a dash of it
_DOUBTFUL = re.compile(RULES["doubtful"])


class TextColumn(NamedTuple):
    """A column, as plain text."""

    heading: str
    cells: Sequence[str]
    is_numeric: bool
    is_attached: bool = False  # it stays beside the column before it, as an interval does


class WrappedColumn(NamedTuple):
    cells: list[list[str]]  # the lines of the heading, then those of each cell
    width: int  # in characters, with the gap to the next column
    alignment: str


Part = list[WrappedColumn]  # the columns of one tabular


def latex(columns: Sequence[TextColumn], key_count: int = 1, about: str = "") -> str:
    """The table as it stands, if it is narrow.

    Otherwise it is set smaller, and if need be in parts that each repeat the first `key_count`
    columns. `about` becomes a comment.
    """
    parts = [list(map(_unwrapped, columns))]
    is_bare = _part_width(parts[0]) <= RULES["bare_width"]
    font = RULES["small_font"]
    if _part_width(parts[0]) > RULES["small_width"]:
        parts, font = _parts(columns, key_count), RULES["wrapped_font"]
    is_long = sum(map(_height, parts)) > RULES["page_lines"]

    packages = ["booktabs", "longtable"] if is_long else ["booktabs"]
    if is_bare:
        lines = _tabular(parts[0], is_long, "".join(column.alignment for column in parts[0]))
    else:
        packages += ["graphicx", "array"] if is_long else ["graphicx"]
        lines = [rf"\centering{font}", RULES["fit_macro"], *_fitted(parts, is_long)]
    fallbacks = _fallbacks("".join(lines))
    if fallbacks or not is_bare:
        lines = [r"\begingroup", *fallbacks, *lines, r"\endgroup"]
    comments = [rf"% Needs \usepackage{{{','.join(packages)}}}"]
    if about:
        comments.append(f"% {about}")
    return "\n".join([*comments, *lines]) + "\n"


@functools.lru_cache(maxsize=1 << 14)
def _width(text: str) -> int:
    return len(text) + int(RULES["fallback_width"] - 1) * len(_DOUBTFUL.findall(text))


def _part_width(part: Part) -> int:
    return sum(column.width for column in part)


def _height(part: Part) -> int:
    """In lines, without the headings."""
    rows = zip(*(column.cells[1:] for column in part), strict=True)
    return sum(max(map(len, row)) for row in rows)


def _of_lines(column: TextColumn, cells: list[list[str]]) -> WrappedColumn:
    width = max(_width(line) for lines in cells for line in lines)
    return WrappedColumn(cells, width + RULES["gap"], "r" if column.is_numeric else "l")


def _unwrapped(column: TextColumn) -> WrappedColumn:
    return _of_lines(column, [[text] for text in (column.heading, *column.cells)])


def _wrapped(column: TextColumn, limit: int) -> WrappedColumn:
    """It is as wide as its cells need, and as its heading needs to take a few lines."""
    cells = [[text] if column.is_numeric else wrap(text, limit, _width) for text in column.cells]
    longest_word = max(_width(word.rstrip()) for word in words_of(column.heading))
    heading_width = min(max(_width(column.heading) / RULES["heading_lines"], longest_word), limit)
    width = max([heading_width, *(_width(line) for lines in cells for line in lines)])
    return _of_lines(column, [wrap(column.heading, width, _width), *cells])


def _parts(columns: Sequence[TextColumn], key_count: int) -> list[Part]:
    """The columns from left to right, in parts that each start with the keys."""
    keys = [
        _wrapped(column, min(RULES["cell_width"], RULES["keys_width"] // key_count))
        for column in columns[:key_count]
    ]
    groups: list[Part] = []  # of columns that stay together
    for column in columns[key_count:]:
        if not (column.is_attached and groups):
            groups.append([])
        groups[-1].append(_wrapped(column, RULES["cell_width"]))
    parts = [list(keys)]
    for group in groups:
        is_full = _part_width(parts[-1] + group) > RULES["part_width"]
        if is_full and len(parts[-1]) > len(keys):
            parts.append(list(keys))
        parts[-1] += group
    return parts


def _fitted(parts: list[Part], is_long: bool) -> list[str]:
    """The parts one below another, each of which TeX keeps within the line."""
    lines = [RULES["fit_column"]] if is_long else []
    for part in parts:
        if is_long:
            shares = [1000 * column.width // _part_width(part) / 1000 for column in part]
            specification = "".join(
                f"F{{{column.alignment}}}{{{share:.3f}}}"
                for column, share in zip(part, shares, strict=True)
            )
            lines += [*_tabular(part, is_long, specification), r"\par\medskip"]
        else:
            tabular = _tabular(part, is_long, "".join(column.alignment for column in part))
            lines += [r"\sbox0{%", *tabular[:-1], r"\end{tabular}}\fitbox{\linewidth}\par\medskip"]
    return lines


def _fallbacks(text: str) -> list[str]:
    """The lines that let pdfLaTeX print a code for each character that it may not know."""
    lines = []
    for character in dict.fromkeys(_DOUBTFUL.findall(text)):
        code = ord(character)
        escape = f"u{code:04x}" if code < 0x10000 else f"U{code:08x}"
        lines.append(rf"\fallback{{{character}}}{{\textbackslash {escape}}}%")
    return [RULES["fallback_note"], RULES["fallback_macro"] + "%", *lines] if lines else []


def _cell(lines: list[str], alignment: str, anchor: str) -> str:
    """Several lines make a tabular, which meets its row at the top (t) or the bottom (b)."""
    escaped = [_DOUBLED_HYPHEN.sub("-{}", line.translate(_ESCAPES)) for line in lines]
    if len(escaped) == 1:
        return escaped[0]
    start = rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}"
    return start + r"\\".join(escaped) + r"\end{tabular}"


def _tabular(part: Part, is_long: bool, specification: str) -> list[str]:
    headings = [_cell(column.cells[0], column.alignment, "b") for column in part]
    bodies = []
    for column in part:
        bodies.append([_cell(lines, column.alignment, "t") for lines in column.cells[1:]])
    environment = "longtable" if is_long else "tabular"
    return [
        rf"\begin{{{environment}}}{{{specification}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule\endhead" if is_long else r"\midrule",
        *(" & ".join(row) + r" \\" for row in zip(*bodies, strict=True)),
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
