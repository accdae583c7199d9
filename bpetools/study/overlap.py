"""Looking through training text for evaluation lines, and at its Unicode normal form."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bpetools.kernels.machine import padded
from bpetools.kernels.search import OPENING, find_openings, mark_openings
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.unicode import as_text, normalize
from bpetools.study.evaluation import shelved
from bpetools.study.sources import Input, Reader
from bpetools.study.work import Desk, Shelf, Workshop, key_of

_FORM_SAMPLE = 1 << 18  # bytes
_CARRIED = 1 << 13  # bytes of an unfinished document that are searched again with its next part
_SHORTEST = 20  # characters: shorter lines coincide by chance


class Survey(NamedTuple):
    """What was seen in one source."""

    found: dict[str, int]  # for each evaluation text, how many of its distinct lines are there
    denormalized: float | None  # see `denormalized_share`


def denormalized_share(data: bytes) -> float | None:
    """The share of a sample's non-ASCII words that are not in NFC; None if it has few."""
    words = [word for word in as_text(data[:_FORM_SAMPLE]).split() if not word.isascii()]
    counts = Counter(words)
    changed = sum(count for word, count in counts.items() if normalize(word, ["nfc"]) != word)
    return changed / len(words) if len(words) >= 10 else None


class _Lines:
    """The evaluation's lines, by their first bytes."""

    def __init__(self, texts: Mapping[str, Iterable[bytes]]) -> None:
        self.by_opening: dict[bytes, list[tuple[str, bytes]]] = defaultdict(list)
        for name, documents in texts.items():
            for line in {line.strip() for document in documents for line in document.split(b"\n")}:
                if len(line) >= 4 * _SHORTEST or (
                    len(line) >= OPENING and len(as_text(line)) >= _SHORTEST
                ):
                    self.by_opening[line[:OPENING]].append((name, line))
        self.bloom = np.zeros(1 << len(self.by_opening).bit_length(), np.int64)
        mark_openings(self.bloom, padded(b"".join(self.by_opening)), OPENING * len(self.by_opening))

    def within(self, data: bytes) -> set[tuple[str, bytes]]:
        places = np.empty(len(data) + 1, np.int32)
        count = find_openings(self.bloom, padded(data), len(data), places)
        return {
            entry
            for at in places[:count].tolist()
            for entry in self.by_opening.get(data[at : at + OPENING], ())
            if data.startswith(entry[1], at)
        }


@functools.lru_cache(maxsize=1)
def _lines(shelf: Shelf, evaluation: str) -> _Lines:
    named = shelved(shelf, evaluation).named()
    return _Lines({name: text.batch.documents() for name, (text, _) in named.items()})


def _survey(desk: Desk, task: tuple[str, Reader, str]) -> dict[str, Any]:
    key, reader, evaluation = task

    def look() -> dict[str, Any]:
        found: set[tuple[str, bytes]] = set()
        carried = sample = b""
        for batch in reader.read():
            if batch.weights is not None:  # a table of counts has no lines
                break
            data = carried + batch.data
            found |= _lines(desk.shelf, evaluation).within(data)
            carried = data[-_CARRIED:] if batch.unfinished else b""
            sample = sample or b" ".join(batch.documents())[:_FORM_SAMPLE]
        lines = sorted((name, key_of(line.hex())) for name, line in found)
        return {"lines": lines, "denormalized": denormalized_share(sample)}

    return dict(desk.shelf.remembered(f"surveys/{key_of(key, reader.identity, evaluation)}", look))


def survey_sources(
    shop: Workshop, inputs: Mapping[str, Input], evaluation: str
) -> dict[str, Survey]:
    lines = Pretokenizer(("lines",))  # so that shards end where lines do
    tasks = [(name, reader) for name, source in inputs.items() for reader in source.shards(lines)]
    seen = shop.map(
        "Looking for evaluation lines",
        _survey,
        [(inputs[name].key, reader, evaluation) for name, reader in tasks],
    )
    found: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    forms: dict[str, float | None] = {}
    for (name, _), part in zip(tasks, seen, strict=True):
        found[name].update(map(tuple, part["lines"]))
        forms.setdefault(name, part["denormalized"])
    return {
        name: Survey(dict(Counter(text for text, _ in sorted(found[name]))), forms[name])
        for name in forms
    }
