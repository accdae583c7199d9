"""Ordinary BPE."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import register_algorithm
from bpetools.training.job import TrainingJob

Histograms = dict[str, np.ndarray]  # by source: how often its own text gives each ID

_wanted: contextvars.ContextVar[Histograms | None] = contextvars.ContextVar("wanted", default=None)


@contextlib.contextmanager
def keeping_source_histograms() -> Iterator[Histograms]:
    """If the enclosed code trains `bpe` on a mix, the dict gets its sources' histograms.

    Training ends with every word split into its tokens, so this saves encoding the words again.
    A source may be missing, and all are if a tokenizer is extended.
    """
    histograms: Histograms = {}
    token = _wanted.set(histograms)
    try:
        yield histograms
    finally:
        _wanted.reset(token)


@register_algorithm("bpe", nested=True)
def bpe(
    corpus: Corpus, vocab_size: int, *, base: Tokenizer | None = None, **merging: Any
) -> Tokenizer:
    """Merge the most frequent pair, again and again."""
    job = TrainingJob.of(corpus, vocab_size, merging, base)
    log = job.new_log()
    learner = job.learn_pooled(log, job.merges)
    tokenizer = job.tokenizer(log)
    histograms = _wanted.get()
    if histograms is not None and base is None:
        histograms |= learner.source_histograms(corpus, tokenizer.vocab_size)
    return tokenizer
