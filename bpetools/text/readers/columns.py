"""Which column of a table holds the text, and which the counts."""

import functools
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from bpetools.errors import BpeToolsError, suggestion
from bpetools.text.options import Column, ReadOptions
from bpetools.text.storage.stream import Stream

TEXT_NAMES = {"text", "texts", "content", "contents", "raw_content", "body", "sentence", "document"}
WORD_NAMES = {"word", "words", "token", "piece", "term", "wordform", "word_form"}
COUNT_NAMES = {"count", "counts", "frequency", "freq", "occurrences", "weight"}
_CHAT = re.compile(r"(?:messages|conversations?)\.(?:content|value)")
_LIKE_COUNT = re.compile(r"n|f|tf|num|number|#|total|.*(?:count|cnt|freq|occur).*")
_LABEL = re.compile(
    r"(?:.*_)?(?:id|ids|idx|index|key|url|uri|date|timestamp)|#|row|line|number|rank|"
    r"(?:line|row|sentence)_(?:no|number)|unnamed.*|index_level_\d+|has_.*|"
    r"lang|language|label|domain|topic|split|title|category|notes?|comments?|"
)
_PROSE_LABEL = re.compile("title|notes?|comments?")  # labels that may be the text themselves
_WORD = re.compile(r"\s*(?:[^\s。！？，]{1,30}|\S)\s*")


class Columns(NamedTuple):
    text: str
    counts: str | None = None  # in a table of word counts, where `text` is the word


class Layout(NamedTuple):
    """What a table has to choose from, as its first rows show."""

    names: Sequence[str]  # of its columns, in order; "" for one with no name
    textual: Collection[str]  # those with strings
    numeric: Collection[str]
    cells: Callable[[str], list[Any]]  # a column's first cells
    paths: Sequence[str] = ()  # to the strings inside its lists and objects: `messages.content`


@functools.lru_cache(maxsize=1024)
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


def is_like_count(name: str) -> bool:
    return folded(name) in COUNT_NAMES or _LIKE_COUNT.fullmatch(folded(name)) is not None


def are_words(cells: Sequence[Any]) -> bool:
    """Whether cells are single words. A list of words may have a few such as `New York`."""
    texts = [c.decode(errors="replace") if isinstance(c, bytes) else str(c) for c in cells if c]
    return bool(texts) and sum(map(bool, map(_WORD.fullmatch, texts))) >= 0.9 * len(texts)


def wants_counts(options: ReadOptions) -> bool:
    return options.format == "counts" or options.count_column is not None


def choose(layout: Layout, stream: Stream) -> Columns:
    """The columns that the user named, or the obvious ones."""
    options, where = stream.options, stream.name
    text = counts = None
    if options.column:
        text = find(options.column, layout.names, "column", where, layout.paths)
    if options.count_column:
        counts = find(options.count_column, layout.names, "count_column", where)
    if text and text == counts:
        raise BpeToolsError(f'{where}: column and count_column are both "{text}"')
    named = text or _named_text(layout, counts, where)
    text = named or _only_text(layout, counts, where)
    counts = counts or _counts_beside(text, layout, stream)
    if not counts and not options.column:
        _refuse_possible_counts(text, layout, where)
    stream.chosen |= {"column": text} | ({"count_column": counts} if counts else {})
    return Columns(text, counts)


def _named_text(layout: Layout, counts: str | None, where: str) -> str | None:
    """The column whose name says that it is the text."""
    names = [name for name in layout.names if name and name != counts]
    for found in (
        [name for name in names if folded(name) == "text"],
        [n for n in names if folded(n) in TEXT_NAMES | WORD_NAMES and n in layout.textual],
        [name for name in names if folded(name) in WORD_NAMES and len(names) <= 2],
        [path for path in layout.paths if _CHAT.fullmatch(folded(path))],
    ):
        if len(found) > 1:
            raise _which_text(layout, where)
        if found:
            return found[0]
    return None


def _only_text(layout: Layout, counts: str | None, where: str) -> str:
    """The one column of strings that is no label, unless text could be anywhere else."""
    strings = [name for name in layout.names if name in layout.textual and name != counts]
    found = [name for name in strings if not is_label(name)]
    has_other_text = any(_PROSE_LABEL.fullmatch(folded(name)) for name in strings) or any(
        not is_label(path.rpartition(".")[2]) for path in layout.paths if path not in found
    )
    if len(found) != 1 or has_other_text:
        raise _which_text(layout, where)
    return found[0]


def _which_text(layout: Layout, where: str) -> BpeToolsError:
    return BpeToolsError(
        f"{where}: which column is the text? Set column to one of: {_offered(layout)}"
    )


def _offered(layout: Layout) -> str:
    if list(layout.names) == numbered(len(layout.names)):  # numbers alone would say nothing
        firsts = ((name, next(iter(layout.cells(name)), "")) for name in layout.names[:30])
        return ", ".join(f'{name} ("{cell!s:.30}")' for name, cell in firsts) or listed([])
    outer = {path.partition(".")[0] for path in layout.paths}.difference(layout.textual)
    return listed([*(name for name in layout.names if name and name not in outer), *layout.paths])


def _counts_beside(text: str, layout: Layout, stream: Stream) -> str | None:
    """The column of counts, if the settings or the names say that there is one."""
    others = [name for name in layout.names if name and name != text]
    named = [name for name in others if folded(name) in COUNT_NAMES]
    if not (wants_counts(stream.options) or (named and folded(text) in WORD_NAMES)):
        return None
    named = [name for name in named if folded(name) in ("count", "counts")] or named
    named = named or [name for name in others if name not in layout.textual and not is_label(name)]
    if len(named or others) != 1:
        raise BpeToolsError(
            f"{stream.name}: set count_column to one of the columns: {listed(layout.names)}"
        )
    return (named or others)[0]


def _refuse_possible_counts(text: str, layout: Layout, where: str) -> None:
    """Single words beside numbers are nearly always counts, whatever the columns are called."""
    if text not in layout.names:
        return
    place, others = layout.names.index(text), [n for n in layout.names if n and n != text]
    likely = [
        name
        for at, name in enumerate(layout.names)
        if name in layout.numeric and is_like_count(name) and (at > place or not is_label(name))
    ]
    if not likely and folded(text) not in TEXT_NAMES:
        likely = [name for name in others if name in layout.numeric and not is_label(name)]
    likely = [n for n in likely if layout.names.index(n) > place or not _is_index(layout.cells(n))]
    if others and all(folded(name) in COUNT_NAMES for name in others):
        likely = others
    elif not (likely and (folded(text) in WORD_NAMES or are_words(layout.cells(text)))):
        return
    raise BpeToolsError(
        f'{where}: this may be a table of word counts: set count_column = "{likely[0]}" '
        f'if so, or column = "{text}" to take each row once'
    )


def _is_index(cells: list[Any]) -> bool:
    """Whether a column numbers the rows."""
    return any(list(map(str, cells)) == numbered(len(cells), first) for first in (0, 1))


def find(
    wanted: Column, names: Sequence[str], setting: str, where: str, paths: Sequence[str] = ()
) -> str:
    """The column that a setting means: by its name, then by a path, then by its number from 1."""
    if isinstance(wanted, str):
        for found in (
            [name for name in names if name == wanted],
            [name for name in names if folded(name) == folded(wanted)],
            [path for path in paths if path == wanted],
            [path for path in paths if folded(path) == folded(wanted)],
        ):
            if len(found) > 1:
                raise BpeToolsError(
                    f'{where}: {len(found)} columns are named "{wanted}": rename one'
                )
            if found:
                return found[0]
        if not re.fullmatch("[0-9]{1,6}", wanted):
            hint = suggestion(wanted, [*names, *paths])
            raise BpeToolsError(f'{where}: unknown {setting} "{wanted}"{hint}')
    if not 1 <= int(wanted) <= len(names):
        raise BpeToolsError(
            f"{where}: {setting} is {wanted}, but the columns are numbered 1 to {len(names)}"
        )
    if not (name := names[int(wanted) - 1]):
        raise BpeToolsError(f"{where}: column {wanted} has no name in the header: give it one")
    return find(name, names, setting, where)


def numbered(width: int, first: int = 1) -> list[str]:
    """The names of the columns of a table that has no header."""
    return [str(number) for number in range(first, first + width)]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name:.40}"' for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "") or "(there are none)"
