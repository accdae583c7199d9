"""Parallel text as a folder with a file for each language."""

import dataclasses
import os
import re
from collections import Counter
from typing import Any

from bpetools.errors import BpeToolsError
from bpetools.notices import warn
from bpetools.text.languages import language_of
from bpetools.text.options import ParallelOptions
from bpetools.text.parallel.articles import Articles
from bpetools.text.parallel.table import Aligned, Sentence, align, sentences_in
from bpetools.text.readers.columns import folded
from bpetools.text.readers.decoding import to_lf
from bpetools.text.readers.reading import read_stream
from bpetools.text.readers.recognition import check_plain
from bpetools.text.readers.rows import read_text_rows
from bpetools.text.storage.datasets import ARTICLES, DATASETS
from bpetools.text.storage.stream import SUFFIXES, Stream, plain_name

_TEXT_SUFFIXES = {*SUFFIXES, ".dev", ".devtest", ".test"}
_NOT_A_LANGUAGE = re.compile(
    rf"(?:.*_)?{ARTICLES}\b.*|(?:meta_?data|manifest)(?:[-_.].*)?"
    r"|(?:notes?|sources|credits|info|about|todo|languages|contributors|makefile)(?:\.\w{3,4})?"
    r"|.*\.(?:md|rst|pdf|html|docx?|xlsx?|zip|tar|tgz|py|sh|ipynb|ya?ml|toml|bib|png|jpg|log|bak)"
    r"|.*\.(?:ids|xml|tmx|scores?)",  # what OPUS puts beside its text
    re.IGNORECASE,
)
_CR_LF = re.compile(rb"\r+\n")


def data_files(found: list[str]) -> list[str]:
    """Without the files that are about the data."""
    return [file for file in found if not _NOT_A_LANGUAGE.fullmatch(plain_name(file))]


def language_files(where: str, found: list[str]) -> tuple[str, dict[str, str]]:
    """The folder that has the languages, and each one's file."""
    published = {os.path.basename(f.path): f.name for d in DATASETS.values() for f in d.files}
    files = data_files(found)
    files = [file for file in files if plain_name(file) in published] or files
    files = [file for file in files if os.path.dirname(file) == where] or files
    folders = sorted({os.path.dirname(file) for file in files})
    if len(folders) > 1:
        raise BpeToolsError(f"{where}: give one of its folders: {', '.join(folders[:8])}")
    names = [published.get(plain_name(file)) or _stem(plain_name(file)) for file in files]
    prefixes = {name.rpartition(".")[0] for name in names}
    if len(prefixes) == 1:  # as in news.en and news.de
        names = [name.rpartition(".")[2] for name in names]
    by_language: dict[str, str] = {}
    for name, file in zip(names, files, strict=True):
        if by_language.setdefault(name, file) != file:
            raise BpeToolsError(
                f"{by_language[name]} and {file} are both {name}: keep one in the folder, "
                "or give a pattern such as *.devtest"
            )
    for file in sorted(set(found).difference(files)):
        prefix, _, name = _stem(plain_name(file)).rpartition(".")
        if prefix in prefixes and os.path.dirname(file) in folders and language_of(name):
            warn(
                file,
                f'passed over, though "{name}" is a language\'s code: if it is that language, add '
                "its script to the name, as in bak_Cyrl",
            )
    return folders[0] if folders else where, by_language


def _stem(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return _stem(stem) if suffix.lower() in _TEXT_SUFFIXES else name


def read_folder(
    folder: str, files: dict[str, str], options: ParallelOptions, articles: Articles
) -> Aligned:
    lines: dict[str, list[bytes]] = {}
    sentences: list[Sentence] = []
    origins: list[str] | None = None
    chosen: dict[str, Any] = {}
    spreadsheets, ids = [], {}
    for language, file in files.items():
        stream = Stream(file, options)
        format = options.format or SUFFIXES.get(stream.suffix, "text")
        if format == "text" and not options.format and options.header is not None:
            format = "tsv"
        if format in ("text", "counts"):
            lines[language] = _plain_lines(stream)
        else:
            rows = read_text_rows(stream, format)
            own = sentences_in(rows, [language] * len(rows.records), options, articles)
            lines[language], sentences = [one.text for one in own], sentences + own
            if not options.id_column and (
                names := [n for n in rows.layout.names if folded(n) == "id"]
            ):
                ids[file] = [label for label in rows.labels(names[:1]) if label]
            spreadsheets += [language] * (format in ("csv", "tsv"))
            if origins is None and any(one.article for one in own):
                origins = [one.article or "" for one in own]
        chosen = {"format": format} | stream.chosen | chosen
    if options.id_column:
        return align(sentences, folder, chosen, by_id=True)
    _check_same_order(ids)
    if closed := _without_spacers(lines, spreadsheets, files):
        lines, origins = closed, None
    lines = _of_equal_length(lines, files)
    length = max(map(len, lines.values()), default=0)
    return Aligned(lines, origins and (origins + [""] * length)[:length], chosen)


def _check_same_order(ids: dict[str, list[str]]) -> None:
    """Rows are paired by their places, which is wrong if an ID has another place in each file."""
    files = list(ids)
    for file in files[1:]:
        places = {label: place for place, label in enumerate(ids[files[0]])}
        if ids[file] != ids[files[0]] and any(
            places.get(label, place) != place for place, label in enumerate(ids[file])
        ):
            raise BpeToolsError(
                f'{file} has its IDs in other rows than {files[0]}: set id_column = "id"'
            )


def _plain_lines(stream: Stream) -> list[bytes]:
    options = stream.options
    assert isinstance(options, ParallelOptions)
    if options.id_column or options.format == "counts":
        setting = "id_column" if options.id_column else 'format = "counts"'
        raise BpeToolsError(f"{stream.name}: {setting} does not apply to lines of plain text")
    if options.format is None:
        check_plain(stream)
    stream.options = dataclasses.replace(options, document="file", newlines="keep")
    text = b"".join(batch.data for batch in read_stream(stream, "text"))
    if options.newlines == "lf":
        # A CR ends a line only in a file that has no other line ends. Among LFs it is a stray.
        has_lf = b"\n" in text.rstrip(b"\r\n")
        if has_lf and b"\r" in text:
            text = _CR_LF.sub(b"\n", text.rstrip(b"\r"))
        elif not has_lf:
            text = to_lf(text)
    return text.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if text else []


def is_blank(line: bytes) -> bool:
    if line[:8].decode(errors="ignore").strip():  # nearly always enough to tell
        return False
    return not line.decode(errors="replace").strip()


def _trimmed(lines: list[bytes]) -> list[bytes]:
    end = len(lines)
    while end and is_blank(lines[end - 1]):
        end -= 1
    return lines[:end]


def _without_spacers(
    lines: dict[str, list[bytes]], spreadsheets: list[str], files: dict[str, str]
) -> dict[str, list[bytes]] | None:
    """The lines less the spreadsheets' empty rows, if only then are all equally long."""

    def are_even(some: dict[str, list[bytes]]) -> bool:
        lengths = [len(texts) for texts in some.values()]
        return len(set(lengths)) <= 1 or len({len(_trimmed(t)) for t in some.values()}) == 1

    closed = {name: [line for line in lines[name] if not is_blank(line)] for name in spreadsheets}
    if are_even(lines) or not are_even(lines | closed):
        return None
    spaced = [name for name in closed if len(closed[name]) < len(_trimmed(lines[name]))]
    if len(spaced) == len(lines):  # no file shows how many sentences there are
        raise BpeToolsError(
            f"{files[spaced[0]]}: the files differ in their empty rows, any of which may be a "
            "missing sentence: remove the rows that are only spacing, or set id_column"
        )
    return lines | closed


def _of_equal_length(
    lines: dict[str, list[bytes]], files: dict[str, str]
) -> dict[str, list[bytes]]:
    """The lines less trailing blank ones, once it is clear that every file has as many."""
    trimmed = {name: _trimmed(texts) for name, texts in lines.items()}
    lengths = {name: len(texts) for name, texts in trimmed.items()}
    if len({len(texts) for texts in lines.values()}) <= 1:  # a last sentence may be empty in some
        return {name: texts[: max(lengths.values())] for name, texts in lines.items()}
    usual = Counter(lengths.values()).most_common(1)[0][0]
    for name, length in lengths.items():
        if length != usual:
            other = next(files[other] for other in lengths if lengths[other] == usual)
            raise BpeToolsError(
                f"{files[name]} has {length:,} lines, but {other} has {usual:,}: line i must be "
                "the same sentence in every file. Move a file that is no language out of the folder"
            )
    return trimmed
