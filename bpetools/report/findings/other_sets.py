"""Whether the ranking on the main parallel text holds on the other parallel sets."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import BEHIND, Rankings, Scope
from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell, number
from bpetools.report.set_tables import MAIN_SET
from bpetools.report.view import View

_MOST_COMPARED = 30  # tokenizers, whose every pair is tested


class _Retest(NamedTuple):
    """What becomes of the main set's significant gaps on another set."""

    gaps: int
    confirmed: int
    reversed_pairs: list[tuple[str, str]]  # each is the better and the worse on the main set

    @property
    def verdict(self) -> str:
        if not self.gaps:
            return "has no significant gap to test"
        if self.confirmed == self.gaps:
            return "holds"
        return "does not hold" if self.reversed_pairs else "is neither confirmed nor reversed"

    def details(self, subject: str) -> Iterator[str]:
        if self.confirmed < self.gaps:
            outcomes = {"confirmed": self.confirmed, "reversed": len(self.reversed_pairs)}
            outcomes["tied"] = self.gaps - sum(outcomes.values())
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items() if count)
            yield f"Of the significant gaps in {subject} on {MAIN_SET}, this set has {counts}."
        for better, worse in self.reversed_pairs[:1]:
            yield f"For example, {better} is ahead of {worse} there, and behind it here."


def other_sets(view: View) -> Iterator[Finding]:
    for name, estimator in view.contents.other_sets.items():
        other = Rankings(estimator)
        if view.rankings.scopes and other.scopes:
            yield from _finding(view, name, other)


def _finding(view: View, set_name: str, other: Rankings) -> Iterator[Finding]:
    main = view.rankings
    ours, theirs = main.scopes[0], other.scopes[0]
    names = other.rankable(theirs.evenness, main.rankable(ours.evenness, view.finalists))
    if not names:
        return
    evenness = _retest(main, ours.evenness, other, theirs.evenness, names)
    cost = _retest(main, ours.cost, other, theirs.cost, names)
    if len(names) == 1:
        before, after = main.value(names[0], ours.evenness), other.value(names[0], theirs.evenness)
        outcome = f"{names[0]} has a Gini of {after:.3f}, against {before:.3f} on {MAIN_SET}"
    else:
        outcome = f"the ranking by Gini {evenness.verdict}, and that by tokens {cost.verdict}"
    notes = [*evenness.details("Gini"), *cost.details("tokens")]
    if set(ours.languages) != set(theirs.languages):
        notes.append(f"Its languages are not those of {MAIN_SET}, so the Ginis do not compare.")
    if len(names) > _MOST_COMPARED:
        notes.append(f"Only the best {_MOST_COMPARED} on {MAIN_SET} are tested.")
    headings = ["Tokenizer", "Gini", "Tokens", "Gini, main set", "Tokens, main set"]
    rows = [
        [TableCell(name), *_cells(other, theirs, name), *_cells(main, ours, name)] for name in names
    ]
    table = FindingTable(f"On {set_name}, over {theirs.label}", headings, rows)
    sentence = f"On {set_name}, {outcome}."
    yield Finding(f"Other parallel text: {set_name}", Prominence.ASKED, sentence, table, notes)


def _cells(rankings: Rankings, scope: Scope, name: str) -> list[TableCell]:
    gini, tokens = rankings.value(name, scope.evenness), rankings.value(name, scope.cost)
    return [number(gini, ".3f"), number(tokens, ",.0f")]


def _retest(
    main: Rankings, figure: Figure, other: Rankings, other_figure: Figure, names: Sequence[str]
) -> _Retest:
    best_first = main.rankable(figure, names)[:_MOST_COMPARED]
    pairs = [
        (better, worse)
        for better, worse in itertools.combinations(best_first, 2)
        if main.against(figure, worse, better).standing == BEHIND
    ]
    places = {pair: other.against(other_figure, pair[1], pair[0]) for pair in pairs}
    significant = {pair: place.gap for pair, place in places.items() if place.standing == BEHIND}
    reversed_pairs = [pair for pair, gap in significant.items() if gap < 0]
    return _Retest(len(pairs), len(significant) - len(reversed_pairs), reversed_pairs)
