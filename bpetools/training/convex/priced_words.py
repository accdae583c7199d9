"""The words that the solver works on. Pricing a word takes time quadratic in its length."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bpetools.corpus.word_sums import hashes_of
from bpetools.corpus.words import Words, join_words
from bpetools.kernels.machine import padded
from bpetools.kernels.training.substring_gains import MAX_WORD_BYTES
from bpetools.text import batch_of

MAX_LONG_SHARE = 0.5  # with more of the text in long words, a bound says too little to be given
_NOTED_LONG_SHARE = 0.001
_CHUNK_BYTES = 64


def long_share(words: Words) -> float:
    """The share of the text's bytes that are in words too long to be priced."""
    lengths = np.diff(words.bounds)
    return int(np.where(lengths > MAX_WORD_BYTES, lengths, 0) @ words.weights) / max(words.size, 1)


def long_words_note(share: float) -> str | None:
    """What to tell the user about that `long_share`, if anything."""
    if share <= _NOTED_LONG_SHARE:
        return None
    cause = f"{share:.1%} of the text is in pieces of over {MAX_WORD_BYTES:,} bytes"
    if share > MAX_LONG_SHARE:
        return f"{cause}, which are too long to bound: use a pre-tokenizer that splits them"
    return (
        f"{cause}. The bound counts each as one token, so it is valid but weaker, and the gaps "
        "look larger than they are"
    )


def _sorted_order(words: Words) -> np.ndarray:
    """By their first 16 bytes, and then by their hashes."""
    heads = sliding_window_view(words.text, 16)[words.bounds[:-1]]
    heads[np.arange(16) >= np.diff(words.bounds)[:, None]] = 0
    first_halves, second_halves = heads.view(">u8").T
    return np.lexsort((hashes_of(words), second_halves, first_halves))


class PricedWords:
    """A corpus's words of up to MAX_WORD_BYTES, and then the distinct chunks of its longer words.

    The chunks help to choose the vocabulary. They have no part in the bound, because a token may
    cross from one chunk into the next.

    The words are sorted. So the solver's rounding errors, and with them its result, do not depend
    on the order in which the text was read. Neighbours also share tokens, which saves cache misses.
    """

    def __init__(self, corpus_words: Words) -> None:
        self.corpus_words = corpus_words
        order = _sorted_order(corpus_words)
        is_short = np.diff(corpus_words.bounds)[order] <= MAX_WORD_BYTES
        self.short, self.long = order[is_short], order[~is_short]  # numbers of the corpus's words
        chunk_numbers: dict[bytes, int] = {}
        cuts = []  # for each cut of a long word: the word, and the number of the chunk
        for word in self.long.tolist():
            text = corpus_words.text[corpus_words.bounds[word] : corpus_words.bounds[word + 1]]
            for start in range(0, len(text), _CHUNK_BYTES):
                chunk = text[start : start + _CHUNK_BYTES].tobytes()
                cuts.append((word, chunk_numbers.setdefault(chunk, len(chunk_numbers))))
        self._cut_words, self._cut_chunks = np.array(cuts, np.int64).reshape(-1, 2).T
        batch = batch_of(list(chunk_numbers))
        ones = np.ones(len(chunk_numbers), np.int64)
        chunks = Words(padded(batch.data), batch.offsets.astype(np.int32), ones)
        self.words = join_words([corpus_words.select(self.short), chunks])

    def weights(self, corpus_weights: np.ndarray) -> np.ndarray:
        """The weight of each priced word (float64), given that of each word of the corpus."""
        chunk_weights = np.bincount(self._cut_chunks, corpus_weights[self._cut_words])
        return np.concatenate([corpus_weights[self.short], chunk_weights], dtype=np.float64)

    def by_corpus_word(self, tokens: np.ndarray) -> np.ndarray:
        """The tokens of each word of the corpus, given those of each priced word."""
        totals = np.zeros(len(self.corpus_words.weights))
        totals[self.short] = tokens[: len(self.short)]
        np.add.at(totals, self._cut_words, tokens[len(self.short) :][self._cut_chunks])
        return totals
