"""The lattice of all the words, in blocks that threads can work on separately.

The blocks are dealt to a fixed number of *lanes*. Each lane adds up its own sums, block by block,
so no result depends on the number of threads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bpetools.kernels.training.substring_gains import MAX_WORD_BYTES, Substrings
from bpetools.kernels.training.word_lattice import TOO_SMALL, WordLattice, fill_lattice
from bpetools.threads import spread
from bpetools.training.convex.substring_index import SubstringIndex

_MAX_OCCURRENCES_PER_BYTE = 8  # on average over a block; see `Blocks.fill`

_MAX_LANES = 8
_MIN_LANE_POSITIONS = 1 << 16
_MAX_BLOCK_POSITIONS = 1 << 18
_MIN_ROOM = 1 << 20  # occurrences; a small corpus keeps them all


@dataclass
class Block:
    lane: int
    words: slice
    word_starts: np.ndarray  # the first position of each of its words, and the end of the last
    lattice: WordLattice
    most_per_start: int = MAX_WORD_BYTES  # the occurrences at one byte that it last had room for

    @property
    def positions(self) -> slice:
        return slice(self.word_starts[0], self.word_starts[-1])


def _new_lattice(words: int, occurrences: int) -> WordLattice:
    types = np.uint16, np.uint16, np.uint32, np.float32
    columns = (np.empty(occurrences, column_type) for column_type in types)
    return WordLattice(np.zeros(words + 1, np.int32), *columns)


def word_scratch(item_type: type) -> np.ndarray:
    """A zero for each position of the longest word."""
    return np.zeros(MAX_WORD_BYTES + 1, item_type)


class Blocks:
    def __init__(self, index: SubstringIndex) -> None:
        self._index = index
        self._candidate_count = 0
        positions = len(index.symbols)
        self.lanes = min(max(positions // _MIN_LANE_POSITIONS, 1), _MAX_LANES)
        count = self.lanes * (positions // (self.lanes * _MAX_BLOCK_POSITIONS) + 1)
        cuts = index.word_starts.searchsorted(np.linspace(0, positions, count + 1)).tolist()
        self._first_words = np.array(cuts, np.int32)
        self.all = [
            Block(
                number % self.lanes,
                slice(first, end),
                index.word_starts[first : end + 1],
                _new_lattice(end - first, 0),
            )
            for number, (first, end) in enumerate(pairwise(cuts))
        ]

    @property
    def is_thinned(self) -> bool:
        """Whether the last `fill` may have left occurrences out for lack of room."""
        return any(block.most_per_start < MAX_WORD_BYTES for block in self.all)

    def each(self, function: Callable[[Block], object]) -> None:
        def run_lane(lane: int) -> None:
            for block in self.all[lane :: self.lanes]:
                function(block)

        spread(run_lane, range(self.lanes), None)

    def add_up(self, add: Callable[[Block, np.ndarray], object]) -> np.ndarray:
        """A sum for each candidate. `add(block, sums)` adds one block's terms."""
        sums = np.zeros((self.lanes, self._candidate_count))
        self.each(lambda block: add(block, sums[block.lane]))
        return sums.sum(axis=0)

    def fill(self, candidates: Substrings, sums: np.ndarray, min_price: float) -> None:
        """List the candidates' occurrences that are in use, or whose price is above `min_price`.

        A long run of one character has a quadratic number of them. If a block has too many, it
        keeps only the longest at each byte. That can weaken the bound, but never makes it wrong.
        """
        matches = self._index.matches(candidates)
        self._candidate_count = len(candidates.gains)

        def fill_block(block: Block) -> None:
            positions = int(block.word_starts[-1] - block.word_starts[0])
            room = max(_MAX_OCCURRENCES_PER_BYTE * positions, _MIN_ROOM)
            roomy = _new_lattice(len(block.word_starts) - 1, room)
            count = TOO_SMALL
            block.most_per_start = min(2 * block.most_per_start, MAX_WORD_BYTES)
            while count == TOO_SMALL:
                count = fill_lattice(
                    matches, block.word_starts, sums, min_price, block.most_per_start,
                    block.lattice, roomy,
                )  # fmt: skip
                if count == TOO_SMALL:
                    block.most_per_start //= 2
            bounds, *columns = roomy
            block.lattice = WordLattice(bounds, *(column[:count].copy() for column in columns))

        self.each(fill_block)

    def holding(self, words: np.ndarray) -> list[tuple[Block, np.ndarray]]:
        """The blocks that hold these ascending words, each with their numbers within it."""
        cuts = words.searchsorted(self._first_words).tolist()
        return [
            (block, words[first:end] - block.words.start)
            for block, (first, end) in zip(self.all, pairwise(cuts), strict=True)
            if first < end
        ]
