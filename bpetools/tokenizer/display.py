"""Tokens as text that is safe to show."""

import html
from collections.abc import Iterable
from typing import Any

from bpetools.model.model import Model
from bpetools.pretokenize.unicode import as_text, category

NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'  # or a notebook would typeset $x$

_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
_INVISIBLE = ("Cc", "Cf", "Zl", "Zp")
_JOINERS = "\u200c\u200d"


def _escaped(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # a surrogate that stands for an invalid byte
        return f"\\x{code - 0xDC00:02x}"
    if category(character) not in _INVISIBLE or character in _JOINERS:
        return character
    if character in _ESCAPES:
        return _ESCAPES[character]
    return escape_code(character)


def escape_code(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def printable(text: bytes | str) -> str:
    r"""Text with escapes for control characters and for incomplete characters, such as `\xe2`."""
    decoded = as_text(text) if isinstance(text, bytes) else text
    return decoded if decoded.isprintable() else "".join(map(_escaped, decoded))


def shown_token(model: Model, token: int, text: bytes) -> str:
    """A token's printable text, with WordPiece's `##` or the end-of-word marker if it has one."""
    return printable(with_markers(model, token, text))


def with_markers(model: Model, token: int, text: bytes) -> bytes:
    if model.continuing is not None and model.continuing[token]:
        text = b"##" + text
    if model.alphabet.end_of_word and model.vocabulary.ends_word[token]:
        text += model.alphabet.end_of_word.encode()
    return text


def summary(model: Model) -> str:
    if model.segmenter == "merges":
        return f"{model.size:,} tokens, {len(model.merges):,} merges"
    return f"{model.size:,} tokens, segmenter {model.segmenter}"


def model_facts(model: Model) -> dict[str, Any]:
    """The rows of the table that a notebook shows for a tokenizer."""
    facts = {
        "Vocabulary": summary(model),
        "Algorithm": f"{model.training.get('algorithm', 'imported')}{_adaptation_note(model)}",
        "Alphabet": model.alphabet.kind,
        "Pre-tokenizer": model.pretokenizer.name,
        "Digits": model.pretokenizer.digits,
        "Normalizer": ", ".join(model.pretokenizer.normalizers) or "none",
        "Special tokens": len(model.special_ids),
    }
    if len(model.results):
        facts["First merges"] = _token_list(model, model.results[:8])
        facts["Last merges"] = _token_list(model, model.results[-8:])
    return facts


def _token_list(model: Model, tokens: Iterable[int]) -> str:
    return "  ".join(f"‹{shown_token(model, token, model.token(token))[:40]}›" for token in tokens)


def _adaptation_note(model: Model) -> str:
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
    return f"<table {NO_MATH}><caption>{html.escape(title)}</caption>{rows}</table>"
