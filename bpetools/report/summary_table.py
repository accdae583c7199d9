"""The summary as a paper prints it: a row for each recipe, and a mean with its spread in each cell.

With one seed, a cell has the value and its interval. The CSV file always has both.
"""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from bpetools.metrics.core.columns import Measure, Over, Row
from bpetools.metrics.core.estimates import summary_columns
from bpetools.report.latex import TextColumn, latex
from bpetools.report.table_formats import export
from bpetools.report.view import View
from bpetools.tokenizer.display import printable

_NEEDS = "% Needs"  # how `latex` starts the line that names its packages


def summary_latex(view: View, summary: pa.Table) -> str:
    """A tabular for each set of languages, and one for any other measures. A note follows them."""
    rows = summary.to_pylist()
    keys = _key_columns(view, rows)
    groups = list(_measure_groups(view, summary).values()) or [[]]
    lines = []
    for measures in groups:
        columns = [*keys, *(_column(view, rows, measure) for measure in measures)]
        lines += [*latex(columns).splitlines(), r"\par\smallskip"]
    packages = max((line for line in lines if line.startswith(_NEEDS)), key=len)
    lines = [packages, *(line for line in lines if not line.startswith(_NEEDS))]
    note = _note(view, rows).replace("%", r"\%")
    return "\n".join([*lines, rf"{{\footnotesize\raggedright\noindent {note}\par}}"]) + "\n"


def summary_markdown(view: View, summary: pa.Table) -> str:
    rows = summary.to_pylist()
    columns = _key_columns(view, rows)
    for measures in _measure_groups(view, summary).values():
        columns += [_column(view, rows, measure) for measure in measures]
    table = pa.table([column.cells for column in columns], [column.heading for column in columns])
    return f"{export(table, 'markdown')}\n{_note(view, rows)}\n"


def _measure_groups(view: View, summary: pa.Table) -> dict[Over | None, list[Measure]]:
    """The measures over the training languages, those over all languages, and then the others."""
    language_sets = Over.SOURCES, Over.LANGUAGES
    groups = defaultdict(list)
    for measure in view.estimator.headline_measures():
        if summary[measure.name].null_count < len(summary):
            groups[measure.over if measure.over in language_sets else None].append(measure)
    return {over: groups[over] for over in (*language_sets, None) if over in groups}


def _key_columns(view: View, rows: list[Row]) -> list[TextColumn]:
    names = [row["tokenizer"] for row in rows]
    sizes = [f"{view.tokenizers[name]['actual_vocab_size']:,}" for name in names]
    columns = [
        TextColumn("Tokenizer", [printable(view.label(name)) for name in names], is_numeric=False),
        TextColumn("Size", sizes, is_numeric=True),
    ]
    if len(_seed_counts(rows)) > 1:
        columns.append(TextColumn("Seeds", [str(row["seeds"]) for row in rows], is_numeric=True))
    return columns


def _seed_counts(rows: list[Row]) -> set[int]:
    """Those of the recipes that have several seeds."""
    return {row["seeds"] for row in rows} - {1}


def _column(view: View, rows: list[Row], measure: Measure) -> TextColumn:
    def precise(number: float) -> str:
        """A spread is small, so it and its mean have a decimal more than usual."""
        return measure.formatted_difference(number).removeprefix("+")

    values, cells = [], []
    for row in rows:
        mean, low, high, deviation = (row[column] for column in summary_columns(measure))
        if mean is None:
            cells.append("")
        elif view.has_seeds:
            values.append(precise(mean))
            cells.append(values[-1] + ("" if deviation is None else f" ± {precise(deviation)}"))
        else:
            values.append(measure.formatted(mean))
            ends = "" if low is None else f" ({measure.formatted(low)}–{measure.formatted(high)})"
            cells.append(values[-1] + ends)
    # Values of one length line up on the left, whatever follows them.
    flush_right = len(set(map(len, values))) > 1
    return TextColumn(printable(measure.heading), cells, is_numeric=flush_right)


def _note(view: View, rows: list[Row]) -> str:
    return " ".join(_note_sentences(view, rows))


def _note_sentences(view: View, rows: list[Row]) -> Iterator[str]:
    """They hold nothing that a user wrote, so that only the percent sign needs an escape."""
    if counts := _seed_counts(rows):
        seeds = f"{min(counts)} training seeds" if len(counts) == 1 else "the training seeds"
        yield f"Mean ± sample standard deviation over {seeds}."
        if any(row["seeds"] == 1 for row in rows):
            yield "A value alone is that of a single tokenizer."
    else:
        yield "In brackets: the 95% bootstrap interval over the evaluation text."
    if Over.SOURCES in view.text_sets.language_sets():
        trained = len(view.text_sets.counted(Over.SOURCES))
        everything = len(view.text_sets.counted(Over.LANGUAGES))
        yield f"Sources are the languages with training text: {trained} of the {everything}."
    if any(view.loss_note(row["tokenizer"]) for row in rows):
        yield "A lossy tokenizer drops or replaces part of a text, and so looks cheaper than it is."
