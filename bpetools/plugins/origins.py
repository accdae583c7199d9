"""The code that a plug-in is made of: its files, their digests, and loading it from a file."""

import hashlib
import inspect
import os
import sys
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from bpetools.command import note_inputs
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike

_sources: dict[str, bytes] = {}  # of the files that `run_source` has run, which a worker may lack


class Origin(NamedTuple):
    """Taken when a plug-in is registered, so that it describes the code that is in memory."""

    module: str  # that registered it
    file: str | None  # None in a notebook
    source: bytes
    digests: dict[str, str]  # of that file, and the others of its package or imported beside it
    stable: bool  # the files say all that it does, as they do not for a closure or a notebook's

    @property
    def digest(self) -> str | None:
        return hashlib.sha256(self.source).hexdigest() if self.stable else None


def origin_of(function: Callable[..., Any], caller: FrameType) -> Origin:
    """`caller` is the code that registers the function."""
    module, file = caller.f_globals.get("__name__", ""), caller.f_code.co_filename
    if "__file__" not in caller.f_globals or not (file in _sources or os.path.isfile(file)):
        return Origin(module, None, b"", {}, False)
    source, inner = _sources.get(file) or Path(file).read_bytes(), inspect.unwrap(function)
    files = _files_near(module, Path(file))
    stable = inspect.isfunction(inner) and "<locals>" not in inner.__qualname__
    if stable and (home := inner.__code__.co_filename) != file:
        files[inner.__module__], stable = Path(home), os.path.isfile(home)
    note_inputs(map(str, files.values()))
    contents = {name: path.read_bytes() for name, path in files.items() if path.is_file()}
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in contents.items()}
    return Origin(module, file, source, digests | {"": hashlib.sha256(source).hexdigest()}, stable)


def _files_near(module: str, file: Path) -> dict[str, Path]:
    """What a module may draw on: its package, or else the modules that are imported beside it."""
    if folders := getattr(sys.modules.get(module.partition(".")[0]), "__path__", None):
        found = ((root, path) for root in folders for path in Path(root).rglob("*.py"))
        return {path.relative_to(root).as_posix(): path for root, path in found}
    if file.parent == Path(sysconfig.get_path("purelib")):
        return {}
    beside = {}
    for name, one in sys.modules.copy().items():
        top, path = (
            name.partition(".")[0],
            Path(getattr(one, "__dict__", {}).get("__file__") or file),
        )
        near = path.parent == file.parent or path.is_relative_to(file.parent / top)
        if near and path != file and top != "bpetools" and not top.endswith("main__"):
            beside[name] = path
    return beside


def load_file(path: PathLike) -> None:
    """Run a file of plug-ins, under a name that no other module has."""
    file = Path(path).expanduser().absolute()
    note_inputs([str(file)])
    try:
        source = file.read_bytes()
    except OSError as error:
        raise BpeToolsError(f"{path}: cannot read this plug-in file: {error.strerror}") from error
    run_source(f"plugin_{hashlib.sha256(bytes(file)).hexdigest()[:8]}", str(file), source)


def run_source(name: str, file: str, source: bytes) -> None:
    """Make a module from its text. As with a script, it can import the modules beside it."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__, _sources[file] = file, source
    if os.path.dirname(file) not in sys.path:
        sys.path.append(os.path.dirname(file))
    try:
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        message = f"{file}: cannot load this plug-in file: {cause(error, file)}"
        raise BpeToolsError(message) from error


def cause(error: BaseException, file: str | None) -> str:
    """An error in a few words, with the last line of a file that it came through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" (line {frame.lineno})" for frame in frames if frame.filename == file]
    kind = "" if isinstance(error, BpeToolsError) else f"{type(error).__name__}: "
    return f"{kind}{error}{''.join(lines[-1:])}"
