"""Which column of a table holds the text, and which the counts."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bpetools.errors import BpeToolsError, suggestion
from bpetools.text.options import ReadOptions

TEXT_NAMES = {"text", "texts", "content", "contents", "raw_content", "body", "sentence", "document"}
WORD_NAMES = {"word", "words", "token", "piece", "term", "wordform", "word_form"}
COUNT_NAMES = {"count", "counts", "frequency", "freq", "occurrences", "weight"}
_LABEL = re.compile(
    r"(?:.*_)?(?:id|ids|idx|index|key|url|uri|date|timestamp)|#|row|line|number|rank|"
    r"(?:line|row|sentence)_(?:no|number)|unnamed.*|index_level_\d+|has_.*|"
    r"lang|language|label|domain|topic|split|title|category|notes?|comments?|"
)


class Columns(NamedTuple):
    text: str
    counts: str | None = None  # in a table of word counts, where `text` is the word


def folded(name: str) -> str:
    """A column's name without regard to letter case, spaces or hyphens."""
    return re.sub(r"[\s_\ufeff-]+", "_", name.casefold()).strip("_")


def is_label(name: str) -> bool:
    """Whether a column, by its name, identifies or describes the rows."""
    return _LABEL.fullmatch(folded(name)) is not None


def is_familiar(name: str) -> bool:
    """Whether a cell is likely to be a column's name."""
    key = folded(name)
    return bool(key) and (key in TEXT_NAMES | WORD_NAMES | COUNT_NAMES or is_label(name))


def wants_counts(options: ReadOptions) -> bool:
    return options.format == "counts" or options.count_column is not None


def choose(
    names: Sequence[str], textual: Collection[str], options: ReadOptions, where: str
) -> Columns:
    """The columns that the user named, or the obvious ones. `textual` are those with strings."""
    text = options.column and find(options.column, names, "column", where)
    counts = options.count_column and find(options.count_column, names, "count_column", where)
    if text and text == counts:
        raise BpeToolsError(f'{where}: column and count_column are both "{text}"')
    text = text or _obvious_text([n for n in names if n != counts], textual, where)
    others = [name for name in names if name != text]
    named = [name for name in others if folded(name) in COUNT_NAMES]
    if counts or not (wants_counts(options) or (named and folded(text) in WORD_NAMES)):
        if not counts and not options.column and named and named == others:
            raise BpeToolsError(
                f'{where}: this may be a table of word counts: set count_column = "{named[0]}" '
                f'if so, or column = "{text}" to take each row once'
            )
        return Columns(text, counts)
    named = [name for name in named if folded(name) in ("count", "counts")] or named
    named = named or [name for name in others if name not in textual and not is_label(name)]
    if len(named or others) != 1:
        raise BpeToolsError(f"{where}: set count_column to one of the columns: {listed(names)}")
    return Columns(text, (named or others)[0])


def _obvious_text(names: Sequence[str], textual: Collection[str], where: str) -> str:
    for found in (
        [name for name in names if folded(name) == "text"],
        [name for name in names if folded(name) in TEXT_NAMES | WORD_NAMES and name in textual],
        [name for name in names if folded(name) in WORD_NAMES and len(names) <= 2],
        [name for name in names if name in textual and not is_label(name)],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise BpeToolsError(f"{where}: which column is the text? Set column to one of: {listed(names)}")


def find(wanted: str, names: Sequence[str], setting: str, where: str) -> str:
    """The column that a setting names, exactly or else loosely."""
    found = [name for name in names if name == wanted]
    found = found or [name for name in names if folded(name) == folded(wanted)]
    if not found:
        raise BpeToolsError(f'{where}: unknown {setting} "{wanted}"{suggestion(wanted, names)}')
    if len(found) > 1:
        raise BpeToolsError(f'{where}: {len(found)} columns are named "{wanted}": rename one')
    return found[0]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name:.40}"' for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "") or "(there are none)"
