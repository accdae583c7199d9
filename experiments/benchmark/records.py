"""A text file stored as corpora usually are: as JSON Lines, in one file or in compressed parts."""

import gzip
import json
import math
import sys
from pathlib import Path

import zstandard

RECORD_CHARACTERS = 3000
PARTS = 8


def stored_as(file: Path, form: str, folder: Path, copies: int = 1) -> Path:
    """The path of a file's text as "jsonl", "gz" or "zst". It is written if it is not there yet.

    With several `copies`, each part holds its records so many times.
    """
    target = folder / f"{file.stem}-{form}-{copies}"
    if target.exists():
        return target
    text = file.read_text("utf-8")
    lines = [
        json.dumps(
            {"id": start, "text": text[start : start + RECORD_CHARACTERS]}, ensure_ascii=False
        )
        for start in range(0, len(text), RECORD_CHARACTERS)
    ]
    target.mkdir()
    step = len(lines) if form == "jsonl" else math.ceil(len(lines) / PARTS)
    for number, start in enumerate(range(0, len(lines), step)):
        content = "".join(f"{line}\n" for line in lines[start : start + step]).encode()
        if form == "jsonl":
            (target / f"{number}.jsonl").write_bytes(content * copies)
        else:
            packed = gzip.compress(content, 6) if form == "gz" else zstandard.compress(content)
            (target / f"{number}.jsonl.{form}").write_bytes(packed * copies)
    return target


if __name__ == "__main__":
    print(stored_as(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])))
