"""From the paths of sources to inputs: fingerprinting, cutting and downloading, in parallel."""

from collections.abc import Mapping
from typing import NamedTuple

from bpetools import progress, text
from bpetools.errors import BpeToolsError
from bpetools.study.execution.cache import DOWNLOADS
from bpetools.study.execution.runner import Runner, TaskContext
from bpetools.study.inputs.downloads import RemoteFile, is_remote, room_for_downloads
from bpetools.study.inputs.source_files import SourceFile, file_up_to, whole_file
from bpetools.study.inputs.sources import Input
from bpetools.text import ReadOptions
from bpetools.text.storage.memory import MemoryTable


class FileList(NamedTuple):
    """The files of one source, and how they are to be read."""

    paths: tuple[str, ...]
    options: ReadOptions
    max_bytes: int | None = None


_FileToRead = tuple[str, ReadOptions]


def file_inputs(
    runner: Runner,
    sources: Mapping[str, FileList],
    pipe_copies: Mapping[str, str] | None = None,
    download: bool = True,
) -> dict[str, Input]:
    """Make sources ready to be read.

    A pipe is read from its copy, if it has one. So is a table in memory, if workers read it.
    download: whether to copy the text of remote files into the cache, to read it more than once.
    """
    copies = dict(pipe_copies or {})
    if runner.executor is not None:
        for source in sources.values():
            tables = [path for path in source.paths if isinstance(path, MemoryTable)]
            copies |= {str(table): runner.copy_for_workers(table) for table in tables}
    originals = {copy: original for original, copy in copies.items()}
    sources = {
        name: source._replace(paths=tuple(copies.get(path, path) for path in source.paths))
        for name, source in sources.items()
    }

    uncut = [source for source in sources.values() if source.max_bytes is None]
    wanted = dict.fromkeys((path, source.options) for source in uncut for path in source.paths)
    remote = [(path, options) for path, options in wanted if download and is_remote(path)]
    whole = _download_whole(runner, remote)
    in_place = [file for file in wanted if file not in whole]
    whole |= zip(in_place, runner.map("Checking files", _examine, in_place), strict=True)

    limited = list(dict.fromkeys(source for source in sources.values() if source.max_bytes))
    starts = dict(zip(limited, runner.map("Reading to max_bytes", _cut, limited), strict=True))

    inputs = {}
    for name, source in sources.items():
        if source in starts:
            files = starts[source]
        else:
            files = [whole[path, source.options] for path in source.paths]
        runner.copied.update({file.copy: file.path for file in files if file.copy})
        inputs[name] = Input.of(name, files, originals)
    return inputs


def _examine(context: TaskContext, file: _FileToRead) -> SourceFile:
    return whole_file(*file)


def _download_whole(runner: Runner, files: list[_FileToRead]) -> dict[_FileToRead, SourceFile]:
    """The copies of these files. If those that the cache lacks would not fit, they are left out."""
    copies = {}
    missing = []
    missing_bytes = 0
    lookups = runner.map("Looking for downloads", _copy_or_size, files)
    for file, lookup in zip(files, lookups, strict=True):
        if isinstance(lookup, SourceFile):
            copies[file] = lookup
        else:
            missing.append(file)
            missing_bytes += lookup
    cache = runner.context.cache
    if missing and missing_bytes > room_for_downloads(cache):
        progress.note(
            f"The remote files are too large to keep in {cache.path(DOWNLOADS)}, so they are "
            "fetched each time that they are read. To fetch less, set max_bytes."
        )
        return copies
    return copies | dict(zip(missing, runner.map("Downloading", _fetch, missing), strict=True))


def _copy_or_size(context: TaskContext, file: _FileToRead) -> SourceFile | int:
    url, options = file
    return RemoteFile(context.cache, url, options).cached() or text.file_size(url) or 0


def _fetch(context: TaskContext, file: _FileToRead) -> SourceFile:
    return RemoteFile(context.cache, *file).fetch()


def _cut(context: TaskContext, source: FileList) -> list[SourceFile]:
    """A source's files, up to the one in which its text reaches `max_bytes`."""
    assert source.max_bytes is not None
    files = []
    bytes_left = source.max_bytes
    for path in source.paths:
        if is_remote(path):
            file = RemoteFile(context.cache, path, source.options).up_to(bytes_left)
        else:
            file = file_up_to(path, source.options, bytes_left)
        files.append(file)
        bytes_left -= file.size
        if file.is_cut:
            if bytes_left == source.max_bytes:
                raise nothing_fits(path, source.max_bytes, file.is_read_by_line)
            break
    return files


def nothing_fits(where: str, max_bytes: int, by_line: bool = False) -> BpeToolsError:
    return BpeToolsError(
        f"{where}: its first {'line' if by_line else 'document'} is longer than max_bytes, which "
        f"is {max_bytes:,}: raise max_bytes"
    )
