"""The table `curves`: the tokens of a text at every vocabulary size, from one encoding."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from bpetools.metrics.core.columns import BYTES, INTEGER, TEXT, Column, OverSeeds, Table
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.subject import Subject
from bpetools.metrics.core.texts import Text, Texts
from bpetools.text.quantities import check_count
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

_EVERY_SIZE_UP_TO = 1024
_SIZES_PER_DOUBLING = 16
_DOUBLINGS = 22

TABLE = Table(
    "curves",
    (TEXT, BYTES, Column("tokens", INTEGER)),
    row_keys=("text",),
    over_seeds=OverSeeds.MEAN,
    per_run=True,
)


def _grid(tokenizer: AnyTokenizer, also: Iterable[int] = ()) -> np.ndarray:
    """Every size up to 1,024, a geometric grid above, the tokenizer's own, and those in `also`."""
    smallest, largest = tokenizer.sizes.smallest, tokenizer.vocab_size
    steps = np.arange(_SIZES_PER_DOUBLING * _DOUBLINGS) / _SIZES_PER_DOUBLING
    grid = np.append(np.arange(_EVERY_SIZE_UP_TO), np.rint(_EVERY_SIZE_UP_TO * 2**steps))
    grid = grid[(grid >= smallest) & (grid <= largest)]
    return np.unique(np.append(grid, [smallest, largest, *also])).astype(np.int64)


@metric_for(TABLE, "subject", "usage")
def _study_table(subject: Subject, usage: Usage) -> pa.Table | None:
    """The whole curve if the sizes are nested, and otherwise one point."""
    if not subject.is_largest:
        return None
    sizes, tokens = np.array([subject.size]), np.array([usage.tokens])
    if subject.nested_sizes:
        sizes = _grid(subject.tokenizer, subject.nested_sizes)
        tokens = subject.tokenizer.sizes.totals(usage.histogram, sizes)
    text_bytes = np.full(len(sizes), usage.size)
    return pa.table({"vocab_size": sizes, "bytes": text_bytes, "tokens": tokens})


def curve(tokenizer: AnyTokenizer, texts: Texts, sizes: Iterable[int] | None = None) -> pa.Table:
    """The `tokens` of some text at each `vocab_size` up to the tokenizer's, from one encoding.

    Undoing a merge adds one token for each time that it was applied, so the counts are exact.

    >>> curve(tokenizer, ["hug", "pug"]).to_pydict()
    {'vocab_size': [256, 257, 258], 'tokens': [6, 4, 3]}
    """
    wanted = None if sizes is None else [check_count("a size", size, 1) for size in sizes]
    tokenizer.sizes.check(min(wanted or [tokenizer.vocab_size]), undoing=True)
    tokenizer.sizes.check(max(wanted or [tokenizer.vocab_size]), undoing=True)
    grid = _grid(tokenizer) if wanted is None else np.array(wanted, np.int64)
    ids = tokenizer.encode_documents(Text.of(texts).batch, threads=None).ids
    tokens = tokenizer.sizes.totals(np.bincount(ids, minlength=tokenizer.vocab_size), grid)
    return pa.table({"vocab_size": grid, "tokens": tokens})
