"""Reading the tokens that the words have when the merge loop ends."""

from bpetools.kernels.jit import Array, kernel
from bpetools.kernels.machine import item, put
from bpetools.kernels.training.pair_index import GAP, MergedWords


@kernel
def find_word_starts(words: MergedWords, order: Array, starts: Array) -> None:
    """Write each word's first position. The words were laid out in `order`, and none is empty."""
    last = len(words.symbols) - 1  # always a GAP
    at = 0
    for word in order:
        while at < last and item(words.symbols, at) == GAP:
            at += 1
        put(starts, word, at)
        while item(words.symbols, at) != GAP:
            at += item(words.spans, item(words.symbols, at))


@kernel
def count_word_tokens(words: MergedWords, starts: Array, weights: Array, histogram: Array) -> None:
    """Add `weights[i]` to the count of each token of the word that begins at `starts[i]`."""
    for word in range(len(starts)):
        at = item(starts, word)
        while item(words.symbols, at) != GAP:
            token = item(words.symbols, at)
            put(histogram, token, item(histogram, token) + item(weights, word))
            at += item(words.spans, token)
