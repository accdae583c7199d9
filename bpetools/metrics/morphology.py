"""The table `morphology`: whether tokens end where morphemes do."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.files import PathLike
from bpetools.metrics.core.bootstrap import RESAMPLES, units_of
from bpetools.metrics.core.columns import (
    HIGHER,
    INTEGER,
    LANGUAGE,
    LOSSY_FLAG,
    REAL,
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
from bpetools.metrics.core.parallel_text import comparison_of
from bpetools.metrics.core.texts import LOSSY, Evaluation
from bpetools.pretokenize.unicode import as_bytes
from bpetools.text import Batch, ReadOptions, batch_of, resolve
from bpetools.text.morphemes import Morphemes, read_morphemes, with_tables_named
from bpetools.tokenizer.protocol import AnyTokenizer

_CONTEXTS = {"": b"", "_space": b" "}  # what stands before a word, by the ending of its columns


def _columns(ending: str) -> list[Column]:
    """Those of one context. Only the bare words give headline measures."""
    listed = Listed.DIFFERENCES | Listed.SEEDS if ending else Listed.EVERYWHERE

    def measure(name: str, heading: str, about: str, better: str | None) -> Measure:
        if ending:
            heading, about = f"{heading} after a space", "The same, with a space before each word."
        return Measure(
            name + ending, REAL, heading, about, ".1%", over=Over.OWN_DATA, better=better,
            listed=listed,
        )  # fmt: skip

    return [
        Column(f"split_words{ending}", INTEGER),
        Column(f"aligned_words{ending}", INTEGER),
        measure(
            "morphscore",
            "MorphScore",
            "Of the words that are split, the mean share of their morpheme boundaries at which a "
            "token ends. Splitting at every byte scores 100%.",
            HIGHER,
        ),
        measure(
            "precision",
            "Precision",
            "Of the token boundaries inside words, the share that are morpheme boundaries.",
            HIGHER,
        ),
        measure(
            "single_token_share", "One token", "The share of the words that are not split.", None
        ),
    ]


TABLE = Table(
    "morphology",
    (
        LANGUAGE,
        Column("words", INTEGER, "Words", "The words with a known morpheme boundary."),
        Column("left_out", INTEGER),
        *_columns(""),
        *_columns("_space"),
        LOSSY_FLAG,
    ),
    row_keys=("language",),
    over_seeds=OverSeeds.MEAN,
    title="Morphology",
    position=60,
    question="Do tokens end where morphemes do?",
    about="Splitting at every byte has a perfect MorphScore, so read it beside precision and the "
    "share of words that are one token.",
    exported=(
        "tokenizer", "language", "words", "morphscore", "precision", "single_token_share",
        "morphscore_space", "precision_space", "single_token_share_space", "lossy",
    ),
)  # fmt: skip


class _Boundaries(NamedTuple):
    """Every morpheme boundary of some words."""

    words: np.ndarray  # the index of the word that each is in
    places: np.ndarray  # in bytes from the start of that word


def _figures(
    tokenizer: AnyTokenizer, words: list[bytes], boundaries: _Boundaries, lead: bytes
) -> Row:
    """The figures for words that each follow `lead`. A token that is only that is not counted."""
    ends = tokenizer.token_ends([lead + word for word in words])
    word_of_token = np.repeat(np.arange(len(words)), ends.lengths)
    cuts = ends.ids - len(lead)
    lengths = np.array([len(word) for word in words])
    is_inside = (cuts > 0) & (cuts < lengths[word_of_token])
    is_inside[1:] &= (np.diff(cuts) != 0) | (np.diff(word_of_token) != 0)

    starts = np.cumsum(lengths) - lengths  # with the words laid end to end
    token_boundaries = (starts[word_of_token] + cuts)[is_inside]
    is_found = np.isin(starts[boundaries.words] + boundaries.places, token_boundaries)

    # These have a number for each word.
    inner_cuts = np.bincount(word_of_token[is_inside], minlength=len(words))
    hits = np.bincount(boundaries.words, is_found)
    recall = hits / np.bincount(boundaries.words)
    is_split = inner_cuts > 0

    by_unit = partial(np.bincount, units_of(len(words), None))
    return {
        "split_words": int(is_split.sum()),
        "aligned_words": int((recall == 1).sum()),
        "morphscore": Ratio(by_unit(recall), by_unit(is_split)),
        "precision": Ratio(by_unit(hits), by_unit(inner_cuts)),
        "single_token_share": Ratio(by_unit(~is_split), by_unit(np.ones(len(words)))),
    }


def _normalized(tokenizer: AnyTokenizer, texts: Iterable[str]) -> Batch:
    batch = batch_of([as_bytes(text) for text in texts])
    if tokenizer.splitting and tokenizer.splitting.normalizers:
        return tokenizer.splitting.normalized(batch)
    return batch


def _row(tokenizer: AnyTokenizer, language: str, morphemes: Morphemes) -> Row:
    batch = _normalized(tokenizer, morphemes.words)
    words = batch.documents()
    prefixes = _normalized(tokenizer, chain.from_iterable(morphemes.prefixes)).documents()
    word_of_prefix = np.repeat(np.arange(len(words)), list(map(len, morphemes.prefixes)))
    # No token can end at a boundary that normalizing has joined into one character.
    places = [
        len(prefix) if words[word].startswith(prefix) else 0
        for word, prefix in zip(word_of_prefix.tolist(), prefixes, strict=True)
    ]
    boundaries = _Boundaries(word_of_prefix, np.array(places))
    row: Row = {"language": language, "words": len(words), "left_out": morphemes.left_out}
    for ending, lead in _CONTEXTS.items():
        for name, cell in _figures(tokenizer, words, boundaries, lead).items():
            row[name + ending] = cell
    row["lossy"] = tokenizer.usage(batch)[0].lost_share > LOSSY
    return row


@metric_for(TABLE, "tokenizer", "evaluation")
def _study_rows(tokenizer: AnyTokenizer, evaluation: Evaluation) -> list[Row]:
    return [_row(tokenizer, language, words) for language, words in evaluation.morphemes.items()]


def morphology(
    tokenizer: AnyTokenizer,
    path: PathLike | Iterable[PathLike] | Mapping[str, Any],
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **reading: Any,
) -> pa.Table:
    r"""MorphScore (Arnett and Bergen 2024), precision and the share of one-token words.

        MorphScore = the mean, over the words that are split, of
                     (morpheme boundaries at which a token ends) / (morpheme boundaries)
        precision  = (token boundaries that are morpheme boundaries) / (token boundaries in words)

    Each is from 0 to 1, and has an interval from resampling blocks of neighbouring words.

    path: a folder with a table in MorphScore's layout for each language, or some of those tables.
        Or a mapping from languages to data frames in that layout.
    reading: the settings in docs/input.md.

    >>> _ = Path("english.csv").write_text("full_word,pt1,rest\nhugs,hug,s\nhuge,hu,ge\n")
    >>> morphology(tokenizer, "english.csv").select(["language", "morphscore"]).to_pylist()
    [{'language': 'english', 'morphscore': 0.5}]
    """
    comparison = comparison_of(resamples, seed)
    languages = read_morphemes(resolve(with_tables_named(path)), ReadOptions.of(reading))
    rows = [_row(tokenizer, language, words) for language, words in languages.items()]
    rows = [with_estimates(TABLE, row, comparison) for row in rows]
    return pa.Table.from_pylist(rows, TABLE.schema)
