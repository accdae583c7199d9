"""An index of every substring of some words, which finds the substrings with the largest gains."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from bpetools.corpus.words import Words
from bpetools.kernels.encoding.aho_corasick import NO_TOKEN
from bpetools.kernels.training import suffix_array
from bpetools.kernels.training.substring_gains import (
    MAX_WORD_BYTES,
    Substrings,
    Suffixes,
    find_gains,
)
from bpetools.kernels.training.word_lattice import Matches
from bpetools.model.model import Vocabulary
from bpetools.threads import spread

_RANKS_PER_TASK = 1 << 17
_TASKS_PER_WAVE = 8
_OUTPUT_ROWS = 1 << 16


def take(substrings: Substrings, chosen: np.ndarray | slice) -> Substrings:
    return Substrings(*(column[chosen] for column in substrings))


def concatenate(parts: Sequence[Substrings]) -> Substrings:
    return Substrings(*map(np.concatenate, zip(*parts, strict=True)))


def keys_of(substrings: Substrings) -> np.ndarray:
    """A number that identifies each substring. It sorts them by length, and then by text."""
    return substrings.lengths.astype(np.int64) << 32 | substrings.firsts


def is_among_largest(gains: np.ndarray, count: int) -> np.ndarray:
    """A flag for each gain. Among equal gains, the first count as larger."""
    if len(gains) <= count:
        return np.ones(len(gains), bool)
    least = np.partition(gains, -count)[-count]
    flags: np.ndarray = gains > least
    flags[np.flatnonzero(gains == least)[: count - flags.sum()]] = True
    return flags


def _with_largest_gains(substrings: Substrings, count: int) -> Substrings:
    return take(substrings, is_among_largest(substrings.gains, count))


def _new_substrings(count: int) -> Substrings:
    firsts, ends, lengths = np.empty((3, count), np.int32)
    return Substrings(firsts, ends, lengths, np.zeros(count))


class SubstringIndex:
    """A suffix array over words of at most MAX_WORD_BYTES.

    A word of n bytes has n + 1 positions, from `word_starts[i]` on. So an array of prefix sums has
    room for the 0 at each word's start and for the total at its end.
    """

    def __init__(self, words: Words, max_token_length: int) -> None:
        self.word_starts = (words.bounds + np.arange(len(words.bounds))).astype(np.int32)
        shifted = words.text[: words.bounds[-1]].astype(np.int16) + 1
        self.symbols = np.insert(shifted, words.bounds[1:], suffix_array.END)

        # Suffixes with different first pairs share no substring, so tasks can be cut between them.
        is_byte = self.symbols != suffix_array.END
        starts = np.flatnonzero(is_byte[:-1] & is_byte[1:]).astype(np.int32)
        pairs = (self.symbols[starts] - 1).astype(np.uint16) << 8
        pairs |= (self.symbols[starts + 1] - 1).astype(np.uint16)
        starts = starts[pairs.argsort(kind="stable")]
        pair_ends = np.bincount(pairs, minlength=1).cumsum()
        cuts = pair_ends[pair_ends.searchsorted(np.arange(0, len(starts), _RANKS_PER_TASK))]
        ranges = pairwise(np.unique([0, *cuts, len(starts)]).tolist())
        self._tasks = sorted(ranges, key=lambda ranks: ranks[0] - ranks[1])  # the largest first

        common = np.zeros(len(starts) + 1, np.int16)
        spread(lambda ranks: self._sort(starts, common, *ranks), self._tasks, None)
        word_numbers = np.arange(len(words.weights), dtype=np.int32)
        suffix_words = word_numbers.repeat(np.diff(self.word_starts))[starts]
        lengths = np.minimum(self.word_starts[1:][suffix_words] - 1 - starts, max_token_length)
        np.minimum(common, max_token_length, out=common)
        self.suffixes = Suffixes(starts, lengths.astype(np.int16), common, suffix_words)

    def _sort(self, starts: np.ndarray, common: np.ndarray, first: int, end: int) -> None:
        stack_size = suffix_array.RANGE_FIELDS * suffix_array.SYMBOLS * (MAX_WORD_BYTES + 1)
        spare = np.empty(end - first, np.int32)
        ends = np.empty(suffix_array.SYMBOLS, np.int32)
        stack = np.empty(stack_size, np.int32)
        suffix_array.sort_suffixes(
            self.symbols, starts[first:end], common[first:end], spare, ends, stack
        )

    def find(self, strings: Sequence[bytes]) -> Substrings:
        """Those of the strings that occur in the words, with gains of 0."""
        text, offsets, _ = Vocabulary.of(strings)
        located = _new_substrings(len(strings))
        located.lengths[:] = np.diff(offsets)
        suffix_array.find_ranks(
            self.symbols, self.suffixes.starts, text, offsets, located.firsts, located.ends
        )
        return take(located, located.ends > located.firsts)

    def strings(self, substrings: Substrings) -> list[bytes]:
        text = (self.symbols - 1).astype(np.uint8).tobytes()
        starts = self.suffixes.starts[substrings.firsts]
        spans = zip(starts.tolist(), (starts + substrings.lengths).tolist(), strict=True)
        return [text[start:end] for start, end in spans]

    def matches(self, substrings: Substrings) -> Matches:
        """Where the substrings occur. They must be in the order of their keys."""
        by_rank = np.full(len(self.suffixes.starts), NO_TOKEN, np.int32)
        shorter = np.empty(len(substrings.firsts), np.int32)
        suffix_array.mark_longest(substrings.firsts, substrings.ends, by_rank, shorter)
        by_position = np.full(len(self.symbols), NO_TOKEN, np.int32)

        def place(ranks: tuple[int, int]) -> None:
            by_position[self.suffixes.starts[slice(*ranks)]] = by_rank[slice(*ranks)]

        spread(place, self._tasks, None)
        return Matches(by_position, shorter, substrings.lengths)

    def best(
        self,
        weights: np.ndarray,
        sums: np.ndarray,
        count: int,
        threshold: float,
        free_price: float = 1.0,
    ) -> Substrings:
        """The `count` substrings with the largest gains, among those above `threshold`."""

        def search(needed: float, ranks: tuple[int, int]) -> Substrings:
            rank, end_rank = ranks
            open_state = np.zeros(MAX_WORD_BYTES + 1), np.zeros(MAX_WORD_BYTES + 1, np.int32)
            output = _new_substrings(_OUTPUT_ROWS)
            kept = _new_substrings(0)
            while rank < end_rank:
                written, rank = find_gains(
                    self.suffixes, weights, sums, free_price, needed, rank, end_rank,
                    *open_state, output,
                )  # fmt: skip
                kept = concatenate([kept, take(output, slice(written))])
                if len(kept.gains) > 2 * count:
                    kept = _with_largest_gains(kept, count)
                    needed = float(kept.gains.min(initial=np.inf))
            return kept

        # After each wave of tasks, the threshold rises to the least gain among the best so far.
        best = _new_substrings(0)
        for first in range(0, len(self._tasks), _TASKS_PER_WAVE):
            wave = self._tasks[first : first + _TASKS_PER_WAVE]
            parts = spread(partial(search, float(threshold)), wave, None)
            best = _with_largest_gains(concatenate([best, *parts]), count)
            if len(best.gains) == count:
                threshold = best.gains.min()
        return best

    def largest_gains(
        self, weights: np.ndarray, sums: np.ndarray, count: int, guess: float
    ) -> np.ndarray:
        """The `count` largest gains above 0. A `guess` at the least of them saves time."""
        gains = self.best(weights, sums, count, guess / 2).gains
        return gains if len(gains) == count else self.best(weights, sums, count, 0.0).gains
