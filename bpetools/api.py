"""The entry points that run a study and then report on it."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bpetools.command import one_command
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.report.figure_pool import FigurePool
from bpetools.report.report_files import StudyReporter
from bpetools.report.results import Results
from bpetools.study.config.in_memory import is_columns_by_language
from bpetools.study.config.load import load_study
from bpetools.study.config.tokenizers import name_paths
from bpetools.study.execution.runner import RunOptions
from bpetools.study.run.pipeline import run_study
from bpetools.text import resolve
from bpetools.text.storage.memory import is_column, is_data, is_table_name
from bpetools.threads import thread_count
from bpetools.tokenizer.protocol import AnyTokenizer


@one_command()
def run(
    config: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    baseline: str | None = None,
    report: bool = True,
    force: bool = False,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    executor: Any = None,
    work: PathLike | None = None,
) -> Results:
    """Run a study: a TOML file, `"starter"`, or a mapping of the same shape.

    A mapping, or `overrides`, may have data in memory in place of the path of any text: a data
    frame, a column, or `bpetools.documents(...)`.

    out: the folder of results; by default `runs/` and the config's name.
    overrides: values by dotted key, as in `{"sweep.vocab_size": 8000}`.
    baseline: the tokenizer that percentages are taken against; by default the best.
    report: also write `report.html`, with its figures and tables.
    force: write to a folder that holds another study's results, or other files.
    memory_limit: for each counting or training task, as in `"2GB"`.
    executor: a Dask client, a Dask scheduler's address, or a `concurrent.futures.Executor`.
    work: the folder or URL for finished work, which all workers must share; by default the cache.

    >>> small = run(study, "runs/small", overrides={"sweep.vocab_size": 258}, report=False)
    >>> small.table("inflation").select(["language", "tokens"]).to_pydict()
    {'language': ['deu', 'eng'], 'tokens': [8, 3]}
    """
    run_options = RunOptions(executor, work, threads, memory_limit)
    with _reporter(report, baseline, force, threads) as reporter:
        stored = run_study(load_study(config, overrides), out, run_options, force, reporter)
    return _results(stored.folder, baseline)


@one_command()
def compare(
    tokenizers: Mapping[str, PathLike | AnyTokenizer] | Iterable[PathLike],
    out: PathLike = "runs/compare",
    *,
    parallel: Any = None,
    reference: str | None = None,
    articles: Any = None,
    texts: Any = None,
    metrics: str | list[str] | None = None,
    languages: list[str] | None = None,
    unicode_form: str | None = None,
    trust: str | list[str] | None = None,
    other_parallel: Mapping[str, Any] | None = None,
    robustness: bool | None = None,
    morphology: PathLike | Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    baseline: str | None = None,
    report: bool = True,
    force: bool = False,
    threads: int | None = None,
    **reading: Any,
) -> Results:
    """Score finished tokenizers with a study's metrics.

    `tokenizers` is a list of paths, or a mapping from names to paths or loaded tokenizers. The
    parameters from `parallel` to `morphology` are the keys of a config's `[evaluate]`. `reading`
    takes the settings in docs/input.md. They apply to the parallel text or, if there is none, to
    `texts`. The other parameters are those of `run`.

    Text is given by its path, or as data in memory: a data frame, a column, or
    `bpetools.documents(...)`. `texts` is one text, a list of paths, or a mapping of named texts.

    >>> both = {"whole": tokenizer, "bytes": tokenizer.truncate(256)}
    >>> comparison = compare(both, parallel="lines.csv", report=False)
    >>> comparison.table("fairness")["total_tokens"].to_pylist()
    [11, 14]
    """
    if isinstance(tokenizers, str | os.PathLike):
        tokenizers = [tokenizers]
    named = dict(tokenizers) if isinstance(tokenizers, Mapping) else name_paths(tokenizers)
    if not named:
        raise BpeToolsError("give at least one tokenizer to compare")
    loaded = {name: model for name, model in named.items() if isinstance(model, AnyTokenizer)}
    paths = {name: path for name, path in named.items() if name not in loaded}
    texts = _texts_by_name(texts)
    if reading and parallel is not None:
        parallel = _with_reading(parallel, reading)
    elif reading:
        texts = {name: _with_reading(text, reading) for name, text in texts.items()}
    evaluate = {
        "parallel": parallel,
        "reference": reference,
        "articles": articles,
        "texts": texts,
        "baselines": paths,
        "metrics": metrics,
        "languages": languages,
        "morphology": morphology,
        "unicode_form": unicode_form,
        "trust": trust,
        "other_parallel": other_parallel,
        "robustness": robustness,
    }
    study = load_study({"title": "Comparison", "evaluate": evaluate}, overrides, has_baselines=True)
    with _reporter(report, baseline, force, threads) as reporter:
        stored = run_study(study, out, RunOptions(threads=threads), force, reporter, loaded)
    return _results(stored.folder, baseline)


def _results(folder: PathLike, baseline: str | None) -> Results:
    """Other data in memory makes the same config, so a later call may replace these results."""
    results = Results(folder, baseline)
    if any(is_table_name(file) for entry in results.manifest["inputs"] for file in entry["files"]):
        results.keep_in_memory()
    return results


def _texts_by_name(texts: Any) -> Mapping[str, Any]:
    """Paths are named for their files, as on the command line. Other text is named `text`."""
    if texts is None:
        return {}
    if isinstance(texts, Mapping):
        return {"text": texts} if is_data(texts.get("path")) else texts
    paths = texts if isinstance(texts, list | tuple) else [texts]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return {"text": texts}
    if paths:
        resolve(paths)  # its error says what to do if these strings are not paths
    return name_paths(paths)


def _with_reading(files: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
    """A config's entry for the files. Its own reading settings take priority."""
    if is_column(files):  # `column` is then meant for the other texts
        reading = {key: value for key, value in reading.items() if key != "column"}
    has_settings = isinstance(files, Mapping) and not is_columns_by_language(files)
    entry = files if has_settings else {"path": files}
    return {**reading, **entry}


@contextlib.contextmanager
def _reporter(
    report: bool, baseline: str | None, force: bool, threads: int | None
) -> Iterator[StudyReporter]:
    """Start the processes that draw figures now, while the study still uses only one core."""
    with FigurePool(thread_count(threads) if report else 1) as figure_pool:
        yield StudyReporter(figure_pool if report else None, baseline, force)
