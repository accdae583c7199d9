"""Vocabularies that are applied by `fewest`, as lists of their tokens of two or more bytes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bpetools import limits
from bpetools.corpus.corpus import Corpus
from bpetools.model.families import bare_model, fewest_model
from bpetools.notices import holding
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.bpe import bpe


def tokens_of(trained: Tokenizer) -> list[bytes]:
    """A BPE model's distinct tokens, in order, without long ones that `fewest` has no room for."""
    texts = trained.tokens()
    tokens = []
    long_bytes = 0
    for token in dict.fromkeys(texts[number] for number in trained.learned_ids()):
        is_long = len(token) > limits.LONG_TOKEN_BYTES
        if is_long:
            long_bytes += len(token)
        if not is_long or long_bytes <= limits.MATCHED_LONG_BYTES:
            tokens.append(token)
    return tokens


def bpe_tokens(corpus: Corpus, vocab_size: int, max_token_length: int | None = None) -> list[bytes]:
    """BPE's vocabulary. It goes on to pairs that occur once, which only adds to its usual one."""
    with holding():
        trained = bpe(corpus, vocab_size, min_frequency=0, max_token_length=max_token_length)
    return tokens_of(trained)


def tokenizer_of(
    corpus: Corpus, tokens: Iterable[bytes], record: Mapping[str, Any] | None = None
) -> Tokenizer:
    bare = bare_model(corpus.splitting, [*corpus.alphabet.tokens(), *tokens])
    return Tokenizer(replace(fewest_model(bare), training=dict(record or {})))


def counts_of(corpus: Corpus, tokens: Sequence[bytes]) -> np.ndarray:
    """The weighted count in the corpus of each byte, and then of each token."""
    return tokenizer_of(corpus, tokens).count_tokens(corpus)[: 256 + len(tokens)]


def finished(
    corpus: Corpus, tokens: Sequence[bytes], spares: Sequence[bytes], slots: int
) -> tuple[list[bytes], int]:
    """The tokens by falling count, and the corpus's weighted length in them.

    Slots that the corpus has no use for go to the first `spares`, which may serve other text.
    """
    counts = counts_of(corpus, tokens)
    order = np.argsort(-counts[256:], kind="stable")
    used = [tokens[number] for number in order[: np.count_nonzero(counts[256:])]]
    return list(dict.fromkeys([*used, *spares, *tokens]))[:slots], int(counts.sum())
