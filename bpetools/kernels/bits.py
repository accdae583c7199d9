"""Sets of places as the bits of an integer."""

from bpetools.kernels.jit import Array, inline
from bpetools.kernels.machine import count_bits, lowest_bit, put

WINDOW = 63  # places: their bits fit a positive int64
WHOLE_WINDOW = (1 << WINDOW) - 1
STRAYS = 8  # the room that `list_bits` needs after the last place


@inline
def list_bits(places: Array, count: int, window: int, bits: int) -> int:
    """Write the places of a window's bits after `count` others, and count them all.

    They are written several at a time, as the end of a loop over each would be mispredicted.

    >>> import numpy as np
    >>> from bpetools.kernels.jit import call
    >>> places = np.zeros(4 + STRAYS, np.int32)
    >>> places[: call(list_bits, places, 1, 100, 0b10011)].tolist()
    [0, 100, 101, 104]
    """
    total = count + count_bits(bits)
    while count < total:
        for step in range(STRAYS):
            put(places, count + step, window + lowest_bit(bits))
            bits &= bits - 1
        count += STRAYS
    return total
