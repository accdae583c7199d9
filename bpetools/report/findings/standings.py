"""A ranking on one figure, as the start of a sentence and as a table."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import BEHIND, TIED, UNTESTED, Place
from bpetools.report.findings.finding import FindingTable, TableCell, interval, listed, number
from bpetools.report.view import View

LOSSY_MARK = "lossy"


def lead_clause(ranking: Sequence[Place], describe_next: Callable[[Place], str]) -> str:
    """What follows the naming of a leader: those that are tied with it, or else the next.

    `describe_next` says what the next one has, as in "needs 5% more".
    """
    tied = [place for place in ranking if place.standing == TIED]
    if tied:
        names = listed([place.tokenizer for place in tied])
        if not any(place.gap for place in tied):
            return f", exactly tied with {names}"
        return f", but its lead over {names} is not statistically significant"
    following = [place for place in ranking if place.standing in (BEHIND, UNTESTED)]
    if not following:
        return ""
    clause = f"; the next, {following[0].tokenizer}, {describe_next(following[0])}"
    if following[0].standing == UNTESTED:
        clause += ", but that gap cannot be tested"
    return clause


def told_apart(value: float, other: float, figure: Figure) -> str:
    """A value in the figure's format, with more decimals if it would look like the other."""
    written = figure.measure.formatted(value)
    kind = "%" if figure.measure.is_share else "f"
    if value == other or written != figure.measure.formatted(other):
        return written
    for decimals in range(len(written.rstrip("%").partition(".")[2]) + 1, 10):
        written = f"{value:,.{decimals}{kind}}"
        if written != f"{other:,.{decimals}{kind}}":
            break
    return written


def leader_has(ranking: Sequence[Place], figure: Figure) -> str:
    """The leader's value and how firm its lead is: "0.084; the next, smoothed, has 0.086"."""
    leader = ranking[0]
    nearest = next((place for place in ranking if place.standing in (BEHIND, UNTESTED)), leader)

    def describe_next(place: Place) -> str:
        return f"has {told_apart(place.value, leader.value, figure)}"

    return told_apart(leader.value, nearest.value, figure) + lead_clause(ranking, describe_next)


def value_cell(view: View, name: str, figure: Figure) -> TableCell:
    value = view.estimator.estimate(name, figure).value
    return TableCell() if value is None else TableCell(figure.measure.formatted(value), value)


def standings_table(
    view: View, title: str, figure: Figure, beside: Mapping[str, Callable[[str], TableCell]]
) -> FindingTable:
    """Each run's largest tokenizer with its value, interval and standing.

    `beside` has further columns: for each heading, the function that gives a tokenizer's cell.
    """

    def row(name: str, standing: str) -> list[TableCell]:
        value, low, high = view.estimator.estimate(name, figure)
        number_format = figure.measure.format_for(value or 0)
        cells = [TableCell(name), number(value, number_format), interval(low, high, number_format)]
        return [*cells, TableCell(standing), *(cell_of(name) for cell_of in beside.values())]

    ranking = view.rankings.ranking(figure, view.finalists)
    lossy = [name for name in view.finalists if view.estimator.is_lossy(name, figure)]
    return FindingTable(
        title,
        ["Tokenizer", figure.measure.short_heading, "95% interval", "Standing", *beside],
        [row(place.tokenizer, place.standing) for place in ranking],
        [row(name, LOSSY_MARK) for name in lossy],
        paired_columns=[2],
    )


def standings_notes(view: View, figure: Figure) -> Iterator[str]:
    """How to read a table of standings."""
    if len(view.finalists) < len(view.estimator.recipes):
        yield "Each run is at its largest size."
    ranking = view.rankings.ranking(figure, view.finalists)
    if any(place.standing == BEHIND and _overlap(place, ranking[0]) for place in ranking):
        yield "Gaps are tested in pairs, so one can be significant where intervals overlap."


def _overlap(first: Place, second: Place) -> bool:
    lows = [first.value_low or 0, second.value_low or 0]
    highs = [first.value_high or 0, second.value_high or 0]
    return max(lows) <= min(highs)
