"""A config's `[sweep]`, whose keys include the options of every algorithm that is loaded."""

from collections import defaultdict
from typing import Annotated, Any, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from bpetools import limits
from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError
from bpetools.metrics.core.columns import KEYS
from bpetools.metrics.core.metric import Metric
from bpetools.model.families import SEGMENTER_NAMES
from bpetools.pretokenize.patterns import DEFAULT_PATTERN, DIGIT_POLICIES
from bpetools.pretokenize.pretokenizer import Pretokenizer, normalizers_named
from bpetools.study.config import validation as checks
from bpetools.study.config.tokenizers import Base, PatternName
from bpetools.study.config.validation import Axis, Count, Positive, checked_by, collected, one_of
from bpetools.training.algorithms import Algorithm
from bpetools.training.learner import TIE_BREAKS
from bpetools.training.options import MERGING, SCALARS

Digits = Annotated[str, one_of("digit policy", DIGIT_POLICIES)]
Marker = Annotated[str, checked_by(lambda marker: Alphabet(end_of_word=marker))]
Specials = Annotated[list[str], checked_by(lambda tokens: Pretokenizer.of(special_tokens=tokens))]
AlgorithmName = Annotated[str, checked_by(Algorithm.named)]
SegmenterName = Annotated[str, one_of("segmenter", SEGMENTER_NAMES)]
NormalizerName = Annotated[str, checked_by(normalizers_named)]
AlphabetName = Annotated[str, checked_by(Alphabet)]
TieBreak = Annotated[str, one_of("tie_break", TIE_BREAKS)]
VocabSize = Annotated[Count, Field(ge=256, le=limits.VOCAB_SIZE)]

# With a base, these settings default to the base's.
_DEFAULTS_WITHOUT_BASE = {
    "pretokenizer": DEFAULT_PATTERN,
    "digits": "pattern",
    "normalizer": "none",
    "alphabet": "bytes",
}


class Sweep(checks.Section):
    base: Annotated[list[Base], *Axis] | None = None
    prune: Annotated[list[Count], *Axis] | None = None
    add: Annotated[list[Count], *Axis] | None = None
    vocab_size: Annotated[list[VocabSize], *Axis] | None = Field(None, validate_default=True)
    pretokenizer: Annotated[list[PatternName], *Axis] | None = None
    digits: Annotated[list[Digits], *Axis] | None = None
    algorithm: Annotated[list[AlgorithmName], *Axis] = ["bpe"]
    segmenter: Annotated[list[SegmenterName], *Axis] | None = None
    budget: Annotated[list[checks.Size], *Axis] | None = None
    seed: Annotated[list[Count], *Axis] = [0]
    normalizer: Annotated[list[NormalizerName], *Axis] | None = None
    alphabet: Annotated[list[AlphabetName], *Axis] | None = None
    min_frequency: Annotated[list[Count], *Axis] | None = None
    tie_break: Annotated[list[TieBreak], *Axis] | None = None
    min_count: Annotated[list[Positive], *Axis] = [1]
    max_token_length: Annotated[list[Positive], *Axis] | None = None
    end_of_word: Annotated[list[Marker], *Axis] | None = None
    special_tokens: Annotated[Specials, BeforeValidator(checks.as_list)] = []
    exclude: Annotated[list[dict[str, Any]], BeforeValidator(checks.as_list)] | None = None

    @field_validator("prune", "add")
    @classmethod
    @collected
    def _check_has_base(cls, counts: list[int], info: ValidationInfo) -> list[int]:
        if "base" not in checks.context_of(info).section("sweep"):
            raise BpeToolsError("it needs a tokenizer to start from: set sweep.base")
        return counts

    @field_validator("vocab_size")
    @classmethod
    @collected
    def _check_size_or_add(cls, sizes: list[int] | None, info: ValidationInfo) -> list[int] | None:
        written = checks.context_of(info).section("sweep")
        if sizes and "add" in written:
            raise BpeToolsError("give this or add, not both")
        if not sizes and "add" not in written:
            alternative = ", or else add" if "base" in written else ""
            raise BpeToolsError(f"this key is required{alternative}")
        return sizes

    @field_validator("algorithm")
    @classmethod
    @collected
    def _check_algorithms(cls, names: list[str], info: ValidationInfo) -> list[str]:
        word_lists = checks.context_of(info).entries_with("sources", "wordfreq")
        for algorithm in map(Algorithm.named, names):
            if "base" in checks.context_of(info).section("sweep"):
                algorithm.check_extends()
            if algorithm.needs_development:
                checks.need_parallel(info, algorithm.name)
            if algorithm.resplits and word_lists:
                raise BpeToolsError(
                    f"{algorithm.name} needs running text, but {word_lists[0]} is a list of words"
                )
            reserved = [option for option in algorithm.options if _is_reserved(option)]
            if reserved:
                raise BpeToolsError(
                    f"rename the option {reserved[0]} of {algorithm.name}: a study uses that name"
                )
        return names

    @field_validator("seed")
    @classmethod
    @collected
    def _check_seeds_matter(cls, seeds: list[int], info: ValidationInfo) -> list[int]:
        context = checks.context_of(info)
        sampled = context.entries_with("mixes", "budget") or "budget" in context.section("sweep")
        if len(seeds) > 1 and not (sampled or _algorithms_taking_key(info)):
            raise BpeToolsError("seeds only change a mix that is sampled: give a mix a budget")
        return seeds

    @field_validator("budget")
    @classmethod
    @collected
    def _check_no_mix_budget(cls, budgets: list[int], info: ValidationInfo) -> list[int]:
        mixes = checks.context_of(info).entries_with("mixes", "budget")
        if mixes:
            raise BpeToolsError(f"the mix {mixes[0]} has a budget of its own: remove that, or this")
        return budgets

    @field_validator(*MERGING)
    @classmethod
    def _parse_merging_option(cls, values: list[Any], info: ValidationInfo) -> list[Any]:
        return list(_parse_option(values, info))

    @pydantic.model_validator(mode="after")
    @collected
    def _with_defaults(self) -> Self:
        """Fill in the defaults that the algorithms agree on, so the resolved config has them."""
        if not self.base:
            for key, default in _DEFAULTS_WITHOUT_BASE.items():
                setattr(self, key, getattr(self, key) or [default])
        defaults = defaultdict(list)
        for algorithm in map(Algorithm.named, self.algorithm):
            algorithm.check(key for key in algorithm.options if getattr(self, key) is not None)
            for key, option in algorithm.options.items():
                defaults[key].append(option.default)
        for key, (first, *others) in defaults.items():
            is_unset = getattr(self, key) is None
            if is_unset and type(first) in SCALARS and all(first == other for other in others):
                setattr(self, key, [first])
        return self


def option_keys() -> list[str]:
    """The keys that only some algorithms take. `seed` is not among them: every run has a seed."""
    keys = dict.fromkeys(key for algorithm in Algorithm.all().values() for key in algorithm.options)
    return [key for key in keys if key != "seed" and not _is_reserved(key)]


def sweep_with_options() -> type[Sweep]:
    """`Sweep`, with a further key for each option of the algorithms that are loaded."""
    option_type = Annotated[list[Any], AfterValidator(_parse_option), *Axis] | None
    added: Any = {
        key: (option_type, None) for key in option_keys() if key not in Sweep.model_fields
    }
    return pydantic.create_model("Sweep", __base__=Sweep, **added)


def _is_reserved(option: str) -> bool:
    """Whether a plug-in's option has the name of another key or column."""
    built_in = Algorithm.built_in().values()
    if option == "seed" or any(option in algorithm.options for algorithm in built_in):
        return False
    columns = [*KEYS.names, *Metric.named("tokenizers").table.schema.names]
    return option in (*Sweep.model_fields, *columns) or hasattr(Sweep, option) or option[0] == "_"


def _algorithms_taking_key(info: ValidationInfo) -> list[Algorithm]:
    """The config's algorithms that take the key being validated.

    If `sweep.algorithm` is itself invalid, all algorithms are considered.
    """
    algorithms = map(Algorithm.named, info.data.get("algorithm", Algorithm.all()))
    return [algorithm for algorithm in algorithms if info.field_name in algorithm.options]


@collected
def _parse_option(values: list[Any], info: ValidationInfo) -> list[Any]:
    key = str(info.field_name)
    algorithms = _algorithms_taking_key(info)
    if not algorithms:
        others = (name for name, algorithm in Algorithm.all().items() if key in algorithm.options)
        raise BpeToolsError(f"only the algorithm {' or '.join(others)} uses it")
    for algorithm in algorithms:
        values = [algorithm.options[key].parse(value) for value in values]
    return values
