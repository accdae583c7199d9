"""A user's own measure: a ratio of sums, given as a numerator and a denominator per document."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bpetools.errors import BpeToolsError, check_choice
from bpetools.metrics.core.columns import (
    HIGHER,
    LOWER,
    REAL,
    TEXT,
    Measure,
    Over,
    OverSeeds,
    Ratio,
    Row,
    Table,
)
from bpetools.metrics.core.metric import FROM_DOCUMENTS, Metric, built_in_tables, measures_of
from bpetools.metrics.core.subject import Encoding, Subject
from bpetools.metrics.core.texts import Text
from bpetools.plugins.components import Function
from bpetools.text import Batch

_NEEDS = ("tokenizer", "text", "language", "documents", "sequences", "spans")
_SUMMARY_KEYS = ("tokenizer", "vocab_size", "seeds", "lossy")
_ADDS_UP = 0.05  # how far a text's sums over its lines may be from those over its documents


def plugin_table(name: str, better: str, about: str = "") -> Table:
    """The declaration of a user's measure, which results can make again without the plug-in."""
    heading = name[:1].upper() + name[1:].replace("_", " ")
    measure = Measure(
        name, REAL, heading, about, over=Over.ALL_TEXTS, better=better,
        columns=("value", "low", "high"),
    )  # fmt: skip
    return Table(
        name,
        (TEXT, measure),
        row_keys=("text",),
        over_seeds=OverSeeds.MEAN,
        title=heading,
        question=heading,
        about=f"A plug-in's measure. {about} {better.capitalize()} is better.",
        marks_lossy=True,
        from_plugin=True,
        exported=("tokenizer", "text", "value"),
    )


def register_measure(
    name: str, *, better: str = LOWER, needs: Iterable[str] = ("tokenizer", "documents")
) -> Callable[[Function], Function]:
    """Decorate a function that returns a numerator and a denominator for every document.

    The measure is the sum of the numerators over the sum of the denominators. It gets an interval,
    paired differences, a column of `summary()` and a ranking. See docs/plugins.md.

    better: "lower" or "higher".
    needs: what the function's arguments are.

    >>> @bpetools.register_measure("tokens_per_line", better="lower")
    ... def tokens_per_line(tokenizer, documents):
    ...     return tokenizer.encode_batch(documents).lengths, [1] * len(documents)
    >>> added = {"evaluate.metrics": "tokens_per_line"}
    >>> results = bpetools.run(study, "runs/lines", overrides=added, report=False)
    >>> results.summary().select(["tokenizer", "tokens_per_line"]).to_pylist()[0]
    {'tokenizer': 'natural-257', 'tokens_per_line': 3.0}
    """
    check_choice("better", better, (LOWER, HIGHER))
    wanted = (needs,) if isinstance(needs, str) else tuple(needs)
    for need in wanted:
        check_choice("need", need, _NEEDS)
    if set(wanted).isdisjoint(FROM_DOCUMENTS):
        raise BpeToolsError("a measure needs documents, sequences or spans")
    built_in = [measure.name for measure in measures_of(built_in_tables())]
    if name in (*built_in, *_SUMMARY_KEYS):
        raise BpeToolsError(f'the measure name "{name}" is built in: choose another')
    return MeasureMetric.decorator(name, wanted, plugin_table(str(name), better))


class MeasureMetric(Metric):
    @classmethod
    def built_in(cls) -> dict[str, Any]:
        """It shares its names with every other metric."""
        return Metric.built_in()

    def compute(self, subject: Subject) -> Row:
        text = subject.content
        assert text is not None
        by_document = self._sums(subject)
        if not text.by_line:
            return {self.name: _by_unit(by_document, text)}
        # So few documents cannot be resampled. Their lines can, if the measure adds up over them.
        totals = by_document.sum(axis=1, keepdims=True)
        lines = Text(Batch(text.batch.data, np.unique(text.bounds)))
        line_subject = replace(subject, content=lines, encoding=Encoding(subject.tokenizer, lines))
        by_line = self._sums(line_subject)
        line_totals = by_line.sum(axis=1, keepdims=True)
        if not line_totals.all() or not np.allclose(line_totals, totals, rtol=_ADDS_UP, atol=0):
            return {self.name: Ratio(*totals)}
        sum_by_unit = functools.partial(text.sum_by_unit, lines.batch.offsets[:-1])
        return {self.name: Ratio(*map(sum_by_unit, by_line * totals / line_totals))}

    def _sums(self, subject: Subject) -> np.ndarray:
        """The function's numerators and denominators, as two rows."""
        assert subject.content is not None
        documents = len(subject.content.batch.offsets) - 1
        returned: Any = super().compute(subject)
        expected = (
            f"it must return numerators and denominators, each with a number for every one of the "
            f"{documents:,} documents"
        )
        try:
            sums = np.array([np.fromiter(numbers, float) for numbers in returned])
        except (TypeError, ValueError) as error:
            raise BpeToolsError(f"{expected}, not {returned!r:.80}") from error
        if sums.shape != (2, documents):
            raise BpeToolsError(f"{expected}, not numbers of the shape {sums.shape}")
        if not np.isfinite(sums).all() or (sums[1] < 0).any():
            raise BpeToolsError("its numbers must be finite, and no denominator may be below 0")
        return sums


def _by_unit(by_document: np.ndarray, text: Text) -> Ratio:
    numerators, denominators = by_document
    return Ratio(np.bincount(text.units, numerators), np.bincount(text.units, denominators))
