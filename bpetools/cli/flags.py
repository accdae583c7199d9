"""Flags that several commands share.

The `add_...` functions define flags. Most of the others turn parsed flags into keyword arguments
for the library.
"""

import argparse
import contextlib
import glob
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpetools.errors import BpeToolsError
from bpetools.text import parse_bytes, parse_count, parse_share

if TYPE_CHECKING:
    from bpetools.training.options import Option

# The parsed arguments hold an algorithm's options under this prefix, apart from the other flags.
_OPTION_PREFIX = "option:"
_READING_HELP = {
    "format": (
        "the file format: text, jsonl, parquet, arrow, csv, tsv, conllu or counts (default: from "
        "the file name)"
    ),
    "column": (
        "the column that holds the text: a name, a path such as messages.content, or a number "
        "(the first column is 1)"
    ),
    "count_column": "the column that holds the counts, in a table of words",
    "document": (
        "what counts as one document: line, paragraph, record or file (default: file for plain "
        "text, otherwise record)"
    ),
    "encoding": (
        "the character encoding, such as cp1252 (default: UTF-8). A byte order mark overrides it"
    ),
    "errors": "what to do with invalid bytes: strict (the default: stop), replace, skip or keep",
    "newlines": (
        "how to treat line ends: lf (the default: CRLF and CR become LF), keep, or escaped (the "
        "two characters \\n also become LF)"
    ),
    "delimiter": "the character between the cells of a CSV file (default: detected)",
    "missing": "treat lines or records that match this regex as empty, such as '<range>'",
}
_PARALLEL_READING_HELP = {
    "language_column": (
        "the column that names the language, in a table with a row per language and sentence. "
        "Several columns are joined with _"
    ),
    "id_column": "the column that identifies a sentence across languages",
}
_SPLITTING_FLAGS = ("pretokenizer", "digits", "normalizer", "special_tokens", "prefix_space")


def _argument_type(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """Wrap one of our parsers so that argparse reports its errors."""

    def convert(value: str) -> Any:
        try:
            return parse(value)
        except BpeToolsError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return convert


count = _argument_type(parse_count)
size = _argument_type(parse_bytes)
share = _argument_type(parse_share)


def add(parser: Any, usage: str, help_text: str | None = None, **settings: Any) -> None:
    """Add an argument from its usage, such as `--out FILE`. A value `N` is parsed as a count."""
    name, _, metavar = usage.partition(" ")
    if metavar:
        settings.setdefault("metavar", metavar)
    if metavar == "N":
        settings.setdefault("type", count)
    parser.add_argument(name, help=help_text, **settings)


def switch(parser: Any, name: str, help_text: str) -> None:
    """Add a flag that takes no value."""
    parser.add_argument(name, action="store_true", help=help_text)


def given_flags(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named flags that the user set. The rest are left out, so the library's defaults apply."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def flag_of(name: str) -> str:
    """Turn `min_count` into `--min-count`."""
    return "--" + name.replace("_", "-")


def _parse_bool(value: str) -> bool:
    if value.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"write true or false, not {value!r}")
    return value.lower() == "true"


def add_reading(
    parser: argparse.ArgumentParser, title: str = "reading files", parallel: bool = False
) -> None:
    group = parser.add_argument_group(title)
    for name, help_text in _READING_HELP.items():
        add(group, flag_of(name), help_text)
    add(
        group,
        "--header true|false",
        "whether the first row names the columns (default: detected)",
        type=_parse_bool,
    )
    add(
        group,
        "--no-header",
        "the same as --header false",
        dest="header",
        action="store_const",
        const=False,
    )
    if parallel:
        for name, help_text in _PARALLEL_READING_HELP.items():
            add(group, flag_of(name), help_text, nargs="+", action="extend")
        add(
            group,
            "--reference-column",
            "the column with the original text, if each language's table has one",
        )


def reading_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings from the flags of `add_reading`."""
    parallel = [name for name in (*_PARALLEL_READING_HELP, "reference_column") if name in args]
    return given_flags(args, *_READING_HELP, "header", *parallel)


def add_splitting(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("splitting text")
    add(
        group,
        "--pretokenizer NAME",
        "how to split text into words: cl100k-marks (the default), gpt2, cl100k, o200k, llama3, "
        "qwen2, gpt2-marks, qwen2-marks, tekken, whitespace, none, a plug-in's name, or a regex",
    )
    add(
        group,
        "--digits",
        "how to split numbers: pattern (the default: as the pre-tokenizer does), free (keep them "
        "whole), single (into digits), left3 or right3 (into threes, from the left or the right)",
    )
    add(group, "--normalizer", "how to normalize text: none (the default), nfc, nfkc or casefold")
    add(
        group,
        "--special-token TEXT",
        "reserve an ID for this special token (repeatable)",
        dest="special_tokens",
        action="append",
    )
    add(
        group,
        "--prefix-space",
        "put a space before each text that does not start with one",
        action="store_true",
        default=None,
    )


def splitting_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings from the flags of `add_splitting`."""
    return given_flags(args, *_SPLITTING_FLAGS)


def add_alphabet(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the alphabet")
    add(group, "--alphabet", "the symbols that training starts from: bytes (the default) or chars")
    add(group, "--end-of-word MARKER", "mark the end of each word with this, such as </w>")


def corpus_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The settings of a `Corpus`, from the flags of `add_splitting` and `add_alphabet`."""
    return splitting_settings(args) | given_flags(args, "alphabet", "end_of_word")


def add_options(parser: argparse.ArgumentParser, help_by_option: Mapping[str, str]) -> None:
    """Add a flag for each algorithm option, unless the command already has a flag of that name."""
    group = parser.add_argument_group("options of the algorithms")
    for name, help_text in help_by_option.items():
        settings = {"dest": _OPTION_PREFIX + name, "metavar": "VALUE"}
        if help_text.endswith("(default: False)"):  # the flag alone then means true
            settings |= {"nargs": "?", "const": "true"}
        with contextlib.suppress(argparse.ArgumentError):
            add(group, flag_of(name), help_text.replace("%", "%%"), **settings)


def option_values(args: argparse.Namespace, accepted: Mapping[str, "Option"]) -> dict[str, Any]:
    """The algorithm options that the user set.

    Those in `accepted` are parsed. The others stay as strings, for the algorithm to refuse.
    """
    option_flags = {
        key.removeprefix(_OPTION_PREFIX): value
        for key, value in vars(args).items()
        if key.startswith(_OPTION_PREFIX)
    }
    clashing = set(accepted) - set(option_flags)
    if clashing:
        raise BpeToolsError(
            f"rename the option {min(clashing)}: this command already has a flag of that name"
        )
    values = {name: value for name, value in option_flags.items() if value is not None}
    for name in values.keys() & accepted:
        try:
            values[name] = accepted[name].parse(values[name])
        except BpeToolsError as error:
            raise BpeToolsError(f"{flag_of(name)}: {error}") from error
    return values


def add_files(parser: argparse.ArgumentParser, extra_help: str | None = None) -> None:
    help_text = "the text to read: files, folders, globs, URLs, or - for standard input"
    if extra_help:
        help_text += f". {extra_help}"
    add(parser, "files FILE", help_text, nargs="+")
    add(parser, "--min-count N", "drop words that occur fewer than N times (default: 1)", default=1)


def split_name(entry: str) -> tuple[str | None, str]:
    """Split `NAME=PATH` into its name and path. A plain path has the name None.

    A path may itself contain `=`, as in `lang=en/part.txt`. If its first component exists, the
    whole entry is taken as a path.
    """
    name, equals_sign, path = entry.partition("=")
    if not equals_sign or "/" in name:
        return None, entry
    first_component = entry.partition("/")[0]
    if os.path.exists(first_component) or glob.glob(first_component):
        return None, entry
    return name, path


def named_sources(entries: list[str]) -> dict[str, list[str]]:
    """Group paths by source name. A path with no `NAME=` is named after its file or folder."""
    sources: dict[str, list[str]] = {}
    for name, path in map(split_name, entries):
        source_name = name or Path(path).name.partition(".")[0]
        sources.setdefault(source_name, []).append(path)
    return sources


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """The settings from the flags of `add_threads`, `add_memory_limit` and `add_cluster`."""
    return given_flags(args, "threads", "memory_limit", "work") | {"executor": args.scheduler}


def add_threads(parser: argparse.ArgumentParser) -> None:
    add(parser, "--threads N", "the number of threads (default: one for each available core)")


def add_memory_limit(parser: argparse.ArgumentParser) -> None:
    add(
        parser,
        "--memory-limit SIZE",
        "the memory that a task may use, such as 2GB. Word counts that exceed it spill to disk",
        type=size,
    )


def add_cluster(parser: argparse.ArgumentParser) -> None:
    add(parser, "--scheduler ADDRESS", "run on the Dask cluster at this address")
    add(
        parser,
        "--work DIR",
        "a folder or URL for intermediate results, which all workers share (default: the cache)",
    )


def add_overrides(parser: argparse.ArgumentParser) -> None:
    add(
        parser,
        "--set KEY=VALUE",
        "override a setting of the config, such as sweep.vocab_size=[8k,32k] (repeatable)",
        action="append",
        default=[],
    )


def overrides(args: argparse.Namespace) -> dict[str, Any]:
    """The config values from `--set`, by dotted key."""
    from bpetools.study.config.load import parse_override

    return dict(map(parse_override, args.set))


def add_force(parser: argparse.ArgumentParser) -> None:
    switch(
        parser,
        "--force",
        "overwrite existing files that would otherwise be protected. Inputs are never overwritten",
    )


def add_results(parser: argparse.ArgumentParser, default: str) -> None:
    add(parser, "--out DIR", f"the folder to write the results to (default: {default})")
    add(parser, "--baseline NAME", "the tokenizer to take percentages against (default: the best)")
    switch(parser, "--no-report", "do not write report.html")
    add_force(parser)
    add_threads(parser)


def add_model(parser: argparse.ArgumentParser, flag: str = "--pretokenizer") -> None:
    add(parser, "model MODEL", "a tokenizer in any supported format, or hf:org/name")
    add(parser, f"{flag} NAME", "the pre-tokenizer, if MODEL is a rank file that is not recognised")


def add_screening(parser: argparse.ArgumentParser) -> None:
    add(
        parser,
        "--unicode-form FORM",
        "how to normalize parallel text: nfc (the default), or keep to leave it as written",
    )
    add(
        parser,
        "--trust NAME",
        "include these languages even if the checks find their text suspect",
        nargs="+",
    )
