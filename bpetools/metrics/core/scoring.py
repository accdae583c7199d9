"""Running metrics on a tokenizer and its smaller sizes, with the work that they share done once."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from bpetools.corpus.corpus import Corpus
from bpetools.metrics.core.columns import KEYS, PARALLEL_SET, Row
from bpetools.metrics.core.metric import (
    AFTER_ALL_TEXTS,
    FROM_ENCODING,
    FROM_USAGE,
    OF_TEXT,
    Metric,
    unit_rows,
    with_estimates,
)
from bpetools.metrics.core.source_usage import SourceUsage, TrainingCounts, training_counts
from bpetools.metrics.core.subject import Encoding, NestedEncodings, Subject
from bpetools.metrics.core.texts import Evaluation, LanguageCost, Text
from bpetools.metrics.core.unit_sums import MEASURE_UNITS
from bpetools.tokenizer.protocol import AnyTokenizer, Usage
from bpetools.tokenizer.tokenizer import Tokenizer

_MEASURE_UNITS_SCHEMA = pa.unify_schemas([KEYS, MEASURE_UNITS.schema])


class TrainingFacts(NamedTuple):
    """What is known of tokenizers that the study has trained."""

    largest: Tokenizer
    is_nested: bool
    mix: Corpus
    mix_shares: Mapping[str, float]
    unrepeated: Corpus | None  # the mix's text with each source once, if its sample repeats any
    has_whole_sources: bool  # the mix has all the words of its sources


class Scorer:
    """Gathers the tables of some metrics. Of the key columns, only `vocab_size` is filled in."""

    def __init__(self, metrics: Sequence[Metric], evaluation: Evaluation, label: str) -> None:
        self.metrics = metrics
        self.evaluation = evaluation
        self.label = label
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._unit_rows: dict[str, list[Row]] = defaultdict(list)
        self._run_tables: dict[str, list[pa.Table]] = defaultdict(list)

    def score(
        self,
        tokenizers: dict[int, Any],
        count_sources: Callable[[Any], SourceUsage | None],
        facts: TrainingFacts | None = None,
    ) -> None:
        """Score one training's tokenizers by ascending size, or a baseline. They are taken out."""
        subjects = self._subjects(tokenizers, count_sources, facts)
        tokenizers.clear()
        with_encoding = self._wanting(*FROM_USAGE, *FROM_ENCODING)
        if with_encoding or self._wanting(*AFTER_ALL_TEXTS):
            subjects = self._score_each_text(subjects, with_encoding, facts)
        others = [metric for metric in self.metrics if metric not in with_encoding]
        while subjects:  # one at a time, so that the word caches of each are freed after it
            self._score_tokenizer(subjects.pop(0), others)

    def tables_of(self, metric: Metric) -> dict[str, pa.Table]:
        """The metric's own table, and its part of `measure_units` if it has one."""
        with metric.reporting_failures(f" on {self.label}"):
            table = metric.table_of(self._rows[metric.name], self._run_tables[metric.name])
        tables = {metric.name: table}
        if rows := self._unit_rows[metric.name]:
            tables[MEASURE_UNITS.name] = pa.Table.from_pylist(rows, _MEASURE_UNITS_SCHEMA)
        return tables

    def _wanting(self, *needs: str) -> list[Metric]:
        return [metric for metric in self.metrics if metric.wants(needs)]

    def _subjects(
        self,
        tokenizers: Mapping[int, AnyTokenizer],
        count_sources: Callable[[Any], SourceUsage | None],
        facts: TrainingFacts | None,
    ) -> list[Subject]:
        sizes = list(tokenizers)
        largest = tokenizers[sizes[-1]]
        sources = count_sources(largest) if self._wanting("source_counts") else None
        training: Sequence[TrainingCounts | None] = [None] * len(sizes)
        if facts and self._wanting("training"):
            known = {}
            if sources and facts.has_whole_sources:
                known = dict(zip(sources.names, sources.counts, strict=True))
            training = training_counts(facts.largest, sizes, facts.mix, facts.unrepeated, known)

        def sources_at(size: int) -> SourceUsage | None:
            return sources.at(largest, size) if sources and size != sizes[-1] else sources

        return [
            Subject(
                tokenizers[size],
                size,
                self.evaluation,
                count_sources=functools.cache(functools.partial(sources_at, size)),
                mix_shares=facts.mix_shares if facts else None,
                training=counts,
                is_largest=size == sizes[-1],
                nested_sizes=sizes if facts and facts.is_nested else (),
            )
            for size, counts in zip(sizes, training, strict=True)
        ]

    def _score_each_text(
        self, subjects: list[Subject], metrics: Sequence[Metric], facts: TrainingFacts | None
    ) -> list[Subject]:
        """Encode each text once, run these metrics on it, and return what is known afterwards."""
        costs: list[dict[str, LanguageCost]] = [{} for _ in subjects]
        lost_shares = [0.0] * len(subjects)
        sizes = [subject.size for subject in subjects]
        for name, language, content, usages in self._usages(subjects, facts):
            encodings = NestedEncodings(subjects[-1].tokenizer, sizes)
            for place, (subject, usage) in enumerate(zip(subjects, usages, strict=True)):
                lost_shares[place] = max(lost_shares[place], usage.lost_share)
                if language and content:
                    costs[place][language] = LanguageCost.of(content, usage)
                encoding = Encoding(subject.tokenizer, content, usage.encoded) if content else None
                on_text = replace(subject, text=name, language=language, content=content)
                on_text = replace(on_text, usage=usage, encoding=encoding, encodings=encodings)
                for metric in metrics:
                    if content or not metric.wants(FROM_ENCODING):
                        self._run(metric, on_text)
        return [
            replace(subject, costs=language_costs, lost_share=lost_share, other_costs=other_costs)
            for subject, language_costs, lost_share, other_costs in zip(
                subjects, costs, lost_shares, self._other_costs(subjects), strict=True
            )
        ]

    def _other_costs(self, subjects: list[Subject]) -> list[dict[str, dict[str, LanguageCost]]]:
        """For each subject, the costs of the languages of each other parallel set."""
        sizes = [subject.size for subject in subjects]
        costs: list[dict[str, dict[str, LanguageCost]]] = [defaultdict(dict) for _ in subjects]
        if any(metric.table.per_parallel_set for metric in self.metrics):
            for name, other in self.evaluation.other_sets.items():
                for language, lines in other.languages.items():
                    usages = lines.usage(subjects[-1].tokenizer, sizes)
                    for by_set, usage in zip(costs, usages, strict=True):
                        by_set[name][language] = LanguageCost.of(lines, usage)
        return costs

    def _usages(
        self, subjects: list[Subject], facts: TrainingFacts | None
    ) -> Iterator[tuple[str, str | None, Text | None, list[Usage]]]:
        """Each text's name, language and content, and its usage at every size."""
        sizes = [subject.size for subject in subjects]
        largest = subjects[-1].tokenizer
        texts = self.evaluation.named()
        for name, (content, language) in texts.items():
            keep_ids = bool(content.syntax or self._wanting("sequences", "spans"))
            yield name, language, content, content.usage(largest, sizes, keep_ids)
        if facts and not texts:
            for name, source in facts.mix.sources.items():
                histograms = largest.sizes.histograms(facts.largest.count_tokens(source), sizes)
                usages = [Usage(source.size, counts, counts[:0]) for counts in histograms]
                yield name, None, None, usages

    def _score_tokenizer(self, subject: Subject, metrics: Sequence[Metric]) -> None:
        for metric in metrics:
            if not metric.wants(OF_TEXT):
                self._run(metric, subject)
                if metric.table.per_parallel_set:
                    for name, other in self.evaluation.other_sets.items():
                        on_set = replace(subject, evaluation=other, costs=subject.other_costs[name])
                        self._run(metric, on_set, name)
                continue
            for name, (content, language) in self.evaluation.named().items():
                self._run(metric, replace(subject, text=name, language=language, content=content))

    def _run(self, metric: Metric, subject: Subject, parallel_set: str | None = None) -> None:
        keys: Row = {"vocab_size": subject.size}
        if parallel_set:
            keys[PARALLEL_SET.name] = parallel_set
        if metric.wants(OF_TEXT):
            keys["text"] = subject.text
        place = ", ".join(f"{key} {value}" for key, value in keys.items())
        with metric.reporting_failures(f" on {self.label} at {place}"):
            returned = metric.compute(subject)
            if metric.table.per_run:  # a table with sizes of its own, or nothing
                if returned is not None:
                    texts = pa.repeat(subject.text, len(returned))
                    self._run_tables[metric.name].append(returned.append_column("text", texts))
                return
            for row in metric.rows_of(returned):
                row = keys | row
                estimated = with_estimates(metric.table, row, self.evaluation.comparison)
                self._rows[metric.name].append(estimated)
                self._unit_rows[metric.name] += [
                    {"vocab_size": subject.size, **sums} for sums in unit_rows(metric.table, row)
                ]
