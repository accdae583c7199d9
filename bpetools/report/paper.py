"""The exported tables as a paper prints them: with headings, names and rounding for a reader."""

import itertools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from bpetools.report.latex import TextColumn, latex
from bpetools.report.table_formats import as_cell, is_numeric
from bpetools.report.tables import LEADING_COLUMNS
from bpetools.report.terms import Glossary, Term
from bpetools.report.view import View
from bpetools.tokenizer.display import printable

_KEYS = (
    "tokenizer",
    "parallel_set",
    "change",
    "run",
    "text",
    "language",
    "source",
    "measure",
    "budget",
)
_LANGUAGE_COLUMNS = ("language", "source", "worst_language")
# Languages and texts are printed by name, and a baseline is a row with no mix.
_REDUNDANT = ("language_name", "text_name", "baseline")


def paper_table(view: View, glossary: Glossary, name: str, table: pa.Table) -> str:
    key_count = len(list(itertools.takewhile(lambda key: key in _KEYS, table.column_names)))
    fixed_count = LEADING_COLUMNS.get(name, table.num_columns)
    columns = list(_columns(view, glossary, name, table.select(range(fixed_count))))
    for position in range(fixed_count, table.num_columns):
        cells = [_number(value, ".2f") for value in table[position].to_pylist()]
        columns.append(TextColumn(printable(table.column_names[position]), cells, is_numeric=True))
    about = ""
    if name == "relative":  # the baseline's tokens stand in place of its column of ones
        columns[1:3] = [columns[1]._replace(heading=f"Tokens of {columns[2].heading}")]
        about = f"Tokens over those of {printable(view.label(view.baseline))}."
    elif name == "premiums":
        about = f"Tokens over those of {printable(view.language_label(view.reference))}."
    return latex(columns, key_count, about)


def _intervals(view: View, name: str) -> dict[str, tuple[str, ...]]:
    """By the column of each interval's low end: those of its value and of its two ends."""
    declared = view.contents.declared.get(name)
    columns = [measure.column_names for measure in declared.measures] if declared else []
    return {names[1]: names for names in columns if len(names) == 3}


def _columns(view: View, glossary: Glossary, name: str, table: pa.Table) -> Iterator[TextColumn]:
    """Without those that say nothing, and with the ends of an interval as one."""
    is_declared = name not in view.undeclared
    intervals = _intervals(view, name)
    left_out = [high for _, _, high in intervals.values()]
    if is_declared:
        left_out += _REDUNDANT
    for key, column in zip(table.column_names, table.columns, strict=True):
        values = column.to_pylist()
        marks_nothing = key in ("lossy", "suspect") and not any(values)
        if key in left_out or marks_nothing or column.null_count == len(values):
            continue
        if key in intervals:
            value, _, high = intervals[key]
            number_format = glossary.term(value, name).format
            ends = zip(values, table[high].to_pylist(), strict=True)
            cells = [_interval(low, high, number_format) for low, high in ends]
            yield TextColumn(glossary.term("interval").heading, cells, True, is_attached=True)
            continue
        term = glossary.term(key, name) if is_declared else Term.plain(key)
        if is_declared or (key == "text" and column.type == pa.string()):
            values = _with_names(view, glossary, key, values)
        formats = [term.format] * len(values)
        if name == "seeds" and pa.types.is_floating(column.type):
            formats = list(map(glossary.spread_format, table["measure"].to_pylist()))
        cells = list(map(_number, values, formats))
        is_spread = name == "summary" and key.endswith("_sd")
        yield TextColumn(printable(term.heading), cells, is_numeric(column), is_spread)


def _with_names(view: View, glossary: Glossary, key: str, values: list[Any]) -> list[Any]:
    """Languages and measures by their names."""
    if key == "measure":
        return [glossary.measure_term(value).heading for value in values]
    if key == "text":
        names = view.short_names(view.languages)

        def text_name(text: str) -> str:
            language = view.language_of(text)
            return names[language] if language else view.text_label(text)

        return [text_name(text) if text else None for text in values]
    if key in _LANGUAGE_COLUMNS:
        names = view.short_names(code for code in dict.fromkeys(values) if code)
        return [names.get(code) for code in values]
    return values


def _interval(low: float | None, high: float | None, number_format: str) -> str:
    return "" if low is None else f"{_number(low, number_format)}–{_number(high, number_format)}"


def _number(value: Any, number_format: str) -> str:
    return format(value, number_format) if number_format and value is not None else as_cell(value)
