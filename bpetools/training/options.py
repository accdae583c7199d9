"""An algorithm's options, read off its function. Config keys, flags and columns follow them."""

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

DEVELOPMENT = "development"  # the keyword by which an algorithm asks for parallel lines
BASE = "base"  # and that by which it takes a tokenizer to extend
REQUIRED = inspect.Parameter.empty

SCALARS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Option(NamedTuple):
    default: Any
    parse: Callable[[Any], Any]  # checks a value from a config or a flag
    about: str

    @property
    def help(self) -> str:
        default = f"(default: {self.default})" * (type(self.default) in SCALARS)
        return f"{self.about} {default}".strip() or "a value"


def above_zero(value: Any) -> float:
    if not (number := parse_share(value)):
        raise BpeToolsError("this must be greater than 0")
    return number


def whole_above_zero(value: Any) -> int:
    return check_integer("this", parse_count(value), 1)


Positive = Annotated[float | None, above_zero]

MERGING = {  # what a function takes as `**merging`
    "min_frequency": Option(2, parse_count, "the least count of a merged pair"),
    "tie_break": Option(
        "lowest_id", lambda rule: MergeRules(tie_break=rule).tie_break, ", ".join(TIE_BREAKS)
    ),
    "max_token_length": Option(None, whole_above_zero, "the most symbols in a token"),
}
CONSTRAINTS = {  # and these, which `trace` does without
    "whole_characters": Option(
        False,
        lambda value: _scalar([bool], str(value).lower()),
        "no token holds parts of two characters",
    ),
    "reserve_numbers": Option(
        0, lambda value: check_digits(parse_count(value)), "numbers of up to N digits are one token"
    ),
}


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """From the keywords after the corpus and the size, and docstring lines of `name: meaning`."""
    parameters = list(inspect.signature(function).parameters.values())[2:]
    about = dict(re.findall(r"(?m)^(\w+): (.+)", inspect.getdoc(function) or ""))
    hints, found = {}, dict[str, Option]()
    with contextlib.suppress(Exception):  # an annotation in quotes may be any expression
        hints = typing.get_type_hints(function, include_extras=True)
    for one in parameters:
        if one.kind is one.VAR_KEYWORD:
            found = MERGING | CONSTRAINTS | found
        elif one.name not in (DEVELOPMENT, BASE) and one.kind is not one.VAR_POSITIONAL:
            parse = _parser(hints.get(one.name), one.default)
            found[one.name] = Option(one.default, parse, about.get(one.name, ""))
    return found


def _parser(hint: Any, default: Any) -> Callable[[Any], Any]:
    """The function in `Annotated[type, function]`; or by the type, or else by the default."""
    if own := [one for one in getattr(hint, "__metadata__", ()) if callable(one)]:
        return own[0]
    implied = float if type(default) is int else type(default)
    kinds = [kind for kind in (hint, *typing.get_args(hint)) if kind in SCALARS] or [implied]
    return partial(_scalar, [kind for kind in kinds if kind in SCALARS] or list(SCALARS))


def _scalar(kinds: list[type], value: Any) -> Any:
    for parse in (json.loads, parse_count) if isinstance(value, str) and kinds != [str] else ():
        with contextlib.suppress(BpeToolsError, ValueError):
            value = parse(value) if isinstance(value, str) else value
    if type(value) not in kinds and not (type(value) is int and float in kinds):
        raise BpeToolsError(
            f"this must be {' or '.join(map(SCALARS.__getitem__, kinds))}, not {value!r}"
        )
    return value
