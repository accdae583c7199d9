"""A file as a stream of uncompressed blocks."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.text import batch
from bpetools.text.options import ReadOptions
from bpetools.text.storage.download import Download
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.paths import is_url, opened, shown
from bpetools.text.storage.web import HEAD_BYTES

SUFFIXES = {
    ".txt": "text", ".text": "text", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv",
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".jsonlines": "jsonl",
    ".parquet": "parquet", ".pq": "parquet", ".conllu": "conllu",
    ".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow", ".ipc": "arrow",
}  # fmt: skip
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# The input of one call. Each call takes the interpreter lock again, so there should be few. But the
# output of zstd and gzip is not capped: this much expands to 128 MiB at most.
_CHUNK_BYTES = {"zstd": 1 << 12, "gzip": 1 << 17, "bzip2": 1 << 17, "xz": 1 << 17}
_COMPRESSION_SUFFIXES = {
    ".gz": "gzip", ".gzip": "gzip", ".bz2": "bzip2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd",
}  # fmt: skip
_COMPRESSION_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)


class Stream:
    """An open file, or the bytes from `start` to `stop` of an uncompressed one. It is read once."""

    def __init__(self, path: str, options: ReadOptions, start: int = 0, stop: int | None = None):
        self.path = path
        self.name = shown(path)  # for messages
        self.options = options
        self.start = start
        self.suffix = os.path.splitext(plain_name(path))[1].lower()
        if isinstance(path, MemoryTable):
            self.suffix = ".arrow"
            if options.format not in (None, "arrow", "counts"):
                raise BpeToolsError(f"{path}: data in memory has no file format: leave out format")
        self.chosen: dict[str, Any] = {}  # the settings that the readers used or detected
        self.has_warned = False  # of invalid bytes
        self.download = Download(path, start, stop) if is_url(path) else None
        stored = self.download.blocks() if self.download else _stored_blocks(path, start, stop)
        self.head, self.blocks = peek(stored)
        if not start and options.format != "text" and self.head.startswith(_LFS_POINTER):
            raise BpeToolsError(
                f"{self.name}: this is a Git LFS pointer, not the file itself: run git lfs pull"
            )
        self.compression = None if start else self._compression()
        if self.compression:
            parts = _decompressed(self.blocks, self.compression, self.name)
            self.head, self.blocks = peek(_regrouped(parts))

    def _compression(self) -> str | None:
        if magic := _COMPRESSION_MAGIC.match(self.head):
            return magic.lastgroup
        suffix_compression = _COMPRESSION_SUFFIXES.get(os.path.splitext(self.path)[1].lower())
        if suffix_compression and not self.head.startswith(
            b"PAR1"
        ):  # Parquet is often named for its codec
            raise BpeToolsError(
                f"{self.name}: not a {suffix_compression} file, despite its name: "
                "it is damaged, or is uncompressed and should be renamed"
            )
        return None

    def place(self, line: int) -> str:
        """Describe a line for an error message. `line` is counted from 1 at the offset `start`.

        This rereads the file up to `start`, so it is slow.
        """
        if self.start:
            after_cr = False
            for block in _stored_blocks(self.path, 0, self.start):
                line += count_lines(block)
                if after_cr and block.startswith(b"\n"):  # one CRLF, counted in both blocks
                    line -= 1
                after_cr = block.endswith(b"\r")
        return f"{self.name}: line {line}"


def plain_name(path: str) -> str:
    """A file's name without its folder or compression suffix."""
    if is_url(path):
        path = next(part for part in path.split("::") if "://" in part).partition("?")[0]
    name = os.path.basename(path)
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in _COMPRESSION_SUFFIXES else name


def count_lines(block: bytes) -> int:
    """The number of line ends: LF, CRLF or CR."""
    count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    if b"\r" in block:
        count += block.count(b"\r") - block.count(b"\r\n")
    return count


def peek(blocks: Iterator[bytes], size: int = HEAD_BYTES) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes of a stream, and the whole stream still to be read."""
    taken = []
    total = 0
    while total < size and (block := next(blocks, None)) is not None:
        taken.append(block)
        total += len(block)
    return b"".join(taken)[:size], itertools.chain(taken, blocks)


def _stored_blocks(path: str, start: int, stop: int | None) -> Iterator[bytes]:
    with opened(path) as file:
        if start:
            file.seek(start)
        while stop is None or start < stop:
            size = batch.BATCH_BYTES if stop is None else min(batch.BATCH_BYTES, stop - start)
            block = file.read(size)
            if not block:
                if stop is not None:
                    raise BpeToolsError(f"{path}: the file became shorter while it was being read")
                return
            start += len(block)
            yield block


def _regrouped(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks of BATCH_BYTES from parts of any size."""
    pending = bytearray()
    size = batch.BATCH_BYTES
    for part in parts:
        pending += part
        while len(pending) >= size:
            yield bytes(memoryview(pending)[:size])
            del pending[:size]
    if pending:
        yield bytes(pending)


def _decompressor(compression: str) -> tuple[Any, Any]:
    """A decompressor for one stream, and the type of the error that it raises."""
    if compression == "gzip":
        from zlib_ng import zlib_ng  # zlib's interface, at twice its speed

        return zlib_ng.decompressobj(16 + zlib_ng.MAX_WBITS), zlib_ng.error
    if compression == "bzip2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if compression == "xz":
        import lzma

        return lzma.LZMADecompressor(), lzma.LZMAError
    import zstandard

    return zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj(), zstandard.ZstdError


def _decompressed(blocks: Iterable[bytes], compression: str, name: str) -> Iterator[bytes]:
    """Decompress a file, which may hold several compressed streams in a row.

    The libraries' file objects are not used. They would stop silently at a damaged second stream
    (bz2, lzma) or at a truncated one (zstandard).
    """
    decompressor, error_type = _decompressor(compression)
    size = _CHUNK_BYTES[compression]
    chunks = (
        block[start : start + size] for block in blocks for start in range(0, len(block), size)
    )
    offset = 0
    for chunk in chunks:
        offset += len(chunk)
        while chunk:
            if decompressor.eof:
                chunk = chunk.lstrip(b"\0")  # padding between streams
                if not chunk:
                    break
                decompressor, _ = _decompressor(compression)
            try:
                yield from _decompress_chunk(decompressor, chunk)
            except error_type as error:
                raise BpeToolsError(
                    f"{name}: the {compression} data is damaged before byte offset {offset} "
                    f"({error}): get the file again"
                ) from error
            chunk = decompressor.unused_data if decompressor.eof else b""
    if not decompressor.eof:
        raise BpeToolsError(
            f"{name}: the {compression} data is truncated at byte offset {offset}: "
            "get the file again"
        )


def _decompress_chunk(decompressor: Any, chunk: bytes) -> Iterator[bytes]:
    """Decompress in parts of limited size, if the decompressor supports that (bz2 and lzma do)."""
    if not hasattr(decompressor, "needs_input"):
        yield decompressor.decompress(chunk)
        return
    yield decompressor.decompress(chunk, batch.BATCH_BYTES)
    while not decompressor.eof and not decompressor.needs_input:
        yield decompressor.decompress(b"", batch.BATCH_BYTES)
