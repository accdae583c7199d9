"""A table as CSV, Markdown or LaTeX in which text stays text."""

import csv
import functools
import io
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from bpetools.errors import BpeToolsError, check_choice
from bpetools.report.latex import TextColumn, latex
from bpetools.tokenizer.display import printable

FORMULA_START = re.compile(r"^\s*[=+\-@＝＋－＠]")
_MARKDOWN = str.maketrans(
    {mark: "\\" + mark for mark in "\\`*_[]|$~"} | {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
)


def export(table: pa.Table, format: str = "csv") -> str:
    """A table as `csv` (every digit kept), `markdown` or `latex` (rounded).

    >>> print(export(results.table("fairness").select(["tokenizer", "gini"]), "markdown"), end="")
    | tokenizer | gini |
    | --- | ---: |
    | natural-257 | 0.167 |
    | natural-258 | 0.227 |
    """
    check_choice("table format", format, _WRITERS)
    if not isinstance(table, pa.Table):
        raise BpeToolsError(
            f'export takes a pyarrow.Table, such as results.table("fairness"), not '
            f"{type(table).__name__}"
        )
    return _WRITERS[format](table)


def is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type) or pa.types.is_floating(column.type))


def as_cell(value: Any) -> str:
    """Any value as one line for a reader."""
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.2e}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else _as_text(value)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(map(_as_text, value))
    return printable(value if isinstance(value, bytes) else str(value))


def _rows(
    table: pa.Table, format_number: Callable[[Any], Any], escape: Callable[[str], str]
) -> list[Any]:
    """The header, then the rows."""
    escape = functools.cache(escape)
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.to_pylist()
        if is_numeric(column) or pa.types.is_boolean(column.type):
            cells = list(map(format_number, values))
        else:
            cells = ["" if value is None else escape(_as_text(value)) for value in values]
        columns.append([escape(printable(name)), *cells])
    return list(zip(*columns, strict=True)) or [()]


def _disarm_formula(text: str) -> str:
    """With a quote before text that a spreadsheet would take for a formula."""
    return f"'{text}" if FORMULA_START.match(text) else text


def _csv(table: pa.Table) -> str:
    rows = _rows(table, lambda value: value, _disarm_formula)
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(rows)
    return content.getvalue()


def _markdown(table: pa.Table) -> str:
    header, *rows = _rows(table, as_cell, lambda text: text.translate(_MARKDOWN))
    rule = ["---:" if is_numeric(column) else "---" for column in table.columns]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _latex(table: pa.Table) -> str:
    header, *rows = _rows(table, as_cell, str)
    columns = [
        TextColumn(heading, [row[index] for row in rows], is_numeric(table.column(index)))
        for index, heading in enumerate(header)
    ]
    return latex(columns)


_WRITERS = {"csv": _csv, "markdown": _markdown, "latex": _latex}
