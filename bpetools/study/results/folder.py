"""The folder that a study writes to: which study owns it, its lock, and how results are replaced.

The manifest is written last, so a folder with a manifest is complete. A hidden file also names the
study that owns the folder. It is used when the manifest is missing or damaged.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import filelock

from bpetools import progress
from bpetools.command import current_command
from bpetools.errors import BpeToolsError
from bpetools.files import write_file
from bpetools.output import EarlierOutput, FileSet
from bpetools.study.results.results import MANIFEST, DamagedResults, inside, read_manifest
from bpetools.temporary import PARTIAL

CONFIG = "config.toml"
_OWNER, _LOCK = ".bpetools-study", ".bpetools-lock"


def _owner_of(folder: Path) -> dict[str, Any] | None:
    """The study whose results, finished or not, are in a folder."""
    if (folder / MANIFEST).exists():
        try:
            return read_manifest(folder)
        except DamagedResults:
            pass
        except BpeToolsError:
            return None
    with contextlib.suppress(OSError, TypeError, ValueError):
        return dict(json.loads((folder / _OWNER).read_bytes()))
    return None


def _describe_unowned(folder: Path) -> str:
    """The contents of a folder that no study owns, for an error message."""
    try:
        if (folder / MANIFEST).exists() and (folder / "tokenizers.parquet").exists():
            read_manifest(folder)
    except BpeToolsError as error:
        return f"results that cannot be opened ({error})"
    return "files that are not results of bpetools"


def _same_study(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    """Whether they have the same config, or come from the same file and share a source."""
    old_config = old.get("config", {})
    new_config = new["config"]
    if "unicode_form" not in old_config.get("evaluate", {}):  # older results lack it
        evaluate = dict(new_config["evaluate"])
        evaluate.pop("unicode_form", None)
        new_config = {**new_config, "evaluate": evaluate}
    if old_config == new_config and old.get("given") == new["given"]:
        return True
    if new["origin"] is None or old.get("origin") != new["origin"]:
        return False
    sources = new_config["sources"]
    return not sources or any(name in sources for name in old_config.get("sources", ()))


def check_free(folder: Path, study: Mapping[str, Any], force: bool) -> None:
    """Refuse a folder that holds anything but this study's results."""
    if folder.exists() and not folder.is_dir():
        raise BpeToolsError(f"{folder}: this is a file, but results need a folder")
    names = os.listdir(folder) if folder.exists() else []
    if force or all(name == _LOCK or name.endswith(PARTIAL) for name in names):
        return
    owner = _owner_of(folder)
    if owner is None:
        contents = _describe_unowned(folder)
    elif _same_study(owner, study):
        return
    elif not (folder / MANIFEST).exists() and set(names) <= {_OWNER, _LOCK}:
        return  # another study failed here before it wrote anything
    else:
        origin = owner.get("origin") or "made in Python, or by compare"
        contents = f"the results of another study ({origin})"
    out, flag = ("out=", "force=True") if current_command().from_python else ("--out", "--force")
    raise BpeToolsError(
        f"{folder} holds {contents}: choose another {out}, or pass {flag} to write over them"
    )


@contextlib.contextmanager
def claimed(folder: Path, study: Mapping[str, Any], force: bool) -> Iterator[None]:
    """Hold a folder for one run. A second run waits for the first."""
    with contextlib.ExitStack() as stack:
        try:
            if not (folder / _LOCK).exists():
                check_free(folder, study, force)  # before a lock is left among other people's files
            folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(folder / _LOCK)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except filelock.Timeout:
                with progress.task(f"Waiting for another run in {folder}", None):
                    stack.enter_context(lock.acquire())
            check_free(folder, study, force)
        except OSError as error:
            raise BpeToolsError(f"{folder}: cannot write: {error.strerror or error}") from error
        _results_output(folder, force).check([*_recorded_by_owner(folder), CONFIG])
        if not (folder / MANIFEST).exists():
            _write_owner(folder, study)
        yield


def _recorded_by_owner(folder: Path) -> dict[str, list[str]]:
    """The files that the manifest or the owner file lists, each with its hash if that is known."""
    owner = _owner_of(folder)
    if not owner:
        return {}
    files = owner.get("files")
    hashes = owner.get("sha256", {})
    names = [name for name in files if inside(folder, name)] if isinstance(files, list) else []
    listed = {name: [hashes[name]] if name in hashes else [] for name in names}
    return listed | {MANIFEST: []}


def _results_output(folder: Path, force: bool) -> FileSet:
    """`check_free` has said that the folder is this study's, so damaged files are replaced too."""
    also_recorded = partial(_recorded_by_owner, folder)
    return FileSet(
        folder, MANIFEST, earlier=EarlierOutput.ALL, force=force, also_recorded=also_recorded
    )


def _write_owner(folder: Path, study: Mapping[str, Any]) -> None:
    owner = {key: study[key] for key in ("origin", "config", "given")}
    if not (folder / MANIFEST).exists():  # so only this file can list what an earlier run left
        owner["files"] = list(_recorded_by_owner(folder))
    write_file(folder / _OWNER, json.dumps(owner))


def commit(
    folder: Path, files: Mapping[str, bytes], manifest: Mapping[str, Any], force: bool
) -> None:
    """Replace the folder's results. Files of earlier results that are not rewritten are removed."""
    hashes = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    manifest = {**manifest, "files": sorted(files), "sha256": hashes}
    _write_owner(folder, manifest)
    all_files = {MANIFEST: json.dumps(manifest, indent=1).encode(), **files}
    _results_output(folder, force).write(all_files)
