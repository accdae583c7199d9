"""Which sources the vocabulary serves."""

from collections.abc import Iterator

from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell, number
from bpetools.report.view import View


def ownership(view: View) -> Iterator[Finding]:
    rows = sorted(view.rows_of("ownership", view.leader), key=lambda row: -row["owned_tokens"])
    if len(rows) < 2 or not rows[0]["merged_tokens"]:
        return
    most, fewest = rows[0], rows[-1]
    merged = most["merged_tokens"]
    names = view.short_names(row["source"] for row in rows)
    sentence = (
        f"Of the {merged:,} merged tokens of {view.leader}, {names[most['source']]} owns the most, "
        f"{most['owned_tokens']:,}, and {names[fewest['source']]} the fewest, "
        f"{fewest['owned_tokens']:,}."
    )
    cells = [
        [
            TableCell(names[row["source"]]),
            number(row["owned_tokens"], ","),
            number(row["owned_tokens"] / merged, ".1%"),
        ]
        for row in rows
    ]
    table = FindingTable(f"The tokens of {view.leader}", ["Source", "Owned", "Share"], cells)
    notes = [
        "A source owns a token that occurs almost only in it. "
        f"{most['shared_tokens']:,} tokens are shared, and {most['unused_tokens']:,} are unused."
    ]
    yield Finding("Ownership", Prominence.REPORT, sentence, table, notes)
