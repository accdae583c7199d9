"""From SentencePiece's priorities to a list of merges.

SentencePiece joins any two neighbouring parts that spell a token: the token with the highest score
first, and the leftmost pair on a tie. A model that it has trained is a plain list of merges, since
its scores differ and only one pair can ever make a given token.

Pieces that were appended by hand usually share one score, and may hold characters that are not
pieces themselves. A list of merges then reproduces the model only in simple cases.
"""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from bpetools.model.model import Model
from bpetools.model.parts import token_parts

_LONGEST_RUN_TRIED = 256  # spaces


class Merge(NamedTuple):
    left: int
    right: int
    result: int


def missing_characters(model: Model) -> list[str]:
    """The characters that occur in the model's pieces, but are not pieces themselves."""
    return _missing_characters(_piece_ids(model))


def exact_merge_list(model: Model) -> Model | None:
    """The same tokenizer as a list of merges, if one is known to give the same IDs on any text."""
    ids = _piece_ids(model)
    if _missing_characters(ids):
        return None
    merges, is_exact = _ordered_merges(model, ids)
    return _with_merges(model, merges) if is_exact else None


def as_merge_list(model: Model) -> Model:
    """The same vocabulary as a list of merges, even if some text then gets other IDs.

    Ties that no order resolves go to the lowest ID. A piece with a missing character is never made.
    """
    return _with_merges(model, _ordered_merges(model, _piece_ids(model))[0])


def _piece_ids(model: Model) -> dict[str, int]:
    """The tokens that take part in merging. A byte token stands in for an ASCII character."""
    is_piece = model.used & ~model.is_fallback & (model.lengths > 1)
    is_piece[list(model.added_ids)] = False
    is_piece[model.byte_ids[:0x80]] = True
    tokens = model.vocabulary.tokens()
    return {
        tokens[token].decode(errors="replace"): token for token in np.flatnonzero(is_piece).tolist()
    }


def _missing_characters(ids: dict[str, int]) -> list[str]:
    return sorted(set("".join(ids)) - ids.keys())


def _ordered_merges(model: Model, ids: dict[str, int]) -> tuple[list[Merge], bool]:
    """Every pair that spells a piece, in order, and whether that order resolves all ties."""
    assert model.priorities is not None
    priorities = model.priorities.tolist()

    def priority_of(text: str) -> int:
        return int(priorities[ids[text]])

    longer_pieces = sorted((text for text in ids if len(text) > 1), key=priority_of)
    merges: list[Merge] = []
    earlier_parts: set[int] = set()
    is_exact = True
    for _, group in groupby(longer_pieces, priority_of):
        tied = list(group)
        are_runs_of_spaces = not "".join(tied).strip(" ")
        if are_runs_of_spaces:
            tied.sort(key=len, reverse=True)
        splits = [
            Merge(ids[text[:cut]], ids[text[cut:]], ids[text])
            for text in tied
            for cut in range(1, len(text))
            if text[:cut] in ids and text[cut:] in ids
        ]
        if len(tied) > 1 and are_runs_of_spaces:
            runs = {len(text): priority_of(text) for text in longer_pieces if not text.strip(" ")}
            is_exact &= _longest_run_first_agrees(runs)
        elif len(tied) > 1:
            ordered = _leftmost_first(splits)
            # Making a tied piece must not set off a merge that comes before the whole tie.
            is_exact &= ordered is not None and earlier_parts.isdisjoint(map(ids.get, tied))
            splits = ordered or splits
        merges += splits
        for left, right, _ in splits:
            earlier_parts.update((left, right))
    return merges, is_exact


def _leftmost_first(merges: Sequence[Merge]) -> list[Merge] | None:
    """An order in which, of two merges that compete for a token, the left one comes first.

    A merge also comes after those that make its parts. The result is None if the pairs form a
    cycle, as `ab`, `bc` and `ca` do.
    """
    sorter: TopologicalSorter[Any] = TopologicalSorter()
    for merge in merges:
        sorter.add(
            merge, ("taken from the left", merge.left), ("made", merge.left), ("made", merge.right)
        )
        sorter.add(("taken from the left", merge.right), merge)
        sorter.add(("made", merge.result), merge)
    try:
        return [node for node in sorter.static_order() if isinstance(node, Merge)]
    except CycleError:
        return None


def _longest_run_first_agrees(runs: dict[int, int]) -> bool:
    """Whether merging the longest run of spaces first gives what SentencePiece gives.

    Llama 2 and Mistral give all their runs of spaces one score. `runs` maps lengths to priorities.
    """
    lengths = range(min(4 * max(runs), _LONGEST_RUN_TRIED) + 1)
    return all(
        _join_order(length, runs, False) == _join_order(length, runs, True) for length in lengths
    )


def _join_order(spaces: int, runs: dict[int, int], longest_first: bool) -> list[int]:
    """The positions at which the parts of a run of spaces are joined, in order."""
    parts = [1] * spaces
    positions = []
    while candidates := [
        (runs[size], -size if longest_first else 0, position)
        for position, size in enumerate(map(sum, pairwise(parts)))
        if size in runs
    ]:
        position = min(candidates)[2]
        positions.append(position)
        parts[position : position + 2] = [parts[position] + parts[position + 1]]
    return positions


def _with_merges(model: Model, merges: list[Merge]) -> Model:
    """The model with these merges. Each token keeps only the pair that its own text reaches."""

    def model_with(merge_list: list[Merge]) -> Model:
        rows = np.fromiter(chain.from_iterable(merge_list), np.int32).reshape(-1, 3)
        pairs = rows[:, :2].copy()
        results = rows[:, 2].copy()
        return replace(model, merges=pairs, results=results, priorities=None, segmenter="merges")

    parts = token_parts(model_with(merges))
    return model_with(
        [merge for merge in merges if parts[merge.result] == [merge.left, merge.right]]
    )
