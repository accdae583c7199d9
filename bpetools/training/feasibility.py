"""Rejecting settings that no text could be trained with, before any text is read."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.training.constraints import check_reserved
from bpetools.training.continuation import check_continuable
from bpetools.training.job import check_bytes
from bpetools.training.learner import MergeRules
from bpetools.training.superbpe import check_no_end_of_word
from bpetools.training.wordpiece import check_wordpiece_size

_WITHOUT_MERGES = ("unigram", "wordpiece", "convex", "convex-parity")  # and with a byte alphabet


def check_feasible(
    algorithm: str,
    options: Mapping[str, Any],
    splitting: Pretokenizer,
    alphabet: Alphabet,
    vocab_size: int,
    segmenter: str | None = None,
    extends: bool = False,
) -> None:
    """Make the checks that training would make.

    The characters of a `chars` alphabet are not known yet, so they are not counted.
    """
    names = (rule.name for rule in fields(MergeRules))
    rules = MergeRules(**{name: options[name] for name in names if options.get(name) is not None})
    if extends:
        check_continuable(rules)
        return
    fixed_tokens = len(alphabet) + len(splitting.added)
    if algorithm in _WITHOUT_MERGES:
        check_bytes(alphabet, algorithm)
        if segmenter == "merges":
            raise BpeToolsError(f'{algorithm} has no merges: its usual segmenter is "own"')
    if algorithm == "superbpe":
        check_no_end_of_word(alphabet)
    if algorithm == "wordpiece":
        fixed_tokens += 256  # each byte is also a continuing token
        check_wordpiece_size(vocab_size, fixed_tokens)
    if vocab_size < fixed_tokens:
        raise BpeToolsError(
            f"vocab_size {vocab_size} is too small: the alphabet and special tokens "
            f"need {fixed_tokens}"
        )
    check_reserved(
        splitting, rules.reserve_numbers, rules.max_token_length, vocab_size - fixed_tokens
    )
