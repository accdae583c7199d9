"""Figures about any tokenizer, as plain functions. docs/metrics.md defines each."""

from bpetools.metrics.auditing import audit
from bpetools.metrics.numbers import digit_forms, digits
from bpetools.metrics.premiums import difference, fairness, gini, inflation
from bpetools.metrics.sequence import curve, length, rare_tokens, renyi_efficiency

__all__ = [
    "audit",
    "curve",
    "difference",
    "digit_forms",
    "digits",
    "fairness",
    "gini",
    "inflation",
    "length",
    "rare_tokens",
    "renyi_efficiency",
]
