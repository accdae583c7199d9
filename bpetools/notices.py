"""Warnings about the user's data.

A notice is a plain value, so it can be cached, sent from a worker and written to a table.
"""

import contextlib
import contextvars
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bpetools.errors import BpeToolsWarning, first_few


class Notice(NamedTuple):
    where: str  # the file, source or tokenizer that it is about, if any
    message: str
    kind: str = "reading"  # as in a study's `warnings` table

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


_held: contextvars.ContextVar[list[Notice] | None] = contextvars.ContextVar("held", default=None)


def warn(where: str, message: str, kind: str = "reading") -> None:
    """Issue a `BpeToolsWarning`. Inside `holding`, add the notice to its list instead."""
    notice = Notice(where, message, kind)
    held = _held.get()
    if held is None:
        warnings.warn(str(notice), BpeToolsWarning, stacklevel=3)
    else:
        held.append(notice)


def warn_skipped(where: str, records: int) -> None:
    if records:
        message = f"{records:,} records with null or missing text were skipped"
        warn(where, message, "records skipped")


@contextlib.contextmanager
def holding() -> Iterator[list[Notice]]:
    """Collect this task's notices in a list instead of issuing them. Other tasks are unaffected."""
    held: list[Notice] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextlib.contextmanager
def gathering() -> Iterator[list[Notice]]:
    """Issue the notices at the end, and also put them in the list that this yields.

    A message that many files share is issued once, while the list has it for each of them. The
    notices are issued before an error too, because they often explain it.
    """
    gathered: list[Notice] = []
    try:
        with holding() as held:
            yield gathered
    finally:
        gathered += held
        for notice in merged(held):
            warn(*notice)


def merged(notices: Iterable[Notice]) -> list[Notice]:
    """One notice for each distinct message, in an order that does not depend on threads."""
    places_by_message = defaultdict(list)
    for where, message, kind in sorted(set(notices)):
        places_by_message[message, kind].append(where)
    return [
        Notice(" ".join(first_few(places, 1)), message, kind)
        for (message, kind), places in places_by_message.items()
    ]
