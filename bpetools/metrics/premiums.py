"""How many more tokens does a language pay for the same content, and why?"""

import math
from collections.abc import Collection, Mapping, Sequence
from operator import gt
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.errors import BpeToolsError, check_choice, check_integer
from bpetools.metrics.bootstrap import RESAMPLES, Comparison, by_unit, interval, units_of
from bpetools.metrics.evaluation import LOSSY, Evaluation, Text, Texts
from bpetools.metrics.metric import Row, register_metric, schema
from bpetools.text.languages import find_language, language_name, match_sources
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

NOTABLE = 1.1  # a premium below this is given no cause
NO_CAUSE, PATTERN, SCRIPT, MERGES = "none", "the pattern", "its script's bytes", "too few merges"
LENGTH = "more bytes of longer text"

_ENGLISH = ("eng_Latn", "eng", "en", "english", "English")
_UNMERGED = 0.6  # tokens per byte


class Cost(NamedTuple):
    """What one tokenizer makes of one language's parallel lines."""

    units: np.ndarray  # the tokens of each unit of resampling
    size: int  # in bytes
    characters: int
    pieces: int | None
    lost_share: float

    @classmethod
    def of(cls, text: Text, usage: Usage, units: np.ndarray) -> "Cost":
        tokens = by_unit(usage.documents, units)
        return cls(tokens, text.size, text.characters, usage.pieces, usage.lost_share)


def choose_reference(reference: str | None, languages: Collection[str]) -> str:
    """The reference asked for, or else English."""
    if reference is None:
        exact = (name for name in _ENGLISH if name in languages)
        reference = next(exact, None) or find_language("eng_Latn", languages)
    elif isinstance(reference, str):
        reference = find_language(reference, languages) or reference
    if reference is None:
        raise BpeToolsError(
            f"name the reference language: one of {', '.join(list(languages)[:12])}"
        )
    check_choice("reference language", reference, languages)
    return reference


def gini(costs: Sequence[float] | np.ndarray) -> Any:
    """Σᵢ Σⱼ |cᵢ − cⱼ| / (2 n² mean c), along the last axis. 0 means that all pay the same.

    >>> float(gini([1, 3]))
    0.25
    """
    ordered = np.sort(np.asarray(costs, float))
    count = ordered.shape[-1]
    weights = 2 * np.arange(1, count + 1) - count - 1
    return (ordered * weights).sum(-1) / (count * np.maximum(ordered.sum(-1), 1e-300))


def main_cause(cost: Cost, base: Cost) -> str:
    """What would do most to bring a language's tokens down to the reference's.

    It is the pattern if its floor alone is half of the premium, in logs; else the larger factor.
    The byte ratio is in turn the ratio of characters times that of bytes per character. But a
    script's bytes are to blame only once the merges have at least made up its characters.
    """
    tokens, reference = int(cost.units.sum()), int(base.units.sum())
    premium, byte_ratio = tokens / reference, cost.size / base.size
    if premium < NOTABLE:
        return NO_CAUSE
    in_pieces = tokens > cost.characters and tokens * base.size > reference * cost.size
    if in_pieces and tokens > _UNMERGED * cost.size:
        return MERGES
    if cost.pieces and cost.pieces / reference >= math.sqrt(premium):
        return PATTERN
    if in_pieces or byte_ratio < math.sqrt(premium):
        return MERGES
    return LENGTH if cost.characters / base.characters > math.sqrt(byte_ratio) else SCRIPT


def inflation_rows(costs: Mapping[str, Cost], how: Comparison) -> list[Row]:
    totals = how.totals({language: cost.units for language, cost in costs.items()})
    premiums = interval(how.premiums(totals, costs)).T.tolist()
    base, rows = costs[how.reference], []
    for (language, cost), (premium, low, high) in zip(costs.items(), premiums, strict=True):
        byte_ratio = cost.size / base.size
        piece_ratio = cost.pieces / base.pieces if cost.pieces and base.pieces else None
        floor = cost.pieces / int(base.units.sum()) if cost.pieces else None
        rows.append(
            {
                "language": language,
                "bytes": cost.size,
                "pieces": cost.pieces,
                "tokens": int(cost.units.sum()),
                "premium": premium,
                "premium_low": low,
                "premium_high": high,
                "byte_ratio": byte_ratio,
                "tokens_per_byte_ratio": premium / byte_ratio,
                "piece_ratio": piece_ratio,
                "tokens_per_piece_ratio": premium / piece_ratio if piece_ratio else None,
                "floor": floor,
                "cause": main_cause(cost, base),
                "lossy": max(cost.lost_share, base.lost_share) > LOSSY,
                "lost_share": cost.lost_share,
            }
        )
    return rows


def measures(
    units: Mapping[str, np.ndarray], how: Comparison, sources: Collection[str]
) -> dict[tuple[str, str | None], np.ndarray]:
    """Each (measure, language) as observed and then in every resample."""
    totals = how.totals(units)
    premiums, among = how.premiums(totals, units), [name in sources for name in units]
    found: dict[tuple[str, str | None], np.ndarray] = {("gini", None): gini(totals)}
    if any(among):
        found["gini_sources", None] = gini(totals[:, among])
    found["worst_premium", None] = premiums.max(axis=1)
    found["total_tokens", None] = totals.sum(axis=1)
    return found | {("premium", name): premiums[:, at] for at, name in enumerate(units)}


def fairness_row(costs: Mapping[str, Cost], how: Comparison, sources: Collection[str]) -> Row:
    found = measures({language: cost.units for language, cost in costs.items()}, how, sources)
    row: dict[str, Any] = {}
    for name in ("gini", "gini_sources", "worst_premium"):
        values = interval(found[name, None]).tolist() if (name, None) in found else [None] * 3
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    return row | {
        "worst_language": max(costs, key=lambda language: costs[language].units.sum()),
        "total_tokens": int(found["total_tokens", None][0]),
        "source_tokens": sum(int(costs[name].units.sum()) for name in costs if name in sources)
        or None,
        "lossy": any(cost.lost_share > LOSSY for cost in costs.values()),
        "lost_share": max(cost.lost_share for cost in costs.values()),
    }


@register_metric(
    "inflation",
    needs=("costs", "evaluation"),
    columns=schema(
        "text language language_name",
        "real training_share",
        "int bytes pieces tokens",
        "real premium premium_low premium_high byte_ratio tokens_per_byte_ratio",
        "real piece_ratio tokens_per_piece_ratio floor",
        "text cause",
        "flag lossy",
        "real lost_share",
    ),
)
def _inflation(costs: Mapping[str, Cost], evaluation: Evaluation) -> list[Row]:
    rows = inflation_rows(costs, evaluation.comparison) if costs else []
    return [row | {"language_name": language_name(row["language"])} for row in rows]


@register_metric(
    "fairness",
    needs=("costs", "evaluation"),
    columns=schema(
        "real gini gini_low gini_high gini_sources gini_sources_low gini_sources_high",
        "real worst_premium worst_premium_low worst_premium_high",
        "text worst_language",
        "int total_tokens source_tokens",
        "flag lossy",
        "real lost_share",
    ),
)
def _fairness(costs: Mapping[str, Cost], evaluation: Evaluation) -> list[Row]:
    trained = evaluation.source_languages.values()
    return [fairness_row(costs, evaluation.comparison, trained)] if costs else []


@register_metric("units", needs="costs", columns=schema("text language", "ints tokens"))
def _units(costs: Mapping[str, Cost]) -> list[Row]:
    return [{"language": name, "tokens": cost.units} for name, cost in costs.items()]


def costs_of(
    tokenizer: AnyTokenizer, parallel: Mapping[str, Texts], articles: Any
) -> dict[str, Cost]:
    texts = {name: Text.of(lines) for name, lines in parallel.items()}
    counts = {name: len(text.batch.offsets) - 1 for name, text in texts.items()}
    if articles is not None:
        counts["articles"] = len(articles)
    if len(set(counts.values())) != 1:
        sizes = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise BpeToolsError(f"parallel text needs the same number of lines throughout, but {sizes}")
    units = units_of(max(counts.values()), None if articles is None else np.asarray(articles))
    return {
        name: Cost.of(text, tokenizer.usage(text.batch)[0], units) for name, text in texts.items()
    }


def comparison_of(
    parallel: Collection[str] | None, reference: str | None, resamples: int, seed: int
) -> Comparison:
    count, start = check_integer("resamples", resamples, 1), check_integer("seed", seed, 0)
    return Comparison(
        "" if parallel is None else choose_reference(reference, parallel), count, start
    )


def inflation(
    tokenizer: AnyTokenizer,
    parallel: Mapping[str, Texts],
    reference: str | None = None,
    *,
    articles: Sequence[Any] | np.ndarray | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pa.Table:
    """Each language's premium with its interval, decompositions, floor and cause.

    `parallel` maps each language to the same lines; `articles` gives each line's article.

    >>> table = inflation(tokenizer, {"eng": ["hug", "pug"], "deu": ["Kuss", "Mops"]})
    >>> table["tokens"].to_pylist(), round(table["premium"][1].as_py(), 2)
    ([3, 8], 2.67)
    """
    how = comparison_of(parallel, reference, resamples, seed)
    return pa.Table.from_pylist(inflation_rows(costs_of(tokenizer, parallel, articles), how))


def fairness(
    tokenizer: AnyTokenizer,
    parallel: Mapping[str, Texts],
    reference: str | None = None,
    *,
    sources: Collection[str] = (),
    articles: Sequence[Any] | np.ndarray | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Row:
    """Gini over all the languages and over those in `sources`, the worst premium, total tokens.

    >>> row = fairness(tokenizer, {"eng": ["hug", "pug"], "deu": ["Kuss", "Mops"]})
    >>> row["worst_language"], row["total_tokens"], round(row["gini"], 3)
    ('deu', 11, 0.227)
    """
    how = comparison_of(parallel, reference, resamples, seed)
    trained = match_sources([sources] if isinstance(sources, str) else sources, parallel).values()
    return fairness_row(costs_of(tokenizer, parallel, articles), how, trained)


def fairness_columns(rows: Sequence[Mapping[str, Any]]) -> tuple[str, str, str]:
    """The languages to rank tokenizers on, and the columns of their Gini and total tokens.

    They are the sources, if there are two or more: over languages that nothing trains on, a
    tokenizer that serves everyone badly looks the most even.
    """
    if any(row["gini_sources"] for row in rows):
        return "sources", "gini_sources", "source_tokens"
    return "all", "gini", "total_tokens"


def frontier(points: Sequence[tuple[float, float]]) -> list[bool]:
    """Whether each (total tokens, Gini) is one that no other point beats on both."""
    return [all(other == one or any(map(gt, other, one)) for other in points) for one in points]
