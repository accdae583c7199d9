"""Warnings that are read from a study's tables, once it has been trained and scored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.texts import LOSSY, name_in_set
from bpetools.study.guards.warning_rows import percent, short_list, warning
from bpetools.training.parity import lopsided_warning

HEAVY = 10  # a source that is weighted up more than this many times gets a warning
_WHAT_RUNS_OUT = {"unigram": "seeds", "convex": "useful tokens", "convex-parity": "useful tokens"}


def in_tables(tables: Mapping[str, pa.Table]) -> Iterator[Row]:
    yield from _sizes_not_reached(tables["tokenizers"])
    yield from lost_input(tables)
    yield from _lopsided_parity(tables["parity_merges"])
    mixes = tables["mixes"].to_pylist()
    yield from _heavy_weights(mixes)
    yield from _dropped_words(mixes)


def lost_input(tables: Mapping[str, pa.Table]) -> Iterator[Row]:
    loses_input = pc.field("lost_share") > 0
    with_losses = tables["length"].filter(loses_input).to_pylist()
    in_other_sets = tables["inflation"].filter(loses_input & pc.field("parallel_set").is_valid())
    for row in in_other_sets.to_pylist():
        text = name_in_set(row["parallel_set"], row["language"])
        with_losses.append(row | {"text": text, "lossy": row["lost_share"] > LOSSY})
    for rows in _grouped_by("tokenizer", with_losses):
        rows.sort(key=lambda row: -row["lost_share"])
        texts = [row["text"] for row in rows if row["lossy"]] or [rows[0]["text"]]
        yield warning("lossy", _loss_message(rows), rows[0], texts=texts)


def _grouped_by(column: str, rows: Iterable[Row]) -> Iterable[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups.values()


def _sizes_not_reached(tokenizers: pa.Table) -> Iterator[Row]:
    for row in tokenizers.to_pylist():
        if row["actual_vocab_size"] < row["vocab_size"]:
            lacking = _WHAT_RUNS_OUT.get(row["algorithm"], "pairs")
            message = (
                f"{row['tokenizer']} ran out of {lacking} at {row['actual_vocab_size']:,} tokens, "
                "so its size was not reached"
            )
            yield warning("size not reached", message, row)


def _loss_message(rows: list[Row]) -> str:
    """`rows` are one tokenizer's rows of `length` that have lost something, the most first."""
    name = rows[0]["tokenizer"]
    lossy_texts = [f"{row['text']} ({percent(row['lost_share'])})" for row in rows if row["lossy"]]
    if not lossy_texts:
        return (
            f"{name} loses a little input, at most {percent(rows[0]['lost_share'])} of the bytes "
            f"of a text ({rows[0]['text']}); under {LOSSY:.1%} it is still ranked"
        )
    return (
        f"{name} is lossy: it drops input or emits unknown tokens, and looks cheaper than it is by "
        f"the share of bytes that it loses of {short_list(lossy_texts)}. It is not ranked on "
        "those texts"
    )


def _lopsided_parity(parity_merges: pa.Table) -> Iterable[Row]:
    by_run = {}  # each run keeps the warning about its largest size
    for rows in _grouped_by("tokenizer", parity_merges.to_pylist()):
        first = rows[0]
        balanced = [row for row in rows if row["balanced"]]
        if problem := lopsided_warning({row["source"]: row["merges"] for row in balanced}):
            language = max(balanced, key=lambda row: row["merges"])["language"]
            message = f"in {first['tokenizer']}, {problem}"
            languages = [language] if language else []
            by_run[first["run"]] = warning("parity", message, first, languages=languages)
    return by_run.values()


def _heavy_weights(mixes: list[Row]) -> Iterator[Row]:
    for rows in _grouped_by("mix", (row for row in mixes if row["weight"] > HEAVY)):
        mix = rows[0]["mix"]
        heaviest_first = sorted(rows, key=lambda row: -row["weight"])
        weights = {row["source"]: row["weight"] for row in heaviest_first}
        heavy = [f"{source} ({weight:,.0f} times)" for source, weight in weights.items()]
        message = (
            f"{mix} has sources weighted up many times, so words seen once there can "
            f"become tokens: {short_list(heavy)}"
        )
        yield warning("weighted up", message, {"mix": mix}, sources=weights)


def _dropped_words(mixes: list[Row]) -> Iterator[Row]:
    for rows in _grouped_by("run", (row for row in mixes if row["dropped_words"])):
        words = sum(row["dropped_words"] for row in rows)
        size = sum(row["dropped_bytes"] for row in rows)
        message = (
            f"{rows[0]['run']} was trained without {words:,} rare words ({size:,} bytes of text), "
            "dropped by min_count"
        )
        yield warning("words dropped", message, rows[0])
