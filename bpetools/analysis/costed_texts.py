"""The texts whose cost `advise` adds up: which of a study's texts, and the weight of each."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bpetools.corpus.shares import REST, spread_shares
from bpetools.errors import BpeToolsError, check_choice
from bpetools.metrics.core.columns import Row
from bpetools.metrics.undertrained import parse_shares
from bpetools.study.results.counts import StoredCounts
from bpetools.study.results.older import source_languages
from bpetools.study.results.results import StoredResults, comparison_in

TRAINING_TEXT = "source:"  # the prefix of a source that is costed on its training text
PARALLEL_TEXT = "parallel:"  # the prefix of a language of the parallel set

Curves = dict[tuple[str, str], tuple[np.ndarray, np.ndarray]]  # by run and text: sizes and tokens


class WeightedTexts(NamedTuple):
    lengths: list[Row]  # the rows of `length`, and similar rows for any training text
    curves: Curves
    weights: dict[str, float]  # how many times each text counts in the total cost
    shares: dict[str, float] | None  # the model's mix of bytes, by source or text


def weighted_texts(
    results: StoredResults, texts: Sequence[str] | None, shares: object
) -> WeightedTexts:
    """Each of `texts` counts once. With `shares`, the texts are weighted to match that mix."""
    lengths = results.table("length").to_pylist()
    curves = _stored_curves(results)
    kinds = {row["text"]: row["kind"] for row in lengths}
    if shares is None:
        names = _default_texts(results, kinds) if texts is None else _checked_texts(texts, kinds)
        return WeightedTexts(lengths, curves, dict.fromkeys(names, 1.0), None)
    if texts is not None:
        raise BpeToolsError("give texts or shares, not both")

    model_shares = _model_shares(results, kinds, shares)
    text_of = {name: _text_for(name, results, kinds) for name in model_shares}
    not_held_out = [name for name, text in text_of.items() if text not in kinds]
    if not_held_out:
        training_lengths, training_curves = _training_texts(results, not_held_out, curves)
        lengths += training_lengths
        curves |= training_curves
    sizes = {row["text"]: row["bytes"] for row in lengths if row["text"] in text_of.values()}
    weights: dict[str, float] = defaultdict(float)
    for name, text in text_of.items():
        weights[text] += model_shares[name] * sum(sizes.values()) / sizes[text]
    return WeightedTexts(lengths, curves, dict(weights), model_shares)


def _model_shares(
    results: StoredResults, kinds: Mapping[str, str], shares: object
) -> dict[str, float]:
    """Shares that sum to 1, in the study's order, with that of `*` split over the other sources."""
    sources = list(results.manifest["config"].get("sources", ()))
    requested = parse_shares(shares)
    named = [name for name in requested if name != REST]
    for name in named:
        check_choice("source", name, [*sources, *kinds])
    normalized = spread_shares(requested, {*(sources or kinds), *named} - {REST})
    return {name: normalized[name] for name in [*sources, *kinds] if name in normalized}


def _checked_texts(texts: Sequence[str], kinds: Mapping[str, str]) -> list[str]:
    names = [texts] if isinstance(texts, str) else list(texts)
    for name in names:
        check_choice("text", name, kinds)
    if not names:
        raise BpeToolsError("name at least one text to cost")
    return names


def _default_texts(results: StoredResults, kinds: Mapping[str, str]) -> list[str]:
    """All texts except the suspect languages and, if any language is trained on, the untrained."""
    language_of = source_languages(results.manifest)
    trained_languages = {
        language_of.get(name) for name in results.table("mixes")["source"].to_pylist()
    }
    suspects = comparison_in(results.manifest).suspects
    parallel = [text for text in kinds if kinds[text] == "parallel"]
    counted = [text for text in parallel if text.removeprefix(PARALLEL_TEXT) not in suspects]
    trained = [text for text in counted if text.removeprefix(PARALLEL_TEXT) in trained_languages]
    return [text for text in kinds if text in (trained or counted) or text not in parallel]


def _text_for(source: str, results: StoredResults, kinds: Mapping[str, str]) -> str:
    """The held-out text with the source's name or language, or else its training text."""
    language = source_languages(results.manifest).get(source)
    suspects = comparison_in(results.manifest).suspects
    for text in (source, f"{PARALLEL_TEXT}{language}", language):
        if text and kinds.get(text) == "text":
            return text
        if text and kinds.get(text) == "parallel" and language not in suspects:
            return text
    return TRAINING_TEXT + source


def _stored_curves(results: StoredResults) -> Curves:
    groups = results.table("curves").group_by(["run", "text"], use_threads=False)
    return {
        (row["run"], row["text"]): (np.array(row["vocab_size_list"]), np.array(row["tokens_list"]))
        for row in groups.aggregate([("vocab_size", "list"), ("tokens", "list")]).to_pylist()
    }


def _training_texts(
    results: StoredResults, sources: list[str], curves: Curves
) -> tuple[list[Row], Curves]:
    """The lengths and curves of the sources' training text, from the stored token counts."""
    stored = results.stored_counts()
    curve_sizes = {run: sizes for (run, _), (sizes, _) in curves.items()}
    run_lengths = Counter(row["run"] for row in stored.tokenizers.values())
    lengths: list[Row] = []
    points: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)  # tokens by vocabulary size
    for holder, tokenizers in _tokenizers_by_holder(stored).items():
        run = tokenizers[0]["run"]
        usage = stored.counts(holder)
        if len(tokenizers) == run_lengths[run]:  # these counts cover every size of the run
            sizes = curve_sizes[run]
        else:
            sizes = np.array([row["vocab_size"] for row in tokenizers])
        for source in sources:
            if source not in usage.names:
                continue
            index = usage.names.index(source)
            text = TRAINING_TEXT + source
            if sizes[1:].any():
                tokens = stored.load(holder).sizes.totals(usage.counts[index], sizes)
            else:
                tokens = np.array([usage.counts[index].sum()])
            points[run, text].update(zip(sizes.tolist(), map(int, tokens), strict=True))
            for row in tokenizers:
                length = {
                    "text": text,
                    "kind": "training",
                    "bytes": int(usage.sizes[index]),
                    "tokens": points[run, text][row["vocab_size"]],
                    "characters": None,
                    "document_weighted_mean": None,
                    "lossy": False,
                }
                lengths.append(row | length)

    counted_texts = {text for _, text in points}
    for source in sources:
        if TRAINING_TEXT + source not in counted_texts:
            raise BpeToolsError(
                f"the study has no text to cost the source {source} on, and no token counts of it: "
                "run it again, or add a text of that name to evaluate.texts"
            )
    training_curves = {
        key: (np.array(list(tokens_by_size)), np.array(list(tokens_by_size.values())))
        for key, tokens_by_size in points.items()
    }
    return lengths, training_curves


def _tokenizers_by_holder(stored: StoredCounts) -> dict[str, list[Row]]:
    """The rows of `tokenizers`, grouped by the tokenizer whose stored counts cover them."""
    groups = defaultdict(list)
    for name, row in stored.tokenizers.items():
        if holder := stored.counted_tokenizer(name):
            groups[holder].append(row)
    return groups
