"""The table `optimality`: each tokenizer's tokens on its training text, against the lower bound.

Training `convex` proves the bound on the way. So every run has a *twin*: a `convex` run on the same
mix. Runs with the same twin share one solve, and a `convex` run finds its tokenizer in the cache.
"""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.metrics.core.columns import Row
from bpetools.study.config.sweep import option_keys
from bpetools.study.execution.runner import Runner, TaskContext
from bpetools.study.results.schema import table_of
from bpetools.study.run.cached_tables import Tables, as_files, tables_in
from bpetools.study.run.cells import Cell, LoadedMix, check_memory, load_mix
from bpetools.study.run.count import training_key
from bpetools.study.run.train import TrainedRun, train_cell
from bpetools.threads import using_threads
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.convex.convex import LOWER_BOUND
from bpetools.training.convex.gaps import comparable_size, tokens_on
from bpetools.training.convex.priced_words import MAX_LONG_SHARE, long_share, long_words_note

_WARNING_KIND = "lower bound"


class Solved(NamedTuple):
    bound: float | None  # None if too much of the text is in long pieces
    note: str | None  # about those pieces


def _twin(cell: Cell, size: int) -> Cell:
    """The cell that proves the bound for one of a run's sizes."""
    run = cell.run
    if run.base:  # it may spend IDs that it saves on single bytes on longer tokens
        size += max(comparable_size(run.base, run.pretokenizer) - run.base.vocab_size, 0)
    settings = run.settings | dict.fromkeys([*option_keys(), "segmenter", "end_of_word"])
    settings |= {"algorithm": "convex", "alphabet": "bytes"}
    twin = run._replace(settings=settings, sizes=[size], base=None)
    sources = {
        name: source._replace(counts=source.counts[:1], whole=source.whole[:1])
        for name, source in cell.sources.items()
    }
    key = training_key(twin, sources, cell.evaluation)
    return cell._replace(run=twin, sources=sources, tallies={}, key=key, ignores_shares=False)


def _solve(context: TaskContext, twin: Cell) -> Solved:
    check_memory(context, twin)
    (size,) = twin.run.sizes
    entry = twin.entry("scores", "bound", size)
    if files := context.cache.get(entry):
        return Solved(*json.loads(files["solved"]))
    mix = load_mix(context, twin)
    share = long_share(mix.corpus.words)
    bound = None
    if share <= MAX_LONG_SHARE:
        with using_threads(context.threads):
            trained = train_cell(context.cache, twin, lambda: mix)
        bound = trained.take_tokenizers([size])[size].training[LOWER_BOUND]
    solved = Solved(bound, long_words_note(share))
    context.cache.put(entry, {"solved": json.dumps(solved).encode()})
    return solved


def with_bounds(runner: Runner, cells: Sequence[Cell]) -> tuple[list[Cell], list[Row]]:
    """The cells with the bound for each of their sizes, and any warnings about the bounds.

    An algorithm that splits the text again, such as SuperBPE, is not held by them and gets none.
    """
    twins: dict[tuple[str, int], Cell] = {}
    twin_names: list[dict[int, tuple[str, int]]] = []  # for each cell, by its sizes
    for cell in cells:
        twin_names.append({})
        for size in [] if cell.run.algorithm.resplits else cell.run.sizes:
            twin = _twin(cell, size)
            name = twin_names[-1][size] = twin.key or cell.run.name, twin.run.sizes[0]
            twins.setdefault(name, twin)
    solutions = dict(zip(twins, runner.map("Bounding", _solve, list(twins.values())), strict=True))
    bounded = [
        cell._replace(bounds={size: solutions[name].bound for size, name in names.items()})
        for cell, names in zip(cells, twin_names, strict=True)
    ]
    notes = {
        (twins[name].run.mix, twins[name].run.pretokenizer.name, solved.note): None
        for name, solved in solutions.items()
        if solved.note
    }
    warnings = [
        {"mix": mix, "kind": _WARNING_KIND, "message": f"in {mix} under {pattern:.60}, {note}"}
        for mix, pattern, note in notes
    ]
    return bounded, warnings


def optimality_tables(
    context: TaskContext, cell: Cell, trained: TrainedRun, load_mix: Callable[[], LoadedMix]
) -> Tables:
    assert cell.bounds is not None
    entry = cell.entry("scores", "optimality", cell.run.sizes, cell.run.segmenter, cell.bounds)
    if files := context.cache.get(entry):
        return tables_in(files)
    rows = []
    problems = []
    for size, model_file in trained.model_files.items():
        tokenizer = Tokenizer.from_json(model_file)
        row: Row = {"vocab_size": size}
        try:
            row |= _figures(tokenizer, load_mix().corpus, cell.bounds.get(size))
        except BpeToolsError as error:
            problems.append(f"{cell.run.name} has no gap: {error}")
        rows.append(row)
    warnings = [{"kind": _WARNING_KIND, "message": message} for message in problems[:1]]
    tables = {
        "optimality": table_of("optimality", rows),
        "warnings": table_of("warnings", warnings),
    }
    context.cache.put(entry, as_files(tables))
    return tables


def _figures(tokenizer: Tokenizer, mix: Corpus, bound: float | None) -> Row:
    if tokenizer.splitting != mix.splitting:
        mix = mix.resplit(tokenizer.pretokenizer)
    tokens = tokens_on(tokenizer, mix)
    gap = None if bound is None else tokens / bound - 1
    return {"training_tokens": tokens, "lower_bound": bound, "gap": gap}
