"""Parallel text as one table, with a column for each language."""

import re
import warnings
from collections.abc import Iterable
from typing import Any

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.text.batch import utf8
from bpetools.text.columns import folded, is_label, listed
from bpetools.text.decoding import text_blocks, to_lf
from bpetools.text.delimited import is_number, read_table
from bpetools.text.json_records import json_rows
from bpetools.text.languages import looks_like_language
from bpetools.text.options import ReadOptions
from bpetools.text.reading import format_of
from bpetools.text.records import with_kept_bytes
from bpetools.text.source import Source

Cells = dict[str, list[Any]]  # each column's cells, None where one is missing
_ARTICLE = re.compile(r"(?:article|document|doc)(?:_?ids?)?")
_PREFIX = re.compile(r"^sentence_(?=[a-z]{3}_[A-Z])")  # as in sentence_eng_Latn


def read_columns(
    path: str, options: ReadOptions
) -> tuple[dict[str, list[bytes]], list[bytes] | None]:
    """Each language's lines, empty where a cell is, and the article of each if a column tells."""
    source = Source(path, options)
    format = format_of(source)
    if format in ("csv", "tsv"):
        cells = _delimited_cells(source, "\t" if format == "tsv" else ",")
    elif format == "jsonl":
        cells = _record_cells(row for _, row in json_rows(source))
    elif format in ("parquet", "arrow"):
        from bpetools.text.columnar import open_columnar

        with open_columnar(source, format) as file:
            cells = _record_cells(file.rows())
    else:
        raise BpeToolsError(
            f"{source.name}: parallel text is a folder with a file for each language, or a table "
            "with a column for each: give the folder, or set the table's format"
        )
    article = next((name for name in cells if _ARTICLE.fullmatch(folded(name))), None)
    ids = [b"" if c is None else utf8(str(c)) for c in cells[article]] if article else None
    cells = {_PREFIX.sub("", name): column for name, column in cells.items()}
    return {name: _lines(name, cells[name], source) for name in _languages(cells, source)}, ids


def _languages(cells: Cells, source: Source) -> list[str]:
    """The columns of text; of those, the ones that are named as languages if most are."""
    names = [name for name in cells if _is_language(name, cells)]
    others = [name for name in names if not looks_like_language(name)]
    if not 0 < len(others) < len(names) / 2:
        return names
    warnings.warn(
        f"{source.name}: not taken for languages: {listed(others)}. "
        "To include a column, name it with a code such as eng_Latn",
        BpeToolsWarning,
        stacklevel=2,
    )
    return [name for name in names if name not in others]


def _is_language(name: str, cells: Cells) -> bool:
    filled = [cell for cell in cells[name] if cell not in (None, "")]
    texts = [c for c in filled if isinstance(c, bytes) or (isinstance(c, str) and not is_number(c))]
    if not texts:
        return not filled and looks_like_language(name) and not is_label(name)
    if name == "id":  # also the code of Indonesian
        return sum(" " in str(text).strip() for text in texts) > len(filled) / 2
    return not is_label(name) and not _ARTICLE.fullmatch(folded(name))


def _lines(name: str, cells: list[Any], source: Source) -> list[bytes]:
    lines = []
    for row, cell in enumerate(cells, 1):
        if cell is not None and not isinstance(cell, str):
            raise BpeToolsError(
                f'{source.name}: record {row}: "{name}" is not a string: {cell!s:.40}'
            )
        line = (with_kept_bytes if source.options.errors == "keep" else utf8)(cell or "")
        lines.append(to_lf(line) if source.options.newlines == "lf" else line)
    return lines


def _delimited_cells(source: Source, usual: str) -> Cells:
    def familiar(cell: str) -> bool:
        return bool(cell.strip()) and (looks_like_language(cell.strip()) or is_label(cell))

    blocks = text_blocks(source, source.options.newlines == "keep")
    if (table := read_table(source, blocks, usual, familiar)) is None:
        return {}
    names = [name.strip() for name in table.header]
    if any(map(is_number, names)) or any(len(name.split()) > 3 for name in names):
        raise BpeToolsError(
            f"{source.place(table.line)}: expected a header that names the languages"
        )
    for name in filter(None, names):
        if names.count(name) > 1:
            raise BpeToolsError(f'{source.name}: two columns are named "{name}": rename one')
    rows = [row for _, row in table.rows]
    return {name: [row[index] for row in rows] for index, name in enumerate(names) if name}


def _record_cells(records: Iterable[dict[str, Any]]) -> Cells:
    rows = [_flattened(record) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """A record with the languages of a `translation` object among its own fields."""
    row: dict[str, Any] = {}
    for name, value in record.items():
        if folded(name) in ("translation", "translations") and isinstance(value, dict):
            row |= value
        else:
            row[name.strip()] = value
    return row
