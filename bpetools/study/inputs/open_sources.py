"""Opening the sources that a config names: files, pipes, data in memory, and packaged text."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from bpetools import text
from bpetools.files import writing
from bpetools.study.config.sections import Source
from bpetools.study.execution.cache import WorkCache, key_of
from bpetools.study.execution.runner import Runner, naming_originals
from bpetools.study.inputs.file_inputs import FileList, file_inputs, nothing_fits
from bpetools.study.inputs.sources import Input, Reader
from bpetools.temporary import temporary_folder, temporary_path
from bpetools.text import packaged
from bpetools.text.readers.read import whole_documents
from bpetools.text.readers.text_limit import TextLimit
from bpetools.text.storage.paths import is_pipe, is_url, opened, shown


@contextlib.contextmanager
def copies_of_pipes(cache: WorkCache, sources: Iterable[Source]) -> Iterator[dict[str, str]]:
    """Copy each pipe to a temporary file, and yield the path of each pipe's copy.

    A pipe can be read only once, but a study reads its text several times. The copies go in the
    work folder, where workers can see them, unless that is a URL.
    """
    uncut = [source for source in sources if source.max_bytes is None]  # others take no pipe
    files = dict.fromkeys(file for source in uncut for file in source._files)
    copies: dict[str, str] = {}
    with contextlib.ExitStack() as stack:
        for pipe in filter(is_pipe, files):
            if is_url(cache.root):
                folder = stack.enter_context(temporary_folder())
            else:
                folder = stack.enter_context(temporary_path(Path(cache.path("pipes")), "pipe"))
            copies[pipe] = str(folder / os.path.basename(pipe))
            with opened(pipe) as stream, writing(copies[pipe]) as copy:
                shutil.copyfileobj(stream, copy)
        with naming_originals({copy: shown(pipe) for pipe, copy in copies.items()}):
            yield copies


def open_sources(
    runner: Runner, sources: Mapping[str, Source], copies: Mapping[str, str]
) -> dict[str, Input]:
    """Fingerprint the sources and make them readable. `copies` comes from `copies_of_pipes`."""
    file_lists = {
        name: FileList(tuple(source._files), source.options, source.max_bytes)
        for name, source in sources.items()
    }
    inputs = file_inputs(runner, file_lists, copies)
    for name, source in sources.items():
        if source.wordfreq:
            inputs[name] = _word_list(name, source.wordfreq, source.size)
        elif source.python:
            inputs[name] = _python_text(name, source.python, source.max_bytes)
        if source.credit:
            inputs[name] = inputs[name]._replace(credit=source.credit)
    return inputs


def _packaged_input(name: str, reader: Reader, credit: str, is_cut: bool = False) -> Input:
    return Input(name, [], [], key_of(reader.identity), is_cut, reader, credit)


def _word_list(name: str, language: str, size: int | None) -> Input:
    size = size or packaged.WORDFREQ_SIZE
    where = f"wordfreq {packaged.wordfreq_version(language)}, {language}"
    reader = Reader(where, partial(packaged.wordfreq_batches, language, size), [where, size])
    return _packaged_input(name, reader, packaged.WORDFREQ_CREDIT)


def _python_text(name: str, part: str, max_bytes: int | None) -> Input:
    """The reader carries the text itself, because a worker may have another version of Python."""
    where = f"Python {packaged.python_version()}, {part}"
    documents = packaged.python_documents(part)
    limit = TextLimit(max_bytes)
    if max_bytes is not None:
        documents = whole_documents(limit.apply(text.batches(documents), where), where)
        if not limit.size:
            raise nothing_fits(where, max_bytes)
    digest = hashlib.sha256(b"\0".join(documents)).hexdigest()
    reader = Reader(where, partial(text.batches, documents), digest)
    return _packaged_input(name, reader, packaged.PYTHON_CREDIT, limit.is_reached)
