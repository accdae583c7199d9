"""GPT-2's two files, `vocab.json` and `merges.txt`. They hold no pattern: GPT-2's is implied."""

import json
import os
import re
import warnings
from pathlib import Path

import numpy as np

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.formats import spelling
from bpetools.formats.fitting import distinct_merges, refuse
from bpetools.formats.hf_steps import read_added
from bpetools.formats.stored import Given, Stored, about, field
from bpetools.kernels.symbols import ABSENT
from bpetools.pretokenize.added import AddedToken
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.tokenizer.model import Model, Vocabulary, listed_model

_PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
_SPECIAL = re.compile(r"<.+>|\[.+\]")
_SAME_SPLIT = re.compile(
    "(?:GPT2|Roberta|Bart|Longformer|LED|CodeGen|Deberta|Whisper)Tokenizer(?:Fast)?"
)


def claims(file: Stored) -> bool:
    if file.is_json:
        return bool(file.document) and all(type(token) is int for token in file.document.values())
    return (
        file.file_name.endswith(tuple(merges for _, merges in _PAIRS)) and "</w>" not in file.text
    )


def _both(file: Stored) -> tuple[Stored, Stored]:
    """The vocabulary and the merges, given either."""
    for pair in _PAIRS:
        own, other = pair if file.is_json else pair[::-1]
        if file.file_name.endswith(own):
            name = file.file_name.removesuffix(own) + other
            if not (partner := file.beside(name)):
                raise BpeToolsError(f"this is half of a tokenizer: {name} must lie beside it")
            return (file, partner) if file.is_json else (partner, file)
    raise BpeToolsError("name this file and its other half vocab.json and merges.txt")


def read(file: Stored, given: Given) -> Model:
    vocab, merges = _both(file)
    with about(vocab.name):
        ids = vocab.document
        names = spelling.names_by_id(ids)
    with about(merges.name):
        lines = [bare for line in merges.text.split("\n") if (bare := line.strip(" \t"))]
        header = bool(lines) and lines[0].startswith("#version")
        pairs, results = spelling.merge_ids(lines[header:], ids)
    unmade = np.ones(len(names), bool)
    unmade[results] = False
    loose = [names[token] for token in np.flatnonzero(unmade) if len(names[token]) > 1]
    if any(name.endswith("</w>") or name.startswith("▁") for name in loose) or "▁" in ids:
        raise BpeToolsError("this vocabulary is not byte-level: load its tokenizer.json instead")
    added, prefix_space = _configured(file, given)
    if given.special_tokens is None:
        listed = {token.text for token in added}
        added |= {AddedToken(n): ids[n] for n in loose if _SPECIAL.fullmatch(n) and n not in listed}
    else:
        added = {AddedToken(n): token for n, token in given.special_ids(ids, len(names)).items()}
    texts = {token.text: number for token, number in added.items()}
    _warn_if_cut_short([name for name in loose if name not in texts], ids, merges.name)
    pretokenizer = Pretokenizer(
        (given.pretokenizer or "gpt2",), prefix_space=prefix_space, added=tuple(added)
    )
    tokens = spelling.byte_level_tokens(names)
    spelling.place_added(tokens, texts, pairs, results)
    byte_ids = [ids.get(name, ABSENT) for name in spelling.BYTE_NAMES]
    return listed_model(
        pretokenizer, Vocabulary.of(tokens), pairs, results, [*added.values()], byte_ids=byte_ids
    )


def _configured(file: Stored, given: Given) -> tuple[dict[AddedToken, int], bool]:
    """The added tokens and prefix space of the files that `transformers` saves beside the pair."""
    added: dict[str, tuple[AddedToken, int]] = {}
    if extra := file.beside("added_tokens.json"):
        with about(extra.name):
            spelling.names_by_id(extra.document)
        added = {text: (AddedToken(text, False), token) for text, token in extra.document.items()}
    if not (config := file.beside("tokenizer_config.json")):
        return dict(added.values()), False
    with about(config.name):
        kind = field(config.document, "tokenizer_class", str, "GPT2Tokenizer")
        if not given.pretokenizer and not _SAME_SPLIT.fullmatch(kind):
            raise BpeToolsError(
                f"{kind} may not split text as GPT-2 does: load its tokenizer.json, or give "
                "pretokenizer"
            )
        for number, entry in field(config.document, "added_tokens_decoder", dict, {}).items():
            if not re.fullmatch("[0-9]{1,9}", number):
                raise BpeToolsError(f"added_tokens_decoder: {number!r:.40} is not an ID")
            token = read_added(entry)
            added[token.text] = token, int(number)
        return dict(added.values()), field(config.document, "add_prefix_space", bool, False)


def _warn_if_cut_short(loose: list[str], ids: dict[str, int], where: str) -> None:
    for name in loose:
        if any(name[:cut] in ids and name[cut:] in ids for cut in range(1, min(len(name), 256))):
            warnings.warn(
                f"{where}: no merge makes {len(loose):,} of the vocabulary's tokens, such as "
                f"{name!r:.60}: the file may be cut short",
                BpeToolsWarning,
                stacklevel=2,
            )
            return


def write(model: Model, path: Path) -> dict[Path, str]:
    if model.pretokenizer.patterns != ("gpt2",):
        raise BpeToolsError(
            f"its files hold no pattern, so their readers would use gpt2 and not "
            f"{model.pretokenizer.name!r:.80}"
        )
    refuse(
        model,
        *("chars", "end_of_word", "normalizers", "prefix_space", "digits", "added"),
        *("whole_words", "dropout", "sweep"),
    )
    names = [*map(spelling.byte_level_name, model.vocabulary.tokens())]
    ids = spelling.named_vocabulary(model, names)
    lines = [
        f"{names[left]} {names[right]}\n" for left, right in distinct_merges(model)[0].tolist()
    ]
    if any(line.startswith("#version") for line in lines):
        raise BpeToolsError('its readers pass over a merge that starts with "#version"')
    if os.path.exists(path / "tokenizer.json"):
        message = (
            f"{path}: its tokenizer.json, and not these files, is what loading the folder reads"
        )
        warnings.warn(message, BpeToolsWarning, stacklevel=2)
    return {
        path / "vocab.json": json.dumps(ids, ensure_ascii=False) + "\n",
        path / "merges.txt": "".join(["#version: 0.2\n", *lines]),
    }
