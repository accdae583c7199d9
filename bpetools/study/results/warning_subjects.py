"""What each row of the table `warnings` is about: its texts, its sources and their languages."""

from collections.abc import Iterable, Mapping

from bpetools.metrics.core.columns import Row


def with_languages(
    warnings: Iterable[Row], text_languages: Mapping[str, str], source_languages: Mapping[str, str]
) -> list[Row]:
    """The rows with their three lists filled in.

    A row that names no `languages` itself is about those of its `texts` and its `sources`.
    """
    rows = []
    for row in warnings:
        texts = row.get("texts") or []
        sources = row.get("sources") or []
        languages = row.get("languages") or [
            *(text_languages[text] for text in texts if text in text_languages),
            *(source_languages[source] for source in sources if source in source_languages),
        ]
        subjects = {"texts": texts, "sources": sources, "languages": languages}
        rows.append(row | {key: list(dict.fromkeys(names)) for key, names in subjects.items()})
    return rows
