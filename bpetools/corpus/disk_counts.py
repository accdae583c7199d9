"""Counting more words than fit in memory, exactly.

A *tally* is a file of word counts, sorted by the words' hashes. It has one row group for each range
of hashes. A word is in the same group of every tally, so tallies can be added one group at a time.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bpetools.corpus import counts_file
from bpetools.corpus.word_sums import hashes_of, sum_by_hash
from bpetools.corpus.words import WordCounter, Words, count_batches, stable_argsort
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.temporary import temporary_folder
from bpetools.text import Batch, creating, file_size, remove
from bpetools.text.storage.paths import is_url
from bpetools.threads import prefetched, share, thread_count

GROUPS = 64
FAN_IN = 8  # at least this many tallies can be added at once

# The lowest hash (an int64) of each group after the first.
_GROUP_EDGES = [(group << 64) // GROUPS - (1 << 63) for group in range(1, GROUPS)]
_HEADROOM = 6  # growing a table, and writing it out, take several times its size
_MEMORY_PER_DISK_BYTE = 16  # adding groups takes about this many times their size on disk
# The peak memory of training, measured and rounded up.
_BYTES_PER_SYMBOL = 20
_BYTES_PER_WORD = 48
_MAX_SUGGESTED_MIN_COUNT = 1 << 12


def is_tally(path: str) -> bool:
    """Whether a file of saved counts has the row groups of a tally."""
    group = 0
    for words in counts_file.read_groups(path):
        if (np.searchsorted(_GROUP_EDGES, hashes_of(words), "right") != group).any():
            return False
        group += 1
    return group == GROUPS


class _Tally(NamedTuple):
    groups: Iterator[Words]
    metadata: counts_file.CountsMetadata


def _grouped(words: Words) -> Iterator[Words]:
    """Split a table of words into the groups of a tally."""
    hashes = hashes_of(words)
    order = stable_argsort(hashes)
    group_starts = hashes.searchsorted(_GROUP_EDGES, sorter=order)
    return map(words.select, np.split(order, group_starts))


def write_tally(
    path: str, words: Words, metadata: counts_file.CountsMetadata
) -> counts_file.WrittenCounts:
    with creating(path) as file:
        return counts_file.write_counts(file, _grouped(words), lambda: metadata, compact=False)


def fan_in(paths: Sequence[str], memory_limit: int | None) -> int:
    """How many of these tallies to add at once: as many as fit in half of the memory limit."""
    # A remote store buffers much of each open file, so few of its files are opened at once.
    if memory_limit is None or any(map(is_url, paths)):
        return FAN_IN
    largest = max((file_size(path) or memory_limit for path in paths), default=1)
    fitting = memory_limit * GROUPS // (2 * _MEMORY_PER_DISK_BYTE * largest)
    return min(max(fitting, FAN_IN), GROUPS)


def add_tallies(
    paths: Sequence[str],
    target: str,
    pretokenizer: Pretokenizer,
    threads: int | None,
    in_memory: Sequence[_Tally] = (),
) -> counts_file.WrittenCounts:
    """Write the sum of the tallies in `paths` and `in_memory` to `target`."""
    tallies = [
        _Tally(counts_file.read_groups(path), counts_file.settings_of(path, pretokenizer))
        for path in paths
    ]
    tallies += in_memory
    dropped = np.sum([tally.metadata.dropped for tally in tallies], axis=0).tolist()
    skipped = sum(tally.metadata.skipped for tally in tallies)
    metadata = counts_file.CountsMetadata(pretokenizer, dropped=tuple(dropped), skipped=skipped)

    def summed_groups() -> Iterator[Words]:
        for _ in range(GROUPS):
            yield sum_by_hash([next(tally.groups) for tally in tallies])

    with creating(target) as file:
        groups = prefetched(
            summed_groups(), threads
        )  # the next group is added while one is written
        return counts_file.write_counts(file, groups, lambda: metadata, compact=False)


def count_to_tally(
    batches: Iterable[Batch],
    target: str,
    pretokenizer: Pretokenizer,
    memory_limit: int | None,
    threads: int | None,
) -> counts_file.WrittenCounts:
    """Count the words of the batches, and write them to `target` as a tally.

    Each thread has its own table. A table that outgrows its share of the memory limit is spilled:
    it is written to a temporary tally, and the thread starts a new table.
    """
    if memory_limit is None:
        words, skipped = count_batches(pretokenizer, batches, threads, ordered=False)
        return write_tally(target, words, counts_file.CountsMetadata(pretokenizer, skipped=skipped))
    max_table_bytes = memory_limit // (_HEADROOM * thread_count(threads))
    spills: list[str] = []

    def metadata_of(counter: WordCounter) -> counts_file.CountsMetadata:
        return counts_file.CountsMetadata(pretokenizer, skipped=counter.skipped)

    with temporary_folder() as folder:

        def new_spill() -> str:
            path = os.path.join(folder, f"{os.urandom(8).hex()}.parquet")
            spills.append(path)
            return path

        def count(numbered_batches: Iterable[tuple[int, Batch]]) -> _Tally:
            counter = WordCounter()
            for number, batch in numbered_batches:
                counter.add_batches(pretokenizer, [batch], number)
                if counter.memory > max_table_bytes:
                    write_tally(new_spill(), counter.words(ordered=False), metadata_of(counter))
                    counter = WordCounter()
            groups = list(_grouped(counter.words(ordered=False)))
            return _Tally(iter(groups), metadata_of(counter))

        in_memory = share(count, batches, threads)
        at_once = fan_in(spills, memory_limit)
        while len(spills) > at_once:
            oldest = spills[:at_once]
            del spills[:at_once]
            add_tallies(oldest, new_spill(), pretokenizer, threads)
            for path in oldest:
                remove(path)
        return add_tallies(spills, target, pretokenizer, threads, in_memory)


# An algorithm's estimate of its peak memory in bytes, from the bytes of the distinct words.
Memory = Callable[[int], int]


def merging_memory(size: int) -> int:
    return _BYTES_PER_SYMBOL * size


def check_fits(
    paths: Iterable[str], min_count: int, memory_limit: int, name: str, memory: Memory
) -> None:
    """`check_words_fit`, for files of word counts."""
    tables = (words for path in paths for words in counts_file.read_groups(path))
    check_words_fit(tables, min_count, memory_limit, name, memory)


def check_words_fit(
    tables: Iterable[Words], min_count: int, memory_limit: int, name: str, memory: Memory
) -> None:
    """Raise an error if training on these word counts would exceed the memory limit.

    The error starts with `name`. It suggests the lowest `min_count` that would fit, if any does.
    """
    bins = _MAX_SUGGESTED_MIN_COUNT + 1
    bytes_by_count, words_by_count = np.zeros((2, bins))
    for words in tables:
        counts = np.minimum(words.weights, _MAX_SUGGESTED_MIN_COUNT)
        bytes_by_count += np.bincount(counts, np.diff(words.bounds), bins)
        words_by_count += np.bincount(counts, minlength=bins)
    # Entry n of these three arrays is for min_count = n.
    kept_bytes = bytes_by_count[::-1].cumsum()[::-1]
    kept_words = words_by_count[::-1].cumsum()[::-1]
    needed = np.array([memory(int(size)) for size in kept_bytes]) + _BYTES_PER_WORD * kept_words

    needed_now = needed[min(min_count, _MAX_SUGGESTED_MIN_COUNT)]
    if needed_now <= memory_limit:
        return
    fitting = np.flatnonzero((needed <= memory_limit) & (needed > 0))
    advice = "raise the limit or use less text"
    if len(fitting):
        advice = (
            f"raise the limit, or set min_count = {fitting[0]} (--min-count {fitting[0]}) to drop "
            f"the rarer words, which brings it to {needed[fitting[0]] / 1e6:,.1f} MB"
        )
    raise BpeToolsError(
        f"{name}: the distinct words are too many to train on within the memory limit of "
        f"{memory_limit / 1e6:,.1f} MB, as they need about {needed_now / 1e6:,.1f} MB: {advice}"
    )
