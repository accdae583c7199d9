"""Writes out the text of a mix, exactly as a study samples it."""

import itertools
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from bpetools import limits
from bpetools.command import one_command
from bpetools.corpus.corpus import load_counts
from bpetools.corpus.samples import sample_documents, sample_words
from bpetools.errors import BpeToolsError, check_choice, check_integer
from bpetools.files import PathLike
from bpetools.notices import gathering, holding, warn, warn_skipped
from bpetools.output import check_file, output_file
from bpetools.study.config.load import Study, load_study
from bpetools.study.config.plan import Run, mixes_of, plan_runs
from bpetools.study.execution.cache import WorkCache
from bpetools.study.execution.runner import RunOptions
from bpetools.study.guards.input_checks import in_budget
from bpetools.study.inputs.evaluation import build_evaluation, split_parallel
from bpetools.study.inputs.open_sources import copies_of_pipes, open_sources
from bpetools.study.inputs.source_counts import CountRequest, SourceCounts, count_all
from bpetools.study.run.count import PlannedSource, plan_sources, sources_in_mix
from bpetools.text import Batch, parse_bytes
from bpetools.text.quantities import check_count
from bpetools.text.storage.stream import SUFFIXES

# JSON allows these unescaped, but a reader that uses `str.splitlines` would cut a record there.
_LINE_ENDS = re.compile("[\x85\u2028\u2029]")


@one_command()
def sample(
    config: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    mix: str | None = None,
    budget: int | str | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> pa.Table:
    """Write as JSON Lines the documents that a study trains on for this mix, budget and seed.

    `mix`, `budget` and `seed` may each be left out if the config has only one. The table that is
    returned has a row for each source.

    >>> sample(study, "mix.jsonl", budget=60).select(["source", "bytes"]).to_pydict()
    {'source': ['eng', 'deu'], 'bytes': [28, 30]}
    """
    if SUFFIXES.get(os.path.splitext(out)[1].lower() or ".jsonl") != "jsonl":
        raise BpeToolsError(f"{out}: a sample is plain JSON Lines, so name it NAME.jsonl")
    # The vocabulary size does not affect a sample, so the config need not have one.
    any_size = {"sweep.vocab_size": limits.VOCAB_SIZE, "sweep.add": None, "sweep.exclude": None}
    study = load_study(config, {**(overrides or {}), **any_size})
    check_file(out)
    run, runs_of_mix = _chosen_run(study, mix, budget, seed)
    chosen_mix = mixes_of(study.config)[run.mix]
    all_sources = study.config.sources
    sources = {name: all_sources[name] for name in sources_in_mix(chosen_mix, list(all_sources))}
    with (
        gathering(),
        RunOptions(threads=threads).open(run.plugins) as runner,
        copies_of_pipes(runner.context.cache, sources.values()) as copies,
    ):
        for notice in study.notices:
            warn(*notice)
        inputs = open_sources(runner, sources, copies)
        requests = {name: CountRequest(inputs[name], run.pretokenizer) for name in sources}
        counts = count_all(runner, list(requests.values()))
        whole = {name: counts[request.key] for name, request in requests.items()}
        _check_same_sample(study, runs_of_mix, any(source.table for source in whole.values()))
        needs_development = any(other.algorithm.needs_development for other in plan_runs(study))
        evaluation = build_evaluation(study, {}, *split_parallel(study, needs_development))
        plan = plan_sources(run, chosen_mix, inputs, counts, evaluation)
        _warn_about_sources(run, plan, whole)
        rows: list[dict[str, Any]] = []
        with output_file(out) as file, holding():  # the readers warned when they counted
            for name, planned in plan.items():
                batches = _sampled_batches(run, planned, whole[name], runner.context.cache)
                written = _write_records(file, name, batches)
                rows.append({"source": name, "target_share": planned.share, **written})
            if not any(row["bytes"] for row in rows):
                raise BpeToolsError(f"{run.budget} bytes hold no whole document: raise the budget")
    for row in rows:
        if not row["bytes"]:
            warn(row["source"], "its share of the budget holds none of its documents", "left out")
    return pa.Table.from_pylist(rows)


def _chosen_run(
    study: Study, mix: str | None, budget: int | str | None, seed: int | None
) -> tuple[Run, list[Run]]:
    """A run with this mix, budget and seed, and all the config's runs of the mix."""
    if not study.config.sources or not study.config.sweep:
        raise BpeToolsError(f"{study.name}: sources: name at least one source of training text")
    mixes = mixes_of(study.config)
    mix = mix or _only_value("mix", mixes, study)
    check_choice("mix", mix, mixes)
    runs = [run for run in plan_runs(study) if run.mix == mix]
    budgets = dict.fromkeys(run.budget for run in runs if run.budget)
    budget_bytes = _only_value("budget", budgets, study) if budget is None else parse_bytes(budget)
    if seed is None:
        seed = _only_value("seed", study.config.sweep.seed, study)
    settings = runs[0].settings | {
        "budget": check_integer("budget", budget_bytes, 1),
        "seed": check_count("seed", seed, 0),
        "algorithm": "bpe",
    }
    return runs[0]._replace(settings=settings), runs


def _only_value(flag: str, values: Collection[Any], study: Study) -> Any:
    if len(values) != 1:
        known = ", ".join(map(str, values)) or "none"
        raise BpeToolsError(f"choose a {flag} with --{flag}: {study.name} has {known}")
    return next(iter(values))


def _check_same_sample(study: Study, runs: list[Run], has_table: bool) -> None:
    """Refuse a sweep whose runs of this mix would not all train on the same sample."""
    mix = runs[0].mix
    keys = []
    if has_table or mixes_of(study.config)[mix].shares is None:
        keys += ["normalizer", "base"]  # a source's size is that of its normalized text
    if has_table:
        keys += ["pretokenizer", "digits", "min_count"]  # words are drawn after they are split
    for key in keys:
        if len({run.settings.get(key) for run in runs}) > 1:
            raise BpeToolsError(
                f"{study.name}: sweep.{key}: each value has another sample of {mix}: "
                f"choose one with --set sweep.{key}=VALUE"
            )


def _warn_about_sources(
    run: Run, plan: Mapping[str, PlannedSource], whole: Mapping[str, SourceCounts]
) -> None:
    shares = {name: planned.share for name, planned in plan.items()}
    sizes = {name: counts.size for name, counts in whole.items()}
    for row in in_budget(run.mix, run.budget, shares, sizes):
        warn("", row["message"], row["kind"])
    for name, counts in whole.items():
        warn_skipped(name, counts.skipped)
        if counts.table:
            warn(name, "it is a table of counts, so each of its documents is one word", "words")


def _sampled_batches(
    run: Run, planned: PlannedSource, whole: SourceCounts, cache: WorkCache
) -> Iterator[Batch]:
    request = planned.requests[0]
    if request.sample:
        yield from sample_documents(request.source.documents, *request.sample)
    if planned.word_sample:
        min_count = run.settings["min_count"]
        corpus = load_counts(whole.path(cache), run.alphabet, request.pretokenizer, min_count)
        if corpus:
            words = sample_words(corpus.words, *planned.word_sample)
            yield Batch(words.text.tobytes(), words.bounds.astype(np.int64), words.weights)


def _write_records(file: BinaryIO, source: str, batches: Iterator[Batch]) -> dict[str, int]:
    """A document's weight is how often it is written."""
    documents = size = 0
    for batch in batches:
        assert batch.weights is not None
        for document, times in zip(batch.documents(), batch.weights.tolist(), strict=True):
            try:
                record = {"text": document.decode(), "source": source}
            except UnicodeDecodeError as error:
                raise BpeToolsError(
                    f"{source}: JSON cannot hold {document[:40]!r}, which is not UTF-8: set the "
                    'source\'s encoding, or errors = "replace"'
                ) from error
            line = json.dumps(record, ensure_ascii=False)
            line = _LINE_ENDS.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
            file.writelines(itertools.repeat(f"{line}\n".encode(), times))
            documents += times
            size += times * len(document)
    return {"documents": documents, "bytes": size}
