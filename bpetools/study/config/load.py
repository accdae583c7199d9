"""Reads a TOML config, applies overrides, and validates it. Every error is reported at once."""

import contextlib
import dataclasses
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pydantic

from bpetools import limits, text
from bpetools.command import note_inputs
from bpetools.errors import BpeToolsError, SeveralErrors, suggestion
from bpetools.files import PathLike
from bpetools.notices import Notice, gathering
from bpetools.screening.parallel import NFC, Screening, screen
from bpetools.study.config import sections
from bpetools.study.config.in_memory import name_tables
from bpetools.study.config.named_data import (
    OtherSet,
    load_bases,
    read_other_sets,
    read_parallel_text,
)
from bpetools.study.config.sections import Config
from bpetools.study.config.sweep import sweep_with_options
from bpetools.study.config.tokenizers import Base, Baseline
from bpetools.study.config.validation import Context
from bpetools.text import ParallelSet, is_url, locate
from bpetools.text.storage.memory import is_data
from bpetools.tokenizer.tokenizer import Tokenizer

STARTER = "starter"

_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(  # a dotted key with more parts than the limit
    rf"(?<![\w\\-])(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{limits.KEY_PARTS}}}{_KEY_PART}"
)
_TOML_RULES = (
    'Use plain spaces and straight quotes, quote values such as "32k", "1,000" or "90%", and write '
    "a Windows path with /"
)
_MESSAGES = {  # by the type of pydantic's error
    "missing": "this key is required",
    "model_type": "this must be a table",
    "dict_type": "this must be a table",
    "string_type": "this must be text in quotes",
    "too_short": "this list is empty",
}


class Study(NamedTuple):
    name: str  # for messages, and the default folder of results
    origin: str | None  # the config's absolute path, or STARTER; None if it came from Python
    base: str  # the folder that the config's paths are relative to
    config: Config
    parallel: ParallelSet | None  # after the changes that `screening` records
    screening: Screening
    bases: dict[str, Tokenizer]  # the sweep's base tokenizers, by their names as baselines
    other_sets: dict[str, OtherSet]  # `evaluate.other_parallel`
    notices: list[Notice]  # from finding its files and reading its parallel text

    def resolved(self) -> dict[str, Any]:
        """The config with its defaults filled in and its paths absolute."""
        config = self.config.model_dump(exclude_none=True)
        evaluate = config["evaluate"]
        entries = [*config["sources"].values(), *evaluate["texts"].values()]
        entries += [
            evaluate[key] for key in ("parallel", "development", "morphology") if key in evaluate
        ]
        entries += evaluate.get("other_parallel", {}).values()
        for entry in entries:
            for key in ("errors", "newlines"):
                if entry[key] == sections.Files.model_fields[key].default:
                    del entry[key]
        return config


def load_study(
    config: PathLike | Mapping[str, Any],
    overrides: Mapping[str, Any] | None = None,
    has_baselines: bool = False,
) -> Study:
    """Load a config file, `"starter"`, or a mapping with paths relative to the working folder."""
    base = os.getcwd()
    if is_data(config):
        raise BpeToolsError(
            'a study needs a config: put the data in one, as {"sources": {"mine": data}}'
        )
    if isinstance(config, Mapping):
        name = "study"
        origin = None
        written = _as_toml_types(config)
    elif config == STARTER and not os.path.isfile(STARTER):
        name = origin = STARTER
        written = _parse_file(Path(__file__).with_name("starter.toml"))
    else:
        origin = locate(config)
        name = os.fspath(config)
        written = _parse_file(config)
        note_inputs([origin])
        base = origin.rpartition("/")[0] if is_url(origin) else os.path.dirname(origin)
    for key, value in (overrides or {}).items():
        _override(written, key, _as_toml_types(value))
    try:
        name_tables(written)
    except BpeToolsError as error:
        raise BpeToolsError(f"{name}: {error}") from error

    context = Context(base, written)
    problems = []
    has_baselines = has_baselines or bool(context.section("evaluate").get("baselines"))
    if not has_baselines and not written.get("sources"):
        problems.append("sources: name at least one source of training text")
    with gathering() as notices:
        checked = _validated(context, problems)
        settings = checked.evaluate if checked else _evaluate_alone(context)
        parallel = read_parallel_text(settings, base, problems) if settings else None
        other_sets = (
            read_other_sets(checked, parallel, base, problems) if checked and parallel else {}
        )
        bases = load_bases(checked, problems) if checked else {}
    if checked and parallel and not problems:
        problems += checked.language_problems(parallel.lines)
    if problems or not checked:
        raise SeveralErrors([f"{name}: {problem}" for problem in problems])

    screening = Screening({}, [], {}, {}, {})
    if parallel:
        parallel, screening = screened(parallel, checked, f"{name}: evaluate.parallel")
    return Study(name, origin, base, checked, parallel, screening, bases, other_sets, notices)


def _validated(context: Context, problems: list[str]) -> Config | None:
    try:
        return Config.model_validate(context.written, context=context)
    except pydantic.ValidationError as failure:
        for error in failure.errors():
            problems += _error_lines(error, context.written)
        return None


def _evaluate_alone(context: Context) -> sections.Evaluate | None:
    """`[evaluate]` of an invalid config, so that errors in the parallel text are reported too."""
    try:
        return sections.Evaluate.model_validate(context.section("evaluate"), context=context)
    except pydantic.ValidationError:
        return None


def screened(parallel: ParallelSet, config: Config, where: str) -> tuple[ParallelSet, Screening]:
    """A parallel set in the config's Unicode form, and the result of screening it."""
    settings = config.evaluate
    reference = text.find_language(settings.reference or "", parallel.lines)
    try:
        lines, screening = screen(
            parallel.lines, reference, settings.unicode_form or NFC, settings.trust or ()
        )
    except BpeToolsError as error:
        raise BpeToolsError(f"{where}: {error}") from error
    return dataclasses.replace(parallel, lines=lines), screening


def _as_toml_types(value: Any) -> Any:
    """A copy with TOML's tables, lists and paths. Keys whose value is None are left out."""
    if isinstance(value, Mapping):
        return {key: _as_toml_types(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple | range):
        return [_as_toml_types(inner) for inner in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _parse_file(path: PathLike) -> dict[str, Any]:
    content = text.read_small(path, limits.CONFIG_BYTES, "a config")
    _check_depth(content, str(path))
    try:
        return tomllib.loads(content)
    except tomllib.TOMLDecodeError as error:
        raise BpeToolsError(f"{path}: not valid TOML: {error}. {_TOML_RULES}") from error
    except (RecursionError, ValueError) as error:
        raise BpeToolsError(f"{path}: a value is too long or nested too deeply") from error


def _check_depth(written: str, where: str) -> None:
    """The parser's time and memory grow with the square of the parts of a dotted key."""
    if _LONG_KEY.search(written):
        raise BpeToolsError(f"{where}: a key has more parts than the limit of {limits.KEY_PARTS}")


def parse_override(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE` from the command line. The value is TOML, but text needs no quotes."""
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not equals or not key:
        raise BpeToolsError(f"--set takes KEY=VALUE, as in sweep.vocab_size=8000, not {setting!r}")
    _check_depth(setting, "--set")
    return key, _parse_value(value)


def _parse_value(written: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {written}")["value"]
    if written.startswith("[") and written.endswith("]"):
        return [_parse_value(part.strip()) for part in written[1:-1].split(",")]
    return written


def _override(written: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key in the config, or remove it if the value is None."""
    _check_depth(key, "overrides")
    parts = [part.strip('"') for part in re.findall(r'"[^"]*"|[^.]+', key)]
    *table_names, last = parts or [key]
    table = written
    for depth, name in enumerate(table_names):
        # A bare path stands for `{ path = ... }`. In [sweep], only `base` is a path.
        may_be_path = table_names[0] != "sweep" or name == "base"
        if may_be_path and (isinstance(table.get(name), str | list) or is_data(table.get(name))):
            table[name] = {"path": table[name]}
        table = table.setdefault(name, {})
        if not isinstance(table, dict):
            parent = ".".join(table_names[: depth + 1])
            raise BpeToolsError(f"cannot set {key}: {parent} is not a table")
    if value is None:
        table.pop(last, None)
    else:
        table[last] = value


def _error_lines(error: Any, written: Any) -> Iterator[str]:
    """An error of pydantic's, as lines that name the key as the user wrote it."""
    key = ""
    for part in error["loc"]:
        if isinstance(part, int) and isinstance(written, list):
            key += f"[{part}]"
            written = written[part]
        elif isinstance(part, str) and (isinstance(written, dict) or written is None):
            key += f".{part}"
            written = (written or {}).get(part)
    if error["type"] == "extra_forbidden":
        *location, unknown = error["loc"]
        message = "unknown key" + suggestion(str(unknown), _allowed_keys(tuple(location)))
    elif error["type"] == "value_error":
        message = str(error["ctx"]["error"])
    elif error["type"] in _MESSAGES:
        message = _MESSAGES[error["type"]]
    else:
        message = f"{error['msg'].replace('Input should', 'this must')}, not {error['input']!r:.60}"
    lines = message.split("\n") if key.endswith(".shares") else [message]  # one for each share
    return (f"{key[1:]}: {line}" for line in lines)


def _allowed_keys(location: tuple[Any, ...]) -> list[str]:
    """The keys that the table at this location may have."""
    schemas: dict[tuple[Any, ...], type[pydantic.BaseModel]] = {
        (): Config,
        ("sources",): sections.TrainingSource,
        ("mixes",): sections.Mix,
        ("sweep",): sweep_with_options(),
        ("sweep", "base"): Base,
        ("evaluate",): sections.Evaluate,
        ("evaluate", "parallel"): sections.ParallelFiles,
        ("evaluate", "development"): sections.ParallelFiles,
        ("evaluate", "other_parallel"): sections.OtherParallel,
        ("evaluate", "texts"): sections.MeasuredText,
        ("evaluate", "baselines"): Baseline,
    }
    has_subtables = location[:1] in [("evaluate",), ("sweep",)]
    table = location[:2] if has_subtables else location[:1]
    return list(schemas.get(table, sections.Files).model_fields)
