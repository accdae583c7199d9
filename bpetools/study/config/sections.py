"""What a study's config may hold. docs/studies.md describes each key."""

import os
from collections.abc import Collection, Iterator
from dataclasses import fields
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from bpetools import text
from bpetools.corpus.shares import REST, spread_shares
from bpetools.errors import BpeToolsError, suggestion
from bpetools.metrics.core.bootstrap import RESAMPLES
from bpetools.metrics.core.lexemes import lexer_named
from bpetools.metrics.core.metric import FROM_DOCUMENTS, Metric
from bpetools.metrics.length import CONTEXT_LENGTH
from bpetools.screening.parallel import NFC, UNICODE_FORMS
from bpetools.study.config import validation as checks
from bpetools.study.config.sweep import Sweep, sweep_with_options
from bpetools.study.config.tokenizers import Baseline
from bpetools.study.config.validation import Name, Section, Size, collected, context_of
from bpetools.text import locate, packaged
from bpetools.text.languages import doubtful_sources, language_of
from bpetools.text.morphemes import morpheme_files
from bpetools.text.options import ParallelOptions, ReadOptions
from bpetools.text.storage.memory import MemoryTable
from bpetools.text.storage.stream import SUFFIXES

MetricName = Annotated[str, checks.checked_by(Metric.named)]


class Files(Section):
    """Paths, and how to read them. A bare path or list stands for `{ path = ... }`."""

    path: Annotated[list[checks.PathName], BeforeValidator(checks.as_list)] | None = None
    format: str | None = None
    column: Any = None  # `ReadOptions` checks these
    count_column: Any = None
    header: Any = None
    document: str | None = None
    encoding: str | None = None
    errors: str = "strict"
    newlines: str = "lf"
    delimiter: str | None = None
    missing: str | None = None
    credit: str | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | list) else value

    @field_validator(*(option.name for option in fields(ReadOptions)))
    @classmethod
    @collected
    def _check_reading_setting(cls, value: Any, info: ValidationInfo) -> Any:
        ReadOptions(**{str(info.field_name): value})
        return value

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(
            **{option.name: getattr(self, option.name) for option in fields(ReadOptions)}
        )


class ParallelFiles(Files):
    language_column: Any = None
    id_column: Any = None
    reference_column: Any = None

    @field_validator("language_column", "id_column", "reference_column")
    @classmethod
    @collected
    def _check_column(cls, value: Any, info: ValidationInfo) -> Any:
        ParallelOptions(**{str(info.field_name): value})
        return value

    @property
    def options(self) -> ParallelOptions:
        return ParallelOptions(
            **{option.name: getattr(self, option.name) for option in fields(ParallelOptions)}
        )


class ArticleFiles(Files):
    """The article of each parallel line: a file, or a column of the parallel table or of a file."""

    @pydantic.model_validator(mode="wrap")
    @classmethod
    @collected
    def _from_path_or_column(cls, value: Any, parse: Any, info: ValidationInfo) -> Self:
        base = context_of(info).base
        if type(value) is int or (isinstance(value, str) and not _is_path(value, base)):
            value = {"column": value}
        articles = parse(value)
        if len(articles.path or ()) > 1 or not (articles.path or articles.column):
            raise BpeToolsError("give one path, or a column, or both")
        if articles.path:
            articles.path = [locate(articles.path[0], base)]
        return articles

    @pydantic.model_serializer(mode="wrap")
    def _as_written(self, dump: Any) -> Any:
        if self.path and self.options == ReadOptions():
            return self.path[0]
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}


def _is_path(name: str, base: str) -> bool:
    if isinstance(name, MemoryTable):
        return True
    return "/" in name or os.path.exists(locate(name, base)) or name.endswith(tuple(SUFFIXES))


class OtherParallel(ParallelFiles):
    articles: ArticleFiles | None = None


class Source(Files):
    wordfreq: Annotated[str, checks.checked_by(packaged.wordfreq_version)] | None = None
    size: Size | None = None
    max_bytes: Size | None = None
    python: Annotated[str, checks.one_of("part of Python", packaged.PYTHON_PARTS)] | None = None
    _files: list[str] = pydantic.PrivateAttr(default_factory=list)
    _skipped_files: list[str] = pydantic.PrivateAttr(default_factory=list)

    @pydantic.model_validator(mode="after")
    @collected
    def _find_files(self, info: ValidationInfo) -> Self:
        if sum(value is not None for value in (self.path, self.wordfreq, self.python)) != 1:
            raise BpeToolsError("give exactly one of path, wordfreq and python")
        if self.size is not None and self.wordfreq is None:
            raise BpeToolsError(
                "size is for wordfreq; to use part of a text, set max_bytes or a mix's budget"
            )
        if self.max_bytes is not None and self.wordfreq is not None:
            raise BpeToolsError("max_bytes is for running text; for wordfreq, set size")
        if self.path is not None:
            self._files = text.resolve_corpus(self.path, context_of(info).base, self._skipped_files)
            self.path = [locate(path, context_of(info).base) for path in self.path]
            _ = self.options  # building them refuses settings that contradict each other
            if all(text.file_size(file) == 0 for file in self._files):
                raise BpeToolsError(f"{self._files[0]}: empty, with no text to count")
        return self


class TrainingSource(Source):
    language: Any = None  # a language's name; False for none; by default, what its own name means

    @field_validator("language")
    @classmethod
    @collected
    def _check_language(cls, language: Any) -> str | bool:
        if language is not False and not (isinstance(language, str) and language):
            raise BpeToolsError('give a language, such as "hin_Deva", or false for none')
        return language

    def language_name(self, name: str) -> str | None:
        """The key `language`, or else the source's own name. None if it is in no language."""
        if self.language is None:
            return name
        return self.language or None


class MeasuredText(Source):
    syntax: Annotated[str, checks.checked_by(lexer_named)] | None = None


class MorphemeFiles(Files):
    _files: list[str] = pydantic.PrivateAttr(default_factory=list)

    @pydantic.model_validator(mode="after")
    @collected
    def _find_files(self, info: ValidationInfo) -> Self:
        base = context_of(info).base
        self._files = list(morpheme_files(text.resolve(self.path or [], base)).values())
        self.path = [locate(path, base) for path in self.path or []]
        return self


class Mix(Section):
    shares: dict[str, checks.Share] | None = None
    temperature: checks.Number | None = None
    by: Literal["bytes", "content"] = "bytes"
    budget: Size | None = None

    @field_validator("shares", mode="before")
    @classmethod
    @collected
    def _check_each_share(cls, shares: Any, info: ValidationInfo) -> Any:
        if not isinstance(shares, dict):
            return shares  # pydantic reports the wrong type
        sources = context_of(info).section("sources")
        problems = []
        for name, share in shares.items():
            try:
                text.parse_share(share)
                if name != REST:
                    spread_shares({name: 1}, sources)  # refuses an unknown source
            except BpeToolsError as error:
                is_known = name in sources or name == REST
                problems.append(f"{name}: {error}" if is_known else str(error))
        if problems:
            raise BpeToolsError("\n".join(problems))
        return shares

    @field_validator("shares")
    @classmethod
    @collected
    def _check_total_share(cls, shares: dict[str, float], info: ValidationInfo) -> dict[str, float]:
        spread_shares(shares, context_of(info).section("sources"))
        return shares

    @field_validator("by")
    @classmethod
    @collected
    def _check_content_has_parallel(cls, by: str, info: ValidationInfo) -> str:
        if by == "content":
            checks.need_parallel(info, "a mix by content")
        return by

    @pydantic.model_validator(mode="after")
    @collected
    def _check_shares_or_temperature(self) -> Self:
        if self.shares is not None and self.temperature is not None:
            raise BpeToolsError("give shares or a temperature, not both")
        return self


class Evaluate(Section):
    articles: ArticleFiles | None = None
    languages: Annotated[list[Name], *checks.Axis] | None = None
    parallel: ParallelFiles | None = None
    other_parallel: dict[Name, OtherParallel] | None = None
    reference: str | None = None
    unicode_form: Annotated[str, checks.one_of("unicode_form", UNICODE_FORMS)] | None = None
    trust: Annotated[list[Name], BeforeValidator(checks.as_list)] | None = None
    development: ParallelFiles | None = None
    development_share: Annotated[checks.Share, Field(gt=0, lt=1)] | None = None
    texts: dict[Name, MeasuredText] = {}
    morphology: MorphemeFiles | None = None
    baselines: dict[Name, Baseline] = {}
    metrics: Annotated[list[MetricName], BeforeValidator(checks.as_list)] | None = None
    context_length: checks.Positive = CONTEXT_LENGTH
    resamples: Annotated[checks.Count, Field(ge=10, le=10_000)] = RESAMPLES
    seed: checks.Count = 0
    check_overlap: pydantic.StrictBool = True
    lower_bound: pydantic.StrictBool | None = None
    robustness: pydantic.StrictBool | None = None

    @field_validator(
        "articles", "languages", "trust", "development", "development_share", "other_parallel"
    )
    @classmethod
    @collected
    def _check_has_parallel(cls, value: Any, info: ValidationInfo) -> Any:
        checks.need_parallel(info, "it")
        return value

    @field_validator("lower_bound")
    @classmethod
    @collected
    def _check_has_sources(cls, wanted: bool, info: ValidationInfo) -> bool:
        if wanted and not context_of(info).section("sources"):
            raise BpeToolsError(
                "a bound is for training text, and this study has no sources. For finished "
                "tokenizers, use bpetools bound"
            )
        return wanted

    @field_validator("robustness")
    @classmethod
    @collected
    def _check_has_text(cls, wanted: bool, info: ValidationInfo) -> bool:
        written = context_of(info).section("evaluate")
        if wanted and not (written.get("texts") or "parallel" in written):
            raise BpeToolsError("it needs text: set evaluate.texts or evaluate.parallel")
        return wanted

    @field_validator("reference")
    @classmethod
    @collected
    def _check_reference_has_parallel(cls, reference: str, info: ValidationInfo) -> str:
        checks.need_parallel(info, "a reference")
        return reference

    @pydantic.model_validator(mode="after")
    def _with_default_form(self) -> Self:
        """Fill in `unicode_form`, so that the resolved config records it."""
        if self.parallel:
            self.unicode_form = self.unicode_form or NFC
        return self

    @field_validator("texts")
    @classmethod
    @collected
    def _check_running_text(cls, texts: dict[str, MeasuredText]) -> dict[str, MeasuredText]:
        for name, source in texts.items():
            if source.wordfreq:
                raise BpeToolsError(f"{name} is a list of words, not text to evaluate on")
        return texts

    @field_validator("metrics")
    @classmethod
    @collected
    def _check_metrics_have_text(cls, names: list[str], info: ValidationInfo) -> list[str]:
        written = context_of(info).section("evaluate")
        if written.get("texts") or "parallel" in written:
            return names
        for metric in map(Metric.named, names):
            if metric.wants(["content", *FROM_DOCUMENTS]):
                raise BpeToolsError(
                    f"{metric.name} needs text: set evaluate.texts or evaluate.parallel"
                )
        return names

    @property
    def chosen_metrics(self) -> list[str]:
        built_in = [name for name in Metric.built_in() if name != "robustness" or self.robustness]
        return list(dict.fromkeys([*built_in, *(self.metrics or ())]))


class Config(Section):
    title: str | None = None
    sources: dict[Name, TrainingSource] = {}
    mixes: dict[Name, Mix] = {}
    sweep: pydantic.SerializeAsAny[Sweep] | None = Field(None, validate_default=True)
    evaluate: Evaluate = Field(default_factory=dict, validate_default=True)

    @field_validator("sweep", mode="before")
    @classmethod
    @collected
    def _parse_sweep(cls, sweep: Any, info: ValidationInfo) -> Any:
        """With sources, a missing `[sweep]` counts as empty, so the error names `vocab_size`."""
        if sweep is None and context_of(info).section("sources"):
            sweep = {}
        if not isinstance(sweep, dict):
            return sweep
        return sweep_with_options().model_validate(sweep, context=info.context)

    def source_languages(self, languages: Collection[str]) -> dict[str, str]:
        """For each source that is in one of the languages, that language's name among them."""
        matched = {}
        for name, source in self.sources.items():
            language_name = source.language_name(name)
            language = text.find_language(language_name, languages) if language_name else None
            if language:
                matched[name] = language
        return matched

    def language_problems(self, languages: Collection[str]) -> Iterator[str]:
        """An error for each source whose language is in doubt.

        Such a source would count as being in no language, which would skew the fairness metrics.
        """
        for name, source in self.sources.items():
            language_name = source.language_name(name)
            if not language_name or text.find_language(language_name, languages):
                continue
            if likely := doubtful_sources([language_name], languages).get(language_name):
                yield (
                    f'sources.{name}: is this text in {likely}? If so, set language = "{likely}". '
                    "If not, set language to the one that it is in, or to false"
                )
            elif source.language and not language_of(language_name):
                hint = suggestion(language_name, languages)
                yield f'sources.{name}.language: unknown language "{language_name}"{hint}'
