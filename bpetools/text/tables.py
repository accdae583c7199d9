"""Documents and word counts from CSV, TSV and lists of `word count` lines."""

import itertools
import re
import warnings
from collections.abc import Iterator

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.text.batch import Batch
from bpetools.text.columns import (
    COUNT_NAMES,
    WORD_NAMES,
    Columns,
    choose,
    folded,
    is_familiar,
    listed,
    wants_counts,
)
from bpetools.text.decoding import text_blocks
from bpetools.text.delimited import is_number, read_table
from bpetools.text.plain import whole_lines
from bpetools.text.records import Record, as_text, record_batches, weight_of
from bpetools.text.source import Source, peek

_SAMPLE_ROWS = 20
_TOTALS = ("total", "total:", "totals", "grand_total", "sum")
_WORD_COUNTS = Columns("word", "count")


def table_batches(source: Source, format: str) -> Iterator[Batch]:
    """Read a file whose format is csv, tsv or counts."""
    options = source.options
    head, blocks = peek(text_blocks(source, options.newlines == "keep"))
    if wants_counts(options) and (delimiter := _list_delimiter(as_text(head), source, format)):
        return record_batches(_listed_counts(source, blocks, delimiter), _WORD_COUNTS, source)
    return _delimited_batches(source, blocks, "\t" if format == "tsv" else ",")


def _delimited_batches(source: Source, blocks: Iterator[bytes], usual: str) -> Iterator[Batch]:
    options = source.options
    named = {folded(name) for name in (options.column, options.count_column) if name}

    def familiar(cell: str) -> bool:
        return is_familiar(cell) or folded(cell) in named

    if (table := read_table(source, blocks, usual, familiar)) is None:
        return
    header, sample = table.header, list(itertools.islice(table.rows, _SAMPLE_ROWS))
    rows = itertools.chain(sample, table.rows)
    if not named and _is_headless_counts([header] + [row for _, row in sample], source):
        rows = itertools.chain([(table.line, header)], rows)
        header, columns = ["word", "count"], _WORD_COUNTS
    else:
        columns = _columns(header, [row for _, row in sample], source)
    text, count = header.index(columns.text), header.index(columns.counts or columns.text)
    records: Iterator[Record] = ((line, row[text] or None, row[count]) for line, row in rows)
    if columns.counts:
        records = _without_total(records, source)
    yield from record_batches(records, columns, source)


def _without_total(records: Iterator[Record], source: Source) -> Iterator[Record]:
    """Leave out a spreadsheet's last row, where it is named as a total and is the others' sum."""
    held: Record | None = None
    total = 0
    for line, word, count in records:
        if held:
            yield held
            total += 0 if held[1] is None else weight_of(held[2], held[0], source.place)
        held = line, word, count
    if held is None:
        return
    line, word, count = held
    if folded(str(word)) in _TOTALS and weight_of(count, line, source.place) == total:
        message = f'{source.place(line)}: left out "{word}", as it is the sum of the other counts'
        warnings.warn(message, BpeToolsWarning, stacklevel=2)
    else:
        yield held


def _is_headless_counts(rows: list[list[str]], source: Source) -> bool:
    if not all(len(row) > 1 and is_number(row[1]) and not any(row[2:]) for row in rows[:1]):
        return False
    words = [row[0] for row in rows]
    return wants_counts(source.options) or (
        all(is_number(row[1]) and row[1].strip() != "0" for row in rows)
        and len(set(words)) == len(words)
        and not any(" " in word.strip() for word in words)
        and not all(map(is_number, words))
    )


def _columns(header: list[str], sample: list[list[str]], source: Source) -> Columns:
    filled = {name: [row[i] for row in sample if row[i].strip()] for i, name in enumerate(header)}
    numeric = {name for name, cells in filled.items() if cells and all(map(is_number, cells))}
    names = [name for name in header if name.strip()]
    # A first row of data would be lost if it were taken for a header, so there must be a sign.
    sure = not any(map(is_number, header)) and (numeric or any(map(is_familiar, header)))
    if not (sure or source.options.column or source.options.count_column):
        raise BpeToolsError(
            f"{source.name}: which column is the text? Set column to one of: {listed(names)}. "
            'If the file has no header, add one, or set format = "text" and document = "line"'
        )
    return choose(names, set(names) - numeric, source.options, source.name)


def _list_delimiter(head: str, source: Source, format: str) -> str | None:
    """The tab or space in a list of `word count` lines, or None if this is some other table."""
    first = next((line for line in re.split("[\r\n]", head) if line.strip()), "")
    delimiter = source.options.delimiter or ("\t" if "\t" in first else " ")
    word, _, count = first.rstrip().rpartition(delimiter)
    if delimiter not in "\t " or not word or "\t" in word or source.options.column:
        return None
    if format == "counts":
        return delimiter if is_number(count) or (delimiter == " " and _is_header(first)) else None
    return " " if delimiter == " " and is_number(count) and not re.search("[,;|]", word) else None


def _is_header(line: str) -> bool:
    cells = [folded(cell) for cell in line.split()]
    return len(cells) == 2 and cells[0] in WORD_NAMES and cells[1] in COUNT_NAMES


def _listed_counts(source: Source, blocks: Iterator[bytes], delimiter: str) -> Iterator[Record]:
    for first, block in whole_lines(blocks, source.place):
        for line, text in enumerate(as_text(block).split("\n"), first):
            word, found, count = text.rstrip(" \t\r").rpartition(delimiter)
            if not text.strip() or (not count.isdecimal() and _is_header(text)):
                continue
            if delimiter == " ":
                word = word.strip(" ")
            if not found or (delimiter == " " and " " in word) or "\t" in word:
                raise BpeToolsError(
                    f"{source.place(line)}: expected a word, one "
                    f'{"space" if delimiter == " " else "tab"} and a count, not "{text:.40}"'
                )
            yield line, word or None, count
