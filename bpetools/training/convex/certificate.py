"""From prices to a proven bound. Nothing here depends on how good the prices are."""

import math
from typing import NamedTuple

import numpy as np

from bpetools.training.convex.priced_words import PricedWords
from bpetools.training.convex.substring_index import SubstringIndex

_ROUNDING_ERROR = 2.0**-52  # twice the most that one float64 operation is off, relative to its size
_OTHER_OPERATIONS = 1000  # covers the conversion of weights, their mixing, and the final division


class Certificate(NamedTuple):
    """Prices, and the weighted tokens that they prove every vocabulary to need."""

    tokens: float
    priced: PricedWords
    sums: np.ndarray | None  # prefix sums over the priced words; None if no word is priced
    later_price: float = 0.0  # of each byte but the first, in a word that is not priced
    importances: np.ndarray | None = None  # of the languages, if the weights are a `Balance`'s

    def prices(self) -> np.ndarray:
        """The price of each byte of the corpus's words.

        A word that is not priced has 1 on its first byte. If the others have 0, it has no gains.
        """
        bounds = self.priced.corpus_words.bounds
        prices = np.full(bounds[-1], self.later_price)
        prices[bounds[:-1]] = 1
        if self.sums is not None:
            short = self.priced.short
            priced_bounds = self.priced.words.bounds[: len(short) + 1]
            lengths = np.diff(priced_bounds)
            # Each byte's place in the priced words' text, in the sums, and in the corpus's text.
            places = np.arange(priced_bounds[-1], dtype=np.int32)
            in_sums = places + np.arange(len(short), dtype=np.int32).repeat(lengths)
            in_corpus = places + (bounds[short] - priced_bounds[:-1]).repeat(lengths)
            prices[in_corpus] = np.diff(self.sums)[in_sums]
        return prices


def _rounded_down(price: float, gain: float, operations: int) -> float:
    """`price - gain`, less the most that rounding can have added to it."""
    return price - gain - (price + gain) * (operations + _OTHER_OPERATIONS) * _ROUNDING_ERROR


def one_token_a_word(priced: PricedWords, corpus_weights: np.ndarray) -> Certificate:
    """The plainest bound. It is the best one if the vocabulary has room for every word."""
    return Certificate(_rounded_down(math.fsum(corpus_weights), 0.0, 0), priced, None)


def one_token_a_byte(priced: PricedWords, corpus_weights: np.ndarray) -> Certificate:
    """The bound for a vocabulary with no slots."""
    size = math.fsum(corpus_weights * np.diff(priced.corpus_words.bounds))
    return Certificate(_rounded_down(size, 0.0, 0), priced, None, later_price=1.0)


def certify(
    priced: PricedWords,
    index: SubstringIndex,
    sums: np.ndarray,
    corpus_weights: np.ndarray,
    slots: int,
    slot_value: float,
) -> Certificate:
    """Price every substring, and not only the candidates. `slot_value` only speeds that up.

    The prices are multiples of a power of two, so the price of any occurrence is exact. The rest is
    sums of terms that are not negative, whose relative error is bounded by their number.
    """
    short_weights = corpus_weights[priced.short]
    weights = np.zeros(len(priced.words.weights))
    weights[: len(short_weights)] = short_weights
    gains = index.largest_gains(weights, sums, slots, slot_value)
    price = math.fsum(weights * sums[index.word_starts[1:] - 1])
    price += math.fsum(corpus_weights[priced.long])
    return Certificate(_rounded_down(price, math.fsum(gains), len(sums)), priced, sums)
