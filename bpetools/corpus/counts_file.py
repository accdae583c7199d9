"""Word counts as a Parquet file: columns `word` and `count`, and the settings that split them."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from bpetools import limits, text
from bpetools.corpus.settings import splitting_of
from bpetools.corpus.words import Words, check_weight, too_many_words
from bpetools.errors import BpeToolsError, check_integer, check_version
from bpetools.kernels.machine import padded
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import opened
from bpetools.text.batch import weighted_size
from bpetools.text.quantities import check_count

VERSION = 2  # written only if the pre-tokenizer adds a prefix that version 1 cannot describe
METADATA_KEY = b"bpetools.counts"
SIGNATURE = rb"(?s)PAR1.*bpetools\.counts"  # a regex that recognises a file of counts
_FAST_WRITER_SETTINGS = {  # for working files, where speed matters more than size
    "compression": "none",
    "use_dictionary": False,
    "write_statistics": False,
    "column_encoding": {"count": "DELTA_BINARY_PACKED"},
}


class CountsMetadata(NamedTuple):
    """The metadata of a file of counts. The fields mean the same as those of `Corpus`."""

    pretokenizer: Pretokenizer
    scale: int = 1
    dropped: tuple[int, int] = (0, 0)
    skipped: int = 0

    def metadata(self) -> dict[bytes, str]:
        fields = self._asdict() | {"pretokenizer": self.pretokenizer.to_json()}
        version = VERSION if self.pretokenizer.format_version >= 3 else 1
        return {METADATA_KEY: json.dumps({"version": version, **fields})}


class WrittenCounts(NamedTuple):
    words: int
    size: int  # the bytes of text that they stand for


def write_counts(
    file: BinaryIO,
    groups: Iterable[Words],
    get_metadata: Callable[[], CountsMetadata],
    compact: bool = True,
) -> WrittenCounts:
    """Write each table of words as a row group.

    `get_metadata` is called after the last group, so it can report the words that were dropped on
    the way. With `compact=False` the file is larger, but faster to write and read.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"word": pa.binary(), "count": pa.int64()}
    schema = pa.schema(pa.field(*column, nullable=compact) for column in columns.items())
    settings = {"use_dictionary": ["count"], "write_page_checksum": True, "store_schema": False}
    if not compact:
        settings |= _FAST_WRITER_SETTINGS
    total_words = total_bytes = 0
    with pq.ParquetWriter(file, schema, **settings) as writer:
        for words in groups:
            rows = len(words.weights)
            word_buffers = [None, pa.py_buffer(words.bounds), pa.py_buffer(words.text)]
            word_column = pa.Array.from_buffers(pa.binary(), rows, word_buffers)
            count_buffers = [None, pa.py_buffer(words.weights)]
            count_column = pa.Array.from_buffers(pa.int64(), rows, count_buffers)
            table = pa.table([word_column, count_column], schema=schema)
            writer.write_table(table, row_group_size=max(rows, 1))
            total_words += rows
            total_bytes += words.size
        writer.add_key_value_metadata(get_metadata().metadata())
    return WrittenCounts(total_words, total_bytes)


def read_metadata(path: str) -> CountsMetadata | None:
    """The metadata of a file of saved counts, or None for any other file."""
    if text.file_size(path) is None:
        return None
    with opened(path, read_ahead=False) as file:
        if file.read(4) != b"PAR1":
            return None
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            metadata = pq.read_metadata(file).metadata or {}
        except (pa.ArrowException, OSError, ValueError):
            return None  # the file is then read as Parquet text, and that reader reports the damage
    if METADATA_KEY not in metadata:
        return None
    fields = text.parse_json(metadata[METADATA_KEY], path)
    version = fields.get("version") if isinstance(fields, dict) else None
    check_version(path, "word counts", version, VERSION)
    try:
        words, size = (check_integer("dropped", value, 0) for value in fields["dropped"])
        scale = check_integer("scale", fields["scale"], 1)
        skipped = check_integer("skipped", fields["skipped"], 0)
        return CountsMetadata(
            Pretokenizer.from_json(fields["pretokenizer"]), scale, (words, size), skipped
        )
    except (BpeToolsError, KeyError, TypeError, ValueError) as error:
        raise BpeToolsError(
            f"{path}: the word counts' settings are damaged, or out of date: {error}"
        ) from error


def settings_of(path: str, pretokenizer: Pretokenizer) -> CountsMetadata:
    """The metadata of saved counts. It is an error if another pre-tokenizer split their words."""
    saved = read_metadata(path)
    if saved is None:
        raise BpeToolsError(f"{path}: not a file of word counts, or damaged")
    if differences := saved.pretokenizer.differences_from(pretokenizer):
        raise BpeToolsError(
            f"{path}: these words were counted with {differences}. "
            "Use the same settings, or count the text again"
        )
    return saved


def read_groups(path: str, together: int = 1) -> Iterator[Words]:
    """The words of each row group in turn. Reading several groups `together` is faster."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with opened(path) as file:
        try:
            reader = pq.ParquetFile(file, page_checksum_verification=True)
            rows = 0
            for first in range(0, reader.num_row_groups, together):
                groups = range(first, min(first + together, reader.num_row_groups))
                table = reader.read_row_groups(list(groups), ["word", "count"], use_threads=False)
                rows += len(table)
                chunks = table["word"].cast(pa.large_binary())
                word_column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
                weights = np.array(table["count"].cast(pa.int64()).fill_null(0), np.int64)
                _, offsets, data = word_column.buffers()
                bounds = np.frombuffer(offsets, np.int64, len(word_column) + 1)
                yield _checked_words(path, memoryview(data or b""), bounds, weights)
            if rows != reader.metadata.num_rows:
                raise BpeToolsError(f"{path}: the word counts are damaged: rows are missing")
        except (pa.ArrowException, KeyError, OSError, ValueError) as error:
            raise BpeToolsError(f"{path}: the word counts are damaged: {error}") from error


def _checked_words(path: str, data: memoryview, bounds: np.ndarray, weights: np.ndarray) -> Words:
    if bounds[-1] > limits.CORPUS_SYMBOLS:
        raise too_many_words()
    if (weights <= 0).any() or (np.diff(bounds) <= 0).any():
        raise BpeToolsError(f"{path}: the word counts are damaged: a word or a count is empty")
    check_weight(weighted_size(bounds, weights))
    return Words(padded(data[: bounds[-1]]), bounds.astype(np.int32), weights)


class Pruner:
    """Drops the rare words from each table that it is called on, and totals them in `saved`."""

    def __init__(self, saved: CountsMetadata, min_count: int | str) -> None:
        self.saved = saved
        self.min_count = check_count("min_count", min_count, 1)

    def __call__(self, words: Words) -> Words:
        if self.min_count == 1:
            return words
        kept = words.select(np.flatnonzero(words.weights >= self.min_count * self.saved.scale))
        dropped_words, dropped_bytes = self.saved.dropped
        dropped_words += len(words.weights) - len(kept.weights)
        dropped_bytes += (words.size - kept.size) // self.saved.scale
        self.saved = self.saved._replace(dropped=(dropped_words, dropped_bytes))
        return kept


def pretokenizer_for(
    files: Sequence[str],
    pattern: str | None,
    digits: str | None,
    normalizer: str | None,
    special_tokens: Iterable[str],
    prefix_space: bool | None,
    inherited: Pretokenizer | None = None,
) -> Pretokenizer:
    """The pre-tokenizer with which to count these files.

    It is as `splitting_of` builds it, with one exception. If nothing is set or inherited and the
    first file holds saved counts, it is the pre-tokenizer of those counts.
    """
    has_settings = pattern is not None or any([digits, normalizer, special_tokens, prefix_space])
    if not has_settings and not inherited and (metadata := read_metadata(files[0])):
        return metadata.pretokenizer
    return splitting_of(
        inherited, pattern, digits or None, normalizer, special_tokens, prefix_space
    )
