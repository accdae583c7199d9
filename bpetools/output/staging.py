"""New files wait in a temporary folder, and then change places with the old ones."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from bpetools.temporary import temporary_path

Move = tuple[Path, Path]  # from, to


class Staging:
    """The new files of one output. Each waits on the file system of the place that it is for."""

    def __init__(self, folder: Path, label: str, cleanup: contextlib.ExitStack) -> None:
        self.folder, self.label, self.cleanup = folder, label, cleanup
        self.files: dict[str, Path] = {}  # by name, in the order in which they were asked for
        self._waiting_rooms: dict[Path, Path] = {}  # by the folder that each is in

    def path(self, name: str) -> Path:
        """Where to write the file of this name."""
        if name not in self.files:
            room = self._room_in(self.target(name).parent)
            self.files[name] = room / f"new-{len(self.files)}"
        return self.files[name]

    def scratch_folder(self) -> Path:
        """For temporary files that may be as large as the output."""
        return self._room_in(Path(os.path.realpath(self.folder)))

    def target(self, name: str) -> Path:
        """The file's place, past any symbolic links."""
        return Path(os.path.realpath(self.folder / name))

    def _room_in(self, folder: Path) -> Path:
        if folder not in self._waiting_rooms:
            folder.mkdir(parents=True, exist_ok=True)
            room = self.cleanup.enter_context(temporary_path(folder, self.label))
            room.mkdir()
            self._waiting_rooms[folder] = room
        return self._waiting_rooms[folder]

    def finish_files(self) -> None:
        """Put them on disk. One that replaces a private file is private too."""
        for name, path in self.files.items():
            with open(path, "ab") as file:
                os.fsync(file.fileno())
            with contextlib.suppress(OSError):
                shutil.copymode(self.target(name), path)

    def moves(self, stale: Iterable[str]) -> list[Move]:
        """The old files go aside, the `stale` ones too, and only then do the new ones come in.

        The first file leaves first and arrives last, so it is never there beside a mixed set.
        """
        old = [self.target(name) for name in self.files if self.target(name).exists()]
        for name in stale:  # a link is removed, and not what it leads to
            path = self.folder / name
            old.append(Path(os.path.realpath(path.parent), path.name))
        leaving = [(path, self._room_in(path.parent) / f"old-{n}") for n, path in enumerate(old)]
        arriving = [(path, self.target(name)) for name, path in reversed(self.files.items())]
        return leaving + arriving


def move_all(moves: Iterable[Move]) -> None:
    """Make all the moves or, if one fails, undo those that were made."""
    done: list[Move] = []
    try:
        for source, destination in moves:
            os.replace(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            os.replace(destination, source)
        raise


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process or thread is committing in the folder."""
    if os.name != "posix":
        import filelock

        with filelock.FileLock(folder / ".bpetools-commit"):
            yield
        return
    import fcntl  # it locks the folder itself, so that no lock file is left in it

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
