"""Our own model file: versioned JSON that holds any tokenizer. docs/formats.md lists its keys."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError, check_integer, check_version
from bpetools.formats.stored import Given, Stored
from bpetools.model.model import Model, Vocabulary, listed_model, trained_model
from bpetools.pretokenize.pretokenizer import Pretokenizer

NAME = "bpetools"
VERSION = 1

_KEPT = ("post_processor", "transformers")  # for export alone: they change no ID


def claims(file: Stored) -> bool:
    return file.is_json and file.document.get("format") == NAME


def read(file: Stored, given: Given) -> Model:
    return from_json(file.document)


def write(model: Model, path: Path) -> dict[Path, str]:
    return {path: dumps(model)}


def dumps(model: Model) -> str:
    """The file's text, with one key on each line."""
    if model.segmenter != "merges":  # a reader of version 1 would apply the merges instead
        raise BpeToolsError(f'no format holds the segmenter "{model.segmenter}"')
    document: dict[str, Any] = {
        "format": NAME,
        "version": VERSION,
        "pretokenizer": model.pretokenizer.to_json(),
        "alphabet": asdict(model.alphabet),
        "dropout": model.dropout,
        "training": model.training,
        "merges": model.merges.tolist(),
        "counts": None if model.counts is None else model.counts.tolist(),
    }
    if not model.derived:
        document["vocabulary"] = {
            "whole_words": model.whole_words,
            "sweep": model.sweep,
            "byte_ids": model.byte_ids.tolist(),
            "added_ids": model.added_ids,
            "ends_word": np.flatnonzero(model.vocabulary.ends_word).tolist(),
            "results": model.results.tolist(),
            "tokens": [token.decode("latin-1") for token in model.vocabulary.tokens()],
        }
    document |= {key: getattr(model, key) for key in _KEPT if getattr(model, key) is not None}
    lines = (
        f'"{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in document.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def from_json(document: dict[str, Any]) -> Model:
    """The model that a parsed file describes."""
    check_version("version", "a model", document.get("version"), VERSION)
    try:
        return _model(document)
    except KeyError as error:
        raise BpeToolsError(f"the model is damaged: it lacks the key {error}") from error
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise BpeToolsError(
            f"the model is damaged: a value has the wrong type ({error})"
        ) from error


def _model(document: dict[str, Any]) -> Model:
    pretokenizer = Pretokenizer.from_json(document["pretokenizer"])
    alphabet, merges = Alphabet(**document["alphabet"]), document["merges"]
    training, dropout = dict(document["training"]), document["dropout"]
    for key in training.keys() & {"transition", "smallest_size"}:
        check_integer(f"training.{key}", training[key], 1)
    if check_integer("training.base_merges", training.get("base_merges", 0), 0) > len(merges):
        raise BpeToolsError("the model is damaged: it has fewer merges than its base")
    if "turns" in training:
        training["turns"] = list(map(int, training["turns"]))
        for key in ("languages", "development"):
            training[key] = list(map(str, training[key]))
    if "vocabulary" not in document:
        counts = None if document["counts"] is None else np.array(document["counts"], np.int64)
        return trained_model(pretokenizer, alphabet, merges, counts, training, dropout)
    listed = document["vocabulary"]
    tokens = [token.encode("latin-1") for token in listed["tokens"]]
    model = listed_model(
        pretokenizer,
        Vocabulary.of(tokens, listed["ends_word"]),
        merges,
        listed["results"],
        listed["added_ids"],
        alphabet=None if alphabet == Alphabet() else alphabet,
        byte_ids=listed["byte_ids"],
        whole_words=listed["whole_words"],
        sweep=listed["sweep"],
        dropout=dropout,
    )
    kept: dict[str, Any] = {key: document.get(key) and dict(document[key]) for key in _KEPT}
    return replace(model, training=training, **kept)
