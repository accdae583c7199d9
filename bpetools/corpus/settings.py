"""From the keywords of a corpus's constructors to its splitting and its alphabet."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.patterns import DEFAULT_PATTERN
from bpetools.pretokenize.pretokenizer import Pretokenizer


def splitting_of(
    usual: Pretokenizer | None,
    pretokenizer: str | None,
    digits: str | None,
    normalizer: str | None,
    special_tokens: Iterable[str],
    prefix_space: bool | None,
) -> Pretokenizer:
    """The `usual` settings or else the defaults, with those that are given in their place."""
    pattern = DEFAULT_PATTERN if pretokenizer is None else pretokenizer
    policy = "pattern" if digits is None else digits
    made = Pretokenizer.of(pattern, policy, normalizer, special_tokens, bool(prefix_space))
    given = {"patterns": pretokenizer, "digits": digits, "normalizers": normalizer}
    given |= {"added": made.added or None, "prefix_space": prefix_space}  # type: ignore[dict-item]
    changes = {name: getattr(made, name) for name, value in given.items() if value is not None}
    return replace(usual, **changes) if usual else made


def alphabet_of(like: Any, kind: str | None, end_of_word: str | None) -> Alphabet:
    usual = like.alphabet if like is not None else Alphabet()
    marker = usual.end_of_word if end_of_word is None else end_of_word
    return Alphabet(usual.kind if kind is None else kind, end_of_word=marker)


def splitting_like(like: Any) -> Pretokenizer | None:
    splitting = getattr(like, "splitting", None)
    if like is not None and splitting is None:
        raise BpeToolsError(
            f"like must be a tokenizer that bpetools.load or bpetools.train gave, or a Corpus, not "
            f"{like!r:.80}"
        )
    return splitting
