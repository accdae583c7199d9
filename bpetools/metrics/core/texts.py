"""The text that tokenizers are measured on."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.bootstrap import Comparison, blocks_of, by_unit
from bpetools.metrics.core.lexemes import Lexemes, lex
from bpetools.metrics.core.text_sets import TextSets
from bpetools.pretokenize.scripts import unspaced_share
from bpetools.pretokenize.unicode import as_text
from bpetools.text import Batch, line_feeds
from bpetools.text.batch import count_characters
from bpetools.text.morphemes import Morphemes
from bpetools.text.readers.in_memory import all_documents
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

Derived = TypeVar("Derived")

LOSSY = 0.001  # the share of a text's bytes that a tokenizer may lose and still be ranked

_SAMPLE_BYTES = 1 << 16
_FEW_DOCUMENTS = 20
# Ethiopic, Runic, the middle dot of Avestan and Samaritan, Aegean (two), Ugaritic, Old Persian,
# Phoenician and Old Assyrian.
_WORD_SEPARATORS = "\u1361\u16eb\u2e31\U00010100\U00010101\U0001039f\U000103d0\U0001091f\U00012470"


class Text:
    """Documents to measure on, and the facts about them that no tokenizer changes."""

    def __init__(
        self, documents: Batch, articles: np.ndarray | None = None, syntax: str | None = None
    ) -> None:
        """`articles` are the units of parallel lines, and `syntax` is the language of code."""
        if not documents.data:
            raise BpeToolsError("there is no text to measure")
        self.batch = documents
        self.articles = articles
        self.syntax = syntax
        self._derived: dict[tuple[Any, ...], Any] = {}

    @classmethod
    def of(cls, texts: "Texts") -> "Text":
        if isinstance(texts, Text):
            return texts
        return cls(all_documents([texts] if isinstance(texts, str | bytes) else texts))

    @property
    def size(self) -> int:
        return len(self.batch.data)

    @cached_property
    def words(self) -> int:
        return int(self.document_words.sum())

    @cached_property
    def document_words(self) -> np.ndarray:
        """A word is what whitespace, or the word separator of another script, divides."""
        whole_text = as_text(self.batch.data)
        separators = [mark for mark in _WORD_SEPARATORS if mark in whole_text]
        counts = []
        for document in map(as_text, self.batch.documents()):
            for mark in separators:
                document = document.replace(mark, " ")
            counts.append(len(document.split()))
        return np.array(counts)

    @cached_property
    def has_spaces(self) -> bool:
        """Whether most of its letters are of scripts that put spaces between words."""
        step = max(self.size // 16, _SAMPLE_BYTES // 16)
        starts = range(0, self.size, step)
        sample = b" ".join(self.batch.data[start : start + _SAMPLE_BYTES // 16] for start in starts)
        return unspaced_share(as_text(sample)) <= 0.5

    @cached_property
    def characters(self) -> int:
        return count_characters(self.batch.data)

    @cached_property
    def lexemes(self) -> Lexemes:
        return lex(self.batch, str(self.syntax))

    @cached_property
    def by_line(self) -> bool:
        """Whether it has too few documents to resample, and more lines."""
        documents = len(self.batch.offsets) - 1
        few = self.articles is None and documents < _FEW_DOCUMENTS
        return few and self.batch.data.count(b"\n") > documents

    @cached_property
    def bounds(self) -> np.ndarray:
        """The offsets of the stretches that units are made of: its documents, or else its lines."""
        if self.by_line:
            return np.concatenate([[0], line_feeds(self.batch.data) + 1, [self.size]])
        return self.batch.offsets

    @cached_property
    def units(self) -> np.ndarray:
        """The resampling unit of each of those stretches."""
        return blocks_of(self.bounds) if self.articles is None else self.articles

    @cached_property
    def lines(self) -> "Text":
        """The same text in the same units, with each line as a document. Lines keep their ends."""
        offsets = np.union1d(self.batch.offsets, line_feeds(self.batch.data) + 1)
        units = self.units[self.bounds.searchsorted(offsets[:-1], "right") - 1]
        return Text(Batch(self.batch.data, offsets), units)

    def derived(self, compute: Callable[..., Derived], *arguments: Hashable) -> Derived:
        """`compute(self, *arguments)`, which is kept for the next tokenizer that needs it."""
        key = compute, *arguments
        if key not in self._derived:
            self._derived[key] = compute(self, *arguments)
        derived: Derived = self._derived[key]
        return derived

    @cached_property
    def unit_bytes(self) -> np.ndarray:
        return by_unit(np.diff(self.bounds), self.units)

    def unit_tokens(self, usage: Usage) -> np.ndarray:
        return by_unit(usage.documents if usage.lines is None else usage.lines, self.units)

    def sum_by_unit(self, offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The sum in each unit of some values, each of which belongs to a byte of the text."""
        stretches = self.bounds.searchsorted(offsets, "right") - 1
        return np.bincount(self.units[stretches], values, len(self.unit_bytes))

    def usage(
        self, tokenizer: AnyTokenizer, sizes: Sequence[int] = (), keep_ids: bool = False
    ) -> list[Usage]:
        return tokenizer.usage(self.batch, sizes, self.by_line, keep_ids)

    def digest(self) -> str:
        """Equal only for the same documents, resampled in the same units."""
        digest = hashlib.sha256(self.batch.data)
        for numbers in (self.batch.offsets, self.units):
            digest.update(numbers.astype("<i8").tobytes())
        return digest.hexdigest()


Texts = Iterable[str | bytes] | Text  # or a data frame, or a column of one


class LanguageCost(NamedTuple):
    """What one tokenizer makes of one language's parallel lines."""

    unit_tokens: np.ndarray
    size: int  # in bytes
    characters: int
    pieces: int | None
    lost_share: float

    @classmethod
    def of(cls, text: Text, usage: Usage) -> "LanguageCost":
        tokens = text.unit_tokens(usage)
        return cls(tokens, text.size, text.characters, usage.pieces, usage.lost_share)

    @property
    def tokens(self) -> int:
        return int(self.unit_tokens.sum())


def name_in_set(parallel_set: str, language: str) -> str:
    """What messages call a language of one of `evaluate.other_parallel`."""
    return f"{language} in {parallel_set}"


@dataclass(frozen=True)
class Evaluation:
    """All the text of a study that tokenizers are scored on, or balanced on."""

    texts: dict[str, Text]
    languages: dict[str, Text]  # parallel lines, without the development lines
    development: dict[str, Text]
    as_written: dict[str, Text]  # the scored lines that NFC changed, for the overlap guard
    units: np.ndarray  # each parallel line's unit of resampling
    comparison: Comparison
    context_length: int
    sources: list[str]
    morphemes: dict[str, Morphemes]  # by language
    source_languages: dict[str, str]  # the parallel language of each source that is in one
    development_languages: dict[str, str]  # the same, among the development lines
    # Each of `evaluate.other_parallel`, by its name. Those have only parallel lines.
    other_sets: "dict[str, Evaluation]" = field(default_factory=dict)

    @property
    def text_sets(self) -> TextSets:
        sources = set(self.source_languages.values())
        return TextSets(self.comparison, list(self.languages), list(self.texts), sources)

    def named(self) -> dict[str, tuple[Text, str | None]]:
        """Everything that is measured, by its name in the tables, with its language if parallel."""
        named: dict[str, tuple[Text, str | None]] = {}
        for name, text in self.texts.items():
            named[name] = text, None
        text_sets = self.text_sets
        for language, lines in self.languages.items():
            named[text_sets.text_of(language)] = lines, language
        return named

    def all_scored(self) -> "Iterator[tuple[str, Text, str | None, Evaluation]]":
        """As `named`, and then the other parallel sets. Each text comes with its own set."""
        for name, (text, language) in self.named().items():
            yield name, text, language, self
        for set_name, other in self.other_sets.items():
            for language, lines in other.languages.items():
                yield name_in_set(set_name, language), lines, language, other

    def byte_ratios(self) -> dict[str, float]:
        """Each source's bytes for the content that takes the reference one byte, where known."""
        reference = self.languages[self.comparison.reference].size
        matched = self.source_languages.items()
        return {source: self.languages[language].size / reference for source, language in matched}
