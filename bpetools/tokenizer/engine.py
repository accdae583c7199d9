"""Encoding batches of text on any number of threads."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.model.model import Model
from bpetools.pretokenize.pretokenizer import Pieces
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.streams import in_order
from bpetools.text import Batch, batch_of
from bpetools.threads import share
from bpetools.tokenizer.encoded import Collector, EncodedBatch, Part
from bpetools.tokenizer.encoder import SHORT_TEXT, Encoder
from bpetools.tokenizer.seams import cut_at, seams_of
from bpetools.tokenizer.segmenters import BY_MERGES, Segmenter


class Dropout(NamedTuple):
    """BPE dropout. Each text has its own random stream, so threads do not change the result."""

    probability: float
    seed: int


class Position(NamedTuple):
    """Where a batch starts in the input. It seeds dropout."""

    document: int  # the number of the batch's first document
    part: int  # how many earlier batches hold a part of that document


_START = Position(0, 0)


class Engine:
    """Shares one model's tables among threads, and lends each an encoder with its cache."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.segmenter = _segmenter(model.segmenter)
        self.tables = self.segmenter.tables(model)
        self.pattern = None if model.dropped_bytes else model.pretokenizer.sole_pattern
        self.idle: list[Encoder] = []  # a list's pop and append are atomic

    @cached_property
    def seams(self) -> np.ndarray | None:
        return seams_of(self.model)

    def _borrow(self) -> Encoder:
        try:
            return self.idle.pop()
        except IndexError:
            return Encoder(self.segmenter, self.tables, self.pattern)

    @contextlib.contextmanager
    def encoder(self) -> Iterator[Encoder]:
        """Lend an encoder. After an exception it is discarded, as its cache may be half-written."""
        encoder = self._borrow()
        yield encoder
        self.idle.append(encoder)

    def encode_text(self, data: bytes, allow_special: bool, dropout: Dropout | None) -> np.ndarray:
        if not self.pattern or len(data) > SHORT_TEXT or allow_special or dropout:
            return self.encode([batch_of([data])], allow_special, dropout, None, len(data)).ids
        encoder = self._borrow()  # `with self.encoder()` would be a quarter of this call's time
        ids = encoder.encode_short(data)
        self.idle.append(encoder)
        return ids

    def encode(
        self,
        batches: Iterable[Batch],
        allow_special: bool = False,
        dropout: Dropout | None = None,
        threads: int | None = None,
        expected_tokens: int = 0,
    ) -> EncodedBatch:
        """Encode whole texts. `expected_tokens` is an upper estimate, which sizes the buffer."""
        positioned = with_positions(splittable(self.model.pretokenizer, batches, "text"))
        collector = Collector(expected_tokens)

        def work(jobs: Iterable[tuple[int, tuple[Position, Batch]]]) -> None:
            for number, (position, batch) in jobs:
                collector.add(number, self.encode_part(batch, allow_special, dropout, position))

        share(work, positioned, threads)
        return collector.result()

    def stream(
        self,
        batches: Iterable[Batch],
        allow_special: bool,
        dropout: Dropout | None,
        threads: int | None,
        where: str,
    ) -> Iterator[Part]:
        """Encode any amount of text, a few batches at a time."""

        def work(job: tuple[Position, Batch]) -> Part:
            position, batch = job
            return self.encode_part(batch, allow_special, dropout, position)

        positioned = with_positions(splittable(self.model.pretokenizer, batches, where))
        return in_order(work, positioned, threads)

    def encode_part(
        self,
        batch: Batch,
        allow_special: bool,
        dropout: Dropout | None = None,
        position: Position = _START,
    ) -> Part:
        """Encode a batch that can be pre-tokenized without the text around it."""
        if batch.skipped:
            raise BpeToolsError("a text is null: drop the nulls, or fill them with empty strings")
        pieces = self.model.pretokenizer.split(batch, allow_special)
        if dropped := self.dropped(pieces):
            byte_list = ", ".join(f"0x{byte:02x}" for byte in dropped)
            message = f"this vocabulary has no token for the byte {byte_list}, which is dropped"
            warnings.warn(message, BpeToolsWarning, stacklevel=2)
        return Part(*self.encode_pieces(pieces, dropout, position), batch.unfinished)

    def encode_pieces(
        self, pieces: Pieces, dropout: Dropout | None = None, position: Position = _START
    ) -> tuple[np.ndarray, np.ndarray]:
        """The IDs, including added tokens, and where each text's IDs start, then the total."""
        if not dropout and pieces.bounds[-1] > SHORT_TEXT and self.seams is not None:
            pieces = cut_at(self.seams, pieces)
        with self.encoder() as encoder:
            if dropout:
                ids, ends = _encode_with_dropout(encoder, pieces, dropout, position)
            else:
                ids, ends = encoder.encode(pieces.text, pieces.bounds)
        offsets = ends[pieces.documents].astype(np.int64)
        if added := pieces.added:
            ids = np.insert(ids, ends[added.pieces], np.array(self.model.added_ids)[added.numbers])
            offsets += added.documents
        return ids, offsets

    def dropped(self, pieces: Pieces) -> bytes:
        """The bytes in these pieces that the vocabulary has no token for."""
        missing = self.model.dropped_bytes
        data = pieces.text[: pieces.bounds[-1]].tobytes() if missing else b""
        return bytes(byte for byte in missing if byte in data)


def _segmenter(name: str) -> Segmenter:
    if name == "merges":
        return BY_MERGES
    from bpetools.tokenizer.other_segmenters import SEGMENTERS

    return SEGMENTERS[name]


def with_positions(batches: Iterable[Batch]) -> Iterator[tuple[Position, Batch]]:
    document = part = 0
    for batch in batches:
        yield Position(document, part), batch
        document += len(batch.offsets) - 1
        if batch.unfinished:  # the next batch starts inside the same document
            document -= 1
            part += 1
        else:
            part = 0


def _encode_with_dropout(
    encoder: Encoder, pieces: Pieces, dropout: Dropout, position: Position
) -> tuple[np.ndarray, np.ndarray]:
    """Encode each document with a seed that depends only on its position in the input."""
    parts = [np.zeros(0, np.int32)]
    ends = np.zeros(len(pieces.bounds), np.int32)
    for number in range(len(pieces.documents) - 1):
        first, last = pieces.documents[number : number + 2]
        part = position.part if number == 0 else 0
        entropy = dropout.seed, position.document + number, part
        seed = int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0]) >> 1
        bounds = pieces.bounds[first : last + 1]
        ids, piece_ends = encoder.encode(pieces.text, bounds, dropout.probability, seed)
        ends[first : last + 1] = ends[first] + piece_ends
        parts.append(ids)
    return np.concatenate(parts), ends
