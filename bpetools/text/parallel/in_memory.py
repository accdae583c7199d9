"""Parallel text that is passed to a metric or an algorithm: a frame, or lines by language."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.notices import warn
from bpetools.text.batch import utf8
from bpetools.text.options import ParallelOptions, ReadOptions
from bpetools.text.parallel.articles import Articles, article_numbers
from bpetools.text.parallel.folder import is_blank
from bpetools.text.parallel.table import read_wide
from bpetools.text.readers.in_memory import UNCHANGED
from bpetools.text.readers.strings import one_batch
from bpetools.text.storage.memory import is_column, is_frame

Cells = dict[str, list[bytes | None]]  # by language; None where a line is missing


class GivenLines(NamedTuple):
    lines: dict[str, list[bytes]]  # by language
    articles: np.ndarray | None  # of each line


def given_lines(parallel: Any, articles: Any = None, label: str = "parallel") -> GivenLines:
    """The lines of each language. A line that one language lacks is left out of all of them.

    articles: the article of each line or, for a frame, the name of the column that has them.
    """
    if is_frame(parallel):
        cells, articles = _cells_of_frame(parallel, articles, label)
    elif isinstance(parallel, Mapping):
        cells = {name: _cells_of(texts, f"{label}.{name}") for name, texts in parallel.items()}
    else:
        raise BpeToolsError(
            f"{label} must map each language to the same lines, or be a table with a column for "
            "each language"
        )
    if isinstance(articles, str):
        raise BpeToolsError(
            "articles names a column, but this is no table: give each line's article"
        )
    counts = {name: len(lines) for name, lines in cells.items()}
    if articles is not None:
        articles = np.asarray(articles)
        counts["articles"] = len(articles)
    if len(set(counts.values())) != 1:
        sizes = ", ".join(f"{name} has {count}" for name, count in counts.items()) or "it has none"
        raise BpeToolsError(f"{label} needs the same lines in every language, but {sizes}")

    is_whole = [None not in row for row in zip(*cells.values(), strict=True)]
    if dropped := is_whole.count(False):
        emptiest = max(cells, key=lambda name: cells[name].count(None))
        message = (
            f"{dropped:,} parallel lines were left out of every language, being empty in one; "
            f"{emptiest} lacks the most"
        )
        warn(label, message, "lines dropped")
    lines = {
        name: [line or b"" for line, is_kept in zip(column, is_whole, strict=True) if is_kept]
        for name, column in cells.items()
    }
    return GivenLines(lines, None if articles is None else articles[np.array(is_whole, bool)])


def _cells_of(texts: Any, label: str) -> list[bytes | None]:
    if not is_column(texts):
        return list(one_batch(texts).documents())
    from bpetools.text.readers.columnar import is_text
    from bpetools.text.storage.frames import column_of

    column = column_of(texts, label)
    if not is_text(column.type):
        raise BpeToolsError(f"{label}: the column holds {column.type}, not strings")
    return [None if cell is None else utf8(cell) for cell in column.to_pylist()]


def _cells_of_frame(frame: Any, articles: Any, label: str) -> tuple[Cells, Any]:
    """Find the languages and the articles as in a file, where a blank cell is a missing line."""
    from bpetools.text.storage.frames import memory_table

    table = memory_table(frame, label)
    options = ParallelOptions(**dataclasses.asdict(UNCHANGED))
    column = articles if isinstance(articles, str) else None
    try:
        aligned = read_wide([table], options, Articles(None, ReadOptions(column=column)))
    except BpeToolsError as error:
        raise BpeToolsError(
            f"{error}. Those are settings of run and compare. Here, you can pass each language's "
            'column, as in {"eng": data["source"], "deu": data["target"]}'
        ) from error
    if len(aligned.lines) < 2:
        raise BpeToolsError(f"{table}: it needs a column of text for each of two languages or more")
    cells: Cells = {
        name: [None if is_blank(line) else line for line in lines]
        for name, lines in aligned.lines.items()
    }
    if articles is None or column:
        articles = article_numbers(aligned.articles)
    return cells, articles
