"""UTF-8 bytes to characters, and characters to the classes that patterns test."""

import numpy as np

from bpetools.kernels.bits import WHOLE_WINDOW, WINDOW
from bpetools.kernels.jit import Array, inline
from bpetools.kernels.machine import STRIDE, flag_bits, flagged, item, load_bytes, lowest_bit, put

# A character has exactly one of these four flags; the end of the text has none.
LETTER, NUMBER, SPACE, OTHER = 1, 2, 4, 8
KIND = LETTER | NUMBER | SPACE | OTHER
NEWLINE = 16  # CR or LF
UPPER, LOWER = 32, 64  # may stand in a run of that case; letters without case have both
INSIDE = 128  # a byte after the first of its character

INVALID = ord("!")  # a byte that is not UTF-8 is classed as this punctuation mark is


@inline
def decode(text: Array, at: int, end: int) -> tuple[int, int]:
    """The code point at `at` and its size in bytes; (INVALID, 1) for a byte that starts none."""
    word = load_bytes(text, at, 4)
    if not word & 0x80:
        return word & 0x7F, 1
    if word & 0xC0E0 == 0x80C0:
        code, size = (word & 0x1F) << 6 | word >> 8 & 0x3F, 2
        valid = code >= 0x80
    elif word & 0xC0C0F0 == 0x8080E0:
        code, size = (word & 0x0F) << 12 | word >> 2 & 0xFC0 | word >> 16 & 0x3F, 3
        valid = code >= 0x800 and code & 0xF800 != 0xD800
    else:
        code = (word & 7) << 18 | word << 4 & 0x3F000 | word >> 10 & 0xFC0 | word >> 24 & 0x3F
        size = 4
        valid = word & 0xC0C0C0F8 == 0x808080F0 and 0x10000 <= code <= 0x10FFFF
    if valid and at + size <= end:
        return code, size
    return INVALID, 1


@inline
def _within(byte: int, first: int, last: int) -> bool:
    """In bytes, of which a vector holds the most."""
    return bool(np.uint8(byte - first & 0xFF) <= np.uint8(last - first))


@inline
def _classify_bytes(text: Array, start: int, end: int, table: Array, classes: Array) -> None:
    """Class each byte as if it stood alone, in whole vectors.

    Vector code has no lookup, but every table treats the characters of these ranges alike.
    """
    control, tab, feed, carriage = table[0], table[9], table[10], table[13]
    blank, symbol, digit = table[0x20], table[INVALID], table[0x30]
    upper, lower = table[0x41], table[0x61]
    for at in range(start, start + ((end - start + STRIDE - 1) & -STRIDE)):
        byte = item(text, at)
        flags = control if _within(byte, 0, 0x1F) | (byte == 0x7F) else symbol
        flags = tab if _within(byte, 9, 12) else flags
        flags = feed if byte == 10 else flags
        flags = carriage if byte == 13 else flags
        flags = blank if byte == 0x20 else flags
        flags = digit if _within(byte, 0x30, 0x39) else flags
        flags = upper if _within(byte, 0x41, 0x5A) else flags
        put(classes, at, lower if _within(byte, 0x61, 0x7A) else flags)


@inline
def first_bytes(text: Array, at: int, end: int) -> int:
    """Of the next WINDOW bytes before `end`, a bit for each that may start a longer character."""
    wanted = WHOLE_WINDOW >> max(at + WINDOW - end, 0)
    return flag_bits(text, at, 0x80) & flag_bits(text, at, 0x40) & wanted


@inline
def classify(text: Array, start: int, end: int, table: Array, classes: Array) -> None:
    """Give each byte of a text its character's flags from `table`, and its end none."""
    _classify_bytes(text, start, end, table, classes)
    for window in range(start, end, WINDOW):
        firsts = first_bytes(text, window, end)
        while firsts:
            at, firsts = window + lowest_bit(firsts), firsts & (firsts - 1)
            code, size = decode(text, at, end)
            flags = item(table, code)
            for step in (min(size - 1, 1), size >> 1, size - 1):  # cheaper than a branch on size
                put(classes, at + step, flags | INSIDE)
            put(classes, at, flags)
    classes[end] = 0


@inline
def run_end(classes: Array, at: int, flags: int) -> int:
    """The end of the run of characters, possibly empty, that have one of the flags."""
    step = flagged(classes, at, flags)
    while step == STRIDE:
        at += STRIDE
        step = flagged(classes, at, flags)
    return at + step


@inline
def next_character(classes: Array, at: int) -> int:
    return at + 1 + flagged(classes, at + 1, INSIDE)


@inline
def previous_character(classes: Array, at: int) -> int:
    at -= 1
    while item(classes, at) & INSIDE:
        at -= 1
    return at
