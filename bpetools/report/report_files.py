"""The report's files, in a folder of results or in one of their own."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpetools import progress
from bpetools.errors import BpeToolsError, check_choice
from bpetools.files import PathLike
from bpetools.output import FileSet, local_path
from bpetools.report.combined_studies import combine
from bpetools.report.contents import contents_of
from bpetools.report.figure_pool import FigurePool
from bpetools.report.paper import paper_table
from bpetools.report.payload import payload
from bpetools.report.summary_table import summary_latex, summary_markdown
from bpetools.report.table_formats import export
from bpetools.report.tables import main_tables
from bpetools.report.terms import Glossary
from bpetools.report.view import View
from bpetools.study.results.results import MANIFEST, StoredResults
from bpetools.text.storage.paths import reporting
from bpetools.threads import thread_count, without_blas_threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE, RECORD = "report.html", ".bpetools-report"

_SIGNATURE = rb'(?s).{0,999}<meta name="generator" content="bpetools report">'

Studies = StoredResults | PathLike | Iterable[StoredResults | PathLike]


def _open(results: StoredResults | PathLike) -> StoredResults:
    return results if isinstance(results, StoredResults) else StoredResults(results)


def _open_all(results: Studies) -> list[StoredResults]:
    studies: list[Any] = [results]
    if isinstance(results, Iterable) and not isinstance(results, str):
        studies = list(results)
    if not studies or not all(
        isinstance(study, StoredResults | str | os.PathLike) for study in studies
    ):
        raise BpeToolsError(f"a report needs results, or their folders, not {results!r:.80}")
    return list(map(_open, studies))


def _view(studies: list[StoredResults], show: str | Iterable[str], baseline: str | None) -> View:
    names = [show] if isinstance(show, str) else list(show or ())
    parts = [contents_of(study, [*names, baseline or ""]) for study in studies]
    return View(combine(parts) if len(parts) > 1 else parts[0], names, baseline)


def figures(results: Studies, *, show: str | Iterable[str] = ()) -> dict[str, "Figure"]:
    """The report's figures, by the names of their files. A second page is `NAME_2`.

    A notebook displays one of them, or the whole dict, with no magic command.

    >>> figures(results)["premiums"].savefig("premiums.png")
    """
    from bpetools.report import plots
    from bpetools.report.notebook_figures import FiguresByName

    pages = FiguresByName()
    for name, plot in plots.draw(_view(_open_all(results), show, None)):
        pages |= plot.pages_by_name(name)
    return pages


def write_report(
    results: Studies,
    *,
    show: str | Iterable[str] = (),
    baseline: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    threads: int | None = None,
) -> Path:
    """Write `report.html`, `figures/` and `tables/`, and return the page's path.

    results: one study's, or a list to compare on the text that they share.
    show: the recipes or runs for the figures, and for the tables with a column for each. A name
        with its seed gives that seed alone.
    baseline: the one that the table `relative` divides by.
    out: the folder; by default that of the results. Several studies need one.
    force: write over files that a report did not write, or that you have changed.
    threads: the cores on which figures are saved; by default all.

    >>> write_report(results, show=["natural-257", "natural-258"], out="paper").as_posix()[-17:]
    'paper/report.html'
    """
    studies = _open_all(results)
    folder, in_results = _folder(studies, out)
    output = _report_output(folder, in_results, force)
    with FigurePool(thread_count(threads)) as pool:
        _write(output, pool, studies, show, baseline)
    return output.folder / PAGE


class StudyReporter:
    """Keeps the report in a study's folder up to date. With no pool, it writes none."""

    output: FileSet

    def __init__(self, pool: FigurePool | None, baseline: str | None, force: bool) -> None:
        self.pool = pool
        self.baseline = baseline
        self.force = force

    def check(self, folder: Path, names: Collection[str]) -> None:
        """Before the study runs, refuse an unknown baseline, or to replace an edited file."""
        if self.baseline is not None:
            check_choice("baseline", self.baseline, names)
        self.output = _report_output(folder, True, self.force)
        self.output.check(self.output.recorded() if self.pool else [])

    def remove(self) -> None:
        self.output.write({})

    def write(self, results: StoredResults) -> None:
        if self.pool:
            _write(self.output, self.pool, [results], (), self.baseline)


def _report_output(folder: Path, in_results: bool, force: bool) -> FileSet:
    output = FileSet(folder, PAGE, {PAGE: _SIGNATURE}.get, force=force, record_name=RECORD)
    page = folder / PAGE
    if in_results and not (folder / RECORD).exists() and page.is_file():
        # A copy of a folder may lack the hidden record. Its page shows that it has a report.
        with reporting(str(page)):
            content = page.read_bytes()
        if re.match(_SIGNATURE, content):
            output.also_recorded = lambda: {PAGE: [hashlib.sha256(content).hexdigest()]}
            output.signature_of = lambda name: b""
    return output


def _write(
    output: FileSet,
    pool: FigurePool,
    studies: list[StoredResults],
    show: str | Iterable[str],
    baseline: str | None,
) -> None:
    with progress.task("Writing the report", None), without_blas_threads():
        output.write(_build(_view(studies, show, baseline), pool))


def _folder(studies: list[StoredResults], out: PathLike | None) -> tuple[Path, bool]:
    """Where the report goes, and whether that is the folder of its one study."""
    if out is None and len(studies) > 1:
        raise BpeToolsError("a report of several studies needs a folder of its own: give --out")
    folder = studies[0].folder if out is None else local_path(out).absolute()
    if len(studies) == 1 and folder.resolve() == studies[0].folder.resolve():
        return folder, True
    if folder.is_file():
        raise BpeToolsError(f"{folder}: this is a file, but a report needs a folder")
    if (folder / MANIFEST).exists() and (folder / "tokenizers.parquet").exists():
        raise BpeToolsError(
            f"{folder} holds a study, whose report this is not: choose another --out"
        )
    return folder, False


def _build(view: View, pool: FigurePool) -> dict[str, bytes]:
    from bpetools.report import plots
    from bpetools.report.page import report_page

    drawn = {}
    for name, plot in plots.draw(view):
        drawn[name] = plot
        pool.add(plots.writer(name, plot))
    glossary = Glossary(view.contents.declared)
    tables = main_tables(view)
    files = {}
    for name, table in tables.items():
        files[f"tables/{name}.csv"] = export(table, "csv").encode()
        if name == "summary":
            markdown, latex = summary_markdown(view, table), summary_latex(view, table)
        else:
            markdown, latex = export(table, "markdown"), paper_table(view, glossary, name, table)
        files[f"tables/{name}.md"] = markdown.encode()
        files[f"tables/{name}.tex"] = latex.encode()
    data = payload(view, glossary)
    saved = pool.files()
    images = {
        name: ([saved[f"{page}.svg"] for page in plot.pages_by_name(name)], plot.caption)
        for name, plot in drawn.items()
    }
    files = {f"figures/{name}": content for name, content in saved.items()} | files
    return {PAGE: report_page(view, data, images, tables).encode()} | files
