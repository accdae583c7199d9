"""From what the user names to files, local or remote, and what identifies their content."""

import contextlib
import glob
import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from bpetools.errors import BpeToolsError, missing_extra, suggestion
from bpetools.files import PARTIAL, PathLike, writing

STDIN = "-"
_URL = re.compile(r"(?:\w+::)*[a-zA-Z][\w+.-]+://")
_GLOB = re.compile(r"[*?[]")
_STRAY = re.compile(
    r"\..*|~\$.*|.*~|__MACOSX|__pycache__|_SUCCESS|_(?:common_)?metadata|thumbs\.db|desktop\.ini"
    r"|dataset_(?:infos?|dict)\.json|state\.json|.*\.(?:md5|sha1|sha256|crc)|(?:md5|sha\d+)sums"
    r"|(?:read_?me|licen[cs]e|copying|changelog|citation)(?:\.(?:md|txt|rst|html|pdf|cff|bib))?"
    r"|(?-i:(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTING|SECURITY)(?:[-_.].*)?)",
    re.IGNORECASE,
)
_CHECKSUM_KEYS = ("sha256", "blob_id", "md5Hash", "crc32c", "ETag", "etag")


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def is_stray(name: str) -> bool:
    """Whether a name in a folder is hidden, or is about the data rather than part of it."""
    return _STRAY.fullmatch(name) is not None


def shown(path: str) -> str:
    """A path as messages give it."""
    return "standard input" if path == STDIN else path


def locate(path: PathLike, base: PathLike | None = None) -> str:
    """The absolute path or full URL of a path that may be relative to `base`."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
        raise BpeToolsError(f"{path!r:.80} is not a path")
    name = os.fsdecode(path)
    if name == STDIN or is_url(name):
        return name
    name, folder = os.path.expanduser(name), os.fspath(base or "")
    if is_url(folder) and not os.path.isabs(name):
        return f"{folder.rstrip('/')}/{name}"
    return os.path.abspath(os.path.join(os.path.expanduser(folder), name))


def resolve(paths: PathLike | Iterable[PathLike], base: PathLike | None = None) -> list[str]:
    """The files that paths, folders, globs and URLs name, sorted within each."""
    patterns: list[Any] = [paths]
    if isinstance(paths, Iterable) and not isinstance(paths, str | bytes):
        patterns = list(paths)
    if not patterns:
        raise BpeToolsError("no files were given")
    files = []
    for pattern in patterns:
        path = locate(pattern, base)
        with reporting(path):
            found = _remote_files(path) if is_url(path) else _local_files(path, pattern, base)
        if not found:
            raise _nothing_at(path)
        files += sorted(set(found))
    return files


def _local_files(path: str, pattern: PathLike, base: PathLike | None) -> list[str]:
    if path == STDIN or os.path.exists(path):
        return list(_walk(path)) if path != STDIN and os.path.isdir(path) else [path]
    root = locate(base or ".")  # kept out of the pattern, since its own name may have brackets
    relative = os.path.expanduser(pattern)
    matches = glob.glob(relative, root_dir=root, recursive=True)
    found: list[str] = []
    for match in (os.path.abspath(os.path.join(root, match)) for match in matches):
        if os.path.isdir(match):
            found += _walk(match)
        elif _glob_takes(relative, os.path.basename(match)):
            found.append(match)
    return found


def _glob_takes(pattern: str, name: str) -> bool:
    """A glob takes a stray file only where it spells out the start of such a name."""
    return not is_stray(name) or is_stray(_GLOB.split(os.path.basename(pattern))[0])


def _walk(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to a folder that holds it
        return
    for name in os.listdir(folder):
        if not is_stray(name):
            path = os.path.join(folder, name)
            yield from _walk(path, (*above, real)) if os.path.isdir(path) else [path]


def _remote_files(url: str) -> list[str]:
    store, path = _store(url)
    if store.isfile(path):
        return [url]
    if _GLOB.search(path):
        matches = store.glob(path, detail=True)
        found = [
            name
            for name, info in matches.items()
            if info["type"] == "file" and _glob_takes(path, name.rpartition("/")[2])
        ]
        folders = [name for name, info in matches.items() if info["type"] == "directory"]
    else:
        found, folders = [], [path]
    for folder in folders:
        inside = store.find(folder)
        found += [n for n in inside if not any(map(is_stray, n.removeprefix(folder).split("/")))]
    # The URL is kept up to its first wildcard, as it may hold a host or a chain of stores.
    first, chain, rest = url.partition("::") if "://" in url.split("::")[0] else (url, "", "")
    stem, inner = (_GLOB.split(text)[0].rpartition("/")[0] for text in (first, path))
    if inner and all(name.startswith(inner) for name in found):
        return [stem + name.removeprefix(inner) + chain + rest for name in found]
    return [store.unstrip_protocol(name) + chain + rest for name in found]


def _nothing_at(path: str) -> BpeToolsError:
    if os.path.isdir(path):
        return BpeToolsError(f"{path}: the folder has no files to read")
    if _GLOB.search(path):
        return BpeToolsError(f"{path}: no file matches")
    hint = ""
    with contextlib.suppress(OSError):
        hint = suggestion(os.path.basename(path), os.listdir(os.path.dirname(path)))
    return BpeToolsError(f"{path}: no such file or folder{hint if 'did you' in hint else ''}")


def _store(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL, and the path within it."""
    import fsspec

    try:
        return fsspec.core.url_to_fs(url)
    except ImportError as error:
        if url.startswith("hf://"):
            raise missing_extra("huggingface_hub", "hub", url) from error
        raise


@contextlib.contextmanager
def reporting(path: str) -> Iterator[None]:
    """Turn a failure to reach a file into our error. Each remote store has errors of its own."""
    failures = (Exception,) if is_url(path) else (OSError, UnicodeError)
    try:
        yield
    except (BpeToolsError, MemoryError, Warning):
        raise
    except FileNotFoundError as error:
        raise BpeToolsError(f"{path}: no such file or folder") from error
    except failures as error:
        cause = getattr(error, "strerror", None) or error
        raise BpeToolsError(f"{shown(path)}: cannot read: {cause}") from error


@contextlib.contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """The stored bytes of a file, a URL or standard input."""
    with reporting(path):
        if path == STDIN:
            if not hasattr(sys.stdin, "buffer"):
                raise BpeToolsError("standard input is closed, or has no bytes to read")
            yield sys.stdin.buffer
        elif is_url(path):
            store, inner = _store(path)
            with store.open(inner, "rb") as file:
                yield file
        else:
            with open(path, "rb") as file:
                yield file


@contextlib.contextmanager
def creating(path: PathLike) -> Iterator[BinaryIO]:
    """Like `files.writing`, for a URL too: the file appears whole or not at all."""
    name = os.fspath(path)
    if not is_url(name):
        with writing(name) as file:
            yield file
        return
    store, inner = _store(name)
    partial = f"{inner}.{os.urandom(6).hex()}{PARTIAL}"
    try:
        store.makedirs(inner.rpartition("/")[0], exist_ok=True)
        with store.open(partial, "wb") as file:
            yield file
        store.mv(partial, inner)
    except (OSError, NotImplementedError) as error:
        raise BpeToolsError(f"{name}: cannot write: {error}") from error


def remove(path: str) -> None:
    """Delete a file, if that can be done."""
    with contextlib.suppress(BpeToolsError), reporting(path):
        if is_url(path):
            store, inner = _store(path)
            store.rm_file(inner)
        else:
            os.unlink(path)


def file_size(path: PathLike) -> int | None:
    """The stored size in bytes, or None for a pipe or a store that does not tell."""
    name = os.fspath(path)
    if name == STDIN:
        return None
    with reporting(name):
        if is_url(name):
            store, inner = _store(name)
            return store.size(inner)
        status = os.stat(name)
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def fingerprint(path: PathLike) -> str:
    """SHA-256 of the stored bytes, or of a remote store's own checksum and the size."""
    name = os.fspath(path)
    if is_url(name):
        with reporting(name):
            store, inner = _store(name)
            info = store.info(inner)
        for key in _CHECKSUM_KEYS:
            if info.get(key):
                # An ETag tells versions of one file apart, but not one file from another.
                scope = name if key.lower() == "etag" else ""
                identity = ascii((scope, key, info[key], info.get("size")))
                return hashlib.sha256(identity.encode()).hexdigest()
    elif file_size(name) is None and not os.path.isdir(name):
        raise BpeToolsError(f"{shown(name)}: a pipe can be read only once: save it to a file")
    digest = hashlib.sha256()
    with opened(name) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
