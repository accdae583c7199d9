"""Data in memory, in a form that stands wherever the path of a file does.

A table in memory reads as an Arrow file. So it has the readers, the settings and the content hash
of a file, and nothing is written to disk. `frames.py` makes such a table from a user's data.
"""

import io
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

_NAME = re.compile(r"<.+ in memory>", re.DOTALL)
_ROWS_PER_BATCH = 4096


class MemoryTable(str):
    """A name such as `<sources.eng in memory>`, which carries the table that it names.

    Messages, configs and manifests hold only the name.
    """

    table: Any  # a pyarrow.Table
    label: str  # its key in a config, or its argument
    origin: str  # what the user passed, such as "pandas DataFrame in memory"

    @classmethod
    def of(cls, table: Any, label: str, kind: str) -> "MemoryTable":
        named = cls(f"<{label} in memory>")
        named.table = table
        named.label = label
        named.origin = f"{kind} in memory"
        return named

    def open(self) -> io.BufferedReader:
        """The table as an Arrow stream, which is made as it is read."""
        return io.BufferedReader(_PartReader(_stream_parts(self.table)))


def is_table_name(path: str) -> bool:
    return _NAME.fullmatch(path) is not None


def names_lost_table(path: str) -> bool:
    """Whether this is the name of a table in memory without its table, as in a stored config."""
    return not isinstance(path, MemoryTable) and is_table_name(path)


def is_frame(value: object) -> bool:
    """Whether this is a table of pandas, polars, Arrow, `datasets` or a library like them."""
    has_columns = any(hasattr(type(value), name) for name in ("columns", "column_names", "schema"))
    return has_columns and not isinstance(value, Mapping)


def is_column(value: object) -> bool:
    """Whether this is one column of such a table, or a NumPy array of one dimension."""
    if is_frame(value):
        return False
    if hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__"):
        return True
    return hasattr(value, "column_name") or getattr(value, "ndim", None) == 1


def is_data(value: object) -> bool:
    return is_frame(value) or is_column(value)


def is_arrow_column(value: object) -> bool:
    arrow = sys.modules.get("pyarrow")  # there is no such column unless Arrow is imported
    return arrow is not None and isinstance(value, arrow.Array | arrow.ChunkedArray)


def _stream_parts(table: Any) -> Iterator[bytes]:
    """The same rows give the same bytes, however the table is sliced or divided into chunks."""
    import pyarrow as pa

    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        for start in range(0, table.num_rows, _ROWS_PER_BATCH):
            rows = table.slice(start, _ROWS_PER_BATCH)
            columns = [pa.concat_arrays(column.chunks) for column in rows.columns]
            writer.write_batch(pa.record_batch(columns, schema=table.schema))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


class _PartReader(io.RawIOBase):
    """A file whose content comes from an iterator."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self.parts = parts
        self.part = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self.part.readinto(buffer)
        if not size:
            self.part = io.BytesIO(next(self.parts, b""))
            size = self.part.readinto(buffer)
        return size
