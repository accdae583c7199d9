"""How often the training text gives each token: source by source, and as a mix weighs them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.corpus.corpus import Corpus
from bpetools.tokenizer.corpus_counts import real_counts
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer, on_our_kernels
from bpetools.tokenizer.usage import checked_sources

RARE = 10  # a token is rare if the training text gives it fewer times than this
OWNED = 0.9  # the share of a token's occurrences per byte that makes a source its owner
SHARED, UNUSED = -2, -1  # in place of an owner

_ROUNDING = 1e-12


class SourceUsage(NamedTuple):
    """How often each source's own text gives each token, with no weights."""

    names: list[str]
    sizes: np.ndarray  # each source's bytes
    counts: np.ndarray  # (sources, IDs) int64
    encoded: bool = True  # and not worked out from a larger size

    @classmethod
    def of(cls, tokenizer: AnyTokenizer, sources: Mapping[str, Corpus]) -> "SourceUsage":
        tokenizer = on_our_kernels(tokenizer)
        sources = checked_sources(sources, tokenizer)
        by_source = [real_counts(tokenizer, source) for source in sources.values()]
        histograms, sizes = zip(*by_source, strict=True)
        return cls(list(sources), np.array(sizes), np.array(histograms))

    @classmethod
    def stored(cls, rows: pa.Table, vocab_size: int) -> "SourceUsage":
        """From one tokenizer's rows of the table `token_counts`."""
        counts = np.zeros((len(rows), vocab_size), np.int64)
        for histogram, ids, values in zip(counts, rows["ids"], rows["counts"], strict=True):
            histogram[ids.values.to_numpy()] = values.values.to_numpy()
        return cls(rows["source"].to_pylist(), rows["bytes"].to_numpy(), counts)

    def at(self, largest: AnyTokenizer, size: int) -> "SourceUsage":
        """From these counts of `largest`, those of one of its smaller sizes."""
        (counts,) = largest.sizes.histograms(self.counts, [size])
        return self._replace(counts=counts, encoded=False)

    def owners(self, ids: np.ndarray) -> np.ndarray:
        """For each of these tokens, its owner's place in `names`, or SHARED, or UNUSED."""
        rates = self.counts.take(ids, axis=1) / self.sizes[:, None]
        total = rates.sum(axis=0)
        is_owned = rates.max(axis=0) >= (OWNED - _ROUNDING) * total
        return np.where(total > 0, np.where(is_owned, rates.argmax(axis=0), SHARED), UNUSED)

    def pooled(self, names: Iterable[str]) -> np.ndarray:
        """The histogram of these sources together."""
        return self.counts[[self.names.index(name) for name in names]].sum(axis=0)

    def table(self, tokenizer: Tokenizer) -> pa.Table:
        columns = {"id": np.arange(tokenizer.vocab_size), "token": tokenizer.token_texts()}
        for name, counts in zip(self.names, self.counts, strict=True):
            while name in columns:  # `id` is also Indonesian
                name = f"source:{name}"
            columns[name] = counts
        return pa.table(columns)


class TrainingCounts(NamedTuple):
    """How often a corpus gives each ID."""

    weighted: np.ndarray  # float: as a mix weighs its sources
    real: np.ndarray  # on their text as it is


def learned_tokens(tokenizer: Tokenizer) -> np.ndarray:
    """Those that its own training made. A base's tokens come from other text."""
    return tokenizer.learned_ids(tokenizer.sizes.first)


def training_counts(
    tokenizer: Tokenizer,
    sizes: Sequence[int],
    corpus: Corpus,
    unrepeated: Corpus | None = None,
    known: Mapping[str, np.ndarray] | None = None,
) -> list[TrainingCounts]:
    """At each size. `unrepeated` is the real text, if the corpus is a sample that repeats some.

    `known` are the histograms of those of its sources that have been encoded already.
    """
    weighted, real = _histograms(tokenizer, corpus, known or {})
    if unrepeated is not None:
        real = tokenizer.count_tokens(unrepeated)
    by_size = tokenizer.sizes.histograms(np.array([weighted, real]), sizes)
    return [TrainingCounts(weighted / corpus.scale, real) for weighted, real in by_size]


def _histograms(
    tokenizer: Tokenizer, corpus: Corpus, known: Mapping[str, np.ndarray]
) -> TrainingCounts:
    """With the weighted counts still multiplied by the corpus's scale."""
    if not corpus.sources:
        histogram = tokenizer.count_tokens(corpus)
        return TrainingCounts(histogram, histogram // corpus.scale)
    parts = {}
    for name, source in corpus.sources.items():
        if name in known:
            parts[name] = TrainingCounts(known[name], known[name])
        else:
            parts[name] = _histograms(tokenizer, source, {})
    real = np.sum([part.real for part in parts.values()], axis=0)
    if not corpus.multipliers:
        return TrainingCounts(tokenizer.count_tokens(corpus), real)
    weighted = [factor * parts[name].weighted for name, factor in corpus.multipliers.items()]
    return TrainingCounts(np.sum(weighted, axis=0), real)
