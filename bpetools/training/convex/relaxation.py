"""The linear program while it is solved. `kernels/training/primal_dual.py` names its variables.

Only a *working set* of substrings are candidates at one time. Each round takes some primal-dual
steps on them, and then prices every substring to renew the set.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bpetools.kernels.training import byte_prices, primal_dual
from bpetools.training.convex.blocks import Block, Blocks, word_scratch
from bpetools.training.convex.substring_index import (
    SubstringIndex,
    concatenate,
    is_among_largest,
    keys_of,
    take,
)

_STEPS_PER_ROUND = 12
_AVERAGED_STEPS = 6
_USE_RATE = 0.5  # the step size of the uses
_STEP_PRODUCT = 1.25  # of the step sizes of uses and prices; the steps diverge near 2
_FIRST_FALL = 0.05  # the most that a share falls in the first step of a round
_FIRST_SLOT_VALUE_PERCENTILE = 10  # of BPE's token counts; it is near the last merge's count
_SLOT_VALUE_RATE = 0.3  # the share of a Newton step that the slot value takes
_MAX_SLOT_VALUE_CHANGE = 0.02  # in one step

# A substring is a candidate if, at prices this much higher, it would gain this share of a slot's
# value. The margins let the steps see a token before it is worth a slot.
_PRICE_MARGIN = 1.06
_MIN_GAIN_SHARE = 0.8
_CANDIDATES_PER_SLOT = 3
_SPARE_CANDIDATES = 500
_EXTRA_CANDIDATES_PER_BYTE = 0.02  # beyond those, if they seem worth a slot
_MIN_PRICE = 0.88  # of an unused occurrence that stays in the lattice
_MAX_IDLE_ROUNDS = 2  # that a candidate stays with a share of 0


class Relaxation:
    """`slot_value` is what one more slot in the vocabulary would save, in weighted tokens."""

    def __init__(
        self, index: SubstringIndex, weights: np.ndarray, slots: int, start: Sequence[bytes]
    ) -> None:
        """`start` is a first vocabulary: its tokens of two or more bytes."""
        self.index = index
        self.weights = weights
        self.slots = slots
        self.blocks = Blocks(index)
        self.sums = np.zeros(len(index.symbols), np.float32)  # the prices, as prefix sums
        located = index.find(start)
        self.candidates = take(located, np.unique(keys_of(located), return_index=True)[1])
        counts = self._use_candidates()
        used_counts = counts[counts > 0] if counts.any() else weights
        self.slot_value = float(np.percentile(used_counts, _FIRST_SLOT_VALUE_PERCENTILE))
        self._price_uses(counts)
        self.shares = (counts > 0).astype(np.float32)
        self._idle_rounds = np.zeros(len(self.shares), np.int32)
        self.restart()

    def _use_candidates(self) -> np.ndarray:
        """Segment the words into the fewest candidates, and return the count of each."""
        self.blocks.fill(self.candidates, self.sums, -np.inf)
        return self.blocks.add_up(
            lambda block, lane_counts: byte_prices.use_fewest(
                block.lattice,
                block.word_starts,
                self.weights[block.words],
                word_scratch(np.int32),
                word_scratch(np.int32),
                lane_counts,
            )
        )

    def _price_uses(self, counts: np.ndarray) -> None:
        """Set the prices so that each candidate's uses gain one slot's value."""
        token_prices = 1 + self.slot_value / np.maximum(counts, self.slot_value)
        self.blocks.each(
            lambda block: byte_prices.price_segmentation(
                block.lattice, block.word_starts, token_prices, self.sums
            )
        )

    def take_steps(self, firmness: float = 0.0) -> np.ndarray:
        """Take a round's steps, and end at the mean prices of the last few.

        Return each word's fractional tokens. `primal_dual.move_shares` explains `firmness`.
        """
        tallies = np.zeros((self.blocks.lanes, len(self.shares), 2), np.float32)
        floors = np.maximum(self.shares - np.float32(_FIRST_FALL), 0)
        step_sizes = np.empty_like(self.sums)
        total = np.zeros_like(self.sums)
        word_tokens = np.empty(len(self.weights))

        def set_step_sizes(block: Block) -> None:
            primal_dual.set_step_sizes(
                block.lattice, block.word_starts, _STEP_PRODUCT / _USE_RATE,
                word_scratch(np.float32), step_sizes,
            )  # fmt: skip

        def step_block(step: int, block: Block) -> None:
            primal_dual.take_step(
                block.lattice, block.word_starts, self.weights[block.words], self.shares, floors,
                step_sizes, np.float32(_USE_RATE), self.sums, word_scratch(np.float32),
                tallies[block.lane],
            )  # fmt: skip
            if step >= _STEPS_PER_ROUND - _AVERAGED_STEPS:
                total[block.positions] += self.sums[block.positions]
            if step == _STEPS_PER_ROUND - 1:
                primal_dual.estimate_tokens(
                    block.lattice, block.word_starts, self.sums, word_tokens[block.words]
                )

        self.blocks.each(set_step_sizes)
        for step in range(_STEPS_PER_ROUND):
            self.blocks.each(partial(step_block, step))
            slope = primal_dual.move_shares(
                tallies, self.slot_value * _USE_RATE, firmness, self.shares, floors
            )
            self._move_slot_value(_USE_RATE * slope)
        total /= np.float32(_AVERAGED_STEPS)
        self.sums = total
        return word_tokens

    def _move_slot_value(self, slope: float) -> None:
        """Slots become more expensive while the shares take more of them than there are."""
        change = _SLOT_VALUE_RATE * self.surplus / (self.slots + slope * self.slot_value)
        self.slot_value *= 1 + min(max(change, -_MAX_SLOT_VALUE_CHANGE), _MAX_SLOT_VALUE_CHANGE)

    @property
    def surplus(self) -> float:
        """How many more slots the shares take than there are."""
        return float(self.shares.sum(dtype=np.float64)) - self.slots

    def restart(self) -> float:
        """Prepare the next round's steps. Return the bound at the new prices, or slightly less."""
        is_complete = self._renew_candidates()
        self._tighten()
        word_prices = self.sums[self.index.word_starts[1:] - 1]
        total_price = float((self.weights * word_prices).sum())
        if is_complete:  # then no substring gains more than a slot's value
            return total_price - self.slots * self.slot_value
        gains = self.index.largest_gains(self.weights, self.sums, self.slots, self.slot_value)
        return total_price - math.fsum(gains)

    def _renew_candidates(self) -> bool:
        """Add the substrings with the largest gains, and drop candidates that have been idle.

        Return whether the lattice now holds all that gains more than a slot's value.
        """
        usual = _CANDIDATES_PER_SLOT * self.slots + _SPARE_CANDIDATES
        most = usual + int(_EXTRA_CANDIDATES_PER_BYTE * len(self.sums))
        promising = self.index.best(
            self.weights,
            self.sums,
            most,
            _MIN_GAIN_SHARE * self.slot_value / _PRICE_MARGIN,
            free_price=1 / _PRICE_MARGIN,
        )
        worth_a_slot = int(np.count_nonzero(promising.gains > self.slot_value))
        # Fewer candidates take longer steps, so only the best are let in. But one that is in stays
        # while it is promising, or close rivals would be traded in and out for ever.
        is_admitted = is_among_largest(promising.gains, max(usual, worth_a_slot))
        is_admitted |= np.isin(keys_of(promising), keys_of(self.candidates), assume_unique=True)
        promising = take(promising, is_admitted)
        idle_rounds = np.where(self.shares > 0, 0, self._idle_rounds + 1)
        kept = idle_rounds <= _MAX_IDLE_ROUNDS
        both = concatenate([promising, take(self.candidates, kept)])
        _, firsts, numbers = np.unique(keys_of(both), return_index=True, return_inverse=True)
        promising_numbers, kept_numbers = np.split(numbers, [len(promising.gains)])
        shares = np.zeros(len(firsts), np.float32)
        shares[kept_numbers] = self.shares[kept]
        self._idle_rounds = np.zeros(len(firsts), np.int32)
        self._idle_rounds[kept_numbers] = idle_rounds[kept]
        self._idle_rounds[promising_numbers] = np.minimum(
            self._idle_rounds[promising_numbers], _MAX_IDLE_ROUNDS - 1
        )
        self.candidates = take(both, firsts)
        self.shares = shares
        self.blocks.fill(self.candidates, self.sums, _MIN_PRICE)
        return worth_a_slot < most and not self.blocks.is_thinned

    def _tighten(self) -> None:
        """Move to the highest prices at which no candidate gains more than a slot's value.

        Steps that go on from their own prices swing widely on multi-byte text, and steps from
        these do not.
        """
        gains = self.blocks.add_up(
            lambda block, lane_gains: byte_prices.add_gains(
                block.lattice, block.word_starts, self.weights[block.words], self.sums, lane_gains
            )
        )
        self.candidates = self.candidates._replace(gains=gains)
        kept_gain = (self.slot_value / np.maximum(gains, self.slot_value)).astype(np.float32)
        tightened = np.empty_like(self.sums)
        self.blocks.each(
            lambda block: byte_prices.tighten(
                block.lattice, block.word_starts, self.sums, kept_gain, tightened
            )
        )
        self.sums = tightened

    def leaders(self) -> np.ndarray:
        """The candidates that fill the slots: by falling share, and then by falling gain."""
        return np.lexsort((-self.candidates.gains, -self.shares))[: self.slots]

    def strings(self, chosen: np.ndarray) -> list[bytes]:
        return self.index.strings(take(self.candidates, chosen))
