"""Unicode 16, fixed, so that pieces do not depend on the Python that makes them.

`categories.txt` has a line for each run of code points of one general category in the Unicode
Character Database 16.0.0. `python -m bpetools.pretokenize.unicode` prints it.
"""

import functools
import importlib
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

VERSION = "16.0.0"
CODE_POINTS = 0x110000
WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
METASPACE = "▁"  # how SentencePiece writes a space, and so reads as one

# The case pairs that are in Unicode 16 but not yet in Python 3.11's tables.
_NEW_CASES = {0x1C89: 0x1C8A, 0xA7CB: 0x264, 0xA7CC: 0xA7CD, 0xA7DA: 0xA7DB, 0xA7DC: 0x19B} | {
    code: code + 0x20 for code in range(0x10D50, 0x10D66)
}
_NEW_CAPITAL = re.compile("[\u1c89\ua7cb-\ua7dc\U00010d50-\U00010d65]")


@functools.cache
def database() -> Any:
    """A module like `unicodedata` that knows Unicode 16, and from Python 3.15 on more."""
    return importlib.import_module("unicodedata" if sys.version_info >= (3, 14) else "unicodedata2")


@functools.cache
def _runs() -> tuple[np.ndarray, list[str]]:
    fields = Path(__file__).with_name("categories.txt").read_text().split()
    return np.array([int(start, 16) for start in fields[::2]] + [CODE_POINTS]), fields[1::2]


def category(character: str) -> str:
    """A character's general category, such as `Lu`."""
    starts, categories = _runs()
    return categories[int(starts.searchsorted(ord(character), "right")) - 1]


def table_of(by_category: Mapping[str, int], default: int) -> np.ndarray:
    """A uint8 for each code point, chosen by its category (`Lu`) or else its major class (`L`)."""
    starts, categories = _runs()
    values = [by_category.get(name, by_category.get(name[0], default)) for name in categories]
    return np.repeat(np.array(values, np.uint8), np.diff(starts))


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _with_new_cases(text: str) -> str:
    return text if text.isascii() or not _NEW_CAPITAL.search(text) else text.translate(_NEW_CASES)


def _form(name: str) -> Callable[[str], str]:
    return lambda text: database().normalize(name, text)


NORMALIZERS: dict[str, Callable[[str], str]] = {
    "nfc": _form("NFC"),
    "nfkc": _form("NFKC"),
    "nfd": _form("NFD"),
    "nfkd": _form("NFKD"),
    "casefold": lambda text: _with_new_cases(text.casefold()),
    # Character by character, as Hugging Face has it: a final Σ is σ too.
    "lowercase": lambda text: _with_new_cases(text.replace("Σ", "σ").lower()),
    "metaspace": lambda text: text.replace(METASPACE, " "),
}


def normalize(text: str, normalizers: Iterable[str]) -> str:
    for name in normalizers:
        if text.isascii() or database().unidata_version == VERSION:
            text = NORMALIZERS[name](text)
        else:  # Unicode keeps old characters' forms stable, so only the new ones must be held out
            parts = _unassigned().split(text)
            parts[::2] = map(NORMALIZERS[name], parts[::2])
            text = "".join(parts)
    return text


@functools.cache
def _unassigned() -> re.Pattern[str]:
    """Captures a character that Unicode 16 does not have."""
    starts, categories = _runs()
    runs = zip(starts.tolist(), starts[1:].tolist(), categories, strict=False)
    ranges = (f"{chr(start)}-{chr(end - 1)}" for start, end, name in runs if name == "Cn")
    return re.compile(f"([{''.join(ranges)}])")


def as_text(data: bytes) -> str:
    """Decode, keeping each invalid byte as a surrogate that `as_bytes` turns back."""
    return data.decode("utf-8", "surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def list_categories() -> str:
    """The content of `categories.txt`, from the database."""
    names = [database().category(chr(code)) for code in range(CODE_POINTS)]
    starts = (code for code in range(CODE_POINTS) if not code or names[code] != names[code - 1])
    return "".join(f"{code:X} {names[code]}\n" for code in starts)


if __name__ == "__main__":
    sys.stdout.write(list_categories())
