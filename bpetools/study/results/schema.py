"""The tables that every study has, and how they are stored. docs/results.md describes each."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bpetools.metrics.core.columns import (
    INTEGER,
    KEYS,
    REAL,
    SOURCE,
    STRING,
    TEXT,
    Column,
    OverSeeds,
    Table,
)
from bpetools.metrics.core.metric import built_in_tables
from bpetools.metrics.core.unit_sums import MEASURE_UNITS
from bpetools.metrics.line_tokens import BY_LINE

VERSION = 1
VERSION_KEY = b"bpetools.schema_version"

MIXES = Table(
    "mixes",
    (
        SOURCE,
        Column("source_bytes", INTEGER, "Bytes of the source", "All the text that it has."),
        Column("target_share", REAL, "Share asked", "Of the training bytes, by the mix.", ".1%"),
        Column("share", REAL, "Share", "Of the training bytes, as it came out.", ".1%"),
        Column("weight", REAL, "Weight", "How many times its text counts.", ",.2f"),
        Column("dropped_words", INTEGER),
        Column("dropped_bytes", INTEGER),
    ),
    per_run=True,
    title="Mixes",
    exported=("run", "source", "source_bytes", "target_share", "share", "weight"),
)
SEEDS = Table(
    "seeds",
    (
        Column("measure", STRING, "Measure", "What is compared."),
        TEXT,
        Column("seeds", INTEGER, "Seeds", "How many times it was trained."),
        Column("mean", REAL, "Mean", "Over the seeds."),
        Column("training_sd", REAL, "Training SD", "The standard deviation over the seeds."),
        Column(
            "evaluation_sd",
            REAL,
            "Evaluation SD",
            "The standard deviation over resamples of the evaluation text.",
        ),
        Column("lowest", REAL, "Lowest", "Over the seeds."),
        Column("highest", REAL, "Highest", "Over the seeds."),
    ),
    title="Seeds",
    position=80,
    question="How much does the training sample matter?",
    about="A recipe's interval covers both the training sample and the evaluation text. Here the "
    "two kinds of variation stand side by side.",
    exported=(
        "tokenizer", "measure", "text", "seeds", "mean", "training_sd", "evaluation_sd", "lowest",
        "highest",
    ),
)  # fmt: skip
BUDGETS = Table(
    "budgets",
    (
        Column("compared_with", STRING, "Compared with", "The same at the largest budget."),
        Column("tokens", INTEGER, "Tokens", "The length of the evaluation text in tokens."),
        Column(
            "token_ratio",
            REAL,
            "Tokens, relative",
            "Its tokens over those of the same tokenizer at the largest budget.",
            ".3f",
        ),
        Column(
            "shared", INTEGER, "Entries in common", "With the same tokenizer at the largest budget."
        ),
        Column(
            "jaccard", REAL, "Jaccard", "The entries that both have, over those of either.", ".3f"
        ),
        Column(
            "weighted_jaccard",
            REAL,
            "Weighted Jaccard",
            "The same, with each entry weighted by how often it occurs.",
            ".3f",
        ),
    ),
    over_seeds=OverSeeds.MEAN,
    title="Text budget",
    position=45,
    exported=(
        "tokenizer", "budget", "vocab_size", "tokens", "token_ratio", "shared", "jaccard",
        "weighted_jaccard",
    ),
)  # fmt: skip
OPTIMALITY = Table(
    "optimality",
    (
        Column(
            "training_tokens",
            REAL,
            "Training tokens",
            "The length of its own training text, with the mix's weights.",
            ",.0f",
        ),
        Column(
            "lower_bound",
            REAL,
            "Lower bound",
            "No vocabulary of this size encodes that text in fewer tokens, by any segmenter.",
            ",.0f",
        ),
        Column("gap", REAL, "Gap", "How many more tokens it needs than the bound.", ".2%"),
    ),
    over_seeds=OverSeeds.MEAN,
    title="Lower bound",
    position=42,
    question="Could any vocabulary do better?",
    about="The lower bound is proven for each training text and pre-tokenizer. It says nothing of "
    "other text, and fewer tokens is not a better model. A tokenizer that joins words, such as "
    "SuperBPE, has no bound.",
    exported=("tokenizer", "vocab_size", "training_tokens", "lower_bound", "gap"),
)
WARNINGS = Table(
    "warnings",
    (
        Column("kind", STRING),
        Column("message", STRING),
        Column("texts", pa.list_(STRING)),  # the scored texts that it is about
        Column("sources", pa.list_(STRING)),
        Column("languages", pa.list_(STRING)),  # parallel languages, through a text or a source
    ),
    per_run=True,
)
PARALLEL_LINES = Table(
    "parallel_lines",
    (
        Column("line", INTEGER),  # its place in the parallel text, held-back lines included
        Column("key", INTEGER),  # the same for this line in any study
        Column("article", INTEGER),
    ),
)
LINE_SIZES = Table(
    "line_sizes",
    (
        TEXT,
        Column("bytes", BY_LINE),
        Column("characters", BY_LINE),
        Column("words", BY_LINE),
        Column("checksums", pa.list_(pa.uint32())),
    ),
)

_OF_THE_STUDY = MIXES, SEEDS, BUDGETS, OPTIMALITY, WARNINGS, PARALLEL_LINES, LINE_SIZES
DECLARED = {table.name: table for table in (*built_in_tables(), MEASURE_UNITS, *_OF_THE_STUDY)}
TABLES = {name: pa.unify_schemas([KEYS, table.schema]) for name, table in DECLARED.items()}


def table_of(name: str, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Rows as a table. A column that a row lacks is null."""
    return pa.Table.from_pylist(list(rows), TABLES[name])


def with_columns(table: pa.Table, **values: Any) -> pa.Table:
    """The table with these columns set to one value each, or to an array."""
    for name, value in values.items():
        field = table.schema.field(name)
        if not isinstance(value, pa.Array):
            value = pa.repeat(pa.scalar(value, field.type), len(table))
        table = table.set_column(table.schema.get_field_index(name), field, value)
    return table


def to_parquet(table: pa.Table) -> bytes:
    content = io.BytesIO()
    stamped = table.replace_schema_metadata({VERSION_KEY: str(VERSION)})
    pq.write_table(stamped, content, compression="zstd", write_page_checksum=True)
    return content.getvalue()


def from_parquet(content: bytes) -> pa.Table:
    reader = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
    return reader.read(use_threads=False)
