"""The tables `parallel_lines` and `line_sizes`, which say what each scored parallel line is."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.texts import Evaluation
from bpetools.metrics.line_tokens import by_line
from bpetools.study.config.load import Study
from bpetools.study.config.plan import Run
from bpetools.study.inputs.evaluation import held_back_lines
from bpetools.study.results.schema import table_of
from bpetools.study.run.cached_tables import Tables


def line_tables(study: Study, runs: Sequence[Run], evaluation: Evaluation) -> Tables:
    if not study.parallel:
        return {}
    held_back = held_back_lines(study, any(run.algorithm.needs_development for run in runs))
    keys = list(_keys(study.parallel.lines[evaluation.comparison.reference]))
    articles = [None] * len(keys)
    if study.parallel.articles is not None:
        articles = np.unique(study.parallel.articles, return_inverse=True)[1].tolist()
    lines = [
        {"line": line, "key": keys[line], "article": articles[line]}
        for line in np.flatnonzero(~held_back).tolist()
    ]
    return {
        "parallel_lines": table_of("parallel_lines", lines),
        "line_sizes": table_of("line_sizes", _size_rows(evaluation)),
    }


def _keys(reference_lines: Sequence[bytes]) -> Iterator[int]:
    """A hash of each line, and of how many copies of it came before.

    Copies may be translated differently, so each needs a key of its own.
    """
    copies = Counter[bytes]()
    for line in reference_lines:
        digest = hashlib.blake2b(b"%d %s" % (copies[line], line), digest_size=8).digest()
        yield int.from_bytes(digest, "little", signed=True)
        copies[line] += 1


def _size_rows(evaluation: Evaluation) -> Iterator[Row]:
    for name, (text, language) in evaluation.named().items():
        if language:
            lines = text.batch.documents()
            starts_character = np.frombuffer(text.batch.data, np.uint8) & 0xC0 != 0x80
            characters_before = np.flatnonzero(starts_character).searchsorted(text.batch.offsets)
            yield {
                "text": name,
                "bytes": by_line(np.diff(text.batch.offsets)),
                "characters": by_line(np.diff(characters_before)),
                "words": by_line(text.document_words),
                "checksums": list(map(zlib.crc32, lines)),
            }
