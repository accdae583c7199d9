"""The page shows a model that two runs gave once, and says so."""

import pytest

import bpetools
from tests.report.browsing import shown
from tests.report.held_back import config_of, write_text
from tests.study.test_same_runs import MIXES

pytestmark = pytest.mark.slow


def test_plain_parity_under_two_mixes(tmp_path, visit, no_figures):
    write_text(tmp_path)
    config = config_of(tmp_path, "bpe", sizes=[400]) | {"mixes": MIXES}
    config["sweep"]["algorithm"] = ["bpe", "parity"]
    results = bpetools.run(config, tmp_path / "out", work=tmp_path / "work")
    page = visit(results.folder / "report.html")
    assert "even-parity stands for english-parity" in page.inner_text("#findings")
    names = sorted(row["tokenizer"] for row in shown(page, "length"))
    assert names == ["english-bpe-400", "even-bpe-400", "even-parity-400"]


def test_a_tokenizer_shares_every_entry_with_itself(wide, visit):
    """That study has an end-of-word marker."""
    rows = {row["tokenizer"]: row for row in shown(visit(wide.folder / "report.html"), "budgets")}
    assert rows["natural-budget=30kB-600"]["shared"] == "600"
