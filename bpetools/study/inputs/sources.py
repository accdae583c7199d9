"""Sources in a form that any worker can read, each with a cache key based on its content."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from bpetools import text
from bpetools.corpus.samples import Documents, stretches
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.safe_cuts import last_cut
from bpetools.study.execution.cache import key_of
from bpetools.study.inputs.source_files import SourceFile
from bpetools.text import Batch
from bpetools.text.storage.paths import shown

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
    files: list[SourceFile]  # files of text; a file that is listed twice is counted twice
    saved: list[SourceFile]  # files of word counts that `bpetools count` saved
    key: str  # changes whenever the content, or the way in which it is read, changes
    is_cut: bool = False  # its text reached `max_bytes`; `files` has none from after that
    built_in: Reader | None = None  # text from an installed package
    credit: str | None = None
    pipes: Mapping[str, str] = {}  # from the copy of a pipe or a table in memory to its name

    @classmethod
    def of(cls, name: str, files: Sequence[SourceFile], pipes: Mapping[str, str]) -> "Input":
        used = [file for file in files if file.size or not file.is_cut]
        text_files = [file for file in used if not file.is_saved_counts]
        saved_files = [file for file in used if file.is_saved_counts]
        key = key_of([(file.identity, asdict(file.options)) for file in text_files + saved_files])
        is_cut = any(file.is_cut for file in files)
        return cls(name, text_files, saved_files, key, is_cut, pipes=pipes)

    def original_of(self, file: SourceFile) -> str:
        """The path that the user gave."""
        return self.pipes.get(file.path, file.path)

    def name_of(self, file: SourceFile) -> str:
        """The name of a file in messages."""
        return shown(self.original_of(file))

    def shards(self, pretokenizer: Pretokenizer) -> list[Reader]:
        """Divide the text into shards, whose word counts add up to those of the whole."""

        def find_cut(data: bytes) -> int:
            if pretokenizer.dummy_prefix:
                return 0  # never cut a document: each shard would get the prefix of a new one
            return last_cut(pretokenizer, data)

        readers = [self.built_in] if self.built_in else []
        for file_index, file in enumerate(self.files):
            shards = file.shards(SHARD_BYTES, find_cut)
            size = (file.size or text.file_size(file.stored_at) or SHARD_BYTES) // len(shards)
            for shard in shards:
                read = partial(file.read, shard)
                # A copy is divided at other places than its original.
                identity = [file_index, shard.start, shard.stop, bool(file.copy)]
                is_part = len(shards) > 1
                readers.append(Reader(file.path, read, identity, size, file_index, is_part))
        return readers

    def documents(self) -> Iterator[Documents]:
        """The units from which a sample is drawn.

        These are whole documents. By default a plain text file is a single document, so it is
        divided into stretches of lines instead.
        """
        if self.built_in:
            yield from map(Documents, self.built_in.read())
        for file in self.files:
            if file.is_read_by_line:
                yield from stretches(file.read(), self.name_of(file))
            else:
                yield from map(Documents, _whole_documents(file.read()))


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
