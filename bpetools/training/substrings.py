"""The frequent substrings of a corpus's words, which Unigram starts from."""

from collections.abc import Iterator

import numpy as np

from bpetools.corpus.words import Words
from bpetools.kernels.unigram import Occurrences, lengthen

_LEADS = ((1, 0xC0), (2, 0xE0), (3, 0xF0))  # a byte from here up, this far from the end, lacks more


def substrings(words: Words, least: int, longest: int, most: int) -> np.ndarray:
    """Rows of place, length and weight, for the `most` widest runs of whole characters.

    Width is length times weight. Ties go to the shortest, then the first by text, whatever the
    order of the words. One that only ever ends the same longer one is left out.

    >>> words = bpetools.Corpus.from_counts({"hug": 3}).words
    >>> substrings(words, 2, 9, 5).tolist()  # hug and hu, but not ug
    [[0, 3, 3], [0, 2, 3]]
    """
    found = [np.zeros((0, 3), np.int64)]
    ending = np.zeros(len(words.text), np.int64)  # the weight of the next longer one to end there
    for length, places, weights in reversed(list(_frequent(words, least, longest))):
        free = ending[places + length] != weights
        ending[places + length] = weights
        found.append(np.column_stack([places, np.full(len(places), length), weights])[free])
    rows = np.concatenate(found[::-1])
    return rows[np.argsort(rows[:, 1] * -rows[:, 2].astype(float), kind="stable")[:most]]


def _frequent(
    words: Words, least: int, longest: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each length from 2, where each substring is first seen, and its weight."""
    text, bounds, weights = words
    starts = np.flatnonzero(text[: bounds[-1]] & 0xC0 != 0x80).astype(np.int32)
    owners = (bounds.searchsorted(starts, "right") - 1).astype(np.int32)
    short = Occurrences(starts, owners, np.array([0, len(starts)], np.int32), np.ones(1, np.int64))
    for length in range(1, longest + 1):
        starts, owners, firsts = np.zeros((3, len(short.starts) + 1), np.int32)
        long = Occurrences(starts, owners, firsts, np.empty(len(starts), np.int64))
        tally = np.zeros(2 * 256, np.int64)
        if not (
            count := lengthen(text, bounds[1:], weights, length - 1, least, short, long, tally)
        ):
            return
        short = Occurrences(
            starts[: firsts[count]], owners[: firsts[count]], firsts, long.counts[:count]
        )
        places, whole = starts[firsts[:count]], np.full(count, length > 1)
        for back, lead in _LEADS[:length]:
            whole &= text[places + length - back] < lead
        yield length, places[whole], short.counts[whole]
