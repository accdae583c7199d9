"""Text in memory for the functions that take no reading settings, such as the metrics.

They change no string, so a table's line ends are kept too.
"""

from collections.abc import Iterator
from typing import Any

from bpetools.errors import BpeToolsError
from bpetools.notices import warn_skipped
from bpetools.text.batch import Batch, batch_of
from bpetools.text.readers.columns import listed
from bpetools.text.readers.read import read
from bpetools.text.readers.strings import batches
from bpetools.text.storage.copies import UNCHANGED
from bpetools.text.storage.memory import MemoryTable, is_column, is_frame


def rereadable(texts: Any) -> Any:
    """A frame or a column in Arrow's form, for `document_batches`. Other texts stay as they are."""
    if not is_frame(texts) and not is_column(texts):
        return texts
    from bpetools.text.storage.frames import column_of, memory_table

    if is_column(texts):
        return column_of(texts, "texts")
    table = memory_table(texts, "texts")
    try:
        next(read(table, UNCHANGED), None)
    except BpeToolsError as error:
        raise BpeToolsError(
            'texts: this table has no one column of text: pass a column, as in data["text"]. '
            f"It has {listed(table.table.column_names)}"
        ) from error
    return table


def document_batches(texts: Any) -> Iterator[Batch]:
    """The documents of strings, a column or a frame. Missing text is counted in `skipped`."""
    texts = rereadable(texts)
    return read(texts, UNCHANGED) if isinstance(texts, MemoryTable) else batches(texts)


def all_documents(texts: Any) -> Batch:
    """The same documents in one batch, with a warning for any missing text."""
    if isinstance(texts, Batch):
        return texts
    documents: list[bytes] = []
    skipped = 0
    for batch in document_batches(texts):
        if batch.weights is not None:
            raise BpeToolsError("texts: this is a table of word counts, but text is needed here")
        documents += batch.documents()
        skipped += batch.skipped
    warn_skipped("texts", skipped)
    return batch_of(documents)
