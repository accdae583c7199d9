"""Running work on several threads. Kernels release the GIL, so no processes are needed."""

import contextlib
import contextvars
import functools
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

from bpetools.text.quantities import check_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_default_threads: contextvars.ContextVar[int | None] = contextvars.ContextVar(
    "default_threads", default=None
)


@contextlib.contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Set the default number of threads for the enclosed code, such as a training algorithm."""
    previous = _default_threads.set(thread_count(threads))
    try:
        yield
    finally:
        _default_threads.reset(previous)


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the default, or else the cores that this process may use."""
    if threads is None:
        threads = _default_threads.get()
    if threads is not None:
        return check_count("threads", threads, 1)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


@functools.cache
def _cpu_quota() -> int | None:
    """A container's limit on processor time, in cores. None if there is no limit."""
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        return None


def share(
    work: Callable[[Iterator[tuple[int, Item]]], Result], items: Iterable[Item], threads: int | None
) -> list[Result]:
    """Call `work` once on each thread, and return the results in no fixed order.

    Each call gets an iterator of (index, item). Every item goes to exactly one of the calls. The
    calling thread is one of the workers, so Ctrl-C reaches it after one item at most.
    """
    numbered = enumerate(items)
    first_items = list(islice(numbered, thread_count(threads)))  # no more threads than items
    helper_count = len(first_items) - 1
    pending = chain(first_items, numbered)
    del first_items  # so that their memory can be freed once they are processed
    lock = threading.Lock()
    stop = threading.Event()
    results: list[Result] = []
    failures: list[BaseException] = []

    def take_items() -> Iterator[tuple[int, Item]]:
        while not stop.is_set():
            with lock:
                numbered_item = next(pending, None)
            if numbered_item is None:
                return
            yield numbered_item

    def run_helper() -> None:
        try:
            results.append(work(take_items()))
        except BaseException as error:
            failures.append(error)
            stop.set()

    # Each helper runs in a copy of the caller's context, which says where notices go.
    helpers = [
        threading.Thread(target=contextvars.copy_context().run, args=[run_helper], daemon=True)
        for _ in range(helper_count)
    ]
    try:
        for helper in helpers:
            helper.start()
        results.append(work(take_items()))
        for helper in helpers:
            helper.join()
    finally:
        stop.set()
    if failures:
        raise failures[0]
    return results


def spread(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> list[Result]:
    """`[function(item) for item in items]`, on several threads."""

    def work(numbered: Iterator[tuple[int, Item]]) -> list[tuple[int, Result]]:
        return [(index, function(item)) for index, item in numbered]

    by_index = dict(chain.from_iterable(share(work, items, threads)))
    return [by_index[index] for index in sorted(by_index)]


def prefetched(items: Iterator[Item], threads: int | None) -> Iterator[Item]:
    """Yield the same items. A second thread, if allowed, prepares the next item in advance."""
    if thread_count(threads) == 1:
        yield from items
        return

    def prefetch() -> Future[list[Item]]:
        return pool.submit(contextvars.copy_context().run, lambda: list(islice(items, 1)))

    with ThreadPoolExecutor(1) as pool:
        future = prefetch()
        while fetched := future.result():
            future = prefetch()
            yield fetched.pop()


def without_blas_threads() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread. Its idle threads would busy-wait on cores that ours need."""
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
