"""A folder of results, opened for reading."""

import functools
import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bpetools import limits, text
from bpetools.errors import BpeToolsError, check_choice, check_version
from bpetools.files import PathLike
from bpetools.metrics.core.bootstrap import RESAMPLES, Comparison
from bpetools.metrics.core.columns import HIGHER, KEYS, LOWER, Table
from bpetools.metrics.core.estimates import Estimator
from bpetools.metrics.core.plugin_measures import plugin_table
from bpetools.plugins.components import NAME
from bpetools.study.results import older, schema
from bpetools.study.results.counts import StoredCounts
from bpetools.study.results.estimation import TABLES_NEEDED, estimator_of, estimator_of_set
from bpetools.study.results.notes import notes_of
from bpetools.text.storage.paths import reporting
from bpetools.tokenizer.load import load
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer

MANIFEST = "manifest.json"
FORMAT = "bpetools-results"
VERSION = 2  # results with no suspect language and no other parallel set are written as version 1

_MANIFEST_KEYS = {"title": str, "config": dict, "inputs": list, "versions": dict, "files": list}


class DamagedResults(BpeToolsError):
    """A manifest that cannot be read."""


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise BpeToolsError(f"{folder}: not a folder of finished results: it has no {MANIFEST}")
    try:
        content = text.read_small(path, limits.MODEL_BYTES, "a manifest")
        manifest = text.parse_json(content, str(path))
    except BpeToolsError as error:
        raise DamagedResults(f"{error}: the manifest is damaged: run the study again") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise BpeToolsError(f"{path}: not a manifest of bpetools results")
    check_version(path, "results", manifest.get("version"), VERSION)
    for key, kind in _MANIFEST_KEYS.items():
        if not isinstance(manifest.get(key), kind):
            raise DamagedResults(f'{path}: damaged: "{key}" is missing or of the wrong type')
    for key in older.LATER_MANIFEST_KEYS:
        if not isinstance(manifest.get(key, {}), dict):
            raise DamagedResults(f'{path}: damaged: "{key}" is of the wrong type')
    return manifest


def comparison_in(manifest: dict[str, Any]) -> Comparison:
    """How the study compared its languages."""
    settings = manifest["config"].get("evaluate", {})
    return Comparison(
        settings.get("reference", ""),
        settings.get("resamples", RESAMPLES),
        settings.get("seed", 0),
        list(manifest.get("suspect_languages", ())),
    )


def inside(folder: Path, relative: object) -> Path | None:
    """The file at a stored path, or None if the path leads out of the folder."""
    if not isinstance(relative, str) or "\0" in relative:
        return None
    path = (folder / relative).resolve()
    return path if folder.resolve() in path.parents else None


class StoredResults:
    """A study's tables and tokenizers. Users hold its subclass `bpetools.Results`."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder).absolute()
        self.manifest = read_manifest(Path(folder))
        self._kept: dict[str, bytes] = {}  # the files that `keep_in_memory` read
        # By name, the tokenizers that a running study still holds, so that its report loads none.
        self.loaded: Mapping[str, AnyTokenizer] = {}

    def keep_in_memory(self) -> None:
        """Read every file now, so that a later run into the folder does not change this object."""
        for name in self.manifest["files"]:
            with reporting(str(self.folder / name)):
                self._kept[name] = (self.folder / name).read_bytes()

    @property
    def names(self) -> list[str]:
        """The names of the tables, those of plug-ins too."""
        return list(filter(NAME.fullmatch, self.manifest.get("tables", older.FIRST_TABLES)))

    @property
    def warnings(self) -> list[str]:
        """What the guards found."""
        return list(self.table("warnings")["message"].to_pylist())

    @property
    def notes(self) -> list[str]:
        """What was normalized in the parallel text, or left out of the figures, in sentences."""
        return notes_of(self.manifest)

    @property
    def declared(self) -> dict[str, Table]:
        """The declarations of the built-in tables, and of the measures of any plug-ins."""
        declared = dict(schema.DECLARED)
        for plugin in self.manifest.get("plugins", ()):
            if plugin.get("better") in (LOWER, HIGHER) and plugin.get("name") in self.names:
                name, about = plugin["name"], plugin.get("about", "")
                declared[name] = plugin_table(name, plugin["better"], about)
        return declared

    def table(self, name: str) -> pa.Table:
        """One table. It is empty if it does not apply; a column newer than the results is null.

        >>> results.table("fairness").select(["tokenizer", "total_tokens"]).to_pydict()
        {'tokenizer': ['natural-257', 'natural-258'], 'total_tokens': [12, 11]}
        """
        check_choice("table", name, {**schema.TABLES, **dict.fromkeys(self.names)})
        if name not in self.names:
            return schema.table_of(name, [])
        path = self.folder / f"{name}.parquet"
        with reporting(str(path)):
            content = self._kept.get(path.name) or path.read_bytes()
        try:
            table = schema.from_parquet(content)
            version = int((table.schema.metadata or {}).get(schema.VERSION_KEY, 0))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise BpeToolsError(f"{path}: damaged ({error}): run the study again") from error
        check_version(path, "a table", version, schema.VERSION)
        fields = schema.TABLES.get(name, KEYS)
        first_columns = set(fields.names) - older.LATER_COLUMNS
        expected = self.manifest.get("tables", {}).get(name, first_columns)
        if lacking := set(expected) - set(table.column_names):
            raise BpeToolsError(f"{path}: damaged: it lacks the column {min(lacking)}")
        self._check_unchanged(path.name, content)
        for field in fields:
            if field.name not in table.column_names:
                table = table.append_column(field, pa.nulls(len(table), field.type))
        if name == "warnings" and table["languages"].null_count:
            return older.with_subjects(table, self.table("length"), self.manifest)
        return older.with_recipes(table) if name == "tokenizers" else table

    def _check_unchanged(self, name: str, content: bytes) -> None:
        accepted = None, hashlib.sha256(content).hexdigest()
        if self.manifest.get("sha256", {}).get(name) not in accepted and not self._kept:
            self.manifest = read_manifest(self.folder)  # the study may have been run again
        if self.manifest.get("sha256", {}).get(name) not in accepted:
            raise BpeToolsError(
                f"{self.folder / name}: damaged: it is not the file that {MANIFEST} records, and "
                "may be another run's: run the study again"
            )

    def tokenizer(self, name: str) -> Tokenizer:
        """One of the study's tokenizers, by the name in the `tokenizer` column.

        >>> results.tokenizer("natural-258").token_text(257)
        'hug'
        """
        table = self.table("tokenizers")
        paths = dict(zip(table["tokenizer"].to_pylist(), table["path"].to_pylist(), strict=True))
        check_choice("tokenizer", name, paths)
        stored = paths[name]
        if stored in self._kept:
            return Tokenizer.from_json(self._kept[stored])
        if not (path := inside(self.folder, stored)):
            raise BpeToolsError(f"{self.folder} holds no model file for {name}")
        with reporting(str(path)):
            self._check_unchanged(stored, path.read_bytes())
        return load(path)

    @property
    def parallel_sets(self) -> list[str]:
        """The names of the sets in `evaluate.other_parallel`."""
        return list(self.manifest.get("parallel_sets", ()))

    def estimator(self, parallel_set: str | None = None) -> Estimator:
        tables = {name: self.table(name) for name in TABLES_NEEDED}
        if parallel_set is not None:
            if not self.parallel_sets:
                raise BpeToolsError(f"{self.folder}: the study has no evaluate.other_parallel")
            check_choice("parallel set", parallel_set, self.parallel_sets)
            record = self.manifest["parallel_sets"][parallel_set]
            return estimator_of_set(
                tables | {"inflation": self.table("inflation")},
                self.declared.values(),
                comparison_in(self.manifest)._replace(suspects=list(record["suspect_languages"])),
                record["source_languages"].values(),
                parallel_set,
            )
        sources = older.source_languages(self.manifest).values()
        return estimator_of(tables, self.declared.values(), comparison_in(self.manifest), sources)

    def summary(self, parallel_set: str | None = None) -> pa.Table:
        """A row for each recipe, which is a tokenizer's name without its seed.

        Each headline measure has its mean over the seeds as NAME, its 95% interval as NAME_low and
        NAME_high, and its standard deviation over the seeds as NAME_sd.

        parallel_set: the figures are those on this one of `evaluate.other_parallel`.

        >>> results.summary().select(["tokenizer", "seeds", "total_tokens"]).to_pylist()[0]
        {'tokenizer': 'natural-257', 'seeds': 1, 'total_tokens': 12.0}
        """
        summary = self.estimator(parallel_set).summary()
        return summary.filter(~pc.field("tokenizer").isin(self.repeated_names()))

    def repeated_names(self, but: Collection[str] = ()) -> pa.Array:
        """The names of the runs that only repeat others, and of their tokenizers and recipes.

        but: a run is not among them if it has one of these names.
        """
        columns = ["recipe_run", "run", "recipe", "tokenizer"]
        names: dict[str, set[str]] = {run: set() for run in self.manifest.get("same_runs", ())}
        for row in self.table("tokenizers").select(columns).to_pylist():
            if row["recipe_run"] in names:
                names[row["recipe_run"]].update(row.values())
        repeated = [name for own in names.values() if own.isdisjoint(but) for name in own]
        return pa.array(sorted(repeated), pa.string())

    def difference(self, first: str, second: str, parallel_set: str | None = None) -> pa.Table:
        """One tokenizer's or recipe's measures less another's: see `metrics.difference`.

        >>> row = results.difference("natural-258", "natural-257").to_pylist()[-1]
        >>> row["measure"], row["language"], row["difference"], row["ratio"]
        ('tokens', 'eng', -1.0, 0.75)
        """
        return self.estimator_for(first, second, parallel_set=parallel_set).difference(
            first, second
        )

    def estimator_for(self, *names: str, parallel_set: str | None = None) -> Estimator:
        """The estimator, once it is known that it can compare these tokenizers or recipes."""
        estimator = self.estimator(parallel_set)
        if estimator.text_sets.training_texts:
            raise BpeToolsError(
                f"{self.folder}: differences need a study with parallel text or other texts: set "
                "evaluate.parallel or evaluate.texts"
            )
        for name in names:
            estimator.check_name(name)
        return estimator

    def token_counts(self, name: str) -> pa.Table:
        """How often each source's own text gives each token: see `metrics.token_counts`.

        >>> results.token_counts("natural-257").to_pylist()[256]
        {'id': 256, 'token': 'ug', 'eng': 5, 'deu': 0}
        """
        stored = self.stored_counts()
        return stored.counts(name).table(stored.load(name))

    def shared_vocabulary(self, first: str, second: str) -> dict[str, Any]:
        """As `metrics.shared_vocabulary`, and weighted by the text of all the sources together.

        >>> results.shared_vocabulary("natural-257", "natural-258")["shared"]
        257
        """
        return self.stored_counts().shared_vocabulary(first, second)

    def stored_counts(self) -> StoredCounts:
        rows = {row["tokenizer"]: row for row in self.table("tokenizers").to_pylist()}
        return StoredCounts(
            self.table("token_counts"), rows, functools.lru_cache(4)(self.tokenizer)
        )
