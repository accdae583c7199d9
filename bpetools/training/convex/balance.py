"""Weights on the languages, which move towards those that cost most."""

import math
from collections.abc import Sequence

import numpy as np

from bpetools.corpus.word_sums import weights_in
from bpetools.corpus.words import Words

# An importance is multiplied by its language's relative cost to a power, within these limits.
_FOLLOWING_RESPONSE, _SETTLING_RESPONSE = 4.0, 3.0
_MIN_FACTOR, _MAX_FACTOR = 0.7, 1.4
_MIN_IMPORTANCE = 1e-6  # so that a language can come back in a few rounds
# In settling, the power is halved if the costs swing past their balance, or else grows by this.
_RECOVERY = 1.03


class Balance:
    """A weighted mean of the languages' texts.

    Each language is a table of words, with a factor that brings it to one unit of content. Its
    *importance* is its weight in the mean. The importances start equal, and add up to 1.
    """

    def __init__(self, words: Words, languages: Sequence[Words], factors: Sequence[float]) -> None:
        self._word_count = len(words.weights)
        self._languages = []  # for each: where its words are among `words`, and their weights
        for language, factor in zip(languages, factors, strict=True):
            weights = weights_in(language, words)
            indices = np.flatnonzero(weights)
            self._languages.append((indices, weights[indices] * float(factor)))
        self.importances = np.full(len(languages), 1 / len(languages))
        self._response = _SETTLING_RESPONSE
        self._last_excess: np.ndarray | None = None

    def word_weights(self) -> np.ndarray:
        total = np.zeros(self._word_count)
        for (indices, weights), importance in zip(self._languages, self.importances, strict=True):
            total[indices] += importance * weights
        return total

    def costs(self, word_tokens: np.ndarray) -> np.ndarray:
        """Each language's tokens for one unit of content, given the tokens of each word."""
        return np.array(
            [math.fsum(word_tokens[indices] * weights) for indices, weights in self._languages]
        )

    def excess(self, costs: np.ndarray) -> np.ndarray:
        """The logarithm of each cost over their weighted mean."""
        mean = float((self.importances * costs).sum())
        if mean <= 0:  # an early estimate of fractional tokens may be negative
            return np.zeros(len(costs))
        return np.log(np.maximum(costs / mean, _MIN_FACTOR))

    def follow(self, costs: np.ndarray) -> None:
        """Raise the importance of the expensive languages, by costs that are noisy."""
        self._move(_FOLLOWING_RESPONSE * self.excess(costs))

    def settle(self, costs: np.ndarray) -> None:
        """Like `follow`, but with damping, so that the importances come to rest."""
        excess = self.excess(costs)
        last_excess = excess if self._last_excess is None else self._last_excess
        self._last_excess = excess
        if (self.importances * excess * last_excess).sum() < 0:
            self._response /= 2
        else:
            self._response = min(self._response * _RECOVERY, _SETTLING_RESPONSE)
        # The costs answer late, so the importances answer to where the costs are heading.
        self._move(self._response * (2 * excess - last_excess))

    def _move(self, exponents: np.ndarray) -> None:
        moved = self.importances * np.clip(np.exp(exponents), _MIN_FACTOR, _MAX_FACTOR)
        moved = np.maximum(moved, _MIN_IMPORTANCE)
        self.importances = moved / moved.sum()

    def focus_on(self, language: int) -> None:
        self.importances = np.zeros(len(self._languages))
        self.importances[language] = 1
