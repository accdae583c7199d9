"""Constraints on the merging algorithms: whole characters, and reserved numbers."""

from itertools import pairwise
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.kernels.training.pair_index import FOLLOWS, STRAY
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import batch_of
from bpetools.text.quantities import check_count

MAX_RESERVED_DIGITS = 5

# In UTF-8, a character of several bytes is one lead byte and then continuation bytes.
_LEAD_BYTES = range(0xC2, 0xF5)
_CONTINUATION_BYTES = range(0x80, 0xC0)


def missing_bytes(text: bytes) -> int:
    """How many more bytes a token needs to complete its character; 0 if it is whole characters.

    A lone continuation byte gives `FOLLOWS`. Any other token that is not the start of exactly one
    character gives `STRAY`.

    >>> [missing_bytes(text) for text in ("a中".encode(), "中".encode()[:1], "中".encode()[:2])]
    [0, 2, 1]
    """
    if len(text) == 1 and text[0] in _CONTINUATION_BYTES:
        return FOLLOWS
    if text.decode(errors="ignore").encode() == text:
        return 0
    if text[0] >= 0xF0:
        character_bytes = 4
    elif text[0] >= 0xE0:
        character_bytes = 3
    else:
        character_bytes = 2
    well_formed = text[0] in _LEAD_BYTES and all(byte in _CONTINUATION_BYTES for byte in text[1:])
    if well_formed and len(text) < character_bytes:
        return character_bytes - len(text)
    return STRAY


def check_digits(digits: Any) -> int:
    """Check the value of `reserve_numbers`."""
    digits = check_count("reserve_numbers", digits, 0)
    if digits > MAX_RESERVED_DIGITS:
        raise BpeToolsError(
            f"reserve_numbers is a number of digits, up to {MAX_RESERVED_DIGITS}, not {digits}"
        )
    return int(digits)


def reserved_merges(digits: int) -> int:
    """How many merges it takes to make a token of every string of up to `digits` digits."""
    return sum(10**length for length in range(2, digits + 1))


def check_reserved(
    splitting: Pretokenizer, digits: int, max_token_length: int | None, merges: int
) -> None:
    """Raise an error if the reserved numbers could never be used, or do not fit in the size."""
    reserved = reserved_merges(digits)
    if not reserved:
        return
    bounds = splitting.split(batch_of([b"1" * digits]), allow_special=False).bounds
    if bounds[-1] - bounds[-2] < digits:
        raise BpeToolsError(
            f"reserve_numbers: numbers of {digits} digits are cut before any merge, under the "
            f'pattern {splitting.name:.60} and digits "{splitting.digits}"'
        )
    if max_token_length is not None and max_token_length < digits:
        raise BpeToolsError(
            f"reserve_numbers is more than the max_token_length of {max_token_length}"
        )
    if reserved > merges:
        raise BpeToolsError(
            f"reserve_numbers takes {reserved:,} merges, but the size leaves {merges:,}"
        )


def number_merges(
    digits: int, first_digit_ids: np.ndarray, later_digit_ids: np.ndarray, first_new_id: int
) -> np.ndarray:
    """The merges that make a token of every string of 2 to `digits` digits, shortest first.

    Each string is encoded with the merges so far, which leaves two tokens. Its merge joins those.

    first_digit_ids: the symbols of 0 to 9 at the start of a number.
    later_digit_ids: their symbols elsewhere, which differ only in WordPiece.
    """
    merged_ids: dict[tuple[int, int], int] = {}
    for length in range(2, digits + 1):
        for number in range(10**length):
            first, *rest = map(int, f"{number:0{length}}")
            tokens = [int(first_digit_ids[first]), *later_digit_ids[rest].tolist()]
            while len(tokens) > 2:
                token, position = min(
                    (merged_ids[pair], position)
                    for position, pair in enumerate(pairwise(tokens))
                    if pair in merged_ids
                )
                tokens[position : position + 2] = [token]
            merged_ids[tokens[0], tokens[1]] = first_new_id + len(merged_ids)
    return np.array(list(merged_ids), np.int64).reshape(-1, 2)
