"""Models that are not a plain list of merges, and changing a model's segmenter.

They are Unigram, WordPiece, SentencePiece's BPE with priorities, and BPE with removed tokens.
"""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError, check_choice
from bpetools.model.build import listed_model, trained_model
from bpetools.model.edits import with_only
from bpetools.model.model import EQUAL_SCORE, History, Model, Vocabulary, as_ids
from bpetools.model.priorities import as_merge_list
from bpetools.pretokenize.pretokenizer import Pretokenizer

OWN = "own"
SEGMENTER_NAMES = (OWN, "merges", "longest", "fewest")

_LARGEST_SCORE = 1e100  # so that no sum of them overflows


def with_segmenter(model: Model, name: str) -> Model:
    if name == "likeliest" and model.scores is not None:
        name = OWN
    if name != model.own_segmenter:
        check_choice("segmenter", name, SEGMENTER_NAMES)
    if name in (OWN, model.own_segmenter) or (name == "merges" and model.history):
        return replace(model, segmenter=model.own_segmenter)
    if name == "merges" and model.priorities is not None:
        return as_merge_list(model)
    if name == "merges":
        raise BpeToolsError(f'this tokenizer has no merges: its usual segmenter is "{OWN}"')
    return replace(model, segmenter=name, dropout=0.0)


def bare_model(pretokenizer: Pretokenizer, tokens: Sequence[bytes]) -> Model:
    """A model with no merges. `tokens` starts with the 256 bytes, and the added tokens follow."""
    added = [token.text.encode() for token in pretokenizer.added]
    ids = range(len(tokens), len(tokens) + len(added))
    return listed_model(
        pretokenizer, Vocabulary.of([*tokens, *added]), [], [], ids, alphabet=Alphabet()
    )


def unigram_model(bare: Model, scores: Any) -> Model:
    """A Unigram model. `scores` has a log probability for each ID; added tokens' are unused."""
    values = np.array(
        [score if isinstance(score, Real) else np.nan for score in scores], np.float64
    )
    if values.shape != (bare.size,) or not (abs(values) < _LARGEST_SCORE).all():
        raise BpeToolsError("a Unigram model needs a finite score for each of its tokens")
    _check_bytes_only(bare)
    return with_segmenter(replace(bare, scores=values), OWN)


def fewest_model(bare: Model) -> Model:
    """A vocabulary that splits a piece into the fewest tokens: a Unigram model of equal scores."""
    return unigram_model(bare, [EQUAL_SCORE] * bare.size)


def wordpiece_model(bare: Model, continuing: Any) -> Model:
    """A WordPiece model. The IDs in `continuing` continue a piece, and all others start one."""
    continues = np.zeros(bare.size, bool)
    continues[as_ids(continuing, bare.size, "continuing tokens")] = True
    continuing_byte_offsets = bare.vocabulary.offsets[:-1][continues & (bare.lengths == 1)]
    continuing_bytes = np.unique(bare.vocabulary.text[continuing_byte_offsets])
    _check_bytes_only(bare)
    starting_ids = [*bare.byte_ids, *bare.added_ids]
    if len(continuing_bytes) < 256 or continues[starting_ids].any():
        raise BpeToolsError("a WordPiece model needs each byte as a first and a continuing token")
    return replace(bare, continuing=continues, segmenter="longest")


def priority_model(bare: Model, priorities: Any) -> Model:
    """SentencePiece's BPE. `priorities` has a number for each ID; the lowest is merged first."""
    values = as_ids(priorities, bare.size, "priorities")
    is_plain = not (bare.dropped_bytes or len(bare.merges) or bare.dropout or bare.whole_words)
    if values.shape != (bare.size,) or not is_plain or bare.alphabet != Alphabet("chars"):
        raise BpeToolsError(
            "a model with priorities has one for each ID, every byte, and no merges"
        )
    return replace(bare, priorities=values, segmenter="priority")


def _check_bytes_only(bare: Model) -> None:
    if bare.dropped_bytes or len(bare.merges) or bare.alphabet != Alphabet() or bare.dropout:
        raise BpeToolsError(
            "a Unigram or WordPiece model must have every byte, and no other symbols or merges"
        )


def replayed_model(
    pretokenizer: Pretokenizer, alphabet: Alphabet, merges: Any, removals: Sequence[Sequence[int]]
) -> Model:
    """A model of the tokens that remain after these merges and removals, in order of creation."""
    unpruned = trained_model(pretokenizer, alphabet, merges, repeats=True)
    removal_list = [as_ids(removal, unpruned.size, "removals").tolist() for removal in removals]
    history = History(len(alphabet), unpruned.merges, removal_list)
    _check_history(history, unpruned)
    kept = np.setdiff1d(np.arange(unpruned.size), [token for _, token, *_ in removal_list])
    return replace(with_only(unpruned, kept, slice(0)), history=history, segmenter="replay")


def _check_history(history: History, unpruned: Model) -> None:
    """Check that a replay ends, and that each removed token is spelled exactly by its parts."""
    first = history.first
    merge_count = len(history.merges)
    spellings = list(map(chr, range(first)))  # a character stands for each symbol
    for left, right in history.merges.tolist():
        spellings.append(spellings[left] + spellings[right])
    removed_after = np.full(unpruned.size, merge_count + 1)
    for after, token, *_ in history.removals:
        was_merged = first <= token < first + after <= first + merge_count
        if not was_merged or removed_after[token] <= merge_count:
            raise BpeToolsError(f"the token {token} is not there to remove after {after} merges")
        removed_after[token] = after
    for after, token, *parts in history.removals:
        parts_exist = all(part < first + after and removed_after[part] >= after for part in parts)
        if not parts_exist or "".join(spellings[part] for part in parts) != spellings[token]:
            raise BpeToolsError(f"the parts of the removed token {token} do not spell it")
        if len(parts) == 1 and parts[0] >= token:
            raise BpeToolsError(f"the token {token} can only be replaced by an earlier one")
    first_removal = removed_after[history.merges].min(axis=1, initial=merge_count)
    uses_removed = first_removal <= np.arange(merge_count)
    if uses_removed.any():
        raise BpeToolsError(f"merge {uses_removed.argmax()} uses a token that has been removed")
