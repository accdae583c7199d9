"""What typos, case, Unicode form and lost accents cost."""

from collections.abc import Iterator

from bpetools.metrics.core.columns import Row
from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell
from bpetools.report.findings.standings import value_cell
from bpetools.report.view import View
from bpetools.tokenizer.display import printable


def robustness(view: View) -> Iterator[Finding]:
    """The sentence has the worst case under the leader. The table is over all the texts."""
    rows = [
        row
        for row in view.rows_of("robustness", view.leader)
        if row["ratio"] is not None
        and not row["lossy"]
        and view.language_of(row["text"]) not in view.suspects
    ]
    if not rows:
        return
    worst = max(rows, key=lambda row: row["ratio"])
    sentence = (
        f"Under {view.leader}, the change that costs most is “{worst['change']}”: "
        f"{view.text_label(worst['text'])} then needs {worst['ratio']:.2f} times the tokens."
    )
    yield Finding("Robustness", Prominence.ASKED, sentence, _table(view), list(_example(worst)))


def _table(view: View) -> FindingTable:
    """The tokenizer whose worst change costs least comes first."""
    figures = [
        figure
        for figure in view.ranked_figures
        if figure.measure.name == "robustness_ratio"
        and any(value_cell(view, name, figure).text for name in view.finalists)
    ]
    rows, apart = [], []
    for name in view.finalists:
        row = [TableCell(name)]
        for figure in figures:
            mark = "lossy" if view.estimator.is_lossy(name, figure) else ""
            row.append(value_cell(view, name, figure)._replace(mark=mark))
        if any(cell.mark for cell in row):
            apart.append(row)
        else:
            rows.append(row)
    rows.sort(key=lambda row: max(cell.value or 0 for cell in row))
    headings = ["Tokenizer", *(str(figure.part) for figure in figures)]
    return FindingTable("Tokens after a change over those before, all texts", headings, rows, apart)


def _example(row: Row) -> Iterator[str]:
    if row["example"] is not None:
        before, after = printable(row["example"]), printable(row["changed_example"])
        yield (
            f"For example, “{before}” has {row['example_tokens']:,} tokens, and “{after}” has "
            f"{row['changed_example_tokens']:,}."
        )
