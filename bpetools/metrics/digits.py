"""The table `digits`: how numbers of each length are split."""

import pyarrow as pa

from bpetools.metrics.core.columns import INTEGER, REAL, Column, OverSeeds, Row, Table
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.subject import Subject
from bpetools.metrics.digit_probe import CONTEXT, LENGTH, TOKEN_COLUMNS, probe
from bpetools.tokenizer.protocol import AnyTokenizer

TABLE = Table(
    "digits",
    (
        LENGTH,
        CONTEXT,
        *TOKEN_COLUMNS,
        Column(
            "boundary_f1",
            REAL,
            "Boundary F1",
            "How well the splits agree with groups of three from the right. It marks down "
            "deliberate single digits.",
            ".2f",
        ),
        Column(
            "pattern_entropy",
            REAL,
            "Entropy of splits (bits)",
            "0 if all numbers of this length are split at the same places.",
            ".2f",
        ),
        Column(
            "neighbour_change",
            REAL,
            "Split unlike n + 1",
            "How often a number and the next are split at different places.",
            ".1%",
        ),
        Column(
            "smallest_split",
            INTEGER,
            "Smallest split",
            "The smallest number of this length that is not one token.",
            aggregate="min",
        ),
    ),
    row_keys=("length", "context"),
    over_seeds=OverSeeds.MEAN,
    title="Digit splitting",
    position=50,
    exported=(
        "tokenizer", "digit_policy", "context", "length", "tokens_per_number",
        "single_token_share", "boundary_f1",
    ),
    marks_lossy=True,
)  # fmt: skip


@metric_for(TABLE, "subject")
def _study_rows(subject: Subject) -> list[Row]:
    return subject.once(probe).lengths


def digits(tokenizer: AnyTokenizer) -> pa.Table:
    """How numbers of each length from 1 to 12 are split, bare and after a space.

    tokens_per_number: the mean, from 1 to the length.
    boundary_f1: 2 |A ∩ B| / (|A| + |B|), from 0 to 1, where A are the token boundaries inside a
        number, and B those of groups of three from the right.
    pattern_entropy: −Σ p log₂ p, where p is the share of the numbers that are split in one way.
    neighbour_change: the share of the numbers n that are split otherwise than n + 1.

    These are our own probes; docs/metrics.md says which numbers they try.

    >>> digits(tokenizer).select(["length", "context", "tokens_per_number"]).to_pylist()[2]
    {'length': 3, 'context': 'bare', 'tokens_per_number': 3.0}
    """
    return pa.Table.from_pylist(probe(tokenizer).lengths)
