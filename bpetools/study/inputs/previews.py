"""Previews of how each input of a study will be read: its files, columns and first words."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from bpetools.corpus import counts_file
from bpetools.study.config.sections import Config, Source
from bpetools.study.inputs.source_files import SourceFile, check_can_be_cut
from bpetools.study.inputs.sources import Input
from bpetools.text import ParallelSet, batch_of, batches, is_pipe, packaged
from bpetools.text.readers.read import first_words, preview
from bpetools.text.readers.text_limit import TextLimit
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.stream import Stream, plain_name
from bpetools.threads import spread

Preview = dict[str, Any]  # docs/results.md lists the keys

_WORD_LIST_BYTES = 10_000  # enough of a word list to show its first words


class Previews(NamedTuple):
    sources: dict[str, Preview]
    texts: dict[str, Preview]


def preview_all(
    config: Config, sources: Mapping[str, Input], texts: Mapping[str, Input], threads: int | None
) -> Previews:
    """Preview the training sources and the evaluation texts.

    `sources` and `texts` have those that were opened. A dry run opens none.
    """

    def preview_group(
        group: Mapping[str, Source], inputs: Mapping[str, Input]
    ) -> dict[str, Preview]:
        previews = spread(lambda name: _preview(group[name], inputs.get(name)), group, threads)
        return dict(zip(group, previews, strict=True))

    return Previews(
        preview_group(config.sources, sources), preview_group(config.evaluate.texts, texts)
    )


def _preview(source: Source, opened: Input | None) -> Preview:
    files = source._files
    if opened and opened.is_cut:
        files = files[: len(opened.files)]
    if source.wordfreq:
        word_list = packaged.wordfreq_batches(source.wordfreq, _WORD_LIST_BYTES)
        readings = [{"first_words": first_words(word_list)}]
    elif source.python:
        documents = packaged.python_documents(source.python)
        readings = [{"first_words": first_words(batches(documents))}]
    elif opened:
        by_name = {opened.original_of(file): file for file in opened.files + opened.saved}
        readings = [{"file": name} | _preview_opened(by_name[name]) for name in _examples(files)]
    elif source.max_bytes:  # any later file may be beyond the cut
        readings = [{"file": files[0]} | _preview_start(files[0], source)]
    else:
        readings = [{"file": name} | _preview_file(name, source) for name in _examples(files)]
    described = {"files": files, "passed_over": source._skipped_files, "read": readings}
    limit = {"max_bytes": source.max_bytes} if source.max_bytes else {}
    return described | limit | _origin(files)


def _examples(files: list[str]) -> list[str]:
    """Only the first file with each extension is previewed."""
    first_by_extension: dict[str, str] = {}
    for file in files:
        extension = os.path.splitext(plain_name(file))[1].lower()
        first_by_extension.setdefault(extension, file)
    return list(first_by_extension.values())


def _origin(files: list[str]) -> Preview:
    """The key `from`, if any of the files is data in memory."""
    origins = dict.fromkeys(file.origin for file in files if isinstance(file, MemoryTable))
    return {"from": ", ".join(origins)} if origins else {}


def _preview_opened(file: SourceFile) -> dict[str, Any]:
    if file.is_saved_counts:
        return {"format": "saved counts"}
    return file.preview or preview(file.path, file.options)


def _preview_start(path: str, source: Source) -> dict[str, Any]:
    check_can_be_cut(path)
    stream = Stream(path, source.options)
    words = first_words(TextLimit(source.max_bytes).read(stream))
    return stream.chosen | {"first_words": words}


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
