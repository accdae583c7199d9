"""Detecting a file's format, and refusing structured data that would be read as plain text."""

import re

from bpetools.errors import BpeToolsError
from bpetools.text.readers.columns import is_familiar, wants_counts
from bpetools.text.readers.encodings import encoding_of
from bpetools.text.storage.stream import SUFFIXES, Stream
from bpetools.text.storage.web import HEAD_BYTES, is_web

_AS_TEXT = 'format = "text" to read it as it is'
_PROLOGUE = r"\s*(?:<[?!][^>]*>\s*)*+"
_TRANSLATION_MEMORY = re.compile(_PROLOGUE + r"<(tmx|xliff)\b")
_WEB_PAGE = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(?:\?xml |mediawiki |doc id=|(?:src|ref)set )|WARC/1\.\d\s")
_JSON_RECORD = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]+"\s*:')
_WORD_COUNT = re.compile(r"\S+[ \t,;]\d+ *| *\d+ \S+")
_TREEBANK = re.compile(r"\s*(?:#[^\r\n]*[\r\n]+)*+1(?:-\d+)?(?:\t[^\t\r\n]+){9}[\r\n]")
_NUMBERED = re.compile(r"\d+\t")
_MIN_ROWS = 3


def format_of(stream: Stream) -> str:
    """The format that the user gave, or else the one that the first bytes or the name show."""
    format = _detect_format(stream)
    stream.chosen["format"] = format
    return format


def _detect_format(stream: Stream) -> str:
    options = stream.options
    head = stream.head
    if options.format not in (None, "counts"):
        return str(options.format)
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")) and head[7:8] == b"\0":
        return "arrow"
    is_web_page = is_web(stream.path) and _WEB_PAGE.match(head.decode("utf-8-sig", "ignore"))
    if is_web_page and stream.suffix not in (".html", ".htm"):
        raise BpeToolsError(
            f"{stream.name}: the server sent a web page, such as a folder's index or a login, and "
            f"not a file: give the file's own URL, or set {_AS_TEXT}"
        )
    suffix_format = SUFFIXES.get(stream.suffix)
    if suffix_format not in (None, "text"):
        return str(suffix_format)
    if wants_counts(options):
        return "counts"
    if options.header is not None:
        return "tsv"
    if suffix_format is None and (options.column or options.delimiter):
        raise BpeToolsError(
            f"{stream.name}: {'column' if options.column else 'delimiter'} is set, but the name "
            'does not say what kind of table this is: set format, such as "jsonl" or "csv"'
        )
    check_plain(stream)
    return "text"


def check_plain(stream: Stream) -> None:
    """Refuse a file whose name suggests plain text, if its content or the settings do not."""
    encoding, mark_length = encoding_of(stream)
    head = stream.head[mark_length:].decode(encoding, "ignore")
    if memory := _TRANSLATION_MEMORY.match(head):
        raise BpeToolsError(
            f"{stream.name}: this is {memory[1].upper()}, whose markup would be learned as text: "
            f"take its sentences out (OPUS offers them as Moses files), or set {_AS_TEXT}"
        )
    if advice := _structure_advice(head, len(stream.head) < HEAD_BYTES):
        raise BpeToolsError(f"{stream.name}: this looks like {advice}, or set {_AS_TEXT}")
    for setting in ("column", "delimiter"):
        if getattr(stream.options, setting):
            raise BpeToolsError(
                f"{stream.name}: {setting} is set, but by its name this is plain text: leave "
                f'{setting} out, or set format, such as "jsonl" or "csv"'
            )


def _structure_advice(head: str, is_whole_file: bool) -> str | None:
    """If the start of a file does not look like plain text: what it looks like, and what to do."""
    if _JSON_RECORD.match(head):
        return 'JSON: set format = "jsonl" to read its records'
    if _TREEBANK.match(head):
        return 'a treebank: set format = "conllu" to read its sentences'
    if _MARKUP.match(head):
        return "markup, which would be taken for text: take the text out"
    lines = re.split("[\r\n]", head)
    if not is_whole_file:
        lines.pop()  # the last line may be incomplete
    lines = [line for line in lines if line.strip()]
    if len(lines) < 2:
        return None
    first_cells = re.split("[,;\t]", lines[0])
    if len(first_cells) > 1 and all(map(is_familiar, first_cells)):
        return 'a table: set format = "csv"'
    has_enough_rows = len(lines) >= _MIN_ROWS
    if has_enough_rows and all(map(_WORD_COUNT.fullmatch, lines[1:])):
        return 'word counts: set format = "counts" for lines of a word and then its count'
    tab_counts = {line.count("\t") for line in lines}
    has_tab_columns = len(tab_counts) == 1 and 0 not in tab_counts and first_cells[0] != ""
    if all(map(_NUMBERED.match, lines)) or (has_enough_rows and has_tab_columns):
        return "a table: set header = false (or true), and column to the text's number"
    return None
