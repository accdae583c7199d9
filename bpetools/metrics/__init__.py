"""Figures about any tokenizer, as plain functions. docs/metrics.md defines each.

A file answers one question, and registers the tables of a study that hold the answer.
"""

from bpetools.metrics import samples as samples
from bpetools.metrics.auditing import audit
from bpetools.metrics.code import syntax
from bpetools.metrics.differences import difference
from bpetools.metrics.exposure import undertrained
from bpetools.metrics.morphemes import morphology
from bpetools.metrics.numbers import digit_forms, digits
from bpetools.metrics.owners import ownership, token_counts
from bpetools.metrics.premiums import fairness, gini, inflation
from bpetools.metrics.sequence import curve, length, renyi_efficiency
from bpetools.metrics.sharing import shared_vocabulary
from bpetools.metrics.vocabulary import rare_tokens

__all__ = [
    "audit", "curve", "difference", "digit_forms", "digits", "fairness", "gini", "inflation",
    "length", "morphology", "ownership", "rare_tokens", "renyi_efficiency", "shared_vocabulary",
    "syntax", "token_counts", "undertrained",
]  # fmt: skip
