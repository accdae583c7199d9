"""Removing tokens from a finished tokenizer, leaf by leaf (Purason et al. 2025).

A *leaf* is a token that is not a part of any remaining token. Encoding a token's text uses only
that token's parts. So removing a leaf never makes another token unreachable.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.model.edits import with_only
from bpetools.model.model import Model
from bpetools.model.parts import token_parts
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer, on_our_kernels
from bpetools.training.adaptable import adaptable


def prune(base: Tokenizer, corpus: Corpus, vocab_size: int | str) -> Tokenizer:
    """Remove the leaves that the corpus needs least, until `vocab_size` tokens are left.

    The alphabet and the special and added tokens are never removed. The remaining tokens keep
    their order, but not their IDs: see `id_map`. Count the corpus with `like=base`.

    >>> corpus = bpetools.Corpus.from_counts({"pug": 2}, like=tokenizer)
    >>> prune(tokenizer, corpus, vocab_size=257).tokens()[256:]
    [b'ug']
    """
    size = check_count("vocab_size", vocab_size, 1)
    return pruned_sizes(adaptable(on_our_kernels(base, "pruning")), corpus, [size])[0]


def pruned_sizes(base: Tokenizer, corpus: Corpus, sizes: Sequence[int]) -> list[Tokenizer]:
    """Prune to each size. The order of removal does not depend on the size, so it is found once."""
    model = base._model
    for size in sizes:
        check_prunable(base, size)
    counts = base.count_tokens(corpus).tolist()
    tokens = int(model.used.sum())
    leaves = _removal_order(token_parts(model), counts, removable=model.used & ~_protected(model))
    order = list(islice(leaves, max(tokens - min(sizes), 0)))
    return [Tokenizer(_without(model, order[: max(tokens - size, 0)], size)) for size in sizes]


def check_prunable(base: Tokenizer, size: int, subject: str | None = None) -> None:
    """Raise an error if the base cannot be pruned to this size.

    If the size is too small, the message starts with `subject`.
    """
    base._model.check_merges("pruning")
    if size > base.vocab_size:
        raise BpeToolsError(
            f"vocab_size {size:,} is above the base's {base.vocab_size:,}: extend it instead"
        )
    min_size = int(_protected(base._model).sum())
    if size < min_size:
        subject = subject or f"vocab_size {size:,}"
        raise BpeToolsError(
            f"{subject} is too small: {min_size:,} tokens must stay, for the "
            f"alphabet and the {len(base.splitting.added):,} special or added ones"
        )


def _protected(model: Model) -> np.ndarray:
    """A mask of the tokens that are never removed: the alphabet and the added tokens.

    If merges also make an added token, its parts are protected too, and so are their parts.
    """
    is_added = np.isin(np.arange(model.size), model.added_ids)
    protected = model.is_symbol | model.is_fallback | is_added
    pending = np.intersect1d(model.added_ids, model.results).astype(int).tolist()
    parts = token_parts(model) if pending else []
    while pending:
        pending = [part for token in pending for part in parts[token] if not protected[part]]
        protected[pending] = True
    return protected


def _removal_order(
    parts: list[list[int]], counts: list[int], removable: np.ndarray
) -> Iterator[int]:
    """Yield the rarest leaf, remove it, and repeat. The highest ID goes first on a tie.

    A removed token is encoded as its parts from then on, so its count is added to theirs.
    """
    tokens = np.flatnonzero(removable).tolist()
    is_removable = removable.tolist()
    dependents = [0] * len(counts)  # how often each token is a part of a remaining token
    for token in tokens:
        for part in parts[token]:
            dependents[part] += 1
    # IDs are negated, so that the heap gives the highest first.
    heap = [(counts[token], -token) for token in tokens if not dependents[token]]
    heapq.heapify(heap)
    while heap:
        count, negated_id = heapq.heappop(heap)
        leaf = -negated_id
        yield leaf
        for part in parts[leaf]:
            counts[part] += count
            dependents[part] -= 1
            if is_removable[part] and not dependents[part]:
                heapq.heappush(heap, (counts[part], -part))


def _without(model: Model, removed: list[int], size: int) -> Model:
    """The model without the `removed` tokens, and with `size` IDs."""
    kept = np.ones(model.size, bool)
    kept[removed] = False
    # IDs that have no token are dropped before any token is, starting with the highest.
    empty_ids = np.flatnonzero(~model.used)[::-1]
    kept[empty_ids[: model.size - size]] = False
    kept_merges = kept[model.merges].all(axis=1) & kept[model.results]
    record = {"algorithm": model.training.get("algorithm", "bpe"), "pruned_from": model.size}
    return replace(with_only(model, np.flatnonzero(kept), kept_merges), training=record)
