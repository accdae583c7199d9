"""Seeds are replicates: a study's tables with a row for each recipe, in place of each seed."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.metrics.core.columns import KEYS, Measure, Over, OverSeeds, Row, Table
from bpetools.metrics.core.estimates import Estimator, Figure, Recipe, cells_of
from bpetools.metrics.core.metric import joined

NAMING_COLUMNS = ("tokenizer", "run", "compared_with")  # their values name tokenizers or runs


def recipes_in(tokenizers: pa.Table) -> dict[str, Recipe]:
    """From the table `tokenizers`."""
    rows_by_recipe = defaultdict(list)
    for row in tokenizers.select(["recipe", "tokenizer", "seed", "vocab_size"]).to_pylist():
        rows_by_recipe[row["recipe"]].append(row)
    recipes = {}
    for name, rows in rows_by_recipe.items():
        by_seed = sorted((row["seed"] or 0, row["tokenizer"]) for row in rows)
        recipes[name] = Recipe(dict(by_seed), rows[0]["vocab_size"])
    return recipes


def largest_recipes(tokenizers: pa.Table) -> list[str]:
    """For each run without its seed, the recipe of its largest size. In the study's order."""
    largest: dict[str, Row] = {}
    for row in tokenizers.select(["recipe", "recipe_run", "vocab_size"]).to_pylist():
        earlier = largest.setdefault(row["recipe_run"], row)
        if row["vocab_size"] > earlier["vocab_size"]:
            largest[row["recipe_run"]] = row
    return [row["recipe"] for row in largest.values()]


def seed_rows(tokenizers: pa.Table, estimator: Estimator) -> Iterator[Row]:
    """The rows of the table `seeds`."""
    by_recipe = {row["recipe"]: row for row in tokenizers.to_pylist()}
    for recipe, row in by_recipe.items():
        keys = {key: row[key] for key in KEYS.names}
        keys |= {"tokenizer": recipe, "run": row["recipe_run"], "seed": None}
        for spread in estimator.seed_rows(recipe):
            yield keys | spread


class RecipeTables:
    """The rows of a recipe have its name in `tokenizer`, and its run's in `run`.

    The runs that are `kept_apart` also keep their own rows, beside those of their recipes.
    """

    def __init__(
        self, tokenizers: pa.Table, estimator: Estimator, kept_apart: Collection[str] = ()
    ) -> None:
        self.estimator = estimator
        self.kept_apart = pa.array(kept_apart, pa.string())
        self.new_names: dict[str, str] = {}  # of the tokenizers and runs that have replicates
        replicated_runs, first_seeds = [], []
        for row in tokenizers.select(["tokenizer", "run", "recipe", "recipe_run"]).to_pylist():
            if row["tokenizer"] != row["recipe"]:  # `sweep.exclude` may have left it only one seed
                self.new_names |= {row["tokenizer"]: row["recipe"], row["run"]: row["recipe_run"]}
                replicated_runs.append(row["run"])
                first_seeds.append(estimator.tokenizers_of(row["recipe"])[0])
        self.replicated_runs = pa.array(replicated_runs, pa.string())
        self.first_seeds = pa.array(first_seeds, pa.string())

    def table(self, declared: Table, table: pa.Table) -> pa.Table:
        if declared.over_seeds == OverSeeds.APART or not self.new_names:
            return table
        run = pc.field("run")
        table = table.append_column("place", pa.array(range(len(table)), pa.int64()))
        unchanged = table.filter(~run.isin(self.replicated_runs) | run.isin(self.kept_apart))
        if declared.over_seeds == OverSeeds.FIRST:
            combined = self._renamed(table.filter(pc.field("tokenizer").isin(self.first_seeds)))
        else:
            replicates = self._renamed(table.filter(run.isin(self.replicated_runs)))
            combined = self._with_estimates(declared, _means(replicates, declared))
        return joined([combined, unchanged]).sort_by("place").drop_columns("place")

    def _renamed(self, table: pa.Table) -> pa.Table:
        for place, name in enumerate(table.column_names):
            if name in NAMING_COLUMNS:
                names = [self.new_names.get(old, old) for old in table[name].to_pylist()]
                table = table.set_column(place, name, pa.array(names, pa.string()))
        return table

    def _with_estimates(self, declared: Table, table: pa.Table) -> pa.Table:
        """With the intervals of the recipes, since the mean of some intervals is no interval."""
        measures = [measure for measure in declared.measures if measure.column_names]
        if not measures:
            return table
        rows = table.to_pylist()
        for row in rows:
            for measure in measures:
                estimate = self.estimator.estimate(row["tokenizer"], self._figure(measure, row))
                cells = cells_of(measure, estimate)
                if estimate.value is None:  # its sums are not stored, so the mean stands alone
                    del cells[measure.column_names[0]]
                row.update(cells)
        return pa.Table.from_pylist(rows, table.schema)

    def _figure(self, measure: Measure, row: Row) -> Figure:
        part = measure.part_of(row)
        if "text" in row:
            return Figure(measure, row["text"], part)
        if "language" in row and measure.over != Over.OWN_DATA:
            return Figure(measure, self.estimator.text_sets.text_of(row["language"]))
        return Figure(measure, row.get("language"), part)


def _means(table: pa.Table, declared: Table) -> pa.Table:
    """One row for each group of replicates: means of numbers, and the most common text."""
    keys = ["tokenizer", "vocab_size", *declared.row_keys]
    aggregates = {column.name: column.aggregate for column in declared.columns}
    functions: dict[str, str] = {}
    for field in table.schema:
        if field.name in keys:
            continue
        if field.name in (*KEYS.names, "place"):
            functions[field.name] = "first"
        elif pa.types.is_string(field.type):
            functions[field.name] = "list"
        elif pa.types.is_boolean(field.type):
            functions[field.name] = "any"
        else:
            functions[field.name] = aggregates.get(field.name, "mean")
    groups = table.group_by(keys, use_threads=False).aggregate(list(functions.items()))
    columns = [_finished(groups, field, functions) for field in table.schema]
    return pa.table(columns, schema=table.schema)


def _finished(groups: pa.Table, field: pa.Field, functions: Mapping[str, str]) -> pa.Array:
    if field.name not in functions:
        return groups[field.name]
    function = functions[field.name]
    column = groups[f"{field.name}_{function}"]
    if function == "list":
        return pa.array(map(statistics.mode, column.to_pylist()), field.type)
    if function == "mean" and pa.types.is_integer(field.type):
        return pc.round(column).cast(field.type, safe=False)
    return column
