"""What the page needs from the stored models, because no table holds it."""

import functools
import re
from typing import NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.source_usage import SourceUsage
from bpetools.metrics.digit_probe import CONTEXTS, LONGEST
from bpetools.metrics.undertrained import (
    MIN_OCCURRENCES,
    Training,
    caveat,
    undertrained_from_counts,
)
from bpetools.model.model import Model
from bpetools.notices import holding
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.report.view import View
from bpetools.study.results.counts import StoredCounts
from bpetools.study.results.results import StoredResults
from bpetools.text import batch_of
from bpetools.tokenizer.tokenizer import Tokenizer

TRAINING_TOKENS = ("1B", "10B", "100B", "1T", "10T")
MOST_EXPOSURES = 32  # tokenizers whose under-trained tokens are on the page

_NUMBER_CHARACTERS = " 0123456789"


class ModelFacts(NamedTuple):
    """Those of one tokenizer. A recipe has those of its first seed."""

    number_rules: Row | None  # how it splits any number; see `numbers.js`
    word_ends: list[int]  # the IDs in its samples that end in its end-of-word marker
    exposure: Row | None  # its under-trained tokens, for each of TRAINING_TOKENS


def model_facts(view: View) -> dict[str, ModelFacts]:
    """For each tokenizer whose model opens. The page does without the others, and says so."""
    with_exposure = _with_exposure(view)
    counts = {study: study.stored_counts() for study in view.contents.studies}
    facts = {}
    for name in view.tokenizers:
        study, stored_name = view.contents.stored[view.first_seed(name)]
        tokenizer = _open(study, counts[study], stored_name)
        if tokenizer is None:
            continue
        model = tokenizer.sizes.model
        exposures = None
        if name in with_exposure and counts[study].counted_tokenizer(stored_name):
            exposures = _exposures(tokenizer, counts[study].counts(stored_name))
        facts[name] = ModelFacts(_number_rules(model), _word_ends(view, name, model), exposures)
    return facts


def _with_exposure(view: View) -> set[str]:
    """As many as there is room for: the featured, each run's largest, and then the rest."""
    featured = [view.focus, *(row["tokenizer"] for row in view.featured)]
    by_priority = dict.fromkeys([*featured, *view.finalists, *view.tokenizers])
    return set(list(by_priority)[:MOST_EXPOSURES])


def _open(study: StoredResults, counts: StoredCounts, name: str) -> Tokenizer | None:
    """A run's smaller sizes are cut from its largest, which is faster than reading their files."""
    if isinstance(tokenizer := study.loaded.get(name), Tokenizer):
        return tokenizer
    holder = counts.counted_tokenizer(name) or name
    try:
        with holding():
            largest = counts.load(holder)
        return largest if holder == name else largest.truncate(counts.size_of(name))
    except BpeToolsError:  # it has no file, or the file needs a plug-in that is not loaded
        return None


def _word_ends(view: View, name: str, model: Model) -> list[int]:
    if not model.alphabet.end_of_word:
        return []
    ids = {token for row in view.rows_of("samples", name) for token in row["ids"]}
    return [token for token in sorted(ids) if model.vocabulary.ends_word[token]]


def _exposures(tokenizer: Tokenizer, usage: SourceUsage) -> Row:
    owners = usage.owners(tokenizer.learned_ids())
    exposures = {}
    for amount in TRAINING_TOKENS:
        training = Training.of(None, amount, MIN_OCCURRENCES)
        by_owner, rare_tokens, _ = undertrained_from_counts(tokenizer, usage, training, owners)
        exposures[amount] = {
            "owners": by_owner.to_pydict(),
            "tokens": rare_tokens.to_pydict(),
            "caveat": caveat(by_owner["stands_for"].to_pylist(), training),
        }
    return exposures


@functools.lru_cache(maxsize=64)
def _number_pieces(pretokenizer: Pretokenizer) -> dict[str, list[list[str]]]:
    """By context and length, the pieces of the number 11…1.

    A named pattern splits every other number of that length at the same places.
    """
    pieces: dict[str, list[list[str]]] = {context: [] for context in CONTEXTS}
    for context, prefix in CONTEXTS.items():
        for length in range(1, LONGEST + 1):
            text, bounds, *_ = pretokenizer.split(batch_of([prefix + b"1" * length]), False)
            parts = np.split(text, bounds)[1:-1]
            pieces[context].append([part.tobytes().decode() for part in parts])
    return pieces


def _number_rules(model: Model) -> Row | None:
    """The part of a model that numbers use. None if it does something that the page cannot."""
    pretokenizer = model.pretokenizer
    number_bytes = list(_NUMBER_CHARACTERS.encode())
    if (
        model.segmenter != "merges"
        or model.sweep
        or not set(pretokenizer.patterns) <= set(PATTERNS)
        or set(model.dropped_bytes) & set(number_bytes)
        or any(re.fullmatch(" ?[0-9]*", token.text) for token in pretokenizer.added)
    ):
        return None
    text, offsets, _ = model.vocabulary
    is_number_byte = np.isin(np.arange(256), number_bytes)
    number_bytes_before = np.flatnonzero(is_number_byte[text]).searchsorted(offsets)
    has_only_number_bytes = np.diff(number_bytes_before) == model.lengths
    is_numeric = has_only_number_bytes & (model.lengths <= LONGEST + 1) & model.used
    merges = np.column_stack([model.merges, model.results])[is_numeric[model.results]]
    whole_words = np.flatnonzero(is_numeric).tolist() if model.whole_words else []
    return {
        "pieces": _number_pieces(pretokenizer),
        "symbols": {chr(byte): int(model.byte_ids[byte]) for byte in number_bytes},
        "marker": None if model.alphabet.end_of_word is None else len(model.alphabet) - 1,
        "merges": merges.tolist(),
        "wholeWords": [model.token(token).decode() for token in whole_words],
    }
