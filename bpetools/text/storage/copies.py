"""Writing documents to a file that reads back as the same documents, whatever bytes they hold."""

import codecs
import contextlib
import itertools
from collections.abc import Iterable
from typing import BinaryIO

from bpetools.text.batch import Batch, batch_of
from bpetools.text.options import ReadOptions

UNCHANGED = ReadOptions(newlines="keep", errors="keep")  # how to read such a file
_ZSTD_LEVEL = 1  # the fastest, to keep up with a download


def write_document(file: BinaryIO, parts: Iterable[Batch], compress: bool) -> None:
    """Write one document as plain text."""
    with contextlib.ExitStack() as stack:
        if compress:
            import zstandard

            compressor = zstandard.ZstdCompressor(_ZSTD_LEVEL)
            file = stack.enter_context(compressor.stream_writer(file, closefd=False))
        file.write(codecs.BOM_UTF8)  # so that no start of the text is taken for a mark or a format
        for part in parts:
            file.write(part.data)


def write_records(file: BinaryIO, batches: Iterable[Batch]) -> None:
    """Write whole documents as Parquet, with the column `text`, or `word` and `count`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    filled = (batch for batch in batches if len(batch.offsets) > 1)
    first = next(filled, batch_of([]))
    if first.weights is None:
        schema = pa.schema({"text": pa.large_binary()})
    else:
        schema = pa.schema({"word": pa.large_binary(), "count": pa.int64()})
    with pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        compression_level=_ZSTD_LEVEL,
        use_dictionary=False,
        write_statistics=False,
    ) as writer:
        for batch in itertools.chain([first], filled):
            buffers = [None, pa.py_buffer(batch.offsets), pa.py_buffer(batch.data)]
            columns = [pa.Array.from_buffers(pa.large_binary(), len(batch.offsets) - 1, buffers)]
            if batch.weights is not None:
                columns.append(pa.array(batch.weights))
            writer.write_table(pa.table(columns, schema=schema))
