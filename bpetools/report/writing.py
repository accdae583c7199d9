"""The report's files, in a folder of results or in one of their own.

A record lists what was written, with hashes. Only a file that is in it, unchanged, is ever removed.
"""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpetools import progress
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike, write_file
from bpetools.report.combining import combine
from bpetools.report.contents import contents_of
from bpetools.report.exporting import export
from bpetools.report.paper import paper_table
from bpetools.report.payload import payload
from bpetools.report.savers import Savers
from bpetools.report.standings import Standings
from bpetools.report.tables import main_tables
from bpetools.report.view import View
from bpetools.study.results.reading import MANIFEST, Results
from bpetools.text.storage.paths import reporting
from bpetools.threads import thread_count, without_blas_threads

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE, RECORD = "report.html", ".bpetools-report"

_OURS = re.compile(r"report\.html|figures/\w+\.(svg|pdf|png)|tables/[\w-]+\.(csv|md|tex)")
_SIGNATURE = b'<meta name="generator" content="bpetools report">'


Studies = Results | PathLike | Iterable[Results | PathLike]


def _opened(results: Results | PathLike) -> Results:
    return results if isinstance(results, Results) else Results(results)


def _listed(results: Studies) -> list[Results]:
    given: list[Any] = [results]
    if isinstance(results, Iterable) and not isinstance(results, str):
        given = list(results)
    if not given or not all(isinstance(one, Results | str | os.PathLike) for one in given):
        raise BpeToolsError(f"a report needs results, or their folders, not {results!r:.80}")
    return list(map(_opened, given))


def _view(studies: list[Results], show: str | Iterable[str], baseline: str | None) -> View:
    parts = list(map(contents_of, studies))
    names = [show] if isinstance(show, str) else list(show or ())
    return View(combine(parts) if len(parts) > 1 else parts[0], names, baseline)


def figures(results: Studies, *, show: str | Iterable[str] = ()) -> dict[str, "Figure"]:
    """The report's figures, by the names of their files. A second page is `NAME_2`.

    >>> figures(results)["premiums"].savefig("premiums.png")
    """
    from bpetools.report import plots

    drawn = plots.draw(_view(_listed(results), show, None))
    return {page: one for name, plot in drawn for page, one in plot.named(name).items()}


def write_report(
    results: Studies,
    *,
    show: str | Iterable[str] = (),
    baseline: str | None = None,
    out: PathLike | None = None,
    threads: int | None = None,
) -> Path:
    """Write `report.html`, `figures/` and `tables/`, and return the page's path.

    results: one study's, or a list to compare on the text that they share.
    show: the tokenizers or runs for the figures, and for the tables with a column for each.
    baseline: the one that the table `relative` divides by.
    out: the folder; by default that of the results. Several studies need one.
    threads: the cores on which figures are saved; by default all.

    >>> write_report(results, show=["natural-257", "natural-258"], out="paper").as_posix()[-17:]
    'paper/report.html'
    """
    with Savers(thread_count(threads)) as savers:
        return write_with(savers, results, show, baseline, out)


def write_with(
    savers: Savers,
    results: Studies,
    show: str | Iterable[str] = (),
    baseline: str | None = None,
    out: PathLike | None = None,
) -> Path:
    """As `write_report`, with helpers that were started ahead of it."""
    studies = _listed(results)
    folder, own = _folder(studies, out)
    with progress.task("Writing the report", None), without_blas_threads():
        files = _build(_view(studies, show, baseline), savers)
        if not own:
            _check_ours(folder, files)
        _remove(folder, kept=files)
        hashes = {name: [_hash(content)] for name, content in files.items()}
        # Until all are written, a file may be the old one or the new.
        old = _recorded(folder)
        write_file(folder / RECORD, json.dumps({n: h + old.get(n, []) for n, h in hashes.items()}))
        for name, content in files.items():
            write_file(folder / name, content)
        write_file(folder / RECORD, json.dumps(hashes))
    return folder / PAGE


def remove_report(results: Results | PathLike) -> None:
    """Remove what `write_report` wrote, and nothing else."""
    folder = _opened(results).folder
    _remove(folder, kept=())
    with contextlib.suppress(OSError):
        (folder / RECORD).unlink()


def _folder(studies: list[Results], out: PathLike | None) -> tuple[Path, bool]:
    """Where the report goes, and whether that is the folder of its one study."""
    if out is None and len(studies) > 1:
        raise BpeToolsError("a report of several studies needs a folder of its own: give --out")
    folder = studies[0].folder if out is None else Path(out).absolute()
    if len(studies) == 1 and folder.resolve() == studies[0].folder.resolve():
        return folder, True
    if folder.is_file():
        raise BpeToolsError(f"{folder}: this is a file, but a report needs a folder")
    if (folder / MANIFEST).exists() and (folder / "tokenizers.parquet").exists():
        raise BpeToolsError(
            f"{folder} holds a study, whose report this is not: choose another --out"
        )
    return folder, False


def _check_ours(folder: Path, names: Collection[str]) -> None:
    """In a folder that may be a paper's, only what a report wrote, unchanged, is written over."""
    record = _recorded(folder)
    for name in (name for name in names if (folder / name).is_file()):
        with reporting(str(folder / name)):
            content = (folder / name).read_bytes()
        if _hash(content) not in record.get(name, ()):
            raise BpeToolsError(
                f"{folder / name} is not as a report left it, and would be written over: move it, "
                "or choose another --out"
            )


def _build(view: View, savers: Savers) -> dict[str, bytes]:
    from bpetools.report import plots
    from bpetools.report.page import report_page

    drawn, files = {}, dict[str, bytes]()
    for name, plot in plots.draw(view):
        drawn[name] = plot
        savers.add(plots.saving(name, plot))
    for name, table in (tables := main_tables(view)).items():
        files[f"tables/{name}.csv"] = export(table, "csv").encode()
        files[f"tables/{name}.md"] = export(table, "markdown").encode()
        files[f"tables/{name}.tex"] = paper_table(view, name, table).encode()
    data = payload(standings := Standings(view))
    saved = savers.files()
    images = {
        name: ([saved[f"{page}.svg"] for page in plot.named(name)], plot.caption)
        for name, plot in drawn.items()
    }
    files = {f"figures/{name}": content for name, content in saved.items()} | files
    return files | {PAGE: report_page(standings, data, images, tables).encode()}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _recorded(folder: Path) -> dict[str, list[str]]:
    with contextlib.suppress(OSError, ValueError, TypeError, RecursionError):
        record = dict(json.loads((folder / RECORD).read_bytes()))
        return {name: list(hashes) for name, hashes in record.items() if _OURS.fullmatch(name)}
    return {}


def _remove(folder: Path, kept: Collection[str]) -> None:
    """The page is known by its signature too: a copy of a folder may lack the hidden record."""
    record = _recorded(folder)
    for name in {PAGE, *record}:
        path = folder / name
        if name in kept or not path.is_file():
            continue
        try:
            content = path.read_bytes()
            if _hash(content) in record[name] if name in record else _SIGNATURE in content[:999]:
                path.unlink()
                if name != PAGE and not any(path.parent.iterdir()) and not path.parent.is_symlink():
                    path.parent.rmdir()
        except OSError as error:
            raise BpeToolsError(f"{path}: cannot remove: {error.strerror or error}") from error
