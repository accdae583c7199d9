"""Adding tokens to a finished tokenizer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.model.edits import with_added
from bpetools.model.model import check_size
from bpetools.notices import warn
from bpetools.pretokenize.patterns import KEEPING_MARKS
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.scripts import starts_with_mark
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer, on_our_kernels
from bpetools.tokenizer.usage import check_split
from bpetools.training.adaptable import adaptable
from bpetools.training.algorithms import Algorithm

FLOOR = "pattern floor"  # a kind of notice, which is stored in results

# The notice is raised if at least this share of a source's pieces start at a combining mark,
_MIN_MARK_SHARE = 0.02
# and if those pieces are already so short that more merges can gain little.
_MAX_TOKENS_PER_PIECE = 2


def extend(
    base: Tokenizer,
    corpus: Corpus,
    add: int | str | None = None,
    *,
    vocab_size: int | str | None = None,
    algorithm: str = "bpe",
    **options: Any,
) -> Tokenizer:
    """Continue training a tokenizer, until it has `add` new tokens or `vocab_size` tokens in all.

    Every old token keeps its ID. Count the corpus with `like=base`. If the corpus also sets
    `pretokenizer`, `digits` or new `special_tokens`, the extended tokenizer uses those.
    `algorithm` and `options` are as for `train`.

    >>> corpus = bpetools.Corpus.from_counts({"mugs": 2}, like=tokenizer)
    >>> extend(tokenizer, corpus, add=2).tokens()[256:]
    [b'ug', b'hug', b'mug', b'mugs']
    """
    trainer = Algorithm.named(algorithm)
    base_size = on_our_kernels(base, "extending").vocab_size
    if (add is None) == (vocab_size is None):
        raise BpeToolsError("give either add or vocab_size")
    if add is not None:
        size = base_size + check_count("add", add, 0)
    else:
        size = check_count("vocab_size", vocab_size, 1)
    if size < base_size:
        raise BpeToolsError(
            f"vocab_size {size:,} is below the base's {base_size:,}: prune it instead"
        )
    check_size(size)
    start = with_splitting(base, _requested_splitting(base, corpus))
    if size < start.vocab_size:
        special = len(start.splitting.added) - len(base.splitting.added)
        characters = start.vocab_size - base_size - special
        needs = []
        if special:
            needs.append(f"the corpus's {special} new special tokens")
        if characters:
            needs.append(f"the {characters} characters that the base's pieces lack")
        raise BpeToolsError(f"{' and '.join(needs)} are more than the {size - base_size} to add")
    extended = trainer.train(corpus, size, options, start)
    if message := mark_split_warning(extended, shares_split_at_marks(extended, corpus)):
        warn("", message, FLOOR)
    return extended


def _requested_splitting(base: Tokenizer, corpus: Corpus) -> Pretokenizer:
    """The pre-tokenizer of the extended tokenizer.

    A new pattern changes the tokens of every text, so it must not come about by accident. It is
    accepted only from a corpus that was counted with `like=base` and an explicit override.
    """
    splitting = base.splitting
    if isinstance(corpus, Corpus) and corpus.like and corpus.like.splits_as(splitting):
        counted = corpus.splitting
        splitting = replace(splitting, patterns=counted.patterns, digits=counted.digits)
        if counted.added != corpus.like.added:
            splitting = replace(splitting, added=counted.added)
    check_split(corpus, splitting)
    return splitting


def with_splitting(base: Tokenizer, splitting: Pretokenizer) -> Tokenizer:
    """The base with the pattern, the digit policy and any new special tokens of `splitting`."""
    base = adaptable(base)
    base._model.check_merges("adapting")
    model = with_added(base._model, splitting.added)
    updated = replace(model.pretokenizer, patterns=splitting.patterns, digits=splitting.digits)
    if updated == base.splitting:
        return base
    return Tokenizer(replace(model, pretokenizer=updated))


def shares_split_at_marks(tokenizer: Tokenizer, corpus: Corpus) -> dict[str, float]:
    """The sources whose words the pre-tokenizer, not a lack of merges, keeps split.

    Each has the share of its pieces that start at a combining mark.
    """
    if KEEPING_MARKS.keys().isdisjoint(tokenizer.splitting.patterns):
        return {}
    sources = corpus.sources or {"the corpus": corpus}
    shares = {name: _share_split_at_marks(tokenizer, source) for name, source in sources.items()}
    return {name: share for name, share in shares.items() if share}


def mark_split_warning(tokenizer: Tokenizer, shares: Mapping[str, float]) -> str | None:
    """The warning about the sources that `shares_split_at_marks` gives, if there are any."""
    if not shares:
        return None
    patterns = [name for name in tokenizer.splitting.patterns if name in KEEPING_MARKS]
    affected = [f"{share:.0%} of the pieces of {name}" for name, share in shares.items()]
    return (
        f"the pre-tokenizer {patterns[0]} splits words at combining marks, so more merges cannot "
        f"shorten them: {' and '.join(affected)} start at a mark. The pre-tokenizer "
        f"{KEEPING_MARKS[patterns[0]]} keeps such words whole"
    )


def _share_split_at_marks(tokenizer: Tokenizer, corpus: Corpus) -> float:
    """The share of the pieces that start at a combining mark, or 0 if it needs no warning."""
    words = corpus.words
    marked = words.select(np.flatnonzero(starts_with_mark(words.text, words.bounds[:-1])))
    marked_pieces = int(marked.weights.sum())
    all_pieces = max(int(words.weights.sum()), 1)
    if marked_pieces < _MIN_MARK_SHARE * all_pieces:
        return 0.0
    if tokenizer.count_words(marked).sum() > _MAX_TOKENS_PER_PIECE * marked_pieces:
        return 0.0
    return marked_pieces / all_pieces
