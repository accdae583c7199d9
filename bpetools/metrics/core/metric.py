"""What a metric declares: its table, and what it needs to compute the rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from bpetools.errors import BpeToolsError, check_choice
from bpetools.metrics.core.bootstrap import Comparison, Estimate
from bpetools.metrics.core.columns import KEYS, TEXT, Column, Listed, Measure, Ratio, Row, Table
from bpetools.metrics.core.estimates import cells_of, ratio_series
from bpetools.metrics.core.unit_sums import MEASURE_UNITS, ratio_row
from bpetools.plugins.components import Component, Function

# What a metric may ask for; `subject.Subject` describes each.
FROM_USAGE = ("usage", "histogram")  # one encoding at the largest size gives these for every size
FROM_ENCODING = ("encoding", "sequences", "spans")
FROM_DOCUMENTS = ("content", "documents", *FROM_ENCODING)
OF_TEXT = ("text", "language", *FROM_USAGE, *FROM_DOCUMENTS)
AFTER_ALL_TEXTS = ("costs", "lost_share")
NEEDS = (
    "tokenizer", "subject", "evaluation", "training", "source_counts", "mix_shares",
    *AFTER_ALL_TEXTS, *OF_TEXT,
)  # fmt: skip


@dataclass(frozen=True)
class Metric(Component):
    kind = "metric"
    # The other tables of a study, and of its report.
    reserved = (
        "mixes", "seeds", "budgets", "optimality", "warnings", "premiums", "relative", "summary",
        "fairness_by_set", "premiums_by_set", "parallel_lines", "line_sizes", MEASURE_UNITS.name,
    )  # fmt: skip

    needs: tuple[str, ...]
    table: Table  # a plug-in need not declare its columns

    def wants(self, needs: Iterable[str]) -> bool:
        return not set(self.needs).isdisjoint(needs)

    def compute(self, subject: Any) -> Any:
        """Call the function with what it needs of a `Subject`."""
        return self.function(*(getattr(subject, need) for need in self.needs))

    def rows_of(self, returned: Any) -> list[Row]:
        """What the function returned, as rows that leave the key columns alone."""
        rows = list(returned) if isinstance(returned, list | tuple | Iterator) else [returned]
        filled_in = set(KEYS.names)
        if self.wants(OF_TEXT):
            filled_in.add("text")
        for row in rows:
            if not (isinstance(row, Mapping) and row and all(isinstance(key, str) for key in row)):
                raise BpeToolsError(
                    f'it must return a row such as {{"n": 3}}, or a list of rows, not {row!r:.80}'
                )
            if clashes := filled_in.intersection(row):
                raise BpeToolsError(f'the study fills in the column "{min(clashes)}": rename it')
        return [dict(row) for row in rows]

    def table_of(self, rows: list[Row], tables: Iterable[pa.Table] = ()) -> pa.Table:
        """The key columns, and its own: as declared, or else as the rows have them."""
        schemas = [KEYS, pa.schema(TEXT.fields)] if self.wants(OF_TEXT) else [KEYS]
        empty = pa.unify_schemas([*schemas, self.table.schema]).empty_table()
        types = dict(zip(empty.column_names, empty.schema.types, strict=True))
        columns = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            if self.table.columns:
                check_choice("column", name, types)
            try:
                columns[name] = pa.array([row.get(name) for row in rows], types.get(name))
            except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
                raise BpeToolsError(f'no table holds its column "{name}": {error}') from error
        return joined([empty, pa.table(columns), *tables])


def built_in_tables() -> list[Table]:
    """In the order of their measures among differences: fairness, those with parts, the rest."""

    def order(table: Table) -> tuple[bool, bool, str]:
        has_parts = any(measure.by for measure in table.measures)
        return table.name != "fairness", not has_parts, table.name

    return sorted((metric.table for metric in Metric.built_in().values()), key=order)


def measures_of(tables: Iterable[Table]) -> list[Measure]:
    return [measure for table in tables for measure in table.measures]


def with_estimates(table: Table, row: Row, comparison: Comparison) -> Row:
    """The row with a value and an interval in place of each `Ratio`."""
    measures = {measure.name: measure for measure in table.measures}
    estimated: Row = {}
    for name, cell in row.items():
        if isinstance(cell, Ratio):
            estimated |= cells_of(measures[name], Estimate.of(ratio_series(cell, comparison)))
        else:
            estimated[name] = cell
    return estimated


def unit_rows(table: Table, row: Row) -> list[Row]:
    """The rows of `measure_units` for those of a row's ratios that are used beyond its table."""
    return [
        ratio_row(measure, row[measure.name], row)
        for measure in table.measures
        if measure.listed != Listed.NOWHERE and isinstance(row.get(measure.name), Ratio)
    ]


def joined(tables: Iterable[pa.Table]) -> pa.Table:
    """A column that some tables lack is null there, and whole numbers may join fractions."""
    return pa.concat_tables(tables, promote_options="permissive")


def metric_for(table: Table, *needs: str) -> Callable[[Function], Function]:
    """Decorate the function that gives the rows of a declared table."""
    for need in needs:
        check_choice("need", need, NEEDS)
    wanted = set(needs)
    if wanted.intersection(AFTER_ALL_TEXTS) and wanted.intersection([*FROM_USAGE, *FROM_ENCODING]):
        raise BpeToolsError("costs and lost_share are known only after every text is encoded")
    return Metric.decorator(table.name, needs, table)


def register_metric(
    name: str,
    *,
    needs: Iterable[str] = ("tokenizer", "documents"),
    columns: pa.Schema | None = None,
) -> Callable[[Function], Function]:
    """Decorate a function that returns a row, or a list of rows, of the table `name`.

    A study calls it for each tokenizer and, if it needs one, each text. See docs/plugins.md. For a
    figure with an interval, use `register_measure`.

    needs: what its arguments are.
    columns: their Arrow types, if the values should not decide.

    >>> @bpetools.register_metric("longest")
    ... def longest(tokenizer, documents):
    ...     return {"most": int(tokenizer.encode_batch(documents).lengths.max())}
    >>> added = {"evaluate.metrics": "longest"}
    >>> results = bpetools.run(study, "runs/longest", overrides=added, report=False)
    >>> results.table("longest").select(["tokenizer", "text", "most"]).to_pylist()[0]
    {'tokenizer': 'natural-257', 'text': 'deu', 'most': 4}
    """
    declared = tuple(Column(field.name, field.type) for field in columns or ())
    return metric_for(Table(name, declared), *([needs] if isinstance(needs, str) else needs))
