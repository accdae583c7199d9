"""The results as users hold them: a study's tables, which a notebook displays as its findings."""

from bpetools.files import PathLike
from bpetools.report.contents import contents_of
from bpetools.report.notebook import notebook_html
from bpetools.report.view import View
from bpetools.study.results.results import StoredResults


class Results(StoredResults):
    """The results of `run` or `compare`; `Results(folder)` opens them again.

    docs/results.md lists the tables.

    baseline: the tokenizer that the findings take percentages against; by default the best.
    """

    def __init__(self, folder: PathLike, baseline: str | None = None) -> None:
        super().__init__(folder)
        self.baseline = baseline

    def view(self) -> View:
        """The tables as the findings read them."""
        return View(contents_of(self, [self.baseline or ""]), baseline=self.baseline)

    def __repr__(self) -> str:
        return f"<Results: {len(self.table('tokenizers'))} tokenizers in {self.folder}>"

    def _repr_html_(self) -> str:
        return notebook_html(self.view())
