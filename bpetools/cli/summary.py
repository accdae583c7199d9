"""What is printed when a study ends: its main figures, as its tables declare them."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.cli.terminal import display_path, printed_warnings, show, show_table
from bpetools.metrics.core.bootstrap import Estimate
from bpetools.metrics.core.columns import Column, Digest, Measure, Over, Row, Table
from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.recipes import RecipeTables, largest_recipes
from bpetools.study.results.estimation import on_set
from bpetools.study.results.results import StoredResults

_MOST_RUNS = 12  # trained ones; every baseline is shown
_MOST_COLUMNS = 7
_MOST_WARNINGS = 8
_UNTRAINED = (
    "Some of these languages have no training text, so an even result here does not show that a "
    "tokenizer is fair."
)


def summarize(results: StoredResults) -> None:
    printer = _TablePrinter(results)
    other_printers = [_TablePrinter(results, name) for name in results.parallel_sets]
    count = len(results.table("tokenizers"))
    noun = "tokenizer" if count == 1 else "tokenizers"
    show(f"{results.manifest['title']}: {count:,} {noun}\n", "bold")
    for declared in sorted(results.declared.values(), key=lambda table: table.position):
        printer.show_digest(declared)
        printer.show_measures(declared)
        if declared.per_parallel_set:
            for other in other_printers:
                other.show_measures(declared)
    for note in [*printer.notes(), *results.notes]:
        show(note)
    _show_warnings(results)
    show(f"Tables and tokenizers: {display_path(str(results.folder))}")
    report = results.folder / "report.html"
    if report.exists():
        show(f"Report: {display_path(str(report))}")


def _show_warnings(results: StoredResults) -> None:
    """Those not printed yet. Each kind gets a turn, so that many of one do not hide another."""
    by_kind = defaultdict(list)
    for row in results.table("warnings").to_pylist():
        if row["message"] not in printed_warnings:
            by_kind[row["kind"]].append(row["message"])
    turns = itertools.zip_longest(*by_kind.values())
    messages = [message for turn in turns for message in turn if message]
    most = max(_MOST_WARNINGS, len(by_kind))
    for message in itertools.chain(*by_kind.values()):
        if message in messages[:most]:
            show(f"Warning: {message}.", "yellow")
    if len(messages) > most:
        show(f"{len(messages) - most} more warnings are in warnings.parquet.", "yellow")


def number(value: float | None, column: Column) -> str | None:
    return None if value is None else column.formatted(value)


class _TablePrinter:
    """Prints a row for each run without its seed, at its largest size."""

    def __init__(self, results: StoredResults, parallel_set: str | None = None) -> None:
        self.results = results
        self.parallel_set = parallel_set
        self.estimator = results.estimator(parallel_set)
        self.text_sets = self.estimator.text_sets
        tokenizers = results.table("tokenizers")
        self.recipe_tables = RecipeTables(tokenizers, self.estimator)
        self.facts = {row["recipe"]: row for row in tokenizers.to_pylist()}
        largest = largest_recipes(tokenizers)
        self.trained = [name for name in largest if not self.facts[name]["baseline"]]
        self.names = [name for name in largest if name not in self.trained[_MOST_RUNS:]]

    def notes(self) -> list[str]:
        notes = []
        if not self.text_sets.languages:
            notes.append("Token inflation needs parallel text: set evaluate.parallel.")
        if len(self.trained) > _MOST_RUNS:
            notes.append(f"The first {_MOST_RUNS} of {len(self.trained)} trained runs are shown.")
        if any(len(self.estimator.tokenizers_of(name)) > 1 for name in self.names):
            notes.append("Figures are means over seeds, and intervals include their variation.")
        return notes

    def _table(self, declared: Table) -> pa.Table:
        table = self.results.table(declared.name)
        if declared.per_parallel_set:
            table = on_set(table, self.parallel_set)
        return self.recipe_tables.table(declared, table)

    def show_measures(self, declared: Table) -> None:
        """The table's headline measures: one small table for each set of texts."""
        by_texts = defaultdict(list)
        for measure in self.estimator.headline_measures():
            if measure in declared.measures:
                by_texts[measure.over].append(measure)
        for over in sorted(by_texts, key=lambda over: over != Over.SOURCES):
            measures = by_texts[over]
            self._show_group(declared, measures)
            if any(measure.cost for measure in measures) and not self.text_sets.has_winner(over):
                show(f"{_UNTRAINED}\n")

    def _show_group(self, declared: Table, measures: Sequence[Measure]) -> None:
        """Only the first measure has its interval, which keeps the table narrow."""
        estimates = {}
        for measure in measures:
            by_name = {name: self.estimator.estimate(name, Figure(measure)) for name in self.names}
            if any(estimate.value is not None for estimate in by_name.values()):
                estimates[measure] = by_name
        measures = list(estimates)
        if not measures:
            return
        labels = {}
        if any(measure.label for measure in measures):
            labels = {row["tokenizer"]: row for row in self._table(declared).to_pylist()}
        first, *others = measures
        rows = []
        for name in self.names:
            is_lossy = self.estimator.is_lossy(name, Figure(first))
            cells: list[str | None] = [f"{name} (lossy)" if is_lossy else name]
            cells += [number(estimates[first][name].value, first)]
            cells += [_interval(estimates[first][name], first)]
            for measure in others:
                label = labels[name][measure.label] if measure.label else None
                value = number(estimates[measure][name].value, measure)
                cells.append(f"{value} {label}" if label else value)
            rows.append(cells)
        headings = [measure.heading.partition(",")[0] for measure in measures]
        headings.insert(1, "95% interval")
        place = f" on {self.parallel_set}," if self.parallel_set else ""
        title = f"{declared.title}{place} over {self._texts_label(first)}"
        show_table(title, ["tokenizer", *(f"{heading}>" for heading in headings)], rows)

    def _texts_label(self, measure: Measure) -> str:
        if measure.over in (Over.LANGUAGES, Over.SOURCES):
            reference = self.text_sets.comparison.reference
            return f"{self.text_sets.label(measure.over)}, against {reference}"
        texts = self.estimator.texts_of(Figure(measure))
        if len(texts) == 1:
            return texts[0]
        if measure.over == Over.OWN_DATA:
            return f"{len(texts)} languages, as a mean"
        return f"{len(texts)} texts together"

    def show_digest(self, declared: Table) -> None:
        digest = declared.digest
        if digest is None:
            return
        table = self._table(declared)
        for column, values in digest.where.items():
            table = table.filter(pc.field(column).isin(values))
        text = self.text_sets.first_text
        if "{text}" in digest.title:
            table = table.filter(pc.field("text") == text)
        if self.text_sets.training_texts:
            text = f"the training text of {text}"
        title = f"{declared.title}: {digest.title.format(text=text)}"
        if digest.across == "vocab_size":
            self._show_by_size(title, declared.column(digest.figures[0]), table.to_pylist())
            return
        rows = [row for row in table.to_pylist() if row["tokenizer"] in self.names]
        if rows and digest.across:
            _show_across(title, declared, digest, rows)
        elif rows:
            columns = [declared.column(name) for name in digest.figures]
            lines = [
                [row["tokenizer"], *(number(row[column.name], column) for column in columns)]
                for row in rows
            ]
            show_table(title, ["tokenizer", *(f"{column.heading}>" for column in columns)], lines)

    def _show_by_size(self, title: str, column: Column, rows: list[Row]) -> None:
        """A row for each run, and a column for each of a few sizes, down from the largest."""
        sizes = sorted({row["vocab_size"] for row in self.facts.values() if not row["baseline"]})
        step = max(math.ceil(len(sizes) / _MOST_COLUMNS), 1)
        headings = [f"{size:,}" for size in sizes[::-step][::-1]]
        cells: dict[str, Row] = {self.facts[name]["recipe_run"]: {} for name in self.names}
        for row in rows:
            is_baseline = self.facts[row["tokenizer"]]["baseline"]
            heading = "own size" if is_baseline else f"{row['vocab_size']:,}"
            if is_baseline and heading not in headings:
                headings.append(heading)
            cell = number(row[column.name], column)
            if cell and row["run"] in cells:
                cells[row["run"]][heading] = f"{cell} (lossy)" if row.get("lossy") else cell
        lines = [[run, *map(by_size.get, headings)] for run, by_size in cells.items() if by_size]
        if lines:
            show_table(title, ["run", *(f"{heading}>" for heading in headings)], lines)


def _show_across(title: str, declared: Table, digest: Digest, rows: list[Row]) -> None:
    """A column for each value of `across`. Where those are too many, the two extremes."""
    column = declared.column(digest.figures[0])
    values: dict[str, Row] = defaultdict(dict)
    for row in rows:
        if (value := row[digest.figures[0]]) is not None:
            values[row["tokenizer"]][str(row[str(digest.across)])] = value
    headings = list(dict.fromkeys(heading for by_key in values.values() for heading in by_key))
    if len(headings) < (1 if isinstance(column, Measure) else 2):
        return
    lines = []
    for name, by_key in values.items():
        if len(headings) > _MOST_COLUMNS:
            ends = max(by_key, key=by_key.__getitem__), min(by_key, key=by_key.__getitem__)
            lines.append([name, *(f"{number(by_key[key], column)} {key}" for key in ends)])
        else:
            lines.append([name, *(number(by_key.get(key), column) or "" for key in headings)])
    if len(headings) > _MOST_COLUMNS:
        headings = ["most", "fewest"]
    show_table(title, ["tokenizer", *(f"{heading}>" for heading in headings)], lines)


def _interval(estimate: Estimate, measure: Measure) -> str | None:
    if estimate.low is None:
        return None
    return f"{number(estimate.low, measure)} to {number(estimate.high, measure)}"
