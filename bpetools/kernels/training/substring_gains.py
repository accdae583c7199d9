"""The gain of every substring of the words, at given prices. docs/bound.md defines both.

Prices are stored as prefix sums. Each position of a word has the sum of the prices before it, so
the price of an occurrence is the difference between the sums at its two ends.
"""

from typing import NamedTuple

from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import item, prefetch, put

MAX_WORD_BYTES = 1 << 10

_PREFETCH_DISTANCE = 12  # the iterations between a prefetch and its use


class Suffixes(NamedTuple):
    """The sorted suffixes of two or more bytes. Each array has an item for each rank."""

    starts: Array  # int32: its position
    lengths: Array  # int16: its bytes, up to the end of its word or to the longest token allowed
    common: Array  # int16: the bytes that it shares with the suffix before it; then a last 0
    words: Array  # int32: the word that it is in


class Substrings(NamedTuple):
    """Each substring is the first `length` bytes of the suffixes from rank `first` up to `end`."""

    firsts: Array  # int32
    ends: Array  # int32
    lengths: Array  # int32
    gains: Array  # float64


@inline
def _any_gains(end_sums: Array, free_sum: float, weight: float, threshold: float) -> bool:
    count = 0  # a loop that counts, and never leaves early, is vectorized
    for at in range(len(end_sums)):
        count += weight * (end_sums[at] - free_sum) > threshold
    return count > 0


@kernel
def find_gains(
    suffixes: Suffixes,
    weights: Array,
    sums: Array,
    free_price: float,
    threshold: float,
    rank: int,
    end_rank: int,
    open_gains: Array,
    open_firsts: Array,
    output: Substrings,
) -> tuple[int, int]:
    """Write each substring whose gain is above `threshold`. Return their number and the next rank.

    An occurrence gains its word's weight for each unit by which its price exceeds `free_price`.

    The substrings that start the current suffix are *open*. `open_gains` and `open_firsts` have
    the gain so far and the first rank of each, by length. A substring is closed at the last suffix
    that starts with it. The kernel stops early if the output is nearly full, and may be called
    again with the same open substrings.
    """
    written = 0
    last_rank = len(suffixes.starts) - 1
    while rank < end_rank and written + MAX_WORD_BYTES <= len(output.gains):
        upcoming = min(rank + _PREFETCH_DISTANCE, last_rank)
        prefetch(sums, item(suffixes.starts, upcoming))
        prefetch(weights, item(suffixes.words, upcoming))
        start = item(suffixes.starts, rank)
        suffix_sums = sums[start : start + item(suffixes.lengths, rank) + 1]
        weight = weights[item(suffixes.words, rank)]
        free_sum = suffix_sums[0] + free_price
        already_open = max(item(suffixes.common, rank), 1)
        staying_open = max(item(suffixes.common, rank + 1), 1)
        last_shared = max(already_open, staying_open)
        # Longer substrings occur only here. They seldom gain enough, and checking that is fast.
        if not _any_gains(suffix_sums[last_shared + 1 :], free_sum, weight, threshold):
            suffix_sums = suffix_sums[: last_shared + 1]
        for length in range(2, already_open + 1):
            open_gains[length] += weight * max(suffix_sums[length] - free_sum, 0.0)
        for length in range(already_open + 1, len(suffix_sums)):
            open_gains[length] = weight * max(suffix_sums[length] - free_sum, 0.0)
            put(open_firsts, length, rank)
        for length in range(staying_open + 1, len(suffix_sums)):
            if open_gains[length] > threshold:
                put(output.firsts, written, item(open_firsts, length))
                put(output.ends, written, rank + 1)
                put(output.lengths, written, length)
                output.gains[written] = open_gains[length]
                written += 1
        rank += 1
    return written, rank
