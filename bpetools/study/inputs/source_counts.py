"""Counting the words of sources, and keeping the counts in the cache.

Each shard of a source is counted into a tally: a file of word counts (see `corpus.disk_counts`).
The tallies are then added up in rounds, as a tree, until one is left for the source.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from bpetools import progress, text
from bpetools.corpus import counts_file
from bpetools.corpus.disk_counts import add_tallies, count_to_tally, fan_in, is_tally, write_tally
from bpetools.corpus.samples import Sample, sample_documents
from bpetools.corpus.word_sums import add_words
from bpetools.errors import BpeToolsError
from bpetools.notices import holding, warn
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.study.execution.cache import WorkCache, key_of
from bpetools.study.execution.runner import Runner, TaskContext
from bpetools.study.inputs import sources
from bpetools.study.inputs.source_files import SourceFile
from bpetools.study.inputs.sources import Input, Reader
from bpetools.text import Batch, remove, shown

# A function that yields the batches of a shard, and inspects them as they pass.
Watch = Callable[[WorkCache, Reader], Iterator[Batch]]


class CountRequest(NamedTuple):
    """A request for the word counts of a source, or of a sample of it."""

    source: Input
    pretokenizer: Pretokenizer
    sample: Sample | None = None
    watch: Watch | None = None

    @property
    def key(self) -> str:
        plugin_keys = [plugin.key for plugin in self.pretokenizer.plugins]
        return key_of(self.source.key, self.pretokenizer.to_json(), plugin_keys, self.sample)


class SourceCounts(NamedTuple):
    """The description of a finished tally in the cache."""

    key: str
    digest: str  # of the tally's file, to detect damage
    words: int  # distinct words
    size: int  # the bytes of text that these words cover
    skipped: int  # records whose text was null or missing
    table: bool  # whether any of the input was word counts rather than running text
    notices: list[Any]  # warnings from reading, as [index of the source's file, message, kind]

    def path(self, cache: WorkCache) -> str:
        return _tally_path(cache, self.key)


class _TallyTask(NamedTuple):
    """The work of making one tally. Exactly one of `readers`, `saved` and `parts` is set."""

    key: str
    pretokenizer: Pretokenizer
    readers: Sequence[Reader] = ()  # text to count
    saved: SourceFile | None = None  # saved counts to copy
    parts: Sequence[SourceCounts] = ()  # tallies to add up
    sampled: bool = False
    watch: Watch | None = None


def _tally_path(cache: WorkCache, key: str) -> str:
    return cache.path(f"counts/{key}.parquet")


def _marker_name(key: str) -> str:
    """The cache entry that describes a tally. It is written once the tally is complete."""
    return f"counts/{key}.done"


def _cached_tally(context: TaskContext, key: str) -> SourceCounts | None:
    """The tally with this key, if it is complete and undamaged."""
    marker = context.cache.get(_marker_name(key))
    if not marker:
        return None
    counts = SourceCounts(*json.loads(marker["counts"]))
    try:
        digest = text.fingerprint(counts.path(context.cache))
    except BpeToolsError:
        return None
    return counts if digest == counts.digest else None


def _delete_tally(cache: WorkCache, counts: SourceCounts) -> None:
    remove(cache.path(_marker_name(counts.key)))
    remove(counts.path(cache))


def _make_tally(context: TaskContext, task: _TallyTask) -> SourceCounts:
    cached = _cached_tally(context, task.key)
    if cached:
        return cached
    path = _tally_path(context.cache, task.key)
    if task.parts:
        part_paths = [part.path(context.cache) for part in task.parts]
        written = add_tallies(part_paths, path, task.pretokenizer, context.threads)
        from_table = any(part.table for part in task.parts)
        notices = [notice for part in task.parts for notice in part.notices]
    elif task.saved:
        saved_path = task.saved.stored_at
        written = _copy_saved_counts(saved_path, path, task.pretokenizer, context.threads)
        task.saved.check_unchanged()
        from_table = True
        notices = []
    else:
        written, from_table, notices = _count_text(context, task, path)
    skipped = counts_file.settings_of(path, task.pretokenizer).skipped
    counts = SourceCounts(task.key, text.fingerprint(path), *written, skipped, from_table, notices)
    context.cache.put(_marker_name(task.key), {"counts": json.dumps(counts).encode()})
    return counts


def _count_text(
    context: TaskContext, task: _TallyTask, path: str
) -> tuple[counts_file.WrittenCounts, bool, list[Any]]:
    """Count the task's readers into a tally.

    Return its size, and the `table` and `notices` of its `SourceCounts`.
    """
    has_weights = False

    def all_batches() -> Iterator[Batch]:
        nonlocal has_weights
        for reader in task.readers:
            with progress.task("Counting bytes", None) as advance:
                batches = task.watch(context.cache, reader) if task.watch else reader.read()
                for batch in splittable(task.pretokenizer, batches, reader.where):
                    if batch.weights is not None:
                        has_weights = True
                    advance(len(batch.data))
                    yield batch

    with holding() as held_notices:
        written = count_to_tally(
            all_batches(), path, task.pretokenizer, context.memory_limit, context.threads
        )
    # A later run may find the same content at another path, so a notice stores the file's index.
    file_indices = {shown(reader.where): reader.file_index for reader in task.readers}
    notices = [
        [file_indices.get(where), message, kind]
        for where, message, kind in dict.fromkeys(held_notices)
    ]
    return written, has_weights and not task.sampled, notices


def _copy_saved_counts(
    saved_path: str, path: str, pretokenizer: Pretokenizer, threads: int | None
) -> counts_file.WrittenCounts:
    metadata = counts_file.settings_of(saved_path, pretokenizer)
    if metadata.scale != 1:
        raise BpeToolsError(
            f"{saved_path}: these are the scaled counts of a mix, so they cannot be a source: give "
            "the sources of that mix instead"
        )
    if is_tally(saved_path):
        return add_tallies([saved_path], path, pretokenizer, threads)
    # If another tool has concatenated files of counts, a word may be in several rows.
    words = add_words(list(counts_file.read_groups(saved_path)))
    return write_tally(path, words, metadata)


def _counting_tasks(request: CountRequest) -> list[_TallyTask]:
    """The tasks of the first round: one for each group of shards and each file of saved counts.

    The task that gives the final tally, in whichever round, has the key of the request.
    """
    source = request.source
    pretokenizer = request.pretokenizer
    request_key = request.key
    if request.sample:
        reader = Reader(source.name, partial(sample_documents, source.documents, *request.sample))
        return [_TallyTask(request_key, pretokenizer, [reader], sampled=True)]
    tasks = []
    for readers in _group_small_shards(source.shards(pretokenizer)):
        key = key_of(request_key, [reader.identity for reader in readers])
        tasks.append(_TallyTask(key, pretokenizer, readers, watch=request.watch))
    for index, file in enumerate(source.saved):
        key = key_of(request_key, index)
        tasks.append(_TallyTask(key, pretokenizer, saved=file))
    if len(tasks) == 1:
        return [tasks[0]._replace(key=request_key)]
    return tasks


def _group_small_shards(readers: list[Reader]) -> list[list[Reader]]:
    """Group consecutive shards up to `SHARD_BYTES`, so that small files share a task."""
    groups: list[list[Reader]] = []
    group_bytes = 0
    for reader in readers:
        if not groups or group_bytes + reader.size > sources.SHARD_BYTES:
            groups.append([])
            group_bytes = 0
        groups[-1].append(reader)
        group_bytes += reader.size
    return groups


def _adding_tasks(
    runner: Runner, request: CountRequest, parts: list[SourceCounts]
) -> list[_TallyTask]:
    """The tasks of the next round, which add up the tallies of the last one.

    Many small sums can run in parallel. But a local run under a memory limit does one task at a
    time, and then a few large sums are less work.
    """
    memory_limit = None if runner.executor else runner.context.memory_limit
    parts_per_task = fan_in([part.path(runner.context.cache) for part in parts], memory_limit)
    if len(parts) <= parts_per_task:
        return [_TallyTask(request.key, request.pretokenizer, parts=parts)]
    tasks = []
    for start in range(0, len(parts), parts_per_task):
        group = parts[start : start + parts_per_task]
        key = key_of([part.key for part in group])
        tasks.append(_TallyTask(key, request.pretokenizer, parts=group))
    return tasks


def count_all(runner: Runner, requests: Sequence[CountRequest]) -> dict[str, SourceCounts]:
    """The word counts for each request, by its key. Only what is not in the cache is counted.

    Warnings from reading the text are raised here, even if a worker or an earlier run read it.
    """
    requests_by_key = {request.key: request for request in requests}
    cached = runner.map("Looking for counts", _cached_tally, list(requests_by_key))
    finished: dict[str, SourceCounts] = {}
    pending: dict[str, list[_TallyTask]] = {}  # the next round's tasks for each request
    for (key, request), counts in zip(requests_by_key.items(), cached, strict=True):
        if counts:
            finished[key] = counts
        else:
            pending[key] = _counting_tasks(request)

    intermediate: list[SourceCounts] = []
    label = "Counting"
    while pending:
        tasks = [task for request_tasks in pending.values() for task in request_tasks]
        tallies = {tally.key: tally for tally in runner.map(label, _make_tally, tasks)}
        intermediate += [tally for key, tally in tallies.items() if key not in pending]
        next_round = {}
        for key, request_tasks in pending.items():
            if key in tallies:
                finished[key] = tallies[key]
            else:
                parts = [tallies[task.key] for task in request_tasks]
                next_round[key] = _adding_tasks(runner, requests_by_key[key], parts)
        pending = next_round
        label = "Adding up counts"
    for tally in intermediate:
        _delete_tally(runner.context.cache, tally)

    for request in requests:
        if not request.sample:
            _report_problems(request.source, finished[request.key])
    return finished


def _report_problems(source: Input, counts: SourceCounts) -> None:
    """Raise the warnings from reading a source, and an error if it is empty."""
    for file_index, message, kind in counts.notices:
        where = source.name if file_index is None else source.name_of(source.files[file_index])
        warn(where, message, kind)
    if not counts.words:
        first_file = next(map(source.name_of, source.files + source.saved), source.name)
        raise BpeToolsError(
            f'{first_file}: the source "{source.name}" is empty, with no text to count'
        )
