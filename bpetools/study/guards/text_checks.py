"""Warnings that evaluation text is mislabelled, wrongly encoded or misaligned."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.text_sets import AGGREGATES, TextSets
from bpetools.metrics.core.texts import Text, name_in_set
from bpetools.screening.parallel import Screening, left_out_message
from bpetools.screening.signs import sample_of, signs_in
from bpetools.study.config.load import Study
from bpetools.study.config.named_data import OtherSet
from bpetools.study.guards.alignment import misalignments
from bpetools.study.guards.warning_rows import DEVELOPMENT_PREFIX, TEXT_PREFIX, short_list, warning
from bpetools.text import ParallelSet
from bpetools.text.languages import find_language

_SUSPECT = "seems mislabelled or wrongly encoded"
_NOT_USUAL = "Its figures are not those of the language as it is usually written"


def in_languages(
    study: Study,
    development: ParallelSet | None,
    texts: Mapping[str, Text],
    unlike: Callable[[Mapping[str, str]], Mapping[str, str]] | None = None,
) -> dict[str, Row]:
    """By name, a warning for each text that is not in the language that its name says.

    `unlike` compares samples of texts with their sources, where those have been counted.
    """
    warnings = {
        language: _suspect_text(study, "", language, message)
        for language, message in _screening_messages(study.screening).items()
    }
    for set_name, other in study.other_sets.items():
        warnings |= _in_other_set(set_name, other, unlike)
    groups = {  # by the prefix that their names have in a message
        "": study.parallel.lines if study.parallel else {},
        TEXT_PREFIX: {name: text.batch.documents() for name, text in texts.items()},
    }
    if development and study.config.evaluate.development:
        groups[DEVELOPMENT_PREFIX] = development.lines
    for prefix, group in groups.items():
        samples = {name: sample_of(lines) for name, lines in group.items()}
        if prefix == TEXT_PREFIX:  # parallel text has been screened already
            for name, sample in samples.items():
                signs = ", and ".join(signs_in(name, sample))
                if signs:
                    message = f"{prefix}{name} {_SUSPECT}: {signs}. {_NOT_USUAL}"
                    warnings[prefix + name] = _suspect_text(study, prefix, name, message)
        if unlike:
            for name, sign in unlike(samples).items():
                message = f"{prefix}{name}, or else its source, {_SUSPECT}: {sign}. {_NOT_USUAL}"
                warnings.setdefault(prefix + name, _suspect_text(study, prefix, name, message))
    return warnings


def _text_of(study: Study, language: str) -> str:
    """The name of a language of the main parallel set, as a text."""
    return TextSets(Comparison(""), [language], list(study.config.evaluate.texts)).text_of(language)


def _suspect_text(study: Study, prefix: str, name: str, message: str) -> Row:
    if prefix == DEVELOPMENT_PREFIX:  # it is not scored, and may have its own names for languages
        language = find_language(name, study.parallel.lines if study.parallel else ())
        return warning("encoding", message, languages=[language or name])
    return warning(
        "encoding", message, texts=[name if prefix == TEXT_PREFIX else _text_of(study, name)]
    )


def _in_other_set(
    set_name: str, other: OtherSet, unlike: Callable[[Mapping[str, str]], Mapping[str, str]] | None
) -> dict[str, Row]:
    messages = {}
    if unlike:
        samples = {name: sample_of(lines) for name, lines in other.parallel.lines.items()}
        for language, sign in unlike(samples).items():
            messages[language] = f"{language}, or else its source, {_SUSPECT}: {sign}. {_NOT_USUAL}"
    messages |= _screening_messages(other.screening)
    warnings = {}
    for language, message in messages.items():
        text = name_in_set(set_name, language)
        warnings[text] = warning("encoding", f"in {set_name}, {message}", texts=[text])
    return warnings


def _screening_messages(screening: Screening) -> dict[str, str]:
    """By language."""
    messages = {}
    for language, reason in screening.suspects.items():
        messages[language] = left_out_message(language, reason, AGGREGATES)
    for language, reason in screening.trusted.items():
        messages[language] = (
            f"{language} is counted because it is in evaluate.trust, although {reason}"
        )
    return messages


def in_parallel_sets(study: Study) -> Iterator[Row]:
    """Warn of lines that were dropped, trimmed or misaligned, in any set that is scored."""
    reference = study.config.evaluate.reference or ""
    if study.parallel:
        yield from _in_parallel(
            study.parallel, study.screening, reference, partial(_text_of, study)
        )
    for name, other in study.other_sets.items():
        text_of = partial(name_in_set, name)
        for row in _in_parallel(other.parallel, other.screening, reference, text_of):
            yield row | {"message": f"in {name}, {row['message']}"}


def _in_parallel(
    parallel: ParallelSet, screening: Screening, reference: str, text_of: Callable[[str], str]
) -> Iterator[Row]:
    if parallel.dropped:
        yield warning(
            "lines dropped",
            f"{parallel.dropped:,} parallel lines were left out of every language, being empty in "
            f"one; {parallel.emptiest} lacks the most",
            texts=[text_of(str(parallel.emptiest))],
        )
    if screening.trimmed:
        yield warning(
            "padded lines",
            f"most lines of {short_list(screening.trimmed)} start or end in spaces, which were "
            'taken off. To score them as written, set unicode_form = "keep"',
            texts=map(text_of, screening.trimmed),
        )
    lengths = {name: np.log(list(map(len, lines))) for name, lines in parallel.lines.items()}
    signs = misalignments(np.array(list(lengths.values())), lengths[reference])
    misaligned = {name: sign for name, sign in zip(lengths, signs, strict=True) if sign}
    if phrases := [f"{name} ({sign})" for name, sign in misaligned.items()]:
        message = f"parallel text looks misaligned with {reference}: {short_list(phrases)}"
        yield warning("misaligned", message, texts=map(text_of, misaligned))
