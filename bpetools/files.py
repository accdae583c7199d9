"""Writing files whole or not at all, and where cached work lives."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from bpetools.errors import BpeToolsError

PathLike = str | os.PathLike[str]
PARTIAL = ".partial"  # the ending of a file that is still being written


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}{PARTIAL}")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:  # a device or a pipe is written to, never replaced
                yield file
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(partial, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BpeToolsError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_file(path: PathLike, content: bytes | str) -> None:
    """Write bytes, or text as UTF-8, atomically."""
    with writing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def cache_folder() -> Path:
    """`$XDG_CACHE_HOME/bpetools`, or the platform's cache folder. It may not exist yet."""
    if home := os.environ.get("XDG_CACHE_HOME"):
        return Path(home) / "bpetools"
    import platformdirs

    return platformdirs.user_cache_path("bpetools", appauthor=False)


def seal(content: bytes) -> bytes:
    """Put a checksum before a cache entry."""
    return hashlib.sha256(content).digest() + content


def unseal(entry: bytes) -> bytes | None:
    """The content of a cache entry, or None if it is damaged."""
    checksum, content = entry[:32], entry[32:]
    return content if hashlib.sha256(content).digest() == checksum else None
