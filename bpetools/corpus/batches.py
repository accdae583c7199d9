"""Turning files, strings or a table of counts into the batches that a corpus is counted from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from bpetools import text
from bpetools.corpus.words import check_weight
from bpetools.errors import BpeToolsError, first_few
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.text import Batch, ReadOptions, batch_of, shown, utf8
from bpetools.text.readers.in_memory import document_batches

_WORDS_PER_BATCH = 1 << 15


def file_batches(
    files: Sequence[str], options: ReadOptions, pretokenizer: Pretokenizer
) -> Iterator[Batch]:
    for path in files:
        yield from splittable(pretokenizer, text.read(path, options), path)


def text_batches(texts: Iterable[str | bytes], pretokenizer: Pretokenizer) -> Iterator[Batch]:
    return splittable(pretokenizer, document_batches(texts), "texts")


def count_table(counts: Mapping[Any, Any]) -> Iterator[Batch]:
    """Words with counts, as weighted batches."""
    if not hasattr(counts, "items"):
        raise BpeToolsError(f"counts must map words to numbers, not be a {type(counts).__name__}")
    entries = list(counts.items())
    for word, count in entries:
        is_integer = isinstance(count, Real) and not isinstance(count, bool) and count % 1 == 0
        if not isinstance(word, str | bytes) or not is_integer or count < 0:
            raise BpeToolsError(f"counts must map text to whole numbers, not {word!r} to {count!r}")
        check_weight(count)
    for first in range(0, len(entries), _WORDS_PER_BATCH):
        words, weights = zip(*entries[first : first + _WORDS_PER_BATCH], strict=True)
        batch = batch_of(list(map(utf8, words)))
        yield batch._replace(weights=np.array(list(map(int, weights)), np.int64))


def name_of(files: Sequence[str]) -> str:
    """A short name for a list of files, for use in messages."""
    return " ".join(first_few(map(shown, files), 1))
