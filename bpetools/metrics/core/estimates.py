"""The one estimator: a measure's value and interval, paired differences, and spread over seeds.

A *figure* is a measure on one text, or on all its texts together. A *recipe* is a tokenizer's name
without its seed. Its figure is the mean over the seeds, and its interval covers both the choice of
evaluation text and the variation between seeds. Any name here may be a tokenizer's or a recipe's.
"""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.errors import check_choice
from bpetools.metrics.core.bootstrap import (
    Comparison,
    Estimate,
    Totals,
    quotient,
    seed_weights,
    stacked,
)
from bpetools.metrics.core.columns import (
    BOOLEAN,
    INTEGER,
    REAL,
    STRING,
    Listed,
    Measure,
    Over,
    Ratio,
    Row,
)
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.unit_sums import UnitSums

DIFFERENCE_COLUMNS = pa.schema(
    [(name, STRING) for name in ("measure", "language")]
    + [(name, REAL) for name in ("first", "second", "difference", "low", "high")]
    + [(name, REAL) for name in ("ratio", "ratio_low", "ratio_high")]
)

_TOTALS_KEPT = 32  # tokenizers, at about a megabyte each for a hundred languages


class Figure(NamedTuple):
    measure: Measure
    text: str | None = None  # None for all the measure's texts together
    part: str | None = None  # None for all its parts together

    @property
    def name(self) -> str:
        return self.measure.name_of(self.part)

    @property
    def heading(self) -> str:
        return self.measure.heading + ("" if self.part is None else f": {self.part}")


class Recipe(NamedTuple):
    tokenizers: dict[int, str]  # by ascending seed
    vocab_size: int


def ratio_series(sums: Ratio, comparison: Comparison) -> np.ndarray:
    return quotient(*comparison.series(sums).T)


def cells_of(measure: Measure, estimate: Estimate) -> Row:
    """A measure's value and interval, under the names of its columns."""
    cells: Row = dict(zip(measure.column_names, estimate, strict=False))
    if measure.type == INTEGER and estimate.value is not None:
        cells[measure.column_names[0]] = round(estimate.value)
    return cells


class Estimator:
    def __init__(
        self,
        text_sets: TextSets,
        measures: Iterable[Measure],
        sums: Mapping[str, UnitSums],
        recipes: Mapping[str, Recipe] | None = None,
    ) -> None:
        self.text_sets = text_sets
        self.comparison = text_sets.comparison
        self.measures = list(dict.fromkeys(measures))
        self.sums = sums
        self.recipes = recipes or {}
        self._totals = functools.lru_cache(_TOTALS_KEPT)(self._resampled_totals)
        self._ratio_texts: dict[str, dict[str, None]] = {}
        for unit_sums in sums.values():
            for measure, text in unit_sums.ratios:
                self._ratio_texts.setdefault(measure, {})[text] = None

    def figures(self, listed: Listed) -> list[Figure]:
        """The figures of the measures that are listed there. A tokenizer need not have them all."""
        figures = []
        for measure in self.measures:
            if listed not in measure.listed:
                continue
            for part in self._listed_parts(measure):
                overall = Figure(measure, None, part)
                texts = self._listed_texts(overall) if measure.per_text else []
                # With one text, the overall figure would only repeat that text's.
                repeats = len(texts) == 1 and listed not in (Listed.SUMMARY, Listed.RANKINGS)
                if measure.overall and self.texts_of(overall) and not repeats:
                    figures.append(overall)
                figures += [Figure(measure, text, part) for text in texts]
        return figures

    def _listed_parts(self, measure: Measure) -> Sequence[str | None]:
        if measure.by is None or measure.pooled:
            return [None]
        prefix = measure.name_of("")
        return [name.removeprefix(prefix) for name in self._ratio_texts if name.startswith(prefix)]

    def _listed_texts(self, figure: Figure) -> list[str]:
        if figure.measure.statistic:
            return self.text_sets.listed(figure.measure.over)
        return list(self._ratio_texts.get(figure.name, ()))

    def texts_of(self, figure: Figure) -> list[str]:
        """The texts that a figure is taken on. Suspect languages enter no overall figure."""
        measure = figure.measure
        if figure.text is not None:
            return [figure.text]
        if measure.over == Over.OWN_DATA:
            return self._listed_texts(figure)
        counted = self.text_sets.counted(measure.over)
        if measure.statistic:
            return counted
        return [text for text in counted if text in self._ratio_texts.get(figure.name, ())]

    def tokenizers_of(self, name: str) -> list[str]:
        return list(self.recipes[name].tokenizers.values()) if name in self.recipes else [name]

    def check_name(self, name: str) -> None:
        check_choice("tokenizer", name, {**self.recipes, **self.sums})

    def lossy_texts(self, name: str) -> set[str]:
        """Those of which it loses input, under any of its seeds."""
        by_seed = [self.sums[tokenizer].lossy_texts for tokenizer in self.tokenizers_of(name)]
        return set().union(*by_seed)

    def is_lossy(self, name: str, figure: Figure) -> bool:
        """Whether it loses input of any of the figure's texts, and so only looks cheap there."""
        texts = self.texts_of(figure)
        if figure.measure.over != Over.OWN_DATA and not self.lossy_texts(name).isdisjoint(texts):
            return True
        return any(
            (figure.name, text) in self.sums[tokenizer].lossy_ratios
            for tokenizer in self.tokenizers_of(name)
            for text in texts
        )

    def series(self, name: str, figure: Figure) -> np.ndarray | None:
        by_seed = self._series_by_seed(name, figure)
        if by_seed is None:
            return None
        mean = by_seed.mean(axis=1)
        if by_seed.shape[1] == 1 or len(mean) == 1:
            return mean
        seeds = tuple(self.recipes[name].tokenizers)
        weights = seed_weights(seeds, self.comparison.resamples, self.comparison.seed)
        return mean + weights @ (by_seed[0] - mean[0])

    def estimate(self, name: str, figure: Figure) -> Estimate:
        return self.estimate_from(self.series(name, figure), name, figure)

    def estimate_from(self, series: np.ndarray | None, name: str, figure: Figure) -> Estimate:
        """With few seeds, Student's t can reach past what a figure can be. It is cut off there."""
        value, low, high = Estimate.of(series)
        if low is not None and low < 0:
            by_seed = self._series_by_seed(name, figure)
            if by_seed is not None and by_seed.min() >= 0:
                low = 0.0
        if high is not None and figure.measure.is_share:
            high = min(high, 1.0)
        return Estimate(value, low, high)

    def _series_by_seed(self, name: str, figure: Figure) -> np.ndarray | None:
        """With a column for each seed. None if the figure is not defined for one of them."""
        columns = []
        for tokenizer in self.tokenizers_of(name):
            series = self._tokenizer_series(tokenizer, figure)
            if series is None or np.isnan(series[0]):
                return None
            columns.append(series)
        return stacked(columns)

    def _tokenizer_series(self, tokenizer: str, figure: Figure) -> np.ndarray | None:
        measure, texts, sums = figure.measure, self.texts_of(figure), self.sums[tokenizer]
        if not texts:
            return None
        if measure.statistic:
            has_texts = all(text in sums.tokens for text in texts)
            return measure.statistic(self._totals(tokenizer), texts) if has_texts else None
        if any((figure.name, text) not in sums.ratios for text in texts):
            return None
        totals = [self.comparison.series(sums.ratios[figure.name, text]) for text in texts]
        numerators = stacked([total[:, 0] for total in totals])
        denominators = stacked([total[:, 1] for total in totals])
        if measure.over == Over.OWN_DATA:  # each language counts alike, however many items it has
            return quotient(numerators, denominators).mean(axis=1)
        return quotient(numerators.sum(axis=1), denominators.sum(axis=1))

    def _resampled_totals(self, tokenizer: str) -> Totals:
        tokens = self.sums[tokenizer].tokens
        parallel = self.text_sets.listed(Over.LANGUAGES)
        by_text = {}
        if parallel:
            columns = self.comparison.series([tokens[text] for text in parallel]).T
            by_text = dict(zip(parallel, columns, strict=True))
        for text in tokens.keys() - by_text.keys():
            by_text[text] = self.comparison.series([tokens[text]])[:, 0]
        return Totals(by_text, self.text_sets.text_of(self.comparison.reference))

    def paired_rows(self, first: str, second: str) -> Iterator[tuple[Figure, Row]]:
        """For each figure that both have: the first's less the second's, and over it."""
        for figure in self.figures(Listed.DIFFERENCES):
            first_series, second_series = self.series(first, figure), self.series(second, figure)
            if first_series is None or second_series is None:
                continue
            first_series, second_series = stacked([first_series, second_series]).T
            cells = (
                figure.name,
                self._name_in_differences(figure),
                first_series[0],
                second_series[0],
                *Estimate.of(first_series - second_series),
                *_ratio_estimate(first_series, second_series),
            )
            yield figure, dict(zip(DIFFERENCE_COLUMNS.names, cells, strict=True))

    def difference(self, first: str, second: str) -> pa.Table:
        rows = [row for _, row in self.paired_rows(first, second)]
        return pa.Table.from_pylist(rows, DIFFERENCE_COLUMNS)

    def _name_in_differences(self, figure: Figure) -> str | None:
        """There, a language keeps its name, and a text that shares it gets the prefix."""
        if figure.text is None or figure.measure.over == Over.OWN_DATA:
            return figure.text
        if language := self.text_sets.language_of(figure.text):
            return language
        return f"text:{figure.text}" if figure.text in self.text_sets.languages else figure.text

    def headline_measures(self) -> list[Measure]:
        """Those with an overall figure. Figures over the sources are left out if they repeat."""
        measures = [figure.measure for figure in self.figures(Listed.SUMMARY) if not figure.text]
        if Over.SOURCES in self.text_sets.language_sets():
            return measures
        return [measure for measure in measures if measure.over != Over.SOURCES]

    def summary(self) -> pa.Table:
        """A row for each recipe, with each headline measure's mean, interval and SD over seeds.

        The measures over the parallel languages have their columns in every study.
        """
        headline = self.headline_measures()
        figures = [
            Figure(measure)
            for measure in self.measures
            if measure in headline or _is_always_summarized(measure)
        ]
        fields = [("tokenizer", STRING), ("vocab_size", INTEGER), ("seeds", INTEGER)]
        for figure in figures:
            fields += [(column, REAL) for column in summary_columns(figure.measure)]
        schema = pa.schema([*fields, ("lossy", BOOLEAN)])
        rows = [self._summary_row(name, figures) for name in self.recipes]
        return pa.Table.from_pylist(rows, schema)

    def _summary_row(self, name: str, figures: Sequence[Figure]) -> Row:
        recipe = self.recipes[name]
        row: Row = {"tokenizer": name, "vocab_size": recipe.vocab_size}
        row["seeds"] = len(recipe.tokenizers)
        row["lossy"] = any(self.is_lossy(name, figure) for figure in figures)
        for figure in figures:
            deviation = self._spread(name, figure).get("training_sd")
            cells = *self.estimate(name, figure), deviation
            row.update(zip(summary_columns(figure.measure), cells, strict=True))
        return row

    def seed_rows(self, name: str) -> Iterator[Row]:
        """How much each figure of a recipe varies over seeds, and how much over resamples."""
        for figure in self.figures(Listed.SEEDS):
            if figure.text in self.text_sets.training_texts:
                continue
            if spread := self._spread(name, figure):
                yield {"measure": figure.name, "text": self._plain_name(figure), **spread}

    def _plain_name(self, figure: Figure) -> str | None:
        if figure.measure.over == Over.LANGUAGES:
            return self.text_sets.language_of(figure.text)
        return figure.text

    def _spread(self, name: str, figure: Figure) -> Row:
        """Empty for a recipe with one seed."""
        if len(self.tokenizers_of(name)) < 2:
            return {}
        by_seed = self._series_by_seed(name, figure)
        if by_seed is None:
            return {}
        observed, resamples = by_seed[0], by_seed[1:].T.copy()
        has_resamples = resamples.size > 0 and np.isfinite(resamples).all()
        return {
            "seeds": len(observed),
            "mean": observed.mean(),
            "training_sd": observed.std(ddof=1),
            "evaluation_sd": resamples.std(axis=1, ddof=1).mean() if has_resamples else None,
            "lowest": observed.min(),
            "highest": observed.max(),
        }


def summary_columns(measure: Measure) -> list[str]:
    return [measure.name + ending for ending in ("", "_low", "_high", "_sd")]


def _is_always_summarized(measure: Measure) -> bool:
    return measure.over == Over.LANGUAGES and measure.overall and Listed.SUMMARY in measure.listed


def _ratio_estimate(first: np.ndarray, second: np.ndarray) -> Estimate:
    """It has an interval only if the second's own interval lies above 0."""
    bounds = Estimate.of(second)
    if second[0] <= 0:
        return Estimate(None)
    if bounds.low is None or bounds.low <= 0:
        return Estimate(float(first[0] / second[0]))
    return Estimate.of(first / np.maximum(second, bounds.low / 1000))


def single_estimator(text_sets: TextSets, sums: UnitSums) -> Estimator:
    """For the figures of one tokenizer, which has the name ""."""
    return Estimator(text_sets, (), {"": sums})
