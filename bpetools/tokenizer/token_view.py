"""A text split into its tokens, as a notebook displays it and as a terminal prints it."""

import html
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from bpetools.pretokenize.unicode import as_bytes, as_text, category
from bpetools.tokenizer.display import NO_MATH, escape_code, printable

MOST_TOKENS = 2000  # a browser is slow with many more

# They are translucent, so the notebook's own text colour is readable on a light or a dark theme.
_COLOURS = ("#3b82f655", "#f59e0b55", "#10b98155", "#ec489955", "#8b5cf655")
_RESET = "background:none;border:0;color:inherit;font-family:inherit;padding:0"
_DOTTED_CIRCLE = "\u25cc"  # carries a combining mark that has no letter before it


class TokenView:
    """The result of `tokenizer.show`. Its `str` has each token in brackets, and no colours."""

    def __init__(
        self, text: bytes, ids: Sequence[int], spellings: Sequence[bytes], is_lossy: bool
    ) -> None:
        """`spellings` has the bytes of each token, with any marker such as `##`."""
        self._count = len(ids)
        self._ids = ids[:MOST_TOKENS]
        self._spellings = spellings[:MOST_TOKENS]
        self._is_lossy = is_lossy
        # Some tokenizers drop the spaces between words, which would then run together.
        self._drops_spaces = b" " in text and not any(b" " in spelling for spelling in spellings)

    def _heading(self) -> str:
        heading = "1 token" if self._count == 1 else f"{self._count:,} tokens"
        if self._is_lossy:
            heading += ", with unknown or dropped input"
        if self._count > MOST_TOKENS:
            heading += f"; the first {MOST_TOKENS:,} are shown"
        return heading

    def __repr__(self) -> str:
        parts = []
        for text, count in _whole_characters(self._spellings):
            parts.append(f"[{_standing_alone(text)}]")
            if count > 1:
                parts.append(f"×{count}")
            if text.endswith("\n"):
                parts.append("\n")
        return f"{''.join(parts).rstrip()}\n{self._heading()}".lstrip()

    def _repr_html_(self) -> str:
        labels = [_standing_alone(as_text(spelling)) for spelling in self._spellings]
        spans = []
        for stretch in _stretches(self._spellings):
            tip = "\n".join(f"[{labels[token]}] ID {self._ids[token]}" for token in stretch.tokens)
            spans.append(_span(stretch, tip, has_gap=self._drops_spaces))
        chips = map(_chip, range(len(labels)), labels, self._ids)
        return (
            f'<div {NO_MATH}><pre dir="auto" style="{_RESET};margin:0;font-size:1.25em;'
            "line-height:1.9;white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere;"
            f'text-align:start">{"".join(spans)}</pre>'
            f'<details><summary style="cursor:pointer">{self._heading()}</summary>'
            f"{''.join(chips)}</details></div>"
        )


def _whole_characters(spellings: Sequence[bytes]) -> Iterator[tuple[str, int]]:
    """Join the tokens that share a character. Yields each text, with its number of tokens."""
    text = as_text(b"".join(spellings))
    boundaries = {0, *accumulate(len(as_bytes(character)) for character in text)}
    pending = []
    for spelling, end in zip(spellings, accumulate(map(len, spellings)), strict=True):
        pending.append(spelling)
        if end in boundaries:
            yield as_text(b"".join(pending)), len(pending)
            pending = []


def _visible(text: str) -> str:
    """As `printable`, but a space that could be taken for an ordinary one is escaped too."""
    return "".join(
        escape_code(character) if character != " " and category(character) == "Zs" else character
        for character in printable(text)
    )


def _standing_alone(text: str) -> str:
    """A token's text, in a form that can be read without its neighbours."""
    if all(character in "\u200c\u200d\ufe0e\ufe0f" for character in text):  # these have no shape
        return "".join(map(escape_code, text))
    return _DOTTED_CIRCLE + _visible(text) if category(text[0])[0] == "M" else _visible(text)


class Stretch(NamedTuple):
    """Neighbouring graphemes that lie in the same tokens."""

    text: str
    tokens: tuple[int, ...]  # by their positions


def _stretches(spellings: Sequence[bytes]) -> Iterator[Stretch]:
    """Cut only between graphemes, so that a browser shapes the text as if it were whole."""
    import regex

    token_of_byte = [token for token, spelling in enumerate(spellings) for _ in spelling]
    graphemes = []
    start = 0
    for grapheme in regex.findall(r"\X", as_text(b"".join(spellings))):
        end = start + len(as_bytes(grapheme))
        graphemes.append(Stretch(grapheme, tuple(dict.fromkeys(token_of_byte[start:end]))))
        start = end
    for tokens, group in groupby(graphemes, lambda grapheme: grapheme.tokens):
        yield Stretch("".join(grapheme.text for grapheme in group), tokens)


def _span(stretch: Stretch, tip: str, has_gap: bool) -> str:
    """A stretch that several tokens share has a stripe for each."""
    count = len(stretch.tokens)
    colours = [_COLOURS[token % len(_COLOURS)] for token in stretch.tokens]
    style = f"background-color:{colours[0]}"
    if count > 1:
        stripes = ",".join(
            f"{colour} {100 * index // count}% {100 * (index + 1) // count}%"
            for index, colour in enumerate(colours)
        )
        style = f"background-image:linear-gradient(to bottom,{stripes})"
    if has_gap:
        style += ";margin-inline-end:.3em"
    content = "".join(map(_character_html, stretch.text))
    return f'<span style="{style}" title="{html.escape(tip)}">{content}</span>'


def _character_html(character: str) -> str:
    shown = _visible(character)
    if shown == character:
        return html.escape(character)
    line_end = "\n" if character == "\n" else ""
    # In right-to-left text, an escape needs a direction of its own, or it loses its backslash.
    return f'<span dir="ltr" style="opacity:.65;font-size:.8em">{shown}</span>{line_end}'


def _chip(position: int, label: str, token: int) -> str:
    direction = "ltr" if "\\" in label else "auto"
    return (
        '<span style="display:inline-block;margin:2px;padding:0 .3em;border-radius:3px;'
        f'text-align:center;background-color:{_COLOURS[position % len(_COLOURS)]}">'
        f'<code dir="{direction}" style="{_RESET};white-space:pre">'
        f"{html.escape(label.replace(' ', '␣'))}</code><br><small>{token}</small></span>"
    )
