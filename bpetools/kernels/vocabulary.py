"""Walks over a vocabulary. Merge n, a flat (left, right) in `merges`, makes token `results[n]`."""

from bpetools.kernels.jit import Array, kernel
from bpetools.kernels.machine import item, put


@kernel
def add_up(values: Array, merges: Array, results: Array, cap: int) -> None:
    """Set the value of each merge's token to the sum of its parents', at most `cap`.

    From lengths of the symbols this gives every token's length; from ones, how many tokens each
    falls into without these merges.
    """
    for merge in range(len(results)):
        left, right = item(merges, 2 * merge), item(merges, 2 * merge + 1)
        put(values, item(results, merge), min(item(values, left) + item(values, right), cap))


@kernel
def hand_down(counts: Array, merges: Array, results: Array) -> None:
    """Undo merges, last first, adding each token's count to its parents'.

    The other tokens' counts are then the histogram without these merges, and the count of a merge's
    token is the number of times that it was applied. With `0 1 -> 2` and `2 1 -> 3`:

    >>> import numpy as np
    >>> counts = np.int64([0, 0, 1, 10])
    >>> hand_down(counts, np.int32([0, 1, 2, 1]), np.int32([2, 3]))
    >>> counts.tolist()
    [11, 21, 11, 10]
    """
    for merge in range(len(results) - 1, -1, -1):
        count = item(counts, item(results, merge))
        for parent in (item(merges, 2 * merge), item(merges, 2 * merge + 1)):
            put(counts, parent, item(counts, parent) + count)


@kernel
def sum_by_text(values: Array, ids: Array, offsets: Array, totals: Array) -> None:
    """Add the values of the tokens of text i, `ids[offsets[i] : offsets[i + 1]]`, to total i."""
    for text in range(len(offsets) - 1):
        total = item(totals, text)
        for at in range(item(offsets, text), item(offsets, text + 1)):
            total += item(values, item(ids, at))
        put(totals, text, total)


@kernel
def matches_parents(text: Array, offsets: Array, merges: Array, results: Array) -> int:
    """How many merges in a row make a token that is spelled as its parents are together."""
    for merge in range(len(results)):
        at = item(offsets, item(results, merge))
        for parent in (item(merges, 2 * merge), item(merges, 2 * merge + 1)):
            for byte in range(item(offsets, parent), item(offsets, parent + 1)):
                if item(text, at) != item(text, byte):
                    return merge
                at += 1
    return len(results)


@kernel
def spell_merges(text: Array, offsets: Array, merges: Array, first: int) -> None:
    """Write the text of each token from `first` on: its parents', one after the other."""
    at = item(offsets, first)
    for parent in merges:
        for byte in range(item(offsets, parent), item(offsets, parent + 1)):
            put(text, at, item(text, byte))
            at += 1
