"""The machinery that a study or a count is run with."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.study.cluster import executor_for
from bpetools.study.work import Workshop, workshop
from bpetools.text.quantities import parse_bytes


class Means(NamedTuple):
    """How a study is run. None of it changes the results."""

    executor: Any = None
    work: PathLike | None = None
    threads: int | None = None
    memory_limit: int | str | None = None

    @contextlib.contextmanager
    def open(self) -> Iterator[Workshop]:
        limit = None if self.memory_limit is None else parse_bytes(self.memory_limit)
        if limit == 0:
            raise BpeToolsError("the memory limit must be above 0")
        with (
            executor_for(self.executor) as executor,
            workshop(executor, self.work, self.threads, limit) as shop,
        ):
            yield shop
