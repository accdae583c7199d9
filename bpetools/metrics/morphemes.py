"""Do tokens end where morphemes do? (MorphScore: Arnett and Bergen 2024)"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from bpetools.files import PathLike
from bpetools.metrics.evaluation import LOSSY, Evaluation
from bpetools.metrics.metric import Row, ratio, register_metric, schema
from bpetools.pretokenize.unicode import as_bytes
from bpetools.text import ReadOptions, batch_of, resolve
from bpetools.text.morphemes import Morphemes, read_morphemes
from bpetools.tokenizer.protocol import AnyTokenizer

_CONTEXTS = {"": b"", "_space": b" "}  # by the ending of their columns
_COLUMNS = schema(
    "text language",
    "int words left_out",
    *(
        group
        for ending in _CONTEXTS
        for group in (
            f"int split_words{ending} aligned_words{ending}",
            f"real morphscore{ending} precision{ending} single_token_share{ending}",
        )
    ),
    "flag lossy",
)


def _figures(tokenizer: AnyTokenizer, words: list[bytes], places: np.ndarray, lead: bytes) -> Row:
    """`places` are the morpheme boundaries. A token that is only the `lead` is not counted."""
    ends = tokenizer.token_ends([lead + word for word in words])
    owners, cuts = np.repeat(np.arange(len(words)), ends.lengths), ends.ids - len(lead)
    inside = (cuts > 0) & (cuts < np.array(list(map(len, words)))[owners])
    inside[1:] &= (np.diff(cuts) != 0) | (np.diff(owners) != 0)
    split = int(np.count_nonzero(np.bincount(owners[inside])))
    aligned = int((inside & (cuts == places[owners])).sum())
    return {
        "split_words": split,
        "aligned_words": aligned,
        "morphscore": ratio(aligned, split),
        "precision": ratio(aligned, int(inside.sum())),
        "single_token_share": 1 - split / len(words),
    }


def _rows(tokenizer: AnyTokenizer, languages: Mapping[str, Morphemes]) -> list[Row]:
    rows = []
    for language, morphemes in languages.items():
        batches = [batch_of(list(map(as_bytes, texts))) for texts in morphemes[:2]]
        if tokenizer.splitting and tokenizer.splitting.normalizers:
            batches = list(map(tokenizer.splitting.normalized, batches))
        words, stems = (batch.documents() for batch in batches)
        # No token can end at a boundary that normalizing has joined into one character.
        places = np.diff(batches[1].offsets) * list(map(bytes.startswith, words, stems))
        row: Row = {"language": language, "words": len(words), "left_out": morphemes.left_out}
        for ending, lead in _CONTEXTS.items():
            row |= {k + ending: v for k, v in _figures(tokenizer, words, places, lead).items()}
        rows.append(row | {"lossy": tokenizer.usage(batches[0])[0].lost_share > LOSSY})
    return rows


@register_metric("morphology", needs=("tokenizer", "evaluation"), columns=_COLUMNS)
def _morphology(tokenizer: AnyTokenizer, evaluation: Evaluation) -> list[Row]:
    return _rows(tokenizer, evaluation.morphemes)


def morphology(
    tokenizer: AnyTokenizer, path: PathLike | Iterable[PathLike], **reading: Any
) -> pa.Table:
    r"""MorphScore, with precision and the share of one-token words, for each language.

    `path` is a folder of tables in MorphScore's layout, or some of them. `reading` takes the
    settings in docs/input.md.

    >>> _ = Path("english.csv").write_text("full_word,pt1,rest\nhugs,hug,s\nhuge,hu,ge\n")
    >>> morphology(tokenizer, "english.csv").select(["language", "morphscore"]).to_pylist()
    [{'language': 'english', 'morphscore': 0.5}]
    """
    languages = read_morphemes(resolve(path), ReadOptions.of(reading))
    return pa.Table.from_pylist(_rows(tokenizer, languages), _COLUMNS)
