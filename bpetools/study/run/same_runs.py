"""Runs that give the same tokenizers. They are trained once where that is known beforehand."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bpetools.study.run.assemble import RunOutput
from bpetools.study.run.cells import Cell

_REPLICATE_KEYS = ("seed", "budget")  # runs that differ only in these belong together


def by_need_to_train(cells: Sequence[Cell]) -> tuple[list[Cell], list[Cell]]:
    """The cells that train a model, and those that can wait to find theirs in the cache."""
    keys = set()
    trainers, followers = [], []
    for cell in cells:
        if cell.model_key is not None and cell.model_key in keys:
            followers.append(cell)
        else:
            trainers.append(cell)
        keys.add(cell.model_key)
    return trainers, followers


def same_runs(cells: Sequence[Cell], outputs: Sequence[RunOutput]) -> dict[str, dict[str, Any]]:
    """The manifest's `same_runs`: each run, without its seed, that only repeats an earlier one.

    It must do so at every size, seed and budget, so that leaving it out breaks no mean or curve.
    """
    families = defaultdict(list)
    for cell, output in zip(cells, outputs, strict=True):
        families[tuple(_settings(cell).items())].append((cell, output))
    originals: dict[tuple[Any, ...], list[Cell]] = {}
    repeats = {}
    for family in families.values():
        models = tuple(
            (cell.budget, cell.run.settings["seed"], size, _fingerprint(model_file))
            for cell, output in family
            for size, model_file in output.model_files.items()
        )
        own_cells = [cell for cell, _ in family]
        original_cells = originals.setdefault(models, own_cells)
        if original_cells is not own_cells:
            for cell, original in zip(own_cells, original_cells, strict=True):
                repeats[cell.run.recipe_run] = _record(cell, original)
    return repeats


def _settings(cell: Cell) -> dict[str, Any]:
    settings = {"mix": cell.run.mix, **cell.run.settings}
    return {key: value for key, value in settings.items() if key not in _REPLICATE_KEYS}


def _fingerprint(model_file: bytes) -> str:
    """Of all that decides how a model encodes, which its record of training does not."""
    lines = model_file.split(b"\n")  # a model file has one key on each line
    kept = [line for line in lines if not line.startswith((b'"training":', b'"counts":'))]
    return hashlib.sha256(b"".join(kept)).hexdigest()


def _record(cell: Cell, original: Cell) -> dict[str, Any]:
    settings, original_settings = _settings(cell), _settings(original)
    differs_in = [key for key in settings if settings[key] != original_settings[key]]
    trained_once = cell.model_key is not None and cell.model_key == original.model_key
    return {
        "same_as": original.run.recipe_run,
        "differs_in": ["algorithm"] if "algorithm" in differs_in else differs_in,
        "trained_once": trained_once,
        "ignores_shares": trained_once and cell.key != original.key,
    }
