"""The texts and tokenizers whose tokens are compared, and how a gap in tokens is written."""

from typing import NamedTuple

from bpetools.metrics.core.columns import Over
from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import TIED, UNTESTED, Place
from bpetools.metrics.inflation import LANGUAGE_TOKENS
from bpetools.report.findings.finding import TableCell, percent
from bpetools.report.findings.standings import LOSSY_MARK
from bpetools.report.view import View

MARKS = {TIED: "tied", UNTESTED: "untested"}  # of the gaps that are not known to be significant

_ALL_SIZES_UP_TO = 12  # recipes; a larger study is ranked at each run's largest size
_FEW_LANGUAGES = 3  # so many get a column each


class CountedText(NamedTuple):
    """A text, or several together."""

    figure: Figure
    heading: str
    label: str  # in a sentence, after "on"


def contenders(view: View) -> list[str]:
    """Every size of every run or, if those are many, the largest size of each."""
    recipes = list(view.estimator.recipes)
    trained_runs = [row for row in view.largest if not row["baseline"]]
    if len(recipes) > _ALL_SIZES_UP_TO and len(trained_runs) > 1:
        return view.finalists
    return recipes


def counted_texts(view: View) -> list[CountedText]:
    """The first is the one to rank on. Parallel text and other texts are never added up."""
    others = [
        _other_text(view, figure)
        for figure in view.ranked_figures
        if figure.name == "tokens" and figure.measure.over == Over.OTHER_TEXTS
    ]
    if view.languages:
        return [*_parallel_texts(view), *others]
    count = len(view.text_sets.other_texts)
    if count < 2:
        return others
    label = "both texts together" if count == 2 else f"all {count} texts together"
    return [CountedText(view.rankings.figure_named("text_tokens"), "Total", label), *others]


def _other_text(view: View, figure: Figure) -> CountedText:
    name = str(figure.text)
    label = view.text_label(name)
    return CountedText(figure, name, "the text" if label == "text" else label)


def one_language(view: View, language: str) -> CountedText:
    figure = Figure(LANGUAGE_TOKENS, view.text_sets.text_of(language))
    name = view.short_names(view.languages)[language]
    return CountedText(figure, name, name)


def _parallel_texts(view: View) -> list[CountedText]:
    """The languages together, and then each of them if they are few."""
    if not view.rankings.scopes:
        return [one_language(view, view.reference)]
    scope = view.rankings.scopes[0]
    together = CountedText(scope.cost, f"{len(scope.languages)} languages", scope.label)
    if not scope.has_winner:  # only one language was trained on, so that is the one to rank on
        (trained,) = view.text_sets.counted_languages(Over.SOURCES)
        return [one_language(view, trained), together]
    if len(scope.languages) > _FEW_LANGUAGES:
        return [together]
    return [together, *(one_language(view, language) for language in scope.languages)]


def extra_share(place: Place) -> float:
    """Its gap, as a share of the tokens of the one that it is compared with."""
    return place.gap / max(place.value - place.gap, 1)


def more_or_fewer(place: Place) -> str:
    return f"{percent(abs(extra_share(place)))} {'more' if place.gap > 0 else 'fewer'}"


def gap_cell(
    view: View, figure: Figure, name: str, other: str | None, role: str = "best"
) -> TableCell:
    """A tokenizer's tokens against another's. The other's own cell has its `role`."""
    if view.estimator.is_lossy(name, figure):
        return TableCell(LOSSY_MARK)
    if other is None or not view.rankings.rankable(figure, [name]):
        return TableCell()
    if name == other:
        return TableCell(role, 0.0)
    place = view.rankings.against(figure, name, other)
    share = extra_share(place)
    return TableCell(percent(share, "+"), share, mark=MARKS.get(place.standing, ""))
