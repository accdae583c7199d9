"""Turning files, strings or a table of counts into the batches that a corpus is counted from."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from bpetools import text
from bpetools.corpus.words import check_weight
from bpetools.errors import BpeToolsError, first_few
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.text import Batch, ReadOptions, batch_of, shown, utf8
from bpetools.text.batch import Job, finished_jobs
from bpetools.text.readers.in_memory import document_batches
from bpetools.text.readers.read import read_jobs
from bpetools.text.readers.shards import read_shard, shards
from bpetools.text.storage.paths import is_url

_WORDS_PER_BATCH = 1 << 15
_ROW_GROUP_BYTES = 16 << 20  # row groups are read together until they have so many


def file_batches(
    files: Sequence[str], options: ReadOptions, pretokenizer: Pretokenizer
) -> Iterator[Batch]:
    for path in files:
        yield from splittable(pretokenizer, text.read(path, options), path)


def file_streams(
    files: Sequence[str],
    options: ReadOptions,
    pretokenizer: Pretokenizer,
    advance: Callable[[int], None],
) -> list[Iterator[Job]]:
    """The batches of `file_batches`, as streams of jobs. `advance` is told the bytes that are read.

    Each file is a stream. A local Parquet file is several, since its row groups can be read apart.
    """

    def finish(path: str, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in splittable(pretokenizer, batches, path):
            advance(len(batch.data))
            yield batch

    streams = []
    for path in files:
        if path.endswith(".parquet") and not is_url(path):
            for shard in shards(path, options, _ROW_GROUP_BYTES, lambda window: 0):
                streams.append(finished_jobs(finish(path, read_shard(shard, options))))
        else:
            streams.append(read_jobs(path, options, partial(finish, path)))
    return streams


def text_batches(texts: Iterable[str | bytes], pretokenizer: Pretokenizer) -> Iterator[Batch]:
    return splittable(pretokenizer, document_batches(texts), "texts")


def count_table(counts: Mapping[Any, Any]) -> Iterator[Batch]:
    """Words with counts, as weighted batches."""
    if not hasattr(counts, "items"):
        raise BpeToolsError(f"counts must map words to numbers, not be a {type(counts).__name__}")
    entries = list(counts.items())
    for word, count in entries:
        is_integer = isinstance(count, Real) and not isinstance(count, bool) and count % 1 == 0
        if not isinstance(word, str | bytes) or not is_integer or count < 0:
            raise BpeToolsError(f"counts must map text to whole numbers, not {word!r} to {count!r}")
        check_weight(count)
    for first in range(0, len(entries), _WORDS_PER_BATCH):
        words, weights = zip(*entries[first : first + _WORDS_PER_BATCH], strict=True)
        batch = batch_of(list(map(utf8, words)))
        yield batch._replace(weights=np.array(list(map(int, weights)), np.int64))


def name_of(files: Sequence[str]) -> str:
    """A short name for a list of files, for use in messages."""
    return " ".join(first_few(map(shown, files), 1))
