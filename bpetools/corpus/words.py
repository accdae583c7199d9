"""Distinct words with their weights, and the counter that gathers them."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bpetools import limits
from bpetools.errors import BpeToolsError
from bpetools.kernels.counting import word_table as table
from bpetools.kernels.machine import PADDING, padded
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.streams import Turn, share_streams
from bpetools.text.batch import Batch, Job, weighted_size
from bpetools.threads import share

_NOT_GIVEN = np.zeros(0, np.int64)
_WORDS_PER_CALL = 1 << 21
_STREAM_BITS = 10


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def stable_argsort(keys: np.ndarray) -> np.ndarray:
    """The same result as `keys.argsort(kind="stable")` for int64 keys, but faster.

    NumPy's `sort` is faster than its `argsort`. So each key is shifted as far left as it can go,
    its index is stored in the low bits, and the indices are read back after sorting.
    """
    index_mask = (1 << len(keys).bit_length()) - 1
    unused_bits = 63 - max(int(keys.max(initial=0)), ~int(keys.min(initial=0))).bit_length()
    order = np.sort(((keys << unused_bits) & ~index_mask) | np.arange(len(keys))) & index_mask
    if index_mask >> unused_bits:
        # The index overwrote the keys' lowest bits. Sort again, which is fast when nearly in order.
        order = order[keys[order].argsort(kind="stable")]
    return order


class Words(NamedTuple):
    """A table of distinct words. Word i is `text[bounds[i] : bounds[i + 1]]`."""

    text: np.ndarray  # uint8, padded
    bounds: np.ndarray  # int32
    weights: np.ndarray  # int64, positive

    @property
    def size(self) -> int:
        """The bytes of the text that was counted."""
        return int(np.diff(self.bounds) @ self.weights)

    def select(self, chosen: np.ndarray) -> "Words":
        """The words at these indices."""
        bounds = np.zeros(len(chosen) + 1, np.int32)
        np.cumsum(self.bounds[chosen + 1] - self.bounds[chosen], out=bounds[1:])
        text = np.zeros(bounds[-1] + PADDING, np.uint8)
        table.copy_words(read_only(self.text), self.bounds, chosen.astype(np.int64), text)
        text[bounds[-1] :] = 0
        return Words(read_only(text), bounds, self.weights[chosen])

    def reweighted(self, weights: np.ndarray) -> "Words":
        """The same words with new weights. Words whose new weight is 0 are left out."""
        return self._replace(weights=weights).select(np.flatnonzero(weights))


NO_WORDS = Words(padded(b""), np.zeros(1, np.int32), _NOT_GIVEN)


class WordCounter:
    """Counts words in a hash table.

    It also keeps the earliest place where each word was seen. That gives the words the same order
    however the text was divided among threads.
    """

    def __init__(self) -> None:
        self.table = table.new_table(1 << 12, 1 << 12)
        self.size = 0.0  # weighted bytes so far, to refuse counts that int64 cannot hold
        self.skipped = 0

    @property
    def memory(self) -> int:
        """The bytes that the table takes."""
        return self.table.slots.nbytes + 8 * int(self.table.used[table.SPELLED])

    def add(
        self,
        text: np.ndarray,
        bounds: np.ndarray,
        weights: np.ndarray = _NOT_GIVEN,
        places: np.ndarray = _NOT_GIVEN,
        origin: int = 0,
    ) -> None:
        """Count pieces; see `kernels.counting.word_table.count_words`."""
        self.size += weighted_size(bounds, weights) if len(weights) else float(bounds[-1])
        check_weight(self.size)
        text = read_only(text)
        pieces = len(bounds) - 1
        done = 0
        while done < pieces:
            next_group_bytes = int(bounds[min(done + table.GROUP, pieces)] - bounds[done])
            self.table = table.with_room(self.table, next_group_bytes)
            call_bounds = bounds[: done + _WORDS_PER_CALL + 1]
            done = table.count_words(self.table, text, call_bounds, weights, places, origin, done)
            # The table stores long words in 8-byte cells. At most 3 cells of a word are overhead.
            distinct, cells = self.table.used.tolist()
            min_symbols = 8 * (cells - 3 * distinct) + distinct
            if min_symbols > limits.CORPUS_SYMBOLS:
                raise too_many_words()

    def add_batches(
        self, pretokenizer: Pretokenizer, batches: Iterable[Batch], number: int
    ) -> None:
        """Split some batches and count their pieces. A lower `number` means earlier text."""
        origin = number << 32
        for batch in batches:
            pieces = pretokenizer.split(batch, allow_special=True)
            weights = _NOT_GIVEN
            if batch.weights is not None:
                weights = np.repeat(batch.weights, np.diff(pieces.documents))
            self.add(pieces.text, pieces.bounds, weights, origin=origin)
            self.skipped += batch.skipped
            origin += len(pieces.bounds)

    def absorb(self, other: "WordCounter") -> None:
        """Add the words of another counter, which cannot be used afterwards."""
        words, places = other._words_and_places(ordered=False)
        other.table = table.new_table(1, 0)  # frees its memory before this table grows
        self.add(*words, places)
        self.skipped += other.skipped

    def words(self, ordered: bool = True) -> Words:
        """The words whose weight is not 0. If `ordered`, they are in order of first appearance."""
        words, _ = self._words_and_places(ordered)
        return words if words.weights.all() else words.select(np.flatnonzero(words.weights))

    def _words_and_places(self, ordered: bool) -> tuple[Words, np.ndarray]:
        count, cells = self.table.used.tolist()
        slots = np.empty(count + 1, np.int64)
        places = np.empty(count + 1, np.int64)
        table.list_slots(self.table.slots, slots, places)
        slots, places = slots[:count], places[:count]
        if ordered:
            slots = slots[stable_argsort(places)]
        text = np.zeros(table.SHORT * count + 8 * cells + PADDING, np.uint8)
        bounds = np.empty(count + 1, np.int64)
        weights = np.empty(count, np.int64)
        table.spell_words(self.table, slots, text, bounds, weights)
        if bounds[-1] + count > limits.CORPUS_SYMBOLS:
            raise too_many_words()
        text = read_only(text[: bounds[-1] + PADDING])
        return Words(text, bounds.astype(np.int32), weights), places


def count_batches(
    pretokenizer: Pretokenizer, batches: Iterable[Batch], threads: int | None, ordered: bool = True
) -> tuple[Words, int]:
    """Count the words of the batches, and the records that were skipped.

    Each batch is split separately, so no piece may cross from one batch into the next.
    """

    def count(numbered_batches: Iterable[tuple[int, Batch]]) -> WordCounter:
        counter = WordCounter()
        for number, batch in numbered_batches:
            counter.add_batches(pretokenizer, [batch], number)
        return counter

    return _added_up(share(count, batches, threads), ordered)


def count_streams(
    pretokenizer: Pretokenizer, streams: Sequence[Iterable[Job]], threads: int | None
) -> tuple[Words, int]:
    """As `count_batches`, for the jobs of several streams, such as files, that are read at once."""
    # A job's number has 31 bits for its stream and its place there, so many streams are chained.
    step = math.ceil(len(streams) / (1 << _STREAM_BITS)) or 1
    chains = [chain(*streams[start : start + step]) for start in range(0, len(streams), step)]

    def count(jobs: Iterable[tuple[Turn, Job]]) -> WordCounter:
        counter = WordCounter()
        for (stream, place), job in jobs:
            counter.add_batches(pretokenizer, job(), (stream << 31 - _STREAM_BITS) + place)
        return counter

    return _added_up(share_streams(count, chains, threads), ordered=True)


def _added_up(counters: Sequence[WordCounter], ordered: bool) -> tuple[Words, int]:
    total, *others = counters
    for other in others:
        total.absorb(other)
    return total.words(ordered), total.skipped


def join_words(parts: Sequence[Words]) -> Words:
    """Concatenate tables. A word that is in several of them appears several times."""
    starts = np.cumsum([0, *(int(part.bounds[-1]) for part in parts)])
    if starts[-1] > limits.CORPUS_SYMBOLS:
        raise too_many_words()
    text = np.concatenate([*(part.text[: part.bounds[-1]] for part in parts), NO_WORDS.text])
    ends = [part.bounds[1:] + int(start) for part, start in zip(parts, starts, strict=False)]
    weights = np.concatenate([NO_WORDS.weights, *(part.weights for part in parts)])
    words = Words(read_only(text), np.concatenate([NO_WORDS.bounds, *ends]), weights)
    check_weight(weighted_size(words.bounds, weights))
    return words


def check_weight(size: float) -> None:
    if size > limits.WEIGHT:
        raise BpeToolsError(
            f"the counts stand for {size:.3g} bytes of text, above the limit of "
            f"{limits.WEIGHT:.3g} that keeps 64-bit pair counts exact; scale them down"
        )


def too_many_words() -> BpeToolsError:
    return BpeToolsError(
        f"the distinct words take more than the limit of {limits.CORPUS_SYMBOLS:,} bytes; "
        "drop rare words with min_count, or use less text"
    )
