"""A data set's own ways to write a line end, or to mark text that is missing."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from bpetools.text.batch import Batch, batch_of
from bpetools.text.readers.plain import Place, whole_lines
from bpetools.text.readers.records import as_text


def unescaped(text: bytes) -> bytes:
    return text.replace(b"\\n", b"\n")


def unescaped_batches(batches: Iterable[Batch]) -> Iterator[Batch]:
    """With an LF for each backslash and `n`, even where a long document is cut between the two."""
    carried = b""
    for batch in batches:
        texts = batch.documents()
        if texts:
            texts[0], carried = carried + texts[0], b""
            if batch.unfinished and texts[-1].endswith(b"\\"):
                texts[-1], carried = texts[-1][:-1], b"\\"
        changed = batch_of(list(map(unescaped, texts)))
        yield batch._replace(data=changed.data, offsets=changed.offsets)


def missing_test(pattern: str) -> Callable[[bytes, bytes], bool]:
    """Whether a text is all the pattern, spaces aside. The pattern may look at the next line."""
    import regex

    whole = regex.compile(rf"(?:{pattern})(?=\n[^\n]*\Z)")

    def is_missing(text: bytes, following: bytes) -> bool:
        next_line = as_text(following).strip().replace("\n", " ")
        return whole.match(f"{as_text(text).strip()}\n{next_line}") is not None

    return is_missing


def without_missing_records(batches: Iterable[Batch], pattern: str) -> Iterator[Batch]:
    is_missing = missing_test(pattern)
    for batch in batches:
        texts = batch.documents()
        kept = [index for index, text in enumerate(texts) if not is_missing(text, b"")]
        weights = None if batch.weights is None else batch.weights[np.array(kept, np.int64)]
        changed = batch_of([texts[index] for index in kept])
        yield changed._replace(weights=weights, skipped=batch.skipped)


def with_missing_lines_empty(
    blocks: Iterable[bytes], pattern: str, place: Place
) -> Iterator[bytes]:
    is_missing = missing_test(pattern)
    # An LF is added to end the last line, and each block's last LF is held back for the next.
    held = b""
    for _, block in whole_lines(chain(blocks, [b"\n"]), place):
        lines = block[:-1].split(b"\n")
        for index, line in enumerate(lines):
            if is_missing(line, b""):
                lines[index] = b"\r" if line.endswith(b"\r") else b""
        yield held + b"\n".join(lines)
        held = b"\n"
