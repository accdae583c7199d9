"""Data frames, columns and strings as Arrow tables. No data frame library is imported."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from bpetools.errors import BpeToolsError
from bpetools.text.batch import utf8
from bpetools.text.storage.memory import MemoryTable, is_arrow_column, is_column, is_frame

_CONVERSION_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)


def documents(texts: Iterable[str | bytes | None]) -> pa.ChunkedArray:
    """Mark strings as text, where a list of strings would mean paths. Each one is a document.

    The result is an Arrow column. A generator is read to its end now, so the result can be used
    many times. None and NaN are missing text.

    >>> comparison = bpetools.compare({"mine": tokenizer}, texts=documents(["hug", "pugs"]))
    >>> comparison.table("length")["tokens"].to_pylist()
    [4]
    """
    if isinstance(texts, str | bytes):
        raise BpeToolsError("documents takes several texts: put this one in a list, as in [text]")
    if is_frame(texts) or isinstance(texts, Mapping):
        raise BpeToolsError('documents takes texts, not a table: pass a column, as in data["text"]')
    if not isinstance(texts, Iterable):
        raise BpeToolsError(f"documents takes an iterable of texts, not {type(texts).__name__}")
    return column_of(texts, "documents") if is_column(texts) else _column_of_strings(texts)


def _column_of_strings(texts: Iterable[Any]) -> pa.ChunkedArray:
    cells: list[bytes | None] = []
    has_bytes = False
    for index, text in enumerate(texts):
        if isinstance(text, str | bytes):
            cells.append(utf8(text))
            has_bytes = has_bytes or isinstance(text, bytes)
        elif text is None or (isinstance(text, float) and math.isnan(text)):
            cells.append(None)
        else:
            raise BpeToolsError(f"text {index} is {type(text).__name__}, not str or bytes")
    return pa.chunked_array(
        [pa.array(cells, pa.large_binary() if has_bytes else pa.large_string())]
    )


def column_of(column: Any, label: str) -> pa.ChunkedArray:
    """A column of any library as an Arrow column. `label` names it in messages."""
    try:
        if hasattr(column, "__arrow_c_stream__"):
            return _plain_column(pa.chunked_array(column))
        # Arrow would cut a NumPy string at a NUL.
        cells = column.tolist() if isinstance(column, np.ndarray) else column
        array = column if is_arrow_column(column) else pa.array(cells, from_pandas=True)
        return _plain_column(pa.chunked_array([array]) if isinstance(array, pa.Array) else array)
    except UnicodeEncodeError:  # Arrow refuses a lone surrogate
        return _column_of_strings(column)
    except _CONVERSION_ERRORS as error:
        raise BpeToolsError(
            f"{label}: Arrow cannot convert this {_kind_of(column)} ({_cause(error)}): pass a "
            "column with only strings and missing values"
        ) from error


def table_of(frame: Any, label: str) -> pa.Table:
    """A table of any library as an Arrow table, with no metadata and no unnamed index."""
    if not hasattr(frame, "__len__") and not hasattr(frame, "__arrow_c_stream__"):
        raise BpeToolsError(
            f"{label}: this {_kind_of(frame)} is lazy: collect its rows into a table first, or "
            "pass its texts as bpetools.documents(texts)"
        )
    try:
        table = _rows_of_dataset(frame) if hasattr(type(frame), "with_format") else pa.table(frame)
        kept = [
            index
            for index, name in enumerate(table.column_names)
            if not name.startswith("__index_level_")  # as Arrow calls an unnamed index of pandas
        ]
        table = table.select(kept)
        return pa.table(list(map(_plain_column, table.columns)), names=table.column_names)
    except _CONVERSION_ERRORS as error:
        raise BpeToolsError(
            f"{label}: Arrow cannot convert this {_kind_of(frame)} ({_cause(error)}): pass only "
            'the columns that are needed, as in data["text"]'
        ) from error


def _rows_of_dataset(dataset: Any) -> pa.Table:
    """The rows that a `datasets.Dataset` shows. Its own table ignores a filter or a shuffle."""
    if dataset.format["type"] == "custom":  # a transform, which another format would discard
        return pa.table(dataset[:])
    return dataset.with_format("arrow")[:]


def memory_table(data: Any, label: str, column_name: str = "text") -> MemoryTable:
    """A frame, a column, or a mapping of columns, in the form that the readers of files take."""
    if isinstance(data, Mapping):
        table = _table_of_columns(data, label)
    elif is_frame(data):
        table = table_of(data, label)
    else:
        table = pa.table({column_name: column_of(data, label)})
    if not table.num_rows:
        raise BpeToolsError(f"{label}: this {_kind_of(data)} is empty")
    return MemoryTable.of(table, label, _kind_of(data))


def _table_of_columns(columns: Mapping[str, Any], label: str) -> pa.Table:
    converted = {name: column_of(column, f"{label}.{name}") for name, column in columns.items()}
    if len(set(map(len, converted.values()))) > 1:
        sizes = ", ".join(f"{name} has {len(column):,}" for name, column in converted.items())
        raise BpeToolsError(f"{label}: each column needs the same number of rows, but {sizes}")
    return pa.table(converted)


def _plain_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        value_type = _plain_type(column.type.value_type)
        chunks = [chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(chunks, value_type)
    if pa.types.is_floating(column.type) and column.null_count == len(column):
        return column.cast(pa.large_string())  # pandas reads a column with no text as numbers
    return column.cast(_plain_type(column.type))


def _plain_type(data_type: pa.DataType) -> pa.DataType:
    """One type for each kind of value, so that the same text has one hash in every library."""
    if data_type in (pa.string(), pa.string_view()):
        return pa.large_string()
    if data_type in (pa.binary(), pa.binary_view()):
        return pa.large_binary()
    if pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        return pa.large_list(_plain_type(data_type.value_type))
    if pa.types.is_struct(data_type):
        return pa.struct([(field.name, _plain_type(field.type)) for field in data_type])
    return data_type


def _kind_of(data: object) -> str:
    """Such as `pandas DataFrame`."""
    if is_arrow_column(data):
        return "column"
    library = type(data).__module__.partition(".")[0]
    return f"{library} {type(data).__name__}".removeprefix("builtins ")


def _cause(error: Exception) -> str:
    # Arrow gives the column's name as a second argument. A Unicode error's are the text itself.
    parts = [error] if isinstance(error, UnicodeError) else error.args
    return " ".join("; ".join(map(str, parts)).split())[:300]
