"""Counting files into one Parquet file of word counts, without ever holding all the words."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bpetools import text
from bpetools.corpus import store
from bpetools.corpus.words import Words
from bpetools.files import PathLike
from bpetools.study.counting import Request, count_all
from bpetools.study.means import Means
from bpetools.study.sources import file_inputs
from bpetools.text.options import ReadOptions


class Counted(NamedTuple):
    words: int  # distinct, as saved
    size: int  # the bytes of text that they stand for
    dropped_words: int
    dropped_bytes: int
    skipped: int  # records whose text was null or missing


def count(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    pretokenizer: str | None = None,
    digits: str | None = None,
    normalizer: str | None = None,
    prefix_space: bool = False,
    special_tokens: Iterable[str] = (),
    min_count: int = 1,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    executor: Any = None,
    work: PathLike | None = None,
    **reading: Any,
) -> Counted:
    """Save the word counts of files, for use as a source or with `Corpus.from_files`.

    The settings are those of `Corpus.from_files` and of `run`. Words that occur fewer than
    `min_count` times are left out, and the file records how many.
    """
    files, options = text.resolve(paths), ReadOptions.of(reading)
    splitter = store.pretokenizer_for(
        files, pretokenizer, digits, normalizer, special_tokens, prefix_space
    )
    prune, kept = store.Pruner(store.Saved(splitter), min_count), [0, 0]
    with Means(executor, work, threads, memory_limit).open() as shop:
        request = Request(file_inputs(shop, {"text": (files, options)})["text"], splitter)
        tally = count_all(shop, [request])[request.key].path(shop.desk.shelf)
        prune.saved = store.settings_of(tally, splitter)

        def groups() -> Iterator[Words]:
            for words in map(prune, store.read_groups(tally)):
                kept[:] = kept[0] + len(words.weights), kept[1] + words.size
                yield words

        store.write_counts(out, groups(), lambda: prune.saved)
    return Counted(kept[0], kept[1], *prune.saved.dropped, prune.saved.skipped)
