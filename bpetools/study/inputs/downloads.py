"""Fetching a remote file's text into the cache, so that a study downloads it only once.

The copy holds the documents and nothing else. It is a text file if they are one document, and
otherwise a Parquet file. Beside it, an entry describes it. The entry is written last.
"""

import contextlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict

from bpetools import progress, text
from bpetools.corpus import counts_file
from bpetools.errors import BpeToolsError
from bpetools.notices import holding
from bpetools.study.execution.cache import DOWNLOADS, WorkCache, key_of
from bpetools.study.inputs.source_files import (
    SourceFile,
    TextSummary,
    changed_during_run,
    extensions,
)
from bpetools.text import Batch, ReadOptions, creating, is_url
from bpetools.text.readers.read import records_to_documents
from bpetools.text.readers.recognition import format_of
from bpetools.text.readers.text_limit import TextLimit, counts_have_no_start, is_read_by_line
from bpetools.text.storage.copies import write_document, write_records
from bpetools.text.storage.paths import remote_checksum
from bpetools.text.storage.stream import Stream

_STORE_ROOM = 50 * 10**9  # in a work folder that is a URL, whose free space is unknown


def is_remote(path: str) -> bool:
    return is_url(path) and not path.startswith(("file://", "local://"))


def room_for_downloads(cache: WorkCache) -> int:
    """The bytes of remote files that a study may copy. Half of the free space is left alone."""
    return _STORE_ROOM if is_url(cache.root) else shutil.disk_usage(cache.root).free // 2


class _HoldsSavedCounts(BpeToolsError):
    """The file is one that `bpetools count` saved."""


class RemoteFile:
    """A remote file as it is now, and the copies of its text."""

    def __init__(self, cache: WorkCache, url: str, options: ReadOptions):
        self.cache = cache
        self.url = url
        self.options = options
        self.checksum = remote_checksum(url)
        # With no checksum, a later run could not tell whether a copy is out of date.
        self.folder = DOWNLOADS if self.checksum else cache.copies

    def _name(self, max_bytes: int | None) -> str:
        version = self.checksum or self.url
        key = key_of(version, extensions(self.url), asdict(self.options), max_bytes)
        return f"{self.folder}/{key}"

    def cached(self, max_bytes: int | None = None) -> SourceFile | None:
        """The copy of as much text as fits in `max_bytes`, if it is complete and undamaged."""
        entry = self.cache.get(f"{self._name(max_bytes)}.done")
        if not entry:
            return None
        copy = self.cache.path(entry["copy"].decode())
        with contextlib.suppress(BpeToolsError):
            if text.fingerprint(copy) == entry["digest"].decode():
                return SourceFile(self.url, self.options, copy=copy, **json.loads(entry["file"]))
        return None

    def up_to(self, max_bytes: int) -> SourceFile:
        """A copy of as much text as fits. One of the whole file serves if all of that fits."""
        whole = self.cached()
        if whole and whole.has_counts:
            raise counts_have_no_start(self.url)
        if whole and whole.size < max_bytes:
            return whole
        return self.cached(max_bytes) or self.fetch(max_bytes)

    def fetch(self, max_bytes: int | None = None) -> SourceFile:
        name = self._name(max_bytes)
        try:
            file = self._copy_text(name, max_bytes)
        except _HoldsSavedCounts:
            if max_bytes is not None:
                raise counts_have_no_start(self.url) from None
            file = self._copy_saved_counts(name)
        if remote_checksum(self.url) != self.checksum:
            raise changed_during_run(self.url)
        if self.checksum and not file.is_cut:  # then it is known as it would be without a copy
            identity = [extensions(self.url), self.checksum]
            file = file._replace(digest=self.checksum, identity=identity)
        self._describe(file)
        return file

    def _describe(self, file: SourceFile) -> None:
        """Write the entry. It has no URL or path, as a later run may have others."""
        assert file.copy is not None
        fields = file._asdict()
        for field in ("path", "options", "copy"):
            del fields[field]
        entry = {
            "file": json.dumps(fields).encode(),
            "copy": file.copy.removeprefix(self.cache.path("")).encode(),
            "digest": text.fingerprint(file.copy).encode(),
        }
        self.cache.put(f"{self._name(file.cut_at)}.done", entry)

    def _copy_text(self, name: str, max_bytes: int | None) -> SourceFile:
        limit = TextLimit(max_bytes)
        summary = TextSummary()

        def summarized(batches: Iterator[Batch]) -> Iterator[Batch]:
            with progress.task("Downloading bytes", None) as advance:
                for batch in batches:
                    summary.add(batch)
                    advance(len(batch.data))
                    yield batch

        with holding() as notices:
            stream = Stream(self.url, self.options)
            batches = summarized(_documents(stream, limit))
            if is_read_by_line(stream) or self.options.document == "file":
                # A compressed file is one shard, so only what came compressed is stored so.
                is_compressed = bool(stream.compression)
                copy = self.cache.path(name + (".txt.zst" if is_compressed else ".txt"))
                with creating(copy) as file:
                    write_document(file, batches, is_compressed)
            else:
                copy = self.cache.path(f"{name}.parquet")
                with creating(copy) as file:
                    write_records(file, batches)
        described = summary.describe(stream, limit, notices)
        return described._replace(copy=copy, skipped=summary.skipped)

    def _copy_saved_counts(self, name: str) -> SourceFile:
        copy = self.cache.path(f"{name}.parquet")
        with creating(copy) as file:
            file.writelines(Stream(self.url, ReadOptions()).blocks)
        digest = text.fingerprint(copy)
        return SourceFile(
            self.url, self.options, digest, digest, is_saved_counts=True, has_counts=True, copy=copy
        )


def _documents(stream: Stream, limit: TextLimit) -> Iterator[Batch]:
    if format_of(stream) != "parquet":
        yield from limit.read(stream)
        return
    from bpetools.text.readers.columnar import batches_in, open_columnar

    # A footer can be many megabytes, so it is not fetched a second time to look for saved counts.
    with open_columnar(stream, "parquet") as file:
        assert file.parquet is not None
        if counts_file.METADATA_KEY in (file.parquet.metadata.metadata or {}):
            raise _HoldsSavedCounts
        batches = records_to_documents(batches_in(file, stream), stream)
        yield from limit.apply(batches, stream.name)
