"""Temporary files and folders that are removed even if their process is stopped or killed.

Each name identifies the machine and the process that created it. A later run can therefore tell
which files are abandoned.
"""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

PARTIAL = ".partial"  # the suffix of every temporary name

_TEMPORARY_NAME = re.compile(
    r"\..*\.(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-[0-9a-f]{8}\.partial", re.DOTALL
)
_in_use: set[Path] = set()


@functools.cache
def _machine_id() -> str:
    """Identify the host and its namespace of process IDs. Each container has its own."""
    name = socket.gethostname()
    with contextlib.suppress(OSError):
        name += os.readlink("/proc/self/ns/pid")
    return hashlib.sha256(name.encode()).hexdigest()[:8]


def temporary_name(label: str) -> str:
    return f".{label[:50]}.{_machine_id()}-{os.getpid()}-{os.urandom(4).hex()}{PARTIAL}"


@contextlib.contextmanager
def temporary_path(folder: Path, label: str) -> Iterator[Path]:
    """Yield an unused path in a folder. Anything at that path is removed afterwards."""
    clear_abandoned(folder)
    with removing(folder / temporary_name(label)) as path:
        yield path


@contextlib.contextmanager
def removing(path: Path) -> Iterator[Path]:
    """Remove whatever is at this path afterwards, also after Ctrl-C."""
    _in_use.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _in_use.discard(path)


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder under `TMPDIR`."""
    with temporary_path(Path(tempfile.gettempdir()), "bpetools") as folder:
        folder.mkdir(0o700)
        yield folder


def clear_abandoned(folder: Path) -> None:
    """Remove the temporary files in a folder whose process ran on this machine and has ended."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            match = _TEMPORARY_NAME.fullmatch(name) if name.endswith(PARTIAL) else None
            if match and match["machine"] == _machine_id() and _has_ended(int(match["process"])):
                _remove(folder / name)


def clear_in_use() -> None:
    """Remove this process's temporary files, before an exit that runs no `finally` blocks."""
    for path in list(_in_use):
        _remove(path)


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, signal 0 is Ctrl-C
            os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)
