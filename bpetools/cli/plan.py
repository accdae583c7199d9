"""What `run --dry-run` prints."""

from collections.abc import Mapping
from typing import Any

from bpetools.cli.terminal import display_path, format_si, show, show_table
from bpetools.errors import first_few
from bpetools.screening.parallel import changes_made
from bpetools.study.config.load import Study
from bpetools.study.config.plan import Run
from bpetools.study.config.sections import Source
from bpetools.study.inputs.evaluation import article_count, line_count
from bpetools.study.inputs.previews import Preview, preview_parallel
from bpetools.study.run.dry_run import dry_run
from bpetools.study.run.prepare import default_folder
from bpetools.text import ParallelSet, file_size

_LISTED = 3  # files of each input


def print_plan(study: Study, out: str | None) -> None:
    prepared, previews, languages, warnings = dry_run(study)
    config = study.config
    if prepared.runs:
        _show_inputs("Sources", config.sources, previews.sources, languages)
        _show_runs(prepared.runs)
    if config.evaluate.texts:
        _show_inputs("Texts", config.evaluate.texts, previews.texts, {})
    if study.parallel:
        _show_parallel("Parallel text", study.parallel, config.evaluate.reference)
    for name, parallel in prepared.other_sets.items():
        _show_parallel(f"Other parallel text, {name}", parallel, config.evaluate.reference)
    for sentence in changes_made(study.screening.normalized, study.screening.trimmed):
        show(sentence)
    if prepared.baselines:
        show(f"Baselines: {', '.join(prepared.baselines)}")
    for message in warnings:
        show(f"Warning: {message}.", "yellow")
    count = sum(len(run.sizes) for run in prepared.runs) + len(prepared.baselines)
    show(f"{count:,} tokenizers would go to {out or default_folder(study)}. Nothing was run.")


def _show_runs(runs: list[Run]) -> None:
    keys = "pretokenizer", "digits", "algorithm"
    rows = [(run.name, *(run.settings[key] for key in keys)) for run in runs]
    show_table("Training runs", ("run", *keys), rows)
    example_runs = {tuple(run.sizes): run for run in runs}  # one for each distinct list of sizes
    for sizes, run in example_runs.items():
        title = "Sizes" if len(example_runs) == 1 else f"Sizes of runs like {run.name}"
        show(f"{title}: {', '.join(f'{size:,}' for size in sizes)}\n")


def _show_parallel(title: str, parallel: ParallelSet, reference: str | None) -> None:
    articles = article_count(parallel)
    grouping = f"in {articles:,} articles" if articles else "with no articles"
    preview = preview_parallel(parallel)
    show_table(
        f"{title}: {len(parallel.lines)} languages, {line_count(parallel):,} lines "
        f"{grouping}, against {reference}",
        ("languages", "from", "read as", "first words"),
        [(first_few(parallel.lines, 2 * _LISTED), _file_lines(preview), *_reading_cells(preview))],
    )


def _show_inputs(
    title: str,
    sources: Mapping[str, Source],
    previews: Mapping[str, Preview],
    languages: Mapping[str, str],
) -> None:
    rows = []
    for name, source in sources.items():
        packaged = f"wordfreq {source.wordfreq}" if source.wordfreq else f"Python's {source.python}"
        label = [name]
        if languages.get(name, name) != name:
            label.append(f"as {languages[name]}")
        preview = previews[name]
        origin = _file_lines(preview) or [packaged]
        if source.max_bytes:
            origin.append(f"cut at {format_si(source.max_bytes, 'B')} of text")
        rows.append((label, origin, *_reading_cells(preview)))
    show_table(title, ("name", "from", "read as", "first words"), rows)


def _file_lines(preview: Preview) -> list[str]:
    """The number and size of an input's files, their first names, and any that are skipped."""
    files = preview["files"]
    lines = []
    if files:
        noun = "file" if len(files) == 1 else "files"
        size = format_si(sum(file_size(file) or 0 for file in files), "B")
        lines.append(f"{len(files):,} {noun}, {size} stored")
    lines += first_few(map(display_path, files), _LISTED)
    skipped = first_few(map(display_path, preview["passed_over"]), _LISTED)
    return lines + [f"not read: {name}" for name in skipped]


def _reading_cells(preview: Preview) -> tuple[list[str], list[str]]:
    """How each kind of file is read, and its first words."""
    settings = [_describe_reading(reading) for reading in preview["read"]]
    first_words = [reading.get("first_words", "") for reading in preview["read"]]
    return settings, first_words


def _describe_reading(reading: dict[str, Any]) -> str:
    phrases = [reading["format"]] if reading.get("format") else []
    for key, value in reading.items():
        if key not in ("file", "format", "language", "first_words"):
            shown = display_path(value) if key == "articles" else value
            phrases.append(f"{key} {shown!r}")
    return ", ".join(phrases)
