"""How many of a line's tokens a changed copy of it still has."""

from bpetools.kernels.jit import Array, kernel
from bpetools.kernels.machine import item, put


@kernel
def count_kept(
    ids: Array,
    offsets: Array,
    lines: Array,
    changed_ids: Array,
    changed_offsets: Array,
    unmatched: Array,
    kept: Array,
) -> None:
    """Changed line i is a copy of line `lines[i]`. Each of its tokens can match one of that line.

    `unmatched` is zeroed scratch space, with an item for each ID.
    """
    for changed in range(len(lines)):
        line = item(lines, changed)
        for at in range(item(offsets, line), item(offsets, line + 1)):
            put(unmatched, item(ids, at), item(unmatched, item(ids, at)) + 1)
        matches = 0
        for at in range(item(changed_offsets, changed), item(changed_offsets, changed + 1)):
            token = item(changed_ids, at)
            is_match = int(item(unmatched, token) > 0)
            put(unmatched, token, item(unmatched, token) - is_match)
            matches += is_match
        put(kept, changed, matches)
        for at in range(item(offsets, line), item(offsets, line + 1)):
            put(unmatched, item(ids, at), 0)
