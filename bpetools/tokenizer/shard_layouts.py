"""The layouts of binary token files. All have the IDs end to end, little-endian.

- `flat` has nothing else.
- `llmc` has llm.c's header before them: 256 int32s, of which the first three are the magic, the
  version and the number of IDs.
- `megatron` has an `.idx` file beside them: `INDEX_HEADER`, each document's length (int32), each
  one's offset in bytes (int64), and the numbers from 0 to the count of documents (int64), since
  every document is one sequence.
"""

import struct

import numpy as np

LAYOUTS = ("flat", "megatron", "llmc")
DTYPES: dict[str, np.dtype] = {"uint16": np.dtype("<u2"), "uint32": np.dtype("<u4")}

INDEX_HEADER = struct.Struct("<9sQBQQ")  # the magic, version 1, the type, sequences, documents + 1
INDEX_MAGIC = b"MMIDIDX\0\0"
INDEX_TYPES = {"uint16": 8, "uint32": 4}  # it has no uint32, and 4 is int32, with the same bytes

LLMC_HEADER = struct.Struct("<3i1012x")
_LLMC_MARKS = {"uint16": (20240520, 1), "uint32": (20240801, 7)}  # the magic and the version


def llmc_header(dtype: str, count: int) -> bytes:
    return LLMC_HEADER.pack(*_LLMC_MARKS[dtype], count)


def parse_llmc_header(head: bytes) -> tuple[str, int] | None:
    """The type and number of a file's IDs, if these first bytes of it are llm.c's header."""
    if len(head) == LLMC_HEADER.size:
        count = LLMC_HEADER.unpack(head)[2]
        for dtype in DTYPES:
            if head == llmc_header(dtype, count):
                return dtype, count
    return None
