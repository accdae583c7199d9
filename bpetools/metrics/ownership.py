"""The table `ownership`: which source each merged token serves."""

from collections.abc import Mapping

import pyarrow as pa

from bpetools.corpus.corpus import Corpus
from bpetools.metrics.core.columns import (
    INTEGER,
    REAL,
    SOURCE,
    Column,
    OverSeeds,
    Row,
    Table,
    ratio,
)
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.source_usage import RARE, SHARED, UNUSED, SourceUsage
from bpetools.tokenizer.tokenizer import Tokenizer

TABLE = Table(
    "ownership",
    (
        SOURCE,
        Column(
            "owned_tokens",
            INTEGER,
            "Tokens owned",
            "Merged tokens of which this source has at least 90% of the occurrences per byte.",
        ),
        Column(
            "rare_owned_tokens",
            INTEGER,
            "Rare among them",
            "Owned tokens that occur under 10 times in all the sources.",
        ),
        Column(
            "owned_share",
            REAL,
            "Share of vocabulary",
            "The tokens owned, over all merged tokens.",
            ".1%",
        ),
        Column(
            "shared_tokens", INTEGER, "Shared tokens", "Merged tokens that occur, with no owner."
        ),
        Column(
            "unused_tokens", INTEGER, "Unused tokens", "Merged tokens that no source's text gives."
        ),
        Column("merged_tokens", INTEGER, "Merged tokens", "All the tokens that training made."),
    ),
    row_keys=("source",),
    over_seeds=OverSeeds.MEAN,
    title="Ownership",
    position=40,
    exported=(
        "tokenizer", "source", "owned_tokens", "owned_share", "rare_owned_tokens", "shared_tokens",
        "unused_tokens",
    ),
)  # fmt: skip


@metric_for(TABLE, "tokenizer", "source_counts")
def _rows(tokenizer: Tokenizer, usage: SourceUsage | None) -> list[Row]:
    if not usage:
        return []
    merged = tokenizer.learned_ids()
    owners = usage.owners(merged)
    is_rare = usage.counts.sum(axis=0)[merged] < RARE
    totals = {
        "shared_tokens": int((owners == SHARED).sum()),
        "unused_tokens": int((owners == UNUSED).sum()),
        "merged_tokens": len(merged),
    }
    rows = []
    for place, name in enumerate(usage.names):
        is_owned = owners == place
        rows.append(
            {
                "source": name,
                "owned_tokens": int(is_owned.sum()),
                "rare_owned_tokens": int((is_owned & is_rare).sum()),
                "owned_share": ratio(is_owned.sum(), len(merged)),
                **totals,
            }
        )
    return rows


def ownership(tokenizer: Tokenizer, sources: Mapping[str, Corpus]) -> pa.Table:
    """For each source, the merged tokens that it owns. This is our own measure.

    A token's rate in a source is its count there over the source's bytes. A source owns the token
    if it has at least 90% of the sum of those rates. `owned_share` is from 0 to 1.

    >>> texts = {"first": ["hug", "pug"], "second": ["mug"]}
    >>> sources = {name: bpetools.Corpus.from_texts(lines) for name, lines in texts.items()}
    >>> ownership(tokenizer, sources).select(["owned_tokens", "shared_tokens"]).to_pydict()
    {'owned_tokens': [1, 0], 'shared_tokens': [1, 1]}
    """
    return pa.Table.from_pylist(_rows(tokenizer, SourceUsage.of(tokenizer, sources)))
