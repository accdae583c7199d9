"""How one piece becomes tokens. The word cache, the threads and the batching serve every way."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bpetools.corpus.alphabet import BYTE_IDS
from bpetools.corpus.words import WordCounter
from bpetools.kernels import encoding, longest, paths, removals, words
from bpetools.kernels.encoding import NO_BYTE_RANKS, NO_WHOLE_WORDS, MergeTables
from bpetools.kernels.longest import MatchTables
from bpetools.kernels.matching import MARKER, START
from bpetools.kernels.merging import NO_RANK, Merges, new_pairs, rank_pairs
from bpetools.kernels.removals import NEVER, ReplayTables
from bpetools.kernels.symbols import ABSENT
from bpetools.kernels.vocabulary import add_up
from bpetools.model.model import Model
from bpetools.model.tries import trie_of


class Segmenter(NamedTuple):
    tables: Callable[[Model], Any]  # a model as arrays, which threads share
    workspace: Callable[[int], Any]  # one thread's room for pieces of that many bytes
    encode: Callable[..., int]  # a kernel from `word_cache.cached_encoder`
    encode_dropping: Callable[..., None] | None = None  # a kernel for dropout, if that applies


def merge_tables(model: Model) -> MergeTables:
    whole = _whole_words(model) if model.whole_words else NO_WHOLE_WORDS
    merges = Merges(_ranked(model.merges), model.results, 0)
    if len(model.results) and (np.diff(model.results) == 1).all():
        merges = Merges(merges.pairs, model.results[:0], int(model.results[0]))
    return MergeTables(model.symbols, merges, _byte_ranks(model, model.merges), whole, model.sweep)


def _ranked(merges: np.ndarray) -> np.ndarray:
    rank_pairs(pairs := new_pairs(len(merges)), merges.reshape(-1))
    return pairs


def _byte_ranks(model: Model, merges: np.ndarray) -> np.ndarray:
    if len(model.alphabet) > 256 or model.dropped_bytes or model.character_ids is not None:
        return NO_BYTE_RANKS
    byte_of, ranks = np.full(model.size + 1, -1), np.full(1 << 16, NO_RANK, np.int32)
    byte_of[model.byte_ids] = np.arange(256)
    left, right = byte_of.take(merges, mode="clip").T
    chosen = np.flatnonzero((left >= 0) & (right >= 0))
    ranks[right[chosen] << 8 | left[chosen]] = chosen  # of two alike, the later stays
    return ranks


def _whole_words(model: Model) -> words.WordTable:
    """Every token that a piece may be. Added tokens are found before there are pieces."""
    wanted = model.lengths > 0
    wanted[list(model.added_ids)] = False
    ids = np.flatnonzero(wanted)
    text, offsets = model.vocabulary.gather(ids)
    counter = WordCounter()
    counter.add(text, offsets.astype(np.int32), places=ids)
    return counter.table


def replay_tables(model: Model) -> ReplayTables:
    assert model.history is not None
    first, merges, removed = model.history
    size, keys = first + len(merges), merges.view(np.int64).ravel()
    order = keys.argsort(kind="stable")
    again = np.flatnonzero(np.diff(keys[order]) == 0)
    later, earliest = np.full(len(merges), NO_RANK, np.int32), merges.copy()
    later[order[again]], earliest[order[again + 1]] = order[again + 1], NO_RANK - 1  # no token
    times, firsts, parts = np.full(size, NEVER, np.int32), np.zeros(size, np.int32), list[int]()
    for after, token, *own in removed:
        times[token], firsts[token] = 2 * after - 1, len(parts)
        parts += own
    spans = np.ones(size, np.int64)
    add_up(spans, merges.reshape(-1), np.arange(first, size, dtype=np.int32), 1 << 30)
    ids = np.where(times == NEVER, (times == NEVER).cumsum() - 1, ABSENT)
    ranks = Merges(_ranked(earliest), model.results, first), _byte_ranks(model, earliest)
    merging = MergeTables(model.symbols, *ranks, NO_WHOLE_WORDS, False)
    arrays = later, ids, times, spans, firsts, parts
    return ReplayTables(merging, *(np.asarray(one, np.int32) for one in arrays))


def match_tables(model: Model, scored: bool = False) -> MatchTables:
    """Unless it is `scored`, every token costs 1."""
    text, offsets, ends_word = model.vocabulary
    anchored = model.continuing is not None
    begins = model.used & (False if model.continuing is None else ~model.continuing)
    places = np.column_stack([offsets[:-1], offsets[1:]]).ravel()
    marked = np.column_stack([begins, ends_word]).ravel()
    marks = np.tile([START, MARKER], model.size)[marked]
    symbols = np.insert(text.astype(np.int32), places[marked], marks)
    lengths = model.lengths + begins + ends_word
    wanted = model.used.copy()
    wanted[np.setdiff1d(model.added_ids, model.results).astype(int)] = False
    # Of the tokens that have one text, a symbol's counts, or else the lowest ID.
    ids = np.append(np.flatnonzero(wanted)[::-1], np.flatnonzero(model.is_symbol))
    scores = model.scores if scored and model.scores is not None else np.full(model.size, -1.0)
    trie, tokens = trie_of(symbols, lengths.cumsum() - lengths, lengths, scores, ids)
    own = model.symbols
    bytes_only = own._replace(
        byte_ids=np.where(own.byte_ids == ABSENT, own.byte_ids, BYTE_IDS),
        character_ids=own.character_ids[:0],
        marker=ABSENT if own.marker == ABSENT else MARKER,
    )
    return MatchTables(bytes_only, trie, tokens, int(anchored))


_MATCHING = longest.new_match_workspace

SEGMENTERS = {  # by `Model.segmenter`
    "merges": Segmenter(
        merge_tables, encoding.new_merge_workspace, encoding.encode_pieces, encoding.encode_dropping
    ),
    "replay": Segmenter(replay_tables, removals.new_replay_workspace, removals.encode_pieces),
    "longest": Segmenter(match_tables, _MATCHING, longest.encode_pieces),
    "fewest": Segmenter(match_tables, _MATCHING, paths.encode_pieces),
    "likeliest": Segmenter(partial(match_tables, scored=True), _MATCHING, paths.encode_pieces),
}
