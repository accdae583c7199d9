"""Parallel text: the same sentences in several languages, line by line."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.text.datasets import ARTICLES, DATASETS
from bpetools.text.options import DEFAULTS, ReadOptions
from bpetools.text.paths import is_url, locate, resolve
from bpetools.text.reading import SUFFIXES, read, read_documents
from bpetools.text.source import plain_name

_TEXT_SUFFIXES = {*SUFFIXES, ".dev", ".devtest", ".test"}
_NOT_A_LANGUAGE = re.compile(
    rf"(?:.*_)?{ARTICLES}\b.*|(?:meta_?data|manifest)(?:[-_.].*)?"
    r"|(?:notes?|sources|credits|info|about|todo|languages|contributors|makefile)(?:\.\w{3,4})?"
    r"|.*\.(?:md|rst|pdf|html|docx?|xlsx?|zip|tar|tgz|py|sh|ipynb|ya?ml|toml|bib|png|jpg|log|bak)",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class ParallelSet:
    lines: dict[str, list[bytes]]  # by language, in order of name; line i is the same sentence
    articles: np.ndarray | None = None  # for each line, a number for the article it is from
    files: list[str] = dataclasses.field(default_factory=list)  # all that were read
    credit: str | None = None  # who made it, its licence and its limits, where known
    dropped: int = 0  # lines left out of every language because some language's was empty

    def select(self, line_indices: Sequence[int] | np.ndarray) -> "ParallelSet":
        """The set with only these lines, in this order."""
        indices = np.asarray(line_indices)
        chosen = np.flatnonzero(indices) if indices.dtype == bool else indices.astype(np.int64)
        order = chosen.tolist()
        return dataclasses.replace(
            self,
            lines={name: [lines[i] for i in order] for name, lines in self.lines.items()},
            articles=None if self.articles is None else self.articles[chosen],
        )


def read_parallel(
    path: PathLike,
    options: ReadOptions = DEFAULTS,
    *,
    base: PathLike | None = None,
    articles: PathLike | None = None,
) -> ParallelSet:
    """Read a folder with a file per language, a table with a column for each, or a named set."""
    if options.document not in (None, "line", "record"):
        raise BpeToolsError(f'parallel text is aligned by line, not by "{options.document}"')
    where = _located(path, base)
    found = resolve(where if os.path.exists(where) else path, base)
    ids: list[bytes] | None = None
    if found == [where]:
        from bpetools.text.parallel_table import read_columns

        files, (lines, ids) = found, read_columns(where, options)
    else:
        folder, by_language = _language_files(where, found)
        files = list(by_language.values())
        lines = _aligned({n: _lines_of(f, options) for n, f in by_language.items()}, by_language)
        articles = articles or _articles_near(folder, found)
    if len(lines) < 2:
        raise BpeToolsError(
            f"{where}: parallel text needs two languages or more, but this has "
            f"{'only ' + next(iter(lines)) if lines else 'none'}"
        )
    if articles is not None:
        files = [*files, locate(articles, base)]
        ids = _article_ids(files[-1], len(next(iter(lines.values()))))
    whole = ParallelSet(dict(sorted(lines.items())), _numbered(ids), files, _credit(lines))
    return _without_empty_lines(whole, where)


def _located(path: PathLike, base: PathLike | None) -> str:
    where = locate(path, base)
    dataset = DATASETS.get(os.fspath(path))
    if dataset is None or os.path.exists(where):
        return where.rstrip("/") if is_url(where) else where
    if not dataset.cached:
        state = "is damaged in the cache" if dataset.folder.exists() else "is not downloaded yet"
        raise BpeToolsError(f'the data set "{path}" {state}: run bpetools data get {path}')
    return str(dataset.folder)


def _language_files(where: str, found: list[str]) -> tuple[str, dict[str, str]]:
    """The folder that has the languages, and each one's file."""
    published = {os.path.basename(f.path): f.name for d in DATASETS.values() for f in d.files}
    files = [file for file in found if not _NOT_A_LANGUAGE.fullmatch(plain_name(file))]
    files = [file for file in files if plain_name(file) in published] or files
    files = [file for file in files if os.path.dirname(file) == where] or files
    folders = sorted({os.path.dirname(file) for file in files})
    if len(folders) > 1:
        raise BpeToolsError(f"{where}: give one of its folders: {', '.join(folders[:8])}")
    names = [published.get(plain_name(file)) or _stem(plain_name(file)) for file in files]
    if len({name.rpartition(".")[0] for name in names}) == 1:  # as in news.en and news.de
        names = [name.rpartition(".")[2] for name in names]
    by_language: dict[str, str] = {}
    for name, file in zip(names, files, strict=True):
        if by_language.setdefault(name, file) != file:
            raise BpeToolsError(
                f"{by_language[name]} and {file} are both {name}: keep one in the folder, "
                "or give a pattern such as *.devtest"
            )
    return folders[0] if folders else where, by_language


def _stem(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return _stem(stem) if suffix.lower() in _TEXT_SUFFIXES else name


def _lines_of(file: str, options: ReadOptions) -> list[bytes]:
    format = options.format or SUFFIXES.get(os.path.splitext(plain_name(file))[1].lower(), "text")
    document = "line" if format == "text" else "record"
    lines = []
    for batch in read(file, dataclasses.replace(options, format=format, document=document)):
        if batch.skipped:
            raise BpeToolsError(
                f"{file}: a record has no text, which would shift the alignment: "
                "fill it in, or remove it from every language"
            )
        lines += batch.documents()
    return lines


def _is_blank(line: bytes) -> bool:
    if line[:8].decode(errors="ignore").strip():  # nearly always enough to tell
        return False
    return not line.decode(errors="replace").strip()


def _trimmed(lines: list[bytes]) -> list[bytes]:
    end = len(lines)
    while end and _is_blank(lines[end - 1]):
        end -= 1
    return lines[:end]


def _aligned(lines: dict[str, list[bytes]], files: dict[str, str]) -> dict[str, list[bytes]]:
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


def _articles_near(folder: str, found: list[str]) -> str | None:
    wanted = f"{ARTICLES}.tsv"
    for file in found:
        if plain_name(file).lower() == wanted and folder.startswith(os.path.dirname(file)):
            return file
    parent, name = os.path.split(folder)
    beside = [f"{folder}_{wanted}", os.path.join(folder, wanted)]
    for dataset in DATASETS.values():
        if any(os.path.dirname(file.path) == name for file in dataset.files):  # within a checkout
            beside += [os.path.join(parent, f.path) for f in dataset.files if f.name == ARTICLES]
    return next(filter(os.path.isfile, beside), None)


def _article_ids(file: str, length: int) -> list[bytes]:
    lines = _trimmed(read_documents(file, ReadOptions(format="text", document="line")))
    if len(lines) != length:
        raise BpeToolsError(
            f"{file} has {len(lines):,} lines, but the parallel text has {length:,}: "
            "it needs one article ID for each line, and no header"
        )
    return lines


def _numbered(ids: list[bytes] | None) -> np.ndarray | None:
    """Number articles as they first appear. A line with no ID belongs to the article above."""
    if ids is None or not any(map(bytes.strip, ids)):
        return None
    numbers: dict[bytes, int] = {}
    result, current = np.empty(len(ids), np.int64), b""
    for index, name in enumerate(ids):
        current = name.strip() or current
        result[index] = numbers.setdefault(current, len(numbers))
    return result


def _credit(lines: dict[str, list[bytes]]) -> str | None:
    """Know a named set by its content, wherever it was read from."""
    for dataset in DATASETS.values():
        for file in dataset.files:
            if file.name in lines and file.matches(b"\r\n".join([*lines[file.name], b""])):
                return dataset.credit
    return None


def _without_empty_lines(whole: ParallelSet, where: str) -> ParallelSet:
    blank = np.array([list(map(_is_blank, lines)) for lines in whole.lines.values()], bool)
    kept = np.flatnonzero(~blank.any(axis=0))
    if not len(kept):
        emptiest = list(whole.lines)[blank.sum(axis=1).argmax()]
        raise BpeToolsError(f"{where}: no line has text in every language ({emptiest} has fewest)")
    return dataclasses.replace(whole.select(kept), dropped=blank.shape[1] - len(kept))
