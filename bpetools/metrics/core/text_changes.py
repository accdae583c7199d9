"""Ways in which real text departs from clean text: typos, case, Unicode form and accents."""

import functools
import itertools
import re
from collections.abc import Callable

import numpy as np

from bpetools.pretokenize.custom_regex import compile_pattern
from bpetools.pretokenize.normalizers import normal_batch
from bpetools.pretokenize.scripts import letter_table
from bpetools.pretokenize.unicode import as_bytes, as_text, code_points, normalize
from bpetools.text import Batch, batch_of

TYPO_RATE = 0.03

_DROP, _DOUBLE, _SWAP = range(3)
_ACCENTS = "\u0300-\u036f"  # the combining marks of Latin and Greek
# The vowel points of Hebrew with its cantillation marks, and those of Arabic.
_VOWEL_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u0652\u0670"
_LAST_ACCENTED_LETTER = 0x1FFF  # the end of the block Greek Extended


def _each_line(change: Callable[[str], str], lines: Batch) -> Batch:
    return batch_of([as_bytes(change(as_text(line))) for line in lines.documents()])


def _typos(lines: Batch, seed: int) -> Batch:
    """Each letter or mark may be dropped, doubled, or swapped with the next, with equal chances.

    One that cannot be swapped, because no untouched letter follows it, is dropped or doubled.
    """
    texts = list(map(as_text, lines.documents()))
    bounds = np.cumsum([0, *map(len, texts)])
    codes = code_points("".join(texts)).copy()
    generator = np.random.default_rng(seed)
    is_letter = letter_table()[codes]
    letters = np.flatnonzero(is_letter)
    places = letters[generator.random(len(letters)) < TYPO_RATE]
    kinds = generator.integers(3, size=len(places))
    other_kinds = generator.choice([_DROP, _DOUBLE], len(places))

    can_follow = np.append(is_letter, False)
    can_follow[bounds] = can_follow[places] = False
    kinds = np.where((kinds == _SWAP) & ~can_follow[places + 1], other_kinds, kinds)
    swapped = places[kinds == _SWAP]
    codes[swapped], codes[swapped + 1] = codes[swapped + 1], codes[swapped]
    copies = np.ones(len(codes), np.int64)
    copies[places[kinds == _DROP]] = 0
    copies[places[kinds == _DOUBLE]] = 2

    changed = codes.repeat(copies).astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    ends = np.append(0, copies.cumsum())[bounds].tolist()
    return batch_of([as_bytes(changed[start:end]) for start, end in itertools.pairwise(ends)])


@functools.cache
def _accent_remover() -> Callable[[str], str]:
    """For Latin, Greek, Arabic and Hebrew. In other scripts, writers do not leave marks out."""
    is_base = compile_pattern(r"[\p{Latin}\p{Greek}]").match
    characters = map(chr, range(_LAST_ACCENTED_LETTER + 1))
    letters = [letter for letter in characters if letter.isalpha() and is_base(letter)]
    bases = {letter: normalize(letter, ["nfd"])[0] for letter in letters}
    accented = "".join(letter for letter, base in bases.items() if base != letter)
    marks = re.compile(
        f"[{accented}][{_ACCENTS}]*|[{_VOWEL_POINTS}]|(?<=[{''.join(letters)}])[{_ACCENTS}]+"
    )
    return functools.partial(marks.sub, lambda match: bases.get(match[0][0], ""))


CHANGES: dict[str, Callable[[Batch, int], Batch]] = {  # from lines and a seed
    "typos": _typos,
    "upper": lambda lines, _: _each_line(str.upper, lines),
    "lower": lambda lines, _: _each_line(str.lower, lines),
    "nfc": lambda lines, _: normal_batch(lines, ["nfc"]),
    "nfd": lambda lines, _: normal_batch(lines, ["nfd"]),
    "no_accents": lambda lines, _: _each_line(_accent_remover(), lines),
}
