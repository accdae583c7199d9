"""SentencePiece's BPE models, such as Mistral's and Llama 2's. They are read, not written.

SentencePiece joins any two parts that spell a token, the highest score first, all over a text. As
with ranks, only one pair can ever make a given token, so that is a list of merges. We cut the text
where no token could span, which changes no ID and lets words be cached and counted.
"""

import struct
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.formats.protobuf import fields_of
from bpetools.formats.stored import Given, Stored, Unsupported
from bpetools.model.model import Model, Vocabulary, check_size, listed_model
from bpetools.model.parts import token_parts
from bpetools.pretokenize.added import AddedToken
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.unicode import METASPACE
from bpetools.text import batch_of

# The numbers of fields and kinds, from sentencepiece_model.proto.
_PIECES, _TRAINER, _NORMALIZER, _DENORMALIZER = 1, 2, 3, 5
_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = range(1, 7)
_MODEL_TYPE, _MODEL_TYPES = 3, {1: "unigram", 2: "bpe", 3: "word", 4: "char"}
_RULE_NAME, _RULES, _DUMMY_PREFIX = 1, 2, 3
_NEEDED = {  # each option's message and field, its default, and the value that we implement
    "byte_fallback": (_TRAINER, 35, False, True),
    "treat_whitespace_as_suffix": (_TRAINER, 24, False, False),
    "remove_extra_whitespaces": (_NORMALIZER, 4, True, False),
    "escape_whitespaces": (_NORMALIZER, 5, True, True),
}
_MALFORMED = BpeToolsError, AttributeError, IndexError, TypeError, ValueError, struct.error


class Piece(NamedTuple):
    text: str  # with spaces as they are
    score: float
    kind: int


def read(file: Stored, given: Given) -> Model:
    try:
        message = fields_of(file.data)
        specs = {n: fields_of(b"".join(message[n])) for n in (_TRAINER, _NORMALIZER, _DENORMALIZER)}
        check_size(len(message[_PIECES]))
        pieces = list(map(_piece, message[_PIECES]))
        if not message[_TRAINER]:
            raise BpeToolsError("it is cut short")
    except _MALFORMED as error:
        raise BpeToolsError(f"the SentencePiece model is damaged: {error}") from error
    _check_options(specs)
    model = _model(pieces, bool([True, *specs[_NORMALIZER][_DUMMY_PREFIX]][-1]))
    return replace(model, training={"algorithm": "sentencepiece"})


def _piece(message: bytes) -> Piece:
    fields = fields_of(message)
    (score,) = struct.unpack("<f", [bytes(4), *fields[2]][-1])
    text, kind = fields[1][-1].decode(), [_NORMAL, *fields[3]][-1]
    if kind in (_NORMAL, _USER_DEFINED):  # one with a real space could match no text
        text = text.translate({ord(" "): METASPACE, ord(METASPACE): " "})
    return Piece(text, score, kind)


def _check_options(specs: dict[int, dict[int, list[Any]]]) -> None:
    if (kind := _MODEL_TYPES.get([1, *specs[_TRAINER][_MODEL_TYPE]][-1])) != "bpe":
        raise Unsupported(f"SentencePiece's model_type {kind} is not implemented, only bpe")
    found = [
        f"the {what} {[b'user_defined', *specs[part][_RULE_NAME]][-1].decode(errors='replace')}"
        for what, part in (("normalizer", _NORMALIZER), ("denormalizer", _DENORMALIZER))
        if any(specs[part][_RULES])
    ]
    found += (
        f"{name}={not needed}"
        for name, (part, field, default, needed) in _NEEDED.items()
        if bool([default, *specs[part][field]][-1]) != needed
    )
    if found:
        raise Unsupported(f"SentencePiece with {' and '.join(found)} is not implemented")


def _model(pieces: list[Piece], dummy_prefix: bool) -> Model:
    ids = {piece.text: token for token, piece in enumerate(pieces) if piece.kind == _NORMAL}
    falls = {piece.text: token for token, piece in enumerate(pieces) if piece.kind == _BYTE}
    names = [f"<0x{byte:02X}>" for byte in range(256)]
    added = [token for token, one in enumerate(pieces) if one.kind not in (_NORMAL, _BYTE)]
    if len(ids) + 256 + len(added) != len(pieces) or falls.keys() != set(names):
        raise BpeToolsError("the SentencePiece model is damaged: a piece is missing or repeated")
    if any(pieces[token].kind == _UNUSED for token in added):
        raise Unsupported("SentencePiece with pieces that are marked unused is not implemented")
    if lacking := {" ", *"".join(ids)} - ids.keys() - {pieces[token].text for token in added}:
        raise Unsupported(f"SentencePiece with no piece for {min(lacking)!r} is not implemented")
    tokens = [piece.text.encode() for piece in pieces]
    for byte, name in enumerate(names):
        tokens[falls[name]] = bytes([byte])
    steps = Pretokenizer(
        patterns=(_pattern(list(ids)),),
        normalizers=("metaspace",),
        added=tuple(_added(pieces[token]) for token in added),
        dummy_prefix=dummy_prefix,
    )
    # An ASCII character's own piece, if it has one, comes before that of its byte.
    byte_ids = [falls[name] for name in names]
    byte_ids[:0x80] = [ids.get(chr(byte), byte_ids[byte]) for byte in range(0x80)]
    characters = [token for text, token in ids.items() if len(text) == 1 and not text.isascii()]

    def with_merges(merges: list[tuple[int, int, int]]) -> Model:
        rows = np.array(merges, np.int32).reshape(-1, 3)
        listed = steps, Vocabulary.of(tokens), rows[:, :2], rows[:, 2], added
        return listed_model(*listed, byte_ids=byte_ids, character_ids=characters)

    order = _by_priority({text: pieces[token].score for text, token in ids.items() if text[1:]})
    splits = [
        (ids[text[:at]], ids[text[at:]], ids[text])
        for text in order
        for at in range(1, len(text))
        if text[:at] in ids and text[at:] in ids
    ]
    parts = token_parts(with_merges(splits))
    return with_merges([split for split in splits if parts[split[2]] == [*split[:2]]])


def _added(piece: Piece) -> AddedToken:
    """A user's own symbol is found in any text, once that has its prefix. The others never are."""
    own = piece.kind == _USER_DEFINED
    return AddedToken(piece.text, special=not own, normalized=own)


def _pattern(texts: list[str]) -> str:
    """The finest one that leaves every token whole."""
    batch = batch_of([text.encode() for text in texts])
    for pattern in ("sentencepiece", "blanks"):
        if len(Pretokenizer((pattern,)).split(batch, False).bounds) == len(texts) + 1:
            return pattern
    return "none"


def _by_priority(scores: dict[str, float]) -> list[str]:
    """On a tie SentencePiece joins the leftmost pair, which no order of tokens does in general.

    Published models tie only their runs of spaces, and for those the longest first does the same.
    """
    times = Counter(scores.values())
    tied = [text for text, score in scores.items() if times[score] != 1]
    runs = {len(text): score for text, score in scores.items() if not text.strip(" ")}
    lengths = range(min(4 * max(runs, default=0), 256) + 1 if tied else 0)
    if any(text.strip(" ") for text in tied) or any(
        _joins(n, runs, 0) != _joins(n, runs, 1) for n in lengths
    ):
        raise Unsupported(
            f"SentencePiece with tied scores, as that of {tied[-1]!r}, is not implemented"
        )
    return sorted(scores, key=lambda text: (-scores[text], -len(text)))


def _joins(spaces: int, runs: dict[int, float], by_length: int) -> list[int]:
    """The places at which a run of spaces is joined, in turn."""
    parts, places = [1] * spaces, []
    while found := [
        (-runs[size], -size * by_length, at)
        for at, size in enumerate(map(sum, pairwise(parts)))
        if size in runs
    ]:
        places.append(at := min(found)[2])
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return places
