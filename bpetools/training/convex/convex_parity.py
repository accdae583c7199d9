"""The algorithm `convex-parity`: a vocabulary for the fewest tokens in the worst language.

The linear program is solved on a weighted mean of the languages' training text. After each round,
the weights move towards the languages with the most tokens on the development lines. A source with
no development lines, such as code, keeps the weight that it has in the mix.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from bpetools import progress
from bpetools.corpus.corpus import Corpus
from bpetools.corpus.word_sums import weights_in
from bpetools.notices import holding
from bpetools.screening.development import Development
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import register_algorithm
from bpetools.training.convex.balance import Balance
from bpetools.training.convex.convex import max_length_of
from bpetools.training.convex.exchange import Exchange, exchange_sizes
from bpetools.training.convex.priced_words import PricedWords
from bpetools.training.convex.solver import (
    FIRMNESS,
    MAX_EXCHANGES,
    Solver,
    solved_at_once,
    solver_memory,
)
from bpetools.training.convex.vocabularies import finished, tokenizer_of, tokens_of
from bpetools.training.job import check_bytes, dropped_from
from bpetools.training.options import whole_above_zero
from bpetools.training.parity import (
    Lines,
    development_corpus,
    kept_fingerprints,
    parity,
    pooled_sources,
    sources_by_language,
    weight_in_mix,
)

_ROUNDS = 16  # the weights follow a noisy measure, so there is no gap to stop by


class DevelopmentWeights:
    """The weights of a mix's words, as the development lines move them."""

    def __init__(
        self, mix: Corpus, languages: dict[str, list[str]], development: Development
    ) -> None:
        self._mix = mix
        self._lines = [development_corpus(development[name], mix).words for name in languages]
        texts = [pooled_sources(mix, sources).words for sources in languages.values()]
        balanced = [source for sources in languages.values() for source in sources]
        # At equal importance each language has the same content, and together they weigh what they
        # do in the mix.
        mean_size = sum(lines.size for lines in self._lines) / len(languages)
        scale = sum(weight_in_mix(mix, source) for source in balanced) / max(mean_size, 1)
        factors = [
            scale * lines.size / max(text.size, 1)
            for lines, text in zip(self._lines, texts, strict=True)
        ]
        self.balance = Balance(mix.words, texts, factors)
        self.by_share = [source for source in mix.sources if source not in balanced]
        self._fixed = np.zeros(len(mix))
        for source in self.by_share:
            weights = weights_in(mix.sources[source].words, mix.words)
            self._fixed += weights * float(mix.multipliers.get(source, 1))

    def word_weights(self) -> np.ndarray:
        return self._fixed + self.balance.word_weights()

    def costs(self, tokens: Sequence[bytes]) -> np.ndarray:
        """Each language's tokens on the development lines, with this vocabulary."""
        tokenizer = tokenizer_of(self._mix, tokens)
        return np.array([tokenizer.count_words(lines).sum() for lines in self._lines])

    def worst_cost(self, tokens: Sequence[bytes]) -> int:
        return int(self.costs(tokens).max())


@register_algorithm("convex-parity", by_merges=False, memory=solver_memory)
def convex_parity(
    corpus: Corpus,
    vocab_size: int,
    development: Lines = None,
    max_token_length: Annotated[int | None, whole_above_zero] = None,
) -> Tokenizer:
    """Like `convex`, but for the fewest tokens in the worst language on the development lines.

    max_token_length: the maximum bytes in a token
    """
    check_bytes(corpus.alphabet, "convex-parity")
    max_length = max_length_of(max_token_length)
    languages = sources_by_language(corpus, development)
    assert development is not None
    slots = vocab_size - corpus.fixed_tokens
    with holding():  # its warning is about merges, which the result does not have
        merged = parity(
            corpus, vocab_size, development, min_frequency=0, max_token_length=max_token_length
        )
    start = tokens_of(merged)
    weights = DevelopmentWeights(corpus, languages, development)
    priced = PricedWords(corpus.words)
    if solution := solved_at_once(priced, weights.word_weights(), slots, max_length):
        _, rounded = solution
    else:
        rounded = _solve(Solver(priced, weights.word_weights(), slots, start, max_length), weights)
    vocabularies = [finished(corpus, tokens, start, slots)[0] for tokens in (rounded, start)]
    fairest = min(vocabularies, key=weights.worst_cost)
    record: dict[str, Any] = {
        "max_token_length": max_token_length,
        "languages": merged.training["languages"],
        "development": kept_fingerprints(development, languages),
    }
    if weights.by_share:
        record["by_share"] = weights.by_share
    return tokenizer_of(corpus, fairest, record | dropped_from(corpus))


def _solve(solver: Solver, weights: DevelopmentWeights) -> list[bytes]:
    """Solve and round, moving the weights all along. Return the fairest result of an exchange."""
    relaxation = solver.relaxation

    def rebalance(chosen: np.ndarray) -> list[bytes]:
        tokens = relaxation.strings(chosen)
        weights.balance.follow(weights.costs(tokens))
        solver.reweigh(weights.word_weights())
        advance(1)
        return tokens

    with progress.task("Balancing", _ROUNDS + len(FIRMNESS) + MAX_EXCHANGES) as advance:
        for _ in range(_ROUNDS):
            relaxation.take_steps()
            rebalance(relaxation.leaders())
            relaxation.restart()
        for firmness in FIRMNESS:
            relaxation.take_steps(firmness)
            rebalance(relaxation.leaders())
        exchange = Exchange(relaxation)
        vocabularies = []
        for _ in range(MAX_EXCHANGES):
            exchange.improve(exchange_sizes(relaxation.slots)[0])
            vocabularies.append(rebalance(exchange.chosen))
    return min(vocabularies, key=weights.worst_cost)
