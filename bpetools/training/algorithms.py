"""The registry of training algorithms, and the checks around every training run."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.corpus.disk_counts import Memory, merging_memory
from bpetools.errors import BpeToolsError
from bpetools.notices import holding, warn
from bpetools.plugins.components import Component, Function
from bpetools.screening.development import development_of
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.job import size_wanted
from bpetools.training.options import BASE, DEVELOPMENT, REQUIRED, Option, options_of

SCREENING = ("unicode_form", "trust")  # the options that say how development lines are screened
SIZE_NOT_REACHED = "size not reached"  # a kind of notice


@dataclass(frozen=True)
class Algorithm(Component):
    """A registered algorithm. `register_algorithm` explains the fields."""

    kind = "algorithm"

    nested: bool | Callable[[Mapping[str, Any]], bool]
    resplits: tuple[str, ...]
    by_merges: bool = True
    at_sizes: Callable[..., Sequence[Tokenizer]] | None = None
    memory: Memory = merging_memory

    @property
    def options(self) -> dict[str, Option]:
        return options_of(self.function)

    @property
    def needs_development(self) -> bool:
        return DEVELOPMENT in inspect.signature(self.function).parameters

    @property
    def extends(self) -> bool:
        return BASE in inspect.signature(self.function).parameters

    def check_extends(self) -> None:
        if not self.extends:
            raise BpeToolsError(f'the algorithm "{self.name}" cannot extend a tokenizer')

    @property
    def plugins(self) -> list["Algorithm"]:
        """The plug-in algorithms that a run may execute. A built-in algorithm has none.

        These are the algorithm itself, and any other plug-in whose name is in its source code. If
        the source is unknown, every plug-in counts.
        """
        if not self.origin:
            return []
        source = self.origin.source
        plugins = [algorithm for algorithm in self.all().values() if algorithm.origin]
        if not source:
            return plugins
        return [plugin for plugin in plugins if plugin is self or plugin.name.encode() in source]

    def is_nested(self, options: Mapping[str, Any]) -> bool:
        """Whether, with these options, each size consists of the first merges of a larger one."""
        with self.reporting_failures():
            return bool(self.nested(options) if callable(self.nested) else self.nested)

    def check(self, option_names: Iterable[str]) -> None:
        """Raise an error if an option is unknown, or if a required option is missing."""
        options = self.options
        names = set(option_names)
        accepted = set(options)
        if self.needs_development:
            accepted |= {DEVELOPMENT, *SCREENING}
        if unknown := names - accepted:
            raise BpeToolsError(f'the algorithm "{self.name}" takes no {min(unknown)}')
        required = {name for name, option in options.items() if option.default is REQUIRED}
        if missing := required - names:
            raise BpeToolsError(f'the algorithm "{self.name}" needs a value for {min(missing)}')

    def size_wanted(
        self, corpus: Corpus, vocab_size: int | str | None, num_merges: int | str | None
    ) -> int:
        if num_merges is not None and not self.by_merges:
            raise BpeToolsError(
                f"{self.name} does not add one token per merge: give vocab_size, not num_merges"
            )
        return size_wanted(corpus, vocab_size, num_merges)

    def train(
        self,
        corpus: Corpus,
        vocab_size: int,
        options: Mapping[str, Any],
        base: Tokenizer | None = None,
    ) -> Tokenizer:
        """Train one tokenizer, or extend `base`, which must split text as the corpus does.

        An option whose value is None gets its default.
        """
        return self.train_all(corpus, [vocab_size], options, base)[0]

    def train_all(
        self,
        corpus: Corpus,
        sizes: Sequence[int],
        options: Mapping[str, Any],
        base: Tokenizer | None = None,
    ) -> list[Tokenizer]:
        """Like `train`, but returns a tokenizer for each size."""
        keywords = self._keywords(corpus, options, base)
        with self.reporting_failures(), holding() as notices:
            if self.at_sizes and len(sizes) > 1:
                tokenizers = list(self.at_sizes(corpus, sizes, **keywords))
            else:
                tokenizers = [self.function(corpus, size, **keywords) for size in sizes]
            for tokenizer, size in zip(tokenizers, sizes, strict=True):
                self._check_trained(tokenizer, corpus, size, base)
        for notice in notices:
            # A plug-in may call `train` itself. Only the final size is worth a warning.
            if notice.kind != SIZE_NOT_REACHED:
                warn(*notice)
        return list(map(self._with_record, tokenizers, sizes))

    def _keywords(
        self, corpus: Corpus, options: Mapping[str, Any], base: Tokenizer | None
    ) -> dict[str, Any]:
        """Check the options, and build the keyword arguments of the algorithm's function."""
        keywords = {name: value for name, value in options.items() if value is not None}
        self.check(keywords)
        for name, option in self.options.items():
            if isinstance(keywords.get(name), str):
                keywords[name] = option.as_number(keywords[name])
        if self.needs_development:
            screening = {name: keywords.pop(name) for name in SCREENING if name in keywords}
            if DEVELOPMENT in keywords:
                lines = keywords[DEVELOPMENT]
                keywords[DEVELOPMENT] = development_of(lines, corpus.sources, **screening)
        if base:
            self.check_extends()
            keywords[BASE] = base
        return keywords

    def _with_record(self, tokenizer: Tokenizer, vocab_size: int) -> Tokenizer:
        """Record the algorithm's name in the tokenizer. Warn if it is smaller than requested."""
        record = tokenizer.training | {"algorithm": self.name}
        reached = tokenizer.vocab_size
        if reached == vocab_size:
            record.pop("exhausted", None)
        else:
            record["exhausted"] = True
            message = f"training stopped at {reached:,} tokens of the {vocab_size:,} asked for"
            min_frequency = record.get("min_frequency")
            if tokenizer.segmenter == "likeliest":
                message += ": it has no more seeds, so lower min_frequency or give it more text"
            elif tokenizer.segmenter == "fewest" and not min_frequency:
                message += ": more tokens would not shorten this text, so give it more text"
            elif min_frequency is not None:
                message += f": no pair is left that occurs {max(min_frequency, 1)} times or more"
            warn("", message, SIZE_NOT_REACHED)
        return Tokenizer(replace(tokenizer._model, training=record))

    def _check_trained(
        self, tokenizer: Any, corpus: Corpus, vocab_size: int, base: Tokenizer | None
    ) -> None:
        """Check what an algorithm returned, so that results never carry a wrong size or pattern."""
        if not isinstance(tokenizer, Tokenizer):
            raise BpeToolsError(f"it must return a Tokenizer, not {type(tokenizer).__name__}")
        if tokenizer.vocab_size > vocab_size:
            raise BpeToolsError(f"it made {tokenizer.vocab_size:,} tokens, not {vocab_size:,}")
        if base and not np.array_equal(tokenizer.merges[: len(base.merges)], base.merges):
            raise BpeToolsError("its tokenizer must go on from its base: use bpetools.extend")
        splitting = (base or corpus).splitting
        if tokenizer.splitting not in [splitting, *map(splitting.with_pattern, self.resplits)]:
            raise BpeToolsError(
                "its tokenizer must split text as the corpus does, or as one of its resplits: "
                "train on the corpus, or use Tokenizer.from_merges"
            )


def register_algorithm(
    name: str,
    *,
    nested: bool | Callable[[Mapping[str, Any]], bool] = False,
    resplits: Iterable[str] = (),
    by_merges: bool = True,
    at_sizes: Callable[..., Sequence[Tokenizer]] | None = None,
    memory: Memory = merging_memory,
) -> Callable[[Function], Function]:
    """Decorate a function from `(corpus, vocab_size)` to a `Tokenizer`. See docs/plugins.md.

    Each further parameter of the function becomes a key of a sweep, a flag of `bpetools train` and
    a column of the results. A parameter named `base` lets the algorithm extend a tokenizer.

    nested: whether each size consists of the first merges of every larger size. If so, a sweep
        trains only the largest. It may be a function of the options.
    resplits: the pre-tokenizers that the function passes to `corpus.resplit`.
    by_merges: whether each merge adds one token, so that `num_merges` can replace `vocab_size`.
    at_sizes: a version of the function that takes a list of sizes, and trains them all in one run.
    memory: a function that estimates peak memory in bytes, from the bytes of the distinct words.

    >>> @bpetools.register_algorithm("thrifty", nested=True)
    ... def thrifty(corpus, vocab_size, least=50):
    ...     return bpetools.train(corpus, vocab_size, min_frequency=least)
    >>> corpus = bpetools.Corpus.from_counts({"hug": 3, "pug": 2})
    >>> bpetools.train(corpus, 257, algorithm="thrifty", least=5).token_text(256)
    'ug'
    """
    if isinstance(resplits, str):
        resplits = [resplits]
    return Algorithm.decorator(name, nested, tuple(resplits), by_merges, at_sizes, memory)
