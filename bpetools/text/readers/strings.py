"""Batches from texts that are already in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.text import batch
from bpetools.text.batch import Batch, batch_of, spans, utf8
from bpetools.text.storage.memory import is_arrow_column

_MAX_TEXTS_PER_BATCH = 1 << 15


def batches(texts: Iterable[str | bytes]) -> Iterator[Batch]:
    """Batches from strings, bytes or an Arrow column. The text is not changed, except by `utf8`."""
    check_several(texts)
    if is_arrow_column(texts):
        from bpetools.text.readers.columnar import array_batches

        return array_batches(texts)
    if isinstance(texts, list | tuple):
        return _from_sequence(texts)
    try:
        return _from_iterator(iter(texts), 0)
    except TypeError:
        raise BpeToolsError(f"expected an iterable of texts, not {type(texts).__name__}") from None


def one_batch(texts: Iterable[str | bytes] | Batch) -> Batch:
    """All the texts in a single batch."""
    if isinstance(texts, Batch):
        return texts
    check_none_missing(texts)
    return batch_of([document for piece in batches(texts) for document in piece.documents()])


def check_none_missing(texts: Any) -> None:
    """Refuse nulls where each text gets a result, since skipping one would shift the others."""
    if is_arrow_column(texts) and texts.null_count:
        raise BpeToolsError(
            f"{texts.null_count:,} of the texts are null, but each text needs a result: use "
            'fill_null("") or drop_null() on the column'
        )


def check_several(texts: object) -> None:
    """Refuse an iterable that would yield letters, keys or column names instead of texts."""
    if isinstance(texts, str | bytes | bytearray):
        raise BpeToolsError("expected several texts but got one: put it in a list, as in [text]")
    if isinstance(texts, Mapping):
        raise BpeToolsError(
            'expected texts but got a mapping: pass a column, as in batch["text"]; '
            "for words with counts, use Corpus.from_counts"
        )
    if hasattr(texts, "columns"):
        raise BpeToolsError('expected texts but got a table: pass a column, as in table["text"]')


def _from_sequence(texts: Sequence[Any]) -> Iterator[Batch]:
    """Encode many strings at once. Anything else falls back on the slower `_from_iterator`."""
    for start in range(0, len(texts), _MAX_TEXTS_PER_BATCH):
        chunk = texts[start : start + _MAX_TEXTS_PER_BATCH]
        offsets = np.zeros(len(chunk) + 1, np.int64)
        try:
            np.cumsum(np.fromiter(map(len, chunk), np.int64, len(chunk)), out=offsets[1:])
        except TypeError:
            yield from _from_iterator(iter(chunk), start)
            continue
        for first, last in spans(offsets):
            group = chunk[first:last]
            try:
                if all(map(str.isascii, group)):  # so lengths in characters are lengths in bytes
                    bounds = offsets[first : last + 1] - offsets[first]
                    encoded = Batch("".join(group).encode(), bounds)
                else:
                    encoded = batch_of(list(map(str.encode, group)))
            except (TypeError, UnicodeEncodeError):
                yield from _from_iterator(iter(group), start + first)
            else:
                yield encoded


def _from_iterator(texts: Iterator[Any], start: int) -> Iterator[Batch]:
    """Encode one text at a time. `start` is the index of the first, for error messages."""
    batch_bytes = batch.BATCH_BYTES
    pending = []
    size = 0
    for index, text in enumerate(texts, start):
        if not isinstance(text, (str, bytes)):
            raise BpeToolsError(f"text {index} is {type(text).__name__}, not str or bytes")
        encoded = utf8(text)
        pending.append(encoded)
        size += len(encoded)
        if size >= batch_bytes or len(pending) == _MAX_TEXTS_PER_BATCH:
            yield batch_of(pending)
            pending = []
            size = 0
    if pending:
        yield batch_of(pending)
