"""An existing Dask cluster as a standard executor."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

from bpetools import progress
from bpetools.errors import BpeToolsError, require
from bpetools.study.work import build, check_build

CONNECT_SECONDS = 10


@contextlib.contextmanager
def executor_for(executor: Any) -> Iterator[Executor | None]:
    """From None, an `Executor`, a Dask client, or the address of a Dask scheduler."""
    if executor is None or isinstance(executor, Executor):
        yield executor
        return
    if not isinstance(executor, str) and not hasattr(executor, "get_executor"):
        raise BpeToolsError(
            "executor must be a concurrent.futures.Executor, a Dask client or a scheduler's "
            f"address, not {type(executor).__name__}"
        )
    distributed = require("distributed", "cluster", "running on a cluster")
    with contextlib.ExitStack() as stack:
        client = executor
        if isinstance(executor, str):
            client = stack.enter_context(_connect(distributed, executor))
        with progress.task("Waiting for a worker", None):
            client.wait_for_workers(1)
        _check_workers(client)
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker as error:
            raise BpeToolsError(
                "one task has killed several workers, most likely by taking too much memory: give "
                "them more, or set --memory-limit. Finished work is kept"
            ) from error


def _connect(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BpeToolsError(
            f"cannot reach a Dask scheduler at {address} ({error}): check that `dask scheduler` "
            "is running there, and give its address as tcp://HOST:PORT"
        ) from error


def _check_workers(client: Any) -> None:
    def their_build() -> str:  # nested, so that it is sent whole to a worker that lacks bpetools
        try:
            from bpetools.study import work
        except ImportError:
            return "missing or in another version"
        return work.build()

    for address, theirs in client.run(their_build, on_error="ignore").items():
        check_build(f"the worker {address}", theirs, build())
