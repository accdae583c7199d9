"""Writing Hugging Face's `tokenizer.json`, in layout 1.0, which every version of it reads."""

import json
from dataclasses import replace
from pathlib import Path

from bpetools.errors import BpeToolsError
from bpetools.formats import hf_families, hf_metaspace, hf_steps, token_strings
from bpetools.formats.export_checks import check_expressible, distinct_merges
from bpetools.formats.hf_post_processor import write_post_processor
from bpetools.formats.hf_steps import Json
from bpetools.formats.metaspace import FALLBACK_NAMES, swap_spaces
from bpetools.model.model import Model
from bpetools.pretokenize.unicode import METASPACE


def write(model: Model, path: Path) -> dict[Path, str]:
    return {path: json.dumps(document_of(model), ensure_ascii=False) + "\n"}


def document_of(model: Model) -> Json:
    is_bpe = model.scores is None and model.continuing is None
    check_expressible(
        model, "end_of_word", "sweep", segmenter="merges" if is_bpe else model.own_segmenter
    )
    is_metaspace = is_bpe and hf_metaspace.can_write(model)
    if is_metaspace:
        steps = hf_metaspace.write_steps(model)
        symbol_texts = {
            swap_spaces(token.text) for token in hf_metaspace.user_defined_symbols(model)
        }
        model = _with_metaspace_in_added(model)
    else:
        steps = hf_steps.write_steps(model.pretokenizer, model.alphabet.kind == "bytes")
        symbol_texts = set()
    added = list(map(hf_steps.write_added, model.pretokenizer.added, model.added_ids))
    ids = model.added_ids_by_text
    if is_bpe:
        parts = _bpe_parts(model, is_metaspace)
        parts["model"]["ignore_merges"] |= bool(symbol_texts)
        ids = parts["model"]["vocab"]
    else:
        parts = hf_families.write(model)
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [entry for entry in added if entry["content"] not in symbol_texts],
        **steps,
        "post_processor": write_post_processor(model.post_processor, ids),
        **parts,
    }


def _with_metaspace_in_added(model: Model) -> Model:
    """Write SentencePiece's user-defined symbols with `▁` for a space, as the vocabulary does."""
    added = list(model.pretokenizer.added)
    for index, token in enumerate(added):
        if token.normalized and not token.prefixed:
            added[index] = replace(token, text=token.text.replace(" ", METASPACE))
    return replace(model, pretokenizer=replace(model.pretokenizer, added=tuple(added)))


def _bpe_parts(model: Model, is_metaspace: bool) -> Json:
    """The keys `model` and `decoder`."""
    byte_level = model.alphabet.kind == "bytes"
    pairs, _ = distinct_merges(model)
    if byte_level:
        names = list(map(token_strings.byte_level_name, model.vocabulary.tokens()))
        decoder = hf_steps.byte_level_step()
    elif model.is_fallback[pairs].any():
        raise BpeToolsError("it cannot express merges of stray bytes in a character alphabet")
    else:
        names = _character_names(model, is_metaspace)
        decoder = _character_decoder(model, is_metaspace)
    # Added tokens go in the vocabulary too, as `tokenizers` would renumber them otherwise.
    ids = token_strings.named_vocabulary(model, names)
    section = {
        "type": "BPE",
        "dropout": model.dropout or None,
        "unk_token": None,
        "continuing_subword_prefix": None,
        "end_of_word_suffix": None,
        "fuse_unk": False,
        "byte_fallback": not byte_level,
        "ignore_merges": model.whole_words,
        "vocab": token_strings.with_gaps_filled(ids, model.size),
        "merges": [[names[left], names[right]] for left, right in pairs.tolist()],
    }
    return {"decoder": decoder, "model": section}


def _character_names(model: Model, is_metaspace: bool) -> list[str]:
    names = []
    for token, is_fallback in zip(model.vocabulary.tokens(), model.is_fallback, strict=True):
        text = token.decode(errors="replace")
        if is_fallback:
            names.append(FALLBACK_NAMES[token[0]])
        else:
            names.append(swap_spaces(text) if is_metaspace else text)
    return names


def _character_decoder(model: Model, is_metaspace: bool) -> Json:
    steps: list[Json] = [{"type": "ByteFallback"}, {"type": "Fuse"}]
    if is_metaspace:
        steps.insert(0, {"type": "Replace", "pattern": {"String": METASPACE}, "content": " "})
    if model.pretokenizer.dummy_prefix or model.pretokenizer.prepend_scheme != "never":
        steps.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {"type": "Sequence", "decoders": steps}
