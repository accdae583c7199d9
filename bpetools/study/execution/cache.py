"""Finished work, named by all that it depends on."""

import functools
import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bpetools import version
from bpetools.errors import BpeToolsError
from bpetools.files import seal, unseal
from bpetools.text import creating, opened


@functools.cache
def _code() -> str:
    """A digest of the code that computes anything, so that no other code's work is served."""
    digest, root = hashlib.sha256(), Path(version.__file__).parent
    for source in sorted(root.rglob("*.py"), key=Path.as_posix):
        if source.relative_to(root).parts[0] not in ("cli", "report"):
            digest.update(source.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:8]


def build() -> str:
    return f"{version.__version__} (build {_code()})"


def check_build(who: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise BpeToolsError(
            f"{who} has bpetools {theirs}, but the client has {ours}: install the same version "
            "everywhere"
        )


def key_of(*parts: Any) -> str:
    """A name for the work that these JSON values fully describe."""
    return hashlib.sha256(json.dumps([build(), *parts], default=str).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class WorkCache:
    """Finished work under a folder or URL. An entry that is damaged counts as missing.

    Work that cannot be named, as it uses a plug-in with no file, has the name None.
    """

    root: str
    at_hand: dict[str, Any] = field(default_factory=dict, compare=False)  # if no worker needs it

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

    def remembered(self, name: str, compute: Callable[[], Any]) -> Any:
        """A JSON value, computed only if it is not in the cache."""
        if not (found := self.get(name)):
            self.put(name, found := {"value": json.dumps(compute()).encode()})
        return json.loads(found["value"])
