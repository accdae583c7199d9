"""The sums over resampling units that a study stores, from which any interval can be made again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from bpetools.metrics.core.columns import (
    BOOLEAN,
    INTEGER,
    PARALLEL_SET,
    PART_SEPARATOR,
    REAL,
    STRING,
    Column,
    Measure,
    Over,
    Ratio,
    Row,
    Table,
)
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.texts import LanguageCost

UNITS = Table(
    "units", (Column("language", STRING), Column("tokens", pa.list_(pa.int32())), PARALLEL_SET)
)
TEXT_UNITS = Table(
    "text_units",
    (
        Column("text", STRING),
        Column("tokens", pa.list_(INTEGER)),
        Column("bytes", pa.list_(INTEGER)),
    ),
)
MEASURE_UNITS = Table(
    "measure_units",
    (
        Column("measure", STRING),
        Column("text", STRING),
        Column("language", STRING),  # in place of `text`, for a measure on its metric's own data
        Column("numerators", pa.list_(REAL)),
        Column("denominators", pa.list_(REAL)),
        Column("lossy", BOOLEAN),
    ),
)

_PROBE = "probe"  # the text of a metric that makes its own


@dataclass
class UnitSums:
    """Those of one tokenizer."""

    tokens: dict[str, np.ndarray] = field(default_factory=dict)  # by text
    ratios: dict[tuple[str, str], Ratio] = field(default_factory=dict)  # by measure and text
    lossy_texts: set[str] = field(default_factory=set)
    lossy_ratios: set[tuple[str, str]] = field(default_factory=set)  # beyond the `lossy_texts`

    def add(self, measure: str, text: str, sums: Ratio, is_lossy: bool = False) -> None:
        """A part of a measure counts under its own name, and towards the whole measure."""
        for name in dict.fromkeys([measure, measure.partition(PART_SEPARATOR)[0]]):
            earlier = self.ratios.get((name, text))
            self.ratios[name, text] = Ratio(*map(np.add, earlier, sums)) if earlier else sums
            if is_lossy:
                self.lossy_ratios.add((name, text))

    @classmethod
    def of_costs(cls, costs: Mapping[str, LanguageCost], text_sets: TextSets) -> "UnitSums":
        return cls({text_sets.text_of(name): cost.unit_tokens for name, cost in costs.items()})


def ratio_row(measure: Measure, sums: Ratio, row: Row) -> Row:
    """The row of `measure_units` for one cell of a metric's row."""
    place = {"text": row.get("text", _PROBE)}
    if measure.over == Over.OWN_DATA and "language" in row:
        place = {"language": row["language"]}
    name = measure.name_of(measure.part_of(row))
    return {"measure": name, **place, "lossy": row.get("lossy"), **sums._asdict()}


def read_unit_sums(tables: Mapping[str, pa.Table], text_sets: TextSets) -> dict[str, UnitSums]:
    """Each tokenizer's, from a study's tables."""
    sums: dict[str, UnitSums] = defaultdict(UnitSums)
    for name, language, tokens in _records(tables[UNITS.name], "language", "tokens"):
        sums[name].tokens[text_sets.text_of(language)] = tokens
    for name, text, tokens in _records(tables[TEXT_UNITS.name], "text", "tokens"):
        sums[name].tokens[text] = tokens
    for name, text, tokens, is_lossy in _records(tables["length"], "text", "tokens", "lossy"):
        # Training text has no units, and nor have the other texts of the first results.
        sums[name].tokens.setdefault(text, np.array([tokens]))
        if is_lossy:
            sums[name].lossy_texts.add(text)
    records = _records(tables[MEASURE_UNITS.name], *MEASURE_UNITS.schema.names)
    for name, measure, text, language, numerators, denominators, is_lossy in records:
        sums[name].add(measure, text or language, Ratio(numerators, denominators), is_lossy)
    return dict(sums)


def _records(table: pa.Table, *names: str) -> Iterator[tuple[Any, ...]]:
    """Each row's tokenizer and these columns, with lists as arrays."""
    columns = []
    for column in table.select(["tokenizer", *names]).columns:
        if pa.types.is_list(column.type):
            columns.append([cell.values.to_numpy() for cell in column])
        else:
            columns.append(column.to_pylist())
    return zip(*columns, strict=True)
