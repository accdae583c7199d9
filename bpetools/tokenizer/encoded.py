"""The tokens of many texts in one buffer."""

import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, overload

import numpy as np


class EncodedBatch(Sequence[np.ndarray]):
    """A sequence of int32 arrays: item i is `ids[offsets[i] : offsets[i + 1]]`."""

    def __init__(self, ids: np.ndarray, offsets: np.ndarray) -> None:
        self.ids = ids
        self.offsets = offsets

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each text."""
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> list[np.ndarray]: ...
    def __getitem__(self, index: int | slice) -> np.ndarray | list[np.ndarray]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[number] for number in chosen]
        return self.ids[self.offsets[chosen] : self.offsets[chosen + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.ids[start:end] for start, end in pairwise(self.offsets.tolist()))

    def __repr__(self) -> str:
        return f"<EncodedBatch: {len(self):,} texts, {len(self.ids):,} tokens>"


class Part(NamedTuple):
    """The tokens of one batch."""

    ids: np.ndarray
    offsets: np.ndarray  # how many tokens come before each text, and the end
    unfinished: bool  # the last text goes on in the next part

    def ended_by(self, token: int) -> "Part":
        """With a token after each text that ends here."""
        ends = self.offsets[1 : len(self.offsets) - self.unfinished]
        added = np.minimum(np.arange(len(self.offsets)), len(ends))
        return Part(np.insert(self.ids, ends, token), self.offsets + added, self.unfinished)


class Collector:
    """Joins numbered parts that threads finish in any order.

    Each is copied to its final place as soon as those before it are, while it is still in the
    processor's cache. Room that is never written to costs no memory.
    """

    def __init__(self, expected: int) -> None:
        self.buffer = np.empty(min(expected, 1 << 28), np.int32)
        self.overflow: list[np.ndarray] = []  # the parts from the first that did not fit
        self.waiting: dict[int, Part] = {}
        self.ends = [np.zeros(1, np.int64)]
        self.size = self.filled = 0
        self.lock = threading.Lock()

    def add(self, number: int, part: Part) -> None:
        placed = []
        with self.lock:
            self.waiting[number] = part
            while len(self.ends) - 1 in self.waiting:
                ids, offsets, unfinished = self.waiting.pop(len(self.ends) - 1)
                self.ends.append(self.size + offsets[1 : len(offsets) - unfinished])
                self.size += len(ids)
                if self.size <= len(self.buffer):
                    placed.append((self.filled, ids))
                    self.filled = self.size
                else:
                    self.overflow.append(ids)
        for start, ids in placed:
            self.buffer[start : start + len(ids)] = ids

    def result(self) -> EncodedBatch:
        self.buffer.resize(self.filled, refcheck=False)
        ids = np.concatenate([self.buffer, *self.overflow]) if self.overflow else self.buffer
        return EncodedBatch(ids, np.concatenate(self.ends))
