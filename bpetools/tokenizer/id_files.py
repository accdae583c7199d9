"""Token IDs in files: a NumPy array, Parquet with a row per document, or a line per document."""

import io
import math
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np

from bpetools import text
from bpetools.errors import BpeToolsError
from bpetools.output import output_file
from bpetools.text import opened, shown
from bpetools.tokenizer.encoded import Part

Parts = Iterable[tuple[str, Part]]  # each with the name of the input that it is from

SIGNATURE = rb"(?s)\x93NUMPY.{4}\{'descr': '<i4'|PAR1.*bpetools\.ids|[0-9 \n]*\Z"
# Endings that promise a format which we do not write.
_OTHER_FORMATS = (
    "gz", "bz2", "xz", "zst", "zip", "npz", "pt", "pth", "pkl", "safetensors", "h5", "arrow",
    "feather", "idx",
)  # fmt: skip
_AT_ONCE = 1 << 18  # IDs
_IDS = re.compile(r"[\s,\[\]]*+(?:-?[0-9]{1,18}(?![0-9-])[\s,\[\]]*+)*+")


def write(path: str, parts: Parts) -> None:
    """Write IDs as they come, in the form that the file's ending names."""
    ending = os.path.splitext(path)[1].lower().removeprefix(".")
    if ending in _OTHER_FORMATS:
        raise BpeToolsError(
            f"{path}: IDs are not written as .{ending}: name the file .npy, .parquet, .bin or .txt"
        )
    writer = {"npy": _write_array, "parquet": _write_table}.get(ending)
    with output_file(path, SIGNATURE) as file:
        (writer or write_lines)(file, parts)


def write_lines(file: BinaryIO, parts: Parts) -> None:
    begun = False  # the line that is being written has IDs already
    for _, (ids, offsets, unfinished) in parts:
        words, bounds = list(map(str, ids.tolist())), offsets.tolist()
        lines = [" ".join(words[bounds[at] : bounds[at + 1]]) for at in range(len(bounds) - 1)]
        if lines:
            lead = " " * (begun and bool(lines[0]))
            file.write((lead + "\n".join(lines) + "\n" * (not unfinished)).encode())
            begun = unfinished and (begun or bool(lines[-1]))


def _write_array(file: BinaryIO, parts: Parts) -> None:
    def header(count: int) -> None:  # NumPy pads it, so its size is the same for any count
        fields = {"descr": "<i4", "fortran_order": False, "shape": (count,)}
        np.lib.format.write_array_header_1_0(file, fields)

    header(count := 0)
    for _, part in parts:
        file.write(part.ids.tobytes())
        count += len(part.ids)
    file.seek(0)
    header(count)


def _write_table(file: BinaryIO, parts: Parts) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema(
        {"file": pa.string(), "ids": pa.large_list(pa.int32())}, {"bpetools.ids": "1"}
    )
    begun: list[np.ndarray] = []
    with pq.ParquetWriter(file, schema) as writer:
        for name, (ids, offsets, unfinished) in parts:
            begun.append(ids)
            if not unfinished:
                whole, begun = np.concatenate(begun), []
                bounds = np.append(0, offsets[1:] + len(whole) - len(ids))
                names = pa.repeat(text.utf8(name).decode(), len(bounds) - 1)
                writer.write_table(
                    pa.table([names, pa.LargeListArray.from_arrays(bounds, whole)], schema=schema)
                )


def looks_like_ids(written: str) -> bool:
    return _IDS.fullmatch(written) is not None


def parse(written: str, where: str) -> np.ndarray:
    """Whole numbers with spaces or commas between them, perhaps in brackets."""
    if (end := _IDS.match(written).end()) < len(written):  # type: ignore[union-attr]
        raise BpeToolsError(f"{where}: expected token IDs, but found {written[end : end + 20]!r}")
    return np.array(re.findall(r"-?[0-9]+", written), np.int64)


def read(path: str) -> Iterator[tuple[int, np.ndarray]]:
    """The IDs in a file that `write` made, some at a time, each with its document's number."""
    (name,), ending = text.resolve(path)[:1], path.rpartition(".")[2].lower()
    if ending not in ("npy", "parquet"):
        yield from _read_lines(name)
        return
    with opened(name) as file:
        try:
            yield from (_read_array if ending == "npy" else _read_table)(file)
        except Exception as error:  # NumPy and Arrow each have many ways to refuse a file
            raise BpeToolsError(f"{name}: not a file of token IDs, or damaged: {error}") from error


def _read_lines(name: str) -> Iterator[tuple[int, np.ndarray]]:
    batches = text.read(name, text.ReadOptions(format="text"))
    blocks = (batch.data.decode(errors="replace") for batch in batches)
    number, rest = 1, next(blocks, "")
    if "[" in rest and (rest := rest + "".join(blocks)).count("[") == 1:
        yield 1, parse(rest, f"{shown(name)}: line 1")  # one list, over however many lines
        return
    for block in chain([""], blocks):
        *lines, last = (rest + block).split("\n")
        begun, _, rest = last.rpartition(" ")  # the last ID may go on in the next block
        for at, line in enumerate([*lines, begun] if last else lines, number):
            yield at, parse(line, f"{shown(name)}: line {at}")
        number += len(lines)
    if rest or number == 1:
        yield number, parse(rest, f"{shown(name)}: line {number}")


def _read_array(file: BinaryIO) -> Iterator[tuple[int, np.ndarray]]:
    """Each row is a document."""
    first = np.lib.format.read_magic(file) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = header(file)
    if len(shape) > 1:
        whole = np.frombuffer(file.read(), dtype).reshape(shape, order="F" if by_column else "C")
        yield from enumerate(whole)
        return
    for start in range(0, (count := math.prod(shape)) or 1, _AT_ONCE):
        size = min(count - start, _AT_ONCE)
        yield 0, np.frombuffer(file.read(size * dtype.itemsize), dtype, size)


def _read_table(file: BinaryIO) -> Iterator[tuple[int, np.ndarray]]:
    """Arrow decodes a row whole, so the longest document must fit in memory."""
    import pyarrow.parquet as pq

    table = pq.ParquetFile(file if file.seekable() else io.BytesIO(file.read()), pre_buffer=False)
    groups = (table.read_row_group(at, ["ids"])["ids"] for at in range(table.num_row_groups))
    for number, row in enumerate(chain.from_iterable(groups)):
        ids = row.values.to_numpy()
        yield from ((number, ids[at : at + _AT_ONCE]) for at in range(0, len(ids) or 1, _AT_ONCE))
