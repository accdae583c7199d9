"""Counts, sizes and shares as people write them."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from bpetools.errors import BpeToolsError, check_integer

_QUANTITY = re.compile(r"\+?([\d.][\d.,_'’\s]*?)(?:[eE]([+-]?\d{1,3}))?\s*([a-zA-Z%]*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,'’\s])(?:\d{2,3}\1)*\d{3}(?:\.\d*)?")  # also 1,00,000
_DOTTED = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+")
_PLAIN = re.compile(r"\d+(?:_\d+)*(?:\.\d*)?|\.\d+")
_MAX_CHARACTERS = 100

_COUNT_UNITS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "t": 10**12}
_BYTE_UNITS = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgtp", 1)
    for ending, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}
_SHARE_UNITS = {"": Fraction(1), "%": Fraction(1, 100)}


def parse_count(value: object) -> int:
    """A whole number that is not negative: 1000, "1,000", "1_000", "1e6", "32k" or "1M"."""
    number, unit = _number_and_unit(value)
    if number is None or unit not in _COUNT_UNITS or (number * _COUNT_UNITS[unit]).denominator > 1:
        raise _invalid_quantity(
            value, "a count", "a whole number such as 32000, 32,000, 32k or 1e6"
        )
    return int(number * _COUNT_UNITS[unit])


def check_count(setting: str, value: object, least: int) -> int:
    """An argument that is a count of at least `least`. It may be written as in a flag: "32k"."""
    if isinstance(value, str) or (isinstance(value, float) and value.is_integer()):
        try:
            value = parse_count(value)
        except BpeToolsError as error:
            raise BpeToolsError(f"{setting}: {error}") from error
    return check_integer(setting, value, least)


def parse_bytes(value: object) -> int:
    """A number of bytes: 1000, "50MB" (powers of 1,000) or "2GiB" (powers of 1,024)."""
    number, unit = _number_and_unit(value)
    if number is None or unit not in _BYTE_UNITS or (_BYTE_UNITS[unit] == 1 and number % 1):
        raise _invalid_quantity(
            value, "a size", "bytes as a whole number, or with a unit as in 50MB or 2GiB"
        )
    return int(number * _BYTE_UNITS[unit])


def written_bytes(size: int) -> str:
    """Format a size exactly, in a form that `parse_bytes` reads: 1500000 is `1500kB`."""
    for unit in ("TB", "GB", "MB", "kB"):
        count, remainder = divmod(size, _BYTE_UNITS[unit.lower()])
        if remainder == 0:
            return f"{count}{unit}"
    return f"{size}B"


def parse_share(value: object) -> float:
    """A share that is not negative: 0.9 or "90%". It may exceed 1, as shares are relative."""
    written = value
    if isinstance(value, str) and re.fullmatch(r"0,\d+|\d+,\d{1,2}", value.strip().rstrip("% ")):
        written = value.replace(",", ".")  # these commas cannot be separating thousands
    number, unit = _number_and_unit(written, dots_may_group=False)
    if number is None or unit not in _SHARE_UNITS or number > 1e300:
        raise _invalid_quantity(
            value, "a share", "a number such as 0.9, or a percentage such as 90%"
        )
    return float(number * _SHARE_UNITS[unit])


def as_share(setting: str, value: Any) -> Any:
    """An argument that may be written as in a flag, such as "90%". Others are left as they are."""
    try:
        return parse_share(value) if isinstance(value, str) else value
    except BpeToolsError as error:
        raise BpeToolsError(f"{setting}: {error}") from error


def _number_and_unit(value: object, dots_may_group: bool = True) -> tuple[Fraction | None, str]:
    """Split a value into an exact number and a unit. The number is None if invalid or negative."""
    if isinstance(value, bool) or not isinstance(value, str | Real | Decimal):
        return None, ""
    if isinstance(value, Integral) or (isinstance(value, float) and value.is_integer()):
        return (Fraction(int(value)) if int(value) >= 0 else None), ""
    text = str(value).strip()
    match = _QUANTITY.fullmatch(text) if len(text) <= _MAX_CHARACTERS else None
    if match is None:
        return None, ""
    digits, exponent, unit = match.groups()
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    elif isinstance(value, str) and dots_may_group and not exponent and _DOTTED.fullmatch(digits):
        if digits.count(".") == 1:
            raise BpeToolsError(
                f'"{text}" is ambiguous, as the point may mark decimals or thousands: '
                "write the number in full, without it"
            )
        digits = digits.replace(".", "")
    if not _PLAIN.fullmatch(digits):
        return None, ""
    return Fraction(Decimal(f"{digits}e{exponent or 0}")), unit.lower()


def _invalid_quantity(value: object, what: str, advice: str) -> BpeToolsError:
    return BpeToolsError(f'"{value!s:.60}" is not {what}: write {advice}')
