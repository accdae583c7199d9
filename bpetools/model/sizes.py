"""Truncating a model to a smaller vocabulary size, and deriving token counts at that size.

One encoding at the largest size gives the counts at every smaller size. The merges are undone from
last to first, and each token's count is added to those of its two parents. What remains is exactly
the histogram that encoding with fewer merges would give.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.kernels.machine import PADDING
from bpetools.kernels.vocabulary import sum_over_parents, undo_merges
from bpetools.model.build import trained_model
from bpetools.model.edits import with_only
from bpetools.model.model import Model


class Sizes:
    """The smaller sizes of one model. Each keeps the added tokens and the lowest other IDs.

    An extended model can be truncated down to its base, whose merges are never undone. If a smaller
    size lacks a character that the extension added, the character falls back on its bytes.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.added_ids = np.array(model.added_ids, np.int64)
        self.ordinary_ids = np.delete(np.arange(model.size), self.added_ids)
        symbols_end = int(model.byte_ids.max()) + 1
        if len(model.alphabet) > 256:
            symbols_end = max(symbols_end, len(model.alphabet))
        self.size_without_merges = symbols_end + int((self.added_ids >= symbols_end).sum())
        self.smallest = max(self.size_without_merges, model.training.get("smallest_size", 0))
        if model.training.get("algorithm") == "superbpe":  # its older files lack `smallest_size`
            self.smallest = model.training.get("transition", self.size_without_merges)
        self.first = model.base_merges  # the first merge that can be undone
        self.extended = "base_merges" in model.training
        self._lengths: dict[int, np.ndarray] = {}  # the results of `token_lengths`, by size
        self._parts: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # and those of `token_parts`

    def check(self, size: int, undoing: bool = False) -> None:
        """Check that the model can be truncated to `size`.

        With `undoing`, also check that undoing merges gives the token counts at that size.
        """
        model = self.model
        model.check_merges("a curve of sizes" if undoing else "truncating", undoing)
        if size > model.size and not model.training.get("exhausted"):
            raise BpeToolsError(f"cannot cut {model.size:,} tokens to the larger size {size:,}")
        if not (self.extended or self._is_in_merge_order()):
            raise BpeToolsError(
                "this tokenizer cannot be truncated: its IDs are not in merge order"
            )
        if undoing and not (model.derived or self.extended or self._has_one_merge_per_token()):
            raise BpeToolsError(
                "one encoding does not give the smaller sizes of a tokenizer that can make a token "
                "in several ways: truncate it and encode again"
            )
        if size < self.size_without_merges:
            raise BpeToolsError(
                f"a size of {size:,} is too small: the alphabet and special tokens need "
                f"{self.size_without_merges:,}"
            )
        if size < self.smallest and self.extended:
            raise BpeToolsError(
                f"an extended tokenizer cannot be truncated below its base's {self.smallest:,} "
                f"tokens: prune it to {size:,} instead"
            )
        if size < self.smallest and "transition" not in model.training:
            raise BpeToolsError(
                f"a size of {size:,} is too small: its reserved numbers need {self.smallest:,}"
            )
        if size < self.smallest:
            raise BpeToolsError(
                f"a {model.training.get('algorithm')} tokenizer cannot be truncated below its "
                f"transition at {self.smallest:,} tokens: train one of size {size:,} instead"
            )

    def _is_in_merge_order(self) -> bool:
        results = self.model.results
        return bool((np.diff(results) >= 0).all() and (results > self.model.merges.T).all())

    def _has_one_merge_per_token(self) -> bool:
        if self.model.whole_words:
            return False
        tokens = np.append(self.model.results, self.added_ids)
        pairs = self.model.merges.view(np.int64)
        return len(np.unique(tokens)) == len(tokens) and len(np.unique(pairs)) == len(pairs)

    def kept(self, size: int) -> np.ndarray:
        """For each ID at a smaller size, the ID that the same token has in the whole model."""
        if not len(self.added_ids):
            return self.ordinary_ids[:size]
        kept = np.append(self.ordinary_ids[: size - len(self.added_ids)], self.added_ids)
        return np.sort(kept, kind="stable")  # a stable sort is fast on two sorted runs

    def merges_at(self, sizes: Sequence[int] | np.ndarray) -> np.ndarray:
        """How many merges each size has."""
        if self.extended:
            # Some new merges make a token of the base. A size ends with its last new token.
            highest_id = np.append(self.smallest - 1, self.model.results[self.first :])
            highest_id = np.maximum.accumulate(highest_id)
            last_token = highest_id[np.maximum(highest_id.searchsorted(sizes) - 1, 0)]
            new_merges = highest_id.searchsorted(last_token)
            return np.where(
                np.less(sizes, self.model.size), self.first + new_merges, len(self.model.results)
            )
        ends = np.append(self.ordinary_ids, self.model.size)
        return self.model.results.searchsorted(
            ends.take(np.subtract(sizes, len(self.added_ids)), mode="clip")
        )

    def truncated(self, size: int) -> Model:
        """The model that training to this size gives. Its added tokens are renumbered to fit."""
        model = self.model
        if size != model.size:
            self.check(size)
        if size >= model.size:
            return model
        merge_count = self.merges_at([size])[0]
        training = {key: value for key, value in model.training.items() if key != "exhausted"}
        if "turns" in training:
            training["turns"] = training["turns"][: merge_count - self.first]
        if model.derived:
            merges = model.merges[:merge_count]
            counts = None if model.counts is None else model.counts[:merge_count]
            smaller = trained_model(
                model.pretokenizer, model.alphabet, merges, counts, training, model.dropout
            )
            return replace(smaller, segmenter=model.segmenter)
        smaller = with_only(model, self.kept(size), slice(merge_count))
        return replace(smaller, training=training) if self.extended else smaller

    def histograms(self, histogram: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
        """The histogram at each of these ascending sizes, from that of the whole model.

        `histogram` may also be a matrix with a histogram in each row.
        """
        histograms = []
        counts = histogram.copy()
        end = len(self.model.merges)
        for size, start in zip(sizes[::-1], self.merges_at(sizes)[::-1], strict=True):
            undone_ids = self.model.results[start:end]
            for row in np.atleast_2d(counts):
                undo_merges(row, self.model.merges[start:end].ravel(), undone_ids)
            if self.extended:  # a token of the base keeps its ID, but loses its count
                counts[..., undone_ids] = 0
            self._undo_characters(counts, size)
            histograms.append(counts.take(self.kept(size), axis=-1))
            end = start
        return histograms[::-1]

    def _missing_characters(self, size: int) -> np.ndarray:
        characters = self.model.new_character_ids
        return characters[characters >= size]

    def _undo_characters(self, counts: np.ndarray, size: int) -> None:
        """Move the count of each character that this size lacks to the character's bytes."""
        for character in self._missing_characters(size).tolist():
            for byte in self.model.token(character):
                counts[..., self.model.byte_ids[byte]] += counts[..., character]
            counts[..., character] = 0

    def totals(self, histogram: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The total tokens at each size. Undoing a merge adds one token for each use of it."""
        results = self.model.results[self.first :]
        uses = histogram.copy()
        undo_merges(uses, self.model.merges[self.first :].ravel(), results)
        tokens_saved = np.append(0, uses[results].cumsum())
        saved_at_size = tokens_saved[self.merges_at(sizes) - self.first]
        totals = histogram.sum() + tokens_saved[-1] - saved_at_size
        if len(self.model.new_character_ids):
            for index, size in enumerate(sizes):
                characters = self._missing_characters(size)
                totals[index] += uses[characters] @ (self.model.lengths[characters] - 1)
        return totals

    def token_lengths(self, size: int) -> np.ndarray:
        """For each token of the whole model, how many tokens it becomes at a smaller size."""
        if size not in self._lengths:
            lengths = np.ones(self.model.size, np.int64)
            first = self.merges_at([size])[0]
            characters = self._missing_characters(size)
            lengths[characters] = self.model.lengths[characters]
            sum_over_parents(
                lengths, self.model.merges[first:].ravel(), self.model.results[first:], 1 << 62
            )
            self._lengths[size] = lengths
        return self._lengths[size]

    def token_parts(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that each token of the whole model becomes at a smaller size.

        They keep their IDs, and come end to end (int32, padded), with the offsets of each token's.
        """
        if size not in self._parts:
            model = self.model
            parts = [[token] for token in range(model.size)]
            for character in self._missing_characters(size).tolist():
                parts[character] = model.byte_ids[list(model.token(character))].tolist()
            first = self.merges_at([size])[0]
            undone = zip(model.merges[first:].tolist(), model.results[first:].tolist(), strict=True)
            for (left, right), token in undone:
                parts[token] = parts[left] + parts[right]
            flat = np.fromiter(chain(*parts, [0] * PADDING), np.int32)
            self._parts[size] = flat, np.cumsum([0, *map(len, parts)])
        return self._parts[size]
