"""Token IDs as a training run reads them: flat binary files, or Megatron's `.bin` and `.idx`.

Both have the IDs end to end, little-endian, with no header. Megatron's index is `_HEADER`, then
each document's length (int32), each one's offset in bytes (int64), and the numbers from 0 to the
count of documents (int64), since every document is one sequence.
"""

import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError, check_choice, check_integer
from bpetools.files import is_device
from bpetools.output import Earlier, FileSet, Staging, notes_on
from bpetools.text import opened, shown
from bpetools.tokenizer.encoded import Part

LAYOUTS = ("flat", "megatron")
DTYPES: dict[str, np.dtype] = {"uint16": np.dtype("<u2"), "uint32": np.dtype("<u4")}

_HEADER = struct.Struct("<9sQBQQ")  # the magic, version 1, the type, sequences, documents + 1
_MAGIC = b"MMIDIDX\0\0"
_TYPE_CODES = {"uint16": 8, "uint32": 4}  # it has no uint32, and 4 is int32, with the same bytes
_LONGEST = 2**31 - 1  # tokens of one document in an index
_AT_ONCE = 1 << 20  # items


class Shards(NamedTuple):
    """How IDs are to be stored."""

    path: Path
    dtype: str
    layout: str
    tokens: int | None  # the most in a file

    @classmethod
    def of(
        cls, path: str, vocab_size: int, dtype: str, layout: str, tokens: int | None
    ) -> "Shards":
        check_choice("dtype", dtype, ["auto", *DTYPES])
        check_choice("layout", layout, LAYOUTS)
        if dtype == "uint16" and vocab_size > 1 << 16:
            raise BpeToolsError(
                f"this tokenizer has IDs up to {vocab_size - 1:,}, but uint16 ends at 65,535: "
                "choose uint32 or auto"
            )
        if (suffix := Path(path).suffix) != ".bin" and (
            layout == "megatron" or suffix.lower() in (".npy", ".parquet")
        ):
            raise BpeToolsError(f"{path}: binary token files are named NAME.bin")
        if is_device(path):
            raise BpeToolsError(f"{path}: binary token files cannot go to a device or a pipe")
        fitting = "uint16" if vocab_size <= 1 << 16 else "uint32"
        most = None if tokens is None else check_integer("--shard-tokens", tokens, 1)
        output = FileSet.at(path)
        return cls(output.folder / output.main, fitting if dtype == "auto" else dtype, layout, most)

    def name(self, number: int) -> str:
        return f"{self.path.stem}-{number:05}{self.path.suffix}" if self.tokens else self.path.name

    def companions(self) -> list[str]:
        """The files that are there already, and that a reader would take for part of this run."""
        stem, endings = re.escape(self.path.stem), rf"{re.escape(self.path.suffix)}|\.idx"
        number = "-[0-9]{5,}" if self.tokens else ""
        names = os.listdir(self.path.parent) if self.path.parent.is_dir() else []
        return sorted(filter(re.compile(rf"{stem}{number}(?:{endings})").fullmatch, names))

    def output(self) -> FileSet:
        """Shards take long to make, so only `--force` replaces those of an earlier run."""
        return FileSet.at(
            self.path, companions=self.companions, earlier=Earlier.NONE, notes=[self.dtype]
        )


def write(shards: Shards, parts: Iterable[Part]) -> list[Path]:
    """Write the files in constant memory. None takes its place until all are complete."""
    output = shards.output()
    # How many files there will be is not known yet. A flat run replaces no index.
    present = shards.companions()
    output.check([name for name in present if shards.layout != "flat" or name[-4:] != ".idx"])
    with output.writing() as staging:
        writer = _Writer(shards, staging)
        if shards.layout == "flat":
            writer.write_flat(parts)
        else:
            writer.write_indexed(parts)
    return [output.folder / name for name in sorted(staging.files)]


class _Writer:
    """Fills one shard after another."""

    def __init__(self, shards: Shards, staging: Staging) -> None:
        self.shards, self.staging, self.dtype = shards, staging, DTYPES[shards.dtype]
        self.most, self.number, self.filled = shards.tokens or 1 << 62, 0, 0
        self.path = staging.path(shards.name(0))
        self.path.touch()

    def write_flat(self, parts: Iterable[Part]) -> None:
        """Every shard but the last is full, wherever that cuts a document."""
        for ids, _, _ in parts:
            while len(ids):
                if self.filled == self.most:
                    self._next_shard()
                some, ids = np.split(ids, [self.most - self.filled])
                self._append(some)

    def write_indexed(self, parts: Iterable[Part]) -> None:
        """A shard has whole documents, so one that is longer than a shard has its own."""
        with (
            tempfile.TemporaryFile(dir=self.staging.scratch_folder()) as lengths,
            tempfile.TemporaryFile(
                dir=self.staging.scratch_folder()
            ) as begun,  # the unfinished document
        ):
            for ids, offsets, unfinished in parts:
                whole = offsets[: len(offsets) - unfinished]
                if len(whole) > 1:
                    self._place(begun, ids, whole, lengths)
                begun.write(ids[whole[-1] :].astype(self.dtype).data)
            self._write_index(lengths)

    def _place(
        self, begun: IO[bytes], ids: np.ndarray, offsets: np.ndarray, lengths: IO[bytes]
    ) -> None:
        """Write whole documents, the first of which starts with what is in `begun`."""
        bounds, first = np.append(-begun.tell() // self.dtype.itemsize, offsets[1:]), 0
        if bounds[1] - bounds[0] > _LONGEST:
            raise BpeToolsError(
                f"a document of {bounds[1] - bounds[0]:,} tokens is too long for Megatron's index: "
                "give --document line or paragraph"
            )
        while first < len(bounds) - 1:
            last = int(bounds.searchsorted(bounds[first] + self.most - self.filled, "right")) - 1
            if last <= first and self.filled:
                self._write_index(lengths)
                self._next_shard()
                continue
            last = max(last, first + 1)
            for some in _taken(begun, self.dtype):
                self._append(some)
            self._append(ids[offsets[first] : offsets[last]])
            lengths.write(np.diff(bounds[first : last + 1]).astype("<i4").data)
            first = last

    def _append(self, ids: np.ndarray) -> None:
        with open(self.path, "ab") as file:
            file.write(ids.astype(self.dtype, copy=False).data)
        self.filled += len(ids)

    def _next_shard(self) -> None:
        self.number, self.filled = self.number + 1, 0
        self.path = self.staging.path(self.shards.name(self.number))
        self.path.touch()

    def _write_index(self, lengths: IO[bytes]) -> None:
        count, start = lengths.tell() // 4, 0
        name = self.shards.name(self.number).removesuffix(".bin") + ".idx"
        with open(self.staging.path(name), "wb") as index:
            index.write(_HEADER.pack(_MAGIC, 1, _TYPE_CODES[self.shards.dtype], count, count + 1))
            lengths.seek(0)
            shutil.copyfileobj(lengths, index)
            for some in _taken(lengths, np.dtype("<i4")):
                ends = start + some.cumsum(dtype=np.int64)
                index.write(((ends - some) * self.dtype.itemsize).astype("<i8").data)
                start = int(ends[-1])
            for first in range(0, count + 1, _AT_ONCE):
                index.write(np.arange(first, min(first + _AT_ONCE, count + 1), dtype="<i8").data)


def _items(file: IO[bytes], dtype: np.dtype) -> Iterator[np.ndarray]:
    while data := file.read(_AT_ONCE * dtype.itemsize):
        yield np.frombuffer(data, dtype)


def _taken(file: IO[bytes], dtype: np.dtype) -> Iterator[np.ndarray]:
    """All that a temporary file holds, which leaves it empty."""
    file.seek(0)
    yield from _items(file, dtype)
    file.seek(0)
    file.truncate()


def is_binary_name(path: str) -> bool:
    return path.lower().endswith(".bin")


def recorded_dtypes(paths: Iterable[str]) -> dict[str, str]:
    """The type of each file that is as `write` left it, with its record beside it."""
    return {path: notes[0] for path, notes in notes_on(paths).items() if notes}


def read(path: str, dtype: str) -> Iterator[np.ndarray]:
    """The IDs of a `.bin` file of either layout, some at a time."""
    check_choice("dtype", dtype, DTYPES)
    with opened(path) as file:
        try:
            yield from _items(file, DTYPES[dtype])
        except ValueError as error:
            raise BpeToolsError(f"{shown(path)}: cut short, or not of {dtype} IDs") from error
