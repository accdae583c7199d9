"""A dry run: all that can be checked and shown of a study without counting or training."""

from typing import NamedTuple

from bpetools import text
from bpetools.corpus import counts_file
from bpetools.metrics.core.columns import Row
from bpetools.notices import gathering
from bpetools.study.config.load import Study
from bpetools.study.config.plan import mixes_of
from bpetools.study.config.sections import Source
from bpetools.study.guards import input_checks, text_checks
from bpetools.study.inputs.evaluation import build_evaluation
from bpetools.study.inputs.previews import Previews, preview_all
from bpetools.study.run.count import byte_shares, sources_in_mix
from bpetools.study.run.prepare import PreparedStudy, prepare
from bpetools.text import is_pipe, packaged


class DryRun(NamedTuple):
    prepared: PreparedStudy
    previews: Previews
    source_languages: dict[str, str]
    warnings: list[str]  # of the guards; notices are raised as usual


def dry_run(study: Study) -> DryRun:
    config = study.config
    prepared = prepare(study)
    scored, development = prepared.sets
    evaluation = build_evaluation(study, {}, scored, development, prepared.other_sets)
    mixes = mixes_of(config)
    sampled = {(run.mix, run.budget): mixes[run.mix] for run in prepared.runs if run.budget}
    largest_budget = max((budget for _, budget in sampled), default=0)
    used = {name for mix in sampled.values() for name in sources_in_mix(mix, list(config.sources))}
    with gathering():
        previews = preview_all(config, {}, {}, None)
        sizes = {name: _size_of(config.sources[name], largest_budget) for name in used}

    warnings: list[Row] = []
    for (name, budget), mix in sampled.items():
        warnings += input_checks.in_budget(name, budget, byte_shares(mix, sizes, evaluation), sizes)
    if study.parallel:
        warnings += text_checks.in_languages(study, development, {}).values()
        warnings += text_checks.in_parallel_sets(study)
    warnings += input_checks.in_baselines(prepared.baselines, evaluation)
    messages = [row["message"] for row in warnings]
    return DryRun(prepared, previews, evaluation.source_languages, messages)


def _size_of(source: Source, largest_budget: int) -> int:
    """About how many bytes of text a study takes from a source. It is at least 1."""
    if source.max_bytes is None:
        return max(_size_up_to(source, largest_budget), 1)
    size = _size_up_to(source, min(largest_budget, source.max_bytes))
    return min(max(size, 1), source.max_bytes)


def _size_up_to(source: Source, enough: int) -> int:
    """A source's bytes of text. Reading stops at `enough`; the size on disk is then an estimate."""
    if source.wordfreq:
        return source.size or packaged.WORDFREQ_SIZE
    if source.python:
        return sum(map(len, packaged.python_documents(source.python)))
    size = 0
    for file in source._files:
        if is_pipe(file):
            return enough
        if counts_file.read_metadata(file):
            sizes = (words.size for words in counts_file.read_groups(file))
        else:
            sizes = (batch.size for batch in text.read(file, source.options))
        for batch_size in sizes:
            size += batch_size
            if size >= enough:
                return max(size, sum(text.file_size(path) or 0 for path in source._files))
    return size
