"""Dividing counted words into disjoint parts, to see how much a figure depends on the sample."""

from collections.abc import Iterable

import numpy as np

from bpetools.corpus.words import WordCounter, Words
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import Batch

_STRETCHES = 8  # in each part


def parts_of_text(
    batches: Iterable[Batch], splitting: Pretokenizer, size: int, count: int
) -> list[Words] | None:
    """Stretches of a text of `size` bytes, dealt out in turn. None if it is a table of counts.

    A stretch keeps most documents whole, and each part has some of every large file.
    """
    counters, start = [WordCounter() for _ in range(count)], 0
    length = -(-max(size, 1) // (count * _STRETCHES))
    for batch in batches:
        if batch.weights is not None:
            return None
        text, bounds, *_ = splitting.split(batch, allow_special=True)
        stretches = (start + bounds[:-1].astype(np.int64)) // length
        for stretch in np.unique(stretches).tolist():
            first, last = stretches.searchsorted([stretch, stretch + 1])
            counters[stretch % count].add(text, bounds[first : last + 1])
        start += int(bounds[-1])
    return [counter.words() for counter in counters]


def parts_of_counts(words: Words, scale: int, count: int) -> list[Words]:
    """Each occurrence of a word, which weighs `scale`, goes to a part at random."""
    dealt = np.random.default_rng(0).multinomial(words.weights // scale, [1 / count] * count)
    dealt = dealt * scale
    dealt[np.arange(len(dealt)), np.arange(len(dealt)) % count] += words.weights % scale
    return [words._replace(weights=one).select(np.flatnonzero(one)) for one in dealt.T]
