"""What less training text costs."""

from collections.abc import Iterator

from bpetools.report.findings.finding import (
    Finding,
    FindingTable,
    Prominence,
    TableCell,
    number,
    percent,
)
from bpetools.report.view import View


def text_budget(view: View) -> Iterator[Finding]:
    rows = [
        row
        for name in view.finalists
        for row in view.rows_of("budgets", name)
        if row["token_ratio"] is not None
    ]
    smaller = [row for row in rows if row["compared_with"] != row["tokenizer"]]
    if not smaller:
        return
    least = min(smaller, key=lambda row: (row["budget"], -row["token_ratio"]))
    extra = least["token_ratio"] - 1
    sentence = (
        f"With the least training text, {least['tokenizer']} needs {percent(abs(extra))} "
        f"{'more' if extra >= 0 else 'fewer'} tokens than {least['compared_with']}, which has the "
        "most."
    )
    cells = [
        [
            TableCell(row["tokenizer"]),
            number(row["budget"], ","),
            TableCell(percent(row["token_ratio"] - 1, "+"), row["token_ratio"] - 1),
            number(row["jaccard"], ".3f"),
        ]
        for row in sorted(rows, key=lambda row: row["token_ratio"])
    ]
    headings = ["Tokenizer", "Training bytes", "Tokens", "Jaccard"]
    table = FindingTable("Against the same tokenizer at the largest budget", headings, cells)
    notes = ["The Jaccard index is the entries that both have, over those of either."]
    yield Finding("Text budget", Prominence.ASKED, sentence, table, notes)
