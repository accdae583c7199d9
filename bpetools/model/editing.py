"""A model with fewer tokens or with more, and all else as it was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.kernels.symbols import ABSENT
from bpetools.model.model import Model, Vocabulary, listed_model
from bpetools.pretokenize.added import AddedToken

_SETTINGS = (
    "alphabet", "whole_words", "sweep", "dropout", "post_processor", "transformers", "segmenter",
    "history",
)  # fmt: skip


def with_only(model: Model, kept: np.ndarray, merges: slice | np.ndarray) -> Model:
    """Only these ascending IDs, numbered afresh, and these merges of them."""
    numbers = np.full(model.size + 1, ABSENT)  # ABSENT, as an index, finds itself
    numbers[kept] = np.arange(len(kept))
    smaller = listed_model(
        model.pretokenizer,
        Vocabulary(*model.vocabulary.gather(kept), model.vocabulary.ends_word[kept]),
        numbers[model.merges[merges]],
        numbers[model.results[merges]],
        numbers[list(model.added_ids)].tolist(),
        byte_ids=numbers[model.byte_ids].tolist(),
        character_ids=None if model.character_ids is None else numbers[model.character_ids],
    )
    return _like(model, smaller)


def with_more(
    model: Model,
    tokens: Sequence[bytes],
    ends_word: Sequence[bool],
    merges: Any = (),
    results: Any = (),
    added: Sequence[AddedToken] = (),
) -> Model:
    """With further tokens after the last ID, of which the first are `added`, and further merges."""
    marked = np.flatnonzero(np.append(model.vocabulary.ends_word, ends_word))
    larger = listed_model(
        replace(model.pretokenizer, added=(*model.pretokenizer.added, *added)),
        Vocabulary.of([*model.vocabulary.tokens(), *tokens], marked.tolist()),
        np.concatenate([model.merges, np.array(merges, np.int32).reshape(-1, 2)]),
        np.concatenate([model.results, np.array(results, np.int32)]),
        [*model.added_ids, *range(model.size, model.size + len(added))],
        byte_ids=model.byte_ids.tolist(),
        character_ids=model.character_ids,
    )
    scores, continuing = (
        None if one is None else np.pad(one, (0, len(tokens)))
        for one in (model.scores, model.continuing)
    )
    return replace(_like(model, larger), scores=scores, continuing=continuing)


def with_added(model: Model, added: Sequence[AddedToken]) -> Model:
    """With those of these special or added tokens that it lacks, after its last ID."""
    own = {token.text for token in model.pretokenizer.added}
    if not (lacking := [token for token in added if token.text not in own]):
        return model
    texts = [token.text.encode() for token in lacking]
    if taken := set(texts).intersection(model.vocabulary.tokens()):
        raise BpeToolsError(
            f"{min(taken).decode()!r} is an ordinary token, so it cannot be a special one too"
        )
    return with_more(model, texts, [False] * len(texts), added=lacking)


def _like(model: Model, edited: Model) -> Model:
    return replace(edited, **{name: getattr(model, name) for name in _SETTINGS})
