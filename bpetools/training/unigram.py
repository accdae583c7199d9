"""Unigram (Kudo 2018): start from frequent substrings, and drop those that the text needs least.

Each step runs one iteration of expectation-maximization (EM), and drops a quarter of the tokens.
The steps do not depend on the requested size. A size is cut from the last step that has enough
tokens. So one run serves many sizes, and each result is the same as if it were trained alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from bpetools import progress
from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import Words
from bpetools.kernels.encoding.aho_corasick import NO_TOKEN, Tokens
from bpetools.kernels.training import unigram as kernels
from bpetools.model.families import bare_model, unigram_model
from bpetools.model.model import Model
from bpetools.text import parse_count
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import register_algorithm
from bpetools.training.job import check_bytes, dropped_from
from bpetools.training.options import whole_above_zero
from bpetools.training.substrings import lattice, substrings

SEEDS = 500_000  # the maximum number of substrings to start from
MAX_TOKEN_BYTES = 48  # at least 16 characters in most scripts
KEPT_SHARE = 0.75  # the share of the tokens that survives each step
MIN_EXPECTED_COUNT = 1e-3  # gives a finite score to a byte that is not in the text
SCORE_STEP = 2**-10  # stored scores are multiples of it, so that every tool adds them exactly

# The peak memory of seeding, measured and rounded up.
_BYTES_PER_BYTE = 80  # of the distinct words
_BYTES_PER_SEED = 130

_WORDS_PER_CALL = 1 << 16


class Candidates(NamedTuple):
    """The tokens that have not been dropped: the 256 bytes, and then the substrings."""

    tokens: Tokens
    counts: np.ndarray  # float64: expected occurrences, from which the scores follow
    origins: np.ndarray  # for each token, where one occurrence starts in the words' text
    endings: np.ndarray  # int32: for each byte of that text, the longest token that ends there


def unigram_sizes(
    corpus: Corpus,
    sizes: Sequence[int],
    min_frequency: int = 2,
    max_token_length: int | None = None,
) -> list[Tokenizer]:
    """Train a Unigram tokenizer of each size, all in one run."""
    check_bytes(corpus.alphabet, "unigram")
    min_frequency = check_count("min_frequency", min_frequency, 0)
    max_length = MAX_TOKEN_BYTES
    if max_token_length is not None:
        max_length = check_count("max_token_length", max_token_length, 1)
    record = {"min_frequency": min_frequency, "max_token_length": max_length} | dropped_from(corpus)
    min_weight = min(max(min_frequency * corpus.scale, 1), 1 << 62)  # it must fit an int64
    seeds = seed_candidates(corpus.words, min_weight, max_length)
    tokenizers = {}
    for size, candidates in _shrink_to_sizes(corpus, seeds, sizes):
        tokenizers[size] = Tokenizer(replace(_model(corpus, candidates), training=record))
    return [tokenizers[size] for size in sizes]


def seeding_memory(size: int) -> int:
    """The peak memory for distinct words of `size` bytes. A byte can start a seed of any length."""
    return _BYTES_PER_BYTE * size + _BYTES_PER_SEED * min(MAX_TOKEN_BYTES * size, SEEDS)


@register_algorithm("unigram", by_merges=False, at_sizes=unigram_sizes, memory=seeding_memory)
def unigram(
    corpus: Corpus,
    vocab_size: int,
    min_frequency: Annotated[int, parse_count] = 2,
    max_token_length: Annotated[int | None, whole_above_zero] = None,
) -> Tokenizer:
    """Choose tokens and their probabilities by EM, and encode by the likeliest path.

    min_frequency: the minimum count of a substring that is tried
    max_token_length: the maximum bytes in a token (default: 48)
    """
    return unigram_sizes(corpus, [vocab_size], min_frequency, max_token_length)[0]


def seed_candidates(words: Words, min_weight: int, max_length: int) -> Candidates:
    """The first candidates: the bytes and the `substrings`. Each starts at weight × length."""
    rows = substrings(words, min_weight, max_length, SEEDS)
    starts, lengths, weights = rows.T
    text = words.text[: words.bounds[-1]]
    byte_counts = np.bincount(text, np.repeat(words.weights, np.diff(words.bounds)), 256)
    counts = np.append(byte_counts, weights * lengths.astype(float))
    origins = np.append(np.arange(256) + len(text), starts)  # the bytes get placeholders
    token_lengths = np.append([1] * 256, lengths).astype(np.int32)
    endings, shorter = lattice(words, rows, min_weight)
    return Candidates(Tokens(token_lengths, shorter, counts), counts, origins, endings)


def _with_counts(candidates: Candidates, counts: np.ndarray, scale: int) -> Candidates:
    """The candidates with these counts, and with their log probabilities as scores."""
    counts = np.maximum(counts, MIN_EXPECTED_COUNT * scale)
    tokens = candidates.tokens._replace(scores=np.log(counts / counts.sum()))
    return candidates._replace(counts=counts, tokens=tokens)


def em_step(candidates: Candidates, corpus: Corpus) -> Candidates:
    """Run one iteration of EM. More iterations do not make held-out text shorter."""
    _, bounds, weights = corpus.words
    candidates = _with_counts(candidates, candidates.counts, corpus.scale)
    scratch = np.empty(2 * np.diff(bounds).max(initial=0) + 2)
    expected = np.zeros_like(candidates.counts)
    for first in range(0, len(weights), _WORDS_PER_CALL):
        call_bounds = bounds[first : first + _WORDS_PER_CALL + 1]
        kernels.expect(
            candidates.tokens, candidates.endings, call_bounds, weights[first:], scratch, expected
        )
    return _with_counts(candidates, expected, corpus.scale)


def rank_by_loss(candidates: Candidates) -> np.ndarray:
    """The tokens other than the bytes. First is the one whose removal loses the most likelihood."""
    tokens, counts, origins, endings = candidates
    losses = np.zeros_like(counts)
    scratch_size = int(tokens.lengths.max()) + 1
    scratch = np.empty(scratch_size), np.empty(scratch_size, np.int32)
    kernels.find_losses(tokens, endings, origins, counts, counts.sum(), *scratch, losses)
    # In float32, losses that differ only by rounding are equal, so those tokens keep their order.
    return 256 + np.argsort(-losses[256:].astype(np.float32), kind="stable")


def with_only(candidates: Candidates, chosen: np.ndarray) -> Candidates:
    """Keep the bytes and the `chosen` tokens, and renumber them."""
    kept = np.append(np.arange(256), np.sort(chosen))
    lengths, shorter, scores = candidates.tokens
    # `kept_suffix` maps an old ID to the new ID of its longest kept suffix, which may be itself.
    # The extra last entry lets NO_TOKEN, which is -1, map to NO_TOKEN.
    new_ids, kept_suffix = np.full((2, len(lengths) + 1), NO_TOKEN, np.int32)
    new_ids[kept] = np.arange(len(kept))
    kernels.skip_dropped(shorter, new_ids[:-1], kept_suffix)
    return Candidates(
        tokens=Tokens(lengths[kept], kept_suffix[shorter[kept]], scores[kept]),
        counts=candidates.counts[kept],
        origins=candidates.origins[kept],
        endings=kept_suffix[candidates.endings],
    )


def _shrink_to_sizes(
    corpus: Corpus, candidates: Candidates, sizes: Sequence[int]
) -> Iterator[tuple[int, Candidates]]:
    """Drop tokens step by step. Yield each size with its final candidates, when it is reached."""
    # `pending` and `schedule` count only the substrings, not the bytes or the special tokens.
    pending = {size: size - corpus.fixed_tokens for size in sizes}
    schedule = [len(candidates.counts) - 256]
    while schedule[-1] >= max(min(pending.values()), 1):
        schedule.append(int(KEPT_SHARE * schedule[-1]))
    with progress.task("Dropping tokens", len(schedule)) as advance:
        for next_count in [*schedule[1:], -1]:  # the -1 finishes every size that is still pending
            candidates = em_step(candidates, corpus)
            ranked = rank_by_loss(candidates)
            for size, count in list(pending.items()):
                if count > next_count:
                    del pending[size]
                    yield size, em_step(with_only(candidates, ranked[:count]), corpus)
            if not pending:
                break
            candidates = with_only(candidates, ranked[:next_count])
            advance(1)


def _model(corpus: Corpus, candidates: Candidates) -> Model:
    """Build the model. Its IDs are the bytes, and then the other tokens by falling probability."""
    scores = np.rint(candidates.tokens.scores / SCORE_STEP) * SCORE_STEP
    order = 256 + np.argsort(-scores[256:], kind="stable")
    starts = candidates.origins[order].tolist()
    lengths = candidates.tokens.lengths[order].tolist()
    text = corpus.words.text.tobytes()
    tokens = corpus.alphabet.tokens()
    tokens += [text[start : start + length] for start, length in zip(starts, lengths, strict=True)]
    special_scores = np.zeros(len(corpus.splitting.added))
    all_scores = [*scores[:256], *scores[order], *special_scores]
    return unigram_model(bare_model(corpus.splitting, tokens), all_scores)
