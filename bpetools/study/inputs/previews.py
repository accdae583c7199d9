"""Previews of how each input of a study will be read: its files, columns and first words."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from bpetools.corpus import counts_file
from bpetools.study.config.sections import Config, Source
from bpetools.text import ParallelSet, batch_of, batches, is_pipe, packaged
from bpetools.text.readers.read import first_words, preview
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.stream import plain_name
from bpetools.threads import spread

Preview = dict[str, Any]  # docs/results.md lists the keys

_WORD_LIST_BYTES = 10_000  # enough of a word list to show its first words


class Previews(NamedTuple):
    sources: dict[str, Preview]
    texts: dict[str, Preview]


def preview_all(config: Config, copies: Mapping[str, str], threads: int | None) -> Previews:
    """Preview the training sources and the evaluation texts.

    `copies` maps each pipe to its copy. A pipe that has no copy is not read.
    """

    def preview_group(sources: Mapping[str, Source]) -> dict[str, Preview]:
        previews = spread(lambda source: _preview_source(source, copies), sources.values(), threads)
        return dict(zip(sources, previews, strict=True))

    return Previews(preview_group(config.sources), preview_group(config.evaluate.texts))


def _preview_source(source: Source, copies: Mapping[str, str]) -> Preview:
    """Only the first file with each extension is previewed."""
    first_by_extension: dict[str, str] = {}
    for file in source._files:
        extension = os.path.splitext(plain_name(file))[1].lower()
        first_by_extension.setdefault(extension, file)
    readings = [
        {"file": file} | _preview_file(copies.get(file, file), source)
        for file in first_by_extension.values()
    ]
    if source.wordfreq:
        word_list = packaged.wordfreq_batches(source.wordfreq, _WORD_LIST_BYTES)
        readings = [{"first_words": first_words(word_list)}]
    elif source.python:
        documents = packaged.python_documents(source.python)
        readings = [{"first_words": first_words(batches(documents))}]
    files = {"files": source._files, "passed_over": source._skipped_files, "read": readings}
    return files | _origin(source._files)


def _origin(files: list[str]) -> Preview:
    """The key `from`, if any of the files is data in memory."""
    origins = dict.fromkeys(file.origin for file in files if isinstance(file, MemoryTable))
    return {"from": ", ".join(origins)} if origins else {}


def _preview_file(path: str, source: Source) -> dict[str, Any]:
    if is_pipe(path):
        return {"format": "a pipe"}
    if counts_file.read_metadata(path):
        return {"format": "saved counts"}
    return preview(path, source.options)


def preview_parallel(parallel: ParallelSet) -> Preview:
    """The first words come from the first language."""
    settings = {key: value for key, value in parallel.chosen.items() if value is not None}
    passed_over = settings.pop("passed_over", [])
    language, lines = next(iter(parallel.lines.items()))
    sample = {"language": language, "first_words": first_words([batch_of(lines[:10])])}
    files = {"files": parallel.files, "passed_over": passed_over, "read": [settings | sample]}
    return files | _origin(parallel.files[:1])
