"""Hugging Face's `tokenizer.json`. Layouts 1.0 and 2.0 are read; 1.0 is written."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from bpetools.corpus.alphabet import Alphabet
from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.formats import hf_families, hf_steps, spelling
from bpetools.formats.fitting import distinct_merges, refuse
from bpetools.formats.hf_settings import read_settings, take_added
from bpetools.formats.hf_steps import Json
from bpetools.formats.hf_wrapping import write_wrapping
from bpetools.formats.stored import Given, Stored, Unsupported, field
from bpetools.kernels.symbols import ABSENT
from bpetools.model.model import Model, Vocabulary, listed_model
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import utf8

_LAYOUTS = ("1.0", "2.0")
_KEYS = {
    "version", "truncation", "padding", "role_to_token", "added_tokens", "normalizer",
    "piece_normalizer", "pre_tokenizer", "post_processor", "decoder", "model",
}  # fmt: skip
_MODEL_KEYS = {
    "type", "dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix", "fuse_unk",
    "byte_fallback", "byte_level", "ignore_merges", "vocab", "merges",
}  # fmt: skip
_NEVER_IN_UTF8 = bytes([0xC0, 0xC1, *range(0xF5, 0x100)])
_FALLBACK_NAMES = [chr(byte) if byte < 0x80 else f"<0x{byte:02X}>" for byte in range(256)]


def claims(file: Stored) -> bool:
    return file.is_json and isinstance(file.document.get("model"), dict)


def model_kind(model: Json) -> str:
    """The model's type, which older files leave to be told from its keys."""
    if "merges" in model:
        return field(model, "type", str, "BPE")
    if "max_input_chars_per_word" in model:
        return field(model, "type", str, "WordPiece")
    return field(model, "type", str, "Unigram" if "unk_id" in model else "WordLevel")


def read(file: Stored, given: Given) -> Model:
    document = file.document
    kind, stored = _model_of(document)
    # Under any other name, the file is not that of the folder's settings.
    settings = read_settings(file, document) if file.file_name == "tokenizer.json" else None
    entries = field(document, "added_tokens", list, [])
    listed = {field(entry, "content", str) for entry in entries}
    entries = entries + [entry for entry in take_added(settings) if entry["content"] not in listed]
    added = {token.text: token for token in map(hf_steps.read_added, entries)}
    pretokenizer, byte_level = hf_steps.read_steps(document, tuple(added.values()))
    if kind == "BPE":
        model = _read_bpe(stored, pretokenizer, byte_level, entries, file.name)
    else:
        model = hf_families.read(kind, stored, pretokenizer, byte_level)
    wrapping = field(document, "post_processor", dict, None)
    return replace(model, post_processor=wrapping, transformers=settings)


def _read_bpe(
    bpe: Json, pretokenizer: Pretokenizer, byte_level: bool, entries: list[Json], where: str
) -> Model:
    ids, added = field(bpe, "vocab", dict), {token.text for token in pretokenizer.added}
    names = spelling.names_by_id(ids)
    pairs, results = spelling.merge_ids(field(bpe, "merges", list), ids)
    alphabet, byte_ids = None, None
    if byte_level:
        tokens = spelling.byte_level_tokens(names)
        byte_ids = [ids.get(name, ABSENT) for name in spelling.BYTE_NAMES]
    else:
        tokens, alphabet = _character_level(bpe, names, added)
    added_ids = _added_ids(entries, ids, where)
    spelling.place_added(tokens, added_ids, pairs, results)
    if not byte_level and not alphabet:
        byte_ids = [ids.get(chr(byte), ABSENT) if byte < 0x80 else ABSENT for byte in range(256)]
    model = listed_model(
        pretokenizer,
        Vocabulary.of(tokens),
        pairs,
        results,
        list(added_ids.values()),
        alphabet=alphabet,
        byte_ids=byte_ids,
        whole_words=field(bpe, "ignore_merges", bool, False),
        dropout=0.0 if bpe.get("dropout") is None else bpe["dropout"],
    )
    if byte_level and model.whole_words:
        others = set("".join(name for name in names if name not in added)) - {*spelling.BYTE_NAMES}
        if others:
            raise Unsupported(f"ignore_merges with {min(others)!r} in a token is not implemented")
    for key in ("unk_token", "byte_fallback"):
        if bpe.get(key) and model.dropped_bytes.translate(None, _NEVER_IN_UTF8):
            raise Unsupported(f"{key} for the bytes that a vocabulary lacks is not implemented")
    return model


def _model_of(document: Json) -> tuple[str, Json]:
    if (layout := field(document, "version", str, "1.0")) not in _LAYOUTS:
        raise Unsupported(
            f'the layout "{layout}" is not implemented, only {" and ".join(_LAYOUTS)}'
        )
    bpe = field(document, "model", dict)
    if (kind := model_kind(bpe)) != "BPE" and not hf_families.may_be_ours(kind, bpe):
        raise Unsupported(f"the model {kind} is not implemented, except as bpetools writes it")
    for part, known in ((document, _KEYS), (bpe, _MODEL_KEYS if kind == "BPE" else bpe)):
        for key in part:
            if key not in known and part[key] is not None:
                raise Unsupported(f'the key "{key}" is not implemented')
    for key in ("continuing_subword_prefix", "end_of_word_suffix"):
        if kind == "BPE" and field(bpe, key, str, ""):
            raise Unsupported(f"{key} is not implemented")
    return kind, bpe


def _character_level(
    bpe: Json, names: list[str], added: set[str]
) -> tuple[list[bytes], Alphabet | None]:
    """The tokens of a file that is not byte-level: ASCII alone, or a character alphabet of ours."""
    tokens = [utf8(name) for name in names]
    if field(bpe, "byte_fallback", bool, False) and names[:256] == _FALLBACK_NAMES:
        characters = "".join(name for name in names[256:] if len(name) == 1 and name not in added)
        if names[256 : 256 + len(characters)] == sorted(characters):
            tokens[:256] = Alphabet().tokens()
            return tokens, Alphabet("chars", characters)
    if not all(name.isascii() or (name in added and len(name) > 1) for name in names):
        raise Unsupported("BPE over characters, with no ByteLevel step, is not implemented")
    return tokens, None


def _added_ids(entries: list[Json], ids: dict[str, int], where: str) -> dict[str, int]:
    """The IDs that `tokenizers` gives: it numbers those outside the vocabulary as they come."""
    added: dict[str, int] = {}
    free = len(ids)
    for entry in entries:
        text, stated = entry["content"], field(entry, "id", int)
        if stated < 0:
            raise BpeToolsError(f"the added token {text!r} has the negative ID {stated}")
        if text not in added:
            added[text] = ids.get(text, free)
            free += text not in ids
    if moved := [entry for entry in entries if added[entry["content"]] != entry["id"]]:
        text, stated = moved[0]["content"], moved[0]["id"]
        warnings.warn(
            f"{where}: the added token {text!r} is listed with the ID {stated}, but gets "
            f"{added[text]}, as it does in tokenizers",
            BpeToolsWarning,
            stacklevel=2,
        )
    return added


def write(model: Model, path: Path) -> dict[Path, str]:
    family = model.own_segmenter in ("likeliest", "longest")
    refuse(model, "end_of_word", "sweep", allowing=model.own_segmenter if family else "merges")
    steps, ids = model.pretokenizer, model.added_ids
    parts = hf_families.write(model) if family else _write_bpe(model)
    named = dict(zip((one.text for one in steps.added), ids, strict=True))
    document = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [*map(hf_steps.write_added, steps.added, ids)],
        **hf_steps.write_steps(steps, model.alphabet.kind == "bytes"),
        "post_processor": write_wrapping(
            model.post_processor, named if family else parts["model"]["vocab"]
        ),
        **parts,
    }
    return {path: json.dumps(document, ensure_ascii=False) + "\n"}


def _write_bpe(model: Model) -> Json:
    """The keys `model` and `decoder`."""
    byte_level = model.alphabet.kind == "bytes"
    tokens, (pairs, _) = model.vocabulary.tokens(), distinct_merges(model)
    if byte_level:
        names, decoder = [*map(spelling.byte_level_name, tokens)], hf_steps.byte_level_step()
    elif np.isin(pairs, model.byte_ids[0x80:]).any():
        raise BpeToolsError("it cannot express merges of stray bytes in a character alphabet")
    else:
        names = [
            f"<0x{text[0]:02X}>"
            if _falls_back(model, token, text)
            else text.decode(errors="replace")
            for token, text in enumerate(tokens)
        ]
        stripping = [{"type": "Strip", "content": " ", "start": 1, "stop": 0}]
        steps = [
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            *stripping * model.pretokenizer.dummy_prefix,
        ]
        decoder = {"type": "Sequence", "decoders": steps}
    # Added tokens go in the vocabulary too, as `tokenizers` would renumber them otherwise.
    ids = spelling.named_vocabulary(model, names)
    stored = {
        "type": "BPE",
        "dropout": model.dropout or None,
        "unk_token": None,
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": False,
        "byte_fallback": not byte_level,
        "ignore_merges": model.whole_words,
        "vocab": ids,
        "merges": [[names[left], names[right]] for left, right in pairs.tolist()],
    }
    return {"decoder": decoder, "model": stored}


def _falls_back(model: Model, token: int, text: bytes) -> bool:
    """Whether a token is a byte that is no character, or a spare one beside its character."""
    return len(text) == 1 and (text[0] >= 0x80 or token != model.byte_ids[text[0]])
