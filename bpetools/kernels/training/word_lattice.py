"""A lattice: where in the words each candidate token occurs, and how much it is used there.

Occurrences are stored word by word, so a pass over them reads memory in order.
"""

from typing import NamedTuple

import numpy as np

from bpetools.kernels.encoding.aho_corasick import NO_TOKEN
from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import item, put

ZERO, ONE = np.float32(0), np.float32(1)  # a Python number would make the arithmetic float64
TOO_SMALL = -1


class WordLattice(NamedTuple):
    """Occurrences of candidates in some consecutive words: by word, by start, and longest first."""

    bounds: Array  # int32 per word: its first occurrence; then the end of the last word's
    starts: Array  # uint16 per occurrence: where it starts in its word
    ends: Array  # uint16 per occurrence
    candidates: Array  # uint32 per occurrence
    uses: Array  # float32 per occurrence


class Matches(NamedTuple):
    """To list the candidates that start at a position, take the longest and follow `shorter`."""

    longest: Array  # int32 per position, or NO_TOKEN
    shorter: Array  # int32 per candidate: its longest prefix that is a candidate, or NO_TOKEN
    lengths: Array  # int32 per candidate


@inline
def occurrences_in(lattice: WordLattice, word: int) -> tuple[Array, Array, Array, Array]:
    first, end = item(lattice.bounds, word), item(lattice.bounds, word + 1)
    return (
        lattice.starts[first:end],
        lattice.ends[first:end],
        lattice.candidates[first:end],
        lattice.uses[first:end],
    )


@kernel
def fill_lattice(
    matches: Matches,
    word_starts: Array,
    sums: Array,
    min_price: float,
    most_per_start: int,
    old: WordLattice,
    new: WordLattice,
) -> int:
    """List the occurrences that are in use in `old`, or whose price is above `min_price`.

    Of those that start at one byte, only the longest `most_per_start` are listed. Return the number
    of occurrences, or TOO_SMALL if `new` has no room for them.
    """
    count = 0
    put(new.bounds, 0, 0)
    for word in range(len(word_starts) - 1):
        word_start = item(word_starts, word)
        word_sums = sums[word_start : item(word_starts, word + 1)]
        cursor, old_end = item(old.bounds, word), item(old.bounds, word + 1)
        for start in range(len(word_sums) - 2):
            candidate = item(matches.longest, word_start + start)
            most = count + most_per_start
            while candidate != NO_TOKEN and count < most:
                end = start + item(matches.lengths, candidate)
                # Both lattices have the same order, so one cursor finds every old use.
                while cursor < old_end and (
                    item(old.starts, cursor) < start
                    or (item(old.starts, cursor) == start and item(old.ends, cursor) > end)
                ):
                    cursor += 1
                use = ZERO
                if (
                    cursor < old_end
                    and item(old.starts, cursor) == start
                    and item(old.ends, cursor) == end
                ):
                    use = old.uses[cursor]
                if use > 0 or word_sums[end] - word_sums[start] > min_price:
                    if count == len(new.uses):
                        return TOO_SMALL
                    put(new.starts, count, start)
                    put(new.ends, count, end)
                    new.candidates[count] = candidate
                    new.uses[count] = use
                    count += 1
                candidate = item(matches.shorter, candidate)
        put(new.bounds, word + 1, count)
    return count
