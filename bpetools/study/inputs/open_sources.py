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
from bpetools.study.inputs.sources import Input, Reader, file_inputs
from bpetools.temporary import temporary_folder, temporary_path
from bpetools.text import packaged
from bpetools.text.storage.paths import is_pipe, is_url, opened, shown


@contextlib.contextmanager
def copies_of_pipes(cache: WorkCache, sources: Iterable[Source]) -> Iterator[dict[str, str]]:
    """Copy each pipe to a temporary file, and yield the path of each pipe's copy.

    A pipe can be read only once, but a study reads its text several times. The copies go in the
    work folder, where workers can see them, unless that is a URL.
    """
    files = dict.fromkeys(file for source in sources for file in source._files)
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
    files = {name: (source._files, source.options) for name, source in sources.items()}
    inputs = file_inputs(runner, files, copies)
    for name, source in sources.items():
        reader, credit = _packaged_text(source)
        key = key_of(reader.identity) if reader else inputs[name].key
        inputs[name] = inputs[name]._replace(
            built_in=reader, credit=source.credit or credit, key=key
        )
    return inputs


def _packaged_text(source: Source) -> tuple[Reader | None, str | None]:
    """The reader and the credit for text from an installed package. Both are None for files."""
    if source.wordfreq:
        language = source.wordfreq
        size = source.size or packaged.WORDFREQ_SIZE
        version = packaged.wordfreq_version(language)
        read = partial(packaged.wordfreq_batches, language, size)
        where = f"wordfreq {version}, {language}"
        return Reader(where, read, [where, size]), packaged.WORDFREQ_CREDIT
    if source.python:
        # The reader carries the text itself, because a worker may have another version of Python.
        documents = packaged.python_documents(source.python)
        digest = hashlib.sha256(b"\0".join(documents)).hexdigest()
        where = f"Python {packaged.python_version()}, {source.python}"
        return Reader(where, partial(text.batches, documents), digest), packaged.PYTHON_CREDIT
    return None, None
