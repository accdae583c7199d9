"""The public `Tokenizer` class. It checks arguments and delegates to the modules beside it."""

import codecs
import copy
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from operator import length_hint
from typing import Any

import numpy as np

from bpetools.corpus.alphabet import Alphabet
from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import Words, read_only
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.formats import native
from bpetools.formats.save import write_model
from bpetools.model.build import trained_model
from bpetools.model.families import with_segmenter
from bpetools.model.model import Model, check_dropout
from bpetools.model.sizes import Sizes
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import Batch, batch_of, batches, one_batch, parse_json
from bpetools.text.quantities import as_share, check_count
from bpetools.text.readers.strings import check_none_missing
from bpetools.tokenizer import usage
from bpetools.tokenizer.decode import Ids, checked_ids, decode_parts
from bpetools.tokenizer.display import (
    facts_html,
    model_facts,
    printable,
    shown_token,
    summary,
    with_markers,
)
from bpetools.tokenizer.encoded import EncodedBatch, Part
from bpetools.tokenizer.engine import Dropout, Engine
from bpetools.tokenizer.losses import Losses
from bpetools.tokenizer.offsets import byte_offsets, character_offsets, token_ends
from bpetools.tokenizer.protocol import AnyTokenizer, Usage, checked_text


class Tokenizer(AnyTokenizer):
    """A tokenizer, from `bpetools.train` or `bpetools.load`.

    It never changes, is safe to share between threads, and can be pickled.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def from_merges(cls, corpus: Corpus, merges: Any) -> "Tokenizer":
        """Build a tokenizer from a corpus's settings and a list of (left, right) IDs.

        Merge n makes the token with the ID `len(corpus.alphabet) + n`.

        >>> corpus = bpetools.Corpus.from_texts(["abc"])
        >>> Tokenizer.from_merges(corpus, [(97, 98), (256, 99)]).token_text(257)
        'abc'
        """
        return cls(trained_model(corpus.splitting, corpus.alphabet, merges))

    @classmethod
    def from_json(cls, stored: str | bytes) -> "Tokenizer":
        """The inverse of `to_json`.

        >>> Tokenizer.from_json(tokenizer.to_json()) == tokenizer
        True
        """
        return cls(native.from_json(parse_json(stored, "the model")))

    def to_json(self) -> str:
        """The contents of its model file.

        >>> tokenizer.to_json().splitlines()[7]
        '"merges": [[117,103],[104,256]],'
        """
        return native.dumps(self._model)

    @property
    def vocab_size(self) -> int:
        """Alphabet, merges and special tokens together: the highest ID plus one."""
        return self._model.size

    @property
    def kind(self) -> str:
        """`sentencepiece` for a loaded model in that style; else `bpe`, `unigram` or `wordpiece`.

        >>> tokenizer.kind
        'bpe'
        """
        if self._model.training.get("algorithm") == "sentencepiece":
            return "sentencepiece"
        if self._model.scores is not None:
            return "unigram"
        return "bpe" if self._model.continuing is None else "wordpiece"

    @property
    def merges(self) -> np.ndarray:
        """The (left, right) IDs of each merge, in order: (n, 2) int32."""
        self._model.check_merges("`merges`", applied=False)
        return read_only(self._model.merges)

    @property
    def merged_ids(self) -> np.ndarray:
        """The ID that each merge makes."""
        self._model.check_merges("`merged_ids`", applied=False)
        return read_only(self._model.results)

    def learned_ids(self, first_merge: int = 0) -> np.ndarray:
        """The tokens that the merges make, starting at `first_merge`.

        For a model with no list of merges, these are all tokens but the alphabet and added tokens.
        """
        model = self._model
        if model.own_segmenter == "merges":
            return np.flatnonzero(np.bincount(model.results[first_merge:]))
        return np.setdiff1d(np.flatnonzero(model.used & ~model.is_symbol), model.added_ids)

    @property
    def parent_ids(self) -> np.ndarray:
        """The tokens that are a part in some merge, so that encoding builds longer ones on them."""
        model = self._model
        if model.segmenter == "merges":
            return np.flatnonzero(np.bincount(model.merges.ravel())).astype(np.int32)
        if model.segmenter != "replay" or not model.history:
            return np.zeros(0, np.int32)
        first_merged_id, merges, removals = model.history
        removed = [token for _, token, *_ in removals]
        kept = np.setdiff1d(np.arange(first_merged_id + len(merges)), removed)
        return np.flatnonzero(np.isin(kept, merges))

    @property
    def segmenter(self) -> str:
        """One of `merges`, `replay`, `priority`, `likeliest`, `longest` and `fewest`."""
        return self._model.segmenter

    @property
    def token_sizes(self) -> np.ndarray:
        """Each token's length in bytes."""
        return read_only(self._model.lengths)

    @property
    def counts(self) -> np.ndarray | None:
        """Each merge's count when it was chosen (int64), or None for an imported tokenizer."""
        return None if self._model.counts is None else read_only(self._model.counts)

    @property
    def merges_by_language(self) -> dict[str, int] | None:
        """After parity training, the number of merges chosen for each language or source."""
        record = self._model.training
        if "turns" not in record:
            return None
        turns = Counter(record["turns"])
        return {name: turns[number] for number, name in enumerate(record["languages"])}

    @property
    def special_tokens(self) -> dict[str, int]:
        """Each special token's ID."""
        return self._model.special_ids

    @property
    def pretokenizer(self) -> str:
        """The name of the pattern, or its regex."""
        return self._model.pretokenizer.name

    @property
    def digits(self) -> str:
        """The digit policy."""
        return self._model.pretokenizer.digits

    @property
    def splitting(self) -> Pretokenizer:
        """All the pre-tokenization settings: pattern, digits, normalizers and added tokens."""
        return self._model.pretokenizer

    @property
    def alphabet(self) -> Alphabet:
        return self._model.alphabet

    @property
    def training(self) -> dict[str, Any]:
        """How it was made, as its model file records it."""
        return copy.deepcopy(dict(self._model.training))

    @property
    def settings(self) -> dict[str, Any]:
        settings = {
            "algorithm": str(self._model.training.get("algorithm", "bpe")),
            "pretokenizer": self.pretokenizer,
            "digit_policy": self.digits,
            "normalizer": ", ".join(self.splitting.normalizers) or "none",
            "alphabet": self.alphabet.kind,
        }
        if self.segmenter != self._model.own_segmenter:
            settings["segmenter"] = self.segmenter
        return settings

    def tokens(self) -> list[bytes]:
        """The text of every ID. It is empty for an ID that has no token.

        >>> tokenizer.tokens()[-2:]
        [b'ug', b'hug']
        """
        return self._model.vocabulary.tokens()

    def token_bytes(self, token: int) -> bytes:
        """The bytes that a token stands for, without any end-of-word marker.

        >>> tokenizer.token_bytes(257)
        b'hug'
        """
        return self._model.token(checked_ids(self._model, [token])[0])

    def token_text(self, token: int) -> str:
        r"""A token for display: with its marker, `\n` for a line feed, `\xe2` for a stray byte.

        >>> print(tokenizer.token_text(10), tokenizer.token_text(0xE2))
        \n \xe2
        """
        return shown_token(self._model, token, self.token_bytes(token))

    def _marked_bytes(self, token: int) -> bytes:
        return with_markers(self._model, token, self._model.token(token))

    def token_texts(self) -> list[str | None]:
        """`token_text` of every ID, or None where it has no token."""
        return [
            shown_token(self._model, token, text) or None
            for token, text in enumerate(self.tokens())
        ]

    def pieces(self, text: str | bytes) -> list[bytes]:
        """The text as the pre-tokenizer cuts it, before any merge. No token spans two pieces.

        >>> tokenizer.pieces("Hug 2026!")
        [b'Hug', b' ', b'202', b'6', b'!']
        """
        pieces = self._model.pretokenizer.split(batch_of([checked_text(text)]), False)
        data = pieces.text.tobytes()
        return [data[start:end] for start, end in pairwise(pieces.bounds.tolist())]

    def encode(
        self,
        text: str | bytes,
        allow_special: bool = False,
        *,
        dropout: float | None = None,
        seed: int | None = None,
    ) -> np.ndarray:
        """The IDs of a text (int32). Nothing is added around it.

        Special tokens are plain text unless `allow_special`. With `dropout`, each possible merge is
        skipped with that probability at each step; `seed` makes that repeatable.

        >>> tokenizer.encode("hugs").tolist()
        [257, 115]
        """
        return self._engine.encode_text(
            checked_text(text), allow_special, self._dropout(dropout, seed)
        )

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        allow_special: bool = False,
        *,
        dropout: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> EncodedBatch:
        """The IDs of each text: a sequence of int32 arrays over one flat buffer, `.ids`.

        >>> batch = tokenizer.encode_batch(["hug", "pug"])
        >>> batch[1].tolist(), batch.ids.tolist(), batch.lengths.tolist()
        ([112, 256], [257, 112, 256], [1, 2])
        """
        check_none_missing(texts)
        dropout_settings = self._dropout(dropout, seed)
        expected_tokens = 0
        if isinstance(texts, list | tuple):  # a token for each byte, and three bytes a character
            expected_tokens = 3 * sum(map(length_hint, texts))
        return self._engine.encode(
            batches(texts), allow_special, dropout_settings, threads, expected_tokens
        )

    def encode_with_offsets(
        self, text: str | bytes, allow_special: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The IDs, and each token's (start, end) in the text as it was given.

        For a `str`, offsets count characters, and tokens that share a character each span all of
        it. For `bytes`, offsets count bytes.

        >>> tokenizer.encode_with_offsets("hugé")[1].tolist()
        [[0, 3], [3, 4], [3, 4]]
        """
        data = checked_text(text)
        ids = self.encode(data, allow_special)
        spans = byte_offsets(self._model, data, ids, allow_special)
        if isinstance(text, str):
            spans = character_offsets(data, spans)
        return ids, spans

    def token_ends(self, texts: Sequence[str | bytes] | Batch) -> EncodedBatch:
        """Where each token ends, as a byte offset in its text. A prefix space ends at 0.

        >>> tokenizer.token_ends(["pugs"])[0].tolist()
        [1, 3, 4]
        """
        batch = one_batch(texts)
        return self.ends_of(batch, self.encode_documents(batch))

    def ends_of(self, batch: Batch, encoded: EncodedBatch) -> EncodedBatch:
        return token_ends(self._model, batch, encoded)

    def decode(self, ids: Ids, errors: str = "replace") -> str:
        """The text of these IDs. `errors` is as for `bytes.decode`.

        >>> tokenizer.decode([257, 115])
        'hugs'
        """
        return self.decode_bytes(ids).decode("utf-8", errors)

    def decode_bytes(self, ids: Ids) -> bytes:
        """The exact bytes of these IDs, without the spaces that SentencePiece puts before texts.

        >>> tokenizer.decode_bytes([112, 256])
        b'pug'
        """
        return next(self.decode_parts([ids]))

    def decode_parts(self, parts: Iterable[Ids]) -> Iterator[bytes]:
        return decode_parts(self._model, parts)

    def decode_stream(self, ids: Ids) -> Iterator[str]:
        """Yield, for each ID, the characters that it completes. IDs are read only as needed.

        If the IDs end inside a character, U+FFFD is yielded once more.

        >>> list(tokenizer.decode_stream(tokenizer.encode("hugé")))
        ['hug', '', 'é']
        """
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        yield from map(decoder.decode, self.decode_parts([token] for token in ids))
        if rest := decoder.decode(b"", final=True):
            yield rest

    def truncate(self, vocab_size: int | str) -> "Tokenizer":
        """The tokenizer that training would give at this smaller vocabulary size.

        >>> tokenizer.truncate(257).encode("hug").tolist()
        [104, 256]
        """
        return Tokenizer(self.sizes.truncated(check_count("vocab_size", vocab_size, 1)))

    def with_segmenter(self, name: str) -> "Tokenizer":
        """The same vocabulary with another way of splitting a piece into tokens.

        `longest` is greedy longest match, `fewest` gives the fewest tokens, and `own` is the
        segmenter that the vocabulary was trained for.

        >>> corpus = bpetools.Corpus.from_counts({"bc": 3, "ab": 2, "cd": 2})
        >>> merging = bpetools.train(corpus, 259)
        >>> [len(merging.with_segmenter(name).encode("abcd")) for name in ("own", "fewest")]
        [3, 2]
        """
        return Tokenizer(with_segmenter(self._model, name))

    def save(
        self,
        path: PathLike,
        format: str = "bpetools",
        *,
        bos: str | None = None,
        eos: str | None = None,
        pad: str | None = None,
    ) -> None:
        """Write it as `bpetools` JSON, `hf`, `transformers`, `tiktoken`, `gpt2` or `subword-nmt`.

        bos, eos, pad: for `transformers`, the special tokens that have these roles.

        >>> tokenizer.save("model.json")
        >>> bpetools.load("model.json") == tokenizer
        True
        """
        write_model(self._model, path, format, bos=bos, eos=eos, pad=pad)

    def encode_stream(
        self,
        stream: Iterable[Batch],
        where: str,
        allow_special: bool,
        dropout: float | None,
        seed: int | None,
        threads: int | None,
    ) -> Iterator[Part]:
        dropout_settings = self._dropout(dropout, seed)
        return self._engine.stream(stream, allow_special, dropout_settings, threads, where)

    def encode_documents(
        self, batch: Batch, allow_special: bool = False, threads: int | None = 1
    ) -> EncodedBatch:
        return self._engine.encode([batch], allow_special, threads=threads)

    def spell(self, text: bytes, ids: list[int]) -> list[bytes]:
        return list(map(self._model.token, ids))

    def usage(
        self, batch: Batch, sizes: Sequence[int] = (), lines: bool = False, keep_ids: bool = False
    ) -> list[Usage]:
        sizes = sizes or [self.vocab_size]
        return usage.usage_at(self._engine, batch, self.sizes, sizes, lines, keep_ids)

    def counted_tokens(self, encoded: EncodedBatch, size: int) -> EncodedBatch:
        return usage.counted_tokens(self.sizes, encoded, size)

    def _losses(self, texts: Sequence[str | bytes]) -> Losses:
        return usage.losses(self._engine, one_batch(texts))

    def count_tokens(self, corpus: Corpus) -> np.ndarray:
        """How often each ID is emitted on a corpus, with each word counted by its weight."""
        usage.check_split(corpus, self.splitting)
        return self.count_words(corpus.words)

    def count_words(self, words: Words) -> np.ndarray:
        return usage.count_tokens(self._engine, words)

    def encode_words(self, words: Words) -> EncodedBatch:
        return usage.encode_words(self._engine, words)

    def token_kinds(self) -> tuple[np.ndarray, list[int]]:
        return read_only(self._model.used), list(self._model.added_ids)

    def unreachable(self, ids: np.ndarray) -> np.ndarray | None:
        return usage.unreachable(self._model, ids)

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self._model)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._model)

    def _dropout(self, dropout: float | None, seed: int | None) -> Dropout | None:
        dropout = as_share("dropout", dropout)
        probability = self._model.dropout if dropout is None else check_dropout(dropout)
        if not probability:
            return None
        self._model.check_merges("dropout")
        if seed is None:
            return Dropout(probability, int.from_bytes(os.urandom(8)))
        return Dropout(probability, check_count("seed", seed, 0))

    def _identity(self) -> tuple[Any, ...]:
        """Everything that decides the IDs of a text, as a hashable value."""
        model = self._model
        arrays = [*model.vocabulary, model.byte_ids, model.merges, model.results]
        optional = model.character_ids, model.scores, model.continuing, model.priorities
        arrays += (array for array in optional if array is not None)
        if history := model.history:
            arrays += history.merges, *map(np.array, history.removals)
        flags = model.added_ids, model.whole_words, model.sweep, model.dropout, model.segmenter
        return model.pretokenizer, model.alphabet, flags, *(array.tobytes() for array in arrays)

    def __eq__(self, other: object) -> bool:
        """Whether the two have the same settings, tokens and merges."""
        return isinstance(other, Tokenizer) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __getstate__(self) -> str:
        """A pickle holds the model file's text, which every later release reads."""
        return self.to_json()

    def __setstate__(self, stored: str) -> None:
        self._model = Tokenizer.from_json(stored)._model

    def __repr__(self) -> str:
        splitting = f"{printable(self.pretokenizer)}, digits {self.digits}"
        return f"<Tokenizer: {summary(self._model)}, {splitting}>"

    def _repr_html_(self) -> str:
        return facts_html("Tokenizer", model_facts(self._model))


def on_our_kernels(tokenizer: AnyTokenizer, purpose: str = "encoding counted words") -> Tokenizer:
    """The tokenizer, if it is a `Tokenizer`. Otherwise an error says that `purpose` needs one."""
    if not isinstance(tokenizer, Tokenizer):
        raise BpeToolsError(
            f"{purpose} needs a tokenizer that bpetools.load or bpetools.train gave, not "
            f"{tokenizer!r:.80}"
        )
    return tokenizer
