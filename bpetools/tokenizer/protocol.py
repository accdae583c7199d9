"""The interface that metrics and studies use, which both kinds of tokenizer implement."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.model.sizes import Sizes
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import Batch, batch_of, utf8
from bpetools.tokenizer.display import printable
from bpetools.tokenizer.encoded import EncodedBatch, Part
from bpetools.tokenizer.losses import Losses
from bpetools.tokenizer.token_view import TokenView


class Usage(NamedTuple):
    """The counts from encoding some text, from which most metrics are computed."""

    size: int  # the text's bytes
    histogram: np.ndarray  # how often each ID is emitted
    documents: np.ndarray  # the tokens of each document
    pieces: int | None = None  # None where another library does the splitting
    split_share: float | None = None  # share of multi-byte characters that span several tokens
    lost_share: float = 0.0  # share of the bytes that were dropped or became an unknown token
    lines: np.ndarray | None = None  # the tokens of each line, if asked for
    encoded: EncodedBatch | None = None  # if asked for: the IDs, at the tokenizer's own size
    document_pieces: np.ndarray | None = None  # `pieces`, for each document
    document_losses: np.ndarray | None = None  # the lost bytes of each document

    @property
    def tokens(self) -> int:
        return int(self.histogram.sum())


class AnyTokenizer(ABC):
    """The base of `Tokenizer` and `ForeignTokenizer`.

    Optional members, such as `splitting`, have defaults for a tokenizer that lacks the feature.
    """

    @property
    @abstractmethod
    def vocab_size(self) -> int: ...

    @property
    @abstractmethod
    def kind(self) -> str:
        """The family of the model, such as `bpe`, `sentencepiece`, `unigram` or `wordpiece`."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Its `algorithm` and other known settings, named as the columns of a study's tables."""

    @abstractmethod
    def tokens(self) -> list[bytes]: ...

    @abstractmethod
    def token_text(self, token: int) -> str: ...

    @abstractmethod
    def token_kinds(self) -> tuple[np.ndarray, list[int]]:
        """Whether each ID has a token, and the IDs of the special and added ones."""

    @abstractmethod
    def token_ends(self, texts: Sequence[str | bytes] | Batch) -> EncodedBatch: ...

    def ends_of(self, batch: Batch, encoded: EncodedBatch) -> EncodedBatch:
        """As `token_ends`, for documents that are encoded already."""
        return self.token_ends(batch)

    @abstractmethod
    def encode_documents(
        self, batch: Batch, allow_special: bool = False, threads: int | None = 1
    ) -> EncodedBatch:
        """Encode with no dropout, so that a text always has the same tokens."""

    @abstractmethod
    def encode_stream(
        self,
        stream: Iterable[Batch],
        where: str,
        allow_special: bool,
        dropout: float | None,
        seed: int | None,
        threads: int | None,
    ) -> Iterator[Part]:
        """Encode any amount of text, a few batches at a time."""

    @abstractmethod
    def decode_parts(self, parts: Iterable[Any]) -> Iterator[bytes]:
        """Yield the text of one document, whose IDs arrive in chunks."""

    @abstractmethod
    def spell(self, text: bytes, ids: list[int]) -> list[bytes]:
        """The bytes of each token, given a text and the IDs that it was encoded to."""

    @abstractmethod
    def usage(
        self, batch: Batch, sizes: Sequence[int] = (), lines: bool = False, keep_ids: bool = False
    ) -> list[Usage]:
        """The usage at each of these vocabulary sizes (default: its own), from one encoding."""

    def counted_tokens(self, encoded: EncodedBatch, size: int) -> EncodedBatch:
        """The tokens that `usage` counts at a size, from those of the whole tokenizer.

        They keep the IDs that they have in the whole tokenizer.
        """
        return encoded

    @property
    @abstractmethod
    def special_tokens(self) -> dict[str, int]: ...

    @abstractmethod
    def _losses(self, texts: Sequence[str | bytes]) -> Losses: ...

    def lossy(self, texts: Sequence[str | bytes]) -> np.ndarray:
        """For each text, whether it gives an unknown token or loses anything but whitespace.

        A stripped accent is a loss. A change of case or of Unicode form is not.

        >>> tokenizer.lossy(["hugs", "中"]).tolist()
        [False, False]
        """
        return self._losses(texts).characters > 0

    def lost_bytes(self, texts: Sequence[str | bytes]) -> np.ndarray:
        """For each text, how many of its bytes no token stands for.

        This counts the losses that `lossy` reports. It also counts dropped whitespace beyond one
        character of each run, such as indentation.

        >>> tokenizer.lost_bytes(["    hugs"]).tolist()
        [0]
        """
        return self._losses(texts).total

    @abstractmethod
    def _marked_bytes(self, token: int) -> bytes:
        """The bytes that a token stands for, with any marker such as `##`."""

    def tokenize(self, text: str | bytes, allow_special: bool = False) -> list[str]:
        r"""The tokens of a text as strings, one for each ID. No dropout is applied.

        A control character is written as in `\n`, and a byte of a split character as in `\xc3`.

        >>> print(*tokenizer.tokenize("hugé\n"))
        hug \xc3 \xa9 \n
        """
        ids = self._ids_of(checked_text(text), allow_special)
        return [printable(self._marked_bytes(token)) for token in ids]

    def show(self, text: str | bytes, allow_special: bool = False) -> TokenView:
        """The text's tokens: in colour in a notebook, and in brackets when printed.

        >>> tokenizer.show("hugé")
        [hug][é]×2
        3 tokens
        """
        data = checked_text(text)
        ids = self._ids_of(data, allow_special)
        spellings = list(map(self._marked_bytes, ids))
        return TokenView(data, ids, spellings, is_lossy=bool(self.lossy([data])[0]))

    def _ids_of(self, data: bytes, allow_special: bool) -> list[int]:
        ids: list[int] = self.encode_documents(batch_of([data]), allow_special).ids.tolist()
        return ids

    def vocabulary(self) -> dict[int, bytes]:
        """The text of each ID that has a token, including special tokens. IDs may have gaps.

        >>> len(tokenizer.vocabulary()), tokenizer.vocabulary()[257]
        (258, b'hug')
        """
        tokens = self.tokens()
        used, _ = self.token_kinds()
        return {token: tokens[token] for token in np.flatnonzero(used).tolist()}

    @property
    def sizes(self) -> Sizes:
        raise BpeToolsError("a tokenizer that its own library runs has no smaller sizes")

    @property
    def splitting(self) -> Pretokenizer | None:
        return None

    @property
    def training(self) -> dict[str, Any]:
        return {}

    @property
    def merges_by_language(self) -> dict[str, int] | None:
        return None

    def unreachable(self, ids: np.ndarray) -> np.ndarray | None:
        """Those of these tokens that no text encodes to, or None if that cannot be measured."""
        return None

    def to_json(self) -> str | None:
        return None


def checked_text(text: str | bytes) -> bytes:
    """One text as UTF-8."""
    if not isinstance(text, str | bytes | bytearray):
        hint = "; encode_batch takes several texts" if isinstance(text, list | tuple) else ""
        raise BpeToolsError(f"expected str or bytes, not {type(text).__name__}{hint}")
    return utf8(text)
