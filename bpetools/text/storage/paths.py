"""Opening and writing one file, local or remote, and what identifies its content."""

import contextlib
import hashlib
import io
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

from bpetools.errors import BpeToolsError, missing_extra
from bpetools.files import PathLike, writing
from bpetools.temporary import temporary_name
from bpetools.text.storage.memory import MemoryTable, names_lost_table
from bpetools.text.storage.web import WebFile, is_web, size_and_etag

STDIN = "-"
_URL = re.compile(r"(?:\w+::)*[a-zA-Z][\w+.-]+://")
_CHECKSUM_KEYS = ("sha256", "blob_id", "md5Hash", "crc32c", "ETag", "etag")
_TIME_KEYS = ("mtime", "created", "LastModified", "updated", "last_modified")


def is_url(path: str) -> bool:
    return _URL.match(path) is not None


def shown(path: str) -> str:
    """A path as it is shown in messages."""
    return "standard input" if path == STDIN else str(path)


def locate(path: PathLike, base: PathLike | None = None) -> str:
    """The absolute path or full URL of a path that may be relative to `base`."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
        raise BpeToolsError(f"{path!r:.80} is not a path")
    name = os.fsdecode(path)
    if name == STDIN or is_url(name) or isinstance(name, MemoryTable):
        return name
    if names_lost_table(name):
        raise BpeToolsError(
            f"{name} was passed from Python, and is not stored with the config: put the data, or "
            "the path of a file that has it, in its place"
        )
    name = os.path.expanduser(name)
    folder = os.fspath(base or "")
    if is_url(folder) and not os.path.isabs(name):
        return f"{folder.rstrip('/')}/{name}"
    return os.path.abspath(os.path.join(os.path.expanduser(folder), name))


def store_of(url: str) -> tuple[Any, str]:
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
    """Turn a failure to read into a `BpeToolsError`. Remote stores raise errors of any type."""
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
def opened(path: str, read_ahead: bool = True) -> Iterator[BinaryIO]:
    """The stored bytes of a file, a URL, standard input or a table in memory.

    Without `read_ahead`, only the bytes that are read are downloaded, and each read is a request.
    """
    with reporting(path):
        if path == STDIN:
            if not hasattr(sys.stdin, "buffer"):
                raise BpeToolsError("standard input is closed, or has no bytes to read")
            yield sys.stdin.buffer
        elif isinstance(path, MemoryTable):
            with path.open() as file:
                yield file
        elif is_web(path):
            buffer_size = io.DEFAULT_BUFFER_SIZE if read_ahead else 1
            with io.BufferedReader(WebFile(path, read_ahead), buffer_size) as file:
                yield file
        elif is_url(path):
            store, store_path = store_of(path)
            caching = {} if read_ahead else {"cache_type": "none"}
            with store.open(store_path, "rb", **caching) as file:
                # The store `memory://` gives all its readers one object, and so one position.
                yield io.BytesIO(file.getvalue()) if isinstance(file, io.BytesIO) else file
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
    store, store_path = store_of(name)
    folder, _, base = store_path.rpartition("/")
    partial = f"{folder}/{temporary_name(base)}"
    try:
        store.makedirs(folder, exist_ok=True)
        with store.open(partial, "wb") as file:
            yield file
        store.mv(partial, store_path)
    except (OSError, NotImplementedError) as error:
        raise BpeToolsError(f"{name}: cannot write: {error}") from error


def remove(path: str) -> None:
    """Delete a file or a whole folder, if that can be done."""
    with contextlib.suppress(BpeToolsError), reporting(path):
        if is_url(path):
            store, store_path = store_of(path)
            store.rm(store_path, recursive=True)
        elif os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)


def file_size(path: PathLike) -> int | None:
    """The stored size in bytes, or None for a pipe or a store that does not tell."""
    name = os.fspath(path)
    if name == STDIN:
        return None
    if isinstance(name, MemoryTable):
        return int(name.table.nbytes)
    with reporting(name):
        if is_url(name):
            return _remote_info(name).get("size")
        status = os.stat(name)
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def is_pipe(path: str) -> bool:
    """Whether a file can be read only once."""
    return not is_url(path) and file_size(path) is None and not os.path.isdir(path)


def _remote_info(url: str) -> dict[str, Any]:
    with reporting(url):
        if is_web(url):
            size, etag = size_and_etag(url)
            return {"size": size, "ETag": etag}
        store, store_path = store_of(url)
        store.invalidate_cache(store_path)
        return dict(store.info(store_path))


def stamp_of(path: str) -> str | None:
    """A value that is cheap to get and changes whenever a file is written to.

    A program can restore a file's size and modification time, but not its change time. The value
    is None for a pipe or a table in memory.
    """
    if is_url(path):
        info = _remote_info(path)
        return ascii([info.get(key) for key in ("size", *_CHECKSUM_KEYS, *_TIME_KEYS)])
    if is_pipe(path) or isinstance(path, MemoryTable):
        return None
    status = os.stat(path)
    return ascii([status.st_size, status.st_mtime_ns, status.st_ctime_ns])


def remote_checksum(url: str) -> str | None:
    """SHA-256 of a remote store's own checksum and the size. None if the store has no checksum."""
    info = _remote_info(url)
    for key in _CHECKSUM_KEYS:
        if info.get(key):
            # An ETag tells versions of one file apart, but not one file from another.
            scope = url if key.lower() == "etag" else ""
            identity = ascii((scope, key, info[key], info.get("size")))
            return hashlib.sha256(identity.encode()).hexdigest()
    return None


def fingerprint(path: PathLike) -> str:
    """SHA-256 of the stored bytes, unless there is a `remote_checksum`."""
    name = os.fspath(path)
    if is_url(name) and (checksum := remote_checksum(name)):
        return checksum
    if is_pipe(name):
        raise BpeToolsError(f"{shown(name)}: a pipe can be read only once: save it to a file")
    with opened(name) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
