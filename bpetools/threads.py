"""Spreading batches over threads. Kernels release the interpreter lock, so plain threads do."""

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

from bpetools.errors import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if threads is not None:
        return check_integer("threads", threads, 1)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return min(cores, _quota() or cores)


@functools.cache
def _quota() -> int | None:
    """A container may be given less processor time than its cores have."""
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        return None


def share(
    work: Callable[[Iterator[tuple[int, Item]]], Result], items: Iterable[Item], threads: int | None
) -> list[Result]:
    """Run `work` once a thread, each drawing (number, item) from the one stream of items.

    The calling thread is one of the workers, so Ctrl-C reaches it after one item at most.
    """
    numbered = enumerate(items)
    first = list(islice(numbered, thread_count(threads)))
    helper_count, stream = len(first) - 1, chain(first, numbered)
    del first
    lock, stop = threading.Lock(), threading.Event()
    results: list[Result] = []
    failures: list[BaseException] = []

    def draw() -> Iterator[tuple[int, Item]]:
        while not stop.is_set():
            with lock:
                item = next(stream, None)
            if item is None:
                return
            yield item

    def help_out() -> None:
        try:
            results.append(work(draw()))
        except BaseException as error:
            failures.append(error)
            stop.set()

    helpers = [  # each in the caller's context, which says where notices go
        threading.Thread(target=contextvars.copy_context().run, args=[help_out], daemon=True)
        for _ in range(helper_count)
    ]
    try:
        for helper in helpers:
            helper.start()
        results.append(work(draw()))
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
    parts = share(lambda drawn: [(at, function(item)) for at, item in drawn], items, threads)
    return [result for _, result in sorted(chain(*parts), key=lambda entry: entry[0])]


def ahead(items: Iterator[Item], threads: int | None) -> Iterator[Item]:
    """The same items. Given a second thread, it makes each while the one before is in use."""
    if thread_count(threads) == 1:
        yield from items
        return

    def start() -> Future[list[Item]]:
        return pool.submit(contextvars.copy_context().run, lambda: list(islice(items, 1)))

    with ThreadPoolExecutor(1) as pool:
        coming = start()
        while made := coming.result():
            coming = start()
            yield made.pop()


def without_blas_threads() -> AbstractContextManager[Any]:
    """Between calls, BLAS's own threads would spin on the cores that ours need."""
    return _thread_pools().limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
