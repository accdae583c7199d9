"""Surveying training text: which evaluation lines it contains, and whether it is in NFC."""

import functools
import hashlib
import json
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import filterfalse, islice
from typing import Any, NamedTuple

from bpetools.notices import holding
from bpetools.pretokenize.normalizers import normal_batch
from bpetools.pretokenize.unicode import as_bytes, as_text
from bpetools.study.execution.cache import WorkCache, key_of
from bpetools.study.execution.runner import Runner, TaskContext
from bpetools.study.guards.line_search import EvaluationLineIndex
from bpetools.study.inputs.source_counts import CountRequest
from bpetools.study.inputs.sources import Reader
from bpetools.study.inputs.stored_evaluation import stored_evaluation
from bpetools.text import Batch, batch_of

_NFC_SAMPLE_BYTES = 1 << 18
_MIN_NON_ASCII_WORDS = 10  # with fewer, a sample says too little about its normal form
_NON_ASCII_WORD = re.compile(r"[^\0-\x7f\s]\S*")  # matches once in each such word
# A line may cross the boundary between two batches or shards, so this much of the text next to a
# boundary is searched again.
_BOUNDARY_BYTES = 1 << 13
_EXAMPLE_LINES = 3  # how many lines a warning quotes
_EXAMPLE_CHARACTERS = 50  # and how much of each

_index_lock = threading.Lock()


class FoundLines(NamedTuple):
    """The lines of one evaluation text that occur in a source."""

    lines: int  # how many distinct lines occur
    among: int  # how many distinct lines were long enough to be searched for
    examples: list[str]


class Survey(NamedTuple):
    """The findings for one source."""

    overlaps: dict[str, FoundLines]  # by the name of the evaluation text
    denormalized: float | None  # see `denormalized_share`


def denormalized_share(data: bytes) -> float | None:
    """The share of non-ASCII words that are not in NFC, in a sample from the start of `data`.

    It is None if the sample has too few such words.
    """
    sample = data[:_NFC_SAMPLE_BYTES]
    text = as_text(sample)
    first_matches = list(islice(_NON_ASCII_WORD.finditer(text), _MIN_NON_ASCII_WORDS))
    if len(first_matches) < _MIN_NON_ASCII_WORDS:
        return None
    if _to_nfc(sample) == sample:
        return 0.0
    words = list(filterfalse(str.isascii, text.split()))
    joined = as_bytes("\n".join(words))  # so that one call normalizes all the words
    word_pairs = zip(joined.split(b"\n"), _to_nfc(joined).split(b"\n"), strict=True)
    return sum(original != normalized for original, normalized in word_pairs) / len(words)


def _to_nfc(data: bytes) -> bytes:
    return normal_batch(batch_of([data]), ["nfc"]).data


def _line_index(cache: WorkCache, evaluation: str) -> EvaluationLineIndex:
    with _index_lock:  # otherwise every thread would build the same index
        return _build_line_index(cache, evaluation)


@functools.lru_cache(maxsize=1)
def _build_line_index(cache: WorkCache, evaluation: str) -> EvaluationLineIndex:
    stored = stored_evaluation(cache, evaluation)
    texts = {}
    as_written = {}
    for name, text, language, of_set in stored.all_scored():
        texts[name] = text.batch
        if language and language in of_set.as_written:
            as_written[name] = of_set.as_written[language].batch
    return EvaluationLineIndex(texts, as_written)


def _describe_matches(
    index: EvaluationLineIndex, matches: set[tuple[str, bytes]]
) -> dict[str, Any]:
    """The matched lines as JSON values.

    "lines" has, for each line, the name of its text, its hash and an excerpt. "searchable" has,
    for each text with a match, the number of its lines that were searched for.
    """
    lines = sorted(
        (name, hashlib.sha256(line).hexdigest()[:32], _excerpt(line)) for name, line in matches
    )
    names = {name for name, _ in matches}
    searchable = {name: max(index.count_searchable(name), 1) for name in names}
    return {"lines": lines, "searchable": searchable}


def _excerpt(line: bytes) -> str:
    return line[: 4 * _EXAMPLE_CHARACTERS].decode(errors="ignore")[:_EXAMPLE_CHARACTERS]


class Surveyor(NamedTuple):
    """Surveys a source while it is read for counting, which saves reading it twice."""

    source_key: str
    evaluation: str  # the name of the evaluation text in the cache

    def entry_name(self, reader: Reader) -> str:
        return f"surveys/{key_of(self.source_key, reader.identity, self.evaluation)}"

    def watch(
        self, cache: WorkCache, reader: Reader, entry: dict[str, bytes] | None = None
    ) -> Iterator[Batch]:
        """Yield the batches of a shard. After the last one, store the findings in the cache.

        If `entry` is given, the findings are also put there.
        """
        index = EvaluationLineIndex({})
        matches: set[tuple[str, bytes]] = set()
        head = tail = b""  # the start and the end of the shard
        carried = b""  # the end of a document that continues in the next batch
        nfc_sample = b""
        for batch in reader.read():
            if batch.weights is None:  # a table of word counts has no lines
                index = _line_index(cache, self.evaluation)
                data = carried + batch.data
                matches |= index.find_in(data)
                head = (head + batch.data[:_BOUNDARY_BYTES])[:_BOUNDARY_BYTES]
                tail = data[-_BOUNDARY_BYTES:]
                carried = tail if batch.unfinished else b""
                if len(nfc_sample) < _NFC_SAMPLE_BYTES and len(batch.offsets) > 1:
                    nfc_sample += b" ".join(batch.documents())[:_NFC_SAMPLE_BYTES]
                    nfc_sample += b"" if batch.unfinished else b" "
            yield batch
        findings = _describe_matches(index, matches)
        findings["denormalized"] = denormalized_share(nfc_sample)
        if entry is None:
            entry = {}
        if not reader.is_part:  # no line crosses its ends, so the cache need not hold their text
            head = tail = b""
        entry.update(findings=json.dumps(findings).encode(), head=head, tail=tail)
        cache.put(self.entry_name(reader), entry)


def _survey_shard(context: TaskContext, task: tuple[Surveyor, Reader]) -> dict[str, bytes]:
    """The shard's cache entry, which counting has usually just written.

    The shard is read only if there is none, as when the word counts came from the cache.
    """
    surveyor, reader = task
    entry = context.cache.get(surveyor.entry_name(reader))
    if entry:
        return entry
    entry = {}
    with holding():  # counting has already raised the reader's warnings
        for _ in surveyor.watch(context.cache, reader, entry):
            pass
    return entry


def survey_sources(
    runner: Runner, requests: Mapping[str, CountRequest], evaluation: str
) -> dict[str, Survey]:
    """Survey each source.

    requests: those with which the sources were counted. They give the same shards, so the
        findings from counting can be reused.
    evaluation: the name of the evaluation text in the cache.
    """
    source_names = []
    tasks = []
    for name, request in requests.items():
        for reader in request.source.shards(request.pretokenizer):
            source_names.append(name)
            tasks.append((Surveyor(request.source.key, evaluation), reader))
    entries = runner.map("Looking for evaluation lines", _survey_shard, tasks)

    matched_lines: dict[str, set[tuple[str, ...]]] = defaultdict(set)  # by source
    denormalized: dict[str, float | None] = {}  # by source, from its first shard
    searchable: dict[str, int] = {}  # by evaluation text
    previous_tails: dict[tuple[str, int | None], bytes] = {}  # by source and file
    for name, (_, reader), entry in zip(source_names, tasks, entries, strict=True):
        shard_findings = json.loads(entry["findings"])
        denormalized.setdefault(name, shard_findings["denormalized"])
        all_findings = [shard_findings]
        previous_tail = previous_tails.get((name, reader.file_index))
        if previous_tail:  # the previous shard may have ended in the middle of a line
            index = _line_index(runner.context.cache, evaluation)
            boundary_matches = index.find_in(previous_tail + entry["head"])
            all_findings.append(_describe_matches(index, boundary_matches))
        previous_tails[name, reader.file_index] = entry["tail"]
        for findings in all_findings:
            matched_lines[name].update(map(tuple, findings["lines"]))
            searchable |= findings["searchable"]
    return {
        name: Survey(_group_by_text(matched_lines[name], searchable), share)
        for name, share in denormalized.items()
    }


def _group_by_text(
    lines: set[tuple[str, ...]], searchable: Mapping[str, int]
) -> dict[str, FoundLines]:
    """The examples are the lines with the lowest hashes, which makes them a random sample."""
    excerpts_by_text = defaultdict(list)
    for name, _, excerpt in sorted(lines):
        excerpts_by_text[name].append(excerpt)
    # A line may match both normalized and as written, so the count is capped.
    return {
        name: FoundLines(
            lines=min(len(excerpts), searchable[name]),
            among=searchable[name],
            examples=excerpts[:_EXAMPLE_LINES],
        )
        for name, excerpts in excerpts_by_text.items()
    }
