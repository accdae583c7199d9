"""The Python side of the merge loop in `kernels/training/merge_loop.py`.

`MergeRules` says which pair wins, and `MergeLog` holds the merges. `Learner` owns the arrays that
the kernel works on: it lays out a corpus, indexes its pairs, and enlarges the arrays when needed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bpetools import limits
from bpetools.corpus.alphabet import BYTE_IDS, Alphabet, spell
from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import Words, stable_argsort, too_many_words
from bpetools.errors import BpeToolsError, check_choice
from bpetools.kernels.jit import bound
from bpetools.kernels.training import final_tokens, merge_loop
from bpetools.kernels.training import pair_index as layout
from bpetools.kernels.training.pair_index import (
    COUNT,
    FACTS,
    GAP,
    PAIR,
    SIZE,
    START,
    Index,
    MergedWords,
    Policy,
)
from bpetools.model.build import trained_model
from bpetools.model.model import Model
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text.quantities import check_count
from bpetools.training.constraints import check_digits, missing_bytes
from bpetools.training.pair_finders import GRID_SYMBOLS, GridPairs, HashedPairs

TIE_BREAKS = ("lowest_id", "lexicographic", "huggingface")

# The order in which Hugging Face's byte-level BPE numbers the bytes: printable ones first.
_HUGGINGFACE_ORDER = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HUGGINGFACE_ORDER += sorted(set(range(256)) - set(_HUGGINGFACE_ORDER))
_UNLIMITED = 2**31 - 1
_WORDS_AT_ONCE = 1 << 15  # words that are converted to symbols in one step
_REPLAYED_AT_ONCE = 1 << 20  # positions
_MAX_UINT16 = 2**16 - 1
_NO_POSITIONS = np.zeros(0, np.int32)

# Words before training: the token ID at each symbol, each word's offset, and its number of tokens.
Spelled = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class MergeRules:
    """Which pair wins, and which may not merge at all."""

    min_frequency: int = 2
    tie_break: str = "lowest_id"
    max_token_length: int | None = None
    whole_characters: bool = False
    reserve_numbers: int = 0  # digits
    max_words: int | None = None  # in one token
    barred: bytes = b""  # two bytes: no merge may join the first to the second

    def __post_init__(self) -> None:
        check_choice("tie_break", self.tie_break, TIE_BREAKS)
        object.__setattr__(
            self, "min_frequency", check_count("min_frequency", self.min_frequency, 0)
        )
        if not isinstance(self.whole_characters, bool):
            raise BpeToolsError(
                f"whole_characters must be true or false, not {self.whole_characters!r}"
            )
        object.__setattr__(self, "reserve_numbers", check_digits(self.reserve_numbers))
        if self.max_token_length is not None:
            length = check_count("max_token_length", self.max_token_length, 1)
            object.__setattr__(self, "max_token_length", length)

    def min_weight(self, corpus: Corpus) -> int:
        """`min_frequency` in the units of the corpus's weights."""
        return max(self.min_frequency * corpus.scale, 1)


class MergeLog:
    """The merges made so far. Several learners may share one log.

    Learners work with internal IDs, and `public_ids` maps those to the tokenizer's IDs. Usually the
    two are equal. They differ under Hugging Face's tie rule, which is the lowest-ID rule with the
    bytes numbered in another order.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        rules: MergeRules,
        capacity: int,
        first_merge_id: int | None = None,
    ) -> None:
        self.alphabet = alphabet
        self.capacity = capacity  # the maximum number of merges
        self.first_merge_id = first_merge_id or len(alphabet)  # also the number of initial tokens
        self.spans = np.ones(self.first_merge_id, np.int32)  # the symbols in each initial token
        self.records = np.zeros((capacity + 1, merge_loop.RECORD), np.int64)  # a row for each merge
        self.size = 0  # the number of merges
        self.reused = 0  # how many of them make a token that already had an ID
        self.public_ids = np.arange(self.first_merge_id + capacity, dtype=np.int32)
        self.byte_ids = BYTE_IDS  # the internal ID of each byte
        if rules.tie_break == "huggingface" and alphabet.kind == "bytes":
            self.public_ids[:256] = _HUGGINGFACE_ORDER
            self.byte_ids = np.argsort(_HUGGINGFACE_ORDER).astype(np.int32)

    def spelled(self, words: Words, splitting: Pretokenizer) -> Spelled:
        """The words in the initial tokens, before any merge of this log."""
        ids, offsets = spell(words, self.alphabet.symbols(splitting, self.byte_ids))
        return ids, offsets, np.diff(offsets)

    def texts(self) -> list[bytes]:
        """The text of each initial token, by internal ID."""
        texts = self.alphabet.tokens()
        return [texts[token] for token in self.public_ids[: self.first_merge_id]]

    def digit_ids(self) -> tuple[np.ndarray, np.ndarray]:
        """The internal IDs of 0 to 9 as a number's first digit, and as a later digit."""
        ids = self.byte_ids[ord("0") : ord("9") + 1]
        return ids, ids

    def model(self, splitting: Pretokenizer, training: Mapping[str, Any]) -> Model:
        return trained_model(splitting, self.alphabet, self.merges(), self.counts(), training)

    def merges(self) -> np.ndarray:
        """The pair of each merge, in public IDs."""
        return self.public_ids[self.records[: self.size, [merge_loop.LEFT, merge_loop.RIGHT]]]

    def counts(self) -> np.ndarray:
        """The count of each merge's pair, with overlapping occurrences."""
        return self.records[: self.size, merge_loop.FREQUENCY].copy()

    def replacements(self) -> np.ndarray:
        """How many occurrences each merge replaced. These cannot overlap."""
        return self.records[: self.size, merge_loop.REPLACED].copy()


class Learner:
    """Applies the merges of a log to one corpus, and then adds that corpus's best pairs to the log.

    Most pairs are too rare ever to win. So a learner that chooses every further merge itself may
    be given a `floor`, and ignores the pairs with a lower count. The result is still exact. If the
    best count falls below the floor, the floor is lowered and the corpus is indexed again.
    """

    list_headroom = 1.25  # the space for lists of positions, relative to what they need at first

    def __init__(self, corpus: Corpus, rules: MergeRules, log: MergeLog, floor: int = 1) -> None:
        self.log = log
        self.done = 0  # how many of the log's merges have been applied to this corpus
        max_tokens = log.first_merge_id + log.capacity + 1
        # `total_tokens` is the weighted length of the corpus after those merges.
        self.words, self.total_tokens = _lay_out(corpus, log, max_tokens)
        self.meters = np.zeros(layout.METERS, np.int64)
        self.meters[layout.TOTAL] = self.total_tokens
        self.policy = _policy(corpus, rules, log, self.words, max_tokens)
        weights = np.zeros(2 * max_tokens, np.int64)
        sizes = np.zeros(2 * max_tokens, np.int32)
        sides = np.empty(2 * max_tokens + 1, np.int32)
        self.changes = merge_loop.Changes(weights, sizes, sides, _NO_POSITIONS)
        self._records = log.records.reshape(-1)
        if log.size and floor > 1:
            self._replay()
        self._build_index(floor)

    @cached_property
    def _learn(self) -> Callable[..., Any]:
        return bound(merge_loop.learn, *self._kernel_arguments(0))

    def advance(self, stop: int) -> bool:
        """Make one short kernel call towards `stop` merges. Return False if no pair is left.

        Merges that are already in the log are applied before any new merge is chosen.
        """
        self.done = self._learn(*self._kernel_arguments(stop))
        return self._after_kernel_call()

    def _after_kernel_call(self) -> bool:
        """Give the kernel the space or the rarer pairs that it needs. False if no pair is left."""
        self.log.size = max(self.log.size, self.done)
        self.total_tokens = self.meters.item(layout.TOTAL)
        wanted = self.meters.item(layout.WANTED)
        if wanted > 0:
            self._make_room(wanted)
        elif wanted == merge_loop.EXHAUSTED:
            if self.index.floor <= self.policy.min_count:
                return False
            self._build_index(max(self.index.floor // 16, self.policy.min_count))
        return True

    def reach(self, stop: int) -> bool:
        """Continue until `stop` merges are done. Return False if the pairs run out first."""
        while self.done < stop:
            if not self.advance(stop):
                return False
        return True

    def pair_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair in the index, as (n, 2) IDs, and their counts."""
        rows = layout.live_rows(self.index.pairs, self.index.floor)
        return self.log.public_ids[layout.pairs_in(rows)], rows[:, COUNT]

    def source_histograms(self, mix: Corpus, vocab_size: int) -> dict[str, np.ndarray]:
        """How often each source's own text gives each token now. `mix` is this learner's corpus."""
        starts = np.empty(len(mix.words.weights), np.int32)
        final_tokens.find_word_starts(self.words, _by_weight(mix.words.weights), starts)
        public_ids = self.log.public_ids[: self.log.first_merge_id + self.done]
        histograms = {}
        for name, places in mix.source_places.items():
            counts = np.zeros(len(public_ids), np.int64)
            weights = mix.sources[name].words.weights
            final_tokens.count_word_tokens(self.words, starts[places], weights, counts)
            histograms[name] = np.zeros(vocab_size, np.int64)
            histograms[name][public_ids] = counts
        return histograms

    def _kernel_arguments(self, stop: int) -> tuple:
        state = self.words, self.index, self.policy, self.changes
        return *state, self._records, self.log.first_merge_id, self.done, self.log.size, stop

    def _replay(self) -> None:
        """Apply the merges that are already in the log.

        Their pairs may be rare in this corpus, so this needs an index with no floor. To keep that
        index small, the corpus is handled one stretch at a time.
        """
        last = len(self.words.symbols) - 1
        start = 0
        while True:
            end = layout.word_end(self.words.symbols, min(start + _REPLAYED_AT_ONCE, last))
            self.done = 0
            self._build_index(1, start, end)
            self.reach(self.log.size)
            if end == last:
                return
            start = end

    def _build_index(self, floor: int, start: int = 0, end: int | None = None) -> None:
        """Count and list the current pairs from `start` to `end`, by default everywhere."""
        self.index = Index(*(_NO_POSITIONS,) * 4, floor)  # frees the old index first
        if end is None:
            end = len(self.words.symbols) - 1
        nothing_merged = self.done == 0 and self.log.spans.max() == 1
        finder: GridPairs | HashedPairs
        if nothing_merged and self.log.first_merge_id <= GRID_SYMBOLS:
            finder = GridPairs(self.words, start, end, self.log.first_merge_id)
        else:
            finder = HashedPairs(self.words, start, end)
        rows = finder.count(floor)
        size = int(rows[:, SIZE].sum() * self.list_headroom) + 1
        # The extra half is for `_compact` to grow into. It takes no memory until it is written.
        lists = np.empty(size + size // 2, np.int32)[:size]
        self._replace_index(rows, floor, 0, lists, _NO_POSITIONS)
        finder.fill_lists(self.index)

    def _make_room(self, positions: int) -> None:
        """Make the space that is needed to merge a pair that occurs at that many positions."""
        if 4 * positions > len(self.changes.notes):
            self.changes = self.changes._replace(notes=np.empty(8 * positions, np.int32))
        else:
            tokens = self.log.first_merge_id + self.done + 1
            self._compact(positions, spare_pairs=2 * min(positions, tokens))

    def _compact(self, positions: int, spare_pairs: int) -> None:
        """Rebuild the index without the pairs that have fallen below the floor.

        It leaves space for `spare_pairs` new pairs, and for the lists that a merge at that many
        `positions` adds.
        """
        index = self.index
        rows = layout.live_rows(index.pairs, index.floor)
        rows = rows[rows[:, START].argsort()]
        needed = int(rows[:, SIZE].sum()) + 2 * positions
        lists = index.lists
        if needed + needed // 8 > len(lists):
            new_size = needed + needed // 2
            allocation = lists if lists.base is None else lists.base
            if new_size <= len(allocation):
                lists = allocation[:new_size]
            else:
                lists = np.empty(new_size, np.int32)
        self._replace_index(rows, index.floor, spare_pairs, lists, index.lists)

    def _replace_index(
        self,
        rows: np.ndarray,
        floor: int,
        spare_pairs: int,
        lists: np.ndarray,
        old_lists: np.ndarray,
    ) -> None:
        """Make a new index of the pairs in `rows`, and move their lists out of `old_lists`."""
        capacity = 1 << (3 * len(rows) + 2 * spare_pairs + 1024).bit_length()
        pairs = np.zeros(PAIR * capacity, np.int64)
        heap = np.empty(2 * capacity, np.int64)
        self.meters[[layout.PAIRS, layout.LISTED, layout.HEAPED]] = 0
        self.index = Index(pairs, lists, heap, self.meters, floor)
        layout.insert_pairs(self.index, self.policy, self.words.spans, rows.reshape(-1), old_lists)


def _lay_out(corpus: Corpus, log: MergeLog, max_tokens: int) -> tuple[MergedWords, int]:
    """The corpus as the kernels hold it, and its weighted length in tokens."""
    weights = corpus.words.weights
    order = _by_weight(weights)
    # A gap follows each word. Words of equal weight form a group, which is padded to whole blocks.
    groups = int(np.count_nonzero(np.diff(weights[order]))) + 2
    gaps = len(weights) + (groups << layout.BLOCK_BITS)
    # This is an upper bound. Positions that are never written take no memory.
    max_positions = int(corpus.words.bounds[-1]) + len(weights) + gaps
    symbols = np.empty(max_positions, np.int32)
    symbols[0] = GAP
    block_weights = np.zeros((max_positions >> layout.BLOCK_BITS) + 1, np.int64)
    spans = np.ones(max_tokens, np.int32)
    spans[: log.first_merge_id] = log.spans
    words = MergedWords(symbols, block_weights, spans)

    end = 1
    positions = gaps
    total_tokens = 0
    for first in range(0, len(order), _WORDS_AT_ONCE):
        chunk = corpus.words.select(order[first : first + _WORDS_AT_ONCE])
        ids, offsets, lengths = log.spelled(chunk, corpus.splitting)
        positions += len(ids)
        total_tokens += int(lengths @ chunk.weights)
        if positions > limits.CORPUS_SYMBOLS:
            raise too_many_words()
        end = layout.lay_out(words, ids, offsets, chunk.weights, end)
    return words._replace(symbols=symbols[:end]), total_tokens


def _by_weight(weights: np.ndarray) -> np.ndarray:
    """A stable argsort of the weights.

    Most weights fit in 16 bits, for which NumPy has a fast radix sort. The larger weights, which a
    mix may have many of, end up last, and are sorted separately.
    """
    order = np.minimum(weights, _MAX_UINT16).astype(np.uint16).argsort(kind="stable")
    heavy = order[np.count_nonzero(weights < _MAX_UINT16) :]
    heavy[:] = heavy[stable_argsort(weights[heavy])]
    return order


def _policy(
    corpus: Corpus, rules: MergeRules, log: MergeLog, words: MergedWords, max_tokens: int
) -> Policy:
    """The rules in the form that the kernels read. `pair_index.py` explains the columns."""
    initial_tokens = log.first_merge_id
    facts = np.zeros((max_tokens, FACTS), np.int32)
    # Every initial token counts as part of one word, except for ASCII whitespace.
    facts[:initial_tokens, [layout.WORDS, layout.OPENS, layout.CLOSES]] = 1
    facts[log.byte_ids[list(b" \t\n\v\f\r")]] = 0
    if rules.whole_characters:
        facts[:initial_tokens, layout.LACKS] = [missing_bytes(text) for text in log.texts()]
    if rules.barred:
        left, right = log.byte_ids[list(rules.barred)]
        facts[left, layout.CLOSES] |= layout.BARRED
        facts[right, layout.OPENS] |= layout.BARRED
    spelling = _NO_POSITIONS
    if rules.tie_break == "lexicographic":
        # A token's text is read from a copy of the unmerged corpus, followed by the alphabet.
        spelling = np.concatenate([words.symbols, np.arange(initial_tokens, dtype=np.int32)])
        facts[:initial_tokens, layout.ORIGIN] = len(words.symbols) + np.arange(initial_tokens)
    min_count = min(rules.min_weight(corpus), 2 * limits.WEIGHT)
    max_symbol_bytes = 1 if log.alphabet.kind == "bytes" else 4
    max_span = limits.TOKEN_BYTES // max_symbol_bytes
    if rules.max_token_length:
        max_span = min(max_span, rules.max_token_length)
    return Policy(min_count, max_span, rules.max_words or _UNLIMITED, facts.reshape(-1), spelling)
