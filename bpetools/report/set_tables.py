"""The fairness figures of every parallel set, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from bpetools.metrics.core.columns import OverSeeds, Table
from bpetools.metrics.core.estimates import Estimator
from bpetools.metrics.core.metric import joined
from bpetools.metrics.core.recipes import RecipeTables
from bpetools.metrics.fairness import TABLE as FAIRNESS
from bpetools.metrics.inflation import TABLE as INFLATION
from bpetools.study.results.estimation import on_set
from bpetools.study.results.schema import with_columns

MAIN_SET = "the main set"


def _by_set(
    stored: Table, name: str, title: str, position: int, question: str, about: str
) -> Table:
    first, *others = (column for column in stored.exported if column != "language_name")
    return replace(
        stored, name=name, title=title, position=position, question=question, about=about,
        over_seeds=OverSeeds.APART, exported=(first, "parallel_set", *others),
    )  # fmt: skip


_DERIVED = {
    FAIRNESS: _by_set(
        FAIRNESS,
        "fairness_by_set",
        "Other parallel text",
        21,
        "Does it hold on other parallel text?",
        "The same tokenizers on each parallel set. A Gini compares across sets only if they have "
        "the same languages, and total tokens never do.",
    ),
    INFLATION: _by_set(
        INFLATION,
        "premiums_by_set",
        "Premiums by set",
        22,
        "What does each language pay on each set?",
        "A premium depends on the translation and on its subject, as well as on the tokenizer.",
    ),
}
SET_TABLES = [table.name for table in _DERIVED.values()]


def tables_by_set(
    tables: Mapping[str, pa.Table], estimators: Sequence[tuple[str | None, Estimator]]
) -> dict[Table, pa.Table]:
    """With a row for each recipe. Each set's estimator comes with its name, or with None."""
    by_set = {}
    for stored, derived in _DERIVED.items():
        parts = []
        for name, estimator in estimators:
            rows = on_set(tables[stored.name], name)
            means = RecipeTables(tables["tokenizers"], estimator).table(stored, rows)
            parts.append(with_columns(means, parallel_set=name or MAIN_SET))
        by_set[derived] = joined(parts)
    return by_set
