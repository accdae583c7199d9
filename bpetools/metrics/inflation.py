"""The table `inflation`: how many more tokens a language needs for the same content, and why."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.bootstrap import RESAMPLES, Comparison, Totals
from bpetools.metrics.core.columns import (
    BOOLEAN,
    BYTES,
    INTEGER,
    LANGUAGE,
    LOSSY_FLAG,
    LOST_SHARE,
    LOWER,
    PARALLEL_SET,
    REAL,
    STRING,
    Column,
    Listed,
    Measure,
    Over,
    OverSeeds,
    Row,
    Table,
    ratio,
)
from bpetools.metrics.core.estimates import Figure, cells_of, single_estimator
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.parallel_text import ParallelText, comparison_of, costs_of
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.texts import LOSSY, Evaluation, LanguageCost, Texts
from bpetools.metrics.core.unit_sums import UnitSums
from bpetools.metrics.units import tokens_measure
from bpetools.screening.parallel import NFC
from bpetools.text.languages import language_name
from bpetools.tokenizer.protocol import AnyTokenizer

NOTABLE = 1.1  # a premium below this is given no cause
NO_CAUSE, PATTERN, MERGES = "none", "the pattern", "too few merges"


def premiums_of(totals: Totals, languages: Sequence[str]) -> np.ndarray:
    """Each language's tokens over the reference's, with a column for each language."""
    reference = totals.tokens([totals.reference])
    if not reference[0, 0]:
        raise BpeToolsError(f"the reference, {totals.reference}, has no tokens")
    return totals.tokens(languages) / np.maximum(reference, 1)


def _premium(totals: Totals, language: Sequence[str]) -> np.ndarray:
    return premiums_of(totals, language)[:, 0]


PREMIUM = Measure(
    "premium",
    REAL,
    "Premium",
    "A language's tokens over the reference's, for the same lines.",
    ".2f",
    over=Over.LANGUAGES,
    better=LOWER,
    statistic=_premium,
    overall=False,
    listed=Listed.DIFFERENCES | Listed.SEEDS,
)
LANGUAGE_TOKENS = tokens_measure(Over.LANGUAGES, Listed.SUMMARY | Listed.DIFFERENCES)
TABLE = Table(
    "inflation",
    (
        LANGUAGE,
        Column("language_name", STRING),
        Column(
            "training_share",
            REAL,
            "Training share",
            "The language's share of the bytes that trained the tokenizer.",
            ".1%",
        ),
        BYTES,
        Column("pieces", INTEGER),
        PREMIUM,
        LANGUAGE_TOKENS,
        Column(
            "byte_ratio", REAL, "Byte ratio", "The language's bytes over the reference's.", ".2f"
        ),
        Column(
            "tokens_per_byte_ratio",
            REAL,
            "Tokens per byte ratio",
            "Its tokens per byte over the reference's. Times the byte ratio, it gives the premium.",
            ".2f",
        ),
        Column("piece_ratio", REAL),
        Column("tokens_per_piece_ratio", REAL),
        Column(
            "floor",
            REAL,
            "Floor",
            "The premium if each piece from the pre-tokenizer were one token. More merges cannot "
            "take the premium below it.",
            ".2f",
        ),
        Column(
            "cause", STRING, "Main cause", "Why the language needs more tokens than the reference."
        ),
        LOSSY_FLAG,
        LOST_SHARE,
        Column(
            "suspect",
            BOOLEAN,
            "Suspect",
            "Whether its text seems mislabelled or wrongly encoded. It is then left out of Gini, "
            "totals and rankings.",
        ),
        PARALLEL_SET,
    ),
    row_keys=("language",),
    over_seeds=OverSeeds.MEAN,
    title="Premiums",
    exported=(
        "tokenizer", "language", "language_name", "premium", "floor", "cause", "lossy", "suspect",
    ),
)  # fmt: skip


def main_cause(cost: LanguageCost, reference: LanguageCost) -> str | None:
    """Why a language needs more tokens than the reference. None if their sizes are unknown.

    It is the pattern if the floor alone is half of the premium, in logarithms, and the language's
    characters are not being split. A script's extra bytes are no cause, as merges can undo them.
    """
    premium = cost.tokens / reference.tokens
    if premium < NOTABLE:
        return NO_CAUSE
    if not (cost.size and reference.size):
        return None
    has_more_per_byte = cost.tokens / cost.size > reference.tokens / reference.size
    splits_characters = cost.tokens > cost.characters and has_more_per_byte
    has_high_floor = cost.pieces and cost.pieces / reference.tokens >= math.sqrt(premium)
    return PATTERN if has_high_floor and not splits_characters else MERGES


def inflation_rows(costs: Mapping[str, LanguageCost], comparison: Comparison) -> list[Row]:
    """Where a cost has the size 0, its bytes are unknown, and so is what depends on them."""
    text_sets = TextSets(comparison, list(costs))
    estimator = single_estimator(text_sets, UnitSums.of_costs(costs, text_sets))
    reference = costs[comparison.reference]
    rows = []
    for language, cost in costs.items():
        cells = cells_of(PREMIUM, estimator.estimate("", Figure(PREMIUM, language)))
        byte_ratio = ratio(cost.size, reference.size) if cost.size else None
        piece_ratio = ratio(cost.pieces, reference.pieces) if cost.pieces else None
        rows.append(
            {
                "language": language,
                "bytes": cost.size,
                "pieces": cost.pieces,
                "tokens": cost.tokens,
                **cells,
                "byte_ratio": byte_ratio,
                "tokens_per_byte_ratio": ratio(cells["premium"], byte_ratio),
                "piece_ratio": piece_ratio,
                "tokens_per_piece_ratio": ratio(cells["premium"], piece_ratio),
                "floor": cost.pieces / reference.tokens if cost.pieces else None,
                "cause": main_cause(cost, reference),
                "lossy": max(cost.lost_share, reference.lost_share) > LOSSY,
                "lost_share": cost.lost_share,
                "suspect": language in comparison.suspects,
            }
        )
    return rows


@metric_for(TABLE, "costs", "mix_shares", "evaluation")
def _study_rows(
    costs: Mapping[str, LanguageCost],
    mix_shares: Mapping[str, float] | None,
    evaluation: Evaluation,
) -> list[Row]:
    rows = inflation_rows(costs, evaluation.comparison) if costs else []
    languages = evaluation.source_languages
    for row in rows:
        row["language_name"] = language_name(row["language"])
        if mix_shares is not None and languages:  # otherwise no language's share is known
            row["training_share"] = sum(
                share
                for source, share in mix_shares.items()
                if languages.get(source) == row["language"]
            )
    return rows


def inflation(
    tokenizer: AnyTokenizer,
    parallel: Mapping[str, Texts],
    reference: str | None = None,
    *,
    articles: Sequence[Any] | np.ndarray | None = None,
    unicode_form: str = NFC,
    trust: Collection[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pa.Table:
    """Each language's premium, with its interval, its factors, its floor and its cause.

        premium = Σ tokens(language) / Σ tokens(reference), over the same lines

    It is above 0, and 1 means that the language costs what the reference does (Petrov et al. 2023).

    parallel: the same lines in each language, by the language's name. Or a data frame with a
        column for each language. A line that one language lacks is left out of all.
    reference: the language that the others are compared with; by default English.
    articles: each line's article, or the frame's column that has them. Whole articles are then
        resampled, in place of blocks of lines.
    unicode_form: "keep" scores the lines as they are written, in place of NFC.
    trust: languages that count even if their text seems mislabelled or wrongly encoded.
    resamples, seed: those of the bootstrap.

    >>> table = inflation(tokenizer, {"eng": ["hug", "pug"], "deu": ["Kuss", "Mops"]})
    >>> table["tokens"].to_pylist(), round(table["premium"][1].as_py(), 2)
    ([3, 8], 2.67)
    """
    comparison = comparison_of(resamples, seed)
    lines = ParallelText.of(parallel, reference, articles, unicode_form, trust, comparison)
    return pa.Table.from_pylist(inflation_rows(costs_of(tokenizer, lines.texts), lines.comparison))
