"""Tokens as text that is safe to show."""

import html
from typing import Any

from bpetools.model.model import Model
from bpetools.pretokenize.unicode import as_text, category

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_INVISIBLE = ("Cc", "Cf", "Zl", "Zp")
_JOINERS = "\u200c\u200d"


def _shown(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code - 0xDC00:02x}"
    if category(character) in _INVISIBLE and character not in _JOINERS:
        return _ESCAPES.get(character) or (f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}")
    return character


def printable(text: bytes | str) -> str:
    r"""Text with control characters escaped, and any byte that is part of a character as `\xe2`."""
    decoded = as_text(text) if isinstance(text, bytes) else text
    return decoded if decoded.isprintable() else "".join(map(_shown, decoded))


def shown_token(model: Model, token: int, text: bytes) -> str:
    marker = model.alphabet.end_of_word
    prefix = "##" if model.continuing is not None and model.continuing[token] else ""
    return (
        prefix + printable(text) + (marker if marker and model.vocabulary.ends_word[token] else "")
    )


def summary(model: Model) -> str:
    how = (
        f"{len(model.merges):,} merges"
        if model.segmenter == "merges"
        else f"segmenter {model.segmenter}"
    )
    return f"{model.size:,} tokens, {how}"


def model_facts(model: Model) -> dict[str, Any]:
    first, last = (
        "  ".join(f"‹{shown_token(model, token, model.token(token))[:40]}›" for token in tokens)
        for tokens in (model.results[:8], model.results[-8:])
    )
    return {
        "Vocabulary": summary(model),
        "Algorithm": f"{model.training.get('algorithm', 'imported')}{_adapted(model)}",
        "Alphabet": model.alphabet.kind,
        "Pre-tokenizer": model.pretokenizer.name,
        "Digits": model.pretokenizer.digits,
        "Normalizer": ", ".join(model.pretokenizer.normalizers) or "none",
        "Special tokens": len(model.special_ids),
    } | ({"First merges": first, "Last merges": last} if first else {})


def _adapted(model: Model) -> str:
    if "base_merges" in model.training:
        return f", extended from {model.training.get('smallest_size')} tokens"
    size = model.training.get("pruned_from")
    return f", pruned from {size} tokens" if size else ""


def facts_html(title: str, facts: dict[str, Any]) -> str:
    """A small table for a notebook."""
    rows = "".join(
        f'<tr><th style="text-align:left">{html.escape(name)}</th>'
        '<td style="text-align:left;white-space:pre-wrap">'
        f"{html.escape(printable(str(value)))}</td></tr>"
        for name, value in facts.items()
    )
    return f'<table class="tex2jax_ignore"><caption>{html.escape(title)}</caption>{rows}</table>'
