"""A study from start to finish: count once, train once per run, encode once per tokenizer."""

import os
import time
from collections.abc import Collection, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import tomli_w

from bpetools import progress
from bpetools.command import current_command
from bpetools.files import PathLike
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.texts import Evaluation
from bpetools.notices import gathering, holding
from bpetools.output import local_path
from bpetools.study.config.load import Study
from bpetools.study.execution.runner import Runner, RunOptions, TaskContext
from bpetools.study.guards import input_checks, survey_checks, table_checks, text_checks
from bpetools.study.guards.overlap import survey_sources
from bpetools.study.guards.unlike_sources import unlike_sources
from bpetools.study.inputs.evaluation import build_evaluation
from bpetools.study.inputs.open_sources import copies_of_pipes, open_sources
from bpetools.study.inputs.previews import Previews, preview_all
from bpetools.study.inputs.stored_evaluation import store_evaluation
from bpetools.study.results.folder import CONFIG, claimed, commit
from bpetools.study.results.results import StoredResults
from bpetools.study.results.schema import table_of
from bpetools.study.results.warning_subjects import with_languages
from bpetools.study.run.assemble import Assembly, RunOutput
from bpetools.study.run.bounds import optimality_tables, with_bounds
from bpetools.study.run.cached_tables import as_files
from bpetools.study.run.cells import Cell, check_memory, load_mix
from bpetools.study.run.count import CountedStudy, count_study
from bpetools.study.run.line_tables import line_tables
from bpetools.study.run.manifest import describe_inputs, describe_other_sets, make_manifest
from bpetools.study.run.prepare import PreparedStudy, default_folder, prepare
from bpetools.study.run.same_runs import by_need_to_train, same_runs
from bpetools.study.run.score import BaselineTask, score_baseline, score_cell
from bpetools.study.run.train import train_cell
from bpetools.threads import using_threads
from bpetools.tokenizer.protocol import AnyTokenizer


class Reporter(Protocol):
    """The report in a folder of results, which must never be of other results than those."""

    def check(self, folder: Path, names: Collection[str]) -> None: ...

    def remove(self) -> None: ...

    def write(self, results: StoredResults) -> None: ...


def run_study(
    study: Study,
    out: PathLike | None,
    run_options: RunOptions,
    force: bool,
    reporter: Reporter,
    loaded: Mapping[str, AnyTokenizer] | None = None,
) -> StoredResults:
    """Run a study into a folder, and report on it while the folder is still held."""
    with progress.task("Checking the study", None):
        prepared = prepare(study, loaded)
    folder = default_folder(study) if out is None else local_path(out)
    config = tomli_w.dumps(study.resolved()).encode()
    _allow_own_config(study, folder / CONFIG, config)
    identity = {"origin": study.origin, "config": study.resolved(), "given": list(loaded or ())}
    inputs = [*study.config.sources.values(), *study.config.evaluate.texts.values()]
    with claimed(folder, identity, force):
        reporter.check(folder, prepared.names)
        with (
            run_options.open(prepared.plugins) as runner,
            copies_of_pipes(runner.context.cache, inputs) as copies,
        ):
            files, record = _run_stages(runner, study, prepared, copies)
        title = study.config.title or Path(study.name).stem
        manifest = make_manifest(title, identity | record, prepared.plugins)
        reporter.remove()
        commit(folder, files | {CONFIG: config}, manifest, force)
        results = StoredResults(folder)
        results.loaded = prepared.baselines
        reporter.write(results)
    return results


def _allow_own_config(study: Study, stored: Path, config: bytes) -> None:
    """A study may run from the config in its own results, if that will be written as it is."""
    if study.origin == os.path.abspath(stored) and stored.read_bytes() == config:
        current_command().inputs.discard(study.origin)


def _train_and_score(context: TaskContext, cell: Cell) -> RunOutput:
    """One task of the grid. The mix is loaded only if the cache lacks some of the work."""
    check_memory(context, cell)  # first, so that the outcome does not depend on what is cached
    mix = cache(partial(load_mix, context, cell))
    with using_threads(context.threads):
        trained = train_cell(context.cache, cell, mix)
    scores = score_cell(context, cell, trained, mix)
    if cell.bounds is not None:
        scores.append(optimality_tables(context, cell, trained, mix))
    return RunOutput(trained.model_files, [trained.tables, *scores])


def _score_and_store(context: TaskContext, task: BaselineTask) -> RunOutput:
    """One task for a baseline. One that runs in another library may have no model file."""
    model = task.tokenizer.to_json()
    model_files = {task.tokenizer.vocab_size: model.encode()} if model else {}
    return RunOutput(model_files, score_baseline(context, task))


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}  # of each stage
        self._started = time.perf_counter()

    def finish(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[stage] = round(now - self._started, 3)
        self._started = now


def _run_stages(
    runner: Runner, study: Study, prepared: PreparedStudy, copies: Mapping[str, str]
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files of the results, and what the manifest says of them."""
    config, runs, baselines = study.config, prepared.runs, prepared.baselines
    metrics = config.evaluate.chosen_metrics
    stopwatch = _Stopwatch()

    with gathering() as notices:
        # 1. Read the evaluation text.
        sources = open_sources(runner, config.sources, copies)
        texts = open_sources(runner, config.evaluate.texts, copies)
        evaluation = build_evaluation(study, texts, *prepared.sets, prepared.other_sets)
        evaluation_name = store_evaluation(runner, evaluation)
        stopwatch.finish("read")

        # 2. Count each source once for each way of splitting it.
        counted = count_study(runner, runs, baselines, config, sources, evaluation, evaluation_name)
        stopwatch.finish("count")

    cells = counted.cells
    bound_warnings: list[Row] = []
    if config.evaluate.lower_bound:
        cells, bound_warnings = with_bounds(runner, cells)
        stopwatch.finish("bound")

    # 3. Train and score each run. Meanwhile, look for mislabelled or wrongly encoded text.
    def inspect_inputs(side_runner: Runner) -> tuple[Previews, dict[str, Row]]:
        with holding():
            previews = preview_all(config, sources, texts, side_runner.context.threads)
        unlike = partial(unlike_sources, side_runner, config, counted.sources)
        return previews, text_checks.in_languages(study, prepared.sets[1], evaluation.texts, unlike)

    trainers, followers = by_need_to_train(cells)
    inspected, finished = runner.map_beside(
        inspect_inputs, "Training and scoring", _train_and_score, trainers
    )
    previews, suspects = inspected
    finished += runner.map("Scoring runs that share a training", _train_and_score, followers)
    by_run = dict(zip((cell.run.name for cell in trainers + followers), finished, strict=True))
    outputs = [by_run[run.name] for run in runs]
    tasks = [
        BaselineTask(name, tokenizer, counted.by_baseline[name], evaluation_name, metrics)
        for name, tokenizer in baselines.items()
    ]
    baseline_outputs = runner.map("Scoring baselines", _score_and_store, tasks)

    # 4. Put their rows together.
    base_sizes = {name: tokenizer.vocab_size for name, tokenizer in baselines.items()}
    assembly = Assembly(evaluation, metrics, base_sizes)
    for run, output in zip(runs, outputs, strict=True):
        assembly.add_run(run, output)
    for task, output in zip(tasks, baseline_outputs, strict=True):
        assembly.add_baseline(task.name, task.tokenizer, output)
    tables = assembly.tables(runs) | line_tables(study, runs, evaluation)
    stopwatch.finish("train_and_score")

    # 5. Look for signs that the figures may mislead.
    warnings = input_checks.in_notices(prepared.notices, sources, texts, evaluation)
    warnings += [*input_checks.in_notices(notices, sources, texts, evaluation), *suspects.values()]
    warnings += [*table_checks.in_tables(tables), *bound_warnings]
    warnings += _input_warnings(prepared, counted, evaluation)
    if counted.watched:
        surveys = survey_sources(runner, counted.watched, evaluation_name)
        warnings += survey_checks.in_surveys(surveys, evaluation, runs, suspects)
    warnings += text_checks.in_parallel_sets(study)
    warnings += tables["warnings"].to_pylist()
    text_languages = {name: code for name, _, code, _ in evaluation.all_scored() if code}
    warnings = with_languages(warnings, text_languages, evaluation.source_languages)
    tables["warnings"] = table_of("warnings", warnings)
    stopwatch.finish("guards")

    inputs = describe_inputs(study, sources, counted.sources, texts, evaluation, prepared, previews)
    return as_files(tables, runner.context.threads) | assembly.model_files, {
        "inputs": inputs,
        "source_languages": evaluation.source_languages,
        "normalized_lines": study.screening.normalized,
        "trimmed_languages": study.screening.trimmed,
        "suspect_languages": study.screening.suspects,
        **describe_other_sets(study, evaluation),
        "same_runs": same_runs(cells, outputs),
        "texts": {name: text.digest() for name, (text, _) in evaluation.named().items()},
        "tables": {name: table.column_names for name, table in tables.items()},
        "timings": stopwatch.seconds,
    }


def _input_warnings(
    prepared: PreparedStudy, counted: CountedStudy, evaluation: Evaluation
) -> list[Row]:
    """About the sources, the budgets and the baselines."""
    warnings = list(input_checks.in_sources(counted.sources))
    for cell in {(cell.run.mix, cell.budget): cell for cell in counted.cells}.values():
        shares = {name: source.share for name, source in cell.sources.items()}
        sizes = {name: source.size for name, source in cell.sources.items()}
        warnings += input_checks.in_budget(cell.run.mix, cell.budget, shares, sizes)
    return [*warnings, *input_checks.in_baselines(prepared.baselines, evaluation)]
