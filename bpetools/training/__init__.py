"""Training a tokenizer on a corpus. Each algorithm has its own file; start with `bpe.py`."""

from typing import Any

from bpetools.corpus.corpus import Corpus
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training import bpe, parity, picky, scaffold, superbpe, unigram, wordpiece  # noqa: F401 (each registers itself)
from bpetools.training.algorithms import Algorithm
from bpetools.training.convex import convex, convex_parity  # noqa: F401


def train(
    corpus: Corpus,
    vocab_size: int | str | None = None,
    *,
    num_merges: int | str | None = None,
    algorithm: str = "bpe",
    **options: Any,
) -> Tokenizer:
    """Learn merges until there are `vocab_size` tokens in all, or `num_merges` merges.

    If the pairs run out first, a `BpeToolsWarning` gives the size reached. `options` are passed to
    the algorithm: see docs/tokenizers.md or `bpetools train --help`. Every algorithm that merges
    pairs takes these:

    min_frequency: a pair is merged only if it occurs at least this often (default: 2).
    tie_break: `lowest_id`, `lexicographic` or `huggingface`.
    max_token_length: the maximum number of symbols (bytes, or characters) in a token.
    whole_characters: no token holds parts of two characters.
    reserve_numbers: every string of up to this many ASCII digits is one token.

    >>> corpus = bpetools.Corpus.from_counts({"hug": 3, "pug": 2})
    >>> tokenizer = bpetools.train(corpus, num_merges=2)
    >>> tokenizer.tokens()[256:], tokenizer.counts.tolist()
    ([b'ug', b'hug'], [5, 3])
    """
    trainer = Algorithm.named(algorithm)
    size = trainer.size_wanted(corpus, vocab_size, num_merges)
    return trainer.train(corpus, size, options)
