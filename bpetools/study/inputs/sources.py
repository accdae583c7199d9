"""Sources in a form that any worker can read, each with a cache key based on its content."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from bpetools import text
from bpetools.corpus import counts_file
from bpetools.corpus.samples import Documents, stretches
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.safe_cuts import last_cut
from bpetools.study.execution.cache import key_of
from bpetools.study.execution.runner import Runner, TaskContext
from bpetools.text import Batch, ReadOptions
from bpetools.text.readers.recognition import format_of
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.paths import is_pipe, shown, stamp_of
from bpetools.text.storage.stream import Stream

SHARD_BYTES = 128 << 20


class Reader(NamedTuple):
    """A shard: a part of a source that can be read independently of the others."""

    where: str  # its file or origin, for messages
    read: Callable[[], Iterator[Batch]]
    identity: Any = None  # a JSON value that distinguishes it from the source's other shards
    size: int = 0  # its approximate size in storage, in bytes
    file_index: int | None = None  # in `Input.files`
    is_part: bool = False  # its file has other shards too


class Input(NamedTuple):
    """A source whose files have been found and fingerprinted."""

    name: str
    files: list[str]  # files of text; a file that is listed twice is counted twice
    saved: list[str]  # files of word counts that `bpetools count` saved
    options: ReadOptions
    built_in: Reader | None  # text from an installed package
    credit: str | None
    key: str  # changes whenever the content, or the way in which it is read, changes
    digests: dict[str, str]  # the hash of each file's content
    stamps: dict[str, Any]  # each file's size and times, from before it was hashed
    pipes: Mapping[str, str] = {}  # from the copy of a pipe or a table in memory to its name

    def name_of(self, file: str) -> str:
        """The name of a file in messages."""
        return shown(self.pipes.get(file, file))

    def shards(self, pretokenizer: Pretokenizer) -> list[Reader]:
        """Divide the text into shards, whose word counts add up to those of the whole."""

        def find_cut(data: bytes) -> int:
            if pretokenizer.dummy_prefix:
                return 0  # never cut a document: each shard would get the prefix of a new one
            return last_cut(pretokenizer, data)

        readers = [self.built_in] if self.built_in else []
        for file_index, path in enumerate(self.files):
            shards = text.shards(path, self.options, SHARD_BYTES, find_cut)
            size = (text.file_size(path) or SHARD_BYTES) // len(shards)
            for shard in shards:
                read = partial(text.read_shard, shard, self.options)
                checked_read = partial(_read_and_check, path, self.stamps[path], read)
                identity = [file_index, shard.start, shard.stop]
                is_part = len(shards) > 1
                readers.append(Reader(path, checked_read, identity, size, file_index, is_part))
        return readers

    def documents(self) -> Iterator[Documents]:
        """The units from which a sample is drawn.

        These are whole documents. By default a plain text file is a single document, so it is
        divided into stretches of lines instead.
        """
        if self.built_in:
            yield from map(Documents, self.built_in.read())
        for path in self.files:
            read = partial(text.read, path, self.options)
            batches = _read_and_check(path, self.stamps[path], read)
            if self.options.document is None and format_of(Stream(path, self.options)) == "text":
                yield from stretches(batches, self.name_of(path))
            else:
                yield from map(Documents, _whole_documents(batches))


def check_unchanged(path: str, stamp: Any) -> None:
    """Refuse a file that changed after it was hashed, or its counts would get the wrong key."""
    if stamp_of(path) != stamp:
        raise BpeToolsError(f"{path}: the file changed during the run: run the command again")


def _read_and_check(path: str, stamp: Any, read: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
    yield from read()
    check_unchanged(path, stamp)


def _whole_documents(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Join batches so that no document is divided between two of them."""
    unfinished_parts: list[bytes] = []
    for batch in batches:
        if batch.unfinished:
            unfinished_parts.append(batch.data)
        elif unfinished_parts:
            offsets = batch.offsets + sum(map(len, unfinished_parts))
            offsets[0] = 0
            yield batch._replace(data=b"".join([*unfinished_parts, batch.data]), offsets=offsets)
            unfinished_parts = []
        else:
            yield batch


class _ExaminedFile(NamedTuple):
    digest: str
    is_saved_counts: bool
    stamp: Any


def _examine_file(context: TaskContext, path: str) -> _ExaminedFile:
    stamp = stamp_of(path)
    if is_pipe(path):
        # Hashing a pipe would consume it. A random digest ensures that no cache entry matches.
        return _ExaminedFile(os.urandom(16).hex(), False, stamp)
    return _ExaminedFile(text.fingerprint(path), counts_file.read_metadata(path) is not None, stamp)


def file_inputs(
    runner: Runner,
    files: dict[str, tuple[list[str], ReadOptions]],
    pipe_copies: Mapping[str, str] | None = None,
) -> dict[str, Input]:
    """Fingerprint sources. `files` gives the paths and the reading options of each, by name.

    A pipe is read from its copy, if it has one. So is a table in memory, if workers read it.
    """
    copies = dict(pipe_copies or {})
    if runner.executor is not None:
        for paths, _ in files.values():
            tables = [path for path in paths if isinstance(path, MemoryTable)]
            copies |= {str(table): runner.copy_for_workers(table) for table in tables}
    originals = {copy: original for original, copy in copies.items()}
    files = {
        name: ([copies.get(path, path) for path in paths], options)
        for name, (paths, options) in files.items()
    }
    all_paths = list(dict.fromkeys(path for paths, _ in files.values() for path in paths))
    examined = dict(
        zip(all_paths, runner.map("Checking files", _examine_file, all_paths), strict=True)
    )
    inputs = {}
    for name, (paths, options) in files.items():
        text_files = [path for path in paths if not examined[path].is_saved_counts]
        saved_files = [path for path in paths if examined[path].is_saved_counts]
        # The extensions decide how a file is read, so they are part of the key.
        content = [(_extensions(path), examined[path].digest) for path in text_files + saved_files]
        inputs[name] = Input(
            name=name,
            files=text_files,
            saved=saved_files,
            options=options,
            built_in=None,
            credit=None,
            key=key_of(content, asdict(options)),
            digests={path: examined[path].digest for path in paths},
            stamps={path: examined[path].stamp for path in paths},
            pipes=originals,
        )
    return inputs


def _extensions(path: str) -> list[str]:
    if isinstance(path, MemoryTable):
        return ["arrow"]  # as for its copy, so that a cluster and a local run share their work
    return os.path.basename(path).split(".")[1:]
