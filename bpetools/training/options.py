"""An algorithm's options, read from its function's signature and docstring.

The keys of a sweep, the flags of `bpetools train` and the result columns are built from these.
"""

import contextlib
import inspect
import json
import re
import typing
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

from bpetools.errors import BpeToolsError, check_integer
from bpetools.text import parse_count, parse_share
from bpetools.training.constraints import check_digits
from bpetools.training.learner import TIE_BREAKS, MergeRules

DEVELOPMENT = "development"  # an algorithm with this parameter is given development lines
BASE = "base"  # an algorithm with this parameter is given a tokenizer to extend
REQUIRED = inspect.Parameter.empty

# The types that an option may have, and what messages call them.
SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Option(NamedTuple):
    default: Any
    parse: Callable[[Any], Any]  # checks a value from a config or a flag
    about: str

    @property
    def help(self) -> str:
        text = self.about
        if type(self.default) in SCALARS:
            text += f" (default: {self.default})"
        return text.strip() or "a value"

    def as_number(self, written: str) -> Any:
        """The number that a flag would make of a string such as "32k", or else the string."""
        try:
            value = self.parse(written)
        except BpeToolsError:
            return written  # the algorithm refuses it in its own words
        return value if isinstance(value, int | float) else written


def above_zero(value: Any) -> float:
    number = parse_share(value)
    if not number:
        raise BpeToolsError("this must be greater than 0")
    return number


def whole_above_zero(value: Any) -> int:
    return check_integer("this", parse_count(value), 1)


Positive = Annotated[float | None, above_zero]

# A function with `**merging` takes the options in both MERGING and CONSTRAINTS.
MERGING = {
    "min_frequency": Option(2, parse_count, "the minimum count of a merged pair"),
    "tie_break": Option(
        "lowest_id", lambda rule: MergeRules(tie_break=rule).tie_break, ", ".join(TIE_BREAKS)
    ),
    "max_token_length": Option(None, whole_above_zero, "the maximum symbols in a token"),
}
CONSTRAINTS = {  # `trace` does not take these
    "whole_characters": Option(
        False,
        lambda value: _parse_scalar([bool], str(value).lower()),
        "no token holds parts of two characters",
    ),
    "reserve_numbers": Option(
        0, lambda value: check_digits(parse_count(value)), "numbers of up to N digits are one token"
    ),
}


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """The options of an algorithm: its parameters after the corpus and the size.

    An option's help text comes from a docstring line of the form `name: meaning`.
    """
    parameters = list(inspect.signature(function).parameters.values())[2:]
    meanings = dict(re.findall(r"(?m)^(\w+): (.+)", inspect.getdoc(function) or ""))
    hints = {}
    with contextlib.suppress(Exception):  # an annotation in quotes may be any expression
        hints = typing.get_type_hints(function, include_extras=True)
    options: dict[str, Option] = {}
    for parameter in parameters:
        name = parameter.name
        if parameter.kind is parameter.VAR_KEYWORD:
            options = MERGING | CONSTRAINTS | options
        elif name not in (DEVELOPMENT, BASE) and parameter.kind is not parameter.VAR_POSITIONAL:
            parse = _parser(hints.get(name), parameter.default)
            options[name] = Option(parameter.default, parse, meanings.get(name, ""))
    return options


def _parser(hint: Any, default: Any) -> Callable[[Any], Any]:
    """The function that parses an option's value.

    An annotation of `Annotated[type, function]` names it. Otherwise the value must have the
    annotated type, or else the type of the default. With neither, any scalar is accepted.
    """
    for annotation in getattr(hint, "__metadata__", ()):
        if callable(annotation):
            return annotation
    annotated = [kind for kind in (hint, *typing.get_args(hint)) if kind in SCALARS]
    if annotated:
        return partial(_parse_scalar, annotated)
    if type(default) is int:  # a default of 1 does not rule out 1.5
        return partial(_parse_scalar, [float])
    if type(default) in SCALARS:
        return partial(_parse_scalar, [type(default)])
    return partial(_parse_scalar, list(SCALARS))


def _parse_scalar(types: list[type], value: Any) -> Any:
    """Check that a value has one of these types. Text is first read as JSON, or as a count (8k)."""
    if types != [str]:
        for parse in (json.loads, parse_count):
            if isinstance(value, str):
                with contextlib.suppress(BpeToolsError, ValueError):
                    value = parse(value)
    if type(value) in types or (type(value) is int and float in types):
        return value
    expected = " or ".join(SCALARS[kind] for kind in types)
    raise BpeToolsError(f"this must be {expected}, not {value!r}")
