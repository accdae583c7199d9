"""Finding where any of many lines may start in a text, with a Bloom filter of their openings."""

from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import SALT, SPREAD, fold, item, load_bytes, put

OPENING = 24  # bytes


@inline
def _signature(bloom: Array, text: Array, at: int) -> tuple[int, int]:
    """The item of the filter, and the three bits in it, that stand for the opening at `at`."""
    mixed = fold(load_bytes(text, at, 8) ^ SALT, load_bytes(text, at + 8, 8) ^ SPREAD)
    mixed = fold(mixed ^ load_bytes(text, at + 16, 8), SPREAD)
    bits = 1 << (mixed >> 40 & 31) | 1 << 31 << (mixed >> 45 & 31) | 1 << 15 << (mixed >> 50 & 31)
    return mixed & (len(bloom) - 1), bits


@kernel
def mark_openings(bloom: Array, text: Array, size: int) -> None:
    """Enter openings that lie end to end into an int64 filter whose length is a power of two."""
    for at in range(0, size, OPENING):
        place, bits = _signature(bloom, text, at)
        put(bloom, place, item(bloom, place) | bits)


@kernel
def find_openings(bloom: Array, text: Array, size: int, found: Array) -> int:
    """Write every offset where an opening is, and a few where none is; return their number."""
    count = 0
    for at in range(size - OPENING + 1):
        place, bits = _signature(bloom, text, at)
        if item(bloom, place) & bits == bits:
            put(found, count, at)
            count += 1
    return count
