"""Counting more words than fit in memory, exactly.

A tally is a file of word counts in order of the words' hashes, with one row group for each range
of hashes. A word is in the same group of every tally, so tallies are added up a group at a time.
"""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from bpetools.corpus import store
from bpetools.corpus.adding import hashes_of, sorting, sum_by_hash
from bpetools.corpus.words import WordCounter, Words, count_batches
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.temporary import temporary_folder
from bpetools.text import Batch, remove
from bpetools.threads import ahead, share, thread_count

GROUPS = 64
FAN_IN = 8  # tallies added up at once

_EDGES = [(group << 64) // GROUPS - (1 << 63) for group in range(1, GROUPS)]
_HEADROOM = 6  # growing a table, and writing it out, take several times its size
_BYTES_PER_SYMBOL, _BYTES_PER_WORD = 20, 48  # the peak of training, measured and rounded up
_HIGHEST_OFFER = 1 << 12


def is_tally(path: str) -> bool:
    """Whether saved counts are grouped as a tally is."""
    groups = 0
    for groups, words in enumerate(store.read_groups(path), 1):
        if (np.searchsorted(_EDGES, hashes_of(words), "right") != groups - 1).any():
            return False
    return groups == GROUPS


def write_tally(path: str, words: Words, saved: store.Saved) -> store.Written:
    order = sorting(hashes := hashes_of(words))
    groups = np.split(order, hashes.searchsorted(_EDGES, sorter=order))
    return store.write_counts(path, map(words.select, groups), lambda: saved, compact=False)


def add_tallies(
    paths: Sequence[str], target: str, pretokenizer: Pretokenizer, threads: int | None
) -> store.Written:
    """Write the sum of tallies, adding up one group of it while another is written."""
    parts = [store.settings_of(path, pretokenizer) for path in paths]
    count, size = np.sum([part.dropped for part in parts], axis=0).tolist()
    saved = store.Saved(pretokenizer, 1, (count, size), sum(part.skipped for part in parts))
    readers = [store.read_groups(path) for path in paths]
    groups = (sum_by_hash([next(reader) for reader in readers]) for _ in range(GROUPS))
    return store.write_counts(target, ahead(groups, threads), lambda: saved, compact=False)


def count_to_tally(
    batches: Iterable[Batch],
    target: str,
    pretokenizer: Pretokenizer,
    memory_limit: int | None,
    threads: int | None,
) -> store.Written:
    """Count batches. A table that outgrows its part of the limit is spilled to a temporary file."""
    if memory_limit is None:
        words, skipped = count_batches(pretokenizer, batches, threads, ordered=False)
        return write_tally(target, words, store.Saved(pretokenizer, skipped=skipped))
    most = memory_limit // (_HEADROOM * thread_count(threads))
    with temporary_folder() as folder:

        def new_path() -> str:
            return os.path.join(folder, f"{os.urandom(8).hex()}.parquet")

        def spill(counter: WordCounter) -> str:
            path, saved = new_path(), store.Saved(pretokenizer, skipped=counter.skipped)
            write_tally(path, counter.words(ordered=False), saved)
            return path

        def count(numbered: Iterable[tuple[int, Batch]]) -> list[str]:
            counter, spills = WordCounter(), []
            for number, batch in numbered:
                counter.add_batch(pretokenizer, batch, number)
                if counter.memory > most:
                    spills.append(spill(counter))
                    counter = WordCounter()
            return [*spills, spill(counter)]

        spills = [path for paths in share(count, batches, threads) for path in paths]
        while len(spills) > FAN_IN:
            some, spills = spills[:FAN_IN], [*spills[FAN_IN:], new_path()]
            add_tallies(some, spills[-1], pretokenizer, threads)
            for path in some:
                remove(path)
        return add_tallies(spills, target, pretokenizer, threads)


def check_fits(paths: Iterable[str], min_count: int, memory_limit: int, what: str) -> None:
    """Refuse word counts that could not be trained on within the limit, and offer a way out."""
    costs = np.zeros(_HIGHEST_OFFER + 1)
    for words in (group for path in paths for group in store.read_groups(path)):
        each = _BYTES_PER_SYMBOL * np.diff(words.bounds).astype(float) + _BYTES_PER_WORD
        costs += np.bincount(np.minimum(words.weights, _HIGHEST_OFFER), each, len(costs))
    needed = costs[::-1].cumsum()[::-1]  # with each minimum count
    least = min(min_count, _HIGHEST_OFFER)
    if needed[least] <= memory_limit:
        return
    fitting = np.flatnonzero((needed <= memory_limit) & (needed > 0))
    offer = "raise the limit or use less text"
    if len(fitting):
        offer = (
            f"raise the limit, or set min_count = {fitting[0]} (--min-count {fitting[0]}) to drop "
            f"the rarer words, which brings it to {needed[fitting[0]] / 1e6:,.1f} MB"
        )
    raise BpeToolsError(
        f"{what}: the distinct words are too many to train on within the memory limit of "
        f"{memory_limit / 1e6:,.1f} MB, as they need about {needed[least] / 1e6:,.1f} MB: {offer}"
    )
