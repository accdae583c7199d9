import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pytest

import bpetools
from bpetools.cli import main
from bpetools.report import figures, plots, write_report
from bpetools.report.report_files import StudyReporter
from tests.report.browsing import assert_table, exported, shown, stored
from tests.report.studies import FORMULA, LOSSY, SCRIPT, enlarge

pytestmark = pytest.mark.slow


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def remove_report(folder):
    """As a study with --no-report does."""
    reporter = StudyReporter(None, baseline=None, force=False)
    reporter.check(folder, names=())
    reporter.remove()


def test_importing_leaves_matplotlib_alone():
    code = "import sys; from bpetools.report import *; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_moved_folder_gives_the_same_report_whatever_the_settings(study, copy, capsys, caplog):
    remove_report(copy)
    with mpl.rc_context({"text.usetex": True, "font.size": 30}), warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        main(["report", str(copy)])
        assert mpl.rcParams["font.size"] == 30
    assert capsys.readouterr() == (f"Report: {copy / 'report.html'}\n", "Writing the report...\n")
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    assert (copy / "report.html").read_bytes() == (study.folder / "report.html").read_bytes()
    for ending, start in {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG"}.items():
        paths = list(study.folder.glob(f"figures/*.{ending}"))
        assert len(paths) == 9
        assert all(path.read_bytes().startswith(start) for path in paths)


def test_names_are_literal_in_figures(study):
    texts = set(ElementTree.parse(study.folder / "figures/frontier.svg").getroot().itertext())
    assert {SCRIPT, r"=1+1 $x^$ a_b% \u4e2d", f" {LOSSY} (baseline, lossy)"} <= texts


def test_figures_draw_the_tables_numbers(study):
    drawn, name = figures(study), f"{FORMULA}-600"
    axes = drawn["premiums"].axes[0]
    rows = {
        f"{row['language_name']} ({row['language']})": row
        for row in study.table("inflation").to_pylist()
        if row["tokenizer"] == name
    }
    ordered = [rows[label.get_text().removeprefix("† ")] for label in axes.get_yticklabels()]
    assert list(axes.lines[1].get_xdata()) == [row["premium"] for row in ordered]
    bars = [tuple(bar[:, 0]) for bar in axes.collections[2].get_segments()]
    assert bars == [(row["premium_low"], row["premium_high"]) for row in ordered]
    cells = drawn["premium_map"].axes[0].collections[0].get_array()
    assert 2 ** cells[:, 1].data == pytest.approx([row["premium"] for row in ordered])
    curve = dict(drawn["vocabulary_size"].axes[0].lines[1].get_xydata().tolist())
    assert curve[600] == rows["English (eng_Latn)"]["tokens"]


def test_only_its_own_files_are_removed(study, copy):
    (copy / "figures/mine.png").write_text("mine")
    (copy / "tables/fairness.tex").write_text("edited")
    record = json.loads((copy / ".bpetools-report").read_text())
    shutil.copy(copy / "report.html", copy.parent / "outside.html")
    record["../outside.html"] = record["report.html"]
    (copy / ".bpetools-report").write_text(json.dumps(record))
    remove_report(copy)
    left = {name for name in files_in(copy) if not name.startswith(".")}
    results = {"manifest.json", *study.manifest["files"]}
    assert left - results == {"figures/mine.png", "tables/fairness.tex"}
    assert results <= left and (copy.parent / "outside.html").exists()


def test_one_tokenizer_without_evaluation_text_replaces_an_older_report(study, copy, visit):
    config = {"sources": study.manifest["config"]["sources"], "sweep": {"vocab_size": 300}}
    (copy / "figures/mine.png").write_text("mine")
    bpetools.run(config, copy, force=True, work=copy.parent / "work")
    left = files_in(copy)
    assert {"figures/mine.png", "figures/digit_map.svg", "tables/length.md"} <= left
    assert not [name for name in left if "premium" in name or "tables/fairness" in name]
    page = visit(copy / "report.html")
    assert "no parallel text" in page.inner_text("#fairness")
    assert "(training text)" in page.inner_text("#findings")
    assert page.locator("#table-length tbody tr").count() == 1


def test_200_tokenizers(copy, visit):
    enlarge(bpetools.Results(copy), runs=100, languages=12)
    page = visit(write_report(copy))
    assert page.locator("#table-fairness tbody tr").count() == 200
    assert page.locator("#table-inflation tbody tr").count() == 12
    assert "8 of the 100 runs" in page.inner_text("#figure-premiums")


def test_damaged_results_keep_the_report(copy):
    before = (copy / "report.html").read_bytes()
    (copy / "samples.parquet").write_bytes(b"PAR1")
    with pytest.raises(bpetools.BpeToolsError, match=r"samples\.parquet: damaged"):
        write_report(copy)
    assert (copy / "report.html").read_bytes() == before
    with pytest.raises(bpetools.BpeToolsError, match="not a folder of finished results"):
        write_report(copy / "figures")


@pytest.mark.parametrize("release", ["version1", "version1-lines", "version2"])
def test_results_of_earlier_releases_give_a_report(release, tmp_path, visit, monkeypatch):
    monkeypatch.setattr(plots, "_METADATA", {"svg": plots._METADATA["svg"]})
    results = bpetools.Results(Path(__file__).parents[1] / "study" / release)
    page = visit(write_report(results, out=tmp_path))
    assert_table(page, "fairness", stored(results, "fairness"))
    assert [row["tokenizer"] for row in shown(page, "ranking")] == ["natural-300"]
    names = [row["tokenizer"] for row in exported(tmp_path, "summary")]
    assert names == ["natural-260", "natural-300"]
    assert (tmp_path / "figures/premiums.svg").is_file()
