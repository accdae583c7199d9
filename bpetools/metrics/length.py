"""The table `length`: how long a text becomes, and how well the vocabulary is used."""

import math
from collections.abc import Sequence

import numpy as np

from bpetools.metrics.core.columns import (
    BYTES,
    HIGHER,
    INTEGER,
    LOSSY_FLAG,
    LOST_SHARE,
    LOWER,
    REAL,
    STRING,
    TEXT,
    Column,
    Listed,
    Measure,
    Over,
    OverSeeds,
    Ratio,
    Row,
    Table,
    ratio,
)
from bpetools.metrics.core.metric import metric_for, with_estimates
from bpetools.metrics.core.parallel_text import comparison_of
from bpetools.metrics.core.texts import LOSSY, Evaluation, Text, Texts
from bpetools.metrics.units import tokens_measure, total_tokens
from bpetools.text.languages import has_spaces
from bpetools.text.quantities import check_count
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

CONTEXT_LENGTH = 2048
RENYI_ALPHA = 2.5

TABLE = Table(
    "length",
    (
        TEXT,
        Column("kind", STRING, "Kind", "Parallel text, other text, or training text."),
        BYTES,
        Column("characters", INTEGER),
        tokens_measure(Over.OTHER_TEXTS, Listed.EVERYWHERE),
        Measure(
            "text_tokens",
            INTEGER,
            "Tokens, other texts",
            "The tokens of all the evaluation texts that are not parallel.",
            over=Over.OTHER_TEXTS,
            better=LOWER,
            statistic=total_tokens,
            per_text=False,
            listed=Listed.SUMMARY,
            columns=(),
        ),
        Measure(
            "bytes_per_token",
            REAL,
            "Bytes per token",
            "Higher means fewer tokens. It does not compare across scripts.",
            ".2f",
            over=Over.ALL_TEXTS,
            better=HIGHER,
            listed=Listed.NOWHERE,
        ),
        Column(
            "fertility",
            REAL,
            "Tokens per word",
            "Whitespace or a word separator divides words, so a script without spaces has none.",
            ".2f",
        ),
        Column(
            "utilisation",
            REAL,
            "Vocabulary used",
            "The share of the vocabulary's entries that occur in this text.",
            ".1%",
        ),
        Column("renyi_declared", REAL),
        Column("renyi_observed", REAL),
        Column(
            "split_character_rate",
            REAL,
            "Characters split",
            "The share of multi-byte characters that are split into several tokens.",
            ".1%",
        ),
        Column("documents", INTEGER),
        Column("document_mean", REAL),
        Column("document_median", INTEGER),
        Column("document_p90", INTEGER),
        Column("document_p99", INTEGER),
        Column("document_max", INTEGER),
        Column("document_weighted_mean", REAL),
        Column("context_length", INTEGER),
        Column("fit_share", REAL),
        LOSSY_FLAG,
        LOST_SHARE,
    ),
    row_keys=("text",),
    over_seeds=OverSeeds.MEAN,
    title="Sequence length",
    position=10,
    exported=(
        "tokenizer", "text", "kind", "bytes", "tokens", "bytes_per_token", "fertility", "lossy",
    ),
)  # fmt: skip


def renyi_efficiency(
    counts: Sequence[int] | np.ndarray, vocab_size: int | None = None, alpha: float = RENYI_ALPHA
) -> float | None:
    """How evenly tokens are used (Zouhar et al. 2023), from 0 to 1.

        efficiency = log(Σ p^α) / (1 − α) / log V

    p is each token's share of the `counts`. V is `vocab_size`, or by default the number of tokens
    that occur. The result is None if V is below 2.

    >>> round(renyi_efficiency([3, 2, 1, 1]), 5)
    0.82651
    """
    seen = np.asarray(counts)[np.asarray(counts) > 0]
    return _efficiency(_entropy(seen, alpha), len(seen) if vocab_size is None else vocab_size)


def _entropy(seen: np.ndarray, alpha: float) -> float | None:
    if not len(seen):
        return None
    shares = seen / seen.sum()
    if alpha == 1:
        return float(-(shares * np.log(shares)).sum())
    return math.log((shares**alpha).sum()) / (1 - alpha)


def _efficiency(entropy: float | None, size: int) -> float | None:
    return None if entropy is None or size < 2 else entropy / math.log(size)


def _histogram_figures(usage: Usage) -> Row:
    """The figures that need only a histogram and the text's size in bytes."""
    seen = usage.histogram[usage.histogram > 0]
    entropy = _entropy(seen, RENYI_ALPHA)
    return {
        "bytes": usage.size,
        "tokens": usage.tokens,
        "bytes_per_token": ratio(usage.size, usage.tokens),
        "utilisation": len(seen) / len(usage.histogram),
        "renyi_declared": _efficiency(entropy, len(usage.histogram)),
        "renyi_observed": _efficiency(entropy, len(seen)),
    }


def document_figures(lengths: np.ndarray, context_length: int) -> Row:
    """The figures that need only the tokens of each document."""
    tokens = int(lengths.sum())
    median, p90, p99 = np.quantile(lengths, [0.5, 0.9, 0.99], method="inverted_cdf").tolist()
    return {
        "documents": len(lengths),
        "document_mean": float(lengths.mean()),
        "document_median": median,
        "document_p90": p90,
        "document_p99": p99,
        "document_max": int(lengths.max()),
        "document_weighted_mean": float((lengths.astype(float) ** 2).sum()) / max(tokens, 1),
        "context_length": context_length,
        "fit_share": float((lengths <= context_length).mean()),
    }


def _text_figures(text: Text, usage: Usage, context_length: int, has_spaces: bool) -> Row:
    return {
        **_histogram_figures(usage),
        "characters": text.characters,
        "fertility": ratio(usage.tokens, text.words) if has_spaces else None,
        "split_character_rate": usage.split_share,
        **document_figures(usage.documents, context_length),
        "lossy": usage.lost_share > LOSSY,
        "lost_share": usage.lost_share,
    }


def _bytes_per_token(text: Text, usage: Usage) -> Row:
    return {"bytes_per_token": Ratio(text.unit_bytes, text.unit_tokens(usage))}


@metric_for(TABLE, "text", "language", "content", "usage", "evaluation")
def _study_row(
    name: str, language: str | None, text: Text | None, usage: Usage, evaluation: Evaluation
) -> Row:
    if text is None:
        return {"kind": "training", "lossy": False, "lost_share": 0.0} | _histogram_figures(usage)
    spaces = has_spaces(language or name) and text.has_spaces
    figures = _text_figures(text, usage, evaluation.context_length, spaces)
    return {"kind": "parallel" if language else "text"} | figures | _bytes_per_token(text, usage)


def length(
    tokenizer: AnyTokenizer,
    texts: Texts,
    *,
    context_length: int = CONTEXT_LENGTH,
    spaces: bool | None = None,
    resamples: int | None = None,
    seed: int = 0,
) -> Row:
    """The columns of the table `length` for these documents.

        bytes per token = Σ bytes / Σ tokens        fertility = Σ tokens / Σ words

    Both are above 0. Fertility (Rust et al. 2021) is None for a script that is written without
    spaces.

    context_length: `fit_share` is the share of the documents with at most so many tokens.
    spaces: whether the text has spaces between its words; by default its letters tell.
    resamples, seed: with `resamples`, bytes per token gets its interval.

    >>> figures = length(tokenizer, ["hug", "pugs"])  # hug; p ug s
    >>> figures["tokens"], figures["bytes_per_token"], figures["fertility"]
    (4, 1.75, 2.0)
    """
    text = Text.of(texts)
    context_length = check_count("context_length", context_length, 1)
    (usage,) = text.usage(tokenizer)
    row = _text_figures(text, usage, context_length, text.has_spaces if spaces is None else spaces)
    if resamples is None:
        return row
    return with_estimates(
        TABLE, row | _bytes_per_token(text, usage), comparison_of(resamples, seed)
    )
