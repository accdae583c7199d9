"""The table `fairness`: how evenly the languages pay for the same content, and the total cost."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.bootstrap import RESAMPLES, Comparison, Totals
from bpetools.metrics.core.columns import (
    INTEGER,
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
)
from bpetools.metrics.core.estimates import Figure, cells_of, single_estimator
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.parallel_text import ParallelText, comparison_of, costs_of
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.texts import LOSSY, Evaluation, LanguageCost, Texts
from bpetools.metrics.core.unit_sums import UnitSums
from bpetools.metrics.inflation import premiums_of
from bpetools.metrics.units import total_tokens
from bpetools.screening.parallel import NFC
from bpetools.text.languages import doubtful_sources, match_sources
from bpetools.tokenizer.protocol import AnyTokenizer


def gini(costs: Sequence[float] | np.ndarray) -> Any:
    """The Gini coefficient of some costs, along the last axis.

        Gini = Σᵢ Σⱼ |cᵢ − cⱼ| / (2 n² mean c)

    It is 0 if all pay the same, and below 1 - 1/n. Foroutan et al. (2025) use it for tokenizers.

    >>> float(gini([1, 3]))
    0.25
    """
    ordered = np.sort(np.asarray(costs, float))
    count = ordered.shape[-1]
    weights = 2 * np.arange(1, count + 1) - count - 1
    return (ordered * weights).sum(-1) / (count * np.maximum(ordered.sum(-1), 1e-300))


def _gini(totals: Totals, languages: Sequence[str]) -> np.ndarray | None:
    return gini(totals.tokens(languages)) if len(languages) > 1 else None


def _worst_premium(totals: Totals, languages: Sequence[str]) -> np.ndarray | None:
    return premiums_of(totals, languages).max(axis=1) if len(languages) > 1 else None


_overall = partial(Measure, better=LOWER, per_text=False)
_over_all = partial(_overall, over=Over.LANGUAGES)
_over_sources = partial(_overall, over=Over.SOURCES)

TABLE = Table(
    "fairness",
    (
        _over_all(
            "gini",
            REAL,
            "Gini, all languages",
            "How unevenly the languages pay for the same lines: 0 if all pay the same. Making "
            "every language more expensive can lower it.",
            ".3f",
            statistic=_gini,
            cost="total_tokens",
        ),
        _over_sources(
            "gini_sources",
            REAL,
            "Gini, sources",
            "The Gini over only those languages that are training sources.",
            ".3f",
            statistic=_gini,
            cost="source_tokens",
        ),
        _over_all(
            "worst_premium",
            REAL,
            "Worst premium, all languages",
            "The premium of the most expensive language.",
            ".2f",
            statistic=_worst_premium,
            cost="total_tokens",
            label="worst_language",
        ),
        Column("worst_language", STRING, "Worst language", "The most expensive language."),
        _over_sources(
            "worst_premium_sources",
            REAL,
            "Worst premium, sources",
            "The premium of the most expensive language that is a training source.",
            ".2f",
            statistic=_worst_premium,
            listed=Listed.SUMMARY,
            cost="source_tokens",
            label="worst_source_language",
        ),
        Column(
            "worst_source_language",
            STRING,
            "Worst source",
            "The most expensive language that is a training source.",
        ),
        _over_all(
            "total_tokens",
            INTEGER,
            "Tokens, all languages",
            "The tokens of the parallel text in all its languages.",
            statistic=total_tokens,
            columns=("total_tokens",),
        ),
        _over_sources(
            "source_tokens",
            INTEGER,
            "Tokens, sources",
            "The tokens of the parallel text in the languages that are training sources.",
            statistic=total_tokens,
            listed=Listed.SUMMARY,
            columns=("source_tokens",),
        ),
        LOSSY_FLAG,
        LOST_SHARE,
        PARALLEL_SET,
    ),
    over_seeds=OverSeeds.MEAN,
    title="Token inflation",
    position=20,
    exported=(
        "tokenizer", "gini_sources", "source_tokens", "gini", "total_tokens", "worst_premium",
        "worst_language", "lossy",
    ),
)  # fmt: skip


def fairness_row(
    costs: Mapping[str, LanguageCost], comparison: Comparison, sources: Collection[str]
) -> Row:
    """Suspect languages enter none of its figures."""
    text_sets = TextSets(comparison, list(costs), sources=sources)
    estimator = single_estimator(text_sets, UnitSums.of_costs(costs, text_sets))
    row: Row = {}
    for measure in TABLE.measures:
        estimate = estimator.estimate("", Figure(measure))
        row |= cells_of(measure, estimate)
        if measure.label:
            languages = text_sets.counted_languages(measure.over)
            worst = max(languages, key=lambda language: costs[language].tokens, default=None)
            row[measure.label] = None if estimate.value is None else worst
    lost_share = max(costs[language].lost_share for language in text_sets.counted_languages())
    return row | {"lossy": lost_share > LOSSY, "lost_share": lost_share}


@metric_for(TABLE, "costs", "evaluation")
def _study_rows(costs: Mapping[str, LanguageCost], evaluation: Evaluation) -> list[Row]:
    sources = evaluation.source_languages.values()
    return [fairness_row(costs, evaluation.comparison, sources)] if costs else []


def fairness(
    tokenizer: AnyTokenizer,
    parallel: Mapping[str, Texts],
    reference: str | None = None,
    *,
    sources: Collection[str] = (),
    articles: Sequence[Any] | np.ndarray | None = None,
    unicode_form: str = NFC,
    trust: Collection[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Row:
    """The `gini` of the languages' tokens, the highest premium, and the total tokens.

    Each is given over all the languages, and over those in `sources`. Suspect languages are left
    out, with a warning. The other arguments are as for `inflation`.

    >>> row = fairness(tokenizer, {"eng": ["hug", "pug"], "deu": ["Kuss", "Mops"]})
    >>> row["worst_language"], row["total_tokens"], round(row["gini"], 3)
    ('deu', 11, 0.227)
    """
    comparison = comparison_of(resamples, seed)
    lines = ParallelText.of(parallel, reference, articles, unicode_form, trust, comparison)
    names = [sources] if isinstance(sources, str) else sources
    for source, language in doubtful_sources(names, lines.texts).items():
        raise BpeToolsError(
            f'sources: is "{source}" in {language}? Name the language, or leave it out'
        )
    lines.warn_of_suspects()
    source_languages = match_sources(names, lines.texts).values()
    return fairness_row(costs_of(tokenizer, lines.texts), lines.comparison, source_languages)
