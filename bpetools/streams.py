"""Sharing the work of streams among threads, where a stream's items come one after another."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from bpetools.threads import spread, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Turn = tuple[int, int]  # the number of a stream, and that of an item in it

_AHEAD_PER_THREAD = 3  # items that `in_order` may take before their results are asked for


class _SharedStream(Generic[Item]):
    def __init__(self, number: int, items: Iterable[Item]) -> None:
        self.number = number
        self.items = iter(items)
        self.lock = threading.Lock()  # only one thread at a time may advance it
        self.taken = 0
        self.readers = 0
        self.is_open = True


class _Streams(Generic[Item]):
    """Gives each thread a stream to itself while there are enough. After that, threads join up."""

    def __init__(self, streams: Sequence[Iterable[Item]]) -> None:
        self.streams = [_SharedStream(number, items) for number, items in enumerate(streams)]
        self.lock = threading.Lock()

    def close_from(self, number: int) -> None:
        for stream in self.streams[number:]:
            stream.is_open = False

    def _join(self) -> _SharedStream[Item] | None:
        with self.lock:
            open_streams = (stream for stream in self.streams if stream.is_open)
            stream = min(open_streams, key=lambda stream: stream.readers, default=None)
            if stream:
                stream.readers += 1
            return stream

    def items(self, turns: list[Turn]) -> Iterator[tuple[Turn, Item]]:
        """One thread's items. `turns[0]` is set to the turn of each before it is read."""
        while stream := self._join():
            while stream.is_open:
                with stream.lock:
                    turns[0] = stream.number, stream.taken
                    stream.taken += 1
                    try:
                        item = next(stream.items)
                    except StopIteration:
                        stream.is_open = False
                        break
                yield turns[0], item


def share_streams(
    work: Callable[[Iterator[tuple[Turn, Item]]], Result],
    streams: Sequence[Iterable[Item]],
    threads: int | None,
) -> list[Result]:
    """As `threads.share`, but several streams are read at once, so items come in no fixed order.

    Of several errors, the one that is raised is the one that a single thread would have met.
    """
    shared = _Streams(streams)
    failures: dict[Turn, Exception] = {}

    def run(_: int) -> list[Result]:
        turns = [(0, 0)]
        try:
            return [work(shared.items(turns))]
        except Exception as error:
            failures[turns[0]] = error
            shared.close_from(turns[0][0])  # earlier streams go on, as they may fail too
            return []

    count = thread_count(threads)
    try:
        results = spread(run, range(count), count)
    finally:
        shared.close_from(0)
    if failures:
        raise failures[min(failures)]
    return [result for outcome in results for result in outcome]


def in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """`map(function, items)` on several threads, in constant memory.

    The calling thread reads the items. It also calls `function` when it would otherwise wait.
    """
    count = thread_count(threads)
    if count == 1:
        yield from map(function, items)
        return
    pending: deque[tuple[Item, Future[Result]]] = deque()

    def first_result() -> Result:
        for place, (item, future) in enumerate(list(pending)):
            if pending[0][1].done():
                break
            if future.cancel():  # no other thread has started it
                pending[place] = item, _called_now(function, item)
        return pending.popleft()[1].result()

    pool = ThreadPoolExecutor(count - 1)
    try:
        for item in items:
            pending.append((item, pool.submit(contextvars.copy_context().run, function, item)))
            if len(pending) >= _AHEAD_PER_THREAD * count:
                yield first_result()
        while pending:
            yield first_result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _called_now(function: Callable[[Item], Result], item: Item) -> Future[Result]:
    future: Future[Result] = Future()
    try:
        future.set_result(function(item))
    except Exception as error:
        future.set_exception(error)
    return future
