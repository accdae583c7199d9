"""What a report is made from: one study's tables, read and checked."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.columns import Table
from bpetools.metrics.core.estimates import Estimator
from bpetools.report.set_tables import tables_by_set
from bpetools.study.results.estimation import estimator_of, on_set
from bpetools.study.results.older import source_languages
from bpetools.study.results.results import StoredResults, comparison_in
from bpetools.study.results.schema import TABLES

_NOT_NEEDED = ("rare_tokens", "token_counts", "parallel_lines", "line_sizes", "line_tokens")


class Contents(NamedTuple):
    studies: list[StoredResults]
    tables: dict[str, pa.Table]
    stored: dict[str, tuple[StoredResults, str]]  # each tokenizer's study, and its name there
    declared: dict[str, Table]
    comparison: Comparison
    trained: set[str]  # the parallel languages that are sources
    notes: list[str]  # on what several studies share
    other_sets: Mapping[str, Estimator] = {}  # for each of one study's `evaluate.other_parallel`
    why_no_languages: str = ""  # if several studies have parallel text, but none to compare on
    study_notes: Sequence[str] = ()  # the studies' own `notes`, where they apply

    def estimator(self) -> Estimator:
        return estimator_of(self.tables, self.declared.values(), self.comparison, self.trained)


def contents_of(results: StoredResults, asked_for: Collection[str] = ()) -> Contents:
    """Everything is read at once, so that damage is found before any time is spent on drawing.

    A run that only repeats another is left out, unless one of its names is asked for.
    """
    names = dict.fromkeys([*TABLES, *results.names])
    tables = {name: results.table(name) for name in names if name not in _NOT_NEEDED}
    tokenizers = tables["tokenizers"]["tokenizer"].to_pylist()
    # The manifests of the first results have no hashes, which would show another run's table.
    for name in ("length", "digits", "digit_maps", "inflation", "fairness", "units"):
        listed = set(tables[name]["tokenizer"].to_pylist())
        if not listed and name != "length":  # the table does not apply to this study
            continue
        if not listed or listed != set(tokenizers):
            raise BpeToolsError(
                f"{results.folder}: damaged: tokenizers.parquet and {name}.parquet do not list "
                "the same tokenizers: run the study again"
            )
    # In a report of several studies, a name may have its study's folder before it.
    own_names = [*asked_for, *(name.partition(f"{results.folder.name}/")[2] for name in asked_for)]
    is_kept = ~pc.field("tokenizer").isin(results.repeated_names(own_names))
    tables = {name: table.filter(is_kept) for name, table in tables.items()}
    stored = {name: (results, name) for name in tables["tokenizers"]["tokenizer"].to_pylist()}
    trained = set(source_languages(results.manifest).values())
    comparison = comparison_in(results.manifest)
    declared = results.declared
    other_sets = {name: results.estimator(name) for name in results.parallel_sets}
    if other_sets:
        by_set = tables_by_set(tables, [(None, results.estimator()), *other_sets.items()])
        # Everything else in a report is about the main set.
        for name, table in declared.items():
            if table.per_parallel_set:
                tables[name] = on_set(tables[name], None)
        declared |= {table.name: table for table in by_set}
        tables |= {table.name: rows for table, rows in by_set.items()}
    return Contents(
        [results],
        tables,
        stored,
        declared,
        comparison,
        trained,
        [],
        other_sets,
        study_notes=results.notes,
    )
