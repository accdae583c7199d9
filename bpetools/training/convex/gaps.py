"""What it takes to compare a tokenizer with a lower bound."""

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.tokenizer.tokenizer import Tokenizer


def check_comparable(tokenizer: object, splitting: Pretokenizer) -> None:
    """Raise an error unless a bound for text that is split like this applies to the tokenizer."""
    if not isinstance(tokenizer, Tokenizer):
        raise BpeToolsError(
            f"a gap needs a Tokenizer from bpetools.load or bpetools.train, not {tokenizer!r:.80}"
        )
    differences = splitting.without_special().differences_from(
        tokenizer.splitting.without_special()
    )
    if differences:
        raise BpeToolsError(
            "the bound holds only for tokenizers that split text as its corpus does, and this one "
            f"differs: {differences}"
        )


def comparable_size(tokenizer: Tokenizer, splitting: Pretokenizer) -> int:
    """The smallest size whose bound holds for a tokenizer. Only tokens of several bytes count."""
    model = tokenizer._model
    texts = model.vocabulary.tokens()
    only_added = np.setdiff1d(model.added_ids, model.results)
    multi_byte = np.setdiff1d(np.flatnonzero(model.lengths > 1), only_added)
    return 256 + len(splitting.added) + len({texts[token] for token in multi_byte.tolist()})


def tokens_on(tokenizer: Tokenizer, corpus: Corpus) -> float:
    """The corpus's length in tokens. A tokenizer that drops some of its bytes is refused."""
    dropped = np.frombuffer(tokenizer._model.dropped_bytes, np.uint8)
    if len(dropped) and np.isin(dropped, corpus.words.text[: corpus.words.bounds[-1]]).any():
        raise BpeToolsError(
            "this tokenizer drops bytes that are in the text, so its tokens cannot be compared "
            "with a bound on encoding all of it"
        )
    return int(tokenizer.count_tokens(corpus).sum()) / corpus.scale
