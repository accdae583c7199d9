"""Looking through training text for evaluation lines, and at its Unicode normal form."""

import bisect
import functools
import json
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np

from bpetools.kernels.machine import padded
from bpetools.kernels.search import OPENING, find_openings, mark_openings
from bpetools.notices import holding
from bpetools.pretokenize.normalizing import normal_batch
from bpetools.pretokenize.unicode import as_bytes, as_text
from bpetools.study.execution.cache import WorkCache, key_of
from bpetools.study.execution.runner import Runner, TaskContext
from bpetools.study.inputs.counting import Request
from bpetools.study.inputs.evaluation import stored_evaluation
from bpetools.study.inputs.sources import Reader
from bpetools.text import Batch, batch_of

_FORM_SAMPLE = 1 << 18  # bytes
_CARRIED = 1 << 13  # bytes of an unfinished document that are searched again with its next part
_SHORTEST = 20  # characters: shorter lines coincide by chance
_EXAMPLES, _SHOWN = 3, 50  # lines that a warning quotes, and the characters of each

_indexing = threading.Lock()


class Found(NamedTuple):
    """The lines of one evaluation text that a source has."""

    lines: int  # distinct ones
    among: int  # of the text's distinct lines that are long enough to be looked for
    examples: list[str]


class Survey(NamedTuple):
    """What was seen in one source."""

    found: dict[str, Found]  # by evaluation text
    denormalized: float | None  # see `denormalized_share`


def denormalized_share(data: bytes) -> float | None:
    """The share of a sample's non-ASCII words that are not in NFC; None if it has few."""
    words = list(filterfalse(str.isascii, as_text(data[:_FORM_SAMPLE]).split()))
    if len(words) < 10:
        return None
    whole = as_bytes("\n".join(words))
    normal = normal_batch(batch_of([whole]), ["nfc"]).data
    return (
        sum(map(bytes.__ne__, whole.split(b"\n"), normal.split(b"\n"))) / len(words)
        if normal != whole
        else 0.0
    )


def _long_enough(line: bytes) -> bool:
    return len(line) >= 4 * _SHORTEST or (len(line) >= OPENING and len(as_text(line)) >= _SHORTEST)


class _Alike:
    """Lines with one opening, in order, so that those which start a stretch of text are near it."""

    def __init__(self, owned: Iterable[tuple[str, bytes]]) -> None:
        self.owners: dict[bytes, list[str]] = defaultdict(list)
        for name, line in owned:
            self.owners[line].append(name)
        self.lines, self.longest = sorted(self.owners), max(map(len, self.owners))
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


class _Lines:
    """The evaluation's lines by their openings. Few are ever met, so they are sorted only then."""

    def __init__(self, texts: Mapping[str, Iterable[bytes]]) -> None:
        self.openings: dict[bytes, list[tuple[str, bytes]]] = defaultdict(list)
        self.met: dict[bytes, _Alike] = {}
        self.counts: dict[str, int] = {}
        for name, documents in texts.items():
            lines = set(map(bytes.strip, b"\n".join(documents).split(b"\n")))
            self.counts[name] = len(long := list(filter(_long_enough, lines)))
            for line in long:
                self.openings[line[:OPENING]].append((name, line))
        self.bloom = np.zeros(1 << len(self.openings).bit_length(), np.int64)
        mark_openings(self.bloom, padded(b"".join(self.openings)), OPENING * len(self.openings))

    def within(self, data: bytes) -> set[tuple[str, bytes]]:
        places, found = np.empty(len(data) + 1, np.int32), dict[bytes, list[str]]()
        count = find_openings(self.bloom, padded(data), len(data), places)
        for at in places[:count].tolist():
            if (opening := data[at : at + OPENING]) in self.openings:
                if opening not in self.met:
                    self.met[opening] = _Alike(self.openings[opening])
                for line in self.met[opening].at(data, at):
                    if line in found:  # and so are those that start it
                        break
                    found[line] = self.met[opening].owners[line]
        return {(name, line) for line, names in found.items() for name in names}


def _lines(cache: WorkCache, evaluation: str) -> _Lines:
    with _indexing:  # or else every thread would build the same index
        return _indexed(cache, evaluation)


@functools.lru_cache(maxsize=1)
def _indexed(cache: WorkCache, evaluation: str) -> _Lines:
    named = stored_evaluation(cache, evaluation).named()
    return _Lines({name: text.batch.documents() for name, (text, _) in named.items()})


def _found(lines: _Lines, found: set[tuple[str, bytes]]) -> dict[str, Any]:
    listed = sorted(
        (name, key_of(line.hex()), line[: 4 * _SHOWN].decode(errors="ignore")[:_SHOWN])
        for name, line in found
    )
    return {"lines": listed, "among": {name: lines.counts[name] for name, _ in found}}


class Surveyor(NamedTuple):
    """Looks through a source's text as it passes, and leaves what it saw in the cache."""

    source: str  # its key
    evaluation: str

    def entry(self, reader: Reader) -> str:
        return f"surveys/{key_of(self.source, reader.identity, self.evaluation)}"

    def watch(
        self, cache: WorkCache, reader: Reader, entry: dict[str, bytes] | None = None
    ) -> Iterator[Batch]:
        """The reader's batches. Once they end, `entry` is filled as the cache's is."""
        found: set[tuple[str, bytes]] = set()
        head = tail = carried = sample = b""
        lines = _Lines({})
        for batch in reader.read():
            if batch.weights is None:  # a table of counts has no lines
                data, lines = carried + batch.data, _lines(cache, self.evaluation)
                found |= lines.within(data)
                head, tail = (head + batch.data[:_CARRIED])[:_CARRIED], data[-_CARRIED:]
                carried = tail if batch.unfinished else b""
                sample = sample or b" ".join(batch.documents())[:_FORM_SAMPLE]
            yield batch
        seen = _found(lines, found) | {"denormalized": denormalized_share(sample)}
        entry = {} if entry is None else entry
        entry |= {"seen": json.dumps(seen).encode(), "head": head, "tail": tail}
        cache.put(self.entry(reader), entry)


def _survey(context: TaskContext, task: tuple[Surveyor, Reader]) -> dict[str, bytes]:
    """The text is read only if counting has not just read it, as when its counts were cached."""
    surveyor, reader = task
    if entry := context.cache.get(surveyor.entry(reader)):
        return entry
    with holding():  # counting has raised them
        deque(surveyor.watch(context.cache, reader, entry := {}), 0)
    return entry


def survey_sources(
    runner: Runner, requests: Mapping[str, Request], evaluation: str
) -> dict[str, Survey]:
    """`requests` are those by which each source was counted, and so give the same shards."""
    tasks = [
        (name, Surveyor(one.source.key, evaluation), reader)
        for name, one in requests.items()
        for reader in one.source.shards(one.pretokenizer)
    ]
    entries = runner.map("Looking for evaluation lines", _survey, [task[1:] for task in tasks])
    found: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    forms: dict[str, float | None] = {}
    among: dict[str, int] = {}
    tails: dict[tuple[str, int | None], bytes] = {}
    for (name, _, reader), entry in zip(tasks, entries, strict=True):
        parts = [json.loads(entry["seen"])]
        if tail := tails.get((name, reader.file)):  # a shard may end in the middle of a line
            lines = _lines(runner.context.cache, evaluation)
            parts.append(_found(lines, lines.within(tail + entry["head"])))
        tails[name, reader.file] = entry["tail"]
        forms.setdefault(name, parts[0]["denormalized"])
        for part in parts:
            found[name].update(map(tuple, part["lines"]))
            among |= part["among"]
    return {name: Survey(_by_text(found[name], among), forms[name]) for name in forms}


def _by_text(lines: set[tuple[str, ...]], among: Mapping[str, int]) -> dict[str, Found]:
    """The examples are the first by hash, which is a fair sample of the lines."""
    starts = defaultdict(list)
    for text, _, start in sorted(lines):
        starts[text].append(start)
    return {text: Found(len(some), among[text], some[:_EXAMPLES]) for text, some in starts.items()}
