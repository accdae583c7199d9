"""The algorithm `convex`: the linear program's solution, rounded to a vocabulary."""

from typing import Annotated, Any

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.kernels.training.substring_gains import MAX_WORD_BYTES
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import register_algorithm
from bpetools.training.convex.certificate import Certificate
from bpetools.training.convex.priced_words import MAX_LONG_SHARE, PricedWords, long_share
from bpetools.training.convex.solver import Solver, solved_at_once, solver_memory
from bpetools.training.convex.vocabularies import bpe_tokens, counts_of, finished, tokenizer_of
from bpetools.training.job import check_bytes, dropped_from
from bpetools.training.options import whole_above_zero

LOWER_BOUND = "lower_bound"  # in the training record: tokens, as `lower_bound` gives them


def max_length_of(max_token_length: int | None) -> int:
    if max_token_length is None:
        return MAX_WORD_BYTES
    return min(check_count("max_token_length", max_token_length, 1), MAX_WORD_BYTES)


@register_algorithm("convex", by_merges=False, memory=solver_memory)
def convex(
    corpus: Corpus,
    vocab_size: int,
    max_token_length: Annotated[int | None, whole_above_zero] = None,
) -> Tokenizer:
    """Choose a vocabulary that gives nearly the fewest tokens possible, and encode by `fewest`.

    max_token_length: the maximum bytes in a token
    """
    check_bytes(corpus.alphabet, "convex")
    max_length = max_length_of(max_token_length)
    slots = vocab_size - corpus.fixed_tokens
    start = bpe_tokens(corpus, vocab_size, max_token_length)
    certificate, rounded = _solve(corpus, slots, start, max_length)
    tokens, length = finished(corpus, rounded, start, slots)
    if length > counts_of(corpus, start).sum():
        tokens, _ = finished(corpus, start, start, slots)
    record: dict[str, Any] = {"max_token_length": max_token_length} | dropped_from(corpus)
    # With a max_token_length, the bound would hold only for tokens up to that length.
    if max_token_length is None and long_share(corpus.words) <= MAX_LONG_SHARE:
        record[LOWER_BOUND] = certificate.tokens / corpus.scale
    return tokenizer_of(corpus, tokens, record)


def _solve(
    corpus: Corpus, slots: int, start: list[bytes], max_length: int
) -> tuple[Certificate, list[bytes]]:
    priced = PricedWords(corpus.words)
    weights = corpus.weights.astype(np.float64)
    if solution := solved_at_once(priced, weights, slots, max_length):
        return solution
    solver = Solver(priced, weights, slots, start, max_length)
    return solver.prove(), solver.round()
