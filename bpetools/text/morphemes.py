"""Words with known morpheme boundaries, in MorphScore's layouts: a table for each language."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bpetools.errors import BpeToolsError
from bpetools.text.languages import language_of
from bpetools.text.options import ReadOptions
from bpetools.text.parallel.language_files import data_files
from bpetools.text.readers.columns import folded
from bpetools.text.readers.recognition import format_of
from bpetools.text.readers.records import as_text
from bpetools.text.readers.rows import TABLE_FORMATS, Rows, read_rows
from bpetools.text.storage.memory import MemoryTable, is_frame
from bpetools.text.storage.stream import Stream, plain_name

# The columns of each version of MorphScore: the word, and then its parts in order.
_V1_COLUMNS = ("full_word", "pt1", "rest")
_V2_COLUMNS = ("wordform", "preceding_part", "stem", "following_part")
_EXPECTED = f"a table with the columns {', '.join(_V1_COLUMNS)}"
_V2_HINT = f"MorphScore 2's {', '.join(_V2_COLUMNS)} will do too"


class Morphemes(NamedTuple):
    words: list[str]
    prefixes: list[list[str]]  # for each word, what comes before each of its boundaries
    left_out: int  # rows that have no boundary, do not join to the word, or MorphScore 2 excludes


def morpheme_files(paths: Sequence[str]) -> dict[str, str]:
    """Each language's file, such as `english_morph_data.csv` or `eng_latn_data.csv`."""
    files: dict[str, str] = {}
    for file in data_files(list(paths)) or paths:
        if isinstance(file, MemoryTable):
            files[file.label.partition("morphology.")[2]] = file
            continue
        language = os.path.splitext(plain_name(file))[0].removesuffix("_morph_data")
        shorter = language.removesuffix("_data")
        if len(shorter) > 3 and language_of(shorter):  # `my_data` is not Burmese
            language = shorter
        if files.setdefault(language, file) != file:
            raise BpeToolsError(f"{files[language]} and {file} are both {language}: keep one")
    return files


def with_tables_named(given: Any, label: str = "morphology") -> Any:
    """Turn a mapping from languages to data frames into paths. Anything else stays as it is."""
    if is_frame(given):
        raise BpeToolsError(f'{label}: name the language of this table, as in {{"eng": data}}')
    if not isinstance(given, Mapping) or not given or not all(map(is_frame, given.values())):
        return given
    if "path" in given:
        return with_tables_named(given["path"], label)
    from bpetools.text.storage.frames import memory_table

    return [memory_table(frame, f"{label}.{language}") for language, frame in given.items()]


def read_morphemes(paths: Sequence[str], options: ReadOptions) -> dict[str, Morphemes]:
    return {name: _read(Stream(file, options)) for name, file in morpheme_files(paths).items()}


def _read(stream: Stream) -> Morphemes:
    format = format_of(stream)
    if format not in TABLE_FORMATS:
        raise BpeToolsError(f'{stream.name}: expected {_EXPECTED}: set its format, such as "csv"')
    rows = read_rows(stream, format, lambda cell: folded(cell) in _V1_COLUMNS + _V2_COLUMNS)
    names = set(map(folded, rows.layout.names))
    required = _V1_COLUMNS if names.issuperset(_V1_COLUMNS) else _V2_COLUMNS
    if not rows.records or not names.issuperset(required):
        contents = ", ".join(filter(None, rows.layout.names)) if rows.records else "no rows"
        raise BpeToolsError(
            f"{stream.name}: expected {_EXPECTED}, but it has {contents:.200}. {_V2_HINT}"
        )
    excluded = _excluded_rows(rows) if required == _V2_COLUMNS else set()
    words = []
    prefixes = []
    left_out = 0
    columns = [_cells(rows, name) for name in required]
    for row, (word, *parts) in enumerate(zip(*columns, strict=True)):
        word_prefixes = [] if row in excluded else _prefixes(word.strip(), parts)
        if word_prefixes:
            words.append(word.strip())
            prefixes.append(word_prefixes)
        elif "".join([word, *parts]).strip():  # an empty row is not counted
            left_out += 1
    if not words:
        raise BpeToolsError(
            f"{stream.name}: a usable boundary was found in no row: "
            f"{', '.join(required[1:-1])} and {required[-1]} must join to {required[0]}"
        )
    return Morphemes(words, prefixes, left_out)


def _cells(rows: Rows, name: str) -> list[str]:
    return list(map(as_text, rows.lines(rows.find(name, "column"))))


def _excluded_rows(rows: Rows) -> set[int]:
    """The rows that MorphScore 2 excludes: repeats, stems that are not the lemma, and numbers."""
    names = set(map(folded, rows.layout.names))
    excluded = {row for row, word in enumerate(_cells(rows, "wordform")) if re.search(r"\d", word)}
    if "unique" in names:
        marks = enumerate(_cells(rows, "unique"))
        excluded |= {row for row, mark in marks if mark.strip() != "unique"}
    if "lemma" in names:
        pairs = enumerate(zip(_cells(rows, "stem"), _cells(rows, "lemma"), strict=True))
        excluded |= {row for row, (stem, lemma) in pairs if stem.strip() != lemma.strip()}
    return excluded


def _prefixes(word: str, parts: list[str]) -> list[str]:
    """The text before each boundary. Empty if the parts do not join to the word."""
    parts = [part for part in parts if part.strip()]
    # A space at a boundary may belong to the word, so strip the parts only if they do not join.
    if "".join(parts).strip() != word:
        parts = [part.strip() for part in parts]
    if "".join(parts).strip() != word:
        return []
    return ["".join(parts[:end]).lstrip() for end in range(1, len(parts))]
