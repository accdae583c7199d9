"""From paths, folders, globs and URLs to the files that they name."""

import contextlib
import glob
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bpetools.command import current_command, note_inputs
from bpetools.errors import BpeToolsError, suggestion
from bpetools.files import PathLike
from bpetools.text.storage.memory import MemoryTable, is_arrow_column, is_frame, names_lost_table
from bpetools.text.storage.paths import STDIN, file_size, is_url, locate, reporting, store_of
from bpetools.text.storage.stream import SUFFIXES, plain_name
from bpetools.text.storage.web import is_web

HOW_TO_PASS_TEXT = "To pass strings as text, wrap them: bpetools.documents(strings)"

_GLOB = re.compile(r"[*?[]")
_LIKE_PATH = re.compile(r"\S*(?:/|\.[A-Za-z])\S*")  # no spaces, and a folder or a suffix
_STRAY = re.compile(
    r"\..*|~\$.*|.*~|__MACOSX|__pycache__|_SUCCESS|_(?:common_)?metadata|thumbs\.db|desktop\.ini"
    r"|dataset_(?:infos?|dict)\.json|state\.json|cache-[0-9a-f]{16}.*\.arrow"
    r"|.*\.(?:md5|sha1|sha256|crc)|(?:md5|sha\d+)sums"
    r"|(?:read_?me|licen[cs]e|copying|changelog|citation)(?:\.(?:md|txt|rst|html|pdf|cff|bib))?"
    r"|(?-i:(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTING|SECURITY)(?:[-_.].*)?)",
    re.IGNORECASE,
)
_SPLIT = re.compile(
    r"(?:^|/|-)(train|validation|valid|dev|devtest|test)(?:/|-\d+-of-\d+|\.[\w.]+$)"
)


def is_stray(name: str) -> bool:
    """Whether a file is a stray: hidden, or about the data (as a README is) and not part of it."""
    return _STRAY.fullmatch(name) is not None


def is_pattern(path: str) -> bool:
    return _GLOB.search(path) is not None and not os.path.exists(path)


def resolve(
    paths: PathLike | Iterable[PathLike],
    base: PathLike | None = None,
    passed_over: list[str] | None = None,
) -> list[str]:
    """The files that paths, folders, globs and URLs name. The matches of each one are sorted.

    Strays are left out (see `is_stray`). Those that are not hidden are added to `passed_over`.
    """
    files: list[str] = []
    strays: list[str] = []
    for pattern in _patterns(paths):
        if isinstance(pattern, MemoryTable):
            files.append(pattern)
            continue
        with _explaining_text(pattern):
            files += _files_at(pattern, base, strays)
    note_inputs("/dev/stdin" if file == STDIN else file for file in files)
    if passed_over is not None:
        passed_over += sorted(path for path in strays if os.path.basename(path)[0] != ".")
    return files


def resolve_corpus(
    paths: PathLike | Iterable[PathLike],
    base: PathLike | None = None,
    passed_over: list[str] | None = None,
) -> list[str]:
    """Like `resolve`, but refuses a folder or glob with mixed splits or two copies of a file."""
    files = []
    for pattern in _patterns(paths):
        matches = resolve([pattern], base, passed_over)
        if len(matches) > 1:
            _refuse_mixed_splits(locate(pattern, base), matches)
            _refuse_copies(matches)
        files += matches
    return files


def _files_at(pattern: PathLike, base: PathLike | None, strays: list[str]) -> list[str]:
    path = locate(pattern, base)
    with reporting(path):
        if is_url(path):
            matches = _remote_files(path, strays)
        else:
            matches = _local_files(path, pattern, base, strays)
    if not matches:
        raise _not_found_error(path)
    return sorted(set(matches))


@contextlib.contextmanager
def _explaining_text(pattern: Any) -> Iterator[None]:
    """If a string from Python names no file and may be text, say how to pass text."""
    try:
        yield
    except BpeToolsError as error:
        may_be_text = isinstance(pattern, str) and not _LIKE_PATH.fullmatch(pattern)
        if not may_be_text or names_lost_table(pattern) or not current_command().from_python:
            raise
        cause = textwrap.shorten(str(error), 300, placeholder=" ...")
        raise BpeToolsError(f"{cause}. Strings are paths here. {HOW_TO_PASS_TEXT}") from error


def _patterns(paths: Any) -> list[Any]:
    # Other columns may hold paths, as any iterable may.
    if is_frame(paths) or is_arrow_column(paths):
        from bpetools.text.storage.frames import memory_table

        return [memory_table(paths, "text")]
    is_several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes | Mapping)
    patterns = list(paths) if is_several else [paths]
    if not patterns:
        raise BpeToolsError("no files were given")
    return patterns


def _refuse_mixed_splits(where: str, files: list[str]) -> None:
    """Refuse training and test data together. Source code in a `test/` folder does not count."""
    depth = len(os.path.commonpath(files).split(os.sep))
    splits = set()
    for file in files:
        is_data = os.path.splitext(plain_name(file))[1] in SUFFIXES
        if is_data and (match := _SPLIT.search(_without_first_folders(file, depth))):
            splits.add(match[1])
    if "train" in splits and len(splits) > 1:
        raise BpeToolsError(
            f"{where}: it holds the splits {', '.join(sorted(splits))}: set path to the one that "
            "you mean, or to a list of those to read together"
        )


def _without_first_folders(path: str, depth: int) -> str:
    return "/".join(os.path.normpath(path).split(os.sep)[depth:])


def _refuse_copies(files: list[str]) -> None:
    """Refuse files whose names differ only in format or compression, such as a.txt and a.csv.gz."""
    alike = defaultdict(list)
    for file in files:
        stem, suffix = os.path.splitext(plain_name(file))
        unknown_suffix = None if suffix in SUFFIXES else suffix  # news.en is not news.de
        alike[os.path.dirname(file), stem, unknown_suffix].append(file)
    for first, *copies in alike.values():
        if copies:
            raise BpeToolsError(
                f"{first} and {os.path.basename(copies[0])} may be the same text, which would "
                "count twice: set path to a pattern with one ending, or list a pattern for each"
            )


def _local_files(
    path: str, pattern: PathLike, base: PathLike | None, strays: list[str]
) -> list[str]:
    if path == STDIN:
        return [path]
    if os.path.exists(path):
        return list(_walk(path, strays)) if os.path.isdir(path) else [path]
    root = locate(base or ".")  # kept out of the pattern, since its own name may have brackets
    relative = os.path.expanduser(pattern)
    files: list[str] = []
    for match in glob.glob(relative, root_dir=root, recursive=True):
        match = os.path.abspath(os.path.join(root, match))
        if os.path.isdir(match):
            files += _walk(match, strays)
        elif _glob_includes(relative, os.path.basename(match)):
            files.append(match)
        else:
            strays.append(match)
    return files


def _glob_includes(pattern: str, name: str) -> bool:
    """A glob includes a stray only if it asks for one explicitly, as `README*` does."""
    return not is_stray(name) or is_stray(_GLOB.split(os.path.basename(pattern))[0])


def _walk(folder: str, strays: list[str], ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:  # a link back to a folder that holds it
        return
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if is_stray(name):
            strays.append(path)
        elif os.path.isdir(path):
            yield from _walk(path, strays, (*ancestors, real))
        else:
            yield path


def _remote_files(url: str, strays: list[str]) -> list[str]:
    without_query = url.partition("?")[0]
    if is_web(url) and "*" not in without_query:
        if without_query.endswith("/"):
            raise BpeToolsError(
                f"{url}: a folder on a web server gives its index page, not its files: list their "
                "URLs, or add a pattern such as *.txt"
            )
        file_size(url)  # raises an error with the server's answer if the file is unavailable
        return [url]
    store, path = store_of(url)
    if store.isfile(path):
        return [url]
    files = []
    folders = []
    if _GLOB.search(path):
        for name, info in store.glob(path, detail=True).items():
            if info["type"] == "directory":
                folders.append(name)
            elif info["type"] == "file" and _glob_includes(path, name.rpartition("/")[2]):
                files.append(name)
    else:
        folders.append(path)
    for folder in folders:
        for name in store.find(folder):
            if any(map(is_stray, name.removeprefix(folder).split("/"))):
                strays.append(name)
            else:
                files.append(name)
    return _as_urls(files, url, store, path)


def _as_urls(files: list[str], url: str, store: Any, path: str) -> list[str]:
    """Turn a store's paths back into URLs. `path` is the store's own path for `url`.

    The URL is kept up to its first wildcard, because it may name a host. In a chain of stores, such
    as `zip://*.txt::s3://bucket/a.zip`, the later stores are kept too.
    """
    later_stores = ""
    if "://" in url.partition("::")[0]:
        url, separator, rest = url.partition("::")
        later_stores = separator + rest
    url_folder = _folder_before_wildcard(url)
    store_folder = _folder_before_wildcard(path)
    if store_folder and all(name.startswith(store_folder) for name in files):
        return [url_folder + name.removeprefix(store_folder) + later_stores for name in files]
    return [store.unstrip_protocol(name) + later_stores for name in files]


def _folder_before_wildcard(pattern: str) -> str:
    return _GLOB.split(pattern.rstrip("/"))[0].rpartition("/")[0]


def _not_found_error(path: str) -> BpeToolsError:
    if os.path.isdir(path):
        return BpeToolsError(f"{path}: the folder has no files to read")
    if _GLOB.search(path):
        return BpeToolsError(f"{path}: no file matches")
    hint = ""
    with contextlib.suppress(OSError):
        hint = suggestion(os.path.basename(path), os.listdir(os.path.dirname(path)))
    return BpeToolsError(f"{path}: no such file or folder{hint if 'did you' in hint else ''}")
