"""Solving the linear program until its gap is small, and rounding the solution to a vocabulary."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bpetools import progress
from bpetools.kernels.training.substring_gains import MAX_WORD_BYTES
from bpetools.training.convex.balance import Balance
from bpetools.training.convex.certificate import (
    Certificate,
    certify,
    one_token_a_byte,
    one_token_a_word,
)
from bpetools.training.convex.exchange import Exchange, exchange_sizes
from bpetools.training.convex.priced_words import PricedWords
from bpetools.training.convex.relaxation import Relaxation
from bpetools.training.convex.substring_index import SubstringIndex

# The gap at which the solver stops grows with the square root of the words' bytes. A small corpus
# has cheap rounds, and needs more of them because its gap is estimated less well.
_MIN_TOLERANCE, _MAX_TOLERANCE = 2e-5, 1.5e-3
_TOLERANCE_PER_ROOT_BYTE = 6e-7
_SETTLED_ROUNDS = 2  # in a row within the tolerance
_IMBALANCE_WEIGHT = 0.2  # the bound loses less than this share of the worst language's excess
_PATIENCE = 50  # it also stops if this many rounds raise the bound by less than the tolerance
# In any case, it stops when its rounds have priced this many substrings, within these limits.
_MAX_SUBSTRINGS = 2_000_000_000
_FEWEST_ROUNDS_ALLOWED, _MOST_ROUNDS_ALLOWED = 40, 500

FIRMNESS = (0.15, 0.3, 0.45)  # in each round that drives the shares to 0 or 1
MAX_EXCHANGES = 8
_MIN_SAVING = 1e-4  # the share of the tokens that makes another exchange worthwhile

# The peak memory. Real text took up to 110 bytes for each byte, and a full lattice takes more.
_BYTES_PER_BYTE = 160
_BYTES_FOR_BUFFERS = 50_000_000


def solver_memory(size: int) -> int:
    """The peak memory for distinct words of `size` bytes."""
    return _BYTES_PER_BYTE * size + min(_BYTES_FOR_BUFFERS, 10_000 * size)


def solved_at_once(
    priced: PricedWords, weights: np.ndarray, slots: int, max_token_length: int = MAX_WORD_BYTES
) -> tuple[Certificate, list[bytes]] | None:
    """The bound and the best tokens, if there is no slot or there is one for every word."""
    if not slots:
        return one_token_a_byte(priced, weights), []
    text, bounds, _ = priced.corpus_words
    lengths = np.diff(bounds)
    if np.count_nonzero(lengths > 1) > slots or lengths.max(initial=0) > max_token_length:
        return None
    words = (text[start:end].tobytes() for start, end in pairwise(bounds.tolist()))
    return one_token_a_word(priced, weights), [word for word in words if len(word) > 1]


class Solver:
    """Call `prove` for a bound, and then `round` for a vocabulary.

    weights: one for each word of the corpus.
    slots: the tokens of two or more bytes that a vocabulary may have; at least 1.
    start: those tokens of a first vocabulary.
    """

    def __init__(
        self,
        priced: PricedWords,
        weights: np.ndarray,
        slots: int,
        start: Sequence[bytes],
        max_token_length: int = MAX_WORD_BYTES,
    ) -> None:
        self._priced = priced
        self._weights = weights
        index = SubstringIndex(priced.words, max_token_length)
        self.relaxation = Relaxation(index, priced.weights(weights), slots, start)

    def reweigh(self, weights: np.ndarray) -> None:
        self._weights = weights
        self.relaxation.weights = self._priced.weights(weights)

    def prove(self, balance: Balance | None = None) -> Certificate:
        """Improve the prices until the estimated gap to the program's optimum is small.

        With a `balance`, whose weights the solver must have, the worst language is bounded.
        """
        relaxation = self.relaxation
        tolerance = _TOLERANCE_PER_ROOT_BYTE * math.sqrt(len(relaxation.sums))
        tolerance = min(max(tolerance, _MIN_TOLERANCE), _MAX_TOLERANCE)
        allowed = _MAX_SUBSTRINGS // max(int(relaxation.index.suffixes.lengths.sum()), 1)
        bounds = [-math.inf]  # the best so far, after each round
        settled_rounds = 0
        with progress.task("Rounds on the bound", None) as advance:
            for _ in range(min(max(allowed, _FEWEST_ROUNDS_ALLOWED), _MOST_ROUNDS_ALLOWED)):
                word_tokens = relaxation.take_steps()
                bound = relaxation.restart()
                if bound > bounds[-1]:
                    best = relaxation.sums.copy(), self._weights, relaxation.slot_value
                    importances = balance.importances if balance else None
                bounds.append(max(bound, bounds[-1]))
                gap = self._estimated_gap(word_tokens, bounds[-1])
                if balance:
                    costs = balance.costs(self._priced.by_corpus_word(word_tokens))
                    gap += _IMBALANCE_WEIGHT * balance.excess(costs).max()
                    balance.settle(costs)
                    self.reweigh(balance.word_weights())
                settled_rounds = settled_rounds + 1 if gap <= tolerance else 0
                advance(1)
                if settled_rounds == _SETTLED_ROUNDS or _has_stalled(bounds, tolerance):
                    break
        sums, weights, slot_value = best
        proof = certify(self._priced, relaxation.index, sums, weights, relaxation.slots, slot_value)
        plainest = one_token_a_word(self._priced, weights)
        stronger = proof if proof.tokens > plainest.tokens else plainest
        return stronger._replace(importances=importances)

    def _estimated_gap(self, word_tokens: np.ndarray, bound: float) -> float:
        """How far a bound seems to be from the optimum, as a share of itself.

        The steps' solution may take too many slots or too few. Their worth is added to its tokens,
        and also counts as uncertainty.
        """
        if bound <= 0:
            return math.inf
        slots_worth = self.relaxation.surplus * self.relaxation.slot_value
        optimum = float((word_tokens * self.relaxation.weights).sum()) + slots_worth
        return (abs(optimum - bound) + abs(slots_worth)) / bound

    def round(self) -> list[bytes]:
        """The tokens of two or more bytes, at most one for each slot."""
        relaxation = self.relaxation
        sizes = exchange_sizes(relaxation.slots)
        with progress.task("Rounding", len(FIRMNESS) + len(sizes)) as advance:
            for firmness in FIRMNESS:
                tokens = (relaxation.take_steps(firmness) * relaxation.weights).sum()
                advance(1)
            exchange = Exchange(relaxation)
            for size in sizes:
                for _ in range(MAX_EXCHANGES):
                    if exchange.improve(size) <= _MIN_SAVING * tokens:
                        break
                advance(1)
        return relaxation.strings(exchange.chosen)


def _has_stalled(bounds: list[float], tolerance: float) -> bool:
    return len(bounds) > _PATIENCE and bounds[-1] - bounds[-1 - _PATIENCE] < tolerance * bounds[-1]
