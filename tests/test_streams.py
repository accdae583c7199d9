import itertools
import threading

import pytest

from bpetools.streams import in_order, share_streams

WAIT = 60  # seconds; a barrier breaks after so long, where threads do not run at once


def test_streams_are_read_at_once_and_every_item_is_given_once():
    barrier = threading.Barrier(3, timeout=WAIT)

    def stream(name, length):
        barrier.wait()  # which passes only if three threads are each inside a stream
        yield from (f"{name}{number}" for number in range(length))

    lengths = {"a": 50, "b": 0, "c": 7}
    streams = [stream(name, length) for name, length in lengths.items()]
    given = sorted(itertools.chain(*share_streams(list, streams, 3)))
    assert given == [
        ((number, place), f"{name}{place}")
        for number, (name, length) in enumerate(lengths.items())
        for place in range(length)
    ]


def test_threads_share_a_single_stream():
    barrier = threading.Barrier(4, timeout=WAIT)

    def work(items):
        return [(barrier.wait(), item)[1] for _, item in items]

    assert sorted(map(len, share_streams(work, [range(8)], 4))) == [2, 2, 2, 2]


def test_an_error_in_an_earlier_stream_wins_although_it_comes_later():
    second_has_failed = threading.Event()

    def first():
        assert second_has_failed.wait(WAIT)
        yield from range(1000)
        raise ValueError("first")

    def second():
        second_has_failed.set()
        raise KeyError("second")
        yield

    with pytest.raises(ValueError, match="first"):
        share_streams(list, [first(), second(), itertools.count()], 2)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_keep_their_order_and_few_items_are_taken_ahead(threads):
    source, used = itertools.count(), set()

    def square(number):
        used.add(threading.get_ident())
        return number * number

    results = in_order(square, source, threads)
    assert list(itertools.islice(results, 500)) == [number * number for number in range(500)]
    assert next(source) <= 500 + 3 * threads and len(used) <= threads


def test_the_calling_thread_works_too_and_an_error_waits_for_its_turn():
    barrier = threading.Barrier(2, timeout=WAIT)

    def invert(number):
        barrier.wait()
        return 1 / number

    results = in_order(invert, [2, 0], 2)
    assert next(results) == 0.5
    with pytest.raises(ZeroDivisionError):
        next(results)
