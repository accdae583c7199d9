"""What metrics and studies ask of a tokenizer, whether our kernels run it or its own library."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.model.sizes import Sizes
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import Batch
from bpetools.tokenizer.encoded import EncodedBatch, Part


class Usage(NamedTuple):
    """What a tokenizer makes of some text: the counts from which most figures follow."""

    size: int  # the text's bytes
    histogram: np.ndarray  # how often each ID is emitted
    documents: np.ndarray  # the tokens of each document
    pieces: int | None = None  # None where another library does the splitting
    split_share: float | None = None  # of the multi-byte characters, if there are any
    lost_share: float = 0.0  # of the bytes, which were dropped or became an unknown token
    lines: np.ndarray | None = None  # if asked for: the tokens between each line feed and the next

    @property
    def tokens(self) -> int:
        return int(self.histogram.sum())


class AnyTokenizer(ABC):
    """The members that are not abstract give the answer of a tokenizer that lacks the thing."""

    @property
    @abstractmethod
    def vocab_size(self) -> int: ...

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Its `algorithm` and what else is known of it, by the columns of a study's tables."""

    @abstractmethod
    def tokens(self) -> list[bytes]: ...

    @abstractmethod
    def token_text(self, token: int) -> str: ...

    @abstractmethod
    def token_kinds(self) -> tuple[np.ndarray, list[int]]:
        """Whether each ID has a token, and the IDs of the special and added ones."""

    @abstractmethod
    def token_ends(self, texts: Sequence[str | bytes] | Batch) -> EncodedBatch: ...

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
        """The text of one document, whose IDs come some at a time."""

    @abstractmethod
    def spell(self, text: bytes, ids: list[int]) -> list[bytes]:
        """The text of each of a text's tokens."""

    @abstractmethod
    def usage(self, batch: Batch, sizes: Sequence[int] = (), lines: bool = False) -> list[Usage]:
        """The usage at its own size, or from one encoding at each of these smaller ones."""

    @property
    @abstractmethod
    def special_tokens(self) -> dict[str, int]: ...

    def vocabulary(self) -> dict[int, bytes]:
        """The text of each ID that has a token, special ones too. The IDs may have gaps.

        >>> len(tokenizer.vocabulary()), tokenizer.vocabulary()[257]
        (258, b'hug')
        """
        tokens, (used, _) = self.tokens(), self.token_kinds()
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
        """Those of these tokens that no text gives."""
        return None

    def to_json(self) -> str | None:
        return None
