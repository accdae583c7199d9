"""`Model`: all the data of a tokenizer, and the limits on its values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bpetools import limits
from bpetools.corpus.alphabet import Alphabet
from bpetools.corpus.words import read_only
from bpetools.errors import BpeToolsError
from bpetools.kernels.counting.word_table import copy_words
from bpetools.kernels.encoding.symbols import ABSENT, Symbols
from bpetools.kernels.machine import PADDING, padded
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.unicode import code_points
from bpetools.text import batch_of

EQUAL_SCORE = -1.0  # if every token has this score, the likeliest path has the fewest tokens


class Vocabulary(NamedTuple):
    """Token i is `text[offsets[i] : offsets[i + 1]]`. An ID without text or marker is unused."""

    text: np.ndarray  # uint8, padded
    offsets: np.ndarray  # int64
    ends_word: np.ndarray  # bool: the token ends in the end-of-word marker

    @classmethod
    def of(cls, tokens: Sequence[bytes], ends_word: Sequence[int] = ()) -> "Vocabulary":
        """From each ID's text, and the IDs of the tokens that end in the marker."""
        check_size(len(tokens))
        batch = batch_of(tokens)
        flags = np.zeros(len(tokens), bool)
        check_lengths(np.diff(batch.offsets))
        flags[as_ids(ends_word, len(tokens), "the tokens that end a word")] = True
        return cls(padded(batch.data), batch.offsets, flags)

    def tokens(self) -> list[bytes]:
        data = self.text.tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]

    def gather(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The text of these valid IDs end to end, padded, and their offsets in it."""
        offsets = np.zeros(len(ids) + 1, np.int64)
        np.cumsum(self.offsets[ids + 1] - self.offsets[ids], out=offsets[1:])
        text = np.zeros(offsets[-1] + PADDING, np.uint8)
        copy_words(read_only(self.text), self.offsets, ids.astype(np.int32), text)
        text[offsets[-1] :] = 0
        return read_only(text), offsets


class History(NamedTuple):
    """The merges and removals of Picky or Scaffold BPE, with the IDs before any is removed."""

    first: int  # merge n makes the token `first + n`
    merges: np.ndarray  # (n, 2) int32; a pair may occur more than once
    removals: list[list[int]]  # each is the number of merges before it, the token, and its parts


@dataclass(frozen=True, eq=False)
class Model:
    """Make one with `build.py`, `ranks.py` or `families.py`, which validate it."""

    pretokenizer: Pretokenizer
    alphabet: Alphabet
    vocabulary: Vocabulary
    byte_ids: np.ndarray  # int32 per byte: its token, or ABSENT where the byte is dropped
    merges: np.ndarray  # (n, 2) int32, by rank; if a pair is listed twice, the later counts
    results: np.ndarray  # int32: the token that each merge makes
    added_ids: tuple[int, ...]  # for each of `pretokenizer.added`
    counts: np.ndarray | None = None  # int64: each pair's count when it was merged, if known
    derived: bool = False  # IDs are in the order alphabet, merges, added, so merges define tokens
    whole_words: bool = False  # a piece that is in the vocabulary is one token (`ignore_merges`)
    sweep: bool = False  # a pair is merged everywhere in a word before any new pair is considered
    dropout: float = 0.0  # the default for encoding
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made; JSON values
    post_processor: Mapping[str, Any] | None = None  # Hugging Face's, kept only to be exported
    transformers: Mapping[str, Any] | None = None  # its tokenizer_config.json, kept likewise
    segmenter: str = "merges"  # how a piece becomes tokens; see `tokenizer/segmenters.py`
    character_ids: np.ndarray | None = None  # tokens that are symbols, besides those of `alphabet`
    # A model with one of these has no `merges`.
    scores: np.ndarray | None = None  # Unigram: each ID's log probability (float64)
    continuing: np.ndarray | None = None  # WordPiece: whether each ID continues a piece
    history: History | None = None  # Picky and Scaffold BPE
    priorities: np.ndarray | None = None  # SentencePiece: int32 per ID; the lowest is merged first

    @property
    def size(self) -> int:
        return len(self.vocabulary.ends_word)

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each token's length in bytes."""
        return np.diff(self.vocabulary.offsets)

    @cached_property
    def used(self) -> np.ndarray:
        """Whether each ID has a token."""
        return (self.lengths > 0) | self.vocabulary.ends_word

    @cached_property
    def dropped_bytes(self) -> bytes:
        return bytes(np.flatnonzero(self.byte_ids == ABSENT).tolist())

    @property
    def special_ids(self) -> dict[str, int]:
        added = zip(self.pretokenizer.added, self.added_ids, strict=True)
        return {token.text: number for token, number in added if token.special}

    @property
    def added_ids_by_text(self) -> dict[str, int]:
        """The ID of every added token, special or not."""
        added = zip(self.pretokenizer.added, self.added_ids, strict=True)
        return {token.text: number for token, number in added}

    @cached_property
    def cuts_character(self) -> np.ndarray:
        """1 for each token that ends inside a character that starts in it, and 0 for others.

        A character that is split over several tokens is therefore counted once.
        """
        text = self.vocabulary.text
        ends = self.vocabulary.offsets[1:]
        cuts = np.zeros(self.size, int)
        # A lead byte this far from the end starts a character that has more bytes than that.
        for distance, min_lead_byte in ((1, 0xC0), (2, 0xE0), (3, 0xF0)):
            cuts |= (self.lengths >= distance) & (text[ends - distance] >= min_lead_byte)
        return cuts

    def token(self, token: int) -> bytes:
        text, offsets, _ = self.vocabulary
        return text[offsets.item(token) : offsets.item(token + 1)].tobytes()

    @property
    def own_segmenter(self) -> str:
        """The segmenter that the vocabulary was trained for."""
        if self.scores is not None:
            return "fewest" if self._has_equal_scores else "likeliest"
        if self.priorities is not None:
            return "priority"
        if self.continuing is not None:
            return "longest"
        return "replay" if self.history else "merges"

    @cached_property
    def _has_equal_scores(self) -> bool:
        """The scores of added tokens are not used, so they may be anything."""
        assert self.scores is not None
        return bool((np.delete(self.scores, list(self.added_ids)) == EQUAL_SCORE).all())

    @property
    def symbols(self) -> Symbols:
        """The tables that turn a piece into its initial symbols, before any merge."""
        symbols = self.alphabet.symbols(self.pretokenizer, self.byte_ids)
        if self.character_ids is None:
            return symbols
        characters = self.vocabulary.gather(self.character_ids)[0][:-PADDING].tobytes().decode()
        codes = code_points(characters)
        alphabet_ids = symbols.character_ids
        table = np.full(max(int(codes.max(initial=0)) + 1, len(alphabet_ids)), ABSENT, np.int32)
        table[: len(alphabet_ids)] = alphabet_ids
        table[codes] = self.character_ids
        return symbols._replace(character_ids=table)

    @cached_property
    def is_fallback(self) -> np.ndarray:
        """Whether each ID is a byte token, such as SentencePiece's `<0xE2>` or `<0x0A>`.

        A character alphabet falls back on these for a character that has no token. Only
        SentencePiece has them for ASCII too, beside the tokens of the characters themselves.
        """
        is_fallback = np.zeros(self.size, bool)
        if self.alphabet.kind != "chars":
            return is_fallback
        is_fallback[(self.lengths == 1) & ~self.is_symbol & ~self.vocabulary.ends_word] = True
        is_fallback[list(self.added_ids)] = False
        spare_bytes = self.vocabulary.text[self.vocabulary.offsets[:-1][is_fallback]]
        if len(spare_bytes):
            # An ASCII byte with only one token, which no merge uses, has just its byte token.
            ascii_ids = np.delete(self.byte_ids[:0x80], spare_bytes[spare_bytes < 0x80])
            is_fallback[np.setdiff1d(ascii_ids, [*np.unique(self.merges), *self.added_ids])] = True
        non_ascii_ids = self.byte_ids[0x80:]
        is_fallback[non_ascii_ids[non_ascii_ids != ABSENT]] = True
        return is_fallback

    @cached_property
    def is_symbol(self) -> np.ndarray:
        """Whether each ID is a symbol: a byte, character or marker from which merging starts."""
        is_symbol = np.isin(np.arange(self.size), self.byte_ids)
        is_symbol[256 : len(self.alphabet)] = True
        if self.character_ids is not None:
            is_symbol[self.character_ids] = True
        if self.continuing is not None:
            is_symbol |= self.continuing & (self.lengths == 1)
        return is_symbol

    def check_merges(self, purpose: str, applied: bool = True) -> None:
        """Check that the model is a plain list of merges and, if `applied`, encodes with them."""
        if self.own_segmenter != "merges":
            reason = "removes tokens between its merges" if self.history else "has no merges"
            raise BpeToolsError(
                f"{purpose} needs a plain list of merges, and this "
                f"{self.training.get('algorithm', 'imported')} tokenizer {reason}"
            )
        if applied and self.segmenter != "merges":
            raise BpeToolsError(
                f'{purpose} goes by merges, not by the segmenter "{self.segmenter}": use '
                'with_segmenter("own") first'
            )

    @property
    def base_merges(self) -> int:
        """If the model extends another, how many of its merges come from that base."""
        return int(self.training.get("base_merges", 0))

    @property
    def new_character_ids(self) -> np.ndarray:
        """If the model extends another, the IDs of the characters that it added."""
        if self.character_ids is None or "base_merges" not in self.training:
            return np.zeros(0, np.int32)
        return self.character_ids[self.character_ids >= self.training.get("smallest_size", 0)]


def check_size(size: int, what: str = "tokens") -> None:
    if size > limits.VOCAB_SIZE:
        raise BpeToolsError(f"{size:,} {what} are more than the limit of {limits.VOCAB_SIZE:,}")


def check_dropout(dropout: Any) -> float:
    if isinstance(dropout, bool) or not isinstance(dropout, int | float) or not 0 <= dropout <= 1:
        raise BpeToolsError(f"dropout must be a probability from 0 to 1, not {dropout!r}")
    return float(dropout)


def as_ids(values: Any, size: int, what: str) -> np.ndarray:
    """Copy values to an int32 array of the same shape. They must be integers below `size`."""
    try:
        ids = np.asarray(values)
    except ValueError as error:
        raise BpeToolsError(f"{what} must be whole numbers in rows of equal length") from error
    if ids.size and ids.dtype.kind not in "iu":
        raise BpeToolsError(f"{what} must be whole numbers from 0 to {size - 1}")
    if ids.size and not 0 <= ids.min() <= ids.max() < size:
        bad_id = ids.min() if ids.min() < 0 else ids.max()
        raise BpeToolsError(f"{what}: the ID {bad_id} is outside the vocabulary (0 to {size - 1})")
    return ids.astype(np.int32, order="C")


def check_lengths(lengths: np.ndarray) -> None:
    if lengths.max(initial=0) > limits.TOKEN_BYTES:
        raise BpeToolsError(
            f"token {np.argmax(lengths > limits.TOKEN_BYTES)} is longer than the limit of "
            f"{limits.TOKEN_BYTES:,} bytes"
        )
    if lengths.sum() > limits.VOCAB_BYTES:
        raise BpeToolsError(
            f"the tokens together are longer than the limit of {limits.VOCAB_BYTES:,} bytes"
        )
