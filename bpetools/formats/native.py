"""Our own model file: versioned JSON that holds any tokenizer. docs/formats.md lists its keys."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError, check_integer, check_version
from bpetools.formats.json_arrays import json_of_ids, json_of_strings
from bpetools.formats.model_file import LoadOptions, ModelFile
from bpetools.model.build import listed_model, trained_model
from bpetools.model.families import (
    priority_model,
    replayed_model,
    unigram_model,
    with_segmenter,
    wordpiece_model,
)
from bpetools.model.model import Model, Vocabulary
from bpetools.pretokenize.pretokenizer import Pretokenizer

NAME = "bpetools"
VERSION = 3

_EXPORT_ONLY_KEYS = ("post_processor", "transformers")  # they change no ID


def claims(file: ModelFile) -> bool:
    return file.is_json and file.document.get("format") == NAME


def read(file: ModelFile, options: LoadOptions) -> Model:
    return from_json(file.document)


def write(model: Model, path: Path) -> dict[Path, str]:
    return {path: dumps(model)}


def dumps(model: Model) -> str:
    """The file's text, with one key on each line."""
    later_keys = _later_version_keys(model)
    document: dict[str, Any] = {
        "format": NAME,
        "version": _version(model, later_keys),
        "pretokenizer": model.pretokenizer.to_json(),
        "alphabet": asdict(model.alphabet),
        "dropout": model.dropout,
        "training": model.training,
        "merges": model.merges,
        "counts": None if model.counts is None else model.counts.tolist(),
    }
    if not model.derived and not model.history:
        document["vocabulary"] = {
            "whole_words": model.whole_words,
            "sweep": model.sweep,
            "byte_ids": model.byte_ids.tolist(),
            "added_ids": model.added_ids,
            "ends_word": np.flatnonzero(model.vocabulary.ends_word).tolist(),
            "results": model.results,
            "tokens": model.vocabulary,
        }
    document |= later_keys
    for key in _EXPORT_ONLY_KEYS:
        if getattr(model, key) is not None:
            document[key] = getattr(model, key)
    lines = (f'"{key}": {_compact_json(value)}' for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _compact_json(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return json_of_ids(value)
    if isinstance(value, Vocabulary):
        return json_of_strings(value.text, value.offsets)
    if isinstance(value, dict) and isinstance(value.get("tokens"), Vocabulary):
        members = (f'"{key}":{_compact_json(member)}' for key, member in value.items())
        return "{" + ",".join(members) + "}"
    return json.dumps(value, separators=(",", ":"))


def _version(model: Model, later_keys: dict[str, Any]) -> int:
    """The oldest version that can hold the model, so that older releases can read it too."""
    adds_to_alphabet = model.character_ids is not None and len(model.alphabet) > 256
    if model.priorities is not None or adds_to_alphabet or len(model.new_character_ids):
        return 3
    return max(2 if later_keys else 1, model.pretokenizer.format_version)


def _later_version_keys(model: Model) -> dict[str, Any]:
    """The keys added after version 1. A reader that ignored them would give wrong IDs."""
    keys: dict[str, Any] = {} if model.segmenter == "merges" else {"segmenter": model.segmenter}
    if model.character_ids is not None:
        keys["character_ids"] = model.character_ids.tolist()
    if model.scores is not None:
        keys["scores"] = model.scores.tolist()
    if model.continuing is not None:
        keys["continuing"] = np.flatnonzero(model.continuing).tolist()
    if model.priorities is not None:
        keys["priorities"] = model.priorities.tolist()
    if model.history:
        keys |= {"merges": model.history.merges.tolist(), "removals": model.history.removals}
    return keys


def from_json(document: dict[str, Any]) -> Model:
    """The model that a parsed file describes."""
    check_version("version", "a model", document.get("version"), VERSION)
    try:
        model = _read_model(document)
        return with_segmenter(model, document.get("segmenter", "merges"))
    except KeyError as error:
        raise BpeToolsError(f"the model is damaged: it lacks the key {error}") from error
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise BpeToolsError(
            f"the model is damaged: a value has the wrong type ({error})"
        ) from error


def _read_model(document: dict[str, Any]) -> Model:
    pretokenizer = Pretokenizer.from_json(document["pretokenizer"])
    alphabet = Alphabet(**document["alphabet"])
    merges = document["merges"]
    training = dict(document["training"])
    dropout = document["dropout"]
    for key in training.keys() & {"transition", "smallest_size"}:
        check_integer(f"training.{key}", training[key], 1)
    if check_integer("training.base_merges", training.get("base_merges", 0), 0) > len(merges):
        raise BpeToolsError("the model is damaged: it has fewer merges than its base")
    if "turns" in training:
        training["turns"] = list(map(int, training["turns"]))
        for key in ("languages", "development"):
            training[key] = list(map(str, training[key]))
    if "removals" in document:
        model = replayed_model(pretokenizer, alphabet, merges, document["removals"])
        return replace(model, training=training)
    if "vocabulary" not in document:
        counts = None if document["counts"] is None else np.array(document["counts"], np.int64)
        return trained_model(pretokenizer, alphabet, merges, counts, training, dropout)
    vocabulary = document["vocabulary"]
    tokens = [token.encode("latin-1") for token in vocabulary["tokens"]]
    # If the alphabet has no symbols but the bytes, these need not be at the first IDs.
    starts_with_alphabet = len(alphabet) > 256 or (
        alphabet.kind == "chars" and "character_ids" not in document
    )
    model = listed_model(
        pretokenizer,
        Vocabulary.of(tokens, vocabulary["ends_word"]),
        merges,
        vocabulary["results"],
        vocabulary["added_ids"],
        alphabet=alphabet if starts_with_alphabet else None,
        character_ids=document.get("character_ids"),
        byte_ids=vocabulary["byte_ids"],
        whole_words=vocabulary["whole_words"],
        sweep=vocabulary["sweep"],
        dropout=dropout,
    )
    _check_word_ends(model)
    if "scores" in document:
        model = unigram_model(model, document["scores"])
    elif "continuing" in document:
        model = wordpiece_model(model, document["continuing"])
    elif "priorities" in document:
        model = priority_model(model, document["priorities"])
    export_only: dict[str, Any] = {}
    for key in _EXPORT_ONLY_KEYS:
        value = document.get(key)
        export_only[key] = dict(value) if value else value
    return replace(model, training=training, **export_only)


def _check_word_ends(model: Model) -> None:
    """Each symbol must be a token by itself, or a segmenter could never get past it."""
    word_end_ids = np.flatnonzero(model.vocabulary.ends_word)
    if model.alphabet.end_of_word is None:
        is_valid = not len(word_end_ids)
    else:
        marker = len(model.alphabet) - 1
        is_valid = (
            len(word_end_ids) > 0
            and word_end_ids[0] == marker
            and not np.isin(model.added_ids, word_end_ids).any()
        )
    if not is_valid:
        raise BpeToolsError(
            "the model is damaged: the tokens that end a word do not agree with its end_of_word"
        )
