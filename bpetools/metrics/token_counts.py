"""The table `token_counts`: how often each source's own text gives each token."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from bpetools.corpus.corpus import Corpus
from bpetools.metrics.core.columns import BYTES, INTEGER, SOURCE, Column, Row, Table
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.source_usage import SourceUsage
from bpetools.tokenizer.tokenizer import Tokenizer

TABLE = Table(
    "token_counts",
    (SOURCE, BYTES, Column("ids", pa.list_(pa.int32())), Column("counts", pa.list_(INTEGER))),
)


@metric_for(TABLE, "source_counts")
def _study_rows(usage: SourceUsage | None) -> list[Row]:
    """None for a smaller size, whose counts follow from those of the largest."""
    if not usage or not usage.encoded:
        return []
    rows = []
    for name, size, counts in zip(usage.names, usage.sizes.tolist(), usage.counts, strict=True):
        ids = np.flatnonzero(counts).astype(np.int32)
        rows.append({"source": name, "bytes": size, "ids": ids, "counts": counts[ids]})
    return rows


def token_counts(tokenizer: Tokenizer, sources: Mapping[str, Corpus]) -> pa.Table:
    """A row for each `id`, with its `token` and how often each source's own text gives it.

    The sources must be split as the tokenizer splits: count them with `like=tokenizer`.

    >>> texts = {"first": ["hug", "pug"], "second": ["mug"]}
    >>> sources = {name: bpetools.Corpus.from_texts(lines) for name, lines in texts.items()}
    >>> token_counts(tokenizer, sources).to_pylist()[256]
    {'id': 256, 'token': 'ug', 'first': 1, 'second': 1}
    """
    return SourceUsage.of(tokenizer, sources).table(tokenizer)
