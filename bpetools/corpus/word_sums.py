"""Adding tables of words. Sorting the words by their hashes puts equal words next to each other."""

from collections.abc import Sequence

import numpy as np

from bpetools import limits
from bpetools.corpus.words import WordCounter, Words, join_words, read_only, stable_argsort
from bpetools.kernels.counting.sorted_words import hash_words, sum_equal_words


def hashes_of(words: Words) -> np.ndarray:
    hashes = np.empty(len(words.weights), np.int64)
    hash_words(read_only(words.text), words.bounds, hashes)
    return hashes


def sum_by_hash(tables: Sequence[Words]) -> Words:
    """The sum of the tables, in order of the words' hashes."""
    words = join_words(tables)
    hashes = hashes_of(words)
    order = hashes.argsort(kind="stable")  # this sort is fast on tables that are already sorted
    distinct = sum_equal_words(*words, hashes, order, np.empty(len(order), np.int32))
    return words.select(order[:distinct])


def add_words(tables: Sequence[Words]) -> Words:
    """The sum of the tables, in order of the words' first appearance."""
    return add_and_place_words(tables)[0]


def add_and_place_words(tables: Sequence[Words]) -> tuple[Words, list[np.ndarray]]:
    """As `add_words`, and for each table, where its words are in the sum.

    That list is empty if the tables are too large to concatenate.
    """
    if sum(int(table.bounds[-1]) + len(table.weights) for table in tables) > limits.CORPUS_SYMBOLS:
        # The tables are too large to concatenate, but their sum may still be within the limit.
        counter = WordCounter()
        for number, table in enumerate(tables):
            counter.add(*table, origin=number << 32)
        return counter.words(), []
    words = join_words(tables)
    hashes = hashes_of(words)
    first_copies = np.empty(len(hashes), np.int32)
    sum_equal_words(*words, hashes, stable_argsort(hashes), first_copies)
    is_first = first_copies == np.arange(len(hashes), dtype=np.int32)
    places = is_first.cumsum(dtype=np.int32)[first_copies] - 1
    table_ends = np.cumsum([len(table.weights) for table in tables])
    return words.select(np.flatnonzero(is_first)), np.split(places, table_ends[:-1])


def only_among(words: Words, others: Words) -> Words:
    """The `words` that are also in `others`, with their weights unchanged."""
    return words.select(np.flatnonzero(weights_in(others, words)))


def weights_in(others: Words, words: Words) -> np.ndarray:
    """The weight that each of the `words` has in `others`, or 0 if it is not there."""
    weightless = words._replace(weights=np.zeros_like(words.weights))
    return add_words([weightless, others]).weights[: len(words.weights)]
