"""`Batch`, the form in which every reader returns documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

BATCH_BYTES = 1 << 20  # small enough for a batch and its pieces to stay in the processor's cache


class Batch(NamedTuple):
    """Concatenated documents: document i is `data[offsets[i] : offsets[i + 1]]`."""

    data: bytes  # UTF-8, unless the user chose to keep invalid bytes
    offsets: np.ndarray  # int64, from 0 to len(data)
    weights: np.ndarray | None = None  # int64 per document, in a table of word counts
    unfinished: bool = False  # the last document continues in the next batch
    skipped: int = 0  # how many records were skipped because their text was null or missing

    @property
    def size(self) -> int:
        """The size of the text in bytes, with each document multiplied by its weight."""
        if self.weights is None:
            return len(self.data)
        return int(weighted_size(self.offsets, self.weights))

    def documents(self) -> list[bytes]:
        bounds = self.offsets.tolist()
        return [self.data[bounds[i] : bounds[i + 1]] for i in range(len(bounds) - 1)]


# Work that gives some batches. It may be done on any thread, and before the jobs that precede it.
Job = Callable[[], Iterable[Batch]]


def finished_jobs(batches: Iterable[Batch]) -> Iterator[Job]:
    """A job for each batch, for batches that can only be made one after another."""
    for batch in batches:
        yield partial(iter, [batch])


def weighted_size(bounds: np.ndarray, weights: np.ndarray) -> float:
    """The sum of each document's length times its weight, as a float so that it cannot overflow.

    This avoids `@`, which would leave BLAS's threads busy-waiting.
    """
    return float(np.einsum("i,i", np.diff(bounds), weights, dtype=float))


def utf8(text: str | bytes) -> bytes:
    """Encode text. Split surrogate pairs are rejoined, and a lone surrogate becomes U+FFFD."""
    if not isinstance(text, str):
        return bytes(text)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def batch_of(documents: Sequence[bytes]) -> Batch:
    """Concatenate documents into a batch."""
    offsets = np.zeros(len(documents) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, documents), np.int64, len(documents)), out=offsets[1:])
    return Batch(b"".join(documents), offsets)


def count_characters(data: bytes) -> int:
    """The number of characters in UTF-8: every byte that is not a continuation byte."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80))


def line_feeds(data: bytes | np.ndarray) -> np.ndarray:
    """The offset of each LF."""
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))


def spans(offsets: np.ndarray) -> Iterator[tuple[int, int]]:
    """Group documents into ranges of at most BATCH_BYTES. A longer document gets its own range."""
    start = 0
    while start < len(offsets) - 1:
        fitting = int(np.searchsorted(offsets, offsets[start] + BATCH_BYTES, "right")) - 1
        stop = max(fitting, start + 1)
        yield start, stop
        start = stop
