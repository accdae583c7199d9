"""Development lines: the parallel text on which an algorithm balances its languages."""

from collections.abc import Collection, Iterable, Mapping

from bpetools import progress, text
from bpetools.errors import BpeToolsError
from bpetools.notices import warn
from bpetools.screening.parallel import NFC, changes_made, check_trusted, left_out_message, screen
from bpetools.text.languages import doubtful_sources, find_language, match_sources


class Development(dict[str, list[bytes]]):
    """Lines by language that have been screened, and so are passed on as they are."""

    def __init__(
        self, lines: Mapping[str, list[bytes]], source_languages: Mapping[str, str]
    ) -> None:
        super().__init__(lines)
        self.source_languages = dict(source_languages)  # of each source that has lines


def development_of(
    given: Mapping[str, Iterable[str | bytes]],
    sources: Collection[str],
    unicode_form: str = NFC,
    trust: str | Iterable[str] = (),
) -> Development:
    """A user's lines for these sources, in NFC and without the languages that are suspect."""
    if isinstance(given, Development):
        return given
    if not isinstance(given, Mapping):
        raise BpeToolsError("development must map each language to the same lines")
    for source, language in doubtful_sources(sources, given).items():
        raise BpeToolsError(
            f'is the source "{source}" in {language}? If so, name it {language}, or {language}_ '
            "and anything after that. If not, give it a name with no language's code in it"
        )
    check_trusted(trust, given)
    matched, english = match_sources(sources, given), find_language("eng_Latn", given)
    # As in a study, these are the sources' languages and the reference.
    wanted = {*matched.values(), english} if matched else set(given)
    lines = {
        language: text.one_batch(texts).documents()
        for language, texts in given.items()
        if language in wanted
    }
    if len({len(texts) for texts in lines.values()}) > 1 or not all(lines.values()):
        sizes = ", ".join(f"{language} has {len(texts)}" for language, texts in lines.items())
        raise BpeToolsError(f"development needs the same lines in every language, but {sizes}")
    lines, found = screen(lines, english, unicode_form, trust)
    for sentence in changes_made(found.normalized, found.trimmed):
        progress.note(sentence)
    for language, reason in found.suspects.items():
        warn("development", left_out_message(language, reason, "the balancing"), "encoding")
        del lines[language]
    kept = {source: language for source, language in matched.items() if language in lines}
    return Development(lines, kept)
