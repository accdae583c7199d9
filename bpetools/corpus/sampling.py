"""Drawing a seeded sample of a given size from a source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bpetools.corpus.words import Words
from bpetools.text import Batch, batch_of

_RANKS = 1 << 22
_FIRST_BLOCK = 1 << 16  # draws


class Sample(NamedTuple):
    size: int  # in bytes
    seed: list[int]


def sample_documents(
    read: Callable[[], Iterable[Batch]], size: int, seed: Sequence[int]
) -> Iterator[Batch]:
    """Whole documents in random order until the next would pass `size` bytes, in constant memory.

    Each document draws a random rank. One pass finds the rank at which the size is reached, and a
    second takes those below it. A source that is too small is first taken whole as often as fits.
    The ranks do not depend on the size, so a smaller sample is part of a larger.
    """

    def ranked() -> Iterator[tuple[Batch, np.ndarray]]:
        draw = np.random.default_rng(seed)
        for batch in read():
            yield batch, (draw.random(len(batch.offsets) - 1) * _RANKS).astype(np.int64)

    sizes = np.zeros(_RANKS, np.int64)
    for batch, ranks in ranked():
        np.add.at(sizes, ranks, np.diff(batch.offsets))
    copies, rest = divmod(size, max(int(sizes.sum()), 1))
    threshold = sizes.cumsum().searchsorted(rest, "right")
    for batch, ranks in ranked():
        weights = copies + (ranks < threshold)
        chosen = np.flatnonzero(weights)
        spans = zip(batch.offsets[chosen].tolist(), batch.offsets[chosen + 1].tolist(), strict=True)
        sample = batch_of([batch.data[start:end] for start, end in spans])
        yield sample._replace(weights=weights[chosen], skipped=batch.skipped)


def sample_words(words: Words, size: int, seed: Sequence[int]) -> Words:
    """As many words as make `size` bytes on average, drawn with replacement by their counts.

    They are the first of one endless series of draws, so a smaller sample is part of a larger. The
    series comes in blocks that double. The last is halved by tossing a coin for each of its draws,
    again and again, until just those that are wanted are left.
    """
    total, draw = int(words.weights.sum()), np.random.default_rng(seed)
    wanted, length = size * total // words.size, _FIRST_BLOCK
    drawn, chances = np.zeros_like(words.weights), words.weights / total
    while (block := draw.multinomial(length, chances)).sum() <= wanted:
        drawn, wanted, length = drawn + block, wanted - length, 2 * length
    while wanted:
        first = draw.binomial(block, 0.5)
        if first.sum() <= wanted:
            drawn, wanted, block = drawn + first, wanted - int(first.sum()), block - first
        else:
            block = first
    return words._replace(weights=drawn).select(np.flatnonzero(drawn))
