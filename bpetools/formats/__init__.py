"""Tokenizers to and from files, with a file for each format."""

from pathlib import Path

from bpetools.errors import check_choice
from bpetools.files import PathLike, write_file
from bpetools.formats import native
from bpetools.text import parse_json
from bpetools.tokenizer.tokenizer import Tokenizer


def load(path: PathLike) -> Tokenizer:
    return Tokenizer(native.from_json(parse_json(Path(path).read_bytes(), str(path))))


def save(tokenizer: Tokenizer, path: PathLike, format: str = native.NAME) -> None:
    check_choice("format", format, [native.NAME])
    write_file(path, native.dumps(tokenizer._model))
