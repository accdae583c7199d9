"""From stored bytes to UTF-8: byte order marks, encodings, invalid bytes and line ends."""

import codecs
import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Iterator

from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.notices import warn
from bpetools.text.batch import utf8
from bpetools.text.options import DEFAULTS
from bpetools.text.storage.stream import Stream, count_lines

HANDLERS = {"replace": "replace", "skip": "ignore", "keep": "surrogateescape"}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, which it starts with
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_BINARY_SIGNATURES = {
    rb"PK(?:\x03\x04|\x05\x06)": "a zip archive or an Office file: unpack it, or save it as CSV",
    rb"\xd0\xcf\x11\xe0": "an Office file: save it as CSV or text",
    rb"(?s).{257}ustar(?:\x00|  \x00)": "a tar archive: unpack it",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "a 7z, rar or lz4 archive: unpack it",
    rb"\x1f\x8b\x08": "compressed twice: unpack it",
    rb"%PDF-\d": "a PDF file: extract its text",
    rb"\x89PNG|\xff\xd8\xff": "an image: leave it out",
    rb"SQLite format 3\x00": "an SQLite database: export the table as CSV",
    rb"PAR1\x15": 'Parquet: set format = "parquet"',
    rb"version https://git-lfs\.github\.com/spec/v1\s+oid ": "a Git LFS pointer: run git lfs pull",
}
_STEP_BYTES = 1 << 14
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\v\f\r\x1b"))


class _Undecodable(Exception):
    def __init__(self, before: bytes, offset: int, byte: int):
        self.before = before  # the valid text between the previous block and the invalid byte
        self.offset = offset  # of the invalid byte, in the file
        self.byte = byte


def encoding_of(stream: Stream) -> tuple[str, int]:
    """The file's encoding and the length of its byte order mark. Refuses a binary file."""
    if stream.start:  # only UTF-8 files are divided into shards
        return "utf-8", 0
    options = stream.options
    head = stream.head
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
    wants_raw_bytes = options.format == "text" and options.errors == "keep"
    for signature, description in _BINARY_SIGNATURES.items():
        if re.match(signature, head) and not wants_raw_bytes:
            raise BpeToolsError(f"{stream.name}: this is not text but {description}")
    encoding = codecs.lookup(options.encoding or "utf-8").name.removesuffix("-sig")
    if encoding in ("utf-16", "utf-32") and head:
        raise BpeToolsError(
            f"{stream.name}: the file has no byte order mark, so give the order: "
            f'encoding = "{encoding}-le" or "{encoding}-be"'
        )
    control_count = len(head) - len(head.translate(None, _CONTROLS))
    looks_binary = head.count(0) > 1 and control_count > len(head) / 8
    if looks_binary and options.encoding is None and options.errors != "keep":
        raise BpeToolsError(
            f"{stream.name}: the file has many NUL bytes, so it is binary, or UTF-16 or UTF-32 "
            'with no byte order mark: set its encoding, such as encoding = "utf-16-le", '
            'or encoding = "utf-8" to read it as it is'
        )
    return encoding, 0


def text_blocks(stream: Stream, keep_newlines: bool = False) -> Iterator[bytes]:
    """The text as UTF-8, in non-empty blocks that never split a character or a CRLF."""
    encoding, mark_length = encoding_of(stream)
    blocks = skip_bytes(stream.blocks, mark_length)
    return decoded_blocks(stream, blocks, encoding, stream.start + mark_length, 1, keep_newlines)


def decoded_blocks(
    stream: Stream,
    blocks: Iterable[bytes],
    encoding: str,
    offset: int,
    line: int,
    keep_newlines: bool = False,
) -> Iterator[bytes]:
    """As `text_blocks`, for the part of a file that starts at this offset and line."""
    decode = _validated if encoding == "utf-8" else _transcoded
    pending_cr = b""  # a CR at the end of a block, which an LF may follow
    try:
        for block in decode(stream, itertools.chain(blocks, [b""]), encoding, offset):
            block = pending_cr + block
            pending_cr = b"\r" if block.endswith(b"\r") else b""
            block = block.removesuffix(pending_cr)
            if not keep_newlines:
                block = to_lf(block)
            if block:
                line += count_lines(block)
                yield block
    except _Undecodable as error:
        place = stream.place(line + count_lines(pending_cr + error.before))
        where = f"byte offset {error.offset}{' uncompressed' if stream.compression else ''}"
        policies = '"replace", "skip" or "keep"' if encoding == "utf-8" else '"replace" or "skip"'
        raise BpeToolsError(
            f"{place}, {where}: byte 0x{error.byte:02x} is not valid {encoding.upper()}: "
            f'set its encoding, such as encoding = "cp1252", or set errors to {policies}'
        ) from None
    if pending_cr:
        yield pending_cr if keep_newlines else b"\n"


def to_lf(text: bytes) -> bytes:
    """Turn CRLF and CR into LF."""
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def warn_invalid(stream: Stream) -> None:
    """Warn once that invalid bytes were changed, in the same words for every shard of a file."""
    action = {"replace": "replaced with U+FFFD", "skip": "skipped"}.get(stream.options.errors)
    if action and not stream.has_warned:
        stream.has_warned = True
        warn(stream.name, f"invalid bytes were {action}")


def skip_bytes(blocks: Iterator[bytes], count: int) -> Iterator[bytes]:
    """Drop the first `count` bytes, and any empty block."""
    for block in blocks:
        if rest := block[count:]:
            yield rest
        count = max(0, count - len(block))


def _validated(stream: Stream, blocks: Iterator[bytes], _: str, offset: int) -> Iterator[bytes]:
    """Check blocks of UTF-8, and apply the `errors` setting to any invalid bytes.

    An empty block marks the end.
    """
    incomplete = b""  # the start of a character that the next block finishes
    for block in blocks:
        final = not block
        block = incomplete + block
        try:
            used = _valid_length(block, final)
            clean = block[:used]
        except UnicodeDecodeError as error:
            if stream.options.errors == "strict":
                before = block[: error.start]
                raise _Undecodable(before, offset + error.start, block[error.start]) from None
            text, used = codecs.utf_8_decode(block, HANDLERS[stream.options.errors], final)
            clean = text.encode("utf-8", "surrogateescape")
            warn_invalid(stream)
        incomplete = block[used:]
        offset += used
        yield clean


def _valid_length(block: bytes, final: bool) -> int:
    """The length of a block without an incomplete last character. Raises if it is not UTF-8."""
    if block.isascii():
        return len(block)
    # One wide character slows the decoding of all that follows it, so decode in short steps.
    view = memoryview(block)
    position = 0
    with contextlib.suppress(UnicodeDecodeError):
        while len(block) - position > _STEP_BYTES:
            position += codecs.utf_8_decode(view[position : position + _STEP_BYTES], None, False)[1]
        return position + codecs.utf_8_decode(view[position:], None, final)[1]
    return codecs.utf_8_decode(block, None, final)[1]  # fails again, with the block's own offset


def _transcoded(
    stream: Stream, blocks: Iterator[bytes], encoding: str, offset: int
) -> Iterator[bytes]:
    """Convert blocks of another encoding to UTF-8."""
    decoder = codecs.getincrementaldecoder(encoding)()
    for block in blocks:
        state = decoder.getstate()
        offset += len(block)
        try:
            text = decoder.decode(block, not block)
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            if stream.options.errors in ("strict", "keep"):
                remaining = len(error.object) - error.start
                decoder.errors = "replace"
                before = utf8(decoder.decode(block[: max(0, len(block) - remaining)]))
                raise _Undecodable(before, offset - remaining, error.object[error.start]) from None
            warn_invalid(stream)
            decoder.errors = HANDLERS[stream.options.errors]
            text = decoder.decode(block, not block)
        yield utf8(text)


def read_small(path: PathLike, limit: int, what: str) -> str:
    """A whole text file of at most `limit` bytes, with LF line ends. `what` names it in errors."""
    stream = Stream(os.fspath(path), DEFAULTS)
    data = bytearray()
    for block in stream.blocks:
        data += block
        if len(data) > limit:
            raise BpeToolsError(f"{stream.name}: larger than the limit of {limit:,} bytes ({what})")
    return to_lf(decode_whole(bytes(data), stream.name).encode()).decode()


def decode_whole(data: bytes, where: str) -> str:
    """Decode a file that has no `encoding` setting: UTF-8, or as its byte order mark says."""
    mark = next(filter(data.startswith, _BYTE_ORDER_MARKS), b"")
    encoding = _BYTE_ORDER_MARKS.get(mark, "utf-8")
    if not mark and b"\0" in data[:4]:
        raise BpeToolsError(f"{where}: binary, or UTF-16 with no byte order mark: save it as UTF-8")
    try:
        return data[len(mark) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = 1 + count_lines(error.object[: error.start].decode(encoding).encode())
        raise BpeToolsError(
            f"{where}: line {line}, byte offset {len(mark) + error.start}: "
            f"not valid {encoding.upper()}: save the file as UTF-8"
        ) from None
