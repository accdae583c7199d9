"""The tables as the report reads them, with a row for each recipe.

Here a *tokenizer* is a recipe, and a *run* is a run without its seed. One seed's own tokenizer or
run is among them only if the user has asked for it by name.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpetools.analysis.transformer_cost import Transformer
from bpetools.errors import BpeToolsError, check_choice, first_few
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import Rankings, Scope
from bpetools.metrics.core.recipes import RecipeTables, largest_recipes
from bpetools.report.contents import Contents
from bpetools.report.featured import MOST_FEATURED, featured_recipes, focus_among
from bpetools.text.languages import language_name

MODEL = Transformer(width=2048, parameters=1_000_000_000)  # the example that costs are given for
DIGIT_SPLITS = ("1234", "123|4", "12|34", "12|3|4", "1|234", "1|23|4", "1|2|34", "1|2|3|4")

_POINTS_PER_DOUBLING = 4


class Curve(NamedTuple):
    sizes: np.ndarray  # ascending, and none above the size that training reached
    tokens: np.ndarray
    text_bytes: int


class View:
    def __init__(
        self, contents: Contents, show: Sequence[str] = (), baseline: str | None = None
    ) -> None:
        self.contents = contents
        self.estimator = contents.estimator()
        self.rankings = Rankings(self.estimator)
        self.text_sets = self.estimator.text_sets
        self._tables = self._recipe_tables([*show, baseline])
        self._rows_by_tokenizer: dict[str, dict[str, list[Row]]] = {}

        self.tokenizers: dict[str, Row] = {row["tokenizer"]: row for row in self.rows("tokenizers")}
        self.runs: dict[str, list[Row]] = defaultdict(list)  # each run's tokenizers, by size
        for row in self.tokenizers.values():
            self.runs[row["run"]].append(row)
        for rows in self.runs.values():
            rows.sort(key=lambda row: row["vocab_size"])
        # Each run's largest tokenizer. The findings are about these.
        self.finalists = largest_recipes(contents.tables["tokenizers"])
        self.largest = [self.tokenizers[name] for name in self.finalists]

        self.reference = contents.comparison.reference
        self.languages: dict[str, str] = {
            row["language"]: row["language_name"]
            for row in self.rows_of("inflation", self.finalists[0])
        }
        self.suspects = [name for name in self.languages if name in contents.comparison.suspects]
        self.counted_languages = self.text_sets.counted_languages()
        self.sources = [name for name in self.languages if name in contents.trained]

        shown_by_name = {row["tokenizer"]: row for row in map(self._named, show)}
        self.shown = list(shown_by_name.values())  # those that the user asked for
        if len(self.shown) > MOST_FEATURED:
            raise BpeToolsError(
                f"a figure can tell at most {MOST_FEATURED} tokenizers apart, but --show names "
                f"{len(self.shown)}: show fewer"
            )
        self.candidates = self.shown or self.largest  # those that may be drawn, or be shown first
        self._baseline = None if baseline is None else self._named(baseline)

    def _recipe_tables(self, names_asked_for: Collection[str | None]) -> dict[str, pa.Table]:
        tables, declared = self.contents.tables, self.contents.declared
        runs_asked_for = [
            row["run"]
            for row in tables["tokenizers"].select(["tokenizer", "run"]).to_pylist()
            if row["tokenizer"] in names_asked_for or row["run"] in names_asked_for
        ]
        recipes = RecipeTables(tables["tokenizers"], self.estimator, runs_asked_for)
        return {
            name: recipes.table(declared[name], table) if name in declared else table
            for name, table in tables.items()
        }

    def _named(self, name: str) -> Row:
        """A tokenizer, or a run's largest."""
        check_choice("tokenizer or run", name, {**self.runs, **self.tokenizers})
        return self.tokenizers.get(name) or self.runs[name][-1]

    @property
    def undeclared(self) -> list[str]:
        """The tables of plug-ins' metrics, of whose columns nothing is known."""
        return [name for name in self._tables if name not in self.contents.declared]

    def table(self, name: str) -> pa.Table:
        return self._tables[name]

    def rows(self, name: str) -> list[Row]:
        return list(self.table(name).to_pylist())

    def rows_of(self, table: str, tokenizer: str, **where: Any) -> list[Row]:
        """A tokenizer's rows in a table, with these values."""
        if table not in self._rows_by_tokenizer:
            groups = self._rows_by_tokenizer[table] = defaultdict(list)
            for row in self.rows(table):
                groups[row["tokenizer"]].append(row)
        rows = self._rows_by_tokenizer[table].get(tokenizer, [])
        return [row for row in rows if all(row[key] == value for key, value in where.items())]

    def seeds_of(self, tokenizer: str) -> tuple[int, ...]:
        """Empty unless it is a recipe with several."""
        if len(self.estimator.tokenizers_of(tokenizer)) == 1:
            return ()
        return tuple(self.estimator.recipes[tokenizer].tokenizers)

    @property
    def has_seeds(self) -> bool:
        return any(map(self.seeds_of, self.finalists))

    def first_seed(self, tokenizer: str) -> str:
        """The stored tokenizer that stands for a recipe in examples."""
        return self.estimator.tokenizers_of(tokenizer)[0]

    def lossy_texts(self, tokenizer: str) -> list[str]:
        lossy = self.estimator.lossy_texts(tokenizer)
        return [text for text in self.text_kinds if text in lossy]

    def is_lossy(self, tokenizer: str) -> bool:
        """On the parallel text; or, where there is none, on any text."""
        if scopes := self.rankings.scopes:
            return self.estimator.is_lossy(tokenizer, scopes[-1].cost)
        return bool(self.estimator.lossy_texts(tokenizer))

    def loss_note(self, tokenizer: str) -> str:
        if self.is_lossy(tokenizer):
            return "lossy"
        texts = self.lossy_texts(tokenizer)
        return f"lossy on {', '.join(first_few(texts, 2))}" if texts else ""

    def label(self, tokenizer: str) -> str:
        note = self.loss_note(tokenizer)
        return f"{tokenizer} ({note})" if note else tokenizer

    def language_label(self, language: str, mark_suspect: bool = True) -> str:
        """Any language's name and code. A name that is no language's code stays as it is."""
        name = self.languages.get(language) or language_name(language)
        details = [] if name.casefold() == language.casefold() else [language]
        if mark_suspect and language in self.suspects:
            details.append("suspect text")
        return f"{name} ({', '.join(details)})" if details else name

    def short_names(self, codes: Iterable[str], mark_suspect: bool = True) -> dict[str, str]:
        """Each language's name, with its code only where two have the same."""
        labels = {code: self.language_label(code, mark_suspect) for code in codes}
        names = {code: label.removesuffix(f" ({code})") for code, label in labels.items()}
        counts = Counter(names.values())
        return {code: name if counts[name] == 1 else labels[code] for code, name in names.items()}

    @cached_property
    def text_kinds(self) -> dict[str, str]:
        """Each text's kind: parallel, text or training."""
        length = self.table("length")
        return dict(zip(length["text"].to_pylist(), length["kind"].to_pylist(), strict=True))

    def language_of(self, text: str | None) -> str | None:
        return self.text_sets.language_of(text)

    def text_label(self, text: str) -> str:
        if language := self.language_of(text):
            return self.language_label(language)
        return f"{text} (training text)" if text in self.text_sets.training_texts else text

    def is_same_text(self, text: str, tokenizers: Iterable[str]) -> bool:
        """Whether their tokens of a text can be compared.

        A training text is each run's own sample, and a smaller sample has fewer tokens.
        """
        if text not in self.text_sets.training_texts:
            return True
        rows = [row for name in tokenizers for row in self.rows_of("length", name, text=text)]
        return len({row["bytes"] for row in rows}) <= 1

    @cached_property
    def ranked_figures(self) -> list[Figure]:
        """Those on which all the recipes can be compared. A probe alone names no best one."""
        figures = [
            figure
            for figure in self.rankings.figures
            if figure.text is None or self.is_same_text(figure.text, self.estimator.recipes)
        ]
        return [] if all(figure.measure.by for figure in figures) else figures

    @cached_property
    def featured(self) -> list[Row]:
        """The tokenizers that get a colour of their own."""
        return self.shown or featured_recipes(self.rankings, self.largest)

    @cached_property
    def drawn(self) -> dict[str, list[Row]]:
        """The runs that figures have: all, unless some were asked for."""
        return {row["run"]: self.runs[row["run"]] for row in self.candidates}

    @cached_property
    def baseline(self) -> str:
        """What others are relative to: by default, a featured baseline that is not lossy."""
        default = min(
            self.featured,
            key=lambda row: (bool(self.lossy_texts(row["tokenizer"])), not row["baseline"]),
        )
        return str((self._baseline or default)["tokenizer"])

    @property
    def chosen_baseline(self) -> str | None:
        return None if self._baseline is None else str(self._baseline["tokenizer"])

    @property
    def always_shown(self) -> list[str]:
        """The tokenizers that a table keeps when it is shortened."""
        return [
            name
            for name, row in self.tokenizers.items()
            if row["baseline"] or name == self.chosen_baseline
        ]

    @cached_property
    def leader(self) -> str:
        """The one that the findings go on to describe: the fairest, or else the cheapest."""
        if scopes := self.rankings.scopes:
            figures = [scopes[0].evenness, scopes[0].cost]
        else:
            figures = [figure for figure in self.ranked_figures if figure.measure.statistic]
        leaders = (self.rankings.leader(figure, self.finalists) for figure in figures)
        return next(filter(None, leaders), self.focus)

    @cached_property
    def focus(self) -> str:
        """The tokenizer that is shown first."""
        return focus_among(self.rankings, self.candidates)

    @cached_property
    def texts(self) -> list[str]:
        """The reference, the other texts, the languages by falling premium, and suspect ones."""
        premiums = {
            row["language"]: row["premium"] for row in self.rows_of("inflation", self.focus)
        }

        def order(text: str) -> tuple[bool, bool, bool, float]:
            language = self.language_of(text)
            suspect = language in self.suspects
            return language != self.reference, bool(language), suspect, -premiums.get(language, 0)

        return sorted(self.text_kinds, key=order)

    def frontier(self, scope: Scope, runs: Collection[str]) -> list[str]:
        """Those of these runs' tokenizers that no other beats on both Gini and tokens."""
        names = [name for name, row in self.tokenizers.items() if row["run"] in runs]
        return self.rankings.frontier(scope, names)

    @cached_property
    def curves(self) -> dict[tuple[str, str], Curve]:
        """By run and text, thinned to the study's own sizes and a few in each doubling."""
        table = self.table("curves").select(["run", "text", "vocab_size", "bytes", "tokens"])
        sizes = np.sort(table["vocab_size"].unique().to_numpy())
        steps = np.floor(np.log2(sizes) * _POINTS_PER_DOUBLING)
        _, first_of_each_step = np.unique(steps, return_index=True)
        kept_sizes = sizes[first_of_each_step].tolist()
        for row in self.tokenizers.values():
            kept_sizes += [row["vocab_size"], row["actual_vocab_size"]]
        table = table.filter(pc.field("vocab_size").isin(kept_sizes))
        groups = table.sort_by("vocab_size").group_by(["run", "text"], use_threads=False)
        lists = groups.aggregate([("vocab_size", "list"), ("tokens", "list"), ("bytes", "max")])
        curves = {}
        for row in lists.to_pylist():
            if row["run"] in self.runs and all(row["tokens_list"]):
                reached = self.runs[row["run"]][-1]["actual_vocab_size"]
                curves[row["run"], row["text"]] = Curve(
                    np.minimum(row["vocab_size_list"], reached),
                    np.array(row["tokens_list"]),
                    row["bytes_max"],
                )
        return curves

    @cached_property
    def digit_maps(self) -> dict[tuple[str, str], np.ndarray]:
        """By tokenizer and context: how each number is split, as an index into DIGIT_SPLITS."""
        table = self.table("digit_maps")
        keys = zip(table["tokenizer"].to_pylist(), table["context"].to_pylist(), strict=True)
        return {
            key: cuts.values.to_numpy() % len(DIGIT_SPLITS)
            for key, cuts in zip(keys, table["cuts"], strict=True)
        }
