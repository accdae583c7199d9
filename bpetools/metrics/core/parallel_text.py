"""Parallel text that is given in Python, checked and made ready to be scored."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from bpetools.errors import BpeToolsError, check_choice
from bpetools.metrics.core.bootstrap import Comparison, units_of
from bpetools.metrics.core.text_sets import AGGREGATES
from bpetools.metrics.core.texts import LanguageCost, Text, Texts
from bpetools.notices import warn
from bpetools.screening.parallel import check_trusted, left_out_message, screen
from bpetools.text import batch_of
from bpetools.text.languages import find_language
from bpetools.text.parallel.in_memory import given_lines
from bpetools.text.quantities import check_count
from bpetools.tokenizer.protocol import AnyTokenizer

_ENGLISH = ("eng_Latn", "eng", "en", "english", "English")


def choose_reference(reference: str | None, languages: Collection[str]) -> str:
    """The reference asked for, or else English."""
    if reference is None:
        exact_names = [name for name in _ENGLISH if name in languages]
        reference = exact_names[0] if exact_names else find_language("eng_Latn", languages)
    elif isinstance(reference, str):
        reference = find_language(reference, languages) or reference
    if reference is None:
        raise BpeToolsError(
            f"name the reference language: one of {', '.join(list(languages)[:12])}"
        )
    check_choice("reference language", reference, languages)
    return reference


def comparison_of(resamples: int, seed: int) -> Comparison:
    """The settings of the bootstrap, with no reference language."""
    return Comparison("", check_count("resamples", resamples, 1), check_count("seed", seed, 0))


def costs_of(tokenizer: AnyTokenizer, texts: Mapping[str, Text]) -> dict[str, LanguageCost]:
    return {name: LanguageCost.of(text, text.usage(tokenizer)[0]) for name, text in texts.items()}


class ParallelText(NamedTuple):
    texts: dict[str, Text]  # by language
    comparison: Comparison
    suspects: dict[str, str]  # why each is one

    @classmethod
    def of(
        cls,
        parallel: Mapping[str, Texts],
        reference: str | None,
        articles: Any,
        unicode_form: str,
        trust: Collection[str],
        comparison: Comparison,
    ) -> "ParallelText":
        """`parallel` may also be a data frame. `comparison` gets its reference and suspects."""
        lines, articles = given_lines(parallel, articles)
        comparison = comparison._replace(reference=choose_reference(reference, lines))
        if not all(map(any, lines.values())):
            raise BpeToolsError("there is no text to measure")
        check_trusted(trust, lines)
        lines, screening = screen(lines, comparison.reference, unicode_form, trust)
        units = units_of(len(lines[comparison.reference]), articles)
        return cls(
            {name: Text(batch_of(texts), units) for name, texts in lines.items()},
            comparison._replace(suspects=list(screening.suspects)),
            screening.suspects,
        )

    def warn_of_suspects(self) -> None:
        for language, reason in self.suspects.items():
            warn("", left_out_message(language, reason, AGGREGATES), "encoding")
