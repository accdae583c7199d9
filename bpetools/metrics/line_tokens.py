"""The table `line_tokens`: the tokens of each parallel line, which add up over any of the lines."""

import numpy as np
import pyarrow as pa

from bpetools.metrics.core.columns import TEXT, Column, Row, Table
from bpetools.metrics.core.metric import metric_for
from bpetools.metrics.core.subject import Subject
from bpetools.tokenizer.protocol import Usage

BY_LINE = pa.list_(pa.int32())

TABLE = Table(
    "line_tokens",
    (
        TEXT,
        Column("tokens", BY_LINE),
        Column("pieces", BY_LINE),  # nested sizes have the same, so only the largest stores them
        Column("lost_bytes", BY_LINE),  # null if there are none
    ),
)


def by_line(counts: np.ndarray | None) -> np.ndarray | None:
    """In the stored type. Arrow would convert any other type one number at a time."""
    return None if counts is None else counts.astype(np.int32)


@metric_for(TABLE, "subject", "usage")
def _study_rows(subject: Subject, usage: Usage) -> list[Row]:
    if not subject.language:
        return []
    return [
        {
            "tokens": by_line(usage.documents),
            "pieces": by_line(usage.document_pieces) if subject.is_largest else None,
            "lost_bytes": by_line(usage.document_losses) if usage.lost_share else None,
        }
    ]
