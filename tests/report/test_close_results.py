"""The page tells apart results that are close, and hides none of them."""

import re

import numpy as np
import pytest

import bpetools
from bpetools.report import models, plots, write_report
from tests.report.browsing import choose, control, shown
from tests.report.studies import small_study
from tests.report.test_views import differences
from tests.samples import SCRIPTS, multilingual, sentences

SIZES = range(900, 906)
RULE = "=" * 128  # as published vocabularies have


@pytest.fixture(scope="module")
def close(tmp_path_factory):
    """Baselines that differ by one merge each, and a run of two sizes."""
    folder = tmp_path_factory.mktemp("close")
    config = small_study(folder)
    (folder / "parallel/arb_Arab.txt").unlink()
    for language in SCRIPTS:
        lines = "\n".join(sentences(language, 2000, seed=1))
        (folder / f"parallel/{language}.txt").write_text(lines, "utf-8")
    corpus = bpetools.Corpus.from_texts([*multilingual(), *[RULE] * 100])
    for size in SIZES:
        bpetools.train(corpus, size).save(folder / f"{size}.json")
    config = {
        "sources": {name: str(folder / f"{name}.txt") for name in SCRIPTS},
        "mixes": {"english": {"shares": {"eng_Latn": 1}}},
        "sweep": {"vocab_size": [300, 600]},
        "evaluate": {
            "parallel": config["evaluate"]["parallel"],
            "baselines": {f"b{size}": str(folder / f"{size}.json") for size in SIZES},
            "resamples": 100,
        },
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plots, "_FIGURES", {})
        return bpetools.run(config, folder / "out", work=folder / "work")


@pytest.fixture
def close_page(close, visit):
    return visit(close.folder / "report.html")


def signs_in(*cells):
    return [np.sign(float(number)) for number in re.findall(r"[-+\d.e]+", " ".join(cells))]


def test_a_gap_has_the_digits_to_show_its_sign(close, close_page):
    ranking = shown(close_page, "ranking")
    leader = ranking[0]["tokenizer"]
    smallest = 1
    for row in (row for row in ranking[1:] if row["tokenizer"].startswith("b")):
        gap = differences(close, row["tokenizer"], leader)["gini", None]
        ends = [gap[key] for key in ("difference", "low", "high")]
        smallest = min(smallest, *(abs(end) for end in ends if end))
        assert signs_in(row["gap"], row["gap_low"]) == list(np.sign(ends))
        choose(close_page, "pair", run=row["tokenizer"], versus=leader)
        gini = shown(close_page, "pair")[0]
        assert signs_in(gini["difference"], gini["difference_low"]) == list(np.sign(ends))
    assert smallest < 0.00005  # which four decimals would print as 0


def test_a_premium_is_said_to_move_with_size_only_if_the_change_is_significant(
    tmp_path, visit, no_figures
):
    config = small_study(tmp_path)
    config["mixes"] = {"uniform": {"shares": {"*": 1}}}
    config["sweep"] = {"vocab_size": [400, 420, 440, 460, 480, 500]}
    results = bpetools.run(config, tmp_path / "out", work=tmp_path / "work")
    page = visit(results.folder / "report.html")
    verdicts = set()
    for language in ("rus_Cyrl", "hin_Deva", "ell_Grek"):
        for size in config["sweep"]["vocab_size"][:-1]:
            gap = differences(results, f"uniform-{size}", "uniform-500")["premium", language]
            choose(page, "language", language=language, size=size)
            said = page.inner_text("#language-summary")
            if "leaves its premium" not in said:
                is_tied = gap["low"] <= 0 <= gap["high"]
                assert ("not a statistically significant change" in said) == is_tied
                verdicts.add(is_tied)
    assert verdicts == {True, False}


def test_the_frontier_has_the_leader_on_top_and_says_what_it_covers(close_page):
    leader = shown(close_page, "ranking")[0]["tokenizer"]
    marks = close_page.locator("#chart-frontier circle")
    assert leader != f"b{SIZES[-1]}"  # which would be last in any case
    assert marks.last.get_attribute("aria-label").startswith(f"{leader}: ")
    assert f"Marks overlap: {leader} covers b" in close_page.inner_text("#chart-frontier")
    marks.last.hover(force=True)
    assert close_page.inner_text("#tip").startswith(f"{leader}: ")

    ringed = close_page.eval_on_selector_all(
        "#chart-frontier .ring + circle", "marks => marks.map(mark => mark.ariaLabel.split(':')[0])"
    )
    rows = shown(close_page, "fairness")
    assert set(ringed) == {row["tokenizer"] for row in rows if row["frontier"] == "yes"}
    assert leader in ringed and "english-300" not in ringed


@pytest.mark.parametrize("width", [380, 1100])
def test_a_long_token_leaves_room_for_the_other_columns(close_page, width):
    close_page.set_viewport_size({"width": width, "height": 700})
    choose(close_page, "undertrained", model="b900")
    assert shown(close_page, "rare")[0]["token"] == RULE
    name = close_page.locator("#table-rare tbody th").first.bounding_box()
    assert name["x"] + name["width"] < width / 2


def test_the_undertrained_tokens_come_first(close_page):
    choose(close_page, "undertrained", model="english-600")
    rows = shown(close_page, "rare")
    is_below = [float(row["expected"].replace(",", "")) < 1000 for row in rows]
    assert is_below == sorted(is_below, reverse=True) and set(is_below) == {True, False}
    assert is_below == [row["undertrained"] == "yes" for row in rows]


def test_the_menu_has_every_tokenizer_and_says_why_one_has_no_figures(
    close, close_page, visit, tmp_path, monkeypatch, no_figures
):
    def options(page):
        return control(page, "undertrained", "model").locator("option").all_text_contents()

    assert options(close_page) == close.table("tokenizers")["tokenizer"].to_pylist()
    monkeypatch.setattr(models, "MOST_EXPOSURES", 7)
    page = visit(write_report(close, out=tmp_path))
    assert [name for name in options(page) if "(" in name] == ["english-300 (no figures)"]
    choose(page, "undertrained", model="english-300")
    assert "only some of the tokenizers" in page.inner_text("#undertrained")
    assert page.is_hidden("#table-rare")


def test_three_seeds_of_six_recipes_have_six_rows_and_six_marks(tmp_path, visit, no_figures):
    config = small_study(tmp_path)
    config["mixes"] = {
        name: {"shares": {"eng_Latn": share, "*": 1 - share}, "budget": 6000}
        for name, share in (("low", 0.2), ("half", 0.5), ("high", 0.8))
    }
    config["sweep"] = {"vocab_size": 350, "algorithm": ["bpe", "unigram"], "seed": [0, 1, 2]}
    del config["evaluate"]["baselines"]
    results = bpetools.run(config, tmp_path / "out", work=tmp_path / "work")
    recipes = sorted(results.summary()["tokenizer"].to_pylist())
    assert (len(results.table("tokenizers")), len(recipes)) == (18, 6)
    page = visit(results.folder / "report.html")
    for table in ("ranking", "fairness", "language", "length"):
        assert sorted(row["tokenizer"] for row in shown(page, table)) == recipes
    for chart in ("frontier", "language", "length"):
        marks = page.locator(f"#chart-{chart} circle").all()
        assert sorted(mark.get_attribute("aria-label").split(":")[0] for mark in marks) == recipes
        assert page.locator(f"#chart-{chart} .key button").count() == 6
