"""From a study's tables to the estimator of its figures."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.columns import PARALLEL_SET, Table
from bpetools.metrics.core.estimates import Estimator
from bpetools.metrics.core.metric import measures_of
from bpetools.metrics.core.recipes import recipes_in
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.texts import LOSSY
from bpetools.metrics.core.unit_sums import (
    MEASURE_UNITS,
    TEXT_UNITS,
    UNITS,
    UnitSums,
    read_unit_sums,
)

TABLES_NEEDED = ("tokenizers", "length", UNITS.name, TEXT_UNITS.name, MEASURE_UNITS.name)


def on_set(table: pa.Table, parallel_set: str | None) -> pa.Table:
    """The rows of one of `evaluate.other_parallel`, or with None, those of `evaluate.parallel`."""
    column = pc.field(PARALLEL_SET.name)
    return table.filter(column.is_null() if parallel_set is None else column == parallel_set)


def estimator_of(
    tables: Mapping[str, pa.Table],
    declared: Iterable[Table],
    comparison: Comparison,
    source_languages: Collection[str],
) -> Estimator:
    tables = {**tables, UNITS.name: on_set(tables[UNITS.name], None)}
    length = tables["length"]
    kinds = dict(zip(length["text"].to_pylist(), length["kind"].to_pylist(), strict=True))
    text_sets = TextSets(
        comparison,
        languages=tables[UNITS.name]["language"].unique().to_pylist(),
        other_texts=[text for text, kind in kinds.items() if kind == "text"],
        sources=set(source_languages),
        training_texts=[text for text, kind in kinds.items() if kind == "training"],
    )
    sums = read_unit_sums(tables, text_sets)
    return Estimator(text_sets, measures_of(declared), sums, recipes_in(tables["tokenizers"]))


def estimator_of_set(
    tables: Mapping[str, pa.Table],
    declared: Iterable[Table],
    comparison: Comparison,
    source_languages: Collection[str],
    parallel_set: str,
) -> Estimator:
    """For one of `evaluate.other_parallel`. It needs the table `inflation` too."""
    units = on_set(tables[UNITS.name], parallel_set)
    sums: dict[str, UnitSums] = defaultdict(UnitSums)
    for row in units.select(["tokenizer", "language", "tokens"]).to_pylist():
        sums[row["tokenizer"]].tokens[row["language"]] = np.array(row["tokens"])
    lossy = on_set(tables["inflation"], parallel_set).filter(pc.field("lost_share") > LOSSY)
    for row in lossy.to_pylist():
        sums[row["tokenizer"]].lossy_texts.add(row["language"])
    languages = units["language"].unique().to_pylist()
    text_sets = TextSets(comparison, languages, sources=set(source_languages))
    return Estimator(text_sets, measures_of(declared), dict(sums), recipes_in(tables["tokenizers"]))
