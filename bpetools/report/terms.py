"""The glossary in `terms.toml`: each column's heading, number format and meaning."""

import functools
import tomllib
from pathlib import Path
from typing import Any, NamedTuple


class Term(NamedTuple):
    heading: str
    format: str = ""  # as Python's `format` takes it; without one, the value decides
    about: str = ""


@functools.cache
def glossary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("terms.toml").read_text("utf-8"))


def term(column: str, table: str = "") -> Term:
    known = glossary()["columns"]
    found = known.get(f"{table}.{column}") or known.get(column)
    return Term(*found) if found else plain_term(column)


def plain_term(column: str) -> Term:
    """For a plug-in's column, which may mean something else than ours of that name."""
    words = column.replace("_", " ")
    return Term(words[:1].upper() + words[1:])
