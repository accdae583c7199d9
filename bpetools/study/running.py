"""A study from start to finish: count once, train once per run, encode once per tokenizer."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.formats import load_any
from bpetools.metrics.usage import AnyTokenizer
from bpetools.study import guards
from bpetools.study.assembly import Assembly
from bpetools.study.cells import run_baseline, run_cell
from bpetools.study.evaluation import gather, split_parallel
from bpetools.study.folder import claimed, commit
from bpetools.study.loading import Study
from bpetools.study.manifest import describe_inputs, make_manifest
from bpetools.study.means import Means
from bpetools.study.overlap import survey_sources
from bpetools.study.plan import Run, mixes_of, plan_runs
from bpetools.study.recipes import members, prepare_cells
from bpetools.study.results import Results
from bpetools.study.schema import table_of, to_parquet
from bpetools.study.sources import open_sources
from bpetools.study.work import Workshop

CONFIG = "config.toml"


def checked_plan(study: Study) -> list[Run]:
    """The runs of a study, once everything that can be known in advance is right."""
    runs, config = plan_runs(study), study.config
    languages = study.parallel.lines if study.parallel else {}
    for run in (run for run in runs if run.balances and not config.evaluate.development):
        if not any(
            name in languages for name in members(mixes_of(config)[run.mix], list(config.sources))
        ):
            raise BpeToolsError(
                f"{study.name}: mixes.{run.mix}: parity balances the sources that the parallel set "
                "has, matched by name, but it has none of this mix's"
            )
    if not runs and not languages and not config.evaluate.texts:
        raise BpeToolsError(f"{study.name}: evaluate: give parallel text, or texts, to compare on")
    return runs


def default_folder(study: Study) -> Path:
    return Path("runs", Path(study.name).stem)


def run_study(
    study: Study,
    out: PathLike | None,
    means: Means,
    force: bool,
    finish: Callable[[Results], object],
    loaded: Mapping[str, AnyTokenizer] | None = None,
) -> Results:
    """Run a study into a folder, and call `finish` while the folder is still held.

    `loaded` are baselines that are already in memory.
    """
    runs, folder = checked_plan(study), default_folder(study) if out is None else Path(out)
    sets = split_parallel(study, any(run.balances for run in runs))
    baselines = dict(loaded or {})
    for name, one in study.config.evaluate.baselines.items():
        baselines[name] = load_any(one.path, pretokenizer=one.pretokenizer)
    identity = {"origin": study.origin, "config": study.resolved(), "given": list(loaded or ())}
    with claimed(folder, identity, force):
        with means.open() as shop:
            files, inputs, timings = _compute(shop, study, runs, sets, baselines)
        files[CONFIG] = tomli_w.dumps(study.resolved()).encode()
        title = study.config.title or Path(study.name).stem
        commit(folder, files, make_manifest(identity, title, inputs, timings))
        finish(results := Results(folder))
    return results


def _compute(
    shop: Workshop, study: Study, runs: list[Run], sets: Any, baselines: Mapping[str, AnyTokenizer]
) -> tuple[dict[str, bytes], list[dict[str, Any]], dict[str, float]]:
    """The files of the results, a description of the inputs, and the seconds of each stage."""
    config, marks = study.config, {"start": time.perf_counter()}
    sources, texts = open_sources(shop, config.sources), open_sources(shop, config.evaluate.texts)
    evaluation = gather(study, texts, *sets)
    shelved = evaluation.shelve(shop.desk.shelf)
    marks["read"] = time.perf_counter()
    cells, counts = prepare_cells(shop, runs, mixes_of(config), sources, evaluation, shelved)
    marks["count"] = time.perf_counter()
    assembly = Assembly()
    for run, files in zip(runs, shop.map("Training and scoring", run_cell, cells), strict=True):
        assembly.add_run(run, files)
    scored = shop.map(
        "Scoring baselines", run_baseline, [(one, shelved) for one in baselines.values()]
    )
    for (name, tokenizer), files in zip(baselines.items(), scored, strict=True):
        assembly.add_baseline(name, tokenizer, files)
    tables = assembly.tables(runs, evaluation)
    marks["train_and_score"] = time.perf_counter()
    found = [*guards.in_tables(tables), *guards.in_sources(counts)]
    if config.evaluate.check_overlap and evaluation.named():
        running = {name: sources[name] for name in counts if not config.sources[name].wordfreq}
        surveys = survey_sources(shop, running, shelved)
        found += guards.in_surveys(surveys, evaluation, runs)
    if study.parallel:
        found += guards.in_parallel(study.parallel, evaluation.comparison.reference)
    tables["warnings"] = table_of("warnings", found)
    marks["guards"] = time.perf_counter()
    files = {f"{name}.parquet": to_parquet(table) for name, table in tables.items()}
    inputs = describe_inputs(study, sources, counts, texts, evaluation, sets)
    times = list(marks.values())
    timings = {stage: times[at] - times[at - 1] for at, stage in enumerate(marks) if at}
    return files | assembly.models, inputs, timings
