"""Several studies' tables, counted again on the parallel lines that all of them scored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpetools.metrics.core.bootstrap import Comparison, by_unit
from bpetools.metrics.core.columns import KEYS, Ratio, Row, ratio
from bpetools.metrics.core.metric import joined, with_estimates
from bpetools.metrics.core.texts import LOSSY, LanguageCost
from bpetools.metrics.inflation import NO_CAUSE, NOTABLE, inflation_rows
from bpetools.metrics.length import document_figures
from bpetools.report.contents import Contents
from bpetools.report.shared_lines import Selection, SharedLines, parallel_texts
from bpetools.study.results.schema import DECLARED, table_of

_RECOUNTED = ("length", "inflation", "units", "curves", "seeds", "samples")
_IS_PARALLEL = pc.field("kind") == "parallel"


class _Sizes(NamedTuple):
    """Those of one language's shared lines. None is what older results do not tell."""

    size: int | None = None  # in bytes
    characters: int | None = None
    words: int | None = None
    unit_bytes: np.ndarray | None = None


class _Counts(NamedTuple):
    """What one tokenizer makes of one language's shared lines."""

    unit_tokens: np.ndarray
    line_tokens: np.ndarray | None
    pieces: int | None
    lost_share: float | None


def recounted(parts: Sequence[Contents], shared: SharedLines) -> tuple[list[Contents], list[str]]:
    """The studies on their shared lines, and sentences on what could not be counted again."""
    pairs = list(zip(parts, shared.selections, strict=True))
    sizes: dict[tuple[str, str], _Sizes] = {}  # by a text's name and digest
    for part, selection in sorted(pairs, key=lambda pair: pair[1].by_line):
        for text, text_sizes in _text_sizes(part, selection):
            sizes[text, selection.digests[text]] = text_sizes

    line_count = shared.extent.lines
    new_parts = []
    left_out: dict[str, None] = {}
    for part, selection in pairs:
        texts = parallel_texts(part)
        own_sizes = {text: sizes.get((text, selection.digests[text]), _Sizes()) for text in texts}
        tables = dict(part.tables)
        for name, table in part.tables.items():
            if name not in _RECOUNTED and has_texts(table):
                tables[name] = _without_texts(table, texts)
                title = part.declared[name].title if name in part.declared else name
                if title and len(tables[name]) < len(table):
                    left_out[title] = None
        tables |= _recounted_tables(part, selection, own_sizes, parts[0].comparison, line_count)
        new_parts.append(part._replace(tables=tables))
    return new_parts, _notes(shared, list(left_out))


def _notes(shared: SharedLines, titles: list[str]) -> list[str]:
    notes = [
        "What does not add up over lines is left out for the parallel text: the vocabulary used, "
        "the characters split, and the curves between the tokenizers' own sizes."
    ]
    if titles:
        notes.append(f"These tables are left out for it too: {', '.join(titles)}.")
    if not all(selection.by_line or selection.is_whole for selection in shared.selections):
        notes.append(
            "Results of an older release store only tokens, so their floors and causes are left "
            "out, with any figure that needs bytes that no study gives. Whether they are lossy is "
            "judged on their own lines. Run them again to get these."
        )
    return [" ".join(notes)]


def has_texts(table: pa.Table) -> bool:
    """A plug-in's column "text" may hold anything."""
    return "text" in table.column_names and table["text"].type == pa.string()


def _without_texts(table: pa.Table, texts: list[str]) -> pa.Table:
    return table.filter(~pc.field("text").isin(pa.array(texts, pa.string())))


def _arrays(table: pa.Table, column: str, kept: np.ndarray) -> list[np.ndarray | None]:
    """A column of lists, with only the kept items of each."""
    return [cell.values.to_numpy()[kept] if cell.is_valid else None for cell in table[column]]


def _text_sizes(part: Contents, selection: Selection) -> Iterator[tuple[str, _Sizes]]:
    """For each language, if the study tells."""
    if selection.by_line:
        for row in part.studies[0].table("line_sizes").to_pylist():
            line_bytes, characters, words = (
                np.array(row[column])[selection.kept] for column in ("bytes", "characters", "words")
            )
            totals = int(line_bytes.sum()), int(characters.sum()), int(words.sum())
            yield row["text"], _Sizes(*totals, by_unit(line_bytes, selection.units))
    elif selection.is_whole:
        for row in part.tables["length"].filter(_IS_PARALLEL).to_pylist():
            word_count = round(row["tokens"] / row["fertility"]) if row["fertility"] else None
            yield row["text"], _Sizes(row["bytes"], row["characters"], word_count)


def _counts_by_line(
    part: Contents, selection: Selection, sizes: Mapping[str, _Sizes]
) -> dict[tuple[str, str], _Counts]:
    """By tokenizer and text."""
    table = part.studies[0].table("line_tokens").sort_by([("vocab_size", "descending")])
    rows = table.select(["tokenizer", "run", "text"]).to_pylist()
    columns = (_arrays(table, name, selection.kept) for name in ("tokens", "pieces", "lost_bytes"))
    pieces_of_largest: dict[tuple[str, str], np.ndarray | None] = {}
    counts = {}
    for row, tokens, pieces, lost_bytes in zip(rows, *columns, strict=True):
        assert tokens is not None
        inherited = pieces_of_largest.setdefault((row["run"], row["text"]), pieces)
        pieces = inherited if pieces is None else pieces
        lost = 0 if lost_bytes is None else lost_bytes.sum()
        counts[row["tokenizer"], row["text"]] = _Counts(
            by_unit(tokens, selection.units),
            tokens,
            None if pieces is None else int(pieces.sum()),
            min(ratio(lost, sizes[row["text"]].size) or 0.0, 1.0),
        )
    return counts


def _counts_by_unit(part: Contents, selection: Selection) -> dict[tuple[str, str], _Counts]:
    """The same for older results. Their totals hold only if they scored no other lines."""
    text_of = {text.removeprefix("parallel:"): text for text in parallel_texts(part)}
    inflation = part.tables["inflation"].to_pylist()
    totals = {(row["tokenizer"], row["language"]): row for row in inflation}
    table = part.tables["units"]
    rows = table.select(["tokenizer", "language"]).to_pylist()
    counts = {}
    for row, tokens in zip(rows, _arrays(table, "tokens", selection.kept), strict=True):
        assert tokens is not None
        total = totals[row["tokenizer"], row["language"]]
        pieces = total["pieces"] if selection.is_whole else None
        lost_share = total["lost_share"] if selection.is_whole or not total["lost_share"] else None
        counts[row["tokenizer"], text_of[row["language"]]] = _Counts(
            by_unit(tokens, selection.units), None, pieces, lost_share
        )
    return counts


def _recounted_tables(
    part: Contents,
    selection: Selection,
    sizes: Mapping[str, _Sizes],
    comparison: Comparison,
    line_count: int | None,
) -> dict[str, pa.Table]:
    if selection.by_line:
        counts = _counts_by_line(part, selection, sizes)
    else:
        counts = _counts_by_unit(part, selection)
    length, units, curves = [], [], []
    costs: dict[str, dict[str, LanguageCost]] = defaultdict(dict)
    for stored in part.tables["length"].to_pylist():
        name, text = stored["tokenizer"], stored["text"]
        if stored["kind"] != "parallel":
            length.append(stored)
            continue
        language = text.removeprefix("parallel:")
        text_counts = counts[name, text]
        keys = {key: stored[key] for key in KEYS.names}
        figures = _length_figures(stored, text_counts, sizes[text], comparison)
        row: Row = keys | {"text": text, "kind": "parallel", "documents": line_count} | figures
        length.append(row)
        units.append(keys | {"language": language, "tokens": text_counts.unit_tokens})
        if row["bytes"]:
            curves.append(row | {"tokenizer": row["run"]})
        lost_share = float(row["lossy"]) if row["lost_share"] is None else row["lost_share"]
        costs[name][language] = LanguageCost(
            text_counts.unit_tokens,
            row["bytes"] or 0,
            row["characters"] or 0,
            text_counts.pieces,
            lost_share,
        )
    other_curves = _without_texts(part.tables["curves"], list(sizes))
    return {
        "length": table_of("length", length),
        "units": table_of("units", units),
        "curves": joined([other_curves, table_of("curves", curves)]),
        "inflation": table_of("inflation", _inflation(part, costs, counts, comparison)),
    }


def _length_figures(stored: Row, counts: _Counts, sizes: _Sizes, comparison: Comparison) -> Row:
    tokens = int(counts.unit_tokens.sum())
    row: Row = {
        "bytes": sizes.size,
        "characters": sizes.characters,
        "tokens": tokens,
        "bytes_per_token": ratio(sizes.size, tokens) if sizes.size else None,
        "fertility": None if stored["fertility"] is None else ratio(tokens, sizes.words),
        "lossy": stored["lossy"] if counts.lost_share is None else counts.lost_share > LOSSY,
        "lost_share": counts.lost_share,
    }
    if counts.line_tokens is not None:
        row |= document_figures(counts.line_tokens, stored["context_length"])
    if sizes.unit_bytes is not None:
        row["bytes_per_token"] = Ratio(sizes.unit_bytes, counts.unit_tokens)
    return with_estimates(DECLARED["length"], row, comparison)


def _inflation(
    part: Contents,
    costs: Mapping[str, Mapping[str, LanguageCost]],
    counts: Mapping[tuple[str, str], _Counts],
    comparison: Comparison,
) -> Iterator[Row]:
    figures = {
        (name, row["language"]): row
        for name, language_costs in costs.items()
        for row in inflation_rows(language_costs, comparison)
    }
    text_of = {text.removeprefix("parallel:"): text for text in parallel_texts(part)}
    for stored in part.tables["inflation"].to_pylist():
        name, language = stored["tokenizer"], stored["language"]
        row = stored | figures[name, language]
        row["bytes"] = row["bytes"] or None
        row["lost_share"] = counts[name, text_of[language]].lost_share
        if stored["pieces"] and not row["pieces"]:  # the cause depends on them
            row["cause"] = NO_CAUSE if row["premium"] < NOTABLE else None
        yield row
