"""Frames and columns that a config from Python has in place of paths."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bpetools.errors import BpeToolsError
from bpetools.study.config.sections import OtherParallel
from bpetools.text.morphemes import with_tables_named
from bpetools.text.storage.file_lists import HOW_TO_PASS_TEXT
from bpetools.text.storage.frames import memory_table
from bpetools.text.storage.memory import is_column, is_data, is_frame


def name_tables(written: dict[str, Any]) -> None:
    """Replace each frame or column in a config by a `MemoryTable`, which is named for its key."""
    for section, key, label in _places_of_text(written):
        entry = section[key]
        column_name = "article" if key == "articles" and "texts." not in label else "text"
        if isinstance(entry, dict) and not is_columns_by_language(entry):
            if "path" not in entry and any(map(is_frame, entry.values())):
                raise BpeToolsError(
                    f"{label}: this holds the tables {', '.join(entry)}: pass one, or a list"
                )
            if "path" in entry:
                entry["path"] = _as_paths(entry["path"], label, column_name)
        else:
            section[key] = _as_paths(entry, label, column_name)
    evaluate = written.get("evaluate")
    if isinstance(evaluate, dict) and "morphology" in evaluate:
        evaluate["morphology"] = with_tables_named(evaluate["morphology"], "evaluate.morphology")


def is_columns_by_language(entry: Any) -> bool:
    """Whether this is a mapping such as `{"eng": column, "deu": column}`, and not of settings."""
    if not isinstance(entry, Mapping) or not entry or entry.keys() & OtherParallel.model_fields:
        return False
    return all(is_column(value) or isinstance(value, list | tuple) for value in entry.values())


def _places_of_text(written: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each entry that names text: the table that holds it, its key there, and its dotted key."""

    def entries(table: Any, prefix: str) -> Iterator[tuple[dict[str, Any], str, str]]:
        if is_data(table):
            raise BpeToolsError(f'{prefix}: give the data a name, as in {{"mine": data}}')
        for key in table if isinstance(table, dict) else ():
            yield table, key, f"{prefix}.{key}"

    yield from entries(written.get("sources"), "sources")
    evaluate = written.get("evaluate")
    if not isinstance(evaluate, dict):
        return
    yield from entries(evaluate.get("texts"), "evaluate.texts")
    for key in ("parallel", "development", "articles"):
        if key in evaluate:
            yield evaluate, key, f"evaluate.{key}"
    for table, key, label in entries(evaluate.get("other_parallel"), "evaluate.other_parallel"):
        yield table, key, label
        if isinstance(table[key], dict) and "articles" in table[key]:
            yield table[key], "articles", f"{label}.articles"


def _as_paths(value: Any, label: str, column_name: str) -> Any:
    if isinstance(value, list):
        if any(isinstance(item, dict) for item in value):
            raise BpeToolsError(
                f"{label}: a list must hold paths. In Python, pass records as a data frame"
            )
        return [
            _as_paths(item, f"{label}[{index}]", column_name) for index, item in enumerate(value)
        ]
    if is_columns_by_language(value):
        for name, column in value.items():
            if not is_column(column):
                raise BpeToolsError(f"{label}.{name}: a list could be paths. {HOW_TO_PASS_TEXT}")
        return memory_table(value, label)
    if is_data(value):
        return memory_table(value, label, column_name)
    if isinstance(value, Iterable) and not isinstance(value, str | dict):
        raise BpeToolsError(
            f"{label}: this {type(value).__name__} could be paths or text. For paths, pass a "
            f"list. {HOW_TO_PASS_TEXT}"
        )
    return value
