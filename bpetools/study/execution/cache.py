"""The cache of finished work. An entry is named by a hash of everything that it depends on."""

import functools
import hashlib
import io
import json
import shutil
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from bpetools import version
from bpetools.errors import BpeToolsError
from bpetools.files import seal, unseal
from bpetools.temporary import temporary_name
from bpetools.text import creating, opened

COPIES = "evaluations"  # the folder of `WorkCache.copies`
DOWNLOADS = "downloads"  # the folder for the text of remote files


@functools.cache
def _code() -> str:
    """A hash of the source code that affects results, so that a code change invalidates them."""
    digest = hashlib.sha256()
    root = Path(version.__file__).parent
    for source in sorted(root.rglob("*.py"), key=Path.as_posix):
        if source.relative_to(root).parts[0] not in ("cli", "report"):
            digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:8]


def build() -> str:
    """The version and the code hash. The client and its workers must agree on both."""
    return f"{version.__version__} (build {_code()})"


def check_build(worker: str, worker_build: str, client_build: str) -> None:
    if worker_build != client_build:
        raise BpeToolsError(
            f"{worker} has bpetools {worker_build}, but the client has {client_build}: install the "
            "same version everywhere"
        )


def key_of(*parts: Any) -> str:
    """A cache key. `parts` are JSON values, and must cover all that the result depends on."""
    return hashlib.sha256(json.dumps([build(), *parts], default=str).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class WorkCache:
    """Finished work in a folder or at a URL. An entry maps names to bytes.

    A damaged entry counts as missing. An entry with the name None is never stored or found. That
    name is for work that has no reliable key, because it uses a plug-in with no source file.
    """

    root: str
    # The subfolder for copies of text that only this run needs. It is removed when the run ends.
    copies: str = field(default_factory=lambda: f"{COPIES}/{temporary_name('run')}")
    # Values that stay in memory, because no other process needs them.
    in_memory: dict[str, Any] = field(default_factory=dict, compare=False)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    def get(self, name: str | None) -> dict[str, bytes] | None:
        if name is None:
            return None
        try:
            with opened(self.path(name)) as file:
                content = unseal(file.read())
        except BpeToolsError:
            return None
        if content is None:
            return None
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {member: archive.read(member) for member in archive.namelist()}

    def put(self, name: str | None, members: Mapping[str, bytes]) -> None:
        if name is None:
            return
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for member, data in members.items():
                archive.writestr(member, data)
        with creating(self.path(name)) as file:
            file.write(seal(content.getvalue()))

    def put_copy(self, name: str, stream: BinaryIO) -> str:
        """Write a plain file among the copies, and return its path."""
        path = self.path(f"{self.copies}/{name}")
        with creating(path) as file:
            shutil.copyfileobj(stream, file)
        return path

    def get_or_compute(self, name: str, compute: Callable[[], Any]) -> Any:
        """A JSON value, computed only if it is not in the cache."""
        entry = self.get(name)
        if not entry:
            entry = {"value": json.dumps(compute()).encode()}
            self.put(name, entry)
        return json.loads(entry["value"])
