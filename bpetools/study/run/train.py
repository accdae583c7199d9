"""A run's tokenizers: trained in as few goes as its algorithm allows, or found in the cache."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bpetools.corpus.corpus import Corpus, mix_by
from bpetools.errors import BpeToolsError
from bpetools.metrics.core.texts import Evaluation
from bpetools.notices import holding
from bpetools.screening.development import Development
from bpetools.study.config.plan import Run
from bpetools.study.execution.cache import WorkCache
from bpetools.study.inputs.stored_evaluation import stored_evaluation
from bpetools.study.results.schema import table_of
from bpetools.study.run.cached_tables import Tables, as_files, tables_in
from bpetools.study.run.cells import Cell, LoadedMix
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.bpe import Histograms, bpe, keeping_source_histograms
from bpetools.training.extend import FLOOR, mark_split_warning, shares_split_at_marks
from bpetools.training.job import size_wanted
from bpetools.training.options import DEVELOPMENT
from bpetools.training.prune import prune, pruned_sizes


class TrainedRun(NamedTuple):
    tokenizers: dict[int, Tokenizer]  # by size; empty if the run came from the cache
    model_files: dict[int, bytes]  # as the results will hold them
    tables: Tables  # its mix, and any warnings
    source_histograms: Histograms  # of its largest size, for the sources whose training gave them

    def take_tokenizers(self, sizes: Sequence[int]) -> dict[int, Tokenizer]:
        """These sizes, of which all but the last are its first merges. The run lets go of them."""
        if sizes[-1] in self.tokenizers:
            return {size: self.tokenizers.pop(size) for size in sizes}
        largest = Tokenizer.from_json(self.model_files[sizes[-1]])
        return {size: largest.truncate(size) for size in sizes[:-1]} | {sizes[-1]: largest}


def train_cell(cache: WorkCache, cell: Cell, load_mix: Callable[[], LoadedMix]) -> TrainedRun:
    run = cell.run
    source_sizes = [source.size for source in cell.sources.values()]
    entry = cell.entry("scores", run.sizes, run.segmenter, source_sizes)
    if files := cache.get(entry):
        model_files = {size: files[f"{size}.json"] for size in run.sizes}
        return TrainedRun({}, model_files, tables_in(files), {})
    trainer = _Trainer(cache, cell, load_mix().corpus)
    with keeping_source_histograms() as histograms:
        tokenizers = trainer.tokenizers()
    if run.algorithm.function is not bpe or not run.nested or run.segmenter:
        histograms = {}  # they may be of another tokenizer than the run's largest
    tables = {"mixes": table_of("mixes", load_mix().rows)}
    if run.base and run.sizes[-1] > run.first_size:
        largest = tokenizers[run.sizes[-1]]
        shares = shares_split_at_marks(largest, trainer.mix)
        if message := mark_split_warning(largest, shares):
            row = {"kind": FLOOR, "message": f"in {run.name}, {message}", "sources": list(shares)}
            tables["warnings"] = table_of("warnings", [row])
    if run.segmenter:
        with _named(run):
            for size, tokenizer in tokenizers.items():
                tokenizers[size] = tokenizer.with_segmenter(run.segmenter)
    model_files = {size: tokenizers[size].to_json().encode() for size in run.sizes}
    files = {f"{size}.json": content for size, content in model_files.items()}
    cache.put(entry, files | as_files(tables))
    return TrainedRun(tokenizers, model_files, tables, histograms)


def train_run(run: Run, mix: Corpus, sizes: list[int], evaluation: Evaluation) -> list[Tokenizer]:
    """At ascending sizes that are all pruned, or none, and with the algorithm's own segmenter."""
    options = run.options
    base = run.base
    if run.algorithm.needs_development:
        lines = {name: text.batch.documents() for name, text in evaluation.development.items()}
        options[DEVELOPMENT] = Development(lines, evaluation.development_languages)
    with _named(run), holding():  # the guards find the same in the tables
        if not base:
            size_wanted(mix, sizes[0], None)
        elif sizes[0] < run.first_size:
            return pruned_sizes(base, mix, sizes)
        elif run.first_size < base.vocab_size:
            base = prune(base, mix, run.first_size)
        return run.algorithm.train_all(mix, sizes, options, base)


@contextlib.contextmanager
def _named(run: Run) -> Iterator[None]:
    try:
        yield
    except BpeToolsError as error:
        raise BpeToolsError(f"{run.name}: {error}") from error


class _Trainer(NamedTuple):
    cache: WorkCache
    cell: Cell
    mix: Corpus

    def tokenizers(self) -> dict[int, Tokenizer]:
        run = self.cell.run
        pruned = [size for size in run.sizes if size < run.first_size]
        trained = run.sizes[len(pruned) :]
        if trained and run.nested:
            return self._each(pruned) | self._nested(trained)
        return self._each(pruned) | self._each(trained)

    def _each(self, sizes: list[int]) -> dict[int, Tokenizer]:
        tokenizers = {size: cached for size in sizes if (cached := self._cached(size))}
        if lacking := [size for size in sizes if size not in tokenizers]:
            for size, tokenizer in zip(lacking, self._train(lacking), strict=True):
                self._keep(size, tokenizer)
                tokenizers[size] = tokenizer
        return tokenizers

    def _nested(self, sizes: list[int]) -> dict[int, Tokenizer]:
        """They are cut from any larger tokenizer in the cache."""
        run = self.cell.run
        largest = self._cached("nested")
        if not largest or (largest.vocab_size < sizes[-1] and "exhausted" not in largest.training):
            (largest,) = self._train(sizes[-1:])
            self._keep("nested", largest)
        with run.algorithm.reporting_failures(" to give nested sizes"), _named(run):
            largest.sizes.check(sizes[0], undoing=True)
            return {size: largest.truncate(size) for size in sizes}

    def _train(self, sizes: list[int]) -> list[Tokenizer]:
        evaluation = stored_evaluation(self.cache, self.cell.evaluation)
        mix = self.mix
        if self.cell.ignores_shares:  # so that its record is the same, whichever mix comes first
            mix = mix_by(mix.sources, dict.fromkeys(mix.sources, 1), 1)
        return train_run(self.cell.run, mix, sizes, evaluation)

    def _cached(self, name: int | str) -> Tokenizer | None:
        files = self.cache.get(self.cell.model_entry(name))
        return Tokenizer.from_json(files["model"]) if files else None

    def _keep(self, name: int | str, tokenizer: Tokenizer) -> None:
        entry = self.cell.model_entry(name)
        self.cache.put(entry, {"model": tokenizer.to_json().encode()})
