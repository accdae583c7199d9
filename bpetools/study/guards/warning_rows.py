"""Rows of the `warnings` table, and the wording that the checks share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bpetools.errors import first_few
from bpetools.metrics.core.columns import KEYS, Row

TEXT_PREFIX = "the text "  # before the name of one of `evaluate.texts`
DEVELOPMENT_PREFIX = "the development text "


def warning(
    kind: str,
    message: str,
    about: Mapping[str, Any] | None = None,
    *,
    texts: Iterable[str] = (),
    sources: Iterable[str] = (),
    languages: Iterable[str] = (),
) -> Row:
    """A row of `warnings`.

    about: the key columns of the tokenizer, run or mix concerned.
    texts: the scored texts concerned, as `Evaluation.all_scored` names them.
    languages: the languages concerned, if they are not simply those of `texts` and `sources`.
    """
    keys = {key: (about or {}).get(key) for key in KEYS.names}
    subjects = {"texts": list(texts), "sources": list(sources), "languages": list(languages)}
    return keys | {"kind": kind, "message": message} | subjects


def short_list(phrases: Sequence[str]) -> str:
    return ", ".join(first_few(phrases))


def percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.2g}%"
