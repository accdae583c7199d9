"""Whether the tokenizer with the fewest tokens in all also has the fewest on each text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from bpetools.metrics.core.ranking import LEADER, TIED
from bpetools.report.findings.finding import (
    Finding,
    FindingTable,
    Prominence,
    TableCell,
    listed,
    number,
)
from bpetools.report.findings.token_gaps import (
    CountedText,
    contenders,
    counted_texts,
    gap_cell,
    more_or_fewer,
    one_language,
)
from bpetools.report.view import View


def text_by_text(view: View) -> Iterator[Finding]:
    """The texts are those of the table of tokens, and the reference language."""
    names = contenders(view)
    texts = counted_texts(view)
    if len(names) < 2 or not texts:
        return
    main, *others = texts
    if view.languages and one_language(view, view.reference) not in texts:
        others.insert(0, one_language(view, view.reference))
    leader = view.rankings.leader(main.figure, names)
    winners = {text: best for text in others if (best := view.rankings.leader(text.figure, names))}
    if not (leader and winners):
        return
    rows = [
        [
            TableCell(text.label),
            TableCell(best),
            number(view.rankings.value(best, text.figure), ",.0f"),
            gap_cell(view, text.figure, leader, best),
        ]
        for text, best in winners.items()
    ]
    headings = ["Text", "Best", "Its tokens", f"{leader} vs best"]
    table = FindingTable("The best on each text", headings, rows)
    yield Finding("Text by text", Prominence.SENTENCE, _sentence(view, leader, winners), table)


def _sentence(view: View, leader: str, winners: Mapping[CountedText, str]) -> str:
    led, tied, lost = [], [], []
    beaten_by = defaultdict(list)
    for text, best in winners.items():
        if not view.rankings.rankable(text.figure, [leader]):
            lost.append(text.label)
            continue
        place = view.rankings.against(text.figure, leader, best)
        if place.standing == LEADER:
            led.append(text.label)
        elif place.standing == TIED:
            tied.append(text.label)
        else:
            beaten_by[best].append(f"{text.label} ({more_or_fewer(place)})")
    if beaten_by:
        rivals = [f"than {best} on {listed(labels)}" for best, labels in beaten_by.items()]
        return f"But {leader} needs more tokens {'; '.join(rivals)}."
    standings = {
        "needs the fewest tokens on": led,
        "is tied for the fewest on": tied,
        "is not ranked, being lossy, on": lost,
    }
    clauses = [f"{verb} {listed(labels)}" for verb, labels in standings.items() if labels]
    return f"Text by text, {leader} {', and '.join(clauses)}."
