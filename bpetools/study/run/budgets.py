"""The table `budgets`, which compares each tokenizer with the same one at the largest budget."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa

from bpetools.metrics.core.columns import KEYS, Row, ratio
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.texts import Evaluation
from bpetools.study.config.plan import Run
from bpetools.study.results.counts import StoredCounts
from bpetools.tokenizer.tokenizer import Tokenizer


def budget_rows(
    runs: Sequence[Run],
    tables: Mapping[str, pa.Table],
    models: Mapping[str, bytes],
    evaluation: Evaluation,
) -> Iterator[Row]:
    all_series = _budget_series(runs)
    if not all_series:
        return
    tokenizers = {row["tokenizer"]: row for row in tables["tokenizers"].to_pylist()}

    @functools.lru_cache(4)
    def load(name: str) -> Tokenizer:
        return Tokenizer.from_json(models[tokenizers[name]["path"]])

    stored = StoredCounts(tables["token_counts"], tokenizers, load)
    lengths: dict[str, dict[str, int]] = defaultdict(dict)
    for row in tables["length"].select(["tokenizer", "text", "tokens"]).to_pylist():
        lengths[row["tokenizer"]][row["text"]] = row["tokens"]

    def total_tokens(name: str, texts: list[str], sources: list[str]) -> int:
        """On the evaluation texts or, if there are none, on the whole sources."""
        if texts:
            return sum(lengths[name][text] for text in texts)
        return int(stored.counts(name).pooled(sources).sum())

    mixes = tables["mixes"].to_pylist()
    for series in all_series:
        largest = max(series, key=lambda run: run.budget or 0)
        sources = [row["source"] for row in mixes if row["run"] == largest.name]
        texts = compared_texts(evaluation.text_sets, map(evaluation.source_languages.get, sources))
        for size in largest.sizes:
            reference = largest.tokenizer_name(size)
            reference_tokens = total_tokens(reference, texts, sources)
            for run in (run for run in series if size in run.sizes):
                name = run.tokenizer_name(size)
                tokens = total_tokens(name, texts, sources)
                yield {
                    **{key: tokenizers[name][key] for key in KEYS.names},
                    "compared_with": reference,
                    "tokens": tokens,
                    "token_ratio": ratio(tokens, reference_tokens),
                    **stored.shared_vocabulary(name, reference),
                }


def _budget_series(runs: Sequence[Run]) -> list[list[Run]]:
    """The groups of two or more runs that differ only in their budget."""
    groups = defaultdict(list)
    for run in runs:
        other_settings = [value for key, value in run.settings.items() if key != "budget"]
        groups[run.mix, *other_settings].append(run)
    return [series for series in groups.values() if len(series) > 1]


def compared_texts(text_sets: TextSets, mix_languages: Iterable[str | None]) -> list[str]:
    """All texts except suspect languages and, if the mix has any language, those that it lacks."""
    counted = text_sets.counted_languages()
    in_mix = set(mix_languages)
    trained = [language for language in counted if language in in_mix]
    return [*text_sets.other_texts, *map(text_sets.text_of, trained or counted)]
