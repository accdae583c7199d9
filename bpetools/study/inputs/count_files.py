"""Counting files into one Parquet file of word counts, without holding all the words in memory."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from bpetools import text
from bpetools.command import one_command
from bpetools.corpus import counts_file
from bpetools.corpus.batches import name_of
from bpetools.corpus.corpus import Corpus, load_counts
from bpetools.corpus.disk_counts import Memory, check_fits
from bpetools.corpus.settings import alphabet_of, splitting_like
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.notices import gathering, warn_skipped
from bpetools.output import check_file, output_file
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.study.execution.runner import RunOptions
from bpetools.study.inputs.file_inputs import FileList, file_inputs
from bpetools.study.inputs.source_counts import CountRequest, count_all
from bpetools.temporary import temporary_folder
from bpetools.text import ReadOptions, is_pipe
from bpetools.threads import prefetched


class CountSummary(NamedTuple):
    """What `count` saved, and what it left out."""

    words: int  # the distinct words that were saved
    size: int  # the bytes of text that these words cover
    dropped_words: int  # the distinct words that occur fewer than `min_count` times
    dropped_bytes: int  # the bytes of text that those words cover
    skipped: int  # records whose text was null or missing


@one_command()
def count(
    paths: PathLike | Iterable[PathLike] | Any,
    out: PathLike,
    *,
    pretokenizer: str | None = None,
    digits: str | None = None,
    normalizer: str | None = None,
    prefix_space: bool = False,
    special_tokens: Iterable[str] = (),
    like: Any = None,
    min_count: int = 1,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    executor: Any = None,
    work: PathLike | None = None,
    **reading: Any,
) -> CountSummary:
    """Save the word counts of files, for use as a source or with `Corpus.from_files`.

    `paths` may also be a data frame, or `bpetools.documents(...)`.
    The settings are those of `Corpus.from_files` and of `run`. Words that occur fewer than
    `min_count` times are left out, and the file records how many.

    >>> count("eng.txt", "counts.parquet", document="line", min_count=3)
    CountSummary(words=1, size=9, dropped_words=1, dropped_bytes=6, skipped=0)
    """
    options = ReadOptions.of(reading)
    with gathering():
        files = text.resolve_corpus(paths)
        check_file(out, counts_file.SIGNATURE)
        splitter = counts_file.pretokenizer_for(
            files,
            pretokenizer,
            digits,
            normalizer,
            special_tokens,
            prefix_space or None,
            splitting_like(like),
        )
        run_options = RunOptions(executor, work, threads, memory_limit)
        return _count_and_save(files, options, splitter, min_count, run_options, out)


def _count_and_save(
    files: list[str],
    options: ReadOptions,
    splitter: Pretokenizer,
    min_count: int,
    run_options: RunOptions,
    out: PathLike,
) -> CountSummary:
    pruner = counts_file.Pruner(counts_file.CountsMetadata(splitter), min_count)
    with run_options.open(splitter.plugins) as runner:
        file_list = FileList(tuple(files), options)
        source = file_inputs(runner, {"text": file_list}, download=False)["text"]
        request = CountRequest(source, splitter)
        counts = count_all(runner, [request])[request.key]
        tally_path = counts.path(runner.context.cache)
        pruner.saved = counts_file.settings_of(tally_path, splitter)
        groups = prefetched(map(pruner, counts_file.read_groups(tally_path)), run_options.threads)
        with output_file(out, counts_file.SIGNATURE) as file:
            written = counts_file.write_counts(file, groups, lambda: pruner.saved)
    warn_skipped(name_of(files), pruner.saved.skipped)
    return CountSummary(*written, *pruner.saved.dropped, pruner.saved.skipped)


def corpus_within_memory(
    paths: list[str],
    run_options: RunOptions,
    min_count: int,
    extra_patterns: Iterable[str],
    training_memory: Memory,
    *,
    pretokenizer: str | None = None,
    digits: str | None = None,
    normalizer: str | None = None,
    prefix_space: bool | None = None,
    special_tokens: Iterable[str] = (),
    alphabet: str | None = None,
    end_of_word: str | None = None,
    like: Any = None,
    **reading: Any,
) -> Corpus:
    """Like `Corpus.from_files`, but count on disk, and load the words only if they fit in memory.

    extra_patterns: other pre-tokenizers with which the algorithm needs the text counted.
    training_memory: estimates the memory that training needs, from the size of the words.
    """
    like_splitter = splitting_like(like)
    corpus_alphabet = alphabet_of(like, alphabet, end_of_word)
    memory_limit = int(run_options.memory_limit or 0)

    def count_corpus(splitter: Pretokenizer, min_count: int = 1) -> Corpus:
        with temporary_folder() as folder:
            path = str(folder / "counts.parquet")
            work_in_folder = run_options._replace(work=folder)
            _count_and_save(files, options, splitter, min_count, work_in_folder, path)
            check_fits([path], min_count, memory_limit, name_of(files), training_memory)
            corpus = load_counts(path, corpus_alphabet, splitter)
        if not len(corpus):
            raise BpeToolsError(f"{name_of(files)}: no word is left to train on: lower min_count")
        return replace(corpus, like=like_splitter)

    with gathering():
        files = text.resolve_corpus(paths)
        splitter = counts_file.pretokenizer_for(
            files, pretokenizer, digits, normalizer, special_tokens, prefix_space, like_splitter
        )
        options = ReadOptions.of(reading)
        if any(is_pipe(file) or counts_file.read_metadata(file) for file in files):
            extra_patterns = ()  # a pipe or saved counts cannot be split a second time
        corpus = count_corpus(splitter, min_count)
        resplits = [count_corpus(splitter.with_pattern(pattern)) for pattern in extra_patterns]
        return corpus.with_resplits(resplits)
