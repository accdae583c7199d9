"""Large arrays as compact JSON, exactly as `json.dumps` writes them, but with no Python objects.

Each value becomes a row of bytes of one width. Zeros pad the rows, and are then left out.
"""

import json

import numpy as np

_BETWEEN_STRINGS = 256
_ESCAPES = np.array([*(json.dumps(chr(byte))[1:-1] for byte in range(256)), '","'], "S6")


def json_of_ids(ids: np.ndarray) -> str:
    """A list of whole numbers that are not negative, or of pairs of them.

    >>> json_of_ids(np.array([0, 120])), json_of_ids(np.array([[0, 120], [7, 8]]))
    ('[0,120]', '[[0,120],[7,8]]')
    """
    if not len(ids):
        return "[]"
    numerals = _numerals(int(ids.max()) + 1)
    fields: list[np.ndarray | bytes]
    if ids.ndim == 1:
        fields = [numerals[ids], b","]
    else:
        fields = [b"[", numerals[ids[:, 0]], b",", numerals[ids[:, 1]], b"],"]
    columns = np.broadcast_arrays(*fields)
    return f"[{_without_padding(np.rec.fromarrays(columns))[:-1]}]"


def json_of_strings(text: np.ndarray, offsets: np.ndarray) -> str:
    """A list of the stretches of `text` between offsets, with a character for each byte.

    >>> print(json_of_strings(np.frombuffer(b"hug\\xe9", np.uint8), np.array([0, 3, 3, 4])))
    ["hug","","\\u00e9"]
    """
    if len(offsets) == 1:
        return "[]"
    codes = np.insert(text[: offsets[-1]].astype(np.uint16), offsets[1:-1], _BETWEEN_STRINGS)
    return f'["{_without_padding(_ESCAPES[codes])}"]'


def _numerals(count: int) -> np.ndarray:
    """The decimal digits of each number below `count`."""
    powers = 10 ** np.arange(len(str(count)), dtype=np.int32)[::-1]
    leading_parts = np.arange(count, dtype=np.int32)[:, None] // powers
    digits = np.where(leading_parts > 0, leading_parts % 10 + ord("0"), 0).astype(np.uint8)
    digits[0, -1] = ord("0")
    return digits.view(f"S{len(powers)}").ravel()


def _without_padding(rows: np.ndarray) -> str:
    return rows.tobytes().translate(None, b"\0").decode()
