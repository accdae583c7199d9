"""The sets of texts that figures are taken over, and the sets of languages to rank on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.columns import Over

AGGREGATES = "Gini, the worst premium, totals and rankings"  # which suspect languages do not enter

_PARALLEL = "parallel:"


@dataclass(frozen=True)
class TextSets:
    comparison: Comparison
    languages: Sequence[str]  # of the parallel text, suspect ones too
    other_texts: Sequence[str] = ()
    sources: Collection[str] = ()  # the languages that are also training sources
    training_texts: Sequence[str] = ()  # they stand in where a study has no evaluation text

    def text_of(self, language: str) -> str:
        """A language's name as a text. It gets a prefix if another text has the same name."""
        return _PARALLEL + language if language in self.other_texts else language

    def language_of(self, text: str | None) -> str | None:
        if text is None or text in self.other_texts:
            return None
        language = text if text in self.languages else text.removeprefix(_PARALLEL)
        return language if language in self.languages else None

    @property
    def first_text(self) -> str:
        """The text that is shown where there is room for only one."""
        if self.languages:
            return self.text_of(self.comparison.reference)
        return next(iter([*self.other_texts, *self.training_texts]))

    def counted_languages(self, over: Over = Over.LANGUAGES) -> list[str]:
        """Without the suspect ones."""
        counted = self.comparison.counted(self.languages)
        if over == Over.SOURCES:
            return [language for language in counted if language in self.sources]
        return [] if over == Over.OTHER_TEXTS else counted

    def counted(self, over: Over) -> list[str]:
        """The texts that an overall figure is taken on."""
        texts = [self.text_of(language) for language in self.counted_languages(over)]
        if over in (Over.OTHER_TEXTS, Over.ALL_TEXTS):
            return [*self.other_texts, *texts]
        return texts

    def listed(self, over: Over) -> list[str]:
        """The texts that have figures of their own."""
        languages = [self.text_of(language) for language in self.languages]
        if over == Over.OTHER_TEXTS:
            return [*self.other_texts, *self.training_texts]
        return [*self.other_texts, *languages] if over == Over.ALL_TEXTS else languages

    @property
    def has_untrained(self) -> bool:
        """Whether some of the counted languages are training sources, and others are not."""
        return 0 < len(self.counted(Over.SOURCES)) < len(self.counted(Over.LANGUAGES))

    def language_sets(self) -> list[Over]:
        """The sets of two or more languages that differ, with the one to rank on first.

        Over languages that nothing trains on, a tokenizer that serves every language badly looks
        the most even. So the sources come first.
        """
        if len(self.counted(Over.LANGUAGES)) < 2:
            return []
        if self.has_untrained and len(self.counted(Over.SOURCES)) > 1:
            return [Over.SOURCES, Over.LANGUAGES]
        return [Over.LANGUAGES]

    def has_winner(self, over: Over) -> bool:
        """Whether a tokenizer may be called the most even over a set of languages."""
        return over == Over.SOURCES or not self.has_untrained

    def label(self, over: Over) -> str:
        """A set of languages, in words."""
        count = len(self.counted(over))
        if over == Over.SOURCES:
            return f"the {count} training languages"
        return {1: "one language", 2: "both languages"}.get(count, f"all {count} languages")
