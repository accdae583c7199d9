"""`evaluate.lower_bound`, and what the report makes of it."""

import pytest

import bpetools
from bpetools import BpeToolsError, Corpus, lower_bound, train
from bpetools.training.convex.solver import Solver
from tests.report.browsing import assert_table, stored
from tests.report.conftest import tab, visit  # noqa: F401 (fixtures)
from tests.report.test_findings import findings_of
from tests.samples import write_study
from tests.study.test_running import SOURCES

pytestmark = pytest.mark.slow

EVEN = {"mixes": {"even": {"shares": {"*": 1}}}, "evaluate.lower_bound": True}
ALGORITHMS = ["bpe", "unigram", "convex", "convex-parity", "superbpe"]


def run(config, sweep, name="out", report=False, **overrides):
    overrides = EVEN | {"sweep": sweep} | overrides
    folder = config.parent
    return bpetools.run(
        config, folder / name, overrides=overrides, report=report, work=folder / f"{name}-work"
    )


def even_mix(config, **settings):
    sources = {
        name: Corpus.from_files(config.parent / f"text/{name}.txt", **settings) for name in SOURCES
    }
    return Corpus.mix(sources, shares={"*": 1})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The config, its results, and the slots of each solve."""
    config = write_study(tmp_path_factory.mktemp("study"))
    solves = []
    prove = Solver.prove
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Solver, "prove", lambda self: solves.append(self.relaxation.slots) or prove(self)
        )
        results = run(config, {"algorithm": ALGORITHMS, "vocab_size": [400, 700]}, report=True)
    return config, results, solves


def test_one_solve_serves_a_size_and_every_figure_is_that_of_the_library(study):
    config, results, solves = study
    assert sorted(solves) == [400 - 256, 700 - 256]
    mix = even_mix(config)
    bounds = {size: lower_bound(mix, size) for size in (400, 700)}
    rows = stored(results, "optimality")
    assert [row["tokenizer"] for row in rows] == results.table("tokenizers")[
        "tokenizer"
    ].to_pylist()
    for row in rows:
        tokenizer, bound = results.tokenizer(row["tokenizer"]), bounds[row["vocab_size"]]
        if row["algorithm"] == "superbpe":
            assert (row["lower_bound"], row["gap"]) == (None, None)
            assert row["training_tokens"] > 0
        else:
            assert (row["lower_bound"], row["gap"]) == (bound.tokens, bound.gap(tokenizer))
            assert row["training_tokens"] == tokenizer.count_tokens(mix).sum() / mix.scale
    assert results.tokenizer("even-convex-700") == train(mix, 700, algorithm="convex")


def test_a_size_does_not_depend_on_the_others_and_the_default_is_no_bound(study):
    config, results, _ = study
    (alone,) = stored(run(config, {"vocab_size": 700}, "alone"), "optimality")
    (among,) = stored(results, "optimality", tokenizer="even-bpe-700")
    assert alone["lower_bound"] == among["lower_bound"]
    plain = bpetools.run(config, config.parent / "plain", report=False)
    assert not len(plain.table("optimality"))


def test_the_report_states_each_gap_and_draws_the_bound(study, visit):  # noqa: F811
    _, results, _ = study
    finding = findings_of(results)["Lower bound"]
    gaps = {name.text: gap.text for name, *_, gap in finding.table.rows}
    for row in stored(results, "optimality", vocab_size=700):
        if row["gap"] is not None:
            assert gaps[row["tokenizer"]] == f"{row['gap']:.2%}"
            assert f"{row['lower_bound']:,.0f} tokens" in finding.sentence
    assert "this text and this pre-tokenizer" in finding.notes[0]
    assert (results.folder / "figures/optimality.pdf").exists()
    assert (results.folder / "tables/optimality.tex").exists()
    page = visit(results.folder / "report.html", "#at=optimality")
    assert page.locator("#optimality img").count() == 1
    cells = page.locator("#table-optimality tbody tr")
    assert cells.count() == 10
    page.locator("#table-optimality").scroll_into_view_if_needed()
    assert_table(page, "optimality", stored(results, "optimality"))


def test_each_seed_pattern_and_alphabet_has_the_right_bound(tmp_path):
    config = write_study(tmp_path)
    sweep = {"vocab_size": 400, "budget": "20kB", "seed": [0, 1], "alphabet": ["bytes", "chars"]}
    results = run(config, sweep | {"pretokenizer": ["gpt2", "o200k"]}, report=True)
    rows = stored(results, "optimality")
    assert len(rows) == 8 and len({row["lower_bound"] for row in rows}) == 4
    assert all(0 < row["gap"] < 0.3 for row in rows)


def test_an_adapted_tokenizer_is_bounded_at_its_own_size(tmp_path):
    config = write_study(tmp_path)
    mix = even_mix(config, pretokenizer="gpt2", special_tokens=["<s>"])
    train(mix.sources["eng_Latn"], 320).save(tmp_path / "base.json")
    (row,) = stored(run(config, {"base": str(tmp_path / "base.json"), "add": 60}), "optimality")
    assert row["lower_bound"] == lower_bound(mix, 380).tokens


def test_long_pieces_get_a_warning_and_no_figure(tmp_path):
    results = run(write_study(tmp_path), {"vocab_size": 300, "pretokenizer": "none"}, report=True)
    (row,) = stored(results, "optimality")
    assert row["lower_bound"] is row["gap"] is None
    assert any("too long to bound" in message for message in results.warnings)


def test_the_memory_limit_and_a_study_without_sources(tmp_path):
    config = write_study(tmp_path)
    with pytest.raises(BpeToolsError, match="within the memory limit"):
        bpetools.run(config, tmp_path / "out", overrides=EVEN, memory_limit="5MB")
    train(Corpus.from_texts(["ab ab"]), 257).save(tmp_path / "m.json")
    with pytest.raises(BpeToolsError, match=r"lower_bound: .* use bpetools bound"):
        bpetools.compare(
            [tmp_path / "m.json"],
            tmp_path / "compared",
            parallel=tmp_path / "parallel",
            overrides={"evaluate.lower_bound": True},
        )
