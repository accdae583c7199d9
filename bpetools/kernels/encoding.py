"""Pieces to token IDs, through a cache of the words seen so far."""

from typing import NamedTuple

import numpy as np

from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import LANES, copy_lanes, fold, item, put
from bpetools.kernels.merging import (
    SHORT_WORD,
    Merges,
    Workspace,
    merge_long,
    merge_short,
    set_rank,
)
from bpetools.kernels.symbols import Symbols, spell
from bpetools.kernels.words import (
    EXTRA,
    GROUP,
    TAIL,
    VALUE,
    WordTable,
    claim,
    find,
    find_short,
    has_room,
    hash_group,
    hashed,
    key_of,
)

CACHED_BYTES = 512  # a longer piece is unlikely to come again
_INLINE = 3
_LOW_32 = (1 << 32) - 1
_SPREAD = 0x2545F4914F6CDD1D


class Rules(NamedTuple):
    """What turns a piece into tokens. Never written to, so threads share it."""

    symbols: Symbols
    merges: Merges
    whole: WordTable  # pieces that are one token, their EXTRA, whatever the merges would make
    sweep: bool  # see `merge_long`


class Cache(NamedTuple):
    """One thread's memory of words.

    A slot's VALUE and EXTRA hold four int32: the number of tokens, then up to three tokens or else
    the place in `spill` where they all are.
    """

    words: WordTable
    spill: Array  # int32; item 0 is the number of items in use, itself included


def new_spill(size: int) -> Array:
    spill = np.empty(size + LANES, np.int32)
    spill[0] = 1
    return spill


@inline
def _merge(rules: Rules, work: Workspace, count: int, dropout: float, seed: int) -> int:
    if 0 < count <= SHORT_WORD and not rules.sweep and not dropout:
        return merge_short(rules.merges, work.tokens, work.ranks, count)
    return merge_long(rules.merges, work, count, rules.sweep, dropout, seed)


@inline
def _tokenize(
    rules: Rules, work: Workspace, text: Array, start: int, end: int, dropout: float, seed: int
) -> int:
    """Leave a piece's tokens in the workspace, and return their number."""
    if len(rules.whole.slots) and not dropout:
        slot = find(rules.whole, key_of(rules.whole.slots, text, start, end), text, start, end)
        if item(rules.whole.slots, slot + TAIL):
            put(work.tokens, 0, item(rules.whole.slots, slot + EXTRA))
            return 1
    count = spell(rules.symbols, text, start, end, work.tokens, 0)
    return _merge(rules, work, count, dropout, seed)


@inline
def _copy(target: Array, to: int, source: Array, at: int, count: int) -> None:
    """Copy whole vectors, so up to LANES - 1 items too many."""
    stop = at + count
    while at < stop:
        copy_lanes(target, to, source, at)
        to, at = to + LANES, at + LANES


@inline
def _remember(cache: Cache, slot: int, tokens: Array, count: int) -> None:
    first = item(tokens, 0)
    if count > _INLINE:
        first = item(cache.spill, 0)
        _copy(cache.spill, first, tokens, 0, count)
        put(cache.spill, 0, first + count)
    put(cache.words.slots, slot + VALUE, first << 32 | count)
    put(cache.words.slots, slot + EXTRA, item(tokens, 2) << 32 | item(tokens, 1) & _LOW_32)


@inline
def _recall(cache: Cache, slot: int, ids: Array, total: int) -> int:
    """Write a cached word's tokens at `total`, and return their number."""
    value, extra = item(cache.words.slots, slot + VALUE), item(cache.words.slots, slot + EXTRA)
    count = value & _LOW_32
    put(ids, total, value >> 32)
    put(ids, total + 1, extra & _LOW_32 >> 1)
    put(ids, total + 2, extra >> 32)
    if count > _INLINE:
        _copy(ids, total, cache.spill, value >> 32, count)
    return count


@inline
def _recall_run(
    cache: Cache, first: int, piece: int, last: int, ids: Array, ends: Array, total: int
) -> tuple[int, int]:
    """Encode pieces of a group while they are short and cached; return the next, and the total."""
    while piece < last:
        slot = find_short(cache.words, piece - first)
        if slot < 0:
            break
        total += _recall(cache, slot, ids, total)
        piece += 1
        put(ends, piece, total)
    return piece, total


@kernel
def encode_pieces(
    rules: Rules,
    cache: Cache,
    work: Workspace,
    text: Array,
    bounds: Array,
    first: int,
    dropout: float,
    seed: int,
    ids: Array,
    ends: Array,
) -> int:
    """Encode pieces from `first` on, while there is room; return the first one not encoded.

    The tokens of piece i go to `ids[ends[i] : ends[i + 1]]`. Dropout passes the cache by.
    """
    total = item(ends, first)
    while first < len(bounds) - 1:
        last = min(first + GROUP, len(bounds) - 1)
        size = item(bounds, last) - item(bounds, first)
        spilled = item(cache.spill, 0) + size + GROUP + LANES
        if not has_room(cache.words, size) or spilled > len(cache.spill):
            break
        hash_group(cache.words, text, bounds, first, last)
        piece = first
        while True:
            if not dropout:
                piece, total = _recall_run(cache, first, piece, last, ids, ends, total)
            if piece == last:
                break
            start, end = item(bounds, piece), item(bounds, piece + 1)
            key = hashed(cache.words, piece - first)
            slot = find(cache.words, key, text, start, end)
            if item(cache.words.slots, slot + TAIL) and not dropout:
                total += _recall(cache, slot, ids, total)
            elif end - start + 2 * LANES > len(work.tokens):
                return piece
            else:
                stream = fold(seed ^ piece, _SPREAD)
                count = _tokenize(rules, work, text, start, end, dropout, stream)
                _copy(ids, total, work.tokens, 0, count)
                total += count
                if end - start <= CACHED_BYTES and not dropout:
                    claim(cache.words, slot, key, text, start, end)
                    _remember(cache, slot, work.tokens, count)
            piece += 1
            put(ends, piece, total)
        first = last
    return first


@kernel
def recover_merges(
    rules: Rules, work: Workspace, text: Array, offsets: Array, order: Array, parents: Array
) -> None:
    """Find the one pair that can make each token of a rank file, and enter it in `rules`.

    Inside a token that is about to form, merges happen as they would if it stood alone. So, with
    tokens in `order` of length, the shorter ones' merges leave either its two `parents`, or more
    parts: then no merge ever makes it. A token's rank is its ID.
    """
    for token in order:
        start, end = item(offsets, token), item(offsets, token + 1)
        if _tokenize(rules, work, text, start, end, 0.0, 0) == 2:
            set_rank(rules.merges.pairs, item(work.tokens, 0), item(work.tokens, 1), token)
            put(parents, 2 * token, item(work.tokens, 0))
            put(parents, 2 * token + 1, item(work.tokens, 1))
