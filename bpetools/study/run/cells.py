"""A cell of a study's grid: one run, the counts that it needs, and the mix that they make."""

from dataclasses import replace
from typing import Any, NamedTuple

from bpetools.corpus.corpus import Corpus, load_counts, mix_by
from bpetools.corpus.disk_counts import check_fits
from bpetools.corpus.samples import Sample, sample_words
from bpetools.corpus.shares import multipliers
from bpetools.errors import BpeToolsError
from bpetools.metrics.core.columns import Row
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.study.config.plan import Run
from bpetools.study.execution.cache import key_of
from bpetools.study.execution.runner import TaskContext
from bpetools.study.inputs.source_counts import SourceCounts


class MixSource(NamedTuple):
    """One source of a run's mix."""

    counts: list[SourceCounts]  # for each of the run's `splittings`
    share: float  # of the bytes
    size: int  # of the whole source
    draw: Sample | None  # if words are to be drawn from the counts
    whole: list[SourceCounts]  # of the whole source, where `counts` are of a sample


class Cell(NamedTuple):
    run: Run
    sources: dict[str, MixSource]
    tallies: dict[Pretokenizer, dict[str, SourceCounts]]  # of all the study's sources, whole
    evaluation: str  # its name in the cache
    metrics: list[str]
    key: str | None  # names what the merges depend on, apart from the size; see `WorkCache`
    ignores_shares: bool = False  # its training gives the same model for any shares of its sources
    key_without_shares: str | None = None
    bounds: dict[int, float | None] | None = None  # by size, if the study asks for lower bounds

    @property
    def budget(self) -> int | None:
        return self.run.budget

    @property
    def model_key(self) -> str | None:
        """Cells with the same one train the same model."""
        return self.key_without_shares if self.ignores_shares else self.key

    def model_entry(self, name: int | str) -> str | None:
        return self.model_key and f"tokenizers/{key_of(self.model_key, name)}"

    def entry(self, folder: str, *parts: Any) -> str | None:
        return self.key and f"{folder}/{key_of(self.key, *parts)}"

    def min_count(self, stage: int) -> int:
        """It is for words only: under a resplit, nearly every piece may be rare."""
        return 1 if stage else self.run.settings["min_count"]


def _load(context: TaskContext, cell: Cell, source: MixSource, stage: int) -> Corpus:
    path = source.counts[stage].path(context.cache)
    corpus = load_counts(path, cell.run.alphabet, cell.run.splittings[stage], cell.min_count(stage))
    if source.draw and len(corpus):
        corpus = replace(corpus, words=sample_words(corpus.words, *source.draw))
    return corpus


def check_memory(context: TaskContext, cell: Cell) -> None:
    """Refuse a run whose words would not fit within the memory limit."""
    if not context.memory_limit:
        return
    run = cell.run
    for stage in range(len(run.splittings)):
        paths = [source.counts[stage].path(context.cache) for source in cell.sources.values()]
        check_fits(
            paths, cell.min_count(stage), context.memory_limit, run.name, run.algorithm.memory
        )


def unrepeated_text(context: TaskContext, cell: Cell, mix: Corpus) -> Corpus | None:
    """The text of a sampled mix with each repeated source taken once; None if none is repeated."""
    stage = cell.run.splittings.index(mix.splitting)
    whole_sources = {
        name: _load(context, cell, source._replace(counts=source.whole, draw=None), stage)
        for name, source in cell.sources.items()
        if cell.budget is not None and source.share * cell.budget > source.size
    }
    if not whole_sources:
        return None
    return mix_by({**mix.sources, **whole_sources}, dict.fromkeys(mix.sources, 1), 1)


class LoadedMix(NamedTuple):
    corpus: Corpus  # with its resplits
    rows: list[Row]  # of the table `mixes`


def load_mix(context: TaskContext, cell: Cell) -> LoadedMix:
    stages = [
        {name: _load(context, cell, source, stage) for name, source in cell.sources.items()}
        for stage in range(len(cell.run.splittings))
    ]
    sources = {
        name: corpus.with_resplits(stage[name] for stage in stages[1:])
        for name, corpus in stages[0].items()
    }
    factors, scale = dict.fromkeys(sources, 1), 1
    if cell.budget is None:
        # Shares are of the text as it was read: dropping rare words does not weight the rest up.
        sizes = {name: corpus.size + corpus.dropped[1] for name, corpus in sources.items()}
        shares = {name: source.share for name, source in cell.sources.items()}
        factors, scale = multipliers(sizes, shares)
    total = sum(factors[name] * corpus.size for name, corpus in sources.items())
    if not total:
        raise BpeToolsError(
            f"{cell.run.name}: no text is left to train on: raise the budget or lower min_count"
        )
    rows = []
    for name, corpus in sources.items():
        planned = cell.sources[name]
        rows.append(
            {
                "source": name,
                "source_bytes": planned.size,
                "target_share": planned.share,
                "share": factors[name] * corpus.size / total,
                "weight": corpus.size / planned.size if cell.budget else factors[name] / scale,
                "dropped_words": corpus.dropped[0],
                "dropped_bytes": corpus.dropped[1],
            }
        )
    resplits = [mix_by(stage, factors, scale) for stage in stages[1:]]
    return LoadedMix(mix_by(sources, factors, scale).with_resplits(resplits), rows)
