"""Preparing parallel text to be scored. Studies, metrics and parity training all use this."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from bpetools.errors import BpeToolsError, check_choice, first_few
from bpetools.pretokenize.normalizers import normal_batch
from bpetools.text import batch_of, find_language

NFC = "nfc"
KEEP = "keep"
UNICODE_FORMS = (NFC, KEEP)
_PADDING_SAMPLE_LINES = 100


class Screening(NamedTuple):
    """What `screen` changed in a parallel set, and what it found. Each field is by language."""

    normalized: dict[str, int]  # how many lines NFC changed
    trimmed: list[str]  # languages whose lines were mostly padded with spaces, now removed
    suspects: dict[str, str]  # why the text does not seem to be in the language that it is named
    trusted: dict[str, str]  # the same, for the languages that the user wants scored anyway
    as_written: dict[str, dict[bytes, bytes]]  # the original of each line that NFC changed


def screen(
    lines: Mapping[str, Sequence[bytes]],
    reference: str | None,
    unicode_form: str = NFC,
    trust: str | Iterable[str] = (),
) -> tuple[dict[str, list[bytes]], Screening]:
    """Normalize and check parallel text. Returns the lines to score, and the findings.

    With `unicode_form="keep"`, the lines are checked but not changed.
    """
    check_choice("unicode_form", unicode_form, UNICODE_FORMS)
    cleaned = {language: list(texts) for language, texts in lines.items()}
    normalized = {}
    trimmed = []
    as_written = {}
    if unicode_form == NFC:
        for language, texts in cleaned.items():
            if _is_padded(texts):
                texts = [line.strip(b" \t") for line in texts]
                trimmed.append(language)
            cleaned[language] = _to_nfc(texts)
            pairs = zip(cleaned[language], texts, strict=True)
            if changed := [(new, old) for new, old in pairs if new != old]:
                normalized[language] = len(changed)
                as_written[language] = dict(changed)
    flagged = _suspect_reasons(cleaned, reference) if set(cleaned) != {reference} else {}
    trusted_languages = {find_language(name, lines) for name in _as_list(trust)}
    suspects = {name: reason for name, reason in flagged.items() if name not in trusted_languages}
    trusted = {name: reason for name, reason in flagged.items() if name in trusted_languages}
    if reference in suspects:
        raise BpeToolsError(
            f"the reference, {reference}, seems mislabelled or wrongly encoded, so every premium "
            f"would be wrong: {suspects[reference]}. Correct its text, choose another reference, "
            f'or set trust = ["{reference}"]'
        )
    return cleaned, Screening(normalized, trimmed, suspects, trusted, as_written)


def check_trusted(trust: str | Iterable[str], languages: Collection[str]) -> None:
    """Refuse a name in `trust` that is not one of the languages."""
    for name in _as_list(trust):
        check_choice("language in trust", find_language(name, languages) or name, languages)


def left_out_message(language: str, reason: str, left_out_of: str) -> str:
    return (
        f"{language} seems mislabelled or wrongly encoded: {reason}. It is left out of "
        f'{left_out_of}; to count it, set trust = ["{language}"]'
    )


def changes_made(normalized: Mapping[str, int], trimmed: Collection[str]) -> list[str]:
    """Sentences that tell the user how screening changed the parallel text."""
    sentences = []
    if normalized:
        most_first = sorted(normalized, key=lambda language: -normalized[language])
        counts = first_few(f"{language} ({normalized[language]:,})" for language in most_first)
        sentences.append(f"Parallel text is in NFC, which changed lines of {', '.join(counts)}.")
    if trimmed:
        sentences.append(f"Spaces were taken off the lines of {', '.join(first_few(trimmed))}.")
    return sentences


def _as_list(trust: str | Iterable[str]) -> list[str]:
    return [trust] if isinstance(trust, str) else [str(name) for name in trust]


def _is_padded(lines: Sequence[bytes]) -> bool:
    """Whether most of the first lines start or end with a space or a tab."""
    sample = lines[:_PADDING_SAMPLE_LINES]
    return 2 * sum(line != line.strip(b" \t") for line in sample) > len(sample)


def _to_nfc(lines: list[bytes]) -> list[bytes]:
    batch = batch_of(lines)
    normalized = batch if batch.data.isascii() else normal_batch(batch, [NFC])
    return lines if normalized.data is batch.data else normalized.documents()


def _suspect_reasons(lines: Mapping[str, Sequence[bytes]], reference: str | None) -> dict[str, str]:
    """For each language that looks wrong, the reasons why."""
    # Imported here, so that ordinary training does not load the regex compiler.
    from bpetools.screening.signs import copied_lines, sample_of, signs_in

    copies = copied_lines(lines, reference) if reference else {}
    flagged = {}
    for language, texts in lines.items():
        signs = list(signs_in(language, sample_of(texts)))
        if language in copies:
            signs.append(copies[language])
        if signs:
            flagged[language] = ", and ".join(signs)
    return flagged
