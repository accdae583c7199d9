"""Reading a file of any format as batches of documents."""

import os
import re
import warnings
from collections.abc import Iterator

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.files import PathLike
from bpetools.text import plain
from bpetools.text.batch import Batch, batch_of
from bpetools.text.columns import Columns, wants_counts
from bpetools.text.decoding import text_blocks
from bpetools.text.options import DEFAULTS, ReadOptions
from bpetools.text.source import Source

SUFFIXES = {
    ".txt": "text", ".text": "text", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv",
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".jsonlines": "jsonl",
    ".parquet": "parquet", ".pq": "parquet",
    ".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".ipc": "arrow",
}  # fmt: skip
_JSON_RECORD = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^"\n]+"\s*:')


def read(path: PathLike, options: ReadOptions = DEFAULTS) -> Iterator[Batch]:
    """The documents of a file, a URL or standard input ("-"), about BATCH_BYTES at a time."""
    source = Source(os.fspath(path), options)
    yield from read_source(source, format_of(source))


def read_documents(path: PathLike, options: ReadOptions = DEFAULTS) -> list[bytes]:
    """All the documents of a file, each one whole."""
    documents: list[bytes] = []
    parts: list[bytes] = []
    for batch in read(path, options):
        if batch.weights is not None:
            raise BpeToolsError(f"{path}: this is a table of word counts, but text is needed here")
        if parts or batch.unfinished:
            parts.append(batch.data)
            if not batch.unfinished:
                documents.append(b"".join(parts))
                parts = []
        else:
            documents += batch.documents()
    return documents


def format_of(source: Source) -> str:
    """The format that the user gave, or else the one that the first bytes or the name show."""
    options, head = source.options, source.head
    if options.format not in (None, "counts"):
        return str(options.format)
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")) and head[7:8] == b"\0":
        return "arrow"
    named = SUFFIXES.get(source.suffix)
    if named in (None, "text") and wants_counts(options):
        return "counts"
    if named is None and (options.column or options.delimiter):
        raise BpeToolsError(
            f"{source.name}: {'column' if options.column else 'delimiter'} is set, but the name "
            'does not say what kind of table this is: set format, such as "jsonl" or "csv"'
        )
    if named is None and _JSON_RECORD.match(head):
        warnings.warn(
            f'{source.name}: read as plain text, but it looks like JSON: set format = "jsonl" to '
            'read its records, or format = "text"',
            BpeToolsWarning,
            stacklevel=2,
        )
    return named or "text"


def read_source(source: Source, format: str, columns: Columns | None = None) -> Iterator[Batch]:
    """Read an open file. Each format's module is imported when needed, to keep start-up short."""
    options = source.options
    if format == "text":
        blocks = text_blocks(source, options.newlines == "keep")
        return plain.documents(blocks, options.document, source.place)
    if format == "jsonl":
        from bpetools.text.json_records import json_batches

        return recut(json_batches(source, columns), source)
    if format in ("parquet", "arrow"):
        from bpetools.text.columnar import columnar_batches

        return recut(columnar_batches(source, format), source)
    from bpetools.text.tables import table_batches

    return recut(table_batches(source, format), source)


def recut(records: Iterator[Batch], source: Source) -> Iterator[Batch]:
    """Cut records into lines or paragraphs, or join them as the lines of one document."""
    document, skipped = source.options.document, 0
    if document in (None, "record"):
        yield from records
        return
    ending = b"\n\n" if document == "paragraph" else b"\n"

    def blocks() -> Iterator[bytes]:
        nonlocal skipped
        for batch in records:
            if batch.weights is not None:
                raise BpeToolsError(f'{source.name}: word counts have no document = "{document}"')
            skipped += batch.skipped
            yield b"".join(text.removesuffix(b"\n") + ending for text in batch.documents())

    yield from plain.documents(blocks(), document, lambda _: source.name)
    if skipped:
        yield batch_of([])._replace(skipped=skipped)
