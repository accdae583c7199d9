"""Expands a config's mixes and sweep into training runs."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from bpetools import limits
from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError
from bpetools.model.families import OWN
from bpetools.plugins.components import Component
from bpetools.pretokenize.pretokenizer import Pretokenizer, is_name
from bpetools.study.config import base_runs
from bpetools.study.config.exclude import Exclusions
from bpetools.study.config.load import Study
from bpetools.study.config.sections import Config, Mix
from bpetools.study.config.sweep import Sweep, option_keys
from bpetools.text.quantities import written_bytes
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import Algorithm
from bpetools.training.feasibility import check_feasible
from bpetools.training.options import SCALARS

NATURAL = "natural"

_NAMED_BY_VALUE = ("base", "pretokenizer", "digits", "algorithm", "segmenter", "alphabet")


class Run(NamedTuple):
    """One mix with one value of each key of the sweep, at all the vocabulary sizes."""

    name: str
    mix: str
    settings: dict[str, Any]  # by the keys of [sweep]; None where one does not apply
    sizes: list[int]
    pretokenizer: Pretokenizer
    recipe_run: str  # its name without the seed
    base: Tokenizer | None = None  # the tokenizer to adapt, with the run's pre-tokenizer

    def tokenizer_name(self, size: int) -> str:
        return f"{self.name}-{size}"

    def recipe(self, size: int) -> str:
        """The name of one of its tokenizers without the seed."""
        return f"{self.recipe_run}-{size}"

    @property
    def budget(self) -> int | None:
        """The bytes that its sources are sampled to. Without one, they are reweighted."""
        return self.settings["budget"]

    @property
    def first_size(self) -> int:
        """The smallest size that is trained. Any smaller size is pruned from the base."""
        return self.base.vocab_size - self.settings["prune"] if self.base else 0

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.settings["alphabet"], end_of_word=self.settings["end_of_word"])

    @property
    def algorithm(self) -> Algorithm:
        return Algorithm.named(self.settings["algorithm"])

    @property
    def options(self) -> dict[str, Any]:
        return {key: self.settings[key] for key in self.algorithm.options}

    @property
    def nested(self) -> bool:
        return self.algorithm.is_nested(self.options)

    @property
    def segmenter(self) -> str | None:
        return self.settings["segmenter"]

    @property
    def encoded_once(self) -> bool:
        """Whether the token counts of its smaller sizes can be derived from its largest size's."""
        return self.nested and self.segmenter not in ("longest", "fewest")

    @property
    def splittings(self) -> list[Pretokenizer]:
        """Each pre-tokenizer that its sources must be counted with."""
        return [self.pretokenizer, *map(self.pretokenizer.with_pattern, self.algorithm.resplits)]

    @property
    def plugins(self) -> list[Component]:
        plugins: list[Component] = list(self.algorithm.plugins)
        for splitting in self.splittings:
            plugins += splitting.plugins
        return plugins


def mixes_of(config: Config) -> dict[str, Mix]:
    return config.mixes or {NATURAL: Mix()}


def plan_runs(study: Study) -> list[Run]:
    if study.config.sweep is None or not study.config.sources:
        return []
    try:
        runs = _runs(study.config, study.config.sweep, study.bases)
    except BpeToolsError as error:
        starts_with_key = re.split(r"[:\[]", str(error))[0] in Sweep.model_fields
        separator = "." if starts_with_key else ": "
        raise BpeToolsError(f"{study.name}: sweep{separator}{error}") from error
    _check_names(study, runs)
    return runs


def _runs(config: Config, sweep: Sweep, bases: Mapping[str, Tokenizer]) -> list[Run]:
    mixes = mixes_of(config)
    axes = _axes(sweep, list(bases))
    requested_sizes = sweep.vocab_size or sweep.add or []
    grid_size = len(mixes) * len(requested_sizes) * math.prod(map(len, axes.values()))
    if grid_size > limits.GRID_SIZE:
        raise BpeToolsError(
            f"the grid has {grid_size:,} tokenizers, more than the limit of {limits.GRID_SIZE:,}; "
            "split it into several studies"
        )

    @functools.cache
    def starting_tokenizer(base: str, pattern: str | None, digits: str | None) -> Tokenizer:
        return base_runs.starting_tokenizer(bases[base], sweep, pattern, digits)

    exclusions = Exclusions(sweep.exclude or ())
    size_key = "vocab_size" if sweep.vocab_size else "add"
    runs: dict[tuple[Any, ...], Run] = {}
    for mix, *values in itertools.product(mixes, *axes.values()):
        point = dict(zip(axes, values, strict=True))
        settings, labels = _settings_and_labels(point, axes, mixes[mix])
        applied = settings | {"mix": mix, "segmenter": settings["segmenter"] or OWN}
        kept = [
            size for size in requested_sizes if not exclusions.excludes(applied | {size_key: size})
        ]
        if not kept:
            continue
        seed_label = labels.pop("seed", None)
        recipe_run = "-".join([mix, *labels.values()])
        name = f"{recipe_run}-{seed_label}" if seed_label else recipe_run
        pattern, digits = settings["pretokenizer"], settings["digits"]
        start = None
        if bases:
            start = starting_tokenizer(settings["base"], pattern, digits)
            settings |= base_runs.inherited_settings(start, settings)
            sizes = base_runs.vocab_sizes(
                bases[settings["base"]], start, sweep.model_copy(update={size_key: kept}), settings
            )
            splitting = start.splitting
        else:
            splitting = Pretokenizer.of(
                pattern, digits, settings["normalizer"], sweep.special_tokens
            )
            sizes = sorted(kept)
            if sizes[0] < 256 + len(sweep.special_tokens):
                raise BpeToolsError(f"vocab_size: {sizes[0]} leaves no room for the special tokens")
        run = Run(name, mix, settings, sizes, splitting, recipe_run, start)
        # Points that differ only in a setting that does not apply to them are the same run.
        runs.setdefault((mix, *settings.values()), run)
    exclusions.check_all_matched()
    if not runs:
        raise BpeToolsError("exclude: it leaves out every tokenizer")
    for run in runs.values():
        _check_feasible(run)
    return list(runs.values())


def _check_feasible(run: Run) -> None:
    """Only built-in algorithms are checked, because a plug-in's options may mean anything."""
    trained_sizes = [size for size in run.sizes if size >= run.first_size]
    if run.algorithm.origin or not trained_sizes:
        return
    try:
        check_feasible(
            run.algorithm.name,
            run.options,
            run.pretokenizer,
            run.alphabet,
            trained_sizes[0],
            run.segmenter,
            extends=run.base is not None,
        )
    except BpeToolsError as error:
        raise BpeToolsError(f"{run.name}: {error}") from error


def _axes(sweep: Sweep, bases: list[str]) -> dict[str, list[Any]]:
    """The values of each key of the grid, in the order that the keys have in a run's name."""
    used_options = {key for name in sweep.algorithm for key in Algorithm.named(name).options}
    unused_options = set(option_keys()) - used_options
    handled_apart = {"base", "prune", "add", "vocab_size", "special_tokens", "exclude"}
    axes = sweep.model_dump(exclude=unused_options | handled_apart)
    axes["end_of_word"] = axes.pop("end_of_word")  # it comes last in a name
    if bases:
        axes = {"base": bases, "prune": sweep.prune or [0], **axes}
    return {key: values or [None] for key, values in axes.items()}


def _settings_and_labels(
    point: dict[str, Any], axes: dict[str, list[Any]], mix: Mix
) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings that apply to a point of the grid, and the parts of its name by key."""
    options = Algorithm.named(point["algorithm"]).options
    unused = set(option_keys()).intersection(axes) - set(options)
    settings = point | dict.fromkeys(unused)
    for key, option in options.items():
        if settings[key] is None and type(option.default) in SCALARS:
            settings[key] = option.default
    settings["budget"] = settings["budget"] or mix.budget
    if settings["budget"] is None and "seed" not in options:  # nothing in this run is random
        settings["seed"] = axes["seed"][0]
        unused.add("seed")
    varied = [key for key in axes if len(axes[key]) > 1 and key not in unused]
    return settings, {key: _label(key, settings[key], axes[key]) for key in varied}


def _label(key: str, value: Any, values: list[Any]) -> str:
    if key == "pretokenizer" and not is_name(value):
        return f"regex{values.index(value) + 1}"
    if key in _NAMED_BY_VALUE:
        return str(value)
    if key == "budget":
        return f"budget={written_bytes(value)}"
    return f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"


def _check_names(study: Study, runs: list[Run]) -> None:
    """No two baselines, tokenizers or recipes may have the same name."""
    names = list({*study.config.evaluate.baselines, *study.bases})
    names += [run.tokenizer_name(size) for run in runs for size in run.sizes]
    seeded = [run for run in runs if run.name != run.recipe_run]
    names += dict.fromkeys(run.recipe(size) for run in seeded for size in run.sizes)
    for name, times in Counter(names).items():
        if times > 1:
            raise BpeToolsError(
                f'{study.name}: two tokenizers would be called "{name}": rename a mix or a baseline'
            )
