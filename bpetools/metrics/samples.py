"""The table `samples`: one parallel sentence, and the start of every other text, as tokens."""

import numpy as np
import pyarrow as pa

from bpetools.metrics.core.columns import TEXT, Column, OverSeeds, Row, Table
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.texts import Evaluation, Text
from bpetools.pretokenize.unicode import as_bytes, as_text
from bpetools.text import batch_of
from bpetools.tokenizer.protocol import AnyTokenizer

_SENTENCE_BYTES = 70  # the reference's sample sentence is the one nearest to this length
_TEXT_CHARACTERS = 200
_SENTENCE_CHARACTERS = 800
_LONGEST_CHARACTER = 4  # bytes

TABLE = Table(
    "samples",
    (TEXT, Column("tokens", pa.list_(pa.binary())), Column("ids", pa.list_(pa.int32()))),
    over_seeds=OverSeeds.FIRST,
)


@metric_for(TABLE, "tokenizer", "language", "content", "evaluation")
def _study_row(
    tokenizer: AnyTokenizer, language: str | None, text: Text, evaluation: Evaluation
) -> Row:
    if language:
        reference = evaluation.languages[evaluation.comparison.reference]
        line = np.abs(np.diff(reference.batch.offsets) - _SENTENCE_BYTES).argmin()
        start, end = text.batch.offsets[line : line + 2]
        characters = _SENTENCE_CHARACTERS
    else:
        # The first document that has text. Two would read as one word where they meet.
        offsets = text.batch.offsets
        start, end = 0, offsets[np.argmax(offsets > 0)]
        characters = _TEXT_CHARACTERS
    end = min(end, start + _LONGEST_CHARACTER * (characters + 1))
    return sample_row(tokenizer, as_bytes(as_text(text.batch.data[start:end])[:characters]))


def sample_row(tokenizer: AnyTokenizer, sample: bytes) -> Row:
    ids = tokenizer.encode_documents(batch_of([sample])).ids.tolist()
    return {"tokens": tokenizer.spell(sample, ids), "ids": ids}
