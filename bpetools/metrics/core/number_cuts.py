"""The runs of digits in a text, and where tokens cut them."""

import functools
from typing import NamedTuple

import numpy as np

from bpetools.pretokenize.unicode import as_text, code_points, table_of
from bpetools.text import Batch
from bpetools.tokenizer.encoded import EncodedBatch

INSIDE_A_DIGIT = 0  # the place of a cut between the bytes of one digit

_ESCAPED_BYTES = range(0xDC80, 0xDD00)  # `as_text` keeps each invalid byte as one of these


@functools.cache
def _digit_table() -> np.ndarray:
    return table_of({"Nd": 1}, 0).astype(bool)


def _digit_spans(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Where each decimal digit, of any script, starts and ends in bytes."""
    codes = code_points(as_text(data))
    digits = np.flatnonzero(_digit_table()[codes])
    if len(codes) == len(data):
        return digits, digits + 1
    widths = 1 + (codes >= 0x80).astype(np.int8) + (codes >= 0x800) + (codes >= 0x10000)
    widths[(codes >= _ESCAPED_BYTES.start) & (codes < _ESCAPED_BYTES.stop)] = 1
    ends = widths.cumsum(dtype=np.int64)[digits]
    return ends - widths[digits], ends


class Numbers(NamedTuple):
    """The runs of digits in some documents. Offsets are in bytes from the start of the batch."""

    starts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray  # in digits
    digit_starts: np.ndarray  # of every digit

    @classmethod
    def of(cls, batch: Batch) -> "Numbers":
        starts, ends = _digit_spans(batch.data)
        is_first = np.isin(starts, batch.offsets)
        is_first[:1] = True
        is_first[1:] |= starts[1:] != ends[:-1]
        firsts = np.flatnonzero(is_first)
        lengths = np.diff(firsts, append=len(starts))
        return cls(starts[firsts], ends[firsts + lengths - 1], lengths, starts)


class NumberCuts(NamedTuple):
    """Each token boundary that lies inside a number."""

    numbers: np.ndarray  # the index of that number
    places: np.ndarray  # how many of its digits follow the cut, or INSIDE_A_DIGIT
    bytes_after: np.ndarray


def token_boundaries(batch: Batch, ends: EncodedBatch) -> np.ndarray:
    """Where tokens end, from the start of the batch."""
    return ends.ids + np.repeat(batch.offsets[:-1], ends.lengths)


def cuts_in(numbers: Numbers, boundaries: np.ndarray) -> NumberCuts:
    """`boundaries` ascend, but may repeat, as a token may have no text of its own."""
    boundaries = boundaries[np.diff(boundaries, prepend=-1) > 0]
    firsts = boundaries.searchsorted(numbers.starts, "right")
    counts = boundaries.searchsorted(numbers.ends) - firsts
    owners = np.arange(len(counts)).repeat(counts)
    cuts = boundaries[np.arange(len(owners)) + (firsts + counts - counts.cumsum())[owners]]
    next_digits = numbers.digit_starts.searchsorted(cuts)
    is_between = numbers.digit_starts.take(next_digits, mode="clip") == cuts
    places = np.where(is_between, numbers.lengths.cumsum()[owners] - next_digits, INSIDE_A_DIGIT)
    return NumberCuts(owners, places, numbers.ends[owners] - cuts)
