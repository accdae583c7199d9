"""A study's findings, for the terminal, a notebook and the page. Each topic has a file.

No tokenizer is ranked on text that it loses, and a baseline is ranked like any other.
"""

from bpetools.report.findings.caveats import caveats, method_notes
from bpetools.report.findings.digits import digits
from bpetools.report.findings.fairness import fairest, premiums
from bpetools.report.findings.fewest_tokens import fewest_tokens
from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell
from bpetools.report.findings.lower_bound import lower_bound
from bpetools.report.findings.measures import declared_measures
from bpetools.report.findings.other_sets import other_sets
from bpetools.report.findings.ownership import ownership
from bpetools.report.findings.robustness import robustness
from bpetools.report.findings.text_budget import text_budget
from bpetools.report.findings.text_by_text import text_by_text
from bpetools.report.findings.vocabulary_size import vocabulary_size
from bpetools.report.view import View

__all__ = [
    "Finding",
    "FindingTable",
    "Prominence",
    "TableCell",
    "caveats",
    "findings",
    "method_notes",
]

_TOPICS = (
    fewest_tokens, text_by_text, fairest, premiums, other_sets, declared_measures, robustness,
    lower_bound, text_budget, vocabulary_size, ownership, digits,
)  # fmt: skip


def findings(view: View) -> list[Finding]:
    """Those that apply to the study, with the most useful first."""
    return [finding for topic in _TOPICS for finding in topic(view)]
