"""Figures about any tokenizer, as plain functions. docs/metrics.md defines each.

Each table of a study has a file here, which declares its columns and computes its rows. `core/` has
what they share, and `analysis/` the questions that need more than one table.
"""

from bpetools.analysis.audit import audit
from bpetools.metrics import digit_examples as digit_examples
from bpetools.metrics import line_tokens as line_tokens
from bpetools.metrics import parity_merges as parity_merges
from bpetools.metrics import samples as samples
from bpetools.metrics import tokenizers as tokenizers
from bpetools.metrics.arithmetic import arithmetic
from bpetools.metrics.curves import curve
from bpetools.metrics.difference import difference
from bpetools.metrics.digit_forms import digit_forms
from bpetools.metrics.digits import digits
from bpetools.metrics.fairness import fairness, gini
from bpetools.metrics.inflation import inflation
from bpetools.metrics.length import length, renyi_efficiency
from bpetools.metrics.morphology import morphology
from bpetools.metrics.ownership import ownership
from bpetools.metrics.rare_tokens import rare_tokens
from bpetools.metrics.robustness import change_text, robustness
from bpetools.metrics.shared_vocabulary import shared_vocabulary
from bpetools.metrics.syntax import syntax
from bpetools.metrics.text_digits import text_digits
from bpetools.metrics.token_counts import token_counts
from bpetools.metrics.undertrained import undertrained

__all__ = [
    "arithmetic", "audit", "change_text", "curve", "difference", "digit_forms", "digits",
    "fairness", "gini", "inflation", "length", "morphology", "ownership", "rare_tokens",
    "renyi_efficiency", "robustness", "shared_vocabulary", "syntax", "text_digits", "token_counts",
    "undertrained",
]  # fmt: skip
