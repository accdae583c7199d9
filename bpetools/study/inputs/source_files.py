"""One file of a source: what identifies its text, and how a worker reads that text."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bpetools import text
from bpetools.corpus import counts_file
from bpetools.errors import BpeToolsError
from bpetools.notices import Notice, holding, warn
from bpetools.text import Batch, ReadOptions, Shard, batch_of
from bpetools.text.readers.read import first_words
from bpetools.text.readers.shards import FindCut
from bpetools.text.readers.text_limit import TextLimit, counts_have_no_start, is_read_by_line
from bpetools.text.storage.copies import UNCHANGED
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.paths import is_pipe, shown, stamp_of
from bpetools.text.storage.stream import Stream


class SourceFile(NamedTuple):
    """A file that has been fingerprinted. Only its start is used if `is_cut`."""

    path: str
    options: ReadOptions
    digest: str  # the hash of its content, or of the text that is used
    identity: Any  # a JSON value that changes whenever what is read from it does
    stamp: Any = None  # its size and times, from before it was hashed; not needed with a copy
    is_saved_counts: bool = False

    # These are known only if the file has been read, to cut it or to copy it.
    size: int = 0  # the bytes of text that are used
    cut_at: int | None = None  # the limit on its text, if that was reached
    has_counts: bool = False
    notices: Sequence[Sequence[str]] = ()  # from reading it, as (message, kind)
    preview: dict[str, Any] | None = None

    # A remote file's text may have a copy, which holds the documents alone.
    copy: str | None = None
    skipped: int = 0  # the records that the copy lacks, as their text was null or missing

    @property
    def is_cut(self) -> bool:
        return self.cut_at is not None

    @property
    def stored_at(self) -> str:
        return self.copy or self.path

    @property
    def stored_options(self) -> ReadOptions:
        """How to read `stored_at`. The source's own settings were applied when it was copied."""
        if not self.copy:
            return self.options
        if self.copy.endswith(".parquet"):
            return UNCHANGED
        return replace(UNCHANGED, format="text", document=self.options.document)

    @property
    def is_read_by_line(self) -> bool:
        return is_read_by_line(Stream(self.stored_at, self.stored_options))

    def shards(self, size: int, find_cut: FindCut) -> list[Shard]:
        if self.is_cut and not self.copy:
            return [Shard(self.path)]  # only reading from the start shows where it ends
        return text.shards(self.stored_at, self.stored_options, size, find_cut)

    def read(self, shard: Shard | None = None) -> Iterator[Batch]:
        """The documents of one of its shards, or of all."""
        shard = shard or Shard(self.stored_at)
        if self.copy and not shard.start:
            for message, kind in self.notices:
                warn(shown(self.path), message, kind)
            if self.skipped:
                yield batch_of([])._replace(skipped=self.skipped)
        if self.is_cut and not self.copy:
            yield from TextLimit(self.cut_at).read(Stream(self.path, self.options))
        else:
            yield from text.read_shard(shard, self.stored_options)
        self.check_unchanged()

    def check_unchanged(self) -> None:
        """Refuse a file that changed after it was hashed, or its counts would get the wrong key."""
        if not self.copy and stamp_of(self.path) != self.stamp:
            raise changed_during_run(self.path)


def changed_during_run(path: str) -> BpeToolsError:
    return BpeToolsError(f"{path}: the file changed during the run: run the command again")


def extensions(path: str) -> list[str]:
    """They decide how a file is read, so they are part of its identity."""
    if isinstance(path, MemoryTable):
        return ["arrow"]  # as for its copy, so that a cluster and a local run share their work
    return os.path.basename(path).split(".")[1:]


def whole_file(path: str, options: ReadOptions) -> SourceFile:
    """Fingerprint a file that is read where it is, to its end."""
    stamp = stamp_of(path)
    if is_pipe(path):
        # Hashing a pipe would consume it. A random digest ensures that no cache entry matches.
        digest = os.urandom(16).hex()
        return SourceFile(path, options, digest, digest, stamp)
    digest = text.fingerprint(path)
    is_saved_counts = counts_file.read_metadata(path) is not None
    return SourceFile(path, options, digest, [extensions(path), digest], stamp, is_saved_counts)


def file_up_to(path: str, options: ReadOptions, max_bytes: int) -> SourceFile:
    """Find how much of a local file fits in `max_bytes`, and fingerprint that much."""
    check_can_be_cut(path)
    stamp = stamp_of(path)
    stream = Stream(path, options)
    limit = TextLimit(max_bytes)
    summary = TextSummary()
    with holding() as notices:  # its warnings are raised when it is read for use
        for batch in limit.read(stream):
            summary.add(batch)
    file = summary.describe(stream, limit, notices)._replace(stamp=stamp)
    if not file.is_cut:  # then it is known as it would be without a limit
        whole = whole_file(path, options)
        file = file._replace(digest=whole.digest, identity=whole.identity)
    file.check_unchanged()
    return file


def check_can_be_cut(path: str) -> None:
    if is_pipe(path):
        raise BpeToolsError(
            f"{shown(path)}: max_bytes cannot cut a pipe: leave it out, and end the pipe earlier, "
            "as with head"
        )
    if counts_file.read_metadata(path):
        raise counts_have_no_start(path)


class TextSummary:
    """Hashes documents, in a way that does not depend on how they are divided into batches."""

    def __init__(self) -> None:
        self.skipped = 0
        self._size = 0
        self._has_counts = False
        self._first_words = ""
        self._text = hashlib.sha256()
        self._document_ends = hashlib.sha256()
        self._weights = hashlib.sha256()

    def add(self, batch: Batch) -> None:
        if not self._size:
            self._first_words = first_words([batch])
        ends = batch.offsets[1:-1] if batch.unfinished else batch.offsets[1:]
        self._text.update(batch.data)
        self._document_ends.update((ends.astype(np.int64) + self._size).tobytes())
        if batch.weights is not None:
            self._has_counts = True
            self._weights.update(batch.weights.tobytes())
        self._size += len(batch.data)
        self.skipped += batch.skipped

    def describe(self, stream: Stream, limit: TextLimit, notices: list[Notice]) -> SourceFile:
        """The file that the documents came from, as identified by them alone."""
        digest = self._text.hexdigest()
        messages = [[message, kind] for _, message, kind in dict.fromkeys(notices)]
        layout = [self._document_ends.hexdigest(), is_read_by_line(stream)]
        return SourceFile(
            path=stream.path,
            options=stream.options,
            digest=digest,
            identity=[digest, layout, self._weights.hexdigest(), self.skipped, messages],
            size=self._size,
            cut_at=limit.max_bytes if limit.is_reached else None,
            has_counts=self._has_counts,
            notices=messages,
            preview=stream.chosen | {"first_words": self._first_words},
        )
