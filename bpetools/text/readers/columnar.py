"""Documents from Parquet and Arrow, without a Python object for each row."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from bpetools import limits
from bpetools.errors import BpeToolsError
from bpetools.text import batch
from bpetools.text.batch import Batch, batch_of, spans
from bpetools.text.readers.columns import Layout, choose, folded, listed
from bpetools.text.readers.encodings import HANDLERS, to_lf, warn_invalid
from bpetools.text.readers.plain import Place, too_long
from bpetools.text.readers.records import weight_of
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.paths import file_size, is_url, opened
from bpetools.text.storage.stream import Stream

_SAMPLE_ROWS = 100
_MAX_ROWS_PER_READ = 8192  # dictionary encoding hides how large they will be
_TEXT_TYPES = (
    pa.string(), pa.large_string(), pa.string_view(), pa.null(),
    pa.binary(), pa.large_binary(), pa.binary_view(),
)  # fmt: skip
_LIST_TYPES = (
    pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType,
)  # fmt: skip


class ColumnarFile:
    """An open Parquet or Arrow file."""

    def __init__(self, file: Any, format: str, head: bytes):
        self.parquet = self.arrow = None
        self.unread: Iterator[Any] = iter(())
        # The Parquet columns whose first cells were read, so that those are not fetched twice.
        self.started: dict[str, Iterator[Any]] = {}
        if format == "parquet":
            import pyarrow.parquet as pq

            self.parquet = pq.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
            self.schema = self.parquet.schema_arrow
        else:
            is_file = head.startswith(b"ARROW1")
            self.arrow = pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)
            self.schema = self.arrow.schema
            self.unread = iter(() if is_file else self.arrow)
        # A route is the list of field names that leads to strings, such as ["messages", "content"].
        # A column whose own name has dots takes precedence over a route that is spelled the same.
        routes = [
            route for field in self.schema for route in _routes_to_text(field.type, [field.name])
        ]
        self.routes = {".".join(route): route for route in routes}
        self.routes |= {route[0]: route for route in routes if len(route) == 1}

    def row_groups(self) -> list[tuple[int, int]]:
        """The number of rows and of uncompressed bytes in each Parquet row group."""
        if not self.parquet:
            return []
        metadata = self.parquet.metadata
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        return [(group.num_rows, group.total_byte_size) for group in groups]

    def record_batches(
        self, names: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[Any]:
        """Record batches with at least these columns. `start` and `stop` select row groups."""
        if len(names) == 1 and names[0] in self.started and (start, stop) == (0, None):
            yield from self.started.pop(names[0])
        elif self.parquet:
            for index, (rows, size) in list(enumerate(self.row_groups()))[start:stop]:
                step = min(max(1, batch.BATCH_BYTES * rows // max(1, size)), _MAX_ROWS_PER_READ)
                yield from self.parquet.iter_batches(step, [index], names, use_threads=False)
        elif isinstance(self.arrow, pa.ipc.RecordBatchFileReader):
            yield from map(self.arrow.get_batch, range(self.arrow.num_record_batches))
        else:
            for record_batch in self.unread:  # noqa: UP028 (`yield from` would close the stream)
                yield record_batch

    def first_cells(self, name: str) -> list[Any]:
        """A column's first cells. The column can still be read from its start afterwards."""
        consumed = []
        cells: list[Any] = []
        record_batches = self.record_batches([name])
        for record_batch in record_batches:
            consumed.append(record_batch)
            sample = record_batch[name].slice(0, _SAMPLE_ROWS)
            if is_text(sample.type):
                sample = as_binary(sample)
            sample.validate(full=True)
            cells += sample.to_pylist()
            if len(cells) >= _SAMPLE_ROWS:
                break
        if self.parquet:
            self.started[name] = itertools.chain(consumed, record_batches)
        else:
            self.unread = itertools.chain(consumed, self.unread)
        return cells

    def columns_for(self, route: list[str]) -> list[str]:
        """The columns to read for a route. Parquet stores each nested field as its own column."""
        if not self.parquet or len(route) == 1:
            return route[:1]
        # A stored path also has parts for its lists, as in messages.list.element.content.
        return [
            ".".join(path)
            for path in self.parquet.reader.column_paths
            if path[0] == route[0] and set(route) <= set(path)
        ]

    def layout(self) -> Layout:
        types = {field.name: field.type for field in self.schema}
        textual = {name for name in types if is_text(types[name])}
        return Layout(
            names=self.schema.names,
            textual=textual,
            numeric={name for name in types if _is_numeric(types[name])},
            cells=self.first_cells,
            paths=[path for path in self.routes if path not in textual],
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        for record_batch in self.record_batches(self.schema.names):
            record_batch.validate(full=True)  # otherwise Arrow would follow damaged offsets
            yield from record_batch.to_pylist()


@contextlib.contextmanager
def open_columnar(stream: Stream, format: str) -> Iterator[ColumnarFile]:
    """Open a file. Any damage that is found while it is open becomes a `BpeToolsError`."""
    with contextlib.ExitStack() as stack:
        try:
            file: Any
            ignores_ranges = stream.download and stream.download.ignores_ranges
            if stream.compression or ignores_ranges or file_size(stream.path) is None:
                # These cannot seek.
                file = stack.enter_context(tempfile.TemporaryFile())
                file.writelines(stream.blocks)
                file.seek(0)
            elif is_url(stream.path) or isinstance(stream.path, MemoryTable):
                file = stack.enter_context(opened(stream.path, read_ahead=format != "parquet"))
            else:
                file = stack.enter_context(pa.OSFile(stream.path))
            table = ColumnarFile(file, format, stream.head)
            _refuse_map(table, stream)
            yield table
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = " ".join(str(error).split())[:200]
            raise BpeToolsError(
                f"{stream.name}: cannot read as {format.title()}; it may be truncated or damaged "
                f"({cause})"
            ) from error


def _refuse_map(table: ColumnarFile, stream: Stream) -> None:
    """Explain that maps are not read. Otherwise a path into one would be reported as unknown."""
    wanted = folded(str(stream.options.column or ""))
    if wanted in map(folded, table.routes):
        return
    for field in table.schema:
        if wanted.partition(".")[0] == folded(field.name) and _holds_map(field.type):
            raise BpeToolsError(
                f'{stream.name}: "{field.name}" holds {field.type}, and maps are not read: save '
                "it as a struct, or as a column for each key"
            )


def _holds_map(data_type: Any) -> bool:
    inner = (data_type.field(index).type for index in range(data_type.num_fields))
    return pa.types.is_map(data_type) or any(map(_holds_map, inner))


def is_text(data_type: Any) -> bool:
    return (data_type.value_type if pa.types.is_dictionary(data_type) else data_type) in _TEXT_TYPES


def _is_numeric(data_type: Any) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(data_type) for test in tests)


def _is_list(data_type: Any) -> bool:
    return isinstance(data_type, _LIST_TYPES) and not pa.types.is_map(data_type)


def _routes_to_text(data_type: Any, route: list[str]) -> Iterator[list[str]]:
    if is_text(data_type):
        yield route
    elif _is_list(data_type):
        yield from _routes_to_text(data_type.value_type, route)
    elif pa.types.is_struct(data_type):
        for field in data_type:
            yield from _routes_to_text(field.type, [*route, field.name])


def _texts_at(record_batch: Any, route: list[str]) -> tuple[Any, np.ndarray, int]:
    """The strings that a route leads to, the row of each, and the number of empty lists."""
    array = record_batch[route[0]]
    fields = iter(route[1:])
    rows = np.arange(record_batch.num_rows)
    empty_lists = 0
    if not is_text(array.type):
        array.validate(full=True)
    while not is_text(array.type):
        if _is_list(array.type):
            lengths = array.value_lengths().fill_null(0).to_numpy()
            array = array.flatten()
            rows = np.repeat(rows, lengths)
            empty_lists += int((lengths == 0).sum())
        else:
            array = array.flatten()[array.type.get_field_index(next(fields))]
    return as_binary(array), rows, empty_lists


def columnar_batches(
    stream: Stream, format: str, start: int = 0, stop: int | None = None
) -> Iterator[Batch]:
    """The documents of a Parquet or Arrow file. `start` and `stop` select Parquet row groups."""
    with open_columnar(stream, format) as file:
        yield from batches_in(file, stream, start, stop)


def batches_in(
    file: ColumnarFile, stream: Stream, start: int = 0, stop: int | None = None
) -> Iterator[Batch]:
    """The same documents, of a file that is already open."""
    layout = file.layout()
    if not file.routes and not stream.options.column:
        kinds = ", ".join(f'"{field.name}" holds {field.type}' for field in file.schema)
        raise BpeToolsError(
            f"{stream.name}: no column holds text ({kinds:.300}): give a table with a column "
            "of strings"
        )
    columns = choose(layout, stream)
    route = file.routes.get(columns.text)
    if route is None:
        inner_paths = [path for path in layout.paths if path.startswith(f"{columns.text}.")]
        advice = f"one of {listed(inner_paths)}" if inner_paths else "the column with the text"
        raise BpeToolsError(
            f'{stream.name}: "{columns.text}" holds {file.schema.field(columns.text).type}, '
            f"not strings: set column to {advice}"
        )
    first_row = 1 + sum(rows for rows, _ in file.row_groups()[:start])
    convert_newlines = stream.options.newlines != "keep" and not columns.counts
    cleaner = CellCleaner(stream, convert_newlines)
    names = file.columns_for(route)
    if columns.counts:
        names.append(columns.counts)
    for record_batch in file.record_batches(names, start, stop):
        yield from _convert_record_batch(record_batch, route, columns.counts, first_row, cleaner)
        first_row += record_batch.num_rows


def _convert_record_batch(
    record_batch: Any,
    route: list[str],
    count_column: str | None,
    first_row: int,
    cleaner: "CellCleaner",
) -> Iterator[Batch]:
    """Convert one of Arrow's record batches, without null texts or words whose count is zero."""
    record_batch.validate()
    texts, rows, empty_lists = _texts_at(record_batch, route)
    skipped = texts.null_count + empty_lists
    if texts.null_count:
        kept = np.flatnonzero(texts.is_valid().to_numpy(zero_copy_only=False))
    else:
        kept = np.arange(len(texts))
    weights = None
    if count_column:
        counts = record_batch[count_column]
        counts.validate(full=True)
        weights = _weights(counts.take(rows[kept]), rows[kept] + first_row, cleaner.place)
        kept = kept[weights > 0]
        weights = weights[weights > 0]
    if len(kept) < len(texts):
        texts = texts.take(kept)
        rows = rows[kept]
    for start, piece in _split_into_batches(texts):
        stop = start + len(piece.offsets) - 1
        piece = cleaner.clean(piece, rows[start:stop] + first_row)
        piece_weights = None if weights is None else weights[start:stop]
        yield piece._replace(weights=piece_weights, skipped=skipped if start == 0 else 0)
    if skipped and not len(rows):
        yield batch_of([])._replace(weights=weights, skipped=skipped)


def _weights(counts: Any, rows: np.ndarray, place: Place) -> np.ndarray:
    if pa.types.is_integer(counts.type) and not counts.null_count:
        values = counts.to_numpy()
        if not len(values) or (int(values.min()) >= 0 and int(values.max()) <= limits.WEIGHT):
            return values.astype(np.int64)
    cells = zip(counts.to_pylist(), rows.tolist(), strict=True)
    return np.array([weight_of(count, row, place) for count, row in cells], np.int64)


def as_binary(array: Any) -> Any:
    """Cast an array of any text type to large binary. Its offsets are checked, its UTF-8 is not."""
    array.validate()
    if array.type in (pa.string(), pa.large_string()):
        array = array.view(pa.binary() if array.type == pa.string() else pa.large_binary())
    array.validate(full=True)
    if pa.types.is_dictionary(array.type):
        return as_binary(array.dictionary).take(array.indices)
    return array.cast(pa.large_binary())


def _split_into_batches(texts: Any) -> Iterator[tuple[int, Batch]]:
    """Split a large binary array with no nulls. Yields (index of the first row, batch)."""
    if len(texts):
        _, bounds, data = texts.buffers()
        offsets = np.frombuffer(bounds, np.int64, len(texts) + 1, 8 * texts.offset)
        for start, stop in spans(offsets):
            text = data[offsets[start] : offsets[stop]].to_pybytes() if data else b""
            yield start, Batch(text, offsets[start : stop + 1] - offsets[start])


def array_batches(array: Any) -> Iterator[Batch]:
    """Batches from an Arrow column in memory. Nulls are skipped, and nothing else is changed."""
    if not is_text(array.type):
        raise BpeToolsError(f"the column holds {array.type}, not strings")
    for chunk in array.chunks if isinstance(array, pa.ChunkedArray) else [array]:
        texts = as_binary(chunk)
        if texts.null_count:
            yield batch_of([])._replace(skipped=texts.null_count)
            texts = texts.drop_null()
        yield from (piece for _, piece in _split_into_batches(texts))


class CellCleaner:
    """Applies the size limit and the settings for errors and newlines to a column's cells."""

    def __init__(self, stream: Stream, convert_newlines: bool):
        self.stream = stream
        self.convert_newlines = convert_newlines

    def place(self, row: int) -> str:
        return f"{self.stream.name}: row {row}"

    def clean(self, piece: Batch, rows: np.ndarray) -> Batch:
        if len(piece.data) > limits.RECORD_BYTES:
            is_too_long = np.diff(piece.offsets) > limits.RECORD_BYTES
            if is_too_long.any():
                raise too_long(self.place(rows[is_too_long.argmax()]), "the cell")
        if not _is_utf8(piece):
            piece = batch_of(list(map(self._repair_utf8, piece.documents(), rows.tolist())))
        if self.convert_newlines and b"\r" in piece.data:
            piece = batch_of(list(map(to_lf, piece.documents())))
        return piece

    def _repair_utf8(self, text: bytes, row: int) -> bytes:
        policy = self.stream.options.errors
        try:
            text.decode()
        except UnicodeDecodeError as error:
            if policy == "strict":
                raise BpeToolsError(
                    f"{self.place(row)}, byte offset {error.start} in the cell: not valid UTF-8: "
                    'set errors to "replace", "skip" or "keep"'
                ) from None
            warn_invalid(self.stream)
            return text.decode("utf-8", HANDLERS[policy]).encode("utf-8", "surrogateescape")
        return text


def _is_utf8(piece: Batch) -> bool:
    if piece.data.isascii():
        return True
    buffers = [None, pa.py_buffer(piece.offsets), pa.py_buffer(piece.data)]
    try:
        strings = pa.Array.from_buffers(pa.large_string(), len(piece.offsets) - 1, buffers)
        strings.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
