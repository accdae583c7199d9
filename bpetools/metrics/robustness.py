"""The table `robustness`: what a text costs once it has typos, or capitals, or another form."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bpetools.errors import check_choice
from bpetools.kernels.counting.kept_tokens import count_kept
from bpetools.metrics.core.bootstrap import RESAMPLES, by_unit
from bpetools.metrics.core.columns import (
    HIGHER,
    INTEGER,
    LOSSY_FLAG,
    LOWER,
    REAL,
    STRING,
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
from bpetools.metrics.core.parallel_text import comparison_of
from bpetools.metrics.core.subject import NestedEncodings, Subject
from bpetools.metrics.core.text_changes import CHANGES
from bpetools.metrics.core.texts import LOSSY, Text, Texts
from bpetools.pretokenize.unicode import as_text
from bpetools.text import batch_of
from bpetools.text.quantities import check_count
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

_EXAMPLE_CHARACTERS = 50  # the example is the changed line that is nearest to this length
_LONGEST_EXAMPLE = 200

_measure = partial(
    Measure, over=Over.ALL_TEXTS, by="change", listed=Listed.DIFFERENCES | Listed.RANKINGS
)

TABLE = Table(
    "robustness",
    (
        TEXT,
        Column("change", STRING, "Change", "What was done to the text."),
        Column("changed_lines", INTEGER, "Lines changed", "How many lines the change alters."),
        _measure(
            "robustness_ratio",
            REAL,
            "Tokens, after over before",
            "The text's tokens after the change, over its tokens before.",
            ".2f",
            better=LOWER,
            columns=("ratio", "ratio_low", "ratio_high"),
        ),
        _measure(
            "robustness_kept",
            REAL,
            "Tokens kept",
            "The share of a line's tokens that it still has after the change.",
            ".1%",
            better=HIGHER,
            columns=("kept", "kept_low", "kept_high"),
        ),
        LOSSY_FLAG,
        Column("example", STRING),
        Column("example_tokens", INTEGER),
        Column("changed_example", STRING),
        Column("changed_example_tokens", INTEGER),
    ),
    row_keys=("text", "change"),
    over_seeds=OverSeeds.MEAN,
    title="Robustness",
    position=25,
    question="What does messy text cost?",
    about="Each text is changed in several ways, and encoded again line by line. A change that "
    "alters no line has no figures. Splitting at every byte looks robust, so read this beside the "
    "tokens themselves.",
    exported=("tokenizer", "text", "change", "changed_lines", "ratio", "kept", "lossy"),
)


class ChangedLines(NamedTuple):
    """The lines that a change alters."""

    numbers: np.ndarray
    text: Text  # those lines, changed
    example: int | None  # its place among them


def _changed_lines(lines: Text, change: str, seed: int) -> ChangedLines | None:
    before = lines.batch.documents()
    after = CHANGES[change](lines.batch, seed).documents()
    numbers = [number for number, line in enumerate(after) if line != before[number]]
    changed = batch_of([after[number] for number in numbers])
    if not changed.data:
        return None
    lengths = np.array([len(as_text(before[number])) for number in numbers])
    example = int(np.abs(lengths - _EXAMPLE_CHARACTERS).argmin())
    is_short = lengths[example] <= _LONGEST_EXAMPLE
    text = Text(changed, lines.units[numbers])
    return ChangedLines(np.array(numbers), text, example if is_short else None)


def _line(text: Text, number: int) -> str:
    start, end = text.batch.offsets[number : number + 2]
    return text.batch.data[start:end].decode(errors="replace").rstrip("\r\n")


def _figures(lines: Text, before: Usage, changed: ChangedLines, after: Usage, id_count: int) -> Row:
    assert before.encoded is not None and after.encoded is not None
    kept_in_changed = np.empty(len(changed.numbers), np.int64)
    count_kept(
        before.encoded.ids, before.encoded.offsets, changed.numbers, after.encoded.ids,
        after.encoded.offsets, np.zeros(id_count, np.int32), kept_in_changed,
    )  # fmt: skip
    tokens, kept = before.documents.copy(), before.documents.copy()
    tokens[changed.numbers] = after.documents
    kept[changed.numbers] = kept_in_changed
    unit_tokens = by_unit(before.documents, lines.units)
    lost_after = after.lost_share * after.size / lines.size
    row: Row = {
        "changed_lines": len(changed.numbers),
        "robustness_ratio": Ratio(by_unit(tokens, lines.units), unit_tokens),
        "robustness_kept": Ratio(by_unit(kept, lines.units), unit_tokens),
        "lossy": max(before.lost_share, lost_after) > LOSSY,
    }
    if changed.example is not None:
        number = changed.numbers[changed.example]
        row["example"] = _line(lines, number)
        row["example_tokens"] = int(before.documents[number])
        row["changed_example"] = _line(changed.text, changed.example)
        row["changed_example_tokens"] = int(tokens[number])
    return row


def _rows(text: Text, encodings: NestedEncodings, size: int, seed: int) -> list[Row]:
    lines = text.lines
    before = encodings.usage(lines, size)
    rows = []
    for change in CHANGES:
        row: Row = {"change": change, "changed_lines": 0, "lossy": before.lost_share > LOSSY}
        if changed := lines.derived(_changed_lines, change, seed):
            after = encodings.usage(changed.text, size)
            row |= _figures(lines, before, changed, after, encodings.largest.vocab_size)
        rows.append(row)
    return rows


@metric_for(TABLE, "subject", "encoding")
def _study_rows(subject: Subject, _: object) -> list[Row]:
    assert subject.content is not None and subject.encodings is not None
    seed = subject.evaluation.comparison.seed
    return _rows(subject.content, subject.encodings, subject.size, seed)


def robustness(
    tokenizer: AnyTokenizer, texts: Texts, *, resamples: int = RESAMPLES, seed: int = 0
) -> pa.Table:
    """What typos, case, Unicode form and missing accents do to a text's tokens.

        ratio = Σ tokens(changed line) / Σ tokens(line)
        kept = Σ (the line's tokens that the changed line has too) / Σ tokens(line)

    The ratio is above 0, and `kept` is from 0 to 1. There is a row for each change, with intervals.
    Its figures are null if the change alters no line. These are our own measures.

    resamples, seed: those of the bootstrap. The seed also picks the typos.

    >>> row = robustness(tokenizer, ["hug pug"]).to_pylist()[1]
    >>> row["change"], row["changed_example"], row["ratio"], row["kept"]
    ('upper', 'HUG PUG', 1.75, 0.25)
    """
    comparison = comparison_of(resamples, seed)
    size = tokenizer.vocab_size
    rows = _rows(Text.of(texts), NestedEncodings(tokenizer, [size]), size, comparison.seed)
    rows = [with_estimates(TABLE, row, comparison) for row in rows]
    return pa.Table.from_pylist(rows, TABLE.schema).drop_columns("text")


def change_text(texts: Texts, change: str, *, seed: int = 0) -> list[str]:
    """The lines of some texts after one of the changes of `robustness`, each with its line end.

    >>> change_text(["café", "naïve"], "no_accents")
    ['cafe', 'naive']
    """
    check_choice("change", change, CHANGES)
    changed = CHANGES[change](Text.of(texts).lines.batch, check_count("seed", seed, 0))
    return [line.decode(errors="replace") for line in changed.documents()]
