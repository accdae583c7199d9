"""Models to and from files, with a file for each format."""

import contextlib
import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bpetools.errors import BpeToolsError, check_choice
from bpetools.files import PathLike, names_folder, writing
from bpetools.formats.stored import Given, Stored, about
from bpetools.model.model import Model


class Format(NamedTuple):
    """Its modules are imported when they are first needed."""

    reader: str  # has `claims`, whether a file looks like this format, and `read`
    writer: str | None = None  # has `write`, which gives each file's text or an error
    file_name: str = ""  # when it is saved in a folder; "" if it is a folder of several files


# A file of text is of the first format that claims it.
FORMATS = {
    "sentencepiece": Format("sentencepiece"),
    "bpetools": Format("native", "native", "model.json"),
    "hf": Format("hf", "hf", "tokenizer.json"),
    "transformers": Format("hf", "transformers"),
    "tekken": Format("tekken"),
    "tiktoken": Format("tiktoken", "tiktoken", "ranks.tiktoken"),
    "gpt2": Format("gpt2", "gpt2"),
    "subword-nmt": Format("subword_nmt", "subword_nmt", "codes.txt"),
}


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


def read_model(file: Stored, given: Given, format: str | None) -> Model:
    with about(file.name):
        format = "sentencepiece" if file.is_sentencepiece else format  # the one binary format
        model: Model = _module(FORMATS[format or _format_of(file)].reader).read(file, given)
        _check_given(model, given)
    model.pretokenizer.warn_if_slow()
    return model


def _format_of(file: Stored) -> str:
    for name, format in FORMATS.items():
        if name != "sentencepiece" and _module(format.reader).claims(file):
            return name
    if file.is_json:
        raise BpeToolsError(
            'not a tokenizer: this JSON has neither "format": "bpetools" nor a "model" object, '
            "and is not a table of token IDs"
        )
    raise BpeToolsError(
        "not a tokenizer that we can read: expected a bpetools model, a tokenizer.json, vocab.json "
        "with merges.txt, a tiktoken rank file, a SentencePiece model, tekken.json or subword-nmt "
        "codes"
    )


def _check_given(model: Model, given: Given) -> None:
    """Refuse a setting that the format has passed over because the file holds its own."""
    name, own = model.pretokenizer.name, model.special_ids
    if given.pretokenizer not in (None, name):
        from bpetools.formats.published import as_published

        if as_published(str(given.pretokenizer)) != name:
            raise BpeToolsError(f"it holds its own pre-tokenizer, {name!r:.80}, so give none")
    if given.special_tokens is not None and given.special_ids(own, model.size) != own:
        raise BpeToolsError("it holds its own special tokens, so give none")


def write_model(model: Model, path: PathLike, format: str, **roles: str | None) -> None:
    """Write a tokenizer so that the format's own tools give its IDs, or else write nothing."""
    check_choice("format", format, FORMATS)
    if not (writer := FORMATS[format].writer):
        raise BpeToolsError(f"{path}: the {format} format can be read, but not written")
    if named := {role: text for role, text in roles.items() if text is not None}:
        with about(os.fspath(path)):
            if format != "transformers":
                raise BpeToolsError(f"only the transformers format takes {' or '.join(named)}")
            model = _module(writer).with_roles(model, named, os.fspath(path))
    name = FORMATS[format].file_name
    if name and os.path.isdir(path) and not names_folder(path):
        raise BpeToolsError(
            f"{path}: this is a folder: give a file's name, or end it with / to write {name} in it"
        )
    try:
        files = _module(writer).write(model, Path(path, name * names_folder(path)))
    except BpeToolsError as error:
        raise BpeToolsError(
            f"{path}: cannot save in the {format} format: {error}. The bpetools format holds any "
            "tokenizer"
        ) from error
    # No file takes its place until all are written.
    with contextlib.ExitStack() as stack:
        for target, text in files.items():
            file = stack.enter_context(writing(target))
            file.write(text.encode())
            file.flush()
