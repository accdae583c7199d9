"""Records from JSON Lines, or from one JSON array of any length."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from bpetools import limits
from bpetools.errors import BpeToolsError
from bpetools.text.batch import Batch
from bpetools.text.readers.columns import Columns, Layout, choose, wants_counts
from bpetools.text.readers.encodings import text_blocks
from bpetools.text.readers.json_values import (
    PARSE_ERRORS,
    check_depth,
    invalid_json,
    is_too_deep,
    json_error,
    too_deep,
)
from bpetools.text.readers.nested_fields import paths_in, values_at
from bpetools.text.readers.plain import too_long, whole_lines
from bpetools.text.readers.records import Record, as_text, record_batches
from bpetools.text.storage.stream import Stream, peek

NumberedRecords = Iterator[tuple[int, dict[str, Any]]]  # (line number, record)
_SAMPLE_ROWS = 1000  # the columns are those of the first records, up to this many
_SAMPLE_CHARACTERS = 4 << 20
_SETTLED_CHARACTERS = 1 << 18  # enough, if the text's column is not in doubt
_DECODER = json.JSONDecoder(parse_float=Decimal)  # so that a count such as 1.5e18 is exact
_MULTILINE_START = re.compile(rb"\s*(?:\[|\{[ \t\r]*\n)")  # an array, or objects over several lines
_SPACE = re.compile(r"[ \t\n]*")
_TRUNCATION_MARGIN = 16  # characters: more than the longest escape or keyword


def is_json_lines(head: bytes) -> bool:
    return _MULTILINE_START.match(head) is None


def row_batches(
    rows: NumberedRecords, stream: Stream, columns: Columns | None = None
) -> Iterator[Batch]:
    """Batches of the records' text. Without `columns`, the first records decide which to read."""
    if columns is None:
        columns, rows = json_columns(stream, rows)
    if columns is not None:
        yield from record_batches(_text_records(rows, columns), columns, stream)


def json_rows(stream: Stream) -> NumberedRecords:
    """The records of a file. A bare string is a record with only that text. Null has no text."""
    head, blocks = peek(text_blocks(stream))
    if stream.start or is_json_lines(head):
        for first_line, block in whole_lines(blocks, stream.place):
            yield from rows_of_lines(block, first_line, stream)
    else:
        yield from _as_records(_MultilineReader(blocks, stream).values(), stream)


def rows_of_lines(block: bytes, first_line: int, stream: Stream) -> NumberedRecords:
    """The records in some whole lines of JSON Lines."""
    return _as_records(_parse_lines(block, first_line, stream), stream)


def _as_records(values: Iterable[tuple[int, Any]], stream: Stream) -> NumberedRecords:
    for line, value in values:
        if isinstance(value, dict):
            yield line, value
        elif isinstance(value, str):
            yield line, {"text": value}
        elif value is None:
            yield line, {}
        else:
            raise BpeToolsError(
                f"{stream.place(line)}: a record must be an object or a string, not {value!s:.40}"
            )


def json_columns(stream: Stream, rows: NumberedRecords) -> tuple[Columns | None, NumberedRecords]:
    """Choose the columns from the first records. Returns them, and all records from the start.

    The columns are None if there are no records.
    """
    sample = []
    size = 0
    expected = stream.options.column or "text"
    is_settled = not wants_counts(stream.options)  # while every record has the expected column
    for line, row in itertools.islice(rows, _SAMPLE_ROWS):
        sample.append((line, row))
        size += sum(len(key) + len(str(value)) for key, value in row.items())
        is_settled = is_settled and isinstance(row.get(str(expected)), str)
        if size > (_SETTLED_CHARACTERS if is_settled else _SAMPLE_CHARACTERS):
            break
    if not sample:
        return None, rows
    columns = choose(layout_of([row for _, row in sample]), stream)
    return columns, itertools.chain(sample, rows)


def layout_of(rows: list[dict[str, Any]]) -> Layout:
    """Describe the columns of these records."""
    fields = [field for row in rows for field in row.items()]
    paths: list[str] = []
    for name, value in fields:
        if isinstance(value, list | dict):
            paths.extend(paths_in(value, name))
    return Layout(
        names=list(dict.fromkeys(name for name, _ in fields)),
        textual={name for name, value in fields if isinstance(value, str | bytes)},
        numeric={name for name, value in fields if _is_numeric(value)},
        cells=lambda name: [row.get(name) for row in rows],
        paths=list(dict.fromkeys(paths)),
    )


def _is_numeric(value: Any) -> bool:
    return type(value) in (int, float, Decimal)


def _text_records(rows: NumberedRecords, columns: Columns) -> Iterator[Record]:
    text_column, count_column = columns
    for line, row in rows:
        count = values_at(row, count_column)[0] if count_column else None
        text = row.get(text_column)
        if type(text) is str:  # the usual case, which needs no search through nested fields
            yield line, text, count
        else:
            for text in values_at(row, text_column):
                yield line, text, count


def _parse_lines(block: bytes, first_line: int, stream: Stream) -> Iterator[tuple[int, Any]]:
    for line, data in enumerate(block.split(b"\n"), first_line):
        text = as_text(data).removeprefix("\ufeff")  # joined files keep their byte order marks
        if text and not text.isspace():
            try:
                value = check_depth(_DECODER.decode(text))
            except PARSE_ERRORS as error:
                raise json_error(stream.place(line), error) from None
            yield line, value


class _MultilineReader:
    """Reads an array, or values that span lines, with little more than one value in memory."""

    def __init__(self, blocks: Iterator[bytes], stream: Stream):
        self.blocks = blocks
        self.stream = stream
        self.text = ""  # the part of the file that is in memory
        self.position = 0  # in `text`
        self.line = 1  # of `position`
        self.column = 0  # of `position`, counted from 0

    def values(self) -> Iterator[tuple[int, Any]]:
        if self._peek() != "[":
            while self._peek():
                yield self.line, self._parse_value()
            return
        self._move_to(self.position + 1)
        while self._peek() != "]":
            yield self.line, self._parse_value()
            if self._peek() == ",":
                self._move_to(self.position + 1)
            elif self._peek() != "]":
                raise self._syntax_error("a comma or the array's closing bracket is missing")
        self._move_to(self.position + 1)
        if self._peek():
            raise self._syntax_error("there is more after the array")

    def _move_to(self, position: int) -> None:
        last_newline = self.text.rfind("\n", self.position, position)
        if last_newline < 0:
            self.column += position - self.position
        else:
            self.line += self.text.count("\n", self.position, position)
            self.column = position - last_newline - 1
        self.position = position

    def _read_more(self) -> bool:
        """Double the unparsed text, so that retries take linear time. False at the file's end."""
        unparsed = self.text[self.position :]
        parts = [unparsed]
        size = 0
        while size <= len(unparsed) and (block := next(self.blocks, None)):
            parts.append(as_text(block))
            size += len(block)
        if size:
            self.text = "".join(parts)
            self.position = 0
        return size > 0

    def _peek(self) -> str:
        """Skip white space. Returns the next character, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self.text, self.position)
            self._move_to(space.end() if space else self.position)
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def _parse_value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.position)
                check_depth(value)
            except json.JSONDecodeError as error:
                self._read_more_or_raise(error)
            except PARSE_ERRORS as error:
                raise json_error(self._place(), error) from None
            else:
                if end - self.position > limits.RECORD_BYTES:
                    raise too_long(self._place(), "the record")
                self._move_to(end)
                return value

    def _read_more_or_raise(self, error: json.JSONDecodeError) -> None:
        """Read on if the value may only be truncated. Otherwise report the error."""
        # A truncated value fails inside an open string, or close to the end of the text.
        is_near_end = error.pos > len(self.text) - _TRUNCATION_MARGIN
        may_be_truncated = is_near_end or error.msg.startswith("Unterminated")
        is_too_long = len(self.text) - self.position > limits.RECORD_BYTES
        if may_be_truncated and not is_too_long and self._read_more():
            return
        if is_too_deep(error, self.position):
            raise too_deep(self._place()) from None
        if may_be_truncated and is_too_long:
            raise too_long(self._place(), "the record") from None
        self._move_to(error.pos)
        raise self._syntax_error(error.msg) from None

    def _place(self) -> str:
        return self.stream.place(self.line)

    def _syntax_error(self, cause: str) -> BpeToolsError:
        return invalid_json(self._place(), self.column + 1, cause)
