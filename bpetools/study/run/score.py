"""Scoring a run's tokenizers, or a baseline, with every metric of the study."""

import functools
import hashlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.corpus.counts_file import read_groups
from bpetools.corpus.disk_counts import GROUPS
from bpetools.metrics.core.metric import Metric
from bpetools.metrics.core.scoring import Scorer, TrainingFacts
from bpetools.metrics.core.source_usage import SourceUsage
from bpetools.study.config.plan import Run
from bpetools.study.execution.runner import TaskContext
from bpetools.study.inputs.source_counts import SourceCounts
from bpetools.study.inputs.stored_evaluation import stored_evaluation
from bpetools.study.run.cached_tables import Tables, as_files, tables_in
from bpetools.study.run.cells import Cell, LoadedMix, unrepeated_text
from bpetools.study.run.train import TrainedRun
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.bpe import Histograms

_WORDS_AT_ONCE = 1 << 18


def score_cell(
    context: TaskContext, cell: Cell, trained: TrainedRun, load_mix: Callable[[], LoadedMix]
) -> list[Tables]:
    """Each metric's tables. They are cached apart, so a new metric redoes only itself."""
    metrics = [Metric.named(name) for name in cell.metrics]
    entries = _cache_entries(cell, trained, metrics)
    tables = {}
    for metric in metrics:
        if files := context.cache.get(entries[metric.name]):
            tables[metric.name] = tables_in(files)
    if missing := [metric for metric in metrics if metric.name not in tables]:
        scorer = Scorer(missing, stored_evaluation(context.cache, cell.evaluation), cell.run.name)
        for sizes, is_nested in _groups_of_sizes(cell.run):
            tokenizers = trained.take_tokenizers(sizes)
            known = trained.source_histograms if sizes[-1] == cell.run.sizes[-1] else {}
            _score_group(context, cell, scorer, tokenizers, is_nested, load_mix(), known)
        for metric in missing:
            tables[metric.name] = scorer.tables_of(metric)
            context.cache.put(entries[metric.name], as_files(tables[metric.name]))
    return [tables[metric.name] for metric in metrics]


def _cache_entries(cell: Cell, trained: TrainedRun, metrics: list[Metric]) -> dict[str, str | None]:
    """By metric. None for one whose work cannot be named."""
    models = [hashlib.sha256(content).hexdigest() for content in trained.model_files.values()]
    inputs = cell.run.sizes, models, trained.tables["mixes"].to_pydict(), cell.evaluation
    source_keys = [
        {name: counts.key for name, counts in sources.items()} for sources in cell.tallies.values()
    ]
    entries: dict[str, str | None] = {}
    for metric in metrics:
        sources = source_keys if metric.wants(["source_counts"]) else None
        entries[metric.name] = metric.key and cell.entry("scores", inputs, metric.key, sources)
    return entries


def _groups_of_sizes(run: Run) -> list[tuple[list[int], bool]]:
    """The sizes that share an encoding, and whether they are the run's nested ones."""
    nested_sizes = []
    if run.encoded_once:
        nested_sizes = [size for size in run.sizes if size >= run.first_size]
    groups = [([size], False) for size in run.sizes if size not in nested_sizes]
    if nested_sizes:
        groups.append((nested_sizes, True))
    return groups


def _score_group(
    context: TaskContext,
    cell: Cell,
    scorer: Scorer,
    tokenizers: dict[int, Tokenizer],
    is_nested: bool,
    loaded: LoadedMix,
    known: Histograms,
) -> None:
    """`known` are the largest tokenizer's histograms of some of the mix's sources."""
    largest = tokenizers[max(tokenizers)]
    mix = loaded.corpus
    if largest.splitting != mix.splitting:
        mix = mix.resplit(largest.pretokenizer)
    stage = cell.run.splittings.index(mix.splitting)
    has_whole_sources = cell.budget is None and cell.min_count(stage) == 1
    shares = {row["source"]: row["share"] for row in loaded.rows}
    unrepeated = unrepeated_text(context, cell, mix)
    facts = TrainingFacts(largest, is_nested, mix, shares, unrepeated, has_whole_sources)
    count = functools.partial(count_sources, context, cell.tallies[mix.splitting])
    if has_whole_sources:
        count = functools.partial(count, in_memory=mix.sources, known=known)
    scorer.score(tokenizers, count, facts)


def count_sources(
    context: TaskContext,
    sources: Mapping[str, SourceCounts],
    tokenizer: Tokenizer,
    in_memory: Mapping[str, Corpus] = {},
    known: Mapping[str, np.ndarray] = {},
) -> SourceUsage | None:
    """A source that is not in memory is read a few words at a time, since it may not fit."""
    if not sources:
        return None
    histograms = np.zeros((len(sources), tokenizer.vocab_size), np.int64)
    for histogram, (name, counts) in zip(histograms, sources.items(), strict=True):
        if name in known:
            histogram += known[name]
            continue
        if name in in_memory:
            histogram += tokenizer.count_words(in_memory[name].words)
            continue
        groups_at_once = max(GROUPS * _WORDS_AT_ONCE // counts.words, 1)
        for words in read_groups(counts.path(context.cache), groups_at_once):
            histogram += tokenizer.count_words(words)
    sizes = np.array([counts.size for counts in sources.values()])
    return SourceUsage(list(sources), sizes, histograms)


class BaselineTask(NamedTuple):
    name: str
    tokenizer: AnyTokenizer
    sources: dict[str, SourceCounts]  # those that can be split as it splits
    evaluation: str  # its name in the cache
    metrics: list[str]


def score_baseline(context: TaskContext, task: BaselineTask) -> list[Tables]:
    metrics = [Metric.named(name) for name in task.metrics]
    scorer = Scorer(metrics, stored_evaluation(context.cache, task.evaluation), task.name)
    count = functools.partial(count_sources, context, task.sources)
    scorer.score({task.tokenizer.vocab_size: task.tokenizer}, count)
    return [scorer.tables_of(metric) for metric in metrics]
