"""Setting the prices of bytes directly: from a first vocabulary, and by tightening other prices.

Prices are stored as prefix sums, as in `substring_gains.py`.
"""

import numpy as np

from bpetools.kernels.encoding.aho_corasick import NO_TOKEN
from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import item, put
from bpetools.kernels.training.word_lattice import ONE, ZERO, WordLattice, occurrences_in

# A multiple of this from 0 to MAX_WORD_BYTES is exact in float32.
PRICE_STEP = 2.0**-14


@kernel
def use_fewest(
    lattice: WordLattice,
    word_starts: Array,
    weights: Array,
    fewest: Array,
    first: Array,
    counts: Array,
) -> None:
    """Set the uses to a segmentation with the fewest tokens, and add its tokens to `counts`.

    `fewest` and `first` are scratch space: for each position, the fewest tokens from there to the
    end of the word, and the first occurrence among them, or NO_TOKEN for a single byte.
    """
    for word in range(len(word_starts) - 1):
        length = item(word_starts, word + 1) - item(word_starts, word) - 1
        starts, ends, candidates, uses = occurrences_in(lattice, word)
        put(fewest, length, 0)
        occurrence = len(uses) - 1
        for at in range(length - 1, -1, -1):
            put(fewest, at, item(fewest, at + 1) + 1)
            put(first, at, NO_TOKEN)
            while occurrence >= 0 and item(starts, occurrence) == at:
                tokens = item(fewest, item(ends, occurrence)) + 1
                if tokens <= item(fewest, at):
                    put(fewest, at, tokens)
                    put(first, at, occurrence)
                uses[occurrence] = ZERO
                occurrence -= 1
        at = 0
        while at < length:
            occurrence = item(first, at)
            if occurrence == NO_TOKEN:
                at += 1
            else:
                uses[occurrence] = ONE
                counts[candidates[occurrence]] += weights[word]
                at = item(ends, occurrence)


@kernel
def price_segmentation(
    lattice: WordLattice, word_starts: Array, token_prices: Array, sums: Array
) -> None:
    """Spread the price of each token in use evenly over its bytes. Other bytes have the price 1."""
    for word in range(len(word_starts) - 1):
        word_sums = sums[item(word_starts, word) : item(word_starts, word + 1)]
        starts, ends, candidates, uses = occurrences_in(lattice, word)
        word_sums[0] = ZERO
        for at in range(1, len(word_sums)):
            word_sums[at] = ONE
        for occurrence in range(len(uses)):
            if uses[occurrence] > 0:
                start, end = item(starts, occurrence), item(ends, occurrence)
                for at in range(start + 1, end + 1):
                    word_sums[at] = token_prices[candidates[occurrence]] / (end - start)
        for at in range(1, len(word_sums)):
            word_sums[at] += word_sums[at - 1]


@kernel
def add_gains(
    lattice: WordLattice, word_starts: Array, weights: Array, sums: Array, gains: Array
) -> None:
    """Add up each candidate's gain at these prices."""
    for word in range(len(word_starts) - 1):
        word_sums = sums[item(word_starts, word) : item(word_starts, word + 1)]
        starts, ends, candidates, _ = occurrences_in(lattice, word)
        for occurrence in range(len(starts)):
            price = word_sums[ends[occurrence]] - word_sums[starts[occurrence]]
            gains[candidates[occurrence]] += weights[word] * max(price - ONE, ZERO)


@inline
def _rounded_down(price: np.float32) -> np.float32:
    return np.floor(price * np.float32(1 / PRICE_STEP)) * np.float32(PRICE_STEP)


@kernel
def tighten(
    lattice: WordLattice, word_starts: Array, sums: Array, kept_gain: Array, tightened: Array
) -> None:
    """Find the highest prices at which each candidate has at most `kept_gain` times its gain.

    Every other substring keeps at most the gain that it has. So an occurrence may cost 1 plus its
    allowed gain, and the highest prefix sums are the lengths of the shortest paths at those costs.
    The new prices are multiples of PRICE_STEP, and none is above 1.
    """
    for word in range(len(word_starts) - 1):
        word_start, word_end = item(word_starts, word), item(word_starts, word + 1)
        word_sums, shortest = sums[word_start:word_end], tightened[word_start:word_end]
        starts, ends, candidates, _ = occurrences_in(lattice, word)
        for at in range(len(shortest)):
            shortest[at] = at
        occurrence = 0
        for start in range(len(shortest) - 1):
            reached, start_sum = shortest[start], word_sums[start]
            later_sums, later_shortest = word_sums[start + 1 :], shortest[start + 1 :]
            later_shortest[0] = min(later_shortest[0], reached + ONE)
            for at in range(1, len(later_sums)):
                cost = _rounded_down(max(later_sums[at] - start_sum, ONE))
                later_shortest[at] = min(later_shortest[at], reached + cost)
            while occurrence < len(starts) and item(starts, occurrence) == start:
                end = ends[occurrence]
                gain = max(word_sums[end] - start_sum - ONE, ZERO)
                cost = ONE + _rounded_down(gain * kept_gain[candidates[occurrence]])
                shortest[end] = min(shortest[end], reached + cost)
                occurrence += 1
