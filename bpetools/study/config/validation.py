"""The types and checks that a config's sections are built from.

Every check is a pydantic validator, so that one pass finds all the errors. Checks that need other
parts of the config read them from the `Context`, as written. No check reads any data.
"""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    WrapValidator,
)

from bpetools import text
from bpetools.errors import BpeToolsError, check_choice
from bpetools.text.storage.memory import MemoryTable


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass
class Context:
    base: str  # the folder that paths are relative to
    written: dict[str, Any]  # the whole config

    def section(self, name: str) -> dict[str, Any]:
        section = self.written.get(name)
        return section if isinstance(section, dict) else {}

    def entries_with(self, section: str, key: str) -> list[str]:
        """The names of a section's entries that set this key."""
        entries = self.section(section).items()
        return [name for name, entry in entries if isinstance(entry, dict) and key in entry]


def context_of(info: ValidationInfo) -> Context:
    assert isinstance(info.context, Context)
    return info.context


def collected(check: Callable[..., Any]) -> Callable[..., Any]:
    """Raise a check's errors as ValueError, which pydantic collects instead of stopping."""

    @functools.wraps(check)
    def validate(*arguments: Any) -> Any:
        try:
            return check(*arguments)
        except BpeToolsError as error:
            raise ValueError(str(error)) from error

    return validate


def checked_by(check: Callable[[Any], object]) -> AfterValidator:
    """A validator that calls `check` for its errors, and keeps the value as it is."""

    @collected
    def validate(value: Any) -> Any:
        check(value)
        return value

    return AfterValidator(validate)


def one_of(what: str, choices: Collection[str]) -> AfterValidator:
    return checked_by(lambda value: check_choice(what, value, choices))


def as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _keeping_table(value: Any, parse: Callable[[Any], str]) -> str:
    """pydantic would turn a `MemoryTable` into a plain string, which has no table."""
    return value if isinstance(value, MemoryTable) else parse(value)


def need_parallel(info: ValidationInfo, what: str) -> None:
    if "parallel" not in context_of(info).section("evaluate"):
        raise BpeToolsError(f"{what} needs parallel text: set evaluate.parallel")


PathName = Annotated[str, WrapValidator(_keeping_table)]
Count = Annotated[int, BeforeValidator(collected(text.parse_count)), Field(lt=1 << 62)]
Positive = Annotated[Count, Field(gt=0)]
Size = Annotated[int, BeforeValidator(collected(text.parse_bytes)), Field(gt=0, lt=1 << 62)]
Share = Annotated[float, BeforeValidator(collected(text.parse_share))]
Number = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Axis = (  # a key that takes one value or a list; duplicates are dropped
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
)
