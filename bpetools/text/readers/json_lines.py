"""JSON Lines in blocks that any thread can parse, with Arrow and so without the interpreter lock.

`json_records` defines what a file means. Arrow only gets the blocks that it reads in the same way.
Any other block goes to `json_records`, which gives its text or an error with the line.
"""

import functools
import itertools
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.json

from bpetools import limits
from bpetools.text import batch as batching
from bpetools.text.batch import Batch, Job, batch_of, line_feeds
from bpetools.text.readers.columns import Columns
from bpetools.text.readers.encodings import (
    decoded_blocks,
    encoding_of,
    skip_bytes,
    text_blocks,
    to_lf,
)
from bpetools.text.readers.json_records import (
    NumberedRecords,
    is_json_lines,
    json_columns,
    row_batches,
    rows_of_lines,
)
from bpetools.text.readers.json_values import PARSE_ERRORS
from bpetools.text.readers.nested_fields import values_at
from bpetools.text.readers.plain import whole_lines
from bpetools.text.storage.stream import Stream, peek


class _Block(NamedTuple):
    data: bytes  # whole lines, which need not be valid UTF-8
    line: int  # the number of the first
    offset: int  # in the uncompressed file


def has_json_lines(stream: Stream) -> bool:
    """Whether a JSON file has a record on each line."""
    encoding, mark_length = encoding_of(stream)
    head = stream.head[mark_length:].decode(encoding, "ignore").encode()
    return stream.start > 0 or is_json_lines(to_lf(head))


def json_line_jobs(stream: Stream, columns: Columns | None = None) -> Iterator[Job]:
    """A job for each block. Without `columns`, the first records decide which to read."""
    blocks = _blocks(stream)
    if columns is None:
        sampled, blocks = itertools.tee(blocks)
        columns = json_columns(stream, _all_rows(sampled, stream))[0]
        del sampled  # or `tee` would keep every block for it
    if columns is not None:
        for block in blocks:
            yield functools.partial(_batches, block, stream, columns)


def _blocks(stream: Stream) -> Iterator[_Block]:
    """UTF-8 with LF line ends is passed on as it is, so that the jobs check it."""
    encoding, mark_length = encoding_of(stream)
    first, stream.blocks = peek(stream.blocks, batching.BATCH_BYTES)
    if encoding == "utf-8" and b"\r" not in first:
        parts = skip_bytes(stream.blocks, mark_length)
    else:
        parts = text_blocks(stream)
    offset = stream.start + mark_length
    for line, data in whole_lines(parts, stream.place):
        yield _Block(data, line, offset)
        offset += len(data)


def _rows(block: _Block, stream: Stream) -> NumberedRecords:
    text = b"".join(decoded_blocks(stream, [block.data], "utf-8", block.offset, block.line))
    return rows_of_lines(text, block.line, stream)


def _all_rows(blocks: Iterator[_Block], stream: Stream) -> NumberedRecords:
    for block in blocks:
        yield from _rows(block, stream)


def _batches(block: _Block, stream: Stream, columns: Columns) -> Iterator[Batch]:
    is_flat_text = columns.counts is None and "." not in columns.text
    batch = _parsed_by_arrow(block.data, columns.text) if is_flat_text else None
    if batch is None:
        return row_batches(_rows(block, stream), stream, columns)
    if stream.options.newlines != "keep" and b"\r" in batch.data:
        batch = batch_of(list(map(to_lf, batch.documents())))._replace(skipped=batch.skipped)
    return iter([batch])


def _parsed_by_arrow(data: bytes, column: str) -> Batch | None:
    """None unless each line that is not empty is one object, with a string or null as its text."""
    raw = np.frombuffer(data, np.uint8)
    ends = line_feeds(raw)
    starts = np.append(0, ends[:-1] + 1)
    starts, ends = starts[starts < ends], ends[starts < ends]
    # Arrow ignores line ends. But no object can go on from a "}" to a "{", so if there are also as
    # many objects as lines, then each line is one of them.
    is_braced = (raw[starts] == ord("{")) & (raw[ends - 1] == ord("}"))
    if not len(starts) or not is_braced.all() or b"\r" in data or b"\0" in data:
        return None
    try:
        texts = _text_column(data, column)
    except pa.ArrowInvalid:
        return None
    if len(texts) != len(starts):
        return None
    _, offset_buffer, text_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1)
    batch = Batch(text_buffer[: offsets[-1]].to_pybytes(), offsets.copy())
    if _has_surrogate(batch.data) or _may_be_too_deep(raw, ends, batch):
        return None
    if texts.null_count:
        validity = np.frombuffer(texts.buffers()[0], np.uint8)
        has_text = np.unpackbits(validity, count=len(texts), bitorder="little").astype(bool)
        if _may_spell_the_key_otherwise(data, starts[~has_text], ends[~has_text], column):
            return None
        kept = np.append(offsets[:-1][has_text], offsets[-1])
        batch = batch._replace(offsets=kept, skipped=texts.null_count)
    return batch


def _text_column(data: bytes, column: str) -> pa.Array:
    """Raises `ArrowInvalid` if the block is not JSON, or not UTF-8."""
    buffer = pa.py_buffer(data)
    bounds = pa.py_buffer(np.array([0, len(data)], np.int64))
    pa.Array.from_buffers(pa.large_string(), 1, [None, bounds, buffer]).validate(full=True)
    table = pyarrow.json.read_json(
        pa.BufferReader(buffer),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.json.ParseOptions(
            pa.schema([(column, pa.large_string())]), unexpected_field_behavior="ignore"
        ),
    )
    (texts,) = table.column(0).chunks
    return texts


def _has_surrogate(text: bytes) -> bool:
    """Arrow writes the escape of half a surrogate pair as bytes that start ED A0 to ED BF."""
    codes = np.frombuffer(text, np.uint8)
    return b"\xed" in text and bool((codes[1:][codes[:-1] == 0xED] >= 0xA0).any())


def _may_be_too_deep(raw: np.ndarray, ends: np.ndarray, batch: Batch) -> bool:
    """Whether some line has more opening brackets outside its text than the limit on nesting."""

    def brackets_before(text: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        is_opening = text | 0x20 == ord("{")  # "[" differs from "{" only in this bit
        return np.flatnonzero(is_opening).searchsorted(bounds)

    in_lines = np.diff(brackets_before(raw, ends), prepend=0)
    if in_lines.max() <= limits.JSON_DEPTH:
        return False
    in_texts = np.diff(brackets_before(np.frombuffer(batch.data, np.uint8), batch.offsets))
    return bool((in_lines - in_texts).max() > limits.JSON_DEPTH)


def _may_spell_the_key_otherwise(
    data: bytes, starts: np.ndarray, ends: np.ndarray, column: str
) -> bool:
    """Whether a record in which Arrow found no text may have it under a key such as `Text`."""
    lines = (data[start:end] for start, end in zip(starts, ends, strict=True))
    try:
        return any(values_at(json.loads(line), column) != [None] for line in lines)
    except PARSE_ERRORS:
        return True
