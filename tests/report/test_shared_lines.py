"""Studies that held back different lines are compared on those that all of them scored."""

import json
import shutil
import warnings
from pathlib import Path

import pytest

import bpetools
from bpetools import BpeToolsError, BpeToolsWarning, metrics
from bpetools.report import write_report
from bpetools.report.combined_studies import combine
from bpetools.report.contents import contents_of
from bpetools.study.config.load import load_study
from bpetools.study.inputs.evaluation import split_parallel
from tests.report.browsing import assert_agree, choose, exported, shown
from tests.report.held_back import ARTICLES, LINES, RESAMPLES, SOURCES, config_of, write_text

OLDER = Path(__file__).with_name("version1-held-back")
OLDER_LINES = json.loads((OLDER / "scored_lines.json").read_text())
NOT_BY_LINE = ("utilisation", "renyi_declared", "renyi_observed", "split_character_rate")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held_back")
    write_text(folder)
    return folder


@pytest.fixture
def run(folder, tmp_path):
    """Runs a study, and gives its results and the numbers of the lines that it scored."""

    def run(name, algorithm, sweep=None, **settings):
        config = config_of(folder, algorithm, **settings)
        config["sweep"] |= sweep or {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", BpeToolsWarning)
            results = bpetools.run(config, tmp_path / name, report=False, work=folder / "work")
            scored, _ = split_parallel(load_study(config), algorithm == "parity")
        return results, [
            LINES["rus_Cyrl"].index(line.decode()) for line in scored.lines["rus_Cyrl"]
        ]

    return run


def older(name):
    return bpetools.Results(OLDER / name), OLDER_LINES[name]


def combined(*studies):
    """The contents of their report, and the numbers of the lines that all of them scored."""
    with pytest.warns(BpeToolsWarning, match="counted again on the lines that"):
        contents = combine([contents_of(results) for results, _ in studies])
    return contents, sorted(set.intersection(*(set(lines) for _, lines in studies)))


def direct(function, tokenizer, numbers, has_articles, **options):
    """A metric on these lines alone."""
    lines = {language: [texts[n] for n in numbers] for language, texts in LINES.items()}
    articles = [ARTICLES[n] for n in numbers] if has_articles else None
    return function(tokenizer, lines, articles=articles, resamples=RESAMPLES, **options)


def rows_of(contents, table, name, column="tokenizer"):
    return [row for row in contents.tables[table].to_pylist() if row[column] == name]


def assert_same(row, wanted, left_out=()):
    for key, value in wanted.items():
        assert row[key] == (None if key in left_out else pytest.approx(value)), key


def assert_direct(contents, numbers, has_articles):
    for name, (study, stored_name) in contents.stored.items():
        tokenizer = study.tokenizer(stored_name)
        inflation = direct(metrics.inflation, tokenizer, numbers, has_articles).to_pylist()
        wanted = {row["language"]: row for row in inflation}
        rows = rows_of(contents, "inflation", name)
        assert len(rows) == len(LINES)
        for row in rows:
            assert_same(row, wanted[row["language"]])
        (row,) = rows_of(contents, "fairness", name)
        assert_same(
            row, direct(metrics.fairness, tokenizer, numbers, has_articles, sources=SOURCES)
        )
        curves = rows_of(contents, "curves", row["run"], "run")
        points = {(point["text"], point["vocab_size"]): point["tokens"] for point in curves}
        assert len(points) == len(LINES) * len(rows_of(contents, "tokenizers", row["run"], "run"))
        for row in rows_of(contents, "length", name):
            length = metrics.length(tokenizer, [LINES[row["text"]][n] for n in numbers])
            assert_same(row, length, NOT_BY_LINE)
            assert points[row["text"], row["vocab_size"]] == length["tokens"]


@pytest.mark.parametrize("has_articles", [True, False])
@pytest.mark.parametrize(
    "first, second",
    [
        ({"algorithm": "bpe"}, {}),
        ({"algorithm": "unigram"}, {"development_share": 0.5}),
        ({"algorithm": "parity"}, {"seed": 3}),
        ({"algorithm": "parity", "development_share": 0.2}, {"seed": 1, "development_share": 0.4}),
    ],
)
def test_every_figure_is_that_of_the_shared_lines(run, first, second, has_articles):
    one = run("one", articles=has_articles, **first)
    two = run("two", "parity", articles=has_articles, **second)
    contents, numbers = combined(one, two)
    assert len(numbers) < len(one[1]) and len(contents.stored) == 4
    assert_direct(contents, numbers, has_articles)
    articles = f"{len({ARTICLES[n] for n in numbers})} articles with " if has_articles else ""
    assert f"4 parallel languages ({articles}{len(numbers)} lines)" in contents.notes[0]


def test_one_study_may_know_the_articles(run):
    studies = run("one", "parity", articles=False), run("two", "parity"), run("three", "bpe")
    assert_direct(*combined(*studies), has_articles=True)


def test_lines_are_matched_by_content_and_never_by_place(run, folder, tmp_path):
    other = shutil.copytree(folder / "parallel", tmp_path / "other")
    for language, lines in LINES.items():
        edited = [f"{lines[1]} {lines[2]}", *lines[:5], *lines[6:]]  # one more, and one fewer
        if language == "ell_Grek":
            edited = [line.replace("α", "ω") for line in edited]
        (other / f"{language}.txt").write_text("\n".join(edited), "utf-8")
    config = config_of(folder, "bpe", articles=False, parallel=str(other))
    two = bpetools.run(config, tmp_path / "two", report=False, work=folder / "work")
    one = run("one", "parity", articles=False)
    contents, numbers = combined(one, (two, [*range(5), *range(6, 120)]))
    assert "The same name, but other text, lines or articles: ell_Grek." in contents.notes[0]
    rows = rows_of(contents, "length", "bpe-400")
    assert len(rows) == 3
    for row in rows:
        lines = [LINES[row["text"]][n] for n in numbers]
        assert row["tokens"] == metrics.length(two.tokenizer("bpe-400"), lines)["tokens"]


def test_losses_budgets_and_seeds_are_counted_again(run, folder):
    model = {"type": "BPE", "vocab": {c: n for n, c in enumerate("?etaoinshrdlu. ")}, "merges": []}
    content = {"version": "1.0", "added_tokens": [], "model": model | {"unk_token": "?"}}
    (folder / "lossy.json").write_text(json.dumps(content))
    baselines = {"lossy": str(folder / "lossy.json")}
    sweep = {"budget": [3000, 9000], "seed": [0, 1], "vocab_size": 400}
    one = run("one", "bpe", sweep, baselines=baselines, robustness=True)
    contents, numbers = combined(one, run("two", "parity", baselines=baselines))
    lossy = bpetools.load_any(folder / "lossy.json")
    wanted = direct(metrics.inflation, lossy, numbers, True).to_pylist()
    shares = {row["language"]: row["lost_share"] for row in rows_of(contents, "inflation", "lossy")}
    assert shares == {row["language"]: pytest.approx(row["lost_share"]) for row in wanted}
    assert 0 < shares["eng_Latn"] < 0.5

    def totals(name):
        return direct(metrics.fairness, one[0].tokenizer(name), numbers, True, sources=SOURCES)

    budgets = contents.tables["budgets"].to_pylist()
    assert len(budgets) == 4
    for row in budgets:
        tokens = [totals(row[key])["source_tokens"] for key in ("tokenizer", "compared_with")]
        assert (row["tokens"], row["token_ratio"]) == (tokens[0], tokens[0] / tokens[1])
    recipe = "bpe-budget=3kB-400"
    (spread,) = (row for row in rows_of(contents, "seeds", recipe) if row["measure"] == "gini")
    ginis = [totals(f"bpe-budget=3kB-seed={seed}-400")["gini"] for seed in (0, 1)]
    assert (spread["lowest"], spread["highest"]) == pytest.approx(sorted(ginis))

    assert len(one[0].table("robustness")) and not len(contents.tables["robustness"])
    assert not set(contents.tables["measure_units"]["text"].to_pylist()) & set(LINES)
    assert "left out for it too: Robustness." in contents.notes[1]


def test_every_tokenizer_has_the_same_example(run):
    studies = run("one", "bpe"), run("two", "parity", development_share=0.8)

    def sentences(table):
        return {b"".join(row["tokens"]) for row in table.to_pylist() if row["text"] == "rus_Cyrl"}

    first, second = (sentences(results.table("samples")) for results, _ in studies)
    assert first != second
    contents, _ = combined(*studies)
    assert sentences(contents.tables["samples"]) == first
    (row,) = (
        row for row in rows_of(contents, "samples", "parity-400") if row["text"] == "rus_Cyrl"
    )
    assert row["ids"] == list(studies[1][0].tokenizer("parity-400").encode(first.pop()))


def test_older_results_are_compared_on_the_articles_that_both_scored(run):
    for studies, has_articles in [
        ([older("bpe"), older("parity")], True),
        ([run("new", "parity"), older("parity")], True),
        ([older("no-articles"), run("other", "parity", articles=False)], False),
    ]:
        contents, numbers = combined(*studies)
        assert f" {len(numbers)} lines)" in contents.notes[0].replace("(", " ")
        for name, (study, stored_name) in contents.stored.items():
            tokenizer = study.tokenizer(stored_name)
            inflation = direct(metrics.inflation, tokenizer, numbers, has_articles).to_pylist()
            wanted = {row["language"]: row for row in inflation}
            for row in rows_of(contents, "inflation", name):
                known = {key: row[key] for key in wanted["eng_Latn"] if row[key] is not None}
                assert {"tokens", "premium", "premium_low", "byte_ratio"} <= set(known)
                assert_same(wanted[row["language"]], known)
            (row,) = rows_of(contents, "fairness", name)
            wanted = direct(metrics.fairness, tokenizer, numbers, has_articles, sources=SOURCES)
            assert_same(row, wanted)
        assert "older release store only tokens" in contents.notes[1]


def test_older_results_that_each_held_back_articles_give_their_tokens():
    contents, numbers = combined(older("other-seed"), older("parity"))
    for name, (study, stored_name) in contents.stored.items():
        tokenizer = study.tokenizer(stored_name)
        (row,) = rows_of(contents, "fairness", name)
        assert_same(row, direct(metrics.fairness, tokenizer, numbers, True, sources=SOURCES))
    assert contents.tables["length"]["bytes"].null_count == len(contents.tables["length"]) == 8


def test_older_results_that_cannot_be_matched_say_why():
    with pytest.raises(BpeToolsError, match="do not record which lines they scored: run the older"):
        combine([contents_of(older(name)[0]) for name in ("bpe", "no-articles")])


@pytest.mark.slow
def test_the_page_compares_them(run, tmp_path, visit, cli):
    (bpe, _), (parity, numbers) = run("one", "bpe"), run("two", "parity")
    status, _, messages = cli("report", str(bpe.folder), str(parity.folder), "--out", "both")
    assert status == 0 and f"{len(numbers)} lines" in " ".join(messages.split())
    page = visit(Path("both/report.html").absolute())
    assert f"articles with {len(numbers)} lines" in page.inner_text("#findings")
    assert "no parallel text" not in page.inner_text("body")
    choose(page, "fairness", run="bpe", size=400)
    wanted = direct(metrics.inflation, bpe.tokenizer("bpe-400"), numbers, True).to_pylist()
    cells = shown(page, "inflation")
    assert len(cells) == len(wanted)
    for row in wanted:
        assert_agree(next(cell for cell in cells if row["language"] in cell["language"]), row)
    summary = {row["tokenizer"]: row for row in exported(Path("both"), "summary")}
    wanted = direct(metrics.fairness, bpe.tokenizer("bpe-400"), numbers, True)
    assert float(summary["bpe-400"]["gini_high"]) == pytest.approx(wanted["gini_high"])


@pytest.mark.slow
def test_the_page_of_older_results_names_no_cause(tmp_path, visit):
    """Neither scored only the shared articles, so their bytes are unknown too."""
    with pytest.warns(BpeToolsWarning, match=r"4 parallel languages \(\d+ articles\)"):
        page = visit(write_report([OLDER / "parity", OLDER / "other-seed"], out=tmp_path / "both"))
    choose(page, "language", language="ell_Grek")
    said = page.inner_text("body")
    assert "times the tokens of English" in page.inner_text("#language")
    assert not [
        word for word in ("null", "None", "undefined", "NaN", "ain cause is") if word in said
    ]


@pytest.mark.slow
def test_the_page_says_why_no_languages_are_compared(folder, run, tmp_path, visit, no_figures):
    texts = {"prose": str(folder / "eng_Latn.txt")}
    one, _ = run("one", "parity", texts=texts, development_share=0.9)
    two, _ = run("two", "parity", texts=texts, development_share=0.9, seed=3)
    with pytest.warns(BpeToolsWarning, match="no line of it was scored by every study"):
        page = visit(write_report([one, two], out=tmp_path / "both"))
    assert "no line of it was scored by every study" in page.inner_text("#fairness")
    assert "no parallel text" not in page.inner_text("body")
