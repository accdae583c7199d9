"""Every setting that decides a text's pieces, and the steps that apply them."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bpetools.errors import BpeToolsError, BpeToolsWarning, check_choice
from bpetools.kernels.machine import padded
from bpetools.kernels.scanners import split
from bpetools.pretokenize.added import PLAIN, AddedToken, Finder
from bpetools.pretokenize.custom import compile_pattern, split_by_regex
from bpetools.pretokenize.patterns import (
    DEFAULT_PATTERN,
    DIGIT_POLICIES,
    PATTERNS,
    Pattern,
    class_table,
)
from bpetools.pretokenize.unicode import NORMALIZERS, as_bytes, as_text, normalize
from bpetools.text.batch import Batch, batch_of, utf8

NO_TABLE = np.zeros(0, np.uint8)


class Added(NamedTuple):
    """The added tokens that were cut out of a batch, in order."""

    numbers: np.ndarray  # each one's place in `Pretokenizer.added`
    pieces: np.ndarray  # how many pieces come before each
    documents: np.ndarray  # how many of them come before each document, and the end


class Pieces(NamedTuple):
    """A batch, split: piece i is `text[bounds[i] : bounds[i + 1]]`, and none is empty."""

    text: np.ndarray  # normalized and padded, without added tokens
    bounds: np.ndarray  # int32
    documents: np.ndarray  # how many pieces come before each document, and the end
    added: Added | None


def pattern_named(pattern: str) -> str:
    """A pattern's name if it has a scanner, else the regex itself, checked."""
    if not isinstance(pattern, str) or re.fullmatch(r"[\w-]*", pattern):
        check_choice("pretokenizer", pattern, PATTERNS)  # a bare word is a slip, not a regex
        return pattern
    for name, known in PATTERNS.items():
        if pattern == known.regex:
            return name
    compile_pattern(pattern)
    return pattern


def normalizers_named(normalizer: str | None) -> tuple[str, ...]:
    name = "none" if normalizer is None else str(normalizer).lower()
    check_choice("normalizer", name, ["none", *NORMALIZERS])
    return () if name == "none" else (name,)


@dataclass(frozen=True)
class Pretokenizer:
    """Cuts out added tokens, normalizes, adds a prefix space, isolates numbers, then splits."""

    patterns: tuple[str, ...] = (DEFAULT_PATTERN,)  # each splits the pieces of the one before
    digits: str = "pattern"
    normalizers: tuple[str, ...] = ()
    prefix_space: bool = False  # before each stretch of plain text that starts without one
    added: tuple[AddedToken, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "patterns", tuple(map(pattern_named, self.patterns)) or ("none",))
        check_choice("digit policy", self.digits, DIGIT_POLICIES)
        for name in self.normalizers:
            check_choice("normalizer", name, NORMALIZERS)
        seen = set()
        for text in (token.text for token in self.added):
            if not isinstance(text, str) or not text or utf8(text).decode() != text:
                raise BpeToolsError(f"a special or added token must be text, not {text!r}")
            if text in seen:
                raise BpeToolsError(f"the special or added token {text!r} is given twice")
            seen.add(text)

    @classmethod
    def of(
        cls,
        pretokenizer: str = DEFAULT_PATTERN,
        digits: str = "pattern",
        normalizer: str | None = None,
        special_tokens: Iterable[str] = (),
        prefix_space: bool = False,
    ) -> "Pretokenizer":
        """From settings as users write them."""
        specials = [special_tokens] if isinstance(special_tokens, str) else special_tokens or ()
        added = tuple(map(AddedToken, specials))
        made = cls((pretokenizer,), digits, normalizers_named(normalizer), prefix_space, added)
        made.warn_if_slow()
        return made

    def warn_if_slow(self) -> None:
        for pattern in self.patterns:
            if pattern not in PATTERNS:
                message = f"the custom regex {pattern!r} takes the slower general path"
                warnings.warn(message, BpeToolsWarning, stacklevel=2)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Pretokenizer":
        return cls(
            tuple(fields["patterns"]),
            fields["digits"],
            tuple(fields["normalizers"]),
            bool(fields["prefix_space"]),
            tuple(AddedToken(**token) for token in fields["added"]),
        )

    @property
    def name(self) -> str:
        return " + ".join(self.patterns)

    @cached_property
    def finders(self) -> tuple[Finder, Finder]:
        """For the text as it comes, and for the text once normalized."""
        return Finder(self.added, self.normalizers, False), Finder(
            self.added, self.normalizers, True
        )

    @cached_property
    def always_adds(self) -> bool:
        return not all(token.special for token in self.added)

    @cached_property
    def sole_pattern(self) -> Pattern | None:
        """The pattern, if one scanner is all there is to do where special tokens are plain text."""
        extras = self.normalizers or self.prefix_space or self.always_adds
        if extras or self.digits != "pattern" or len(self.patterns) > 1:
            return None
        return PATTERNS.get(self.patterns[0])

    def normalize(self, data: bytes) -> bytes:
        return as_bytes(normalize(as_text(data), self.normalizers)) if self.normalizers else data

    def split(self, batch: Batch, allow_special: bool) -> Pieces:
        """The pieces of a batch whose documents are whole, or cut only where that is safe."""
        finding = allow_special or self.always_adds
        found = finding and any(finder.occurs(batch.data) for finder in self.finders)
        added, starts = None, batch.offsets
        if found or self.normalizers or self.prefix_space:
            batch, starts, added = self._prepare(batch, allow_special, finding)
        text, bounds = padded(batch.data), batch.offsets.astype(np.int32)
        policy = DIGIT_POLICIES[self.digits]
        if policy:
            bounds = _scan(policy, text, bounds, False)
        for pattern in self.patterns:
            if pattern in PATTERNS:
                bounds = _scan(PATTERNS[pattern], text, bounds, policy is not None)
            else:
                bounds = split_by_regex(pattern, text, bounds, policy is not None)
        if added is not None:
            added = added._replace(pieces=bounds.searchsorted(added.pieces.astype(np.int32)))
        return Pieces(text, bounds, bounds.searchsorted(starts.astype(np.int32)), added)

    def _parts(self, document: bytes, allow_special: bool) -> Iterator[bytes | int]:
        """A document as normalized stretches of plain text and the numbers of added tokens."""
        before, after = self.finders
        for start, end, number in before.spans(document, allow_special):
            if number != PLAIN:
                yield number
                continue
            plain = self.normalize(document[start:end])
            for start, end, number in after.spans(plain, allow_special):
                yield plain[start:end] if number == PLAIN else number

    def _prepare(
        self, batch: Batch, allow_special: bool, finding: bool
    ) -> tuple[Batch, np.ndarray, Added | None]:
        """The plain stretches, and the byte offsets among them of documents and added tokens."""
        segments: list[bytes] = []
        numbers, places, starts, counts = [], [], [0], [0]
        for document in batch.documents():
            plain = not (finding and self.added)
            for part in (
                [self.normalize(document)] if plain else self._parts(document, allow_special)
            ):
                if isinstance(part, int):
                    numbers.append(part)
                    places.append(len(segments))
                elif part:
                    segments.append(b" " + part if self.prefix_space and part[:1] != b" " else part)
            starts.append(len(segments))
            counts.append(len(numbers))
        made = batch_of(segments)
        added = (
            Added(np.array(numbers), made.offsets[places], np.array(counts)) if numbers else None
        )
        return made, made.offsets[starts], added


def _scan(
    pattern: Pattern, text: np.ndarray, segments: np.ndarray, keep_numbers: bool
) -> np.ndarray:
    table, numbers = (
        class_table(pattern.classes),
        class_table("numbers") if keep_numbers else NO_TABLE,
    )
    classes, bounds = np.empty(len(text) + 8, np.uint8), np.empty(len(text), np.int32)
    return bounds[: split(text, segments, pattern.scanner, table, numbers, classes, bounds) + 1]
