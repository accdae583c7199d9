"""What the scripts of report.html are given. `pages/study.js` opens it."""

import itertools
import math
from collections import defaultdict
from typing import Any

import pyarrow as pa

from bpetools.metrics.core.columns import INTEGER, KEYS, Row, Table
from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import Place
from bpetools.metrics.digit_probe import CONTEXTS, EXHAUSTIVE, LONGEST, SAMPLE
from bpetools.metrics.undertrained import MIN_OCCURRENCES
from bpetools.report import palette
from bpetools.report.bootstrap_data import resampling_plan, unit_tokens
from bpetools.report.language_names import language_names
from bpetools.report.latex import RULES
from bpetools.report.models import TRAINING_TOKENS, ModelFacts, model_facts
from bpetools.report.table_formats import FORMULA_START, as_cell, is_numeric
from bpetools.report.tables import exported_columns, frontier_column, with_frontiers
from bpetools.report.templates import to_base64
from bpetools.report.terms import Glossary
from bpetools.report.view import DIGIT_SPLITS, MODEL, View
from bpetools.study.results.older import source_languages

_OPTIONAL_SETTINGS = ("segmenter", "base", "prune", "add")  # which only some studies have
MOST_ROWS = 10_000  # of a plug-in's table
_LARGEST_EXACT = 2**53  # JavaScript holds no larger integer exactly


def payload(view: View, glossary: Glossary) -> Row:
    models = model_facts(view)
    samples, sentences = _samples(view)
    resampling = resampling_plan(view)
    tables = {
        name: view.table(name).select(_page_columns(declared))
        for name, declared in view.contents.declared.items()
        if declared.title
    }
    tables["fairness"] = with_frontiers(tables["fairness"], view)
    undeclared = {name: view.table(name).drop_columns(KEYS.names[1:]) for name in view.undeclared}
    colours = zip(view.featured, itertools.cycle(palette.RUNS))
    return {
        "tables": {name: _as_json(table) for name, table in tables.items()},
        "declaredTables": _declared_tables(view),
        "pluginTables": [[name, _as_json(table[:MOST_ROWS])] for name, table in undeclared.items()],
        "details": [
            _details(view, name, models.get(name), resampling["blocks"])
            | {"samples": samples[name]}
            for name in view.tokenizers
        ],
        "curves": [
            [run, text, curve.sizes.tolist(), curve.tokens.tolist(), curve.text_bytes]
            for (run, text), curve in view.curves.items()
        ],
        "texts": [
            {
                "name": text,
                "label": view.text_label(text),
                "language": view.language_of(text),
                "isTraining": text in view.text_sets.training_texts,
            }
            for text in view.texts
        ],
        "sentences": sentences,
        "languages": list(view.languages.items()),
        "labels": sorted((code, view.language_label(code)) for code in _language_codes(tables)),
        "languageNames": language_names(view.languages) if view.languages else [],
        "warningLanguages": view.table("warnings")["languages"].to_pylist(),
        "reference": view.reference,
        "sources": view.sources,
        "suspects": view.suspects,
        "scopes": [
            {
                "gini": scope.evenness.name,
                "tokens": scope.cost.name,
                "frontier": frontier_column(scope),
                "label": scope.label,
                "languages": scope.languages,
            }
            for scope in view.rankings.scopes
        ],
        "rankings": _rankings(view),
        "resampling": resampling,
        "featured": [[row["tokenizer"], colour] for row, colour in colours],
        "focus": view.focus,
        "rival": _rival(view),
        "baseline": view.baseline,
        "glossary": glossary.to_json(),
        "latex": RULES,
        "formulaStart": FORMULA_START.pattern,
        "trainingTokens": TRAINING_TOKENS,
        "minOccurrences": MIN_OCCURRENCES,
        "embeddingParametersPerEntry": MODEL.embedding_parameters(1),
        "probe": {"exhaustive": EXHAUSTIVE, "sample": SAMPLE, "longest": LONGEST},
        "colours": {
            "causes": palette.CAUSES,
            "splits": list(zip(DIGIT_SPLITS, palette.SPLITS, strict=True)),
            "ink": palette.BLACK,
            "lines": palette.RUNS,
        },
    }


def section_id(declared: Table) -> str:
    """A plug-in's has a prefix, so that it cannot be that of another section."""
    return f"metric-{declared.name}" if declared.from_plugin else declared.name


def _page_columns(declared: Table) -> list[str]:
    """The columns that have headings, and the keys that its views use."""
    keys = [key for key in KEYS.names if key == "tokenizer" or key in declared.exported]
    if declared.name == "tokenizers":
        keys = KEYS.names
    headed = [column.stored_name for column in declared.columns if column.heading]
    return declared.with_intervals([*keys, *filter(None, headed)])


def _declared_tables(view: View) -> list[Row]:
    """The tables that the page can show as they are, each with its columns and intervals."""
    tables = []
    for name, declared in view.contents.declared.items():
        intervals = {measure.stored_name: measure.column_names[1:] for measure in declared.measures}
        exported = exported_columns(declared, view)
        columns = [
            [column, intervals.get(column, ())]
            for column in declared.exported
            if column in exported
        ]
        tables.append({"name": name, "id": section_id(declared), "columns": columns})
    return tables


def _language_codes(tables: dict[str, pa.Table]) -> set[str]:
    codes = set()
    for table in tables.values():
        for column in {"language", "source"}.intersection(table.column_names):
            codes.update(table[column].unique().drop_null().to_pylist())
    return codes


def _as_json(table: pa.Table) -> dict[str, list[Any]]:
    """By column, with every digit. What JSON or JavaScript cannot hold is written out."""

    def number(value: Any) -> Any:
        is_too_large = isinstance(value, int) and abs(value) > _LARGEST_EXACT
        if is_too_large or not math.isfinite(value or 0):
            return {"shown": as_cell(value), "exact": str(value)}
        return value

    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.to_pylist()
        if is_numeric(column):
            values = [number(value) for value in values]
        elif column.type not in (pa.string(), pa.bool_()):
            values = [None if value is None else as_cell(value) for value in values]
        columns[name] = values
    return columns


def _details(view: View, name: str, model: ModelFacts | None, blocks: int | None) -> Row:
    row = view.tokenizers[name]
    study, _ = view.contents.stored[view.first_seed(name)]
    digit_maps = {}
    for context in CONTEXTS:  # as text, with one character for each number
        characters = view.digit_maps[name, context] + ord("0")
        digit_maps[context] = characters.astype("u1").tobytes().decode()
    replicates = [view.estimator.sums[seed] for seed in view.estimator.tokenizers_of(name)]
    return {
        "replicates": [unit_tokens(view, sums, blocks) for sums in replicates],
        "seeds": view.seeds_of(name),
        "digitMaps": digit_maps,
        "sourceLanguages": list(source_languages(study.manifest).items()),
        "model": model._asdict() if model else None,
        "isRecipe": name in view.estimator.recipes,
        "lossy": view.is_lossy(name),
        "lossNote": view.loss_note(name),
        **{key: row[key] for key in _OPTIONAL_SETTINGS if row.get(key) is not None},
    }


def _rankings(view: View) -> Row:
    """For each figure: among the runs' largest, and at each size. Baselines are in every one."""
    recipes = [view.tokenizers[name] for name in view.estimator.recipes]
    groups = {"largest": view.finalists}
    sizes = sorted({row["vocab_size"] for row in recipes if not row["baseline"]})
    if len(sizes) > 1:
        for size in sizes:
            rows = [row for row in recipes if row["baseline"] or row["vocab_size"] == size]
            groups[str(size)] = [row["tokenizer"] for row in rows]
    return {
        "fields": Place._fields,
        "groups": list(groups),
        "figures": [
            _describe_figure(view, figure)
            | {"rankings": [view.rankings.ranking(figure, names) for names in groups.values()]}
            for figure in view.ranked_figures
        ],
    }


def _describe_figure(view: View, figure: Figure) -> Row:
    measure = figure.measure
    name, heading = figure.name, figure.heading
    if figure.text is not None:
        name, heading = f"{name}:{figure.text}", f"{heading}, {view.text_label(figure.text)}"
    elif not view.languages:  # with no parallel text, there is none for them to be other than
        heading = heading.replace(", other texts", ", all texts")
    return {
        "name": name,
        "heading": heading,
        "about": f"{measure.about} {str(measure.better).capitalize()} is better.".strip(),
        "format": measure.number_format,
        "isCount": measure.type == INTEGER,
        "differenceFormat": measure.difference_format or "+",
    }


def _rival(view: View) -> str:
    """What the focus is first compared with: a baseline, the least fair run, or another size."""

    def preference(row: Row) -> list[float]:
        name = row["tokenizer"]
        is_the_baseline = name == view.baseline and row["baseline"]
        ginis = [view.rankings.value(name, scope.evenness) for scope in view.rankings.scopes]
        return [not view.is_lossy(name), is_the_baseline, *ginis]

    for rows in (view.candidates, view.tokenizers.values()):
        if others := [row for row in rows if row["tokenizer"] != view.focus]:
            return str(max(others, key=preference)["tokenizer"])
    return view.focus


def _samples(view: View) -> tuple[dict[str, list[Any]], list[str]]:
    """For each tokenizer, rows of (text, sentence, token lengths, IDs); and the sentences."""
    text_numbers = {text: number for number, text in enumerate(view.texts)}
    samples: dict[str, list[Any]] = defaultdict(list)
    sentences: dict[bytes, int] = {}
    table = view.table("samples").select(["tokenizer", "text", "tokens", "ids"])
    for batch in table.to_batches(2000):
        for name, text, tokens, ids in zip(*batch.to_pydict().values(), strict=True):
            sentence = sentences.setdefault(b"".join(tokens), len(sentences))
            samples[name].append([text_numbers[text], sentence, list(map(len, tokens)), ids])
    return samples, [to_base64(sentence) for sentence in sentences]
