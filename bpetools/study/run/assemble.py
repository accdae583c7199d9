"""Putting the runs' rows together as the study's tables, with the key columns filled in."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import pyarrow as pa

from bpetools.metrics.core.columns import KEYS, Row
from bpetools.metrics.core.metric import Metric, joined
from bpetools.metrics.core.recipes import seed_rows
from bpetools.metrics.core.texts import Evaluation
from bpetools.study.config.plan import Run
from bpetools.study.results.estimation import estimator_of
from bpetools.study.results.schema import DECLARED, TABLES, table_of, with_columns
from bpetools.study.run.budgets import budget_rows
from bpetools.study.run.cached_tables import Tables
from bpetools.tokenizer.protocol import AnyTokenizer


class RunOutput(NamedTuple):
    """What one run, or one baseline, adds to the results."""

    model_files: dict[int, bytes]  # by size
    tables: list[Tables]


def model_path(name: str) -> str:
    """A tokenizer's file. A name with anything but small letters and digits gets a hash too."""
    safe = re.sub(r"[^A-Za-z0-9_=-]+", "_", name)[:80].lstrip("-")
    if safe != name or name != name.lower() or re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name):
        safe += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"tokenizers/{safe}.json"


class Assembly:
    def __init__(
        self, evaluation: Evaluation, metrics: Sequence[str], base_sizes: Mapping[str, int]
    ) -> None:
        self.evaluation = evaluation
        self.base_sizes = base_sizes
        self.metrics = {name: Metric.named(name) for name in metrics}
        self.declared = DECLARED | {name: metric.table for name, metric in self.metrics.items()}
        self.model_files: dict[str, bytes] = {}  # by path
        self._parts = {name: [table_of(name, [])] for name in TABLES}
        self._settings: list[Row] = []  # for each row of `tokenizers`

    def add_run(self, run: Run, output: RunOutput) -> None:
        settings: Row = dict(run.settings, mix=run.mix, run=run.name)
        settings["digit_policy"] = settings.pop("digits")
        for size in run.sizes:
            row: Row = settings | {"recipe": run.recipe(size), "recipe_run": run.recipe_run}
            if run.base:
                row["prune"] += max(run.first_size - size, 0)
                row["add"] = size + row["prune"] - self.base_sizes[row["base"]]
            self._add_tokenizer(run.tokenizer_name(size), row, output.model_files[size])
        names = {size: run.tokenizer_name(size) for size in run.sizes}
        self._add_tables(output.tables, names, settings)

    def add_baseline(self, name: str, tokenizer: AnyTokenizer, output: RunOutput) -> None:
        settings = tokenizer.settings | {"run": name, "recipe": name, "recipe_run": name}
        self._add_tokenizer(name, settings, output.model_files.get(tokenizer.vocab_size))
        self._add_tables(output.tables, {tokenizer.vocab_size: name}, settings)

    def _add_tokenizer(self, name: str, settings: Row, model_file: bytes | None) -> None:
        row = {key: value for key, value in settings.items() if key not in KEYS.names}
        row |= {"path": None, "baseline": "mix" not in settings}
        if model_file:
            row["path"] = model_path(name)
            self.model_files[row["path"]] = model_file
        self._settings.append(row)

    def _add_tables(self, groups: list[Tables], names: Mapping[int, str], settings: Row) -> None:
        keys = {key: settings[key] for key in KEYS.names if key in settings}
        for tables in groups:
            for name, table in tables.items():
                tokenizers = keys["run"]
                if not self.declared[name].per_run:
                    table = table.sort_by("vocab_size")
                    sizes = table["vocab_size"].to_pylist()
                    tokenizers = pa.array([names[size] for size in sizes], pa.string())
                table = with_columns(table, tokenizer=tokenizers, **keys)
                self._parts.setdefault(name, []).append(table)

    def tables(self, runs: Sequence[Run]) -> Tables:
        tables = {}
        for name, parts in self._parts.items():
            with self.metrics[name].reporting_failures() if name in self.metrics else nullcontext():
                tables[name] = joined(parts).combine_chunks()
        tables["tokenizers"] = _with_settings(tables["tokenizers"], self._settings)
        budgets = budget_rows(runs, tables, self.model_files, self.evaluation)
        tables["budgets"] = table_of("budgets", budgets)
        if any(run.name != run.recipe_run for run in runs):
            tables["seeds"] = table_of("seeds", self._seed_rows(tables))
        return tables

    def _seed_rows(self, tables: Tables) -> Iterator[Row]:
        sources = self.evaluation.source_languages.values()
        comparison = self.evaluation.comparison
        estimator = estimator_of(tables, self.declared.values(), comparison, sources)
        return seed_rows(tables["tokenizers"], estimator)


def _with_settings(table: pa.Table, settings: list[Row]) -> pa.Table:
    """With a column for each setting. One that holds both text and numbers is written as text."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for key in dict.fromkeys(key for row in settings for key in row):
        values = [row.get(key) for row in settings]
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) > 1 and kinds != {int, float}:
            values = [None if value is None else str(value) for value in values]
        if kinds or key not in columns:
            columns[key] = pa.array(values)
    return pa.table(columns)
