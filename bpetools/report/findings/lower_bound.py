"""How far the tokenizers are from the fewest tokens that any vocabulary could give."""

from collections.abc import Iterator

from bpetools.report.bounds import shared_bounds
from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell, number
from bpetools.report.view import View


def lower_bound(view: View) -> Iterator[Finding]:
    """The sentence is about the largest size, and the table goes down from there."""
    cases = [(size, group) for group in shared_bounds(view) for size in group.bounds]
    cases.sort(key=lambda case: -case[0])
    rows = []
    for size, group in cases:
        at_size = [row for run in group.runs.values() for row in run if row["vocab_size"] == size]
        rows += sorted(at_size, key=lambda row: row["gap"])
    if not rows:
        return
    size, group = cases[0]
    sentence = (
        f"No vocabulary of {size:,} entries encodes the training text of {group.label} in fewer "
        f"than {group.bounds[size]:,.0f} tokens, and {rows[0]['tokenizer']} needs "
        f"{rows[0]['gap']:.2%} more."
    )
    cells = [
        [
            TableCell(row["tokenizer"]),
            number(row["training_tokens"], ",.0f"),
            number(row["lower_bound"], ",.0f"),
            number(row["gap"], ".2%"),
        ]
        for row in rows
    ]
    headings = ["Tokenizer", "Training tokens", "Lower bound", "Gap"]
    notes = ["A bound is for this text and this pre-tokenizer."]
    if view.has_seeds:
        notes.append("Each seed has its own sample and bound, and these are their means.")
    table = FindingTable("The gap to the lower bound", headings, cells)
    yield Finding("Lower bound", Prominence.ASKED, sentence, table, notes)
