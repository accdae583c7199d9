"""What each name of a language means in a study, so that the page's searches need not guess."""

from collections import defaultdict
from collections.abc import Collection

from bpetools.text.languages import common_names, find_language, language_name, language_of


def language_names(codes: Collection[str]) -> list[tuple[str, str, list[str]]]:
    """Rows of a name, its language in English, and those of `codes` that are in that language.

    The code that the name means comes first; the others are of other scripts or regions. A common
    language that the study lacks has no codes.

    >>> [row for row in language_names(["est_Latn", "spa_Latn"]) if row[0] in ("es", "sv")]
    [('es', 'Spanish', ['spa_Latn']), ('sv', 'Swedish', [])]
    """
    codes_by_language = defaultdict(list)
    endings: dict[str, set[str]] = defaultdict(set)  # each language's scripts and regions
    for code in codes:
        if language := language_of(code):
            codes_by_language[language.code].append(code)
            endings[language.code] |= {language.script or "", language.variety}
    rows = []
    for stem, language in common_names().items():
        members = codes_by_language[language.code]
        names = [stem, *(f"{stem}_{ending}" for ending in sorted(endings[language.code]) if ending)]
        for name in names:
            meant = find_language(name, members)
            if meant or name == stem:
                ordered = sorted(members, key=lambda code: code != meant)
                rows.append((name, language_name(stem), ordered))
    return rows
