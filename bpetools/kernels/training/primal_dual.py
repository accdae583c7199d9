"""Primal-dual steps (Chambolle and Pock 2011) on the linear program for the best vocabulary.

The program has three kinds of variable. A candidate token has a *share* of a slot in the
vocabulary, from 0 to 1. An occurrence of it has a *use*, from 0 to that share. A byte has a
*price*, which rises while the uses over it add up to less than 1, and falls while they add up to
more. Prices are stored as prefix sums, as in `substring_gains.py`.

Only the candidates' shares and tallies connect the words, so words can be divided among threads.
"""

import numpy as np

from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import item
from bpetools.kernels.training.word_lattice import ONE, ZERO, WordLattice, occurrences_in

# The columns of a candidate's tally, in which each occurrence counts with its word's weight.
EXCESS = 0  # how far the uses that the occurrences want exceed the candidate's share
BINDING = 1  # the occurrences that want more than the candidate's floor

# A share's *floor* is the least that it may become in the next step. It lies below the share by
# _FALL_GROWTH times the share's last move, plus _LEAST_FALL.
_FALL_GROWTH = 2.0
_LEAST_FALL = 0.02


@kernel
def set_step_sizes(
    lattice: WordLattice, word_starts: Array, scale: float, changes: Array, step_sizes: Array
) -> None:
    """A price takes smaller steps the more occurrences pull on it, and the longer they are.

    `changes` is zeroed scratch space, with an item for each position of a word.
    """
    for word in range(len(word_starts) - 1):
        word_steps = step_sizes[item(word_starts, word) : item(word_starts, word + 1)]
        starts, ends, _, _ = occurrences_in(lattice, word)
        for occurrence in range(len(starts)):
            length = item(ends, occurrence) - item(starts, occurrence)
            changes[starts[occurrence]] += length
            changes[ends[occurrence]] -= length
        pull = 1.0
        for at in range(len(word_steps)):
            pull += changes[at]
            changes[at] = 0
            word_steps[at] = scale / pull


@inline
def _wanted_use(use: np.float32, price: np.float32, rate: np.float32) -> np.float32:
    """An occurrence costs one token and saves its price, so its use moves by the difference."""
    return max(use + rate * (price - ONE), ZERO)


@kernel
def take_step(
    lattice: WordLattice,
    word_starts: Array,
    weights: Array,
    shares: Array,
    floors: Array,
    step_sizes: Array,
    rate: np.float32,
    sums: Array,
    changes: Array,
    tallies: Array,
) -> None:
    """Move the uses and then the prices. Tally what the occurrences want of the next shares.

    `changes` is zeroed scratch space, with an item for each position of a word.
    """
    for word in range(len(word_starts) - 1):
        word_start, word_end = item(word_starts, word), item(word_starts, word + 1)
        word_sums, word_steps = sums[word_start:word_end], step_sizes[word_start:word_end]
        starts, ends, candidates, uses = occurrences_in(lattice, word)

        for occurrence in range(len(uses)):
            start, end, old_use = starts[occurrence], ends[occurrence], uses[occurrence]
            wanted = _wanted_use(old_use, word_sums[end] - word_sums[start], rate)
            use = min(wanted, shares[candidates[occurrence]])
            uses[occurrence] = use
            # Prices answer to where the uses are heading. Without that, the two would circle.
            heading = use + use - old_use
            changes[start] += heading
            changes[end] -= heading

        cover = old_sum = new_sum = ZERO
        for at in range(len(word_sums) - 1):
            cover += changes[at]
            changes[at] = ZERO
            old_price = word_sums[at + 1] - old_sum
            old_sum = word_sums[at + 1]
            new_sum += min(old_price + word_steps[at] * (ONE - cover), ONE)
            word_sums[at + 1] = new_sum
        changes[len(word_sums) - 1] = ZERO

        weight = np.float32(weights[word])
        for occurrence in range(len(uses)):
            price = word_sums[ends[occurrence]] - word_sums[starts[occurrence]]
            wanted = _wanted_use(uses[occurrence], price, rate)
            candidate = candidates[occurrence]
            tallies[candidate, EXCESS] += weight * max(wanted - shares[candidate], ZERO)
            tallies[candidate, BINDING] += weight * np.float32(wanted > floors[candidate])


@kernel
def move_shares(
    tallies: Array, slot_value: float, firmness: float, shares: Array, floors: Array
) -> float:
    """Move each share towards the point at which its excess just pays for its slot.

    `tallies` has a tally for each lane and candidate, and is zeroed. With a `firmness` above 0,
    a slot is cheaper for a share above a half and more expensive for one below, which drives the
    shares to 0 or 1. Return how fast the sum of the shares falls as `slot_value` rises.
    """
    slope = 0.0
    for candidate in range(len(shares)):
        excess = binding = 0.0
        for lane in range(len(tallies)):
            excess += tallies[lane, candidate, EXCESS]
            binding += tallies[lane, candidate, BINDING]
            tallies[lane, candidate, EXCESS] = tallies[lane, candidate, BINDING] = ZERO
        share = float(shares[candidate])
        cost = slot_value * (1 + firmness * (1 - 2 * share))
        # A Newton step: the excess falls by at most `binding` for each unit that the share rises.
        moved = float(floors[candidate])
        if binding > 0:
            moved = min(max(share + (excess - cost) / binding, moved), 1.0)
            if 0 < moved < 1:
                slope += 1 / binding
        shares[candidate] = moved
        floors[candidate] = max(moved - _FALL_GROWTH * abs(moved - share) - _LEAST_FALL, 0.0)
    return slope


@kernel
def estimate_tokens(lattice: WordLattice, word_starts: Array, sums: Array, tokens: Array) -> None:
    """Each word's fractional tokens: its uses, and the price of whatever they leave uncovered."""
    for word in range(len(word_starts) - 1):
        word_sums = sums[item(word_starts, word) : item(word_starts, word + 1)]
        starts, ends, _, uses = occurrences_in(lattice, word)
        total = float(word_sums[len(word_sums) - 1])
        for occurrence in range(len(uses)):
            price = float(word_sums[ends[occurrence]]) - float(word_sums[starts[occurrence]])
            total += uses[occurrence] * (1 - price)
        tokens[word] = total
