"""Protocol buffers' wire format, as far as a SentencePiece model needs it."""

from collections import defaultdict
from typing import Any

from bpetools.errors import BpeToolsError

# Wire types.
_VARINT = 0
_BYTES = 2
_FIXED_SIZES = {1: 8, 5: 4}  # the bytes of a value of each fixed-width type

_DAMAGED = "it is damaged, or cut short"


def fields_of(message: bytes) -> dict[int, list[Any]]:
    """A message's values by field number: an int for a varint, and bytes for any other type.

    >>> dict(fields_of(b"\\x08\\x96\\x01\\x12\\x02hi"))
    {1: [150], 2: [b'hi']}
    """
    fields: dict[int, list[Any]] = defaultdict(list)
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            value, position = _varint(message, position)
            fields[number].append(value)
            continue
        if wire_type == _BYTES:
            size, position = _varint(message, position)
        elif wire_type in _FIXED_SIZES:
            size = _FIXED_SIZES[wire_type]
        else:
            raise BpeToolsError(_DAMAGED)
        if position + size > len(message):
            raise BpeToolsError(_DAMAGED)
        fields[number].append(message[position : position + size])
        position += size
    return fields


def last_value(values: list[Any], default: Any) -> Any:
    """The value of a field that is not repeated. If it occurs several times, the last counts."""
    return values[-1] if values else default


def _varint(message: bytes, position: int) -> tuple[int, int]:
    """The varint at a position, and the position after it."""
    if position < len(message) and message[position] < 0x80:  # as nearly all are
        return message[position], position + 1
    value = 0
    for index, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise BpeToolsError(_DAMAGED)
