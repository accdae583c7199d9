"""The counting stage of a study. Each source is counted once for each pre-tokenizer."""

import functools
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from bpetools.corpus.samples import Sample
from bpetools.corpus.shares import spread_shares, target_shares
from bpetools.errors import BpeToolsError, first_few
from bpetools.metrics.core.texts import Evaluation
from bpetools.notices import warn
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.study.config.plan import Run, mixes_of
from bpetools.study.config.sections import Config, Mix
from bpetools.study.execution.cache import key_of
from bpetools.study.execution.runner import Runner
from bpetools.study.guards.overlap import Surveyor
from bpetools.study.inputs.source_counts import CountRequest, SourceCounts, count_all
from bpetools.study.inputs.sources import Input
from bpetools.study.run.cells import Cell, MixSource
from bpetools.tokenizer.protocol import AnyTokenizer


def sources_in_mix(mix: Mix, sources: Sequence[str]) -> list[str]:
    """The sources that have a share of a mix."""
    return list(sources if mix.shares is None else spread_shares(mix.shares, sources))


def byte_shares(mix: Mix, sizes: Mapping[str, int], evaluation: Evaluation) -> dict[str, float]:
    """Each source's share of the bytes. A source without parallel lines has a byte ratio of 1."""
    ratios = evaluation.byte_ratios() if mix.by == "content" else {}
    content = {name: sizes.get(name, 0) / ratios.get(name, 1) for name in evaluation.sources}
    shares = target_shares(content, mix.shares, mix.temperature)
    return spread_shares(
        {name: share * ratios.get(name, 1) for name, share in shares.items()}, shares
    )


class PlannedSource(NamedTuple):
    """A source of a run, before its samples are counted."""

    requests: list[CountRequest]  # for each of the run's `splittings`
    share: float
    word_sample: Sample | None  # for a table of counts, the words to draw once it is loaded

    def with_counts(self, counts: Mapping[str, SourceCounts]) -> MixSource:
        whole = [counts[request._replace(sample=None).key] for request in self.requests]
        sampled = [counts[request.key] for request in self.requests]
        return MixSource(sampled, self.share, whole[0].size, self.word_sample, whole)


class CountedStudy(NamedTuple):
    cells: list[Cell]
    sources: dict[str, SourceCounts]  # of each source that some run trains on
    by_baseline: dict[str, dict[str, SourceCounts]]  # the sources, as each baseline splits them
    watched: dict[str, CountRequest]  # the requests that also looked for evaluation lines


def count_study(
    runner: Runner,
    runs: Sequence[Run],
    baselines: Mapping[str, AnyTokenizer],
    config: Config,
    inputs: Mapping[str, Input],
    evaluation: Evaluation,
    evaluation_name: str,
) -> CountedStudy:
    """Count the whole sources, and then the samples, whose sizes depend on the sources' sizes."""
    mixes = mixes_of(config)
    used = [
        (run, inputs[name]) for run in runs for name in sources_in_mix(mixes[run.mix], list(inputs))
    ]
    watched = {}
    if config.evaluate.check_overlap and evaluation.named():
        for run, source in used:
            if not config.sources[source.name].wordfreq:
                watch = Surveyor(source.key, evaluation_name).watch
                watched[source.name] = CountRequest(source, run.pretokenizer, watch=watch)
    requests = [
        CountRequest(source, splitting) for run, source in used for splitting in run.splittings
    ]
    # Of two requests with the same key, the later one is used, so the watched ones come last.
    counts = count_all(runner, [*requests, *watched.values()])
    whole_sources = {
        source.name: counts[CountRequest(source, run.pretokenizer).key] for run, source in used
    }

    plans = [plan_sources(run, mixes[run.mix], inputs, counts, evaluation) for run in runs]
    sample_requests = []
    for plan in plans:
        for planned in plan.values():
            sample_requests += [request for request in planned.requests if request.sample]
    counts |= count_all(runner, sample_requests)

    @functools.cache
    def all_sources(splitting: Pretokenizer) -> dict[str, SourceCounts]:
        return _count_all_sources(runner, inputs, splitting, counts)

    metrics = config.evaluate.chosen_metrics
    cells = []
    for run, plan in zip(runs, plans, strict=True):
        sources = {name: planned.with_counts(counts) for name, planned in plan.items()}
        by_splitting = {splitting: all_sources(splitting) for splitting in run.splittings}
        key = training_key(run, sources, evaluation_name)
        cell = Cell(run, sources, by_splitting, evaluation_name, metrics, key)
        if _ignores_shares(run, sources, evaluation):
            unshared = {name: source._replace(share=1) for name, source in sources.items()}
            key = training_key(run, unshared, evaluation_name)
            cell = cell._replace(ignores_shares=True, key_without_shares=key)
        cells.append(cell)
    # A baseline's special tokens are plain text here, as they are in what it is scored on.
    by_baseline = {
        name: all_sources(baseline.splitting.without_special()) if baseline.splitting else {}
        for name, baseline in baselines.items()
    }
    return CountedStudy(cells, whole_sources, by_baseline, watched)


def _ignores_shares(run: Run, sources: Collection[str], evaluation: Evaluation) -> bool:
    """Plain parity learns from each language alone.

    Shares matter to it only for a source that has no development lines, or that shares its language
    with another. They also matter to a sample, and to the pruning of a base.
    """
    languages = {evaluation.development_languages.get(source) for source in sources}
    has_own_languages = None not in languages and len(languages) == len(sources)
    is_plain_parity = run.algorithm.name in ("parity", "parity-window")
    return is_plain_parity and has_own_languages and run.budget is None and run.base is None


def _count_all_sources(
    runner: Runner,
    inputs: Mapping[str, Input],
    splitting: Pretokenizer,
    known: Mapping[str, SourceCounts],
) -> dict[str, SourceCounts]:
    """Every source under one pre-tokenizer.

    No training needs the counts that are not yet `known`, so a failure is only a warning.
    """
    requests = {name: CountRequest(source, splitting) for name, source in inputs.items()}
    missing = {name: request for name, request in requests.items() if request.key not in known}
    try:
        known = {**known, **count_all(runner, list(missing.values()))}
    except BpeToolsError as error:
        names = ", ".join(first_few(missing))
        message = f"tokenizers that split by {splitting.name:.60} have no token counts of {names}"
        warn("", f"{message}: {error}", "not counted")
    return {name: known[request.key] for name, request in requests.items() if request.key in known}


def plan_sources(
    run: Run,
    mix: Mix,
    inputs: Mapping[str, Input],
    counts: Mapping[str, SourceCounts],
    evaluation: Evaluation,
) -> dict[str, PlannedSource]:
    """The share of each source of a run and, if the run has a budget, its sample."""
    whole = {
        name: counts[CountRequest(inputs[name], run.pretokenizer).key]
        for name in sources_in_mix(mix, evaluation.sources)
    }
    sizes = {name: source.size for name, source in whole.items()}
    plan = {}
    for name, share in byte_shares(mix, sizes, evaluation).items():
        is_table = whole[name].table
        if is_table and run.algorithm.resplits:
            raise BpeToolsError(
                f"{run.algorithm.name} needs running text, but {name} is a table of counts"
            )
        seed = [run.settings["seed"], zlib.crc32(name.encode())]
        sample = None if run.budget is None else Sample(int(share * run.budget), seed)
        # Text is sampled by document as it is read. A table is sampled by word once it is loaded.
        document_sample = None if is_table else sample
        word_sample = sample if is_table else None
        requests = [
            CountRequest(inputs[name], splitting, document_sample) for splitting in run.splittings
        ]
        plan[name] = PlannedSource(requests, share, word_sample)
    return plan


def training_key(run: Run, sources: Mapping[str, MixSource], evaluation_name: str) -> str | None:
    """The cache key of a run's training. None if it uses a plug-in that has no key."""
    plugin_keys = [plugin.key for plugin in run.plugins]
    if None in plugin_keys:
        return None
    source_keys = [
        (name, [counts.key for counts in source.counts], source.share, source.draw)
        for name, source in sources.items()
    ]
    settings = {
        key: value
        for key, value in run.settings.items()
        if key not in ("seed", "segmenter") and value is not None
    }
    development = evaluation_name if run.algorithm.needs_development else False
    base = run.base.to_json() if run.base else None
    return key_of(source_keys, settings | run.options, plugin_keys, development, base)
