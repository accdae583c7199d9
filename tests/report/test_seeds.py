"""Seeds are replicates: the report shows recipes, also for a plug-in's measure."""

import shutil

import pytest

import bpetools
from bpetools.report import figures, plots, write_report
from tests.report.browsing import (
    assert_agree,
    assert_table,
    averaged,
    choose,
    exported,
    shown,
    stored,
)
from tests.report.test_views import assert_changes, assert_measures, differences

SMALL, LARGE = "natural-budget=3kB", "natural-budget=12kB"
FINALISTS = [f"{SMALL}-400", f"{LARGE}-400"]


@pytest.fixture
def seeded_page(seeded, visit):
    return visit(seeded.folder / "report.html")


def summary_of(results):
    return {row["tokenizer"]: row for row in results.summary().to_pylist()}


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def draw_only(monkeypatch, *names):
    monkeypatch.setattr(plots, "_FIGURES", {name: plots._FIGURES[name] for name in names})


def test_a_recipe_has_one_ranking_row_and_one_mark_on_the_page(seeded, seeded_page):
    assert len(seeded.table("tokenizers")) == 12
    rows = shown(seeded_page, "ranking")
    assert sorted(row["tokenizer"] for row in rows) == sorted(FINALISTS)
    assert [row["seeds"] for row in rows] == ["3", "3"]
    assert seeded_page.locator("#chart-frontier circle").count() == 4
    assert seeded_page.locator("#chart-frontier .key button").all_text_contents() == [SMALL, LARGE]
    assert_table(seeded_page, "fairness", seeded.summary().to_pylist())
    assert "first seed" in seeded_page.inner_text("#undertrained")


def test_a_recipe_has_one_mark_and_one_legend_entry_in_a_figure(seeded, monkeypatch):
    draw_only(monkeypatch, "frontier", "premiums")
    drawn, summary = figures(seeded), summary_of(seeded)
    assert legend_of(drawn["premiums"]) == FINALISTS
    assert legend_of(drawn["frontier"]) == [SMALL, LARGE, "frontier"]
    axes = drawn["frontier"].axes[0]
    for run, line, bars in zip((SMALL, LARGE), axes.lines[:2], axes.collections, strict=True):
        rows = [summary[f"{run}-{size}"] for size in (300, 400)]
        marks = [[row["source_tokens"], row["gini_sources"]] for row in rows]
        assert line.get_xydata().tolist() == marks
        intervals = [[row["gini_sources_low"], row["gini_sources_high"]] for row in rows]
        assert [bar[:, 1].tolist() for bar in bars.get_segments()] == intervals


def test_recipes_side_by_side_have_the_intervals_of_difference(seeded, seeded_page):
    choose(seeded_page, "pair", run=SMALL, size=400, versus=LARGE, versus_size=400)
    wanted = differences(seeded, *FINALISTS)
    assert_changes(seeded_page, wanted)
    assert_measures(seeded_page, wanted)


def test_the_spread_over_seeds_is_rounded_as_its_measure_is(seeded, seeded_page):
    cells = assert_table(seeded_page, "seeds", stored(seeded, "seeds"))
    totals = [f"{row['mean']:,.0f}" for row in stored(seeded, "seeds", measure="total_tokens")]
    assert [row["mean"] for row in cells if row["measure"] == "Tokens, all languages"] == totals
    assert f"& {totals[0]} &" in (seeded.folder / "tables/seeds.tex").read_text("utf-8")


def test_show_takes_a_recipe_or_one_of_its_seeds(seeded, tmp_path, visit, monkeypatch):
    draw_only(monkeypatch, "premiums", "frontier", "budget")
    one_seed = f"{SMALL}-seed=1-400"
    names = [f"{SMALL}-300", LARGE, f"{SMALL}-seed=1"]
    page = visit(write_report(seeded, show=names, baseline=one_seed, out=tmp_path, threads=1))
    (hindi,) = (row for row in exported(tmp_path, "premiums") if row["language"] == "hin_Deva")
    assert list(hindi)[2:] == [f"{SMALL}-300", f"{LARGE}-400", one_seed]
    (recipe,) = averaged(seeded, "inflation", tokenizer=f"{SMALL}-300", language="hin_Deva")
    (seed,) = stored(seeded, "inflation", tokenizer=one_seed, language="hin_Deva")
    assert float(hindi[f"{SMALL}-300"]) == pytest.approx(recipe["premium"])
    assert float(hindi[one_seed]) == seed["premium"]
    assert list(exported(tmp_path, "relative")[0])[3] == one_seed
    assert sorted(row["tokenizer"] for row in shown(page, "ranking")) == sorted(FINALISTS)
    assert {one_seed, f"{SMALL}-400"} <= {row["tokenizer"] for row in shown(page, "fairness")}
    choose(page, "pair", run=f"{SMALL}-seed=1", size=400, versus=LARGE, versus_size=400)
    assert_changes(page, differences(seeded, one_seed, f"{LARGE}-400"))


def test_the_summary_is_exported_and_other_tables_keep_their_seeds(seeded):
    summary = seeded.summary().to_pylist()
    as_text = [
        {key: "" if value is None else str(value) for key, value in row.items()} for row in summary
    ]
    assert exported(seeded.folder, "summary") == as_text
    assert len(exported(seeded.folder, "fairness")) == 3 * len(summary) == 12
    markdown = (seeded.folder / "tables/summary.md").read_text("utf-8")
    latex = (seeded.folder / "tables/summary.tex").read_text("utf-8")
    for row in summary:
        cell = f"{row['gini']:.4f} ± {row['gini_sd']:.4f}"
        assert f"| {cell} |" in markdown and f"& {cell} &" in latex


@pytest.mark.parametrize("name, best_of", [("tokens_per_line", min), ("lines_per_token", max)])
def test_a_plug_ins_measure_has_intervals_a_ranking_and_a_finding(
    seeded, seeded_page, name, best_of
):
    cells = assert_table(seeded_page, f"metric-{name}", averaged(seeded, name))
    assert len(cells) == 24 and all(" to " in row["low"] for row in cells)

    summary = summary_of(seeded)
    best = best_of(FINALISTS, key=lambda recipe: summary[recipe][name])
    choose(seeded_page, "best", measure=name)
    leader, other = shown(seeded_page, "ranking")
    assert (leader["tokenizer"], leader["standing"]) == (best, "leader")
    ends = {f"value{end}": summary[best][name + end] for end in ("", "_low", "_high")}
    assert_agree(leader, ends)
    gap = differences(seeded, other["tokenizer"], best)[name, None]
    assert_agree(other, {"gap": gap["difference"], "gap_low": gap["low"], "gap_high": gap["high"]})
    assert " to " in leader["value_low"] and " to " in other["gap_low"]
    assert other["gap"][0] == ("+" if best_of is min else "-")

    heading = name.replace("_", " ").capitalize()
    finding = seeded_page.inner_text(f"[data-topic='{heading}'] .sentence")
    extreme = "lowest" if best_of is min else "highest"
    assert finding.startswith(f"On 6 texts together, “{heading}” is {extreme} for {best}, at ")
    assert f"{summary[best][name]:.3f}" in finding


def test_the_page_is_the_same_without_the_plug_in_loaded(seeded, tmp_path, no_figures):
    page_file = write_report(seeded.folder, out=tmp_path)
    assert page_file.read_bytes() == (seeded.folder / "report.html").read_bytes()


def test_two_studies_with_seeds_in_one_report(seeded, tmp_path, visit, no_figures):
    folders = [shutil.copytree(seeded.folder, tmp_path / name) for name in ("first", "second")]
    page = visit(write_report(list(map(bpetools.Results, folders)), out=tmp_path / "both"))
    names = [f"{folder.name}/{name}" for folder in folders for name in FINALISTS]
    rows = shown(page, "ranking")
    assert sorted(row["tokenizer"] for row in rows) == sorted(names)
    assert {row["seeds"] for row in rows} == {"3"} and rows[1]["standing"] == "tied"
    assert_table(page, "fairness", seeded.summary().to_pylist() * 2)
    assert_table(page, "seeds", stored(seeded, "seeds") * 2)
    choose(page, "pair", run=f"first/{SMALL}", size=400, versus=f"second/{LARGE}", versus_size=400)
    assert_changes(page, differences(seeded, *FINALISTS))
