"""The fewest tokens that any vocabulary of one size can give on a corpus. See docs/bound.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import read_only
from bpetools.errors import BpeToolsError, suggestion
from bpetools.notices import warn
from bpetools.threads import using_threads
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.convex.balance import Balance
from bpetools.training.convex.certificate import Certificate
from bpetools.training.convex.gaps import check_comparable, comparable_size, tokens_on
from bpetools.training.convex.priced_words import (
    MAX_LONG_SHARE,
    PricedWords,
    long_share,
    long_words_note,
)
from bpetools.training.convex.solver import Solver, solved_at_once
from bpetools.training.convex.vocabularies import bpe_tokens
from bpetools.training.job import check_bytes, size_wanted


@dataclass(frozen=True, eq=False, repr=False)
class LowerBound:
    """What `lower_bound` proves.

    tokens: no vocabulary of this size encodes the corpus in fewer. With `content`, none gives every
        source fewer for one unit of content.
    prices: the certificate, with a number for each item of `corpus.ids`.
    source_weights: with `content`, the rest of the certificate. They add up to 1.
    """

    tokens: float
    prices: np.ndarray
    corpus: Corpus
    vocab_size: int
    content: dict[str, float] | None = None
    source_weights: dict[str, float] | None = None

    def gap(self, tokenizer: Tokenizer) -> float:
        """How far a tokenizer is above the bound: 0.05 means that it needs 5% more tokens.

        It must split text as the corpus does, and must not be larger than `vocab_size`.

        >>> corpus = bpetools.Corpus.from_counts({"hug": 3, "pug": 2})
        >>> round(lower_bound(corpus, 257).gap(bpetools.train(corpus, 257)), 2)
        0.11
        """
        check_comparable(tokenizer, self.corpus.splitting)
        size = comparable_size(tokenizer, self.corpus.splitting)
        if size > self.vocab_size:
            raise BpeToolsError(
                f"the bound is for {self.vocab_size:,} tokens, and this tokenizer is larger: give "
                f"lower_bound the vocab_size {size}"
            )
        if self.content is None:
            tokens = tokens_on(tokenizer, self.corpus)
        else:
            tokens = max(
                tokens_on(tokenizer, source) / self.content[name]
                for name, source in self.corpus.sources.items()
            )
        return tokens / self.tokens - 1

    def __repr__(self) -> str:
        what = "tokens" if self.content is None else "tokens a unit in the worst source"
        return f"<LowerBound: at least {self.tokens:,.1f} {what}, at size {self.vocab_size:,}>"


def lower_bound(
    corpus: Corpus,
    vocab_size: int | str,
    *,
    content: Mapping[str, float] | None = None,
    threads: int | None = None,
) -> LowerBound:
    """Prove how few tokens a vocabulary of `vocab_size` can give on a corpus, by any segmenter.

    The bound is for this text and this pre-tokenizer. It is the dual of the linear program of
    Tempus et al. (2026), and is rounded down, so it is never too high.

    content: for a mix, how much content each source holds, in any one unit. The bound is then on
        the tokens for one unit in the most expensive source. The mix's shares do not matter.

    >>> lower_bound(bpetools.Corpus.from_counts({"hug": 3, "pug": 2}), 257)
    <LowerBound: at least 9.0 tokens, at size 257>
    """
    vocab_size = size_wanted(corpus, vocab_size, None)
    check_boundable(corpus)
    with using_threads(threads):
        if content is None:
            certificate = _prove(corpus, vocab_size, corpus, None)
            tokens = certificate.tokens / corpus.scale
            return LowerBound(tokens, read_only(certificate.prices()), corpus, vocab_size)

        amounts = _checked_content(corpus, content)
        sources = corpus.sources
        factors = [1 / (source.scale * amounts[name]) for name, source in sources.items()]
        balance = Balance(corpus.words, [source.words for source in sources.values()], factors)
        shares = {name: source.size / amounts[name] for name, source in sources.items()}
        certificate = _prove(corpus, vocab_size, Corpus.mix(sources, shares=shares), balance)
    assert certificate.importances is not None
    source_weights = dict(zip(sources, certificate.importances.tolist(), strict=True))
    prices = read_only(certificate.prices())
    return LowerBound(certificate.tokens, prices, corpus, vocab_size, amounts, source_weights)


def _prove(corpus: Corpus, vocab_size: int, first: Corpus, balance: Balance | None) -> Certificate:
    """The solver starts from BPE's vocabulary for the corpus `first`."""
    priced = PricedWords(corpus.words)
    slots = vocab_size - corpus.fixed_tokens
    weights = balance.word_weights() if balance else corpus.weights.astype(np.float64)
    solution = solved_at_once(priced, weights, slots)
    if solution is None:
        return Solver(priced, weights, slots, bpe_tokens(first, vocab_size)).prove(balance)
    certificate, _ = solution
    if balance is None:
        return certificate
    # Here the sources do not compete for slots, so the most expensive one alone gives the bound.
    word_tokens = np.add.reduceat(certificate.prices(), corpus.words.bounds[:-1])
    balance.focus_on(int(balance.costs(word_tokens).argmax()))
    solution = solved_at_once(priced, balance.word_weights(), slots)
    assert solution is not None
    return solution[0]._replace(importances=balance.importances)


def check_boundable(corpus: Corpus) -> None:
    """Raise an error if a corpus has no useful bound, and warn if its bound will be weak."""
    check_bytes(corpus.alphabet, "the lower bound")
    if not len(corpus):
        raise BpeToolsError("the corpus is empty, so there is nothing to bound")
    share = long_share(corpus.words)
    if note := long_words_note(share):
        if share > MAX_LONG_SHARE:
            raise BpeToolsError(note)
        warn("", note, "lower bound")


def _checked_content(mix: Corpus, content: Mapping[str, float]) -> dict[str, float]:
    if not mix.sources or not isinstance(content, Mapping):
        raise BpeToolsError(
            "content needs a corpus made by Corpus.mix, and an amount for each of its sources, as "
            'in {"eng_Latn": 1.0, "hin_Deva": 0.8}'
        )
    for name, amount in content.items():
        if name not in mix.sources:
            raise BpeToolsError(f'content: unknown source "{name}"{suggestion(name, mix.sources)}')
        if isinstance(amount, bool) or not isinstance(amount, Real) or not 0 < amount < math.inf:
            raise BpeToolsError(f'content: "{name}" must have a number above 0, not {amount!r}')
    if missing := [name for name in mix.sources if name not in content]:
        raise BpeToolsError(
            f'content: "{missing[0]}" has no amount. Give it one, or leave it out of the mix'
        )
    return {name: float(content[name]) for name in mix.sources}
