"""How long work tells whoever is watching. The library is silent unless a watcher is set."""

import contextlib
from collections.abc import Callable, Iterator


class Watcher:
    """Does nothing; the command line's subclass draws progress bars."""

    def compiling(self) -> None:
        """A kernel was not in the cache and is being compiled."""

    def note(self, message: str) -> None:
        """Something was done to the input that is right, but that the user may want to know."""

    @contextlib.contextmanager
    def task(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Follow a task of `total` units, giving a function to call with each amount done."""
        yield lambda amount: None


_watchers = [Watcher()]


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def compiling() -> None:
    _watchers[-1].compiling()


def note(message: str) -> None:
    _watchers[-1].note(message)


def task(label: str, total: int | None) -> contextlib.AbstractContextManager[Callable[[int], None]]:
    return _watchers[-1].task(label, total)
