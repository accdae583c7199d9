"""The main tables as a paper prints them: with headings, names and rounding for a reader."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from bpetools.report.exporting import as_cell, is_numeric
from bpetools.report.latex import Printed, latex
from bpetools.report.tables import BY_TOKENIZER, fairness_table
from bpetools.report.terms import plain_term, term
from bpetools.report.view import View
from bpetools.tokenizer.display import printable

_KEYS = ("tokenizer", "run", "text", "language", "source", "measure", "budget")


def paper_table(view: View, name: str, table: pa.Table) -> str:
    table = fairness_table(view) if name == "fairness" else table
    keys = len(list(itertools.takewhile(_KEYS.__contains__, table.column_names)))
    about = {
        "relative": f"Tokens over those of {view.label(view.baseline)}.",
        "premiums": f"Tokens over those of {view.language_label(view.reference)}.",
    }
    return latex(list(_columns(view, name, table)), keys, printable(about.get(name, "")))


def _columns(view: View, name: str, table: pa.Table) -> Iterator[Printed]:
    """Without those that say nothing, and with the ends of an interval as one."""
    ours, names = name not in view.added, table.column_names
    labels: dict[str, Callable[[str], str]] = {"text": view.text_label}
    if ours:
        labels |= dict.fromkeys(("language", "source", "worst_language"), view.language_label)
    for at, (key, column) in enumerate(zip(names, table.columns, strict=True)):
        values = column.to_pylist()
        if at >= BY_TOKENIZER.get(name, len(names)):
            yield Printed(printable(key), [_number(value, ".2f") for value in values], True)
        elif column.null_count == len(values) or (key == "lossy" and not any(values)):
            continue
        elif ours and key.endswith("_low"):
            figure = key.removesuffix("_low")
            ends = zip(values, table[f"{figure}_high"].to_pylist(), strict=True)
            cells = ["–".join(_number(end, term(figure).format) for end in pair) for pair in ends]
            yield Printed(term("interval").heading, cells, True)
        elif not (ours and (key.endswith("_high") or key in ("language_name", "text_name"))):
            known = term(key, name) if ours else plain_term(key)
            if key in labels and pa.types.is_string(column.type):
                values = [value and labels[key](value) for value in values]
            cells = [_number(value, known.format) for value in values]
            yield Printed(printable(known.heading), cells, is_numeric(column))


def _number(value: Any, style: str) -> str:
    return format(value, style) if style and value is not None else as_cell(value)
