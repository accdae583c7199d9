"""Which recipe leads on a figure, and whether the evidence sets the others apart from it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bpetools.metrics.core.bootstrap import Estimate, stacked
from bpetools.metrics.core.columns import HIGHER, Listed, Over
from bpetools.metrics.core.estimates import Estimator, Figure

LEADER, TIED, BEHIND = "leader", "tied", "behind"
UNTESTED, COSTLY, UNRANKED = "no interval", "too many tokens", "not ranked"

MUCH_CHEAPER = 0.1  # a rival that needs this share fewer tokens keeps a tokenizer from the title
_SAME_SIZE = 1.05  # published sizes differ by their special tokens: 50,257 is of a size with 50,000


class Place(NamedTuple):
    """One recipe's figure, and that figure less another's."""

    tokenizer: str
    value: float
    value_low: float | None
    value_high: float | None
    gap: float
    gap_low: float | None
    gap_high: float | None
    standing: str


class Scope(NamedTuple):
    """A set of languages, with its measure of evenness and its measure of total cost."""

    evenness: Figure
    cost: Figure
    label: str
    languages: list[str]
    has_winner: bool  # it has none if some of its languages are ones that nothing was trained on


class Rankings:
    """No recipe is ranked on a figure if it loses input of that figure's texts."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.text_sets = estimator.text_sets
        self._series: dict[str, dict[Figure, np.ndarray | None]] = {}
        self._sizes = {
            name: recipe.vocab_size
            for recipe_name, recipe in estimator.recipes.items()
            for name in (recipe_name, *recipe.tokenizers.values())
        }

    @cached_property
    def figures(self) -> list[Figure]:
        """Those that can be ranked: the headlines, those of the main texts, and the rest."""
        overall = [Figure(measure) for measure in self.estimator.headline_measures()]
        figures = sorted(overall, key=lambda figure: figure.measure.over != Over.SOURCES)
        main_texts = [self.text_sets.first_text, *self.text_sets.listed(Over.OTHER_TEXTS)]
        by_text = self.estimator.figures(Listed.SUMMARY)
        for text in dict.fromkeys(main_texts):
            for figure in by_text:
                if figure.text == text and figure.measure.over != Over.OWN_DATA:
                    is_only_text = self.estimator.texts_of(Figure(figure.measure)) == [text]
                    if not (figure.measure.overall and is_only_text):
                        figures.append(figure)
        figures += [figure for figure in self.estimator.figures(Listed.RANKINGS) if not figure.text]
        return [figure for figure in figures if figure.measure.better]

    def figure_named(self, name: str, text: str | None = None) -> Figure:
        return next(figure for figure in self.figures if (figure.name, figure.text) == (name, text))

    @cached_property
    def scopes(self) -> list[Scope]:
        """With the one to rank on first."""
        scopes = []
        for over in self.text_sets.language_sets():
            in_scope = [figure for figure in self.figures if figure.measure.over == over]
            evenness = next(figure for figure in in_scope if figure.measure.cost)
            languages = self.text_sets.counted_languages(over)
            label, has_winner = self.text_sets.label(over), self.text_sets.has_winner(over)
            scopes.append(Scope(evenness, self._cost_of(evenness), label, languages, has_winner))
        return scopes

    def _cost_of(self, evenness: Figure) -> Figure:
        return self.figure_named(str(evenness.measure.cost))

    def _series_of(self, name: str, figure: Figure) -> np.ndarray | None:
        if name not in self._series:  # all at once, while its resampled totals are at hand
            series = [self.estimator.series(name, ranked) for ranked in self.figures]
            self._series[name] = dict(zip(self.figures, series, strict=True))
        if figure not in self._series[name]:
            self._series[name][figure] = self.estimator.series(name, figure)
        return self._series[name][figure]

    def value(self, name: str, figure: Figure) -> float:
        series = self._series_of(name, figure)
        assert series is not None
        return float(series[0])

    def rankable(self, figure: Figure, names: Iterable[str]) -> list[str]:
        """Those that have the figure and are not lossy on it, from the best value to the worst."""
        rankable = [
            name
            for name in names
            if self._series_of(name, figure) is not None
            and not self.estimator.is_lossy(name, figure)
        ]
        sign = worse_sign(figure)
        return sorted(rankable, key=lambda name: sign * self.value(name, figure))

    def against(self, figure: Figure, name: str, other: str) -> Place:
        series, other_series = self._series_of(name, figure), self._series_of(other, figure)
        assert series is not None and other_series is not None
        paired = stacked([series, other_series])
        gap = float(series[0] - other_series[0])
        _, low, high = Estimate.of(paired[:, 0] - paired[:, 1])
        if name == other:
            standing = LEADER
        elif not gap:
            standing = TIED
        elif low is None or high is None:
            standing = UNTESTED
        else:
            standing = TIED if low <= 0 <= high else BEHIND
        _, value_low, value_high = self.estimator.estimate_from(series, name, figure)
        return Place(name, float(series[0]), value_low, value_high, gap, low, high, standing)

    def ranking(
        self, figure: Figure, names: Iterable[str], rivals: Iterable[str] = ()
    ) -> list[Place]:
        """From the leader down.

        On a measure of evenness, none leads over languages that were not trained on. Nor does one
        that a much cheaper recipe rules out, among these or the further `rivals`.
        """
        ranked = self.rankable(figure, names)
        if not ranked:
            return []
        if figure.measure.cost and not self.text_sets.has_winner(figure.measure.over):
            places = [self.against(figure, name, ranked[0]) for name in ranked]
            return [place._replace(standing=UNRANKED) for place in places]
        ruled_out = self.ruled_out(figure, [*ranked, *self.rankable(figure, rivals)])
        leader = next((name for name in ranked if name not in ruled_out), ranked[0])
        places, costly = [], []
        for name in ranked:
            place = self.against(figure, name, leader)
            is_worse = worse_sign(figure) * place.gap > 0 and place.standing != TIED
            if name in ruled_out and (leader in ruled_out or not is_worse):
                costly.append(place._replace(standing=COSTLY))
            else:
                places.append(place)
        return places + costly

    def leader(self, figure: Figure, names: Iterable[str]) -> str | None:
        ranking = self.ranking(figure, names)
        return ranking[0].tokenizer if ranking and ranking[0].standing == LEADER else None

    def ruled_out(self, figure: Figure, names: Iterable[str]) -> dict[str, str]:
        """Those of the recipes that are even only at great cost, each with its cheaper rival."""
        if not figure.measure.cost:
            return {}
        costs = {name: self.value(name, self._cost_of(figure)) for name in names}
        return cheaper_rivals(costs, self._sizes)

    def frontier(self, scope: Scope, names: Iterable[str]) -> list[str]:
        """Those that no other beats on both evenness and cost, from the cheapest up."""
        ranked = self.rankable(scope.cost, names)
        points = [
            (self.value(name, scope.cost), self.value(name, scope.evenness)) for name in ranked
        ]
        return [name for name, is_kept in zip(ranked, on_frontier(points), strict=True) if is_kept]


def worse_sign(figure: Figure) -> int:
    """The sign of a change for the worse."""
    return -1 if figure.measure.better == HIGHER else 1


def cheaper_rivals(costs: Mapping[str, float], sizes: Mapping[str, int]) -> dict[str, str]:
    """For each tokenizer that may not be called the fairest, the rival that rules it out.

    A low Gini can come from making every language expensive. The rival is no larger, and needs over
    10% fewer tokens.
    """
    rivals = {}
    for name, cost in costs.items():
        no_larger = [other for other in costs if sizes[other] <= _SAME_SIZE * sizes[name]]
        cheapest = min(no_larger, key=costs.__getitem__)
        if costs[cheapest] < (1 - MUCH_CHEAPER) * cost:
            rivals[name] = cheapest
    return rivals


def on_frontier(points: Sequence[tuple[float, float]]) -> list[bool]:
    """For each point, whether no other is at least as low in both coordinates."""

    def beats(point: tuple[float, float], other: tuple[float, float]) -> bool:
        return point != other and point[0] <= other[0] and point[1] <= other[1]

    return [not any(beats(rival, point) for rival in points) for point in points]
