"""Finding which of many lines occur in a text."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from bpetools.kernels.machine import padded
from bpetools.kernels.search import OPENING, find_openings, mark_openings
from bpetools.pretokenize.unicode import as_text

_SHORTEST = 20  # characters: shorter lines coincide by chance


def _long_enough(line: bytes) -> bool:
    return len(line) >= 4 * _SHORTEST or (len(line) >= OPENING and len(as_text(line)) >= _SHORTEST)


class _Alike:
    """Lines with one opening, in order, so that those which start a stretch of text are near it."""

    def __init__(self, owned: Iterable[tuple[str, bytes]]) -> None:
        self.owners: dict[bytes, set[str]] = defaultdict(set)
        for name, line in owned:
            self.owners[line].add(name)
        self.lines, self.longest = sorted(self.owners), max(map(len, self.owners), default=0)
        self.prefixes: list[int] = []  # for each line, the longest other that starts it, or -1
        for number, line in enumerate(self.lines):
            self.prefixes.append(self._starting(line, number - 1))

    def _starting(self, text: bytes, number: int) -> int:
        """The longest line that starts a text, given the last line that sorts before it; or -1."""
        while number >= 0 and not text.startswith(self.lines[number]):
            number = self.prefixes[number]
        return number

    def at(self, data: bytes, start: int) -> Iterator[bytes]:
        """The lines that stand at a place, the longest first."""
        text = data[start : start + self.longest]
        number = self._starting(text, bisect.bisect_right(self.lines, text) - 1)
        while number >= 0:
            yield self.lines[number]
            number = self.prefixes[number]


class SoughtLines:
    """The evaluation's lines by their openings. Few are ever met, so they are sorted only then."""

    def __init__(self, texts: Mapping[str, Iterable[bytes]]) -> None:
        self.texts = {
            name: list(map(bytes.strip, b"\n".join(documents).split(b"\n")))
            for name, documents in texts.items()
        }
        self.lines = list(chain(*self.texts.values()))
        self.names = list(chain(*([name] * len(own) for name, own in self.texts.items())))
        openings = [line[:OPENING] for line in self.lines]
        hashes = np.fromiter(map(hash, openings), np.int64, len(openings))
        self.order = hashes.argsort()
        self.hashes, self.met = hashes[self.order], dict[bytes, _Alike]()
        self.openings = {opening for opening in openings if len(opening) == OPENING}
        self.bloom = np.zeros(1 << len(self.openings).bit_length(), np.int64)
        mark_openings(self.bloom, padded(b"".join(self.openings)), OPENING * len(self.openings))

    def count(self, name: str) -> int:
        """Of a text's distinct lines that are looked for."""
        return sum(map(_long_enough, set(self.texts[name])))

    def _alike(self, opening: bytes) -> _Alike:
        if opening not in self.met:
            first = self.hashes.searchsorted(hash(opening))
            last = self.hashes.searchsorted(hash(opening), "right")
            owned = ((self.names[at], self.lines[at]) for at in self.order[first:last].tolist())
            self.met[opening] = _Alike(one for one in owned if _long_enough(one[1]))
        return self.met[opening]

    def within(self, data: bytes) -> set[tuple[str, bytes]]:
        places, found = np.empty(len(data) + 1, np.int32), dict[bytes, set[str]]()
        count = find_openings(self.bloom, padded(data), len(data), places)
        for at in places[:count].tolist():
            if (opening := data[at : at + OPENING]) in self.openings:
                for line in (alike := self._alike(opening)).at(data, at):
                    if line in found:  # and so are those that start it
                        break
                    found[line] = alike.owners[line]
        return {(name, line) for line, names in found.items() for name in names}
