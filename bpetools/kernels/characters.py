"""UTF-8 bytes to characters, and characters to the classes that patterns test."""

from bpetools.kernels.jit import Array, inline
from bpetools.kernels.machine import STRIDE, flagged, item, load_bytes, put

# A character has exactly one of these four flags; the end of the text has none.
LETTER, NUMBER, SPACE, OTHER = 1, 2, 4, 8
KIND = LETTER | NUMBER | SPACE | OTHER
NEWLINE = 16  # CR or LF
UPPER, LOWER = 32, 64  # may stand in a run of that case; letters without case have both
INSIDE = 128  # a byte after the first of its character

INVALID = ord("!")  # a byte that is not UTF-8 is classed as this punctuation mark is
_HIGH_BITS = -0x7F7F7F7F7F7F7F80  # the top bit of each of eight bytes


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
def classify(text: Array, start: int, end: int, table: Array, classes: Array) -> None:
    """Give each byte of a text its character's flags from `table`, and its end none."""
    at = start
    while at < end:
        word = load_bytes(text, at, 8)
        if not word & _HIGH_BITS:
            for step in range(8):
                put(classes, at + step, item(table, word >> 8 * step & 0x7F))
            at += 8
        else:
            code, size = decode(text, at, end)
            flags = item(table, code)
            put(classes, at, flags)
            for step in range(1, 4):  # writing too many is cheaper than a branch on the size
                put(classes, at + step, flags | INSIDE)
            at += size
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
