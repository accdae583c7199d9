"""Sorting the suffixes of the words, so that the occurrences of any substring are adjacent.

The words are stored end to end as `symbols`: each byte plus 1, and END after each word. A suffix is
named by its position there, and stops at the next END. Its *rank* is its place in sorted order.
"""

from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import item, put

END = 0
SYMBOLS = 257
RANGE_FIELDS = 3  # a range that is still unsorted: its first rank, its end, and its common length

_SMALL_RANGE = 24  # an insertion sort is faster below this size


@inline
def _common_length(symbols: Array, left: int, right: int, known: int) -> int:
    """The length of the common prefix of two suffixes, which is at least `known`."""
    length = known
    while item(symbols, left + length) == item(symbols, right + length) != END:
        length += 1
    return length


@inline
def _insertion_sort(symbols: Array, suffixes: Array, common: Array, depth: int) -> None:
    for unsorted in range(1, len(suffixes)):
        suffix = item(suffixes, unsorted)
        rank = unsorted
        while rank:
            previous = item(suffixes, rank - 1)
            length = _common_length(symbols, previous, suffix, depth)
            if item(symbols, previous + length) <= item(symbols, suffix + length):
                break
            put(suffixes, rank, previous)
            rank -= 1
        put(suffixes, rank, suffix)
    for rank in range(1, len(suffixes)):
        previous, suffix = item(suffixes, rank - 1), item(suffixes, rank)
        put(common, rank, _common_length(symbols, previous, suffix, depth))


@inline
def _sort_by_symbol(symbols: Array, suffixes: Array, depth: int, spare: Array, ends: Array) -> None:
    """A counting sort by the symbol at `depth`. `ends` is left with where each symbol ends."""
    for symbol in range(SYMBOLS):
        put(ends, symbol, 0)
    for rank in range(len(suffixes)):
        suffix = item(suffixes, rank)
        put(spare, rank, suffix)
        symbol = item(symbols, suffix + depth)
        put(ends, symbol, item(ends, symbol) + 1)
    start = 0
    for symbol in range(SYMBOLS):
        size = item(ends, symbol)
        put(ends, symbol, start)
        start += size
    for rank in range(len(suffixes)):
        suffix = item(spare, rank)
        symbol = item(symbols, suffix + depth)
        put(suffixes, item(ends, symbol), suffix)
        put(ends, symbol, item(ends, symbol) + 1)


@inline
def _push(stack: Array, height: int, first: int, end: int, depth: int) -> int:
    put(stack, height, first)
    put(stack, height + 1, end)
    put(stack, height + 2, depth)
    return height + RANGE_FIELDS


@kernel
def sort_suffixes(
    symbols: Array, suffixes: Array, common: Array, spare: Array, ends: Array, stack: Array
) -> None:
    """Sort `suffixes` by a radix sort from the left. Equal suffixes keep their order.

    From rank 1 on, `common` gets the length that each suffix has in common with the one before it.
    `spare` is as long as `suffixes`, `ends` has SYMBOLS items, and `stack` has RANGE_FIELDS items
    for each symbol value at each depth.
    """
    height = _push(stack, 0, 0, len(suffixes), 0)
    while height:
        height -= RANGE_FIELDS
        first, end, depth = item(stack, height), item(stack, height + 1), item(stack, height + 2)
        if end - first < _SMALL_RANGE:
            _insertion_sort(symbols, suffixes[first:end], common[first:end], depth)
            continue
        _sort_by_symbol(symbols, suffixes[first:end], depth, spare, ends)
        group_first = first + item(ends, END)
        for rank in range(first + 1, group_first):  # these suffixes end here, so they are equal
            put(common, rank, depth)
        for symbol in range(END + 1, SYMBOLS):
            group_end = first + item(ends, symbol)
            if first < group_first < group_end:
                put(common, group_first, depth)
            if group_end - group_first > 1:
                height = _push(stack, height, group_first, group_end, depth + 1)
            group_first = group_end


@inline
def _ranks_below(symbols: Array, suffixes: Array, string: Array, or_equal: bool) -> int:
    """How many suffixes sort before a string. With `or_equal`, those that start with it count."""
    low, high = 0, len(suffixes)
    while low < high:
        middle = (low + high) // 2
        suffix = item(suffixes, middle)
        at = 0
        while at < len(string) and item(symbols, suffix + at) == item(string, at) + 1:
            at += 1
        if at == len(string):
            is_below = or_equal
        else:
            is_below = item(symbols, suffix + at) < item(string, at) + 1
        if is_below:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def find_ranks(
    symbols: Array, suffixes: Array, text: Array, offsets: Array, firsts: Array, ends: Array
) -> None:
    """For each string of bytes in `text`, find the range of suffixes that start with it."""
    for number in range(len(firsts)):
        string = text[item(offsets, number) : item(offsets, number + 1)]
        put(firsts, number, _ranks_below(symbols, suffixes, string, False))
        put(ends, number, _ranks_below(symbols, suffixes, string, True))


@kernel
def mark_longest(firsts: Array, ends: Array, longest: Array, shorter: Array) -> None:
    """For each rank, write the last of these ranges that holds it. They are sorted by length.

    So `longest` gets the longest string that starts each suffix, and `shorter` gets each string's
    longest prefix among the strings. Where there is none, both keep what `longest` was filled with.
    """
    for string in range(len(firsts)):
        put(shorter, string, item(longest, item(firsts, string)))
        for rank in range(item(firsts, string), item(ends, string)):
            put(longest, rank, string)
