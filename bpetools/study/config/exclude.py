"""`sweep.exclude`: the combinations that a sweep leaves out."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from bpetools.errors import BpeToolsError, first_few, suggestion
from bpetools.study.config.validation import as_list
from bpetools.text import parse_bytes, parse_count, parse_share


def _means(key: str, written: Any, value: Any) -> bool:
    """Whether a value as it is written in a config, such as "32k", is this one."""
    if isinstance(written, bool) or isinstance(value, bool):
        return written is value
    if isinstance(written, str) and isinstance(value, int | float):
        for parse in [parse_bytes] if key == "budget" else [parse_count, parse_share]:
            with contextlib.suppress(BpeToolsError):
                return bool(parse(written) == value)
    return bool(written == value)


def _matches(entry: Mapping[str, Any], point: Mapping[str, Any]) -> bool:
    return all(
        any(_means(key, written, point.get(key)) for written in as_list(values))
        for key, values in entry.items()
    )


class Exclusions:
    """A *point* is one tokenizer of the grid: its mix, its size, and the settings that apply."""

    def __init__(self, entries: Sequence[Mapping[str, Any]]) -> None:
        self._entries = entries
        self._points: list[Mapping[str, Any]] = []

    def excludes(self, point: Mapping[str, Any]) -> bool:
        if self._entries:
            self._points.append(point)
        return any(_matches(entry, point) for entry in self._entries)

    def check_all_matched(self) -> None:
        """Call this after `excludes` has seen every point. A slip must not go unnoticed."""
        for number, entry in enumerate(self._entries):
            where = f"exclude[{number}]"
            if not entry:
                raise BpeToolsError(f"{where}: it is empty, and would leave out everything")
            for key, values in entry.items():
                for written in as_list(values):
                    self._check_value(where, key, written)
            if not any(_matches(entry, point) for point in self._points):
                raise BpeToolsError(
                    f"{where}: it matches nothing, as no tokenizer has all of these settings"
                )

    def _check_value(self, where: str, key: str, written: Any) -> None:
        keys = dict.fromkeys(name for point in self._points for name in point)
        if key not in keys:
            raise BpeToolsError(
                f'{where}: it matches nothing, as the sweep has no "{key}"{suggestion(key, keys)}'
            )
        values = dict.fromkeys(point.get(key) for point in self._points)
        if not any(_means(key, written, value) for value in values):
            listed = ", ".join(first_few(str(value) for value in values if value is not None))
            raise BpeToolsError(
                f"{where}: it matches nothing with {key} = {written!r:.60}. The sweep has "
                f"{listed or 'no value of it'}"
            )
