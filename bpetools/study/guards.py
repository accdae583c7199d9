"""Signs that a study's figures may mislead. Each yields rows of the `warnings` table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from bpetools.study.counting import Counts
from bpetools.study.evaluation import Evaluation
from bpetools.study.overlap import Survey, denormalized_share
from bpetools.study.plan import Run
from bpetools.study.schema import KEYS
from bpetools.text.parallel import ParallelSet

HEAVY = 10  # a source weighted up more than this many times

_FORM_GAP = 0.01
_WINDOW, _FEWEST_LINES, _SHIFTS = 100, 20, (-3, -2, -1, 1, 2, 3)

Row = dict[str, Any]


def _warning(kind: str, message: str, about: Mapping[str, Any] | None = None) -> Row:
    return {key: (about or {}).get(key) for key in KEYS.names} | {"kind": kind, "message": message}


def _some(items: Sequence[str], most: int = 5) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def _by(column: str, rows: Iterable[Row]) -> Iterable[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups.values()


def in_tables(tables: Mapping[str, pa.Table]) -> Iterator[Row]:
    for row in tables["tokenizers"].to_pylist():
        if row["actual_vocab_size"] < row["vocab_size"]:
            message = (
                f"{row['tokenizer']} ran out of pairs at {row['actual_vocab_size']:,} tokens, so "
                "its size was not reached"
            )
            yield _warning("size not reached", message, row)
    length = tables["length"]
    for rows in _by("tokenizer", length.filter(length["lossy"]).to_pylist()):
        message = (
            f"{rows[0]['tokenizer']} is lossy: it drops input or emits unknown tokens in "
            f"{_some([row['text'] for row in rows])}, where it looks cheaper than it is"
        )
        yield _warning("lossy", message, rows[0])
    mixes = tables["mixes"].to_pylist()
    for rows in _by("mix", (row for row in mixes if row["weight"] > HEAVY)):
        weights = {
            row["source"]: row["weight"] for row in sorted(rows, key=lambda row: -row["weight"])
        }
        heavy = _some([f"{source} ({weight:,.0f} times)" for source, weight in weights.items()])
        message = (
            f"{rows[0]['mix']} has sources weighted up many times, so words seen once there can "
            f"become tokens: {heavy}"
        )
        yield _warning("weighted up", message, {"mix": rows[0]["mix"]})
    for rows in _by("run", (row for row in mixes if row["dropped_words"])):
        words, size = (sum(row[key] for row in rows) for key in ("dropped_words", "dropped_bytes"))
        message = (
            f"{rows[0]['run']} was trained without {words:,} rare words ({size:,} bytes of text), "
            "dropped by min_count"
        )
        yield _warning("words dropped", message, rows[0])


def in_sources(counts: Mapping[str, Counts]) -> Iterator[Row]:
    for name, one in counts.items():
        if one.skipped:
            yield _warning(
                "records skipped",
                f"{name}: {one.skipped:,} records with null or missing text were skipped",
            )


def in_surveys(
    surveys: Mapping[str, Survey], evaluation: Evaluation, runs: Sequence[Run]
) -> Iterator[Row]:
    for source, survey in surveys.items():
        if survey.found:
            lines = _some([f"{count:,} of {name}" for name, count in survey.found.items()])
            yield _warning(
                "overlap",
                f"evaluation lines were found in the training text of {source}, which flatters its "
                f"tokenizers: {lines}",
            )
    if all(run.settings["normalizer"].lower().startswith("nf") for run in runs):
        return
    forms = {
        name: survey.denormalized
        for name, survey in surveys.items()
        if survey.denormalized is not None
    }
    differing = []
    for name, (text, language) in evaluation.named().items():
        # A text is compared with the source of its name, or else with the nearest of them all.
        theirs = (
            [forms[language or name]]
            if (language or name) in forms
            else []
            if language
            else list(forms.values())
        )
        ours = denormalized_share(b" ".join(text.batch.documents())) if theirs else None
        if (
            ours is not None
            and abs(ours - (nearest := min(theirs, key=lambda share: abs(share - ours))))
            > _FORM_GAP
        ):
            differing.append(f"{name} ({ours:.0%} against {nearest:.0%})")
    if differing:
        message = (
            "evaluation and training text differ in Unicode normal form; the share of words not in "
            f'NFC is, for {_some(differing)}. Set sweep.normalizer = "nfc" to even that out'
        )
        yield _warning("normal form", message)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.mean(), second - second.mean()
    spread = np.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum() / spread) if spread > 1e-9 else np.nan


def _misalignment(lengths: np.ndarray, reference: np.ndarray) -> str | None:
    """Where the lengths of lines follow the reference's better when shifted, or not at all."""
    for start in range(0, len(lengths) - _FEWEST_LINES + 1, _WINDOW // 2):
        ours, theirs = lengths[start : start + _WINDOW], reference[start : start + _WINDOW]
        for shift in _SHIFTS:
            shifted = _correlation(np.roll(ours, -shift)[3:-3], theirs[3:-3])
            if shifted > max(0.7, _correlation(ours, theirs) + 0.3):
                return f"shifted by {shift:+} near line {start + len(ours) // 2}"
    if len(lengths) >= _FEWEST_LINES and _correlation(lengths, reference) < 0.3:
        return "its lines' lengths do not follow the reference's"
    return None


def in_parallel(parallel: ParallelSet, reference: str) -> Iterator[Row]:
    if parallel.dropped:
        yield _warning(
            "lines dropped",
            f"{parallel.dropped:,} parallel lines were left out of every language, being empty in "
            "one",
        )
    lengths = {name: np.log(list(map(len, lines))) for name, lines in parallel.lines.items()}
    signs = {name: _misalignment(ours, lengths[reference]) for name, ours in lengths.items()}
    if suspects := [f"{name} ({sign})" for name, sign in signs.items() if sign]:
        yield _warning(
            "misaligned", f"parallel text looks misaligned with {reference}: {_some(suspects)}"
        )
