"""The exported tables: the columns of the results that a paper would quote.

A study's own tables keep a row for each seed. `summary`, `premiums` and `relative` are of recipes.
"""

from typing import Any

import pyarrow as pa

from bpetools.metrics.core.columns import KEYS, Over, Table, ratio
from bpetools.metrics.core.ranking import Scope
from bpetools.report.view import MODEL, View

# These tables have a column for each tokenizer, after this many other columns.
LEADING_COLUMNS = {"premiums": 2, "relative": 3}


def main_tables(view: View) -> dict[str, pa.Table]:
    """Those that apply to the study, by the name of their files."""
    stored = view.contents.tables
    tables = {"summary": view.estimator.summary()}
    for name, declared in view.contents.declared.items():
        if declared.exported:
            table = stored[name].select(exported_columns(declared, view))
            tables[name] = _with_lossy(table, view) if declared.marks_lossy else table
    for name in view.undeclared:
        tables[name] = _with_lossy(stored[name].drop_columns(KEYS.names[1:]), view)
    tables["tokenizers"] = _with_embedding_parameters(tables["tokenizers"])
    tables["fairness"] = with_frontiers(tables["fairness"], view)
    tables |= {"premiums": _premiums(view), "relative": _relative(view)}
    return {name: table for name, table in tables.items() if len(table)}


def exported_columns(declared: Table, view: View) -> list[str]:
    """With their intervals, and without figures that the study lacks or that only repeat others."""
    headline = view.estimator.headline_measures()
    left_out = [
        measure.stored_name
        for measure in declared.measures
        if not measure.per_text and not measure.by and measure not in headline
    ]
    return declared.with_intervals([name for name in declared.exported if name not in left_out])


def _with_lossy(table: pa.Table, view: View) -> pa.Table:
    """With a column that marks the tokenizers that lose input of any text, unless it has one."""
    if "lossy" in table.column_names:
        return table
    flags = [
        name in view.estimator.sums and bool(view.estimator.lossy_texts(name))
        for name in table["tokenizer"].to_pylist()
    ]
    return table.append_column("lossy", pa.array(flags, pa.bool_()))


def _with_embedding_parameters(table: pa.Table) -> pa.Table:
    parameters = MODEL.embedding_parameters(table["actual_vocab_size"].to_numpy())
    position = table.column_names.index("actual_vocab_size") + 1
    return table.add_column(position, f"embedding_parameters_at_width_{MODEL.width}", [parameters])


def frontier_column(scope: Scope) -> str:
    return "frontier_sources" if scope.evenness.measure.over == Over.SOURCES else "frontier"


def with_frontiers(table: pa.Table, view: View) -> pa.Table:
    """With a column for each set of languages: whether the row's recipe is on its frontier."""
    for scope in view.rankings.scopes:
        recipes = view.rankings.frontier(scope, view.estimator.recipes)
        best = set(recipes).union(*map(view.estimator.tokenizers_of, recipes))
        flags = pa.array([name in best for name in table["tokenizer"].to_pylist()], pa.bool_())
        table = table.append_column(frontier_column(scope), flags)
    return table


def _relative(view: View) -> pa.Table:
    """A row for each text and a column for each featured tokenizer: tokens over the baseline's."""
    texts = sorted(
        view.text_kinds,
        key=lambda text: (view.text_kinds[text] == "parallel", view.text_label(text)),
    )

    def tokens_of(name: str) -> list[int | None]:
        by_text = {
            row["text"]: row["tokens"]
            for row in view.rows_of("length", name)
            if view.is_same_text(row["text"], [name, view.baseline])
        }
        return [by_text.get(text) for text in texts]

    names = list(dict.fromkeys([view.baseline, *(row["tokenizer"] for row in view.featured)]))
    baseline_tokens = tokens_of(view.baseline)
    columns: list[list[Any]] = [texts, [view.text_label(text) for text in texts], baseline_tokens]
    for name in names:
        pairs = zip(tokens_of(name), baseline_tokens, strict=True)
        columns.append([ratio(tokens, base) if tokens else None for tokens, base in pairs])
    headings = ["text", "text_name", "baseline_tokens", *map(view.label, names)]
    return pa.table(columns, names=headings)


def _premiums(view: View) -> pa.Table:
    """A row for each language and a column for each featured tokenizer."""
    names = [row["tokenizer"] for row in view.featured]
    language_names = [
        f"{name} (suspect text)" if code in view.suspects else name
        for code, name in view.languages.items()
    ]
    columns: list[list[Any]] = [list(view.languages), language_names]
    for name in names:
        premiums = {row["language"]: row["premium"] for row in view.rows_of("inflation", name)}
        columns.append([premiums[language] for language in view.languages])
    return pa.table(columns, names=["language", "language_name", *map(view.label, names)])
