"""The table `arithmetic`: whether the numbers of a sum are cut at the same place values."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.metrics.core.bootstrap import RESAMPLES, units_of
from bpetools.metrics.core.columns import (
    HIGHER,
    INTEGER,
    LOSSY_FLAG,
    LOWER,
    REAL,
    Column,
    Listed,
    Measure,
    Over,
    OverSeeds,
    Ratio,
    Row,
    Table,
)
from bpetools.metrics.core.metric import metric_for, with_estimates
from bpetools.metrics.core.number_cuts import Numbers, cuts_in, token_boundaries
from bpetools.metrics.core.parallel_text import comparison_of
from bpetools.metrics.core.texts import LOSSY
from bpetools.metrics.digit_probe import LENGTH, LONGEST
from bpetools.text import Batch, batch_of
from bpetools.tokenizer.protocol import AnyTokenizer

SUMS = 500  # of each length

_measure = functools.partial(
    Measure,
    over=Over.OWN_DATA,
    by="length",
    pooled=True,
    per_text=False,
    listed=Listed.DIFFERENCES | Listed.RANKINGS,
)

TABLE = Table(
    "arithmetic",
    (
        LENGTH,
        Column("sums", INTEGER),
        _measure(
            "arithmetic_aligned",
            REAL,
            "Sums aligned",
            "The share of sums a + b = c whose three numbers are cut at the same place values.",
            ".1%",
            better=HIGHER,
            columns=("aligned", "aligned_low", "aligned_high"),
        ),
        _measure(
            "arithmetic_tokens",
            REAL,
            "Tokens per number in sums",
            "The mean number of tokens that overlap a number of a sum.",
            ".2f",
            better=LOWER,
            columns=("tokens_per_number", "tokens_per_number_low", "tokens_per_number_high"),
        ),
        LOSSY_FLAG,
    ),
    row_keys=("length",),
    over_seeds=OverSeeds.MEAN,
    title="Arithmetic",
    position=52,
    question="Do the digits of a sum line up?",
    about="Sums are written a + b = c, with operands of one length. A token for each digit aligns "
    "every sum, so read that share beside the tokens per number.",
    exported=("tokenizer", "length", "aligned", "tokens_per_number", "lossy"),
)


@functools.cache
def sums_of(length: int) -> list[str]:
    """The seeded sums whose operands have this many digits."""
    low = 10 ** (length - 1) if length > 1 else 0
    operands = np.random.default_rng(length).integers(low, 10**length, (SUMS, 2)).tolist()
    return [f"{first} + {second} = {first + second}" for first, second in operands]


class _Probe(NamedTuple):
    batch: Batch  # the sums, by ascending length
    numbers: Numbers  # three for each


@functools.cache
def _probe() -> _Probe:
    batch = batch_of([text.encode() for length in range(LONGEST) for text in sums_of(length + 1)])
    return _Probe(batch, Numbers.of(batch))


@metric_for(TABLE, "tokenizer")
def _rows(tokenizer: AnyTokenizer) -> list[Row]:
    batch, numbers = _probe()
    (usage,) = tokenizer.usage(batch, keep_ids=True)
    assert usage.encoded is not None
    cuts = cuts_in(numbers, token_boundaries(batch, tokenizer.ends_of(batch, usage.encoded)))
    shape = LONGEST, SUMS, 3
    tokens = 1 + np.bincount(cuts.numbers, minlength=len(numbers.starts)).reshape(shape)
    # Bit d of a number's mask is set if a token ends d digits from its end.
    masks = np.bincount(cuts.numbers, 2**cuts.places, len(numbers.starts)).astype(np.int64)
    by_unit = functools.partial(np.bincount, units_of(SUMS, None))
    unit_sums = by_unit(np.ones(SUMS))
    rows = []
    for length, (of_length, counts) in enumerate(zip(masks.reshape(shape), tokens, strict=True), 1):
        first, second, result = (of_length % 2**length).T  # a carry's own digit is not compared
        is_aligned = (first == second) & (second == result)
        rows.append(
            {
                "length": length,
                "sums": SUMS,
                "arithmetic_aligned": Ratio(by_unit(is_aligned), unit_sums),
                "arithmetic_tokens": Ratio(by_unit(counts.sum(axis=1)), 3 * unit_sums),
                "lossy": usage.lost_share > LOSSY,
            }
        )
    return rows


def arithmetic(tokenizer: AnyTokenizer, *, resamples: int = RESAMPLES, seed: int = 0) -> pa.Table:
    """Whether the digits of sums line up, for operands of each length from 1 to 12.

    aligned: the share of sums `a + b = c` in which the three numbers are cut at the same place
        values, wherever all three have digits on both sides. It is from 0 to 1.
    tokens_per_number: the mean number of tokens that overlap one of the three.

    This is our own probe. The sums are the same for every tokenizer, whatever the bootstrap's seed.

    >>> arithmetic(tokenizer).select(["length", "aligned"]).to_pylist()[2]
    {'length': 3, 'aligned': 1.0}
    """
    comparison = comparison_of(resamples, seed)
    rows = [with_estimates(TABLE, row, comparison) for row in _rows(tokenizer)]
    return pa.Table.from_pylist(rows, TABLE.schema)
