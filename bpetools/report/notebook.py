"""A study's findings and summary, as a notebook displays them."""

import os

from bpetools.metrics.core.columns import Measure, Row
from bpetools.report.findings import (
    FindingTable,
    Prominence,
    TableCell,
    caveats,
    findings,
    method_notes,
)
from bpetools.report.templates import render_fragment
from bpetools.report.view import View

_MOST_WARNINGS = 8


def notebook_html(view: View) -> str:
    (study,) = view.contents.studies
    return render_fragment(
        "notebook.html",
        title=study.manifest["title"],
        findings=findings(view),
        Prominence=Prominence,
        caveats=caveats(view),
        method_notes=method_notes(view),
        warnings=study.warnings,
        most_warnings=_MOST_WARNINGS,
        summary=_summary(view),
        always_shown=view.always_shown,
        folder=os.path.relpath(study.folder),
        has_report=(study.folder / "report.html").exists(),
    )


def _summary(view: View) -> FindingTable:
    """The headline measures of every recipe, each with its spread if there are several seeds."""
    summary = view.estimator.summary()
    measures = [
        measure
        for measure in view.estimator.headline_measures()
        if summary[measure.name].null_count < len(summary)
    ]
    rows, apart = [], []
    for row in summary.to_pylist():
        name = TableCell(row["tokenizer"], mark="lossy" if row["lossy"] else "")
        size = TableCell(f"{row['vocab_size']:,}", row["vocab_size"])
        cells = [name, size, *(_mean_and_spread(row, measure) for measure in measures)]
        if row["lossy"]:
            apart.append(cells)
        else:
            rows.append(cells)
    headings = ["Tokenizer", "Size", *(measure.heading for measure in measures)]
    return FindingTable("Summary", headings, rows, apart)


def _mean_and_spread(row: Row, measure: Measure) -> TableCell:
    mean, spread = row[measure.name], row[f"{measure.name}_sd"]
    if mean is None:
        return TableCell()
    text = measure.formatted(mean)
    if spread is not None:
        text += f" ± {measure.formatted_difference(spread).removeprefix('+')}"
    return TableCell(text, mean)
