"""Show what the cache holds, or clear it by part or by age."""

import argparse
import math
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import format_si, show, show_table
from bpetools.errors import BpeToolsError, check_choice
from bpetools.files import cache_folder
from bpetools.temporary import clear_abandoned

PARTS = {  # name: (folder within the cache, description)
    "kernels": ("kernels", "compiled machine code"),
    "counts": ("work/counts", "word counts of sources"),
    "tokenizers": ("work/tokenizers", "the largest model of each run"),
    "scores": ("work/scores", "the models and tables of each run"),
    "evaluations": ("work/evaluations", "copies of evaluation text"),
    "surveys": ("work/surveys", "results of the checks on sources"),
    "downloads": ("work/downloads", "text of remote sources"),
    "data": ("data", "downloaded data sets"),
}
_DAYS_PER_UNIT = {"h": 1 / 24, "d": 1, "w": 7}
_SECONDS_PER_DAY = 86_400


class _CacheEntry(NamedTuple):
    path: Path
    size: int  # in bytes
    age: float  # in days


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(
        parser,
        "action",
        "what to do (default: show)",
        nargs="?",
        choices=["show", "clear"],
        default="show",
    )
    add(parser, "parts PART", f"which parts: {', '.join(PARTS)} (default: all)", nargs="*")
    add(parser, "--older-than AGE", "only entries older than this, such as 12h, 30d or 2w")
    switch(parser, "--force", "clear the cache even if a study seems to be running")


def run(args: argparse.Namespace) -> None:
    root = cache_folder()
    clearing = args.action == "clear"
    for part in args.parts:
        check_choice("part of the cache", part, PARTS)
    min_age = _parse_min_age(args.older_than or "0d")

    clients = root / "work/clients"  # every running study keeps a marker file here
    clear_abandoned(clients)
    if clearing and not args.force and any(clients.glob("*")):
        raise BpeToolsError("a study is using the cache: wait for it to end, or pass --force")

    rows = []
    total_size = 0
    for part in dict.fromkeys(args.parts or PARTS):
        folder, description = PARTS[part]
        entries = [_measure(path) for path in (root / folder).glob("*")]
        entries = [entry for entry in entries if entry.age >= min_age]
        if clearing:
            for entry in entries:
                _delete(entry.path)
        size = sum(entry.size for entry in entries)
        total_size += size
        oldest = f"{max(entry.age for entry in entries):,.0f}" if entries else None
        rows.append((part, f"{len(entries):,}", format_si(size, "B"), oldest, description))

    title = f"Cleared from {root}" if clearing else f"In {root}"
    show_table(title, ("part", "entries>", "size>", "oldest, in days>", "contents"), rows)
    summary = f"{format_si(total_size, 'B')} in all."
    if not clearing:
        summary += " `bpetools cache clear` frees it."
    show(summary)


def _parse_min_age(age: str) -> float:
    """Convert an age such as `12h` to days."""
    match = re.fullmatch(r"(\d+\.?\d*) ?([hdw])", age)
    if not match:
        raise BpeToolsError(f"--older-than takes an age such as 12h, 30d or 2w, not {age!r}")
    days = float(match[1]) * _DAYS_PER_UNIT[match[2]]
    # Zero selects everything, even a file that is dated in the future.
    return days if days > 0 else -math.inf


def _measure(path: Path) -> _CacheEntry:
    """A folder has the total size of its files, and the age of the newest one."""
    files = [] if path.is_symlink() else [file for file in path.rglob("*") if file.is_file()]
    stats = [file.lstat() for file in files or [path]]
    size = sum(stat.st_size for stat in stats)
    last_written = max(stat.st_mtime for stat in stats)
    return _CacheEntry(path, size, (time.time() - last_written) / _SECONDS_PER_DAY)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
