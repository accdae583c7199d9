"""Words with a known morpheme boundary, in MorphScore's layout: a table for each language."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from bpetools.errors import BpeToolsError
from bpetools.text.options import ReadOptions
from bpetools.text.parallel.naming import data_files
from bpetools.text.readers.columns import folded
from bpetools.text.readers.recognition import format_of
from bpetools.text.readers.records import as_text
from bpetools.text.readers.rows import TABLE_FORMATS, read_rows
from bpetools.text.storage.stream import Stream, plain_name

COLUMNS = ("full_word", "pt1", "rest")

_LAYOUT = f"a table with the columns {', '.join(COLUMNS)}"


class Morphemes(NamedTuple):
    words: list[str]
    stems: list[str]  # what comes before the boundary in each word
    left_out: int  # rows with an empty part, or whose parts do not join to the word


def morpheme_files(found: Sequence[str]) -> dict[str, str]:
    """Each language's file: `english` is in `english_morph_data.csv`, or in `english.csv`."""
    files: dict[str, str] = {}
    for file in data_files(list(found)) or found:
        language = os.path.splitext(plain_name(file))[0].removesuffix("_morph_data")
        if files.setdefault(language, file) != file:
            raise BpeToolsError(f"{files[language]} and {file} are both {language}: keep one")
    return files


def read_morphemes(found: Sequence[str], options: ReadOptions) -> dict[str, Morphemes]:
    return {name: _read(Stream(file, options)) for name, file in morpheme_files(found).items()}


def _read(stream: Stream) -> Morphemes:
    if (format := format_of(stream)) not in TABLE_FORMATS:
        raise BpeToolsError(f'{stream.name}: expected {_LAYOUT}: set its format, such as "csv"')
    rows = read_rows(stream, format, lambda cell: folded(cell) in COLUMNS)
    if not rows.records or not set(COLUMNS) <= set(map(folded, rows.layout.names)):
        has = ", ".join(filter(None, rows.layout.names)) if rows.records else "no rows"
        raise BpeToolsError(f"{stream.name}: expected {_LAYOUT}, but it has {has:.200}")
    columns = (map(as_text, rows.lines(rows.find(name, "column"))) for name in COLUMNS)
    cells = [row for row in zip(*columns, strict=True) if any(map(str.strip, row))]
    kept = []
    for word, stem, rest in cells:
        # A space at the boundary may be the word's own. Any other around a cell is not.
        if stem.lstrip() + rest.rstrip() != word.strip():
            stem, rest = stem.rstrip(), rest.lstrip()
        if stem.strip() and rest.strip() and stem.lstrip() + rest.rstrip() == word.strip():
            kept.append((word.strip(), stem.lstrip()))
    if not kept:
        raise BpeToolsError(f"{stream.name}: in no row do pt1 and rest join to full_word")
    words, stems = map(list, zip(*kept, strict=True))
    return Morphemes(words, stems, len(cells) - len(kept))
