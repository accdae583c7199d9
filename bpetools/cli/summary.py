"""What is printed when a study ends: the answer, what was asked for, and where the rest is."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence

from bpetools.cli.finding_tables import show_finding_table
from bpetools.cli.terminal import display_path, printed_warnings, show, show_prose
from bpetools.report.findings import Finding, Prominence, caveats, findings, method_notes
from bpetools.report.results import Results

_MOST_WARNINGS = 8


def summarize(results: Results) -> None:
    view = results.view()
    all_findings = findings(view)
    count = len(results.table("tokenizers"))
    noun = "tokenizer" if count == 1 else "tokenizers"
    show(f"{results.manifest['title']}: {count:,} {noun}\n", "bold")

    leading = (Prominence.ANSWER, Prominence.SENTENCE)
    sentences = [finding.sentence for finding in all_findings if finding.prominence in leading]
    for sentence in [*sentences, *caveats(view)]:
        show_prose(sentence, bullet="- ")
    show()

    for finding in all_findings:
        if finding.prominence == Prominence.ASKED:
            show_prose(f"{finding.sentence}\n")
        if finding.prominence in (Prominence.ANSWER, Prominence.ASKED):
            _show_table(finding, view.always_shown)

    for note in method_notes(view):
        show_prose(note)
    _show_warnings(results)
    _show_whereabouts(results, all_findings)


def _show_table(finding: Finding, always_shown: Collection[str]) -> None:
    table = finding.table.shortened(always_shown)
    show_finding_table(table)
    if notes := " ".join([table.note, *finding.notes]).strip():
        show_prose(notes, "dim")
    show()


def _show_warnings(results: Results) -> None:
    """Those not printed yet. Each kind gets a turn, so that many of one do not hide another."""
    by_kind = defaultdict(list)
    for row in results.table("warnings").to_pylist():
        if row["message"] not in printed_warnings:
            by_kind[row["kind"]].append(row["message"])
    turns = itertools.zip_longest(*by_kind.values())
    messages = [message for turn in turns for message in turn if message]
    most = max(_MOST_WARNINGS, len(by_kind))
    for message in itertools.chain(*by_kind.values()):
        if message in messages[:most]:
            show_prose(f"Warning: {message}.", "yellow")
    if len(messages) > most:
        show(f"{len(messages) - most} more warnings are in warnings.parquet.", "yellow")


def _show_whereabouts(results: Results, all_findings: Sequence[Finding]) -> None:
    folder = display_path(str(results.folder))
    topics = [
        finding.topic.lower() for finding in all_findings if finding.prominence == Prominence.REPORT
    ]
    if topics:
        show_prose(f"Left to the report: {', '.join(topics)}.")
    show(f"Tables and tokenizers: {folder}")
    report = results.folder / "report.html"
    if not report.exists():
        show(f"To write the report: bpetools report {folder}")
        return
    if len(results.table("seeds")):
        summary = display_path(str(results.folder / "tables" / "summary.tex"))
        show(f"Each recipe's mean and spread: {summary}, .md and .csv")
    show(f"Report: {display_path(str(report))}")
