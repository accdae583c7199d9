"""Whether the ranking on the main parallel text holds on the other parallel sets."""

import itertools
from collections.abc import Iterator, Sequence

from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import BEHIND, Rankings
from bpetools.report.set_tables import MAIN_SET
from bpetools.report.view import View

_MOST_COMPARED = 30  # tokenizers, whose every pair is tested


def holding_paragraphs(view: View) -> Iterator[str]:
    """For each other set: one paragraph about evenness, and one about the total tokens."""
    for name, estimator in view.contents.other_sets.items():
        other = Rankings(estimator)
        if not (view.rankings.scopes and other.scopes):
            continue
        ours, theirs = view.rankings.scopes[0], other.scopes[0]
        opening = f"On {name}, over {theirs.label}"
        if set(ours.languages) != set(theirs.languages):
            opening += f" (which are not those of {MAIN_SET})"
        for subject, figures in (
            ("Gini", (ours.evenness, theirs.evenness)),
            ("total tokens", (ours.cost, theirs.cost)),
        ):
            sentences = " ".join(_sentences(view, other, subject, *figures))
            if sentences:
                yield f"{opening}, {sentences}"
            opening = f"On {name}"


def _sentences(
    view: View, other: Rankings, subject: str, figure: Figure, other_figure: Figure
) -> Iterator[str]:
    main = view.rankings
    names = main.rankable(figure, other.rankable(other_figure, view.finalists))[:_MOST_COMPARED]
    if not names:
        return
    # Each pair is (the better, the worse) on the main set, where their gap is significant.
    gaps = [
        (better, worse)
        for better, worse in itertools.combinations(names, 2)
        if main.against(figure, worse, better).standing == BEHIND
    ]
    places = {pair: other.against(other_figure, pair[1], pair[0]) for pair in gaps}
    significant = {pair: place.gap for pair, place in places.items() if place.standing == BEHIND}
    reversed_pairs = [pair for pair, gap in significant.items() if gap < 0]
    yield _verdict(subject, len(gaps), len(significant) - len(reversed_pairs), reversed_pairs)

    write = figure.measure.formatted
    best, other_best = names[0], other.rankable(other_figure, names)[0]
    if figure.measure.cost:  # a Gini can be compared across sets, and a total cannot
        before, after = main.value(best, figure), other.value(best, other_figure)
        yield f"{best} has the lowest on {MAIN_SET}, {write(before)}, and {write(after)} here."
    if other_best != best:
        yield f"The lowest here is that of {other_best}, and not of {best}."


def _verdict(subject: str, gaps: int, held: int, reversed_pairs: Sequence[tuple[str, str]]) -> str:
    ranking = f"the ranking by {subject}"
    if not gaps:
        return f"{ranking} cannot be tested, as {MAIN_SET} has no significant gap."
    if held == gaps:
        return f"{ranking} holds: every significant gap of {MAIN_SET} is significant here too."
    outcomes = {"confirmed": held, "reversed": len(reversed_pairs)}
    outcomes["tied"] = gaps - sum(outcomes.values())
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items() if count)
    tally = f"Of the significant gaps on {MAIN_SET}, this set has {counts}."
    if not reversed_pairs:
        return f"{ranking} is neither confirmed nor reversed. {tally}"
    better, worse = reversed_pairs[0]
    return (
        f"{ranking} does not hold. {tally} For example, {better} is ahead of {worse} there, and "
        "behind it here."
    )
