"""Several studies as one, on the texts that all of them were scored on."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.columns import KEYS, Over, ratio
from bpetools.metrics.core.estimates import Estimator
from bpetools.metrics.core.metric import joined
from bpetools.metrics.core.recipes import NAMING_COLUMNS, seed_rows
from bpetools.metrics.core.texts import LanguageCost
from bpetools.metrics.core.unit_sums import MEASURE_UNITS
from bpetools.metrics.fairness import fairness_row
from bpetools.report.combined_warnings import combined_warnings
from bpetools.report.contents import Contents
from bpetools.report.recount import has_texts, recounted
from bpetools.report.set_tables import SET_TABLES
from bpetools.report.shared_lines import NoSharedLines, extent_of, shared_lines
from bpetools.report.shared_samples import shared_samples
from bpetools.report.shared_texts import (
    TextRecords,
    files_agree,
    input_hashes,
    scored_other_lines,
    shared_texts,
    text_records,
)
from bpetools.study.results.notes import held_back_notes, same_run_notes, screening_notes
from bpetools.study.results.older import source_languages
from bpetools.study.results.results import StoredResults
from bpetools.study.results.schema import TABLES, table_of, with_columns
from bpetools.study.run.budgets import compared_texts

_NAME_COLUMNS = (*NAMING_COLUMNS, "recipe", "recipe_run")
_TABLES_BY_LANGUAGE = ("inflation", "units")


def combine(parts: Sequence[Contents]) -> Contents:
    """Each part is the contents of one study."""
    studies = [part.studies[0] for part in parts]
    labels = _labels([study.folder.resolve() for study in studies])
    parts, shared, notes, were_recounted, why_no_languages = _on_shared_text(parts, labels)
    languages = [text.language for text in shared.values() if text.language]
    if any(part.other_sets for part in parts):
        notes.append("Other parallel sets are only in each study's own report.")
    parts = [_limited_to(part, shared, languages) for part in parts]
    parts = _with_distinct_names(_without_repeated_baselines(parts), labels)

    tables = {}
    for name in dict.fromkeys(name for part in parts for name in part.tables):
        tables[name] = _stacked(name, [part.tables[name] for part in parts if name in part.tables])
    declared = {name: table for part in reversed(parts) for name, table in part.declared.items()}
    stored = {name: origin for part in parts for name, origin in part.stored.items()}
    trained = {language for part in parts for language in part.trained}

    # A language that any study found suspect has the same text in the others.
    all_suspects = {language for part in parts for language in part.comparison.suspects}
    suspects = [language for language in languages if language in all_suspects]
    is_suspect = pc.is_in(tables["inflation"]["language"], pa.array(suspects, pa.string()))
    tables["inflation"] = with_columns(tables["inflation"], suspect=is_suspect.combine_chunks())
    comparison = parts[0].comparison._replace(suspects=suspects)

    if were_recounted:
        samples = shared_samples(parts, [name for name, text in shared.items() if text.language])
        tables["samples"] = table_of("samples", []) if samples is None else samples
        if samples is None:
            notes.append(
                "The example sentences are left out: the studies chose different ones, and not "
                "every tokenizer is stored to encode another."
            )
    tables["tokenizers"] = _with_losses(tables["tokenizers"], tables["length"])
    languages_of = {name: text.language for name, text in shared.items()}
    tables["warnings"] = combined_warnings(parts, labels, tables, languages_of)

    study_notes = _study_notes(studies, labels, languages)
    combined = Contents(studies, tables, stored, declared, comparison, trained, notes)
    combined = combined._replace(why_no_languages=why_no_languages, study_notes=study_notes)
    _drop_metrics_of_different_files(combined)
    # An overall figure is of one set of texts, so these are computed again.
    estimator = combined.estimator()
    tables["fairness"] = _fairness(combined, estimator)
    tables["seeds"] = _seeds(combined, estimator)
    tables["budgets"] = _budgets(combined, estimator)
    return combined


class _SharedText(NamedTuple):
    parts: Sequence[Contents]  # on the parallel lines that all of them scored
    texts: TextRecords
    notes: list[str]
    were_recounted: bool
    why_no_languages: str


def _on_shared_text(parts: Sequence[Contents], labels: list[str]) -> _SharedText:
    by_study = dict(zip(labels, map(text_records, parts), strict=True))
    references = [part.comparison.reference for part in parts]
    extent = extent_of(parts[0].studies[0])
    recount_notes: list[str] = []
    why_no_lines = ""
    if scored_other_lines(by_study, references):
        try:
            lines = shared_lines(parts, labels)
        except NoSharedLines as reason:
            why_no_lines = f"Their parallel text cannot be compared, because {reason}."
        else:
            extent = lines.extent
            parts, recount_notes = recounted(parts, lines)
            for records, selection in zip(by_study.values(), lines.selections, strict=True):
                for name, digest in selection.digests.items():
                    records[name] = records[name]._replace(sizes=(), digest=digest)
    texts, notes = shared_texts(by_study, references, extent, bool(recount_notes), why_no_lines)
    if any(text.language for text in texts.values()):
        return _SharedText(parts, texts, notes + recount_notes, bool(recount_notes), "")
    if any(len(part.tables["inflation"]) for part in parts):
        why_no_lines = why_no_lines or "The studies share no parallel text. Findings says why."
    return _SharedText(parts, texts, notes, False, why_no_lines)


def _study_notes(
    studies: Sequence[StoredResults], labels: list[str], languages: list[str]
) -> list[str]:
    """Those that apply to the text that is compared. They name their studies, if not all."""
    labels_by_note = defaultdict(list)
    for study, label in zip(studies, labels, strict=True):
        notes = screening_notes(study.manifest, languages)
        if languages:
            notes += held_back_notes(study.manifest)
        for note in [*notes, *same_run_notes(study.manifest)]:
            labels_by_note[note].append(label)
    return [
        note if own_labels == labels else f"In {', '.join(own_labels)}: {note}"
        for note, own_labels in labels_by_note.items()
    ]


def _labels(folders: list[Path]) -> list[str]:
    """The end of each folder's path that tells it from the others."""
    for folder, count in Counter(folders).items():
        if count > 1:
            raise BpeToolsError(f"{folder} is given twice")
    common = os.path.commonpath([folder.parent for folder in folders])
    return [folder.relative_to(common).as_posix() for folder in folders]


def _is_among(column: str, names: Collection[str]) -> pc.Expression:
    return pc.field(column).isin(pa.array(list(names), pa.string()))


def _limited_to(part: Contents, texts: Collection[str], languages: list[str]) -> Contents:
    """Without the rows about other texts, or about other parallel sets."""
    other_texts = set(part.tables["length"]["text"].to_pylist()) - set(texts)
    tables = {name: table for name, table in part.tables.items() if name not in SET_TABLES}
    declared = {name: table for name, table in part.declared.items() if name not in SET_TABLES}
    for name, table in tables.items():
        if name in _TABLES_BY_LANGUAGE:
            tables[name] = table.filter(_is_among("language", languages))
        elif has_texts(table):
            tables[name] = table.filter(~_is_among("text", other_texts))
    return part._replace(tables=tables, declared=declared)


def _baselines(part: Contents) -> pa.Table:
    return part.tables["tokenizers"].filter(pc.field("baseline"))


def _without_repeated_baselines(parts: list[Contents]) -> list[Contents]:
    """A baseline is left out if an earlier study has it, with the same name, size and tokens."""
    seen = set()
    kept_parts = []
    for part in parts:
        repeated = []
        for row in _baselines(part).to_pylist():
            lengths = part.tables["length"].filter(pc.field("tokenizer") == row["tokenizer"])
            tokens = lengths.sort_by("text")["tokens"].to_pylist()
            identity = (row["tokenizer"], row["vocab_size"], *tokens)
            if identity in seen:
                repeated.append(row["tokenizer"])
            seen.add(identity)
        is_kept = ~_is_among("tokenizer", repeated)
        tables = {name: table.filter(is_kept) for name, table in part.tables.items()}
        stored = {name: origin for name, origin in part.stored.items() if name not in repeated}
        kept_parts.append(part._replace(tables=tables, stored=stored))
    return kept_parts


def _with_distinct_names(parts: list[Contents], labels: list[str]) -> list[Contents]:
    """If any name is in two studies, all names get their study's folder before them.

    A baseline keeps its name if no other study has that name.
    """
    counts = Counter(name for part in parts for name in _names_in(part))
    has_clash = max(counts.values()) > 1
    renamed_parts = []
    for part, label in zip(parts, labels, strict=True):
        if has_clash:
            exempt = [name for name in _baselines(part)["run"].to_pylist() if counts[name] == 1]
            part = _with_prefix(part, f"{label}/", exempt)
        renamed_parts.append(part)
    return renamed_parts


def _names_in(part: Contents) -> set[str]:
    """Those of its tokenizers, runs and recipes."""
    tokenizers = part.tables["tokenizers"]
    columns = [column for column in _NAME_COLUMNS if column in tokenizers.column_names]
    return {name for column in columns for name in tokenizers[column].to_pylist()}


def _with_prefix(part: Contents, prefix: str, exempt: list[str]) -> Contents:
    tables = {}
    for name, table in part.tables.items():
        columns = [column for column in _NAME_COLUMNS if column in TABLES.get(name, KEYS).names]
        renamed = {column: _prefixed(table[column], prefix, exempt) for column in columns}
        tables[name] = with_columns(table, **renamed)
    stored = {
        name if name in exempt else prefix + name: origin for name, origin in part.stored.items()
    }
    return part._replace(tables=tables, stored=stored)


def _prefixed(column: pa.ChunkedArray, prefix: str, exempt: list[str]) -> pa.Array:
    is_exempt = pc.is_in(column, pa.array(exempt, pa.string()))
    prefixed = pc.binary_join_element_wise(prefix, column, "")
    return pc.if_else(is_exempt, column, prefixed).combine_chunks()


def _stacked(name: str, tables: list[pa.Table]) -> pa.Table:
    if name == "tokenizers":  # a plug-in's option may be text in one study, and a number in another
        tables = [table.select(TABLES[name].names) for table in tables]
    try:
        return joined(tables)
    except pa.ArrowException as error:
        raise BpeToolsError(
            f'the studies\' tables "{name}" do not fit together: {error}'
        ) from error


def _drop_metrics_of_different_files(combined: Contents) -> None:
    """A metric with input of its own, such as morphology, needs the same input in every study."""
    tables = combined.tables
    for name, declared in combined.declared.items():
        measures = [measure.name for measure in declared.measures if measure.over == Over.OWN_DATA]
        hashes = [input_hashes(study, name) for study in combined.studies]
        if measures and not all(files_agree(first, other) for first in hashes for other in hashes):
            tables[name] = table_of(name, [])
            units = tables[MEASURE_UNITS.name]
            tables[MEASURE_UNITS.name] = units.filter(~_is_among("measure", measures))
            note = f"{declared.title} is left out, because the studies' files for it differ."
            combined.notes.append(note)


def _with_losses(tokenizers: pa.Table, length: pa.Table) -> pa.Table:
    """With what each tokenizer loses of the texts that are compared, and of no others."""
    losses = length.group_by("tokenizer").aggregate([("lossy", "any"), ("lost_share", "max")])
    losses = losses.take(pc.index_in(tokenizers["tokenizer"], losses["tokenizer"]))
    return with_columns(
        tokenizers,
        lossy=losses["lossy_any"].combine_chunks(),
        lost_share=losses["lost_share_max"].combine_chunks(),
    )


def _fairness(combined: Contents, estimator: Estimator) -> pa.Table:
    costs: dict[str, dict[str, LanguageCost]] = defaultdict(dict)
    for row in combined.tables["inflation"].to_pylist():
        name = row["tokenizer"]
        tokens = estimator.sums[name].tokens[estimator.text_sets.text_of(row["language"])]
        lost_share = row["lost_share"] or float(row["lossy"])  # the first results have only a flag
        costs[name][row["language"]] = LanguageCost(tokens, row["bytes"] or 0, 0, None, lost_share)
    rows = [
        keys | fairness_row(costs[keys["tokenizer"]], combined.comparison, combined.trained)
        for keys in combined.tables["tokenizers"].select(KEYS.names).to_pylist()
        if keys["tokenizer"] in costs
    ]
    return table_of("fairness", rows)


def _seeds(combined: Contents, estimator: Estimator) -> pa.Table:
    return table_of("seeds", seed_rows(combined.tables["tokenizers"], estimator))


def _budgets(combined: Contents, estimator: Estimator) -> pa.Table:
    """With the tokens of the texts that are compared. The vocabularies' overlap stays as it is."""
    sources_by_run = defaultdict(list)
    for row in combined.tables["mixes"].select(["run", "source"]).to_pylist():
        sources_by_run[row["run"]].append(row["source"])
    rows = (
        combined.tables["budgets"].filter(_is_among("compared_with", combined.stored)).to_pylist()
    )
    for row in rows:
        study, _ = combined.stored[row["tokenizer"]]
        languages = map(source_languages(study.manifest).get, sources_by_run[row["run"]])
        texts = compared_texts(estimator.text_sets, languages)
        tokens, reference_tokens = (
            sum(int(estimator.sums[row[column]].tokens[text].sum()) for text in texts)
            for column in ("tokenizer", "compared_with")
        )
        row |= {"tokens": tokens, "token_ratio": ratio(tokens, reference_tokens)}
    return table_of("budgets", rows)
