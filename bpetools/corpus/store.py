"""Word counts as a Parquet file: columns `word` and `count`, and the settings that split them."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bpetools import limits, text
from bpetools.corpus.words import Words, check_weight, too_many_words
from bpetools.errors import BpeToolsError, check_integer, check_version
from bpetools.files import PathLike, writing
from bpetools.kernels.machine import padded
from bpetools.pretokenize.patterns import DEFAULT_PATTERN
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text.paths import opened

VERSION = 1
_KEY = b"bpetools.counts"


class Saved(NamedTuple):
    """What a file of counts says about itself; see the fields of `Corpus`."""

    pretokenizer: Pretokenizer
    scale: int = 1
    dropped: tuple[int, int] = (0, 0)
    skipped: int = 0

    def metadata(self) -> dict[bytes, str]:
        fields = self._asdict() | {"pretokenizer": self.pretokenizer.to_json()}
        return {_KEY: json.dumps({"version": VERSION, **fields})}


def write_counts(path: PathLike, words: Words, saved: Saved) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    buffers = [None, pa.py_buffer(words.bounds), pa.py_buffer(words.text)]
    spelled = pa.Array.from_buffers(pa.binary(), len(words.weights), buffers)
    table = pa.table({"word": spelled, "count": words.weights}, metadata=saved.metadata())
    with writing(path) as file:
        pq.write_table(table, file, use_dictionary=["count"], write_page_checksum=True)


def describe(path: str) -> Saved | None:
    """What a file of saved counts says about itself, or None for any other file."""
    if text.file_size(path) is None:
        return None
    with opened(path) as file:
        if file.read(4) != b"PAR1":
            return None
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            metadata = pq.read_schema(file).metadata or {}
        except (pa.ArrowException, OSError, ValueError):
            return None  # the reader of Parquet text says what is wrong with it
    if _KEY not in metadata:
        return None
    fields = text.parse_json(metadata[_KEY], path)
    try:
        check_version(path, "word counts", fields["version"], VERSION)
        words, size = (check_integer("dropped", value, 0) for value in fields["dropped"])
        scale = check_integer("scale", fields["scale"], 1)
        skipped = check_integer("skipped", fields["skipped"], 0)
        return Saved(Pretokenizer.from_json(fields["pretokenizer"]), scale, (words, size), skipped)
    except (KeyError, TypeError, ValueError) as error:
        raise BpeToolsError(f"{path}: the settings of these word counts are damaged") from error


def read_counts(path: str, pretokenizer: Pretokenizer) -> tuple[Words, Saved]:
    """Saved counts, which must have been split by this pre-tokenizer."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    saved = describe(path)
    if saved is None:
        raise BpeToolsError(f"{path}: not a file of word counts, or damaged")
    theirs, ours = saved.pretokenizer.to_json(), pretokenizer.to_json()
    if differences := [
        f"{key} {theirs[key]}, not {ours[key]}" for key in ours if ours[key] != theirs[key]
    ]:
        raise BpeToolsError(
            f"{path}: these words were counted with {'; '.join(differences)}. "
            "Use the same settings, or count the text again"
        )
    try:
        with opened(path) as file:
            table = pq.read_table(file, columns=["word", "count"], page_checksum_verification=True)
        spelled = table["word"].cast(pa.large_binary()).combine_chunks()
        weights = np.array(table["count"].cast(pa.int64()).fill_null(0), np.int64)
    except (pa.ArrowException, ValueError) as error:
        raise BpeToolsError(f"{path}: the word counts are damaged: {error}") from error
    _, offsets, data = spelled.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(spelled) + 1)
    if bounds[-1] > limits.CORPUS_SYMBOLS:
        raise too_many_words()
    if (weights <= 0).any() or (np.diff(bounds) <= 0).any():
        raise BpeToolsError(f"{path}: the word counts are damaged: a word or a count is empty")
    check_weight(np.diff(bounds) @ weights.astype(float))
    spelling = padded(data.to_pybytes()[: bounds[-1]] if data else b"")
    return Words(spelling, bounds.astype(np.int32), weights), saved


def pretokenizer_for(
    files: Sequence[str],
    pattern: str | None,
    digits: str | None,
    normalizer: str | None,
    special_tokens: Iterable[str],
    prefix_space: bool,
) -> Pretokenizer:
    """The settings given; if none are, those of saved counts, or else the defaults."""
    given = pattern is not None or digits or normalizer or special_tokens or prefix_space
    if not given and (saved := describe(files[0])):
        return saved.pretokenizer
    pattern = DEFAULT_PATTERN if pattern is None else pattern
    return Pretokenizer.of(pattern, digits or "pattern", normalizer, special_tokens, prefix_space)
