"""The table `text_digits`: how the numbers in the user's own text are split, in their context."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.corpus.words import Words
from bpetools.metrics.core.bootstrap import RESAMPLES
from bpetools.metrics.core.columns import (
    HIGHER,
    INTEGER,
    LOWER,
    REAL,
    TEXT,
    Column,
    Listed,
    Measure,
    Over,
    OverSeeds,
    Ratio,
    Row,
    Table,
)
from bpetools.metrics.core.metric import metric_for, with_estimates
from bpetools.metrics.core.number_cuts import (
    INSIDE_A_DIGIT,
    NumberCuts,
    Numbers,
    cuts_in,
    token_boundaries,
)
from bpetools.metrics.core.parallel_text import comparison_of
from bpetools.metrics.core.texts import Text, Texts
from bpetools.metrics.digit_probe import LENGTH
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import Batch, line_feeds
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer

_measure = partial(
    Measure, over=Over.OTHER_TEXTS, by="length", pooled=True, listed=Listed.DIFFERENCES
)


def _columns(name: str) -> tuple[str, ...]:
    return name, f"{name}_low", f"{name}_high"


TABLE = Table(
    "text_digits",
    (
        TEXT,
        LENGTH,
        Column("numbers", INTEGER, "Numbers", "The runs of so many digits in the text."),
        _measure(
            "text_digits_tokens",
            REAL,
            "Tokens per number in the text",
            "The mean number of tokens that overlap a run of digits.",
            ".2f",
            better=LOWER,
            listed=Listed.DIFFERENCES | Listed.RANKINGS,
            columns=_columns("tokens_per_number"),
        ),
        _measure(
            "text_digits_single_token",
            REAL,
            "Numbers in one token",
            "The share of the text's numbers that lie within one token.",
            ".1%",
            better=None,
            columns=_columns("single_token_share"),
        ),
        _measure(
            "text_digits_boundary_f1",
            REAL,
            "Boundary F1 in the text",
            "How well the splits of the text's numbers agree with groups of three from the right.",
            ".2f",
            better=HIGHER,
            listed=Listed.DIFFERENCES | Listed.RANKINGS,
            columns=_columns("boundary_f1"),
        ),
        Column(
            "pattern_entropy",
            REAL,
            "Entropy of splits (bits)",
            "0 if all the text's numbers of this length are split at the same places.",
            ".2f",
        ),
    ),
    row_keys=("text", "length"),
    over_seeds=OverSeeds.MEAN,
    title="Numbers in the text",
    position=54,
    question="How are the numbers in your own text split?",
    about="Every run of digits in an evaluation text, as it is split in its context.",
    marks_lossy=True,
    exported=(
        "tokenizer", "text", "length", "numbers", "tokens_per_number", "single_token_share",
        "boundary_f1",
    ),
)  # fmt: skip


class _Located(NamedTuple):
    """A text as a tokenizer sees it, and its numbers."""

    batch: Batch
    numbers: Numbers
    units: np.ndarray  # the resampling unit of each number
    # If they are known: the pieces that hold digits, and where each starts.
    pieces: Words | None = None
    piece_starts: np.ndarray | None = None


def _located(text: Text, batch: Batch) -> _Located:
    """`batch` may have been normalized, which moves no number to another document or line."""
    numbers = Numbers.of(batch)
    later_starts = line_feeds(batch.data) + 1 if text.by_line else batch.offsets[1:]
    return _Located(batch, numbers, text.units[later_starts.searchsorted(numbers.starts, "right")])


def _locate(text: Text, splitting: Pretokenizer | None) -> _Located:
    if splitting is None:
        return _located(text, text.batch)
    pieces = splitting.split(text.batch, allow_special=False)
    if pieces.added:  # they have been cut out of the pieces' text
        return _located(text, splitting.normalized(text.batch))
    offsets = pieces.bounds[pieces.documents].astype(np.int64)
    located = _located(text, Batch(pieces.text[: offsets[-1]].tobytes(), offsets))
    with_digits = np.unique(pieces.bounds.searchsorted(located.numbers.digit_starts, "right") - 1)
    words = Words(pieces.text, pieces.bounds, np.ones(len(pieces.bounds) - 1, np.int64))
    return located._replace(
        pieces=words.select(with_digits), piece_starts=pieces.bounds[with_digits]
    )


def _boundaries(tokenizer: AnyTokenizer, located: _Located) -> np.ndarray:
    """No token spans two pieces, so only those with digits need to be encoded."""
    if located.pieces is None or not isinstance(tokenizer, Tokenizer):
        return token_boundaries(located.batch, tokenizer.token_ends(located.batch))
    encoded = tokenizer.encode_words(located.pieces)
    bytes_before = np.append(0, tokenizer.token_sizes[encoded.ids].cumsum())
    shifts = located.piece_starts - bytes_before[encoded.offsets[:-1]]
    return bytes_before[1:] + shifts.repeat(encoded.lengths)


def _patterns(cuts: NumberCuts, count: int) -> np.ndarray:
    """For each number, a hash of where it is cut: the sum of a random number for each cut."""
    size = int(cuts.bytes_after.max(initial=0)) + 1
    by_place = np.random.default_rng(0).integers(1 << 64, size=size, dtype=np.uint64)
    patterns = np.zeros(count, np.uint64)
    np.add.at(patterns, cuts.numbers, by_place[cuts.bytes_after])
    return patterns


def _rows(tokenizer: AnyTokenizer, text: Text) -> list[Row]:
    located = text.derived(_locate, tokenizer.splitting)
    lengths = located.numbers.lengths
    if not len(lengths):
        return []
    cuts = cuts_in(located.numbers, _boundaries(tokenizer, located))
    inner_cuts = np.bincount(cuts.numbers, minlength=len(lengths))
    is_hit = (cuts.places != INSIDE_A_DIGIT) & (cuts.places % 3 == 0)
    both = inner_cuts + (lengths - 1) // 3
    hits = np.bincount(cuts.numbers, is_hit, len(lengths))
    f1 = np.where(both == 0, 1.0, 2 * hits / np.maximum(both, 1))
    patterns = _patterns(cuts, len(lengths))

    rows = []
    for length in np.unique(lengths).tolist():
        chosen = np.flatnonzero(lengths == length)
        by_unit = partial(np.bincount, located.units[chosen], minlength=len(text.unit_bytes))
        counts = by_unit(np.ones(len(chosen)))
        shares = np.unique(patterns[chosen], return_counts=True)[1] / len(chosen)
        rows.append(
            {
                "length": length,
                "numbers": len(chosen),
                "text_digits_tokens": Ratio(by_unit(inner_cuts[chosen] + 1), counts),
                "text_digits_single_token": Ratio(by_unit(inner_cuts[chosen] == 0), counts),
                "text_digits_boundary_f1": Ratio(by_unit(f1[chosen]), counts),
                "pattern_entropy": float((shares * np.log2(1 / shares)).sum()),
            }
        )
    return rows


@metric_for(TABLE, "tokenizer", "language", "content")
def _study_rows(tokenizer: AnyTokenizer, language: str | None, text: Text) -> list[Row]:
    return [] if language else _rows(tokenizer, text)


def text_digits(
    tokenizer: AnyTokenizer, texts: Texts, *, resamples: int = RESAMPLES, seed: int = 0
) -> pa.Table:
    """How the numbers in some documents are split, with a row for each length that occurs.

    A number is a run of decimal digits in any script, so `3.14` is two. A token counts for a number
    if it overlaps it. The figures are those of `digits`. Text with no number gives no rows.

    >>> table = text_digits(tokenizer, ["12 hugs for 3 pugs"])
    >>> table.select(["length", "numbers", "tokens_per_number"]).to_pylist()[1]
    {'length': 2, 'numbers': 1, 'tokens_per_number': 2.0}
    """
    comparison = comparison_of(resamples, seed)
    rows = [with_estimates(TABLE, row, comparison) for row in _rows(tokenizer, Text.of(texts))]
    return pa.Table.from_pylist(rows, TABLE.schema).drop_columns("text")
