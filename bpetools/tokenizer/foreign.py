"""Tokenizers that our kernels do not implement, run by `sentencepiece` or `tokenizers`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.formats.libraries import HuggingFace, SentencePiece, Spans
from bpetools.pretokenize.unicode import as_text
from bpetools.text import Batch, batch_of, check_several, line_feeds, one_batch, utf8
from bpetools.text.storage.memory import is_arrow_column
from bpetools.tokenizer.display import printable
from bpetools.tokenizer.encoded import EncodedBatch, Part
from bpetools.tokenizer.losses import Losses, lost_characters, lost_whitespace
from bpetools.tokenizer.offsets import character_starts
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

_TEXTS_PER_CALL = 10_000  # the library's results are large objects
# The library takes each document whole, so its size is limited.
_WHOLE_BYTES = 1 << 24
_WHOLE_IDS = 1 << 24


class ForeignTokenizer(AnyTokenizer):
    """A tokenizer that another library runs.

    `load_any` returns one for a file that `load` cannot read. It can also wrap a copy of a
    `tokenizers.Tokenizer`. Encoding adds no tokens around a text and does not truncate it. Special
    tokens in the text are treated as plain text.

    >>> import tokenizers
    >>> model = tokenizers.models.WordPiece({"[UNK]": 0, "hug": 1, "##s": 2}, unk_token="[UNK]")
    >>> foreign = ForeignTokenizer(tokenizers.Tokenizer(model))
    >>> foreign.encode("hugs").tolist(), foreign.token_ends(["hugs"])[0].tolist()
    ([1, 2], [3, 4])
    >>> foreign.lossy(["hugs", "pugs"]).tolist(), foreign.lost_bytes(["hugs", "pugs"]).tolist()
    ([False, True], [0, 4])
    """

    def __init__(self, tokenizer: Any) -> None:
        if not isinstance(tokenizer, HuggingFace | SentencePiece):
            if not hasattr(tokenizer, "to_str"):
                raise BpeToolsError(
                    f"expected a tokenizers.Tokenizer, not {type(tokenizer).__name__}"
                )
            tokenizer = HuggingFace(tokenizer.to_str())
        self._library: HuggingFace | SentencePiece = tokenizer

    @property
    def kind(self) -> str:
        """`sentencepiece`, or the model's type: `unigram`, `wordpiece`, `wordlevel`, `bpe`."""
        return self._library.kind

    @property
    def vocab_size(self) -> int:
        """The highest ID plus one."""
        return len(self._library.names)

    def token_text(self, token: int) -> str:
        """A token as its vocabulary writes it, with control characters escaped."""
        if not 0 <= token < self.vocab_size:
            raise BpeToolsError(
                f"the ID {token} is outside the vocabulary (0 to {self.vocab_size - 1})"
            )
        return printable(self._library.names[token])

    def _marked_bytes(self, token: int) -> bytes:
        name = self._library.names[token]
        content = self._library.contents[token]
        if not isinstance(self._library, HuggingFace) or content == name.encode():
            return content
        prefix, suffix = self._library.affixes
        before = prefix if name.startswith(prefix) else ""
        after = suffix if name.endswith(suffix) else ""
        return before.encode() + content + after.encode()

    def tokens(self) -> list[bytes]:
        """The text that each ID stands for, with a space for `▁` and without `##`."""
        return list(self._library.contents)

    @property
    def special_tokens(self) -> dict[str, int]:
        """The ID of each special token, the unknown one included."""
        return {self._library.names[token]: token for token in self._library.special}

    def encode(self, text: str | bytes) -> np.ndarray:
        """The IDs of a text (int32)."""
        return self.encode_batch([text]).ids

    def encode_batch(self, texts: Sequence[str | bytes]) -> EncodedBatch:
        """The IDs of each text. An invalid byte is given to the library as U+FFFD."""
        return _concatenate([_flatten(self._library.ids(group)) for group in _groups(texts)])

    def encode_stream(
        self,
        stream: Iterable[Batch],
        where: str,
        allow_special: bool,
        dropout: float | None,
        seed: int | None,
        threads: int | None,
    ) -> Iterator[Part]:
        if dropout:
            raise BpeToolsError(f"--dropout does not apply to a {self.kind} tokenizer")
        pending = b""  # the start of a document that continues in the next batch
        for batch in stream:
            texts = batch.documents()
            if not texts:
                continue
            texts[0] = pending + texts[0]
            if max(map(len, texts)) > _WHOLE_BYTES:
                raise BpeToolsError(
                    f"{where}: a {self.kind} tokenizer takes each document whole, and one here is "
                    f"over {_WHOLE_BYTES:,} bytes: give --document line or paragraph"
                )
            pending = texts.pop() if batch.unfinished else b""
            if texts:
                encoded = self.encode_documents(batch_of(texts), allow_special)
                yield Part(encoded.ids, encoded.offsets, False)

    def decode_parts(self, parts: Iterable[Any]) -> Iterator[bytes]:
        ids: list[int] = []
        for part in parts:
            ids += np.asarray(part).tolist()
            if len(ids) > _WHOLE_IDS:
                raise BpeToolsError(
                    f"a {self.kind} tokenizer decodes each document or shard whole, and this one "
                    f"has over {_WHOLE_IDS:,} IDs"
                )
        for token in set(ids):
            self.token_text(token)  # raises for an unknown ID, which `tokenizers` would ignore
        yield self._library.text_of(ids).encode()

    def encode_with_offsets(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The IDs, and each token's (start, end) in characters."""
        ids, spans = self._library.spans([_as_text(text)])[0]
        return np.array(ids, np.int32), np.array(spans, np.int64).reshape(-1, 2)

    def token_ends(self, texts: Sequence[str | bytes] | Batch) -> EncodedBatch:
        """Where each token ends, as a byte offset in its text.

        A space that the tokenizer itself puts before a text ends at 0.
        """
        groups = _groups(texts.documents() if isinstance(texts, Batch) else texts)
        parts = []
        for group in groups:
            ends = list(map(self._byte_ends, group, self._library.spans(group)))
            parts.append(_flatten(ends))
        return _concatenate(parts)

    def _losses(self, texts: Sequence[str | bytes]) -> Losses:
        documents = one_batch(texts).documents()
        return self._losses_of(documents, self.encode_batch(documents))

    @property
    def settings(self) -> dict[str, Any]:
        return {"algorithm": self.kind}

    def token_kinds(self) -> tuple[np.ndarray, list[int]]:
        return np.array([*map(bool, self._library.contents)], bool), list(self._library.special)

    def encode_documents(
        self, batch: Batch, allow_special: bool = False, threads: int | None = 1
    ) -> EncodedBatch:
        if allow_special:
            raise BpeToolsError(f"--allow-special does not apply to a {self.kind} tokenizer")
        return self.encode_batch(batch.documents())

    def spell(self, text: bytes, ids: list[int]) -> list[bytes]:
        return [text[start:end] for start, end in pairwise([0, *self.token_ends([text])[0]])]

    def usage(
        self, batch: Batch, sizes: Sequence[int] = (), lines: bool = False, keep_ids: bool = False
    ) -> list[Usage]:
        documents = batch.documents()
        size = len(batch.data)
        encoded = self.encode_batch(documents)
        histogram = np.bincount(encoded.ids, minlength=self.vocab_size)
        lost_bytes = self._losses_of(documents, encoded).total
        lost_share = int(lost_bytes.sum()) / max(size, 1)
        by_line = self._tokens_by_line(batch) if lines else None
        usage = Usage(size, histogram, encoded.lengths, lost_share=lost_share, lines=by_line)
        usage = usage._replace(document_losses=lost_bytes)
        return [usage._replace(encoded=encoded) if keep_ids else usage]

    def _tokens_by_line(self, batch: Batch) -> np.ndarray:
        """A token counts towards the line of its last byte."""
        feeds = line_feeds(batch.data)
        ends = self.token_ends(batch)
        last_bytes = ends.ids + np.repeat(batch.offsets[:-1], ends.lengths) - 1
        return np.bincount(feeds.searchsorted(last_bytes), minlength=len(feeds) + 1)

    def _losses_of(self, texts: Sequence[str | bytes], encoded: EncodedBatch) -> Losses:
        """Compare each text with what its tokens spell."""
        contents = self._library.contents
        unknown = self._library.unknown
        losses = Losses.zeros(len(texts))
        for number, (text, row) in enumerate(zip(texts, encoded, strict=True)):
            ids = row.tolist()
            original = as_text(utf8(text))
            spelled = b"".join([contents[token] for token in ids if token != unknown])
            kept = spelled.decode(errors="replace")
            lost = lost_characters(original, kept)
            losses.characters[number] = max(lost, 1) if unknown in ids else lost
            losses.whitespace[number] = lost_whitespace(original, kept)
        return losses

    @cached_property
    def _is_blank(self) -> list[bool]:
        return [not content.strip() for content in self._library.contents]

    def _byte_ends(self, text: str, encoded: Spans) -> list[int]:
        """Each token's end in bytes, from the library's spans, which count characters."""
        ids, spans = encoded
        is_blank = self._is_blank
        contents = self._library.contents
        ends = [end for _, end in spans]
        for i in range(len(ids) - 1):
            if is_blank[ids[i]]:  # an added space is given the span of the character after it
                ends[i] = min(ends[i], spans[i + 1][0])
        if text.isascii():
            return ends
        byte_offsets = character_starts(text.encode())
        ends = byte_offsets[ends].tolist()
        for i in reversed(range(len(ids) - 1)):
            next_token = contents[ids[i + 1]]
            if next_token and next_token[0] & 0xC0 == 0x80:  # the two tokens share a character
                ends[i] = max(ends[i + 1] - len(next_token), int(byte_offsets[spans[i][0]]))
        return ends

    def __reduce__(self) -> tuple[Any, ...]:
        return ForeignTokenizer, (self._library,)

    def __repr__(self) -> str:
        return f"<ForeignTokenizer: {self.kind}, {self.vocab_size:,} tokens>"


def _as_text(text: str | bytes) -> str:
    if not isinstance(text, str | bytes):
        raise BpeToolsError(f"expected str or bytes, not {type(text).__name__}")
    return utf8(text).decode(errors="replace")


def _groups(texts: Sequence[str | bytes]) -> Iterator[list[str]]:
    check_several(texts)
    if is_arrow_column(texts):
        texts = one_batch(texts).documents()
    for start in range(0, len(texts), _TEXTS_PER_CALL):
        yield [*map(_as_text, texts[start : start + _TEXTS_PER_CALL])]


def _flatten(rows: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The rows end to end, and the length of each."""
    return np.fromiter(chain.from_iterable(rows), np.int32), np.fromiter(map(len, rows), np.int64)


def _concatenate(parts: list[tuple[np.ndarray, np.ndarray]]) -> EncodedBatch:
    values, lengths = map(np.concatenate, zip(_flatten([]), *parts, strict=True))
    return EncodedBatch(values, np.concatenate(([0], np.cumsum(lengths))))
