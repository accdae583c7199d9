"""How much of their vocabularies do two tokenizers have in common?"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.metrics.core.columns import Row, ratio
from bpetools.metrics.core.texts import Text, Texts
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer, on_our_kernels

Entry = tuple[bytes, bool]  # a token's bytes, and whether an end-of-word marker follows them


def _ordinary_tokens(tokenizer: AnyTokenizer) -> dict[int, Entry]:
    special = set(tokenizer.special_tokens.values())
    ends_word = [False] * tokenizer.vocab_size
    if isinstance(tokenizer, Tokenizer) and tokenizer.sizes.model.alphabet.end_of_word:
        ends_word = tokenizer.sizes.model.vocabulary.ends_word.tolist()
    return {
        token: (text, ends_word[token])
        for token, text in tokenizer.vocabulary().items()
        if (text or ends_word[token]) and token not in special
    }


def _distribution(vocabulary: dict[int, Entry], histogram: np.ndarray) -> dict[Entry, float]:
    """Each entry's share of the occurrences."""
    counts = Counter[Entry]()
    seen = np.flatnonzero(histogram)
    for token, count in zip(seen.tolist(), histogram[seen].tolist(), strict=True):
        if token in vocabulary:
            counts[vocabulary[token]] += count
    total = counts.total()
    return {text: count / total for text, count in counts.items()}


def shared_figures(
    tokenizers: Sequence[AnyTokenizer], histograms: Sequence[np.ndarray] | None
) -> Row:
    """`shared_vocabulary`, from the two tokenizers' token counts on the same text."""
    vocabularies = [_ordinary_tokens(tokenizer) for tokenizer in tokenizers]
    # Two tokens may have the same bytes, as SentencePiece's `A` and `<0x41>` do. Both count.
    first_tokens, second_tokens = (Counter(vocabulary.values()) for vocabulary in vocabularies)
    shared = (first_tokens & second_tokens).total()
    union = (first_tokens | second_tokens).total()
    row: Row = {"shared": shared, "jaccard": ratio(shared, union)}
    if histograms is not None:
        first, second = map(_distribution, vocabularies, histograms)
        overlap = math.fsum(min(share, second.get(text, 0)) for text, share in first.items())
        overlap = min(overlap, 1)  # rounding may take it just above 1
        row["weighted_jaccard"] = overlap / (2 - overlap)  # Σ min + Σ max = 2
    return row


def shared_vocabulary(
    first: AnyTokenizer, second: AnyTokenizer, texts: Texts | Corpus | None = None
) -> Row:
    """The overlap of two vocabularies A and B, compared by bytes and without special tokens.

    A token with an end-of-word marker differs from the same bytes without one.

    `shared` is |A ∩ B|, and `jaccard` is `shared` / (|A| + |B| - `shared`).

    With `texts`, there is also `weighted_jaccard` = Σ min(p, q) / Σ max(p, q) (Reddy et al. 2025).
    Here p and q are a token's relative frequencies in the two encodings of the text.

    Both indices range from 0, for nothing in common, to 1, for identical.

    >>> row = shared_vocabulary(tokenizer, tokenizer.truncate(257), ["hug", "pug"])
    >>> row["shared"], round(row["jaccard"], 3), round(row["weighted_jaccard"], 3)
    (257, 0.996, 0.412)
    """
    tokenizers = first, second
    histograms = None
    if isinstance(texts, Corpus):
        histograms = [on_our_kernels(tokenizer).count_tokens(texts) for tokenizer in tokenizers]
    elif texts is not None:
        batch = Text.of(texts).batch
        histograms = [tokenizer.usage(batch)[0].histogram for tokenizer in tokenizers]
    return shared_figures(tokenizers, histograms)
