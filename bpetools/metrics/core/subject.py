"""What a metric is given: one tokenizer, the text in hand, and the work that metrics share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from bpetools.metrics.core.source_usage import SourceUsage, TrainingCounts
from bpetools.metrics.core.texts import Evaluation, LanguageCost, Text
from bpetools.tokenizer.encoded import EncodedBatch
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

Shared = TypeVar("Shared")


class Encoding:
    """One text under one tokenizer. It is encoded when a metric first asks, and only once."""

    def __init__(
        self, tokenizer: AnyTokenizer, text: Text, ids: EncodedBatch | None = None
    ) -> None:
        self._tokenizer = tokenizer
        self._batch = text.batch
        self._ids = ids
        self._token_ends: EncodedBatch | None = None

    @property
    def ids(self) -> EncodedBatch:
        if self._ids is None:
            self._ids = self._tokenizer.encode_documents(self._batch)
        return self._ids

    @property
    def ends(self) -> EncodedBatch:
        """Where each token ends, in bytes from the start of its document."""
        if self._token_ends is None:
            self._token_ends = self._tokenizer.ends_of(self._batch, self.ids)
        return self._token_ends


class NestedEncodings:
    """Texts that a metric makes, under nested sizes. One encoding of a text serves every size."""

    def __init__(self, largest: AnyTokenizer, sizes: Sequence[int]) -> None:
        self.largest = largest
        self._sizes = list(sizes)
        self._usages: dict[Text, list[Usage]] = {}

    def usage(self, text: Text, size: int) -> Usage:
        """With the tokens themselves, under the IDs that they have at the largest size."""
        if text not in self._usages:
            self._usages[text] = text.usage(self.largest, self._sizes, keep_ids=True)
        usages = self._usages[text]
        encoded = usages[-1].encoded
        assert encoded is not None
        usage = usages[self._sizes.index(size)]
        return usage._replace(encoded=self.largest.counted_tokens(encoded, size))


@dataclass(frozen=True)
class Subject:
    """A metric's `needs` name these attributes. A plug-in gets copies of any arrays."""

    tokenizer: AnyTokenizer
    size: int  # as it was asked for
    evaluation: Evaluation
    count_sources: Callable[[], SourceUsage | None]
    mix_shares: Mapping[str, float] | None = None  # of the training bytes; None for a baseline
    training: TrainingCounts | None = None  # None for a baseline
    is_largest: bool = True  # of the sizes that are scored together
    nested_sizes: Sequence[int] = ()  # those sizes, if one encoding gives them all

    # Known once every text is encoded.
    costs: Mapping[str, LanguageCost] = field(default_factory=dict)  # by parallel language
    lost_share: float = 0.0  # of the text that loses most
    other_costs: Mapping[str, Mapping[str, LanguageCost]] = field(default_factory=dict)  # by set

    # The text in hand.
    text: str = ""  # its name
    language: str | None = None  # if it is parallel
    content: Text | None = None  # None for training words, which stand in for evaluation text
    usage: Usage | None = None
    encoding: Encoding | None = None
    encodings: NestedEncodings | None = None  # of other texts, such as changed copies of it

    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict)

    @property
    def subject(self) -> "Subject":
        return self

    def once(self, compute: Callable[[AnyTokenizer], Shared]) -> Shared:
        """A function of the tokenizer, computed for the first metric that asks."""
        if compute not in self._shared:
            self._shared[compute] = compute(self.tokenizer)
        shared: Shared = self._shared[compute]
        return shared

    @property
    def source_counts(self) -> SourceUsage | None:
        """None where the sources cannot be split as the tokenizer splits."""
        return self.count_sources()

    @property
    def histogram(self) -> np.ndarray:
        assert self.usage is not None
        return self.usage.histogram.copy()

    @property
    def documents(self) -> list[str]:
        assert self.content is not None
        return [document.decode(errors="replace") for document in self.content.batch.documents()]

    @property
    def sequences(self) -> EncodedBatch:
        assert self.encoding is not None
        return _copy(self.encoding.ids)

    @property
    def spans(self) -> EncodedBatch:
        assert self.encoding is not None
        return _copy(self.encoding.ends)


def _copy(batch: EncodedBatch) -> EncodedBatch:
    return EncodedBatch(batch.ids.copy(), batch.offsets.copy())
