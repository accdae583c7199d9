"""Keeping `--out` from writing over the user's own files."""

import os
import re
from collections.abc import Iterable

from bpetools.errors import BpeToolsError

MODEL = rb'\{\s*"format": "bpetools"'
ID_MAP = rb'\{"[0-9]+": [0-9]+[,}]'
COUNTS = rb"(?s)PAR1.*bpetools\.counts"
IDS = rb"(?s)\x93NUMPY.{4}\{'descr': '<i4'|PAR1.*bpetools\.ids|[0-9 \n]*\Z"

_PEEK = 1 << 16


def check_target(
    path: str | None, force: bool, ours: bytes | None = None, inputs: Iterable[str] = ()
) -> None:
    """Refuse to replace an input, or a file that is not like `ours`: what the command writes."""
    if path is not None and (os.path.isdir(path) or path.endswith(("/", os.sep))):
        raise BpeToolsError(f"{path}: this is a folder; give --out a file's name")
    if path is None or force or not os.path.isfile(path) or not os.path.getsize(path):
        return
    if any(os.path.exists(other) and os.path.samefile(path, other) for other in inputs):
        raise BpeToolsError(f"{path} is also an input: choose another --out")
    with open(path, "rb") as file:
        start = file.read(_PEEK)
        file.seek(max(os.path.getsize(path) - _PEEK, len(start)))
        if ours is None or not re.match(ours, start + file.read()):
            raise BpeToolsError(
                f"{path} already exists: choose another name, or pass --force to replace it"
            )
