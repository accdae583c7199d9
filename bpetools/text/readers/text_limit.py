"""Reading no more than a given amount of text, as a source's `max_bytes` asks."""

from collections.abc import Iterable, Iterator

from bpetools.errors import BpeToolsError
from bpetools.text.batch import Batch
from bpetools.text.readers import plain
from bpetools.text.readers.read import read_stream
from bpetools.text.readers.recognition import format_of
from bpetools.text.storage.stream import Stream


def counts_have_no_start(where: str) -> BpeToolsError:
    return BpeToolsError(
        f"{where}: max_bytes is for running text, but these are word counts: leave it out. To use "
        "part of them, give the mix a budget"
    )


def is_read_by_line(stream: Stream) -> bool:
    """Whether a file is one document only by default, so that a part of it may end at any line."""
    return stream.options.document is None and format_of(stream) == "text"


class TextLimit:
    """Lets documents through until the next one would exceed `max_bytes`. None is no limit.

    It asks for no batch after the one in which the limit is reached.
    """

    def __init__(self, max_bytes: int | None):
        self.max_bytes = max_bytes
        self.size = 0  # the bytes that were let through
        self.is_reached = False

    def read(self, stream: Stream) -> Iterator[Batch]:
        batches = read_stream(stream, format_of(stream))
        return self.apply(batches, stream.name, is_read_by_line(stream))

    def apply(self, batches: Iterable[Batch], where: str, by_line: bool = False) -> Iterator[Batch]:
        """`by_line` is for a single document, which is then cut at the end of a line."""
        if self.max_bytes is None:
            return self._all(batches)
        if by_line:
            return plain.documents(self._first_lines(batches, self.max_bytes), "file", str)
        return self._first_documents(batches, self.max_bytes, where)

    def _all(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self.size += len(batch.data)
            yield batch

    def _first_lines(self, batches: Iterable[Batch], max_bytes: int) -> Iterator[bytes]:
        unfinished_line = bytearray()
        for batch in batches:
            room = max_bytes - self.size - len(unfinished_line)
            fits = len(batch.data) <= room
            if fits and not batch.unfinished:
                end = len(batch.data)  # the last line needs no line end
            else:
                end = batch.data.rfind(b"\n", 0, room) + 1
            if end or (fits and not batch.unfinished):
                lines = bytes(unfinished_line) + batch.data[:end]
                unfinished_line.clear()
                self.size += len(lines)
                yield lines
            if not fits or self.size == max_bytes:
                self.is_reached = True
                return
            unfinished_line += batch.data[end:]

    def _first_documents(
        self, batches: Iterable[Batch], max_bytes: int, where: str
    ) -> Iterator[Batch]:
        held: list[Batch] = []  # the parts of a document that may yet turn out too long
        room = max_bytes
        for batch in batches:
            if batch.weights is not None:
                raise counts_have_no_start(where)
            room_after = room - len(batch.data)
            self.is_reached = room_after < 0 or (room_after == 0 and not batch.unfinished)
            if self.is_reached:
                batch = _first_that_fit(batch, room)
                if len(batch.offsets) == 1:
                    held.clear()
            held.append(batch)
            room = room_after
            if not batch.unfinished:
                self.size += sum(len(part.data) for part in held)
                yield from held
                held.clear()
            if self.is_reached:
                return


def _first_that_fit(batch: Batch, room: int) -> Batch:
    """Once the room is exactly filled, not even an empty document follows."""
    count = int(batch.offsets[1:].searchsorted(room))  # the documents that leave some room
    if batch.offsets[count + 1] == room and not batch.unfinished:
        count += 1
    offsets = batch.offsets[: count + 1]
    return Batch(batch.data[: offsets[-1]], offsets, skipped=batch.skipped)
