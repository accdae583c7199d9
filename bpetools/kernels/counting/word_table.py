"""A hash table whose keys are words. Word counting and the encoder's cache both use it.

Words are looked up in groups. All the members of a group are hashed, and their slots prefetched,
before the first lookup. The processor then waits for many memory reads at the same time.
"""

from typing import NamedTuple

import numpy as np

from bpetools.kernels.bits import STRAYS
from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import (
    SALT,
    SPREAD,
    fold,
    item,
    load_bytes,
    prefetch,
    put,
    store_bytes,
)

HEAD, TAIL, VALUE, EXTRA, SLOT = range(5)  # the fields of a slot, and their number
WORDS, SPELLED = range(2)  # the counters in `WordTable.used`
GROUP = 512  # the words in a group

SHORT = 15  # the longest word, in bytes, that is its own key
_LENGTH_SHIFT = 56  # a short word's length is the top byte of its TAIL
_LONG = (SHORT + 1) << _LENGTH_SHIFT  # above the TAIL of every short word
_KEY_FIELDS = 3  # in `WordTable.keys`
_LONG_OVERHEAD = 3  # the most elements of `spellings` that a long word needs besides length // 8
# Element n masks the first n - 8 bytes of an integer: none if n <= 8, and all if n >= 16.
_BYTE_MASKS = np.array([0] * 8 + [(1 << 8 * n) - 1 for n in range(8)] + [-1] * 8)
# Where one read gives the address of another, they are prefetched this many words ahead.
_FIRST_READ_AHEAD, _SECOND_READ_AHEAD = 32, 12

Key = tuple[int, int, int]  # a word's head, its tail, and its home slot, where probing starts


class WordTable(NamedTuple):
    """Open addressing with linear probing. A slot is empty if its TAIL is 0.

    A short word is its own key. Its bytes fill HEAD and TAIL, and TAIL's top byte is its length.
    For a long word, HEAD is a hash, and TAIL is `_LONG` plus its index in `spellings`.
    """

    slots: Array  # int64, SLOT fields each; the number of slots is a power of two
    spellings: Array  # int64: for each long word, its length and then its bytes
    used: Array  # int64: the number of WORDS, and the elements of `spellings` in use (SPELLED)
    keys: Array  # int64: the `Key` of each member of the current group
    missed: Array  # int64: the members of the group that need probing


def new_table(capacity: int, spellings_size: int) -> WordTable:
    """An empty table. `capacity` is the number of slots, a power of two."""
    memory = np.zeros((capacity + 1) * SLOT, np.int64)
    skip = -memory.ctypes.data // 8 % SLOT  # aligns the slots, so that none spans two cache lines
    return WordTable(
        slots=memory[skip : skip + capacity * SLOT],
        spellings=np.empty(spellings_size, np.int64),
        used=np.zeros(2, np.int64),
        keys=np.empty(_KEY_FIELDS * GROUP, np.int64),
        missed=np.empty(GROUP + STRAYS, np.int64),
    )


def is_full(table: WordTable) -> bool:
    """Whether another group of words could make the table more than two thirds full."""
    return bool(3 * (table.used[WORDS] + GROUP) > 2 * (len(table.slots) // SLOT))


def with_room(table: WordTable, text_bytes: int, doubling_from: int = 1 << 19) -> WordTable:
    """The table, or a larger copy, with space for a group of words of `text_bytes` in total.

    It grows by a factor of four until it has `doubling_from` slots, and by a factor of two after.
    """
    spelled = int(table.used[SPELLED])
    needed = spelled + text_bytes // 8 + _LONG_OVERHEAD * GROUP
    if needed > len(table.spellings):
        spellings = np.empty(2 * needed, np.int64)
        spellings[:spelled] = table.spellings[:spelled]
        table = table._replace(spellings=spellings)
    if is_full(table):
        capacity = len(table.slots) // SLOT
        growth = 4 if capacity < doubling_from else 2
        slots = new_table(growth * capacity, 0).slots
        _rehash(table.slots, slots)
        table = table._replace(slots=slots)
    return table


@inline
def has_room(table: WordTable, text_bytes: int) -> bool:
    """Whether `with_room`, which kernels cannot call, would leave the table as it is."""
    if 3 * (item(table.used, WORDS) + GROUP) > 2 * (len(table.slots) // SLOT):
        return False
    needed = item(table.used, SPELLED) + text_bytes // 8 + _LONG_OVERHEAD * GROUP
    return needed <= len(table.spellings)


@inline
def _home_slot(slots: Array, head: int, tail: int) -> int:
    return fold(head ^ SALT, tail ^ SPREAD) & (len(slots) - SLOT)


@inline
def _next_slot(slots: Array, slot: int) -> int:
    return (slot + SLOT) & (len(slots) - SLOT)


@inline
def key_of(slots: Array, text: Array, start: int, end: int) -> Key:
    length = end - start
    if length <= SHORT:
        head = load_bytes(text, start, 8) & item(_BYTE_MASKS, length + 8)
        tail = load_bytes(text, start + 8, 8) & item(_BYTE_MASKS, length) | length << _LENGTH_SHIFT
    else:
        head = length
        tail = _LONG
        while start < end:
            head = fold(head ^ load_bytes(text, start, min(end - start, 8)) ^ SALT, SPREAD)
            start += 8
    return head, tail, _home_slot(slots, head, tail)


@inline
def hash_group(table: WordTable, text: Array, bounds: Array, first: int, last: int) -> None:
    """Make the pieces from `first` up to `last` the current group, and prefetch their slots."""
    for piece in range(first, last):
        head, tail, home = key_of(table.slots, text, item(bounds, piece), item(bounds, piece + 1))
        prefetch(table.slots, home)
        at = _KEY_FIELDS * (piece - first)
        put(table.keys, at, head)
        put(table.keys, at + 1, tail)
        put(table.keys, at + 2, home)


@inline
def member_key(table: WordTable, member: int) -> Key:
    """The key of a member of the current group."""
    at = _KEY_FIELDS * member
    return item(table.keys, at), item(table.keys, at + 1), item(table.keys, at + 2)


@inline
def member_slot(table: WordTable, member: int) -> int:
    """A member's home slot, or the slot that `set_member_slot` has given it."""
    return item(table.keys, _KEY_FIELDS * member + 2)


@inline
def set_member_slot(table: WordTable, member: int, slot: int) -> None:
    put(table.keys, _KEY_FIELDS * member + 2, slot)


@inline
def _equals_long_word(spellings: Array, at: int, text: Array, start: int, end: int) -> bool:
    equal = item(spellings, at) == end - start
    while equal and start < end:
        at += 1
        equal = item(spellings, at) == load_bytes(text, start, min(end - start, 8))
        start += 8
    return equal


@inline
def needs_probing(table: WordTable, member: int) -> bool:
    """False if a member of the group is a short word that is in its home slot.

    Nearly every word is. So callers handle those in a tight loop, and the misses afterwards.
    """
    head, tail, slot = member_key(table, member)
    # XOR compares both fields without a branch between them.
    return (item(table.slots, slot + HEAD) ^ head) | (item(table.slots, slot + TAIL) ^ tail) != 0


@inline
def prefetch_probes(table: WordTable, misses: int) -> None:
    """Prefetch the two cache lines after the home slot of each miss, where probing continues."""
    for miss in range(misses):
        home = member_slot(table, item(table.missed, miss))
        prefetch(table.slots, home + 2 * SLOT)
        prefetch(table.slots, home + 4 * SLOT)


@inline
def find(table: WordTable, key: Key, text: Array, start: int, end: int) -> int:
    """The slot that holds a word, or else the empty slot where it belongs."""
    head, tail, slot = key
    while True:
        slot_tail = item(table.slots, slot + TAIL)
        if item(table.slots, slot + HEAD) == head and min(slot_tail, _LONG) == tail:
            if tail != _LONG:
                return slot
            if _equals_long_word(table.spellings, slot_tail - _LONG, text, start, end):
                return slot
        elif not slot_tail:
            return slot
        slot = _next_slot(table.slots, slot)


@inline
def insert(table: WordTable, slot: int, key: Key, text: Array, start: int, end: int) -> None:
    """Put a word in the empty slot that `find` returned."""
    head, tail, _ = key
    if tail == _LONG:
        at = item(table.used, SPELLED) + 1  # never 0, so that a long word always `needs_probing`
        tail += at
        put(table.spellings, at, end - start)
        while start < end:
            at += 1
            put(table.spellings, at, load_bytes(text, start, min(end - start, 8)))
            start += 8
        put(table.used, SPELLED, at + 1)
    put(table.slots, slot + HEAD, head)
    put(table.slots, slot + TAIL, tail)
    put(table.used, WORDS, item(table.used, WORDS) + 1)


@kernel
def _rehash(old_slots: Array, new_slots: Array) -> None:
    for old_slot in range(0, len(old_slots), SLOT):
        tail = item(old_slots, old_slot + TAIL)
        if tail:
            slot = _home_slot(new_slots, item(old_slots, old_slot + HEAD), min(tail, _LONG))
            while item(new_slots, slot + TAIL):
                slot = _next_slot(new_slots, slot)
            for field in range(SLOT):
                put(new_slots, slot + field, item(old_slots, old_slot + field))


@kernel
def count_words(
    table: WordTable,
    text: Array,
    bounds: Array,
    weights: Array,
    positions: Array,
    base_position: int,
    first: int,
) -> int:
    """Count the pieces from `first` on, until the table is full. Return the first one not counted.

    VALUE is the sum of a word's weights. If `weights` is empty, each piece has the weight 1.
    EXTRA is the earliest position where the word was seen. If `positions` is empty, a piece's
    position is `base_position` plus its number. `positions` may only be given with `weights`.
    """
    slots = table.slots
    while first < len(bounds) - 1:
        last = min(first + GROUP, len(bounds) - 1)
        if not has_room(table, item(bounds, last) - item(bounds, first)):
            break
        hash_group(table, text, bounds, first, last)
        misses = 0
        for member in range(last - first):
            if needs_probing(table, member) or len(weights):
                put(table.missed, misses, member)
                misses += 1
            else:
                slot = member_slot(table, member)
                put(slots, slot + VALUE, item(slots, slot + VALUE) + 1)
                position = base_position + first + member
                put(slots, slot + EXTRA, min(item(slots, slot + EXTRA), position))
        prefetch_probes(table, misses)
        for miss in range(misses):
            member = item(table.missed, miss)
            piece = first + member
            start, end = item(bounds, piece), item(bounds, piece + 1)
            key = member_key(table, member)
            slot = find(table, key, text, start, end)
            position = item(positions, piece) if len(positions) else base_position + piece
            if not item(slots, slot + TAIL):
                insert(table, slot, key, text, start, end)
                put(slots, slot + EXTRA, position)
            else:
                put(slots, slot + EXTRA, min(item(slots, slot + EXTRA), position))
            weight = item(weights, piece) if len(weights) else 1
            put(slots, slot + VALUE, item(slots, slot + VALUE) + weight)
        first = last
    return first


@kernel
def list_slots(slots: Array, filled: Array, extras: Array) -> None:
    """Write the filled slots and their EXTRA fields. Both arrays need one spare element."""
    count = 0
    for slot in range(0, len(slots), SLOT):
        put(filled, count, slot)
        put(extras, count, item(slots, slot + EXTRA))
        # An empty slot is overwritten by the next one, which avoids an unpredictable branch.
        count += item(slots, slot + TAIL) != 0


@inline
def _upcoming(chosen: Array, at: int) -> int:
    """`chosen[at]`, or the last element if `at` is past the end."""
    return item(chosen, min(at, len(chosen) - 1))


@kernel
def spell_words(table: WordTable, chosen: Array, text: Array, bounds: Array, values: Array) -> None:
    """Write the words of the `chosen` slots to `text`, with their bounds and VALUE fields."""
    slots, spellings = table.slots, table.spellings
    end = 0
    put(bounds, 0, 0)
    for word in range(len(chosen)):
        prefetch(slots, _upcoming(chosen, word + _FIRST_READ_AHEAD))
        upcoming_tail = item(slots, _upcoming(chosen, word + _SECOND_READ_AHEAD) + TAIL)
        prefetch(spellings, max(upcoming_tail - _LONG, 0))
        slot = item(chosen, word)
        tail = item(slots, slot + TAIL)
        if tail < _LONG:
            store_bytes(text, end, item(slots, slot + HEAD))
            store_bytes(text, end + 8, tail)
            end += tail >> _LENGTH_SHIFT
        else:
            spelling = tail - _LONG
            length = item(spellings, spelling)
            for chunk in range((length + 7) >> 3):
                store_bytes(text, end + 8 * chunk, item(spellings, spelling + 1 + chunk))
            end += length
        put(bounds, word + 1, end)
        put(values, word, item(slots, slot + VALUE))


@kernel
def copy_words(source: Array, bounds: Array, chosen: Array, text: Array) -> None:
    """Concatenate the `chosen` words in `text`. Up to 15 bytes after them may be overwritten."""
    end = 0
    for word in range(len(chosen)):
        prefetch(bounds, _upcoming(chosen, word + _FIRST_READ_AHEAD))
        prefetch(source, item(bounds, _upcoming(chosen, word + _SECOND_READ_AHEAD)))
        start = item(bounds, item(chosen, word))
        length = item(bounds, item(chosen, word) + 1) - start
        for offset in range(0, length, 16):
            store_bytes(text, end + offset, load_bytes(source, start + offset, 8))
            store_bytes(text, end + offset + 8, load_bytes(source, start + offset + 8, 8))
        end += length
