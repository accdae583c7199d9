"""IDs back to text."""

from collections.abc import Iterable, Iterator

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.kernels.machine import PADDING
from bpetools.model.model import Model, as_ids

Ids = Iterable[int] | np.ndarray


def checked_ids(model: Model, ids: Ids) -> np.ndarray:
    tokens = as_ids(list(ids) if isinstance(ids, Iterator) else ids, model.size, "ids")
    if tokens.ndim != 1:
        raise BpeToolsError("ids must be one flat sequence of token IDs")
    if not (used := model.used[tokens]).all():
        raise BpeToolsError(f"ids: no token of this vocabulary has the ID {tokens[used.argmin()]}")
    return tokens


def decode_parts(model: Model, parts: Iterable[Ids]) -> Iterator[bytes]:
    """The text of IDs that come some at a time.

    A dummy prefix is taken off where encoding put it: at the start, and after each special token.
    """
    begins = True
    for tokens in (checked_ids(model, ids) for ids in parts):
        padded, offsets = model.vocabulary.gather(tokens)
        text = padded[:-PADDING]
        if model.pretokenizer.dummy_prefix and len(tokens):
            special = np.isin(tokens, list(model.special_ids.values()))
            starts = offsets[:-1][np.append(begins, special[:-1]) & ~special]
            text, begins = np.delete(text, starts[padded[starts] == ord(" ")]), special[-1]
        yield text.tobytes()
