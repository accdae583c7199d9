"""The development set: the parallel text on which an algorithm balances its languages."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from bpetools import progress
from bpetools.errors import BpeToolsError
from bpetools.notices import warn
from bpetools.screening.parallel import NFC, changes_made, check_trusted, left_out_message, screen
from bpetools.text.languages import doubtful_sources, find_language, match_sources
from bpetools.text.parallel.in_memory import given_lines
from bpetools.text.storage.memory import is_frame


class Development(dict[str, list[bytes]]):
    """A development set that has been screened already: the lines of each language."""

    def __init__(
        self, lines: Mapping[str, list[bytes]], source_languages: Mapping[str, str]
    ) -> None:
        super().__init__(lines)
        self.source_languages = dict(source_languages)  # for the sources whose language is here


def held_back_units(unit_count: int, held_back: int, seed: int) -> np.ndarray:
    """The articles or blocks of a parallel set that are split off for development.

    Older results record only the seed, so a change here would pair the wrong lines of them.
    """
    return np.random.default_rng(seed).permutation(unit_count)[:held_back]


def development_of(
    texts_by_language: Mapping[str, Iterable[str | bytes]],
    sources: Collection[str],
    unicode_form: str = NFC,
    trust: str | Iterable[str] = (),
) -> Development:
    """Screen a user's development set for these sources, and leave out suspect languages."""
    if isinstance(texts_by_language, Development):
        return texts_by_language
    if is_frame(texts_by_language):
        texts_by_language = given_lines(texts_by_language, label="development").lines
    if not isinstance(texts_by_language, Mapping):
        raise BpeToolsError("development must map each language to the same lines")
    languages = list(texts_by_language)
    for source, language in doubtful_sources(sources, languages).items():
        raise BpeToolsError(
            f'is the source "{source}" in {language}? If so, name it {language}, or {language}_ '
            "and anything after that. If not, give it a name with no language's code in it"
        )
    check_trusted(trust, languages)
    source_languages = match_sources(sources, languages)
    english = find_language("eng_Latn", languages)
    # As in a study, use only the sources' languages and the reference.
    wanted = {*source_languages.values(), english} if source_languages else set(languages)
    used = {name: texts for name, texts in texts_by_language.items() if name in wanted}
    lines = given_lines(used, label="development").lines if used else {}
    if not all(lines.values()):
        raise BpeToolsError("development needs the same lines in every language, but it has none")
    lines, screening = screen(lines, english, unicode_form, trust)
    for sentence in changes_made(screening.normalized, screening.trimmed):
        progress.note(sentence)
    for language, reason in screening.suspects.items():
        warn("development", left_out_message(language, reason, "the balancing"), "encoding")
        del lines[language]
    kept = {source: language for source, language in source_languages.items() if language in lines}
    return Development(lines, kept)
