"""Which tokenizer treats the languages most evenly, and which languages pay most."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial

from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.ranking import COSTLY, Scope
from bpetools.metrics.inflation import NO_CAUSE, NOTABLE
from bpetools.report.findings.finding import (
    Finding,
    FindingTable,
    Prominence,
    TableCell,
    interval,
    number,
)
from bpetools.report.findings.standings import (
    leader_has,
    standings_notes,
    standings_table,
    value_cell,
)
from bpetools.report.view import View

_MOST_LANGUAGES = 5  # in the table of premiums


def fairest(view: View) -> Iterator[Finding]:
    if not view.rankings.scopes:
        return
    scope, *other_scopes = view.rankings.scopes
    names = view.rankings.rankable(scope.evenness, view.finalists)
    if not names:
        return
    language_names = view.short_names(view.languages)

    def worst_premium(name: str) -> TableCell:
        return number(_by_falling_premium(view, name, scope.languages)[0]["premium"], ".2f")

    def worst_language(name: str) -> TableCell:
        return TableCell(
            language_names[_by_falling_premium(view, name, scope.languages)[0]["language"]]
        )

    beside = {"Worst premium": worst_premium, "Paid by": worst_language}
    table = standings_table(view, f"Fairness over {scope.label}", scope.evenness, beside)
    reference = language_names[view.reference]
    notes = [
        f"A premium is a language's tokens over those of {reference} for the same lines. The Gini "
        "is 0 if all languages pay the same.",
        *standings_notes(view, scope.evenness),
        *_ruled_out(view, scope, names),
        *filter(None, map(partial(_without_winner, view), other_scopes)),
    ]
    yield Finding("Fairest", Prominence.ANSWER, _fairest_sentence(view, scope), table, notes)


def _fairest_sentence(view: View, scope: Scope) -> str:
    if not scope.has_winner:
        return _without_winner(view, scope)
    ranking = view.rankings.ranking(scope.evenness, view.finalists)
    leader = ranking[0].tokenizer
    if len(ranking) == 1:
        return f"Over {scope.label}, {leader} has a Gini of {ranking[0].value:.3f}."
    gini = leader_has(ranking, scope.evenness)
    return f"Over {scope.label}, the fairest is {leader}, with a Gini of {gini}."


def _ruled_out(view: View, scope: Scope, names: list[str]) -> Iterator[str]:
    """Why a tokenizer with a lower Gini is not the leader."""
    rivals = view.rankings.ruled_out(scope.evenness, names)
    for place in view.rankings.ranking(scope.evenness, names):
        if place.standing == COSTLY:
            name, rival = place.tokenizer, rivals[place.tokenizer]
            tokens = [value_cell(view, either, scope.cost).value or 1 for either in (rival, name)]
            yield (
                f"{name} has a low Gini, but is not called fairest, because {rival} needs "
                f"{1 - tokens[0] / tokens[1]:.0%} fewer tokens."
            )
            return


def _without_winner(view: View, scope: Scope) -> str:
    untrained = len(set(scope.languages) - set(view.sources))
    return (
        f"No tokenizer is called fairest over {scope.label}, because {untrained} of them "
        f"{'has' if untrained == 1 else 'have'} no training text."
    )


def _by_falling_premium(view: View, name: str, languages: Collection[str]) -> list[Row]:
    rows = [row for row in view.rows_of("inflation", name) if row["language"] in languages]
    return sorted(rows, key=lambda row: -row["premium"])


def premiums(view: View) -> Iterator[Finding]:
    """The most expensive languages under the leader, beside the most uneven tokenizer."""
    if not view.rankings.scopes:
        return
    scope = view.rankings.scopes[0]
    names = view.rankings.rankable(scope.cost, view.finalists)
    if not names:
        return
    name = view.leader
    language_names = view.short_names(view.languages)
    rows = _by_falling_premium(view, name, scope.languages)
    cells = [
        [
            TableCell(language_names[row["language"]]),
            number(row["premium"], ".2f"),
            interval(row["premium_low"], row["premium_high"], ".2f"),
            number(row["training_share"], ".1%"),
            TableCell(row["cause"] or ""),
        ]
        for row in rows[:_MOST_LANGUAGES]
    ]
    headings = ["Language", "Premium", "95% interval", "Training share", "Main cause"]
    table = FindingTable(f"The most expensive languages under {name}", headings, cells)
    notes = list(_premium_notes(view, name, rows))
    sentence = _premium_sentence(view, scope, name, names)
    yield Finding("Premiums", Prominence.SENTENCE, sentence, table, notes)


def _premium_sentence(view: View, scope: Scope, name: str, names: Collection[str]) -> str:
    language_names = view.short_names(view.languages)
    reference = language_names[view.reference]
    worst = {rival: _by_falling_premium(view, rival, scope.languages)[0] for rival in names}
    noun = "training language" if len(view.rankings.scopes) > 1 else "language"
    if worst[name]["premium"] <= 1:
        sentence = f"Under {name}, no {noun} needs more tokens than {reference}"
    else:
        sentence = (
            f"Under {name}, the most expensive {noun} is "
            f"{language_names[worst[name]['language']]}, at {worst[name]['premium']:.2f} times "
            f"the tokens of {reference}"
        )
    most_uneven = max(names, key=lambda rival: worst[rival]["premium"])
    row = worst[most_uneven]
    if row["premium"] > NOTABLE * max(worst[name]["premium"], 1):
        language = language_names[row["language"]]
        sentence += f"; under {most_uneven}, {language} needs {row['premium']:.2f} times"
    return f"{sentence}."


def _premium_notes(view: View, name: str, ranked: list[Row]) -> Iterator[str]:
    everything = _by_falling_premium(view, name, view.counted_languages)
    worst = everything[0]
    if worst["premium"] > max(ranked[0]["premium"], 1):
        yield (
            f"Of the languages with no training text, {worst['language_name']} pays most: "
            f"{worst['premium']:.2f} times."
        )
    causes = Counter(row["cause"] for row in everything if row["cause"] not in (NO_CAUSE, None))
    if causes:
        counts = ", ".join(f"{cause} for {count}" for cause, count in causes.most_common())
        yield (
            f"{causes.total()} of the {len(everything)} languages have a premium of {NOTABLE} or "
            f"more; the main cause is {counts}."
        )
