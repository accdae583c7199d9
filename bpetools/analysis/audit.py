"""An audit of a vocabulary: unreachable tokens, partial characters, scripts and rare tokens."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.files import PathLike
from bpetools.notices import gathering, warn_skipped
from bpetools.pretokenize.custom_regex import compile_pattern
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.pretokenize.unicode import WHITE_SPACE, category
from bpetools.text import Batch, ReadOptions, batch_of, read, resolve_corpus
from bpetools.text.quantities import check_count
from bpetools.text.readers.in_memory import document_batches
from bpetools.tokenizer.corpus_counts import real_counts
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import on_our_kernels

RARE = 5  # a token that a corpus yields fewer times than this is rare

ADDED, PARTIAL, MIXED = "special or added", "partial characters", "several scripts"
DIGITS, SPACES, SYMBOLS, OTHER = "digits", "whitespace", "punctuation and symbols", "other scripts"
_SCRIPTS = (
    "Latin", "Cyrillic", "Greek", "Armenian", "Georgian", "Hebrew", "Arabic", "Syriac", "Thaana",
    "Nko", "Ethiopic", "Tifinagh", "Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya",
    "Tamil", "Telugu", "Kannada", "Malayalam", "Sinhala", "Thai", "Lao", "Tibetan", "Myanmar",
    "Khmer", "Mongolian", "Hangul", "Han", "Hiragana", "Katakana", "Bopomofo", "Cherokee",
)  # fmt: skip

# A pattern may keep a token whole only in some contexts, so each token is tried between these.
_BEFORE = (b"", b"a", b"A", b"!", b" ", b"\n", b"1")
_AFTER = (b"", b"a", b"!", b"\n", b"1", b"11")


@dataclass(frozen=True)
class Audit:
    """Each array except `counts` holds token IDs. A field is None if it was not measured."""

    vocab_size: int
    unused: np.ndarray  # IDs with no token
    unreachable: np.ndarray | None  # no text is encoded to them, not even their own bytes
    cut: np.ndarray | None  # the merges make them, but the pre-tokenizer splits or changes them
    partial: np.ndarray  # their bytes are not whole characters
    scripts: dict[str, int]  # the number of tokens of each script or kind, in descending order
    counts: np.ndarray | None = None  # int64 per ID: its occurrences in the encoded corpus
    never: np.ndarray | None = None  # ordinary tokens that could occur, but never do
    rare: np.ndarray | None = None  # ordinary tokens that occur, but fewer than `rare` times


def audit(
    tokenizer: AnyTokenizer,
    texts: Iterable[str | bytes] | Corpus | None = None,
    *,
    files: PathLike | Iterable[PathLike] | None = None,
    rare: int | str = RARE,
    **reading: Any,
) -> Audit:
    """List the tokens that cannot occur and, if there is a corpus, those that it hardly uses.

    A token is ordinary unless it is special, added, `unreachable` or `cut`. With c(t) the count of
    token t in the encoded corpus, `never` has the ordinary tokens with c(t) = 0, and `rare` has
    those with 0 < c(t) < `rare`. Both list the longest tokens first, as those are the most likely
    glitch tokens. Each list has from 0 to `vocab_size` IDs, and shorter is better. The definitions
    are bpetools' own, and `Audit` gives the others.

    texts: documents, or a `Corpus`.
    files: paths of more text. `reading` takes the settings in docs/input.md for them.

    >>> report = audit(tokenizer, ["hug"])
    >>> len(report.partial), report.never.tolist()[0], report.rare.tolist()
    (128, 256, [257])
    """
    rare = check_count("rare", rare, 1)
    tokens = tokenizer.tokens()
    is_used, added = tokenizer.token_kinds()
    kinds = np.array([script_of(token) for token in tokens], object)
    kinds[added] = ADDED
    is_ordinary = is_used & (kinds != ADDED)
    is_partial = kinds == PARTIAL
    unreachable = tokenizer.unreachable(np.flatnonzero(is_ordinary))
    cut = None
    if tokenizer.splitting:
        if unreachable is not None:
            is_ordinary[unreachable] = False
        cut = _cut_tokens(tokenizer.splitting, tokens, np.flatnonzero(is_ordinary & ~is_partial))
        is_ordinary[cut] = False
    report = Audit(
        vocab_size=len(tokens),
        unused=np.flatnonzero(~is_used),
        unreachable=unreachable,
        cut=cut,
        partial=np.flatnonzero(is_partial),
        scripts=dict(Counter(kinds[is_used].tolist()).most_common()),
    )
    if texts is None and files is None:
        return report

    counts = np.zeros(len(tokens), np.int64)
    if isinstance(texts, Corpus):
        counts = real_counts(on_our_kernels(tokenizer), texts)[0]
        texts = None
    with gathering():
        for where, stream in _named_streams(texts, files, ReadOptions.of(reading)):
            for ids, weights in _weighted_ids(tokenizer, stream, where):
                np.add.at(counts, ids, weights)
    longest_first = np.argsort([-len(token) for token in tokens], kind="stable")
    seldom = longest_first[is_ordinary[longest_first] & (counts[longest_first] < rare)]
    return replace(
        report, counts=counts, never=seldom[counts[seldom] == 0], rare=seldom[counts[seldom] > 0]
    )


def script_of(token: bytes) -> str:
    """The script of a token's letters or, if it has none, the kind of its characters."""
    try:
        kinds = set(map(_character_kind, token.decode()))
    except UnicodeDecodeError:
        return PARTIAL
    scripts = kinds - {DIGITS, SPACES, SYMBOLS}
    if scripts:
        return scripts.pop() if len(scripts) == 1 else MIXED
    if DIGITS in kinds:
        return DIGITS
    return SYMBOLS if SYMBOLS in kinds else SPACES


@functools.cache
def _character_kind(character: str) -> str:
    major_category = category(character)[0]
    if major_category == "N":
        return DIGITS
    if major_category not in "LM":  # neither a letter nor a mark
        return SPACES if character in WHITE_SPACE else SYMBOLS
    groups = "".join(rf"(?P<{script}>\p{{Script={script}}})|" for script in _SCRIPTS)
    match = compile_pattern(groups + r"[\p{Script=Common}\p{Script=Inherited}]").match(character)
    if not match:
        return OTHER
    return match.lastgroup or SYMBOLS


def _cut_tokens(splitting: Pretokenizer, tokens: list[bytes], ids: np.ndarray) -> np.ndarray:
    """Those of `ids` that the pre-tokenizer keeps whole in none of the contexts tried."""
    remaining = [token for token in ids.tolist() if tokens[token]]
    for before, after in itertools.product(_BEFORE, _AFTER):
        if not remaining:
            break
        batch = batch_of([before + tokens[token] + after for token in remaining])
        pieces = splitting.split(batch, False)
        piece_texts = Batch(pieces.text.tobytes(), pieces.bounds).documents()
        spans = itertools.pairwise(pieces.documents.tolist())
        remaining = [
            token
            for token, (first, last) in zip(remaining, spans, strict=True)
            if not any(tokens[token] in piece for piece in piece_texts[first:last])
        ]
    return np.array(remaining, np.int64)


def _named_streams(
    texts: Iterable[str | bytes] | None,
    files: PathLike | Iterable[PathLike] | None,
    options: ReadOptions,
) -> Iterator[tuple[str, Iterator[Batch]]]:
    if texts is not None:
        yield "text", document_batches(texts)
    if files is not None:
        for path in resolve_corpus(files):
            yield path, read(path, options)


def _weighted_ids(
    tokenizer: AnyTokenizer, stream: Iterator[Batch], where: str
) -> Iterator[tuple[np.ndarray, np.ndarray | int]]:
    """The tokens of each batch, and how many times each one counts."""
    skipped = 0
    for batch in splittable(tokenizer.splitting or Pretokenizer(("whitespace",)), stream, where):
        skipped += batch.skipped
        encoded = tokenizer.encode_documents(Batch(batch.data, batch.offsets))
        if batch.weights is None:
            yield encoded.ids, 1
        else:
            yield encoded.ids, np.repeat(batch.weights, encoded.lengths)
    warn_skipped(where, skipped)
