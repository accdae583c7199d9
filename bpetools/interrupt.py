"""Answering Ctrl-C safely.

A `KeyboardInterrupt` is raised wherever the main thread happens to be. In one of LLVM's callbacks,
or in an extension that is being imported, it is swallowed, becomes another error, or crashes the
process. So the command raises none, and ends at once: its finished work is on disk already.
"""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from types import FrameType

INTERRUPTED = 130

_SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it


def end_on_interrupt() -> None:
    """For a process that is ours. One that was started to ignore Ctrl-C goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _end)


def deferred() -> contextlib.AbstractContextManager[None]:
    """In somebody else's process, hold a `KeyboardInterrupt` back until a short step is over."""
    raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return uninterrupted() if raises else contextlib.nullcontext()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """In any process, answer Ctrl-C only once a short step is over."""
    presses: list[tuple[int, FrameType | None]] = []
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda number, frame: presses.append((number, frame)))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if presses:
        handler(*presses[0])


def _end(*_: object) -> None:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            os.write(2, _SHOW_CURSOR * os.isatty(2) + b"interrupted\n")
        if temporary := sys.modules.get("bpetools.temporary"):
            temporary.clear_own()
    finally:
        os._exit(INTERRUPTED)
