"""From a config to the training runs that it needs."""

import itertools
import math
from typing import Any, NamedTuple

from bpetools import limits
from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError
from bpetools.plugins.components import Component
from bpetools.pretokenize.pretokenizer import Pretokenizer, is_name
from bpetools.study.config.loading import Study
from bpetools.study.config.sections import Config, Mix
from bpetools.study.config.sweep import option_keys
from bpetools.text.quantities import written_bytes
from bpetools.training.algorithms import Algorithm
from bpetools.training.options import SCALARS

NATURAL = "natural"

_NAMED_BY_VALUE = ("pretokenizer", "digits", "algorithm", "alphabet")


class Run(NamedTuple):
    """One mix under one value of every other axis, at all the sizes."""

    name: str
    mix: str
    settings: dict[str, Any]  # by the keys of [sweep]; None where one does not apply
    sizes: list[int]
    pretokenizer: Pretokenizer
    family: str  # the name without the seed

    def tokenizer_name(self, size: int) -> str:
        return f"{self.name}-{size}"

    @property
    def budget(self) -> int | None:
        """The bytes that its sources are sampled to. Without one, they are reweighted."""
        return self.settings["budget"]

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
    def splittings(self) -> list[Pretokenizer]:
        """Each way in which its sources must be counted."""
        return [self.pretokenizer, *map(self.pretokenizer.with_pattern, self.algorithm.resplits)]

    @property
    def plugins(self) -> list[Component]:
        return [*self.algorithm.plugins, *(one for way in self.splittings for one in way.plugins)]


def mixes_of(config: Config) -> dict[str, Mix]:
    return config.mixes or {NATURAL: Mix()}


def plan_runs(study: Study) -> list[Run]:
    sweep, mixes = study.config.sweep, mixes_of(study.config)
    if sweep is None or not study.config.sources:
        return []
    algorithms = {name: Algorithm.named(name).options for name in sweep.algorithm}
    optional = set(option_keys())
    taken = {key for options in algorithms.values() for key in options}
    written = sweep.model_dump(exclude=optional - taken | {"vocab_size", "special_tokens"})
    written["end_of_word"] = written.pop("end_of_word")  # it comes last in a name
    axes, sizes = {key: one or [None] for key, one in written.items()}, sorted(sweep.vocab_size)
    cells = len(mixes) * len(sizes) * math.prod(map(len, axes.values()))
    if cells > limits.GRID_SIZE:
        raise BpeToolsError(
            f"{study.name}: sweep: the grid has {cells:,} tokenizers, more than the limit of "
            f"{limits.GRID_SIZE:,}; split it into several studies"
        )
    if sizes[0] < 256 + len(sweep.special_tokens):
        raise BpeToolsError(
            f"{study.name}: sweep.vocab_size: {sizes[0]} leaves no room for the special tokens"
        )
    runs: dict[tuple[Any, ...], Run] = {}
    for mix, *values in itertools.product(mixes, *axes.values()):
        settings = dict(zip(axes, values, strict=True))
        options = algorithms[settings["algorithm"]]
        unused = optional.intersection(axes) - set(options)
        settings |= dict.fromkeys(unused)
        for key, option in options.items():
            if settings[key] is None and type(option.default) in SCALARS:
                settings[key] = option.default
        settings["budget"] = settings["budget"] or mixes[mix].budget
        if settings["budget"] is None and "seed" not in options:
            settings["seed"], unused = axes["seed"][0], unused | {"seed"}
        varied = [key for key in axes if len(axes[key]) > 1 and key not in unused]
        labels = {key: _label(key, settings[key], axes[key]) for key in varied}
        family = "-".join([mix, *(label for key, label in labels.items() if key != "seed")])
        name = f"{family}-{labels['seed']}" if "seed" in labels else family
        steps = settings["pretokenizer"], settings["digits"], settings["normalizer"]
        run = Run(name, mix, settings, sizes, Pretokenizer.of(*steps, sweep.special_tokens), family)
        runs.setdefault((mix, *settings.values()), run)
    _check_names(study, list(runs.values()))
    return list(runs.values())


def _label(key: str, value: Any, values: list[Any]) -> str:
    if key == "pretokenizer" and not is_name(value):
        return f"regex{values.index(value) + 1}"
    if key in _NAMED_BY_VALUE:
        return str(value)
    if key == "budget":
        return f"budget={written_bytes(value)}"
    return f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"


def _check_names(study: Study, runs: list[Run]) -> None:
    seen = set(study.config.evaluate.baselines)
    for name in (run.tokenizer_name(size) for run in runs for size in run.sizes):
        if name in seen:
            raise BpeToolsError(
                f'{study.name}: two tokenizers would be called "{name}": rename a mix or a baseline'
            )
        seen.add(name)
