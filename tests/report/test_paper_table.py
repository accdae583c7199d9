"""One command gives a paper's table of recipes, with the mean and spread over three seeds."""

import re
import shutil
import statistics
import subprocess
import sys

import pytest
import tomli_w

import bpetools
from bpetools.report import figures, plots
from tests.report.browsing import exported, figures_in, stored
from tests.report.held_back import config_of, write_text

pytestmark = pytest.mark.slow

RECIPES = [
    f"{mix}-{algorithm}-400"
    for mix in ("mostly_english", "even")
    for algorithm in ("bpe", "parity", "unigram")
]
SOURCES = ["gini_sources", "worst_premium_sources", "source_tokens"]
EVERY_LANGUAGE = ["gini", "worst_premium", "total_tokens"]
PAPER = r"""\documentclass{article}
\usepackage{%s}
\usepackage[margin=1in]{geometry}
\begin{document}
\begin{table}\caption{Recipes.}\input{%s}\end{table}
\end{document}
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    write_text(folder)
    config = config_of(folder, "bpe", sizes=[400])
    config["mixes"] = {
        "mostly_english": {"shares": {"eng_Latn": 4, "hin_Deva": 1}},
        "even": {"shares": {"*": 1}},
    }
    config["sweep"] |= {
        "algorithm": ["bpe", "parity", "unigram"],
        "budget": 9000,
        "seed": [0, 1, 2],
    }
    (folder / "study.toml").write_text(tomli_w.dumps(config), "utf-8")
    command = [sys.executable, "-m", "bpetools", "run", "study.toml", "--work", "work"]
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8")
    assert "summary.tex" in printed.stdout
    return bpetools.Results(folder / "runs/study")


def over_seeds(results, recipe, measure):
    """The mean and the standard deviation, from each seed's own row."""
    names = [row["tokenizer"] for row in stored(results, "tokenizers", recipe=recipe)]
    values = [stored(results, "fairness", tokenizer=name)[0][measure] for name in names]
    assert len(values) == 3
    return [statistics.mean(values), statistics.stdev(values)]


def assert_rows(results, rows, measures):
    assert [name.replace("\\_", "_") for name, *_ in rows] == RECIPES
    for recipe, (_, size, *cells) in zip(RECIPES, rows, strict=True):
        assert size == "400"
        for measure, cell in zip(measures, cells, strict=True):
            assert " ± " in cell and over_seeds(results, recipe, measure) == figures_in(cell)


def test_latex_has_each_mean_and_spread(results):
    latex = (results.folder / "tables/summary.tex").read_text("utf-8")
    rows = [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if "-400" in line]
    assert_rows(results, rows[:6], SOURCES)
    assert_rows(results, rows[6:], EVERY_LANGUAGE)
    assert "Mean ± sample standard deviation over 3 training seeds." in latex.splitlines()[-1]


def test_markdown_and_csv_have_them_too(results):
    markdown = (results.folder / "tables/summary.md").read_text("utf-8")
    rows = [line[2:-2].split(" | ") for line in markdown.splitlines() if "-400" in line]
    assert_rows(results, rows, SOURCES + EVERY_LANGUAGE)
    assert "Mean ± sample standard deviation over 3 training seeds." in markdown
    rows = exported(results.folder, "summary")
    assert [row["tokenizer"] for row in rows] == RECIPES
    for row in rows:
        for measure in SOURCES + EVERY_LANGUAGE:
            written = [float(row[measure]), float(row[f"{measure}_sd"])]
            assert written == pytest.approx(over_seeds(results, row["tokenizer"], measure))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_it_compiles_within_one_page(results, tmp_path):
    table = shutil.copy(results.folder / "tables/summary.tex", tmp_path)
    with open(table, encoding="utf-8") as file:
        (packages,) = re.findall(r"usepackage\{(.*)\}", file.readline())
    (tmp_path / "paper.tex").write_text(PAPER % (packages, "summary.tex"))
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout
    assert b"(1 page," in log and not re.search(b"Overfull|too large", log)


def test_the_frontier_has_a_mark_for_each_recipe(results, monkeypatch):
    monkeypatch.setattr(plots, "_FIGURES", {"frontier": plots._FIGURES["frontier"]})
    figure = figures(results)["frontier"]
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == [*(recipe.removesuffix("-400") for recipe in RECIPES), "frontier"]
    for recipe, line in zip(RECIPES, figure.axes[0].lines, strict=False):
        mark = [over_seeds(results, recipe, name)[0] for name in ("source_tokens", "gini_sources")]
        assert line.get_xydata().tolist() == [pytest.approx(mark)]
