"""Reading a remote file in order, without fetching much more than has been read."""

from collections.abc import Iterator

from bpetools.errors import BpeToolsError
from bpetools.text import batch
from bpetools.text.storage.paths import opened
from bpetools.text.storage.web import HEAD_BYTES, WebFile

_COLUMNAR_MAGIC = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
# Each request takes time, so requests grow with what has been read: to an eighth of it.
_GROWTH_DIVISOR = 8
_MAX_BLOCKS_PER_REQUEST = 32


class Download:
    """The bytes of a URL from `start` to `stop`."""

    def __init__(self, url: str, start: int, stop: int | None):
        self.url = url
        self.start = start
        self.stop = stop
        self.ignores_ranges = False  # known once the first block is read

    def blocks(self) -> Iterator[bytes]:
        """Blocks of BATCH_BYTES, as from a local file.

        Only a Parquet or Arrow file starts with a short block, as its reader will seek from there.
        """
        block_size = batch.BATCH_BYTES
        with opened(self.url, read_ahead=False) as file:
            raw = getattr(file, "raw", None)
            self.ignores_ranges = isinstance(raw, WebFile) and raw.ignores_ranges
            position = self.start
            head = b""
            if self.start:
                file.seek(self.start)
            elif self.stop is None and block_size > HEAD_BYTES:
                head = file.read(HEAD_BYTES)
                if head.startswith(_COLUMNAR_MAGIC):
                    yield head
                    position = len(head)
                    head = b""
            while position != self.stop:
                block_count = (position - self.start) // block_size // _GROWTH_DIVISOR
                size = block_size * min(max(block_count, 1), _MAX_BLOCKS_PER_REQUEST)
                if self.stop is not None:
                    size = min(size, self.stop - position)
                data = head + file.read(size - len(head))
                head = b""
                if not data:
                    break
                position += len(data)
                for offset in range(0, len(data), block_size):
                    yield data[offset : offset + block_size]
        if self.stop not in (None, position):
            raise BpeToolsError(f"{self.url}: the file became shorter while it was being read")
