"""Protocol buffers' wire format, as far as a SentencePiece model needs it."""

from collections import defaultdict
from typing import Any

from bpetools.errors import BpeToolsError

_VARINT, _BYTES, _FIXED = 0, 2, {1: 8, 5: 4}


def fields_of(message: bytes) -> dict[int, list[Any]]:
    """The values of each field's number: an int for a varint, and bytes for any other.

    >>> dict(fields_of(b"\\x08\\x96\\x01\\x12\\x02hi"))
    {1: [150], 2: [b'hi']}
    """
    fields, at = defaultdict[int, list[Any]](list), 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == _VARINT:
            value, at = _varint(message, at)
            fields[tag >> 3].append(value)
            continue
        size, at = _varint(message, at) if tag & 7 == _BYTES else (_FIXED.get(tag & 7, -1), at)
        if not 0 <= size <= len(message) - at:
            raise BpeToolsError("it is damaged, or cut short")
        fields[tag >> 3].append(message[at : (at := at + size)])
    return fields


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for step, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * step
        if byte < 0x80:
            return value, at + step + 1
    raise BpeToolsError("it is damaged, or cut short")
