"""Improving a vocabulary by exchanging tokens: add those that save most, and drop the weakest."""

import heapq
from typing import NamedTuple

import numpy as np

from bpetools.kernels.training.token_savings import estimate_savings, exact_saving
from bpetools.training.convex.blocks import Block, word_scratch
from bpetools.training.convex.relaxation import Relaxation

_MIN_PRICE = 0.5  # an occurrence with a lower price is too wasteful to matter
_EXCHANGED_SHARE = 0.03  # of the slots, in one exchange
_SMALL_SIZES = (64, 16, 4, 2)  # exchanges of these sizes help where that share is smaller
# Candidates stop going back into the queue once scoring has read the words this many times over.
_PATIENCE = 30
_MIN_BYTES = 1 << 20


def exchange_sizes(slots: int) -> list[int]:
    """How many tokens to exchange at once, from the most to the fewest."""
    usual = int(_EXCHANGED_SHARE * slots)
    return sorted({max(size, usual) for size in _SMALL_SIZES}, reverse=True)


class _Places(NamedTuple):
    """The words that a candidate occurs in."""

    by_block: list[tuple[Block, np.ndarray]]
    size: int  # their bytes


class Exchange:
    """`chosen` says which of the relaxation's candidates are in the vocabulary."""

    def __init__(self, relaxation: Relaxation) -> None:
        self._relaxation = relaxation
        relaxation.blocks.fill(relaxation.candidates, relaxation.sums, _MIN_PRICE)
        self._scratch = word_scratch(np.int32)
        self._places: dict[int, _Places] = {}  # by candidate
        self.chosen = np.zeros(len(relaxation.shares), bool)
        self.chosen[relaxation.leaders()] = True

    def improve(self, extra: int) -> float:
        """Add up to `extra` tokens beyond the slots, and drop as many. Return the tokens saved.

        The exchange is undone if it saves none.
        """
        before = self.chosen.copy()
        slots = self._relaxation.slots
        saved = self._change(adding=True, count=extra)
        saved -= self._change(adding=False, count=int(self.chosen.sum()) - slots)
        if saved <= 0:
            self.chosen = before
        return max(saved, 0.0)

    def _change(self, adding: bool, count: int) -> float:
        """Add the best candidates or drop the worst, one at a time. Return their savings.

        Each change alters the savings of other candidates. So the candidate at the head of the
        queue is scored again, and goes back into the queue if it no longer leads.
        """
        sign = -1 if adding else 1  # the queue yields its lowest key first
        savings = self._estimated_savings()
        eligible = np.flatnonzero(~self.chosen & (savings > 0) if adding else self.chosen)
        queue = list(zip((sign * savings[eligible]).tolist(), eligible.tolist(), strict=True))
        heapq.heapify(queue)
        total = 0.0
        bytes_left = _PATIENCE * len(self._relaxation.sums) + _MIN_BYTES
        while count > 0 and queue:
            _, candidate = heapq.heappop(queue)
            saving = self._saving(candidate)
            bytes_left -= self._places[candidate].size
            if queue and sign * saving > queue[0][0] and bytes_left > 0:
                heapq.heappush(queue, (sign * saving, candidate))
            else:
                self.chosen[candidate] = adding
                total += saving
                count -= 1
        return total

    def _estimated_savings(self) -> np.ndarray:
        weights = self._relaxation.weights
        return self._relaxation.blocks.add_up(
            lambda block, savings: estimate_savings(
                block.lattice,
                block.word_starts,
                weights[block.words],
                self.chosen,
                np.tile(word_scratch(np.int32), (4, 1)),
                savings,
            )
        )

    def _saving(self, candidate: int) -> float:
        relaxation = self._relaxation
        if candidate not in self._places:
            firsts, ends, _, _ = relaxation.candidates
            words = np.unique(relaxation.index.suffixes.words[firsts[candidate] : ends[candidate]])
            starts = relaxation.index.word_starts
            size = int((starts[words + 1] - starts[words]).sum())
            self._places[candidate] = _Places(relaxation.blocks.holding(words), size)
        saving = 0.0
        for block, words in self._places[candidate].by_block:
            saving += exact_saving(
                block.lattice, block.word_starts, relaxation.weights[block.words], self.chosen,
                self._scratch, candidate, words,
            )  # fmt: skip
        return saving
