"""Which tokenizer needs the fewest tokens, with every text's count."""

from collections.abc import Iterator, Sequence

from bpetools.metrics.core.ranking import UNTESTED
from bpetools.report.findings.finding import (
    Finding,
    FindingTable,
    Prominence,
    TableCell,
    listed,
    number,
)
from bpetools.report.findings.standings import lead_clause
from bpetools.report.findings.token_gaps import (
    MARKS,
    CountedText,
    contenders,
    counted_texts,
    gap_cell,
    more_or_fewer,
)
from bpetools.report.view import View

_AGAINST_BEST, _AGAINST_BASE = "vs best", "vs base"


def fewest_tokens(view: View) -> Iterator[Finding]:
    texts = counted_texts(view)
    if texts:
        table = _table(view, texts)
        notes = [*_key(view, table), *_left_out(view, texts)]
        yield Finding("Fewest tokens", Prominence.ANSWER, _sentence(view, texts[0]), table, notes)


def _base_on(view: View, text: CountedText) -> str | None:
    """The baseline that the user chose. Nothing is compared with it on a text that it loses."""
    name = view.chosen_baseline
    return name if name and view.rankings.rankable(text.figure, [name]) else None


def _sentence(view: View, text: CountedText) -> str:
    ranking = view.rankings.ranking(text.figure, contenders(view))
    if not ranking:
        return f"No tokenizer can be ranked on {text.label}, because each loses part of the text."
    leader = ranking[0]
    opening, amount = f"On {text.label}, {leader.tokenizer} needs", f"{leader.value:,.0f}"
    if len(ranking) == 1:
        return f"{opening} {amount} tokens."
    if base := _base_on(view, text):
        place = view.rankings.against(text.figure, leader.tokenizer, base)
        if place.gap:
            amount += f", or {more_or_fewer(place)} than {base}"
    clause = lead_clause(ranking, lambda place: f"needs {more_or_fewer(place)}")
    return f"{opening} the fewest tokens ({amount}){clause}."


def _table(view: View, texts: Sequence[CountedText]) -> FindingTable:
    """For each text, a column of tokens and one of gaps."""
    names = contenders(view)
    headings, gap_columns = ["Tokenizer"], []
    rows = {name: [TableCell(name)] for name in [*names, view.chosen_baseline] if name}
    for text in texts:
        headings.append(text.heading)
        for name, row in rows.items():
            row.append(number(view.estimator.estimate(name, text.figure).value, ",.0f"))
        base, best = _base_on(view, text), view.rankings.leader(text.figure, names)
        if len(rows) > 1 or best is None:
            gap_columns.append(len(headings))
            headings.append(_AGAINST_BASE if base else _AGAINST_BEST)
            for name, row in rows.items():
                role = "base" if base else "best"
                row.append(gap_cell(view, text.figure, name, base or best, role))
    ranked = view.rankings.rankable(texts[0].figure, rows)
    apart = [row for name, row in rows.items() if name not in ranked]
    return FindingTable("Tokens", headings, [rows[name] for name in ranked], apart, gap_columns)


def _key(view: View, table: FindingTable) -> Iterator[str]:
    """How to read the gaps."""
    cells = [row[column] for row in (*table.rows, *table.apart) for column in table.paired_columns]
    gaps = [cell for cell in cells if cell.value or cell.mark]
    if not gaps:
        return
    if _AGAINST_BASE in table.headings:
        yield f"The base is {view.chosen_baseline}."
    marks = {cell.mark for cell in gaps}
    if marks != {MARKS[UNTESTED]}:
        exceptions = " or ".join(f"“{mark}”" for mark in MARKS.values() if mark in marks)
        subject = f"A gap that is not marked {exceptions}" if exceptions else "Every gap"
        yield f"{subject} is statistically significant at the 5% level."
    if MARKS[UNTESTED] in marks and view.text_sets.training_texts:
        yield "A gap on training text cannot be tested."
    elif MARKS[UNTESTED] in marks:
        yield "A gap can be tested only on a text with several lines or documents."


def _left_out(view: View, texts: Sequence[CountedText]) -> Iterator[str]:
    left_out = []
    if len(contenders(view)) < len(view.estimator.recipes):
        left_out.append("the smaller sizes of each run")
    shown = {view.language_of(text.figure.text) for text in texts}.intersection(view.languages)
    if not shown and view.languages:
        left_out.append("each language's own tokens")
    elif others := [code for code in view.languages if code not in shown]:
        left_out.append(listed(list(view.short_names(others).values())))
    if left_out:
        yield f"This table leaves out {', and '.join(left_out)}."
