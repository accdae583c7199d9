"""The leader on the headline measures of any other table, such as morphology or a plug-in's."""

from collections.abc import Iterator
from functools import partial

from bpetools.metrics.core.columns import HIGHER, Over, Table
from bpetools.metrics.core.estimates import Figure
from bpetools.report.findings.finding import Finding, Prominence
from bpetools.report.findings.standings import (
    leader_has,
    standings_notes,
    standings_table,
    value_cell,
)
from bpetools.report.view import View


def declared_measures(view: View) -> Iterator[Finding]:
    """One for each table that has a section of its own, and a headline measure."""
    headline = view.estimator.headline_measures()
    for declared in sorted(view.contents.declared.values(), key=lambda table: table.position):
        figures = [Figure(measure) for measure in declared.measures if measure in headline]
        is_ranked = figures and figures[0] in view.ranked_figures
        if is_ranked and declared.question and not declared.per_parallel_set:
            yield from _finding(view, declared, figures)


def _finding(view: View, declared: Table, figures: list[Figure]) -> Iterator[Finding]:
    first, *others = figures
    ranking = view.rankings.ranking(first, view.finalists)
    if not ranking:
        return
    measure, texts = first.measure, view.estimator.texts_of(first)
    where = _texts_label(view, first, texts)
    if len(ranking) > 1:
        extreme = "highest" if measure.better == HIGHER else "lowest"
        claim = f"“{measure.heading}” is {extreme} for {ranking[0].tokenizer}, at"
    else:
        claim = f"“{measure.heading}” for {ranking[0].tokenizer} is"
    sentence = f"On {where}, {claim} {leader_has(ranking, first)}."
    beside = {figure.heading: partial(value_cell, view, figure=figure) for figure in others}
    table = standings_table(view, f"{declared.title} on {where}", first, beside)
    # A measure of only some of the user's texts, such as code, is not what the study is about.
    is_aside = measure.over == Over.OTHER_TEXTS and len(texts) < len(view.text_sets.other_texts)
    prominence = Prominence.REPORT if is_aside else Prominence.ASKED
    notes = [f"{measure.heading}: {measure.about}"] if measure.about else []
    notes += standings_notes(view, first)
    yield Finding(declared.title, prominence, sentence, table, notes)


def _texts_label(view: View, figure: Figure, texts: list[str]) -> str:
    if figure.measure.over == Over.OWN_DATA:
        return view.language_label(texts[0]) if len(texts) == 1 else f"{len(texts)} languages"
    return view.text_label(texts[0]) if len(texts) == 1 else f"{len(texts)} texts together"
