"""Reading a file of any format as batches of documents."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.notices import warn_skipped
from bpetools.streams import in_order
from bpetools.text.batch import Batch, Job, batch_of, finished_jobs
from bpetools.text.options import DEFAULTS, ReadOptions
from bpetools.text.readers import conventions, plain
from bpetools.text.readers.columns import Columns
from bpetools.text.readers.encodings import text_blocks
from bpetools.text.readers.recognition import format_of
from bpetools.text.storage.paths import shown
from bpetools.text.storage.stream import Stream

_PREVIEW_CHARACTERS = 60


def read(path: PathLike, options: ReadOptions = DEFAULTS) -> Iterator[Batch]:
    """The documents of a file, a URL or standard input ("-"), about BATCH_BYTES at a time."""
    stream = Stream(os.fspath(path), options)
    yield from read_stream(stream, format_of(stream))


def read_jobs(
    path: str, options: ReadOptions, finish: Callable[[Iterable[Batch]], Iterable[Batch]] = iter
) -> Iterator[Job]:
    """The same documents as `read` gives, with as much work as possible left to the jobs.

    `finish` is applied to runs of batches that start and end with whole documents.
    """
    stream = Stream(path, options)
    format = format_of(stream)
    if format == "jsonl" and options.document in (None, "record"):
        from bpetools.text.readers.json_lines import has_json_lines, json_line_jobs

        def documents_of(job: Job) -> Iterable[Batch]:
            return finish(records_to_documents(iter(job()), stream))

        if has_json_lines(stream):
            yield from (partial(documents_of, job) for job in json_line_jobs(stream))
            return
    yield from finished_jobs(finish(read_stream(stream, format)))


def read_ahead(path: str, options: ReadOptions, threads: int) -> Iterator[Batch]:
    """As `read`, with the jobs done on several threads."""
    for batches in in_order(lambda job: list(job()), read_jobs(path, options), threads):
        yield from batches


def read_documents(path: PathLike, options: ReadOptions = DEFAULTS) -> list[bytes]:
    """All the documents of a file, each one whole."""
    return whole_documents(read(path, options), os.fspath(path))


def whole_documents(batches: Iterable[Batch], path: str) -> list[bytes]:
    """The documents in a file's batches. `path` names the file in messages."""
    documents: list[bytes] = []
    parts: list[bytes] = []
    skipped = 0
    for batch in batches:
        skipped += batch.skipped
        if batch.weights is not None:
            raise BpeToolsError(f"{path}: this is a table of word counts, but text is needed here")
        if parts or batch.unfinished:
            parts.append(batch.data)
            if not batch.unfinished:
                documents.append(b"".join(parts))
                parts = []
        else:
            documents += batch.documents()
    warn_skipped(shown(path), skipped)
    return documents


def preview(path: str, options: ReadOptions) -> dict[str, Any]:
    """The settings that a file is read with, and its `first_words`."""
    stream = Stream(path, options)
    words = first_words(read_stream(stream, format_of(stream)))
    return stream.chosen | {"first_words": words}


def first_words(batches: Iterable[Batch]) -> str:
    """The start of the text, on one line."""
    batch = next((batch for batch in batches if batch.data), batch_of([]))
    max_bytes = 8 * _PREVIEW_CHARACTERS  # of each document
    spans = itertools.pairwise(batch.offsets[:_PREVIEW_CHARACTERS].tolist())
    text = b" ".join(batch.data[start : min(end, start + max_bytes)] for start, end in spans)
    return " ".join(text.decode(errors="ignore").split())[:_PREVIEW_CHARACTERS]


def read_stream(stream: Stream, format: str, columns: Columns | None = None) -> Iterator[Batch]:
    """Read an open file. Each format's module is imported when needed, to keep start-up short."""
    options = stream.options
    if format == "text":
        blocks = text_blocks(stream, options.newlines == "keep")
        if options.missing:
            blocks = conventions.with_missing_lines_empty(blocks, options.missing, stream.place)
        batches = plain.documents(blocks, options.document, stream.place)
        return conventions.unescaped_batches(batches) if options.newlines == "escaped" else batches
    if format == "jsonl":
        from bpetools.text.readers.json_lines import has_json_lines, json_line_jobs

        if has_json_lines(stream):
            records = (batch for job in json_line_jobs(stream, columns) for batch in job())
            return records_to_documents(records, stream)
    if format in ("jsonl", "conllu"):
        from bpetools.text.readers.conllu import conllu_rows
        from bpetools.text.readers.json_records import json_rows, row_batches

        rows = json_rows(stream) if format == "jsonl" else conllu_rows(stream)
        return records_to_documents(row_batches(rows, stream, columns), stream)
    if format in ("parquet", "arrow"):
        from bpetools.text.readers.columnar import columnar_batches

        return records_to_documents(columnar_batches(stream, format), stream)
    from bpetools.text.readers.tables import table_batches

    return records_to_documents(table_batches(stream, format), stream)


def records_to_documents(records: Iterator[Batch], stream: Stream) -> Iterator[Batch]:
    """Apply the settings `missing`, `newlines = "escaped"` and `document` to a table's records.

    Depending on `document`, records are split into lines or paragraphs, or joined into one text.
    """
    document = stream.options.document
    skipped = 0
    if stream.options.missing:
        records = conventions.without_missing_records(records, stream.options.missing)
    if stream.options.newlines == "escaped":
        records = conventions.unescaped_batches(records)
    if document in (None, "record"):
        yield from records
        return
    ending = b"\n\n" if document == "paragraph" else b"\n"

    def blocks() -> Iterator[bytes]:
        nonlocal skipped
        for batch in records:
            if batch.weights is not None:
                raise BpeToolsError(f'{stream.name}: word counts have no document = "{document}"')
            skipped += batch.skipped
            yield b"".join(text.removesuffix(b"\n") + ending for text in batch.documents())

    for batch in plain.documents(blocks(), document, lambda _: stream.name):
        if not batch.unfinished:  # told at once, as `max_bytes` may end the reading early
            batch = batch._replace(skipped=skipped)
            skipped = 0
        yield batch
    if skipped:
        yield batch_of([])._replace(skipped=skipped)
