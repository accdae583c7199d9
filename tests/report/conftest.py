import shutil
import warnings

import pytest

import bpetools
from bpetools.report import plots, write_report
from tests.report.studies import small_study


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Results with awkward names, seeds and a lossy baseline, and their report. Do not change."""
    folder = tmp_path_factory.mktemp("study")
    results = bpetools.run(small_study(folder), folder / "out", report=False, work=folder / "work")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # such as a missing glyph
        write_report(results)
    return results


@pytest.fixture
def copy(study, tmp_path, monkeypatch):
    """A copy of the study's folder. To save time, new figures are saved only as SVG."""
    monkeypatch.setattr(plots, "_METADATA", {"svg": plots._METADATA["svg"]})
    return shutil.copytree(study.folder, tmp_path / "moved")


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs, throws, or asks for anything else."""
    page, trouble, opened = browser.new_page(offline=True), [], set()
    page.set_default_timeout(15_000)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url in opened or trouble.append(request.url))

    def open_page(path):
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    page.close()
    assert not trouble
