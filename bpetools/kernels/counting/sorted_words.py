"""Summing the weights of equal words by sorting their hashes, which needs no hash table."""

from bpetools.kernels.counting.word_table import key_of
from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import SALT, SPREAD, fold, item, load_bytes, put

_NO_WORD = -1


@kernel
def hash_words(text: Array, bounds: Array, hashes: Array) -> None:
    """Write a hash of each word that depends only on its bytes, to distribute words among files."""
    for word in range(len(bounds) - 1):
        # The home slot is not needed, so any array can stand in for the table's slots.
        head, tail, _ = key_of(hashes, text, item(bounds, word), item(bounds, word + 1))
        put(hashes, word, fold(fold(head ^ SALT, tail ^ SPREAD), SPREAD))


@inline
def _equal_words(text: Array, bounds: Array, word: int, other_word: int) -> bool:
    at, end = item(bounds, word), item(bounds, word + 1)
    other_at = item(bounds, other_word)
    equal = end - at == item(bounds, other_word + 1) - other_at
    while equal and at < end:
        size = min(end - at, 8)
        equal = load_bytes(text, at, size) == load_bytes(text, other_at, size)
        at += 8
        other_at += 8
    return equal


@inline
def _first_copy(text: Array, bounds: Array, hashes: Array, distinct: Array, word: int) -> int:
    """The word in `distinct` that equals this one, or _NO_WORD. It can only be near the end."""
    for at in range(len(distinct) - 1, -1, -1):
        candidate = item(distinct, at)
        if item(hashes, candidate) != item(hashes, word):
            break
        if _equal_words(text, bounds, candidate, word):
            return candidate
    return _NO_WORD


@kernel
def sum_equal_words(
    text: Array, bounds: Array, weights: Array, hashes: Array, order: Array, first_copies: Array
) -> int:
    """Add the weight of each repeated word to its first copy. Return the number of distinct words.

    `order` lists the words by ascending hash. The first copies are moved to the start of `order`.
    `first_copies` gets each word's first copy, which may be the word itself.
    """
    count = 0
    for at in range(len(order)):
        word = item(order, at)
        first_copy = _first_copy(text, bounds, hashes, order[:count], word)
        if first_copy == _NO_WORD:
            first_copy = word
            put(order, count, word)
            count += 1
        else:
            put(weights, first_copy, item(weights, first_copy) + item(weights, word))
        put(first_copies, word, first_copy)
    return count
