"""The table `parity_merges`: how many merges each language chose in parity training."""

from bpetools.metrics.core.columns import (
    BOOLEAN,
    INTEGER,
    LANGUAGE,
    REAL,
    SOURCE,
    Column,
    OverSeeds,
    Row,
    Table,
    ratio,
)
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.texts import Evaluation
from bpetools.text import match_sources
from bpetools.tokenizer.protocol import AnyTokenizer

TABLE = Table(
    "parity_merges",
    (
        SOURCE,
        LANGUAGE,
        Column("merges", INTEGER, "Merges", "The merges that this language, or source, chose."),
        Column("share", REAL, "Share", "Of the merges that the sources chose.", ".1%"),
        Column("balanced", BOOLEAN),
    ),
    row_keys=("source",),
    over_seeds=OverSeeds.MEAN,
    title="Parity training",
    position=30,
    exported=("tokenizer", "source", "language", "merges", "share"),
)


@metric_for(TABLE, "tokenizer", "evaluation")
def _study_rows(tokenizer: AnyTokenizer, evaluation: Evaluation) -> list[Row]:
    merges = tokenizer.merges_by_language or {}
    unbalanced = tokenizer.training.get("by_share", ())
    # A source of this study is in the language that the config gives it.
    other_sources = [name for name in merges if name not in evaluation.sources]
    languages = match_sources(other_sources, evaluation.languages) | evaluation.source_languages
    return [
        {
            "source": name,
            "language": languages.get(name),
            "merges": count,
            "share": ratio(count, sum(merges.values())),
            "balanced": name not in unbalanced,
        }
        for name, count in merges.items()
    ]
