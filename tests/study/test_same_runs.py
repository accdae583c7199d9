"""Runs that give the same tokenizers are trained once, said to be the same, and shown as one."""

import pytest

import bpetools
from bpetools.report import write_report
from bpetools.study.run import train
from tests.report.browsing import exported
from tests.report.held_back import config_of, write_text
from tests.samples import sentences

MIXES = {"even": {"shares": {"*": 1}}, "english": {"shares": {"eng_Latn": 9, "hin_Deva": 1}}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a study on two threads. Gives its results, and the names of the runs that it trained."""
    write_text(tmp_path)
    trained = []
    train_run = train.train_run

    def recording(run, *arguments):
        trained.append(run.name)
        return train_run(run, *arguments)

    monkeypatch.setattr(train, "train_run", recording)

    def run(mixes, sources=None, work="work", **sweep):
        config = config_of(tmp_path, "bpe") | {"mixes": mixes}
        config["sources"] |= sources or {}
        config["sweep"] |= sweep
        options = {"report": False, "work": tmp_path / work, "threads": 2}
        return bpetools.run(config, tmp_path / "out", **options), sorted(trained)

    return run


def recipes(results):
    return results.summary()["tokenizer"].to_pylist()


@pytest.mark.parametrize("algorithm", ["parity", "parity-window"])
@pytest.mark.parametrize("alphabet", ["bytes", "chars"])
def test_plain_parity_under_two_mixes_is_one_run(run, algorithm, alphabet, monkeypatch):
    results, trained = run(MIXES, algorithm=["bpe", algorithm], alphabet=alphabet, vocab_size=400)
    assert trained == ["english-bpe", "even-bpe", f"even-{algorithm}"]
    assert results.notes[-1] == (
        "Parity training ignores a mix's shares, so it ran once: "
        f"even-{algorithm} stands for english-{algorithm}."
    )
    assert recipes(results) == ["even-bpe-400", f"even-{algorithm}-400", "english-bpe-400"]
    assert list(results.view().tokenizers) == recipes(results)

    # Its name still gives the model, which is the one that its own mix trains.
    merges = results.tokenizer(f"english-{algorithm}-400").merges.tolist()
    monkeypatch.setattr("bpetools.study.run.count._ignores_shares", lambda *_: False)
    sweep = {"algorithm": ["bpe", algorithm], "alphabet": alphabet, "vocab_size": 400}
    results, trained = run(MIXES, work="afresh", **sweep)
    assert f"english-{algorithm}" in trained
    assert results.tokenizer(f"english-{algorithm}-400").merges.tolist() == merges


@pytest.mark.parametrize("name", ["hin_Deva_news", "numbers"])
def test_shares_matter_to_parity_if_it_pools_or_lacks_a_language(run, tmp_path, name):
    (tmp_path / "third.txt").write_text("\n".join(sentences("hin_Deva", 300, seed=7)), "utf-8")
    mixes = {"even": {"shares": {"*": 1}}, "skewed": {"shares": {name: 9, "*": 2}}}
    results, trained = run(mixes, {name: str(tmp_path / "third.txt")}, algorithm="parity")
    assert trained == ["even", "skewed"] and len(recipes(results)) == 4


def test_hybrid_parity_uses_the_shares(run):
    results, trained = run(MIXES, algorithm="parity-hybrid", transition=350, vocab_size=400)
    assert trained == ["english", "even"] and len(recipes(results)) == 2


def test_segmenters_share_one_training_and_stay_rivals(run):
    results, trained = run({"even": MIXES["even"]}, segmenter=["merges", "longest", "fewest"])
    assert trained == ["even-merges"] and len(recipes(results)) == 6


def test_mixes_with_the_same_shares_are_one_run(run):
    mixes = {"even": MIXES["even"], "halves": {"shares": {"eng_Latn": 0.5, "hin_Deva": 0.5}}}
    results, trained = run(mixes, budget=4000, seed=[0, 1], vocab_size=300)
    assert trained == ["even-seed=0", "even-seed=1"] and recipes(results) == ["even-300"]
    assert results.notes[-1].endswith("were trained once: even stands for halves.")


def test_a_setting_without_effect_makes_no_rival(run):
    results, _ = run({"even": MIXES["even"]}, max_token_length=[3, 100, 200], vocab_size=400)
    assert recipes(results) == ["even-max_token_length=3-400", "even-max_token_length=100-400"]
    assert results.notes == [
        "Changing max_token_length made no difference: "
        "even-max_token_length=100 stands for even-max_token_length=200."
    ]


@pytest.mark.slow
def test_the_report_has_one_row_unless_the_other_is_asked_for(run, tmp_path, monkeypatch):
    monkeypatch.setattr("bpetools.report.plots._FIGURES", {})
    results, _ = run(MIXES, algorithm="parity", vocab_size=400)
    write_report(results)
    assert [row["tokenizer"] for row in exported(results.folder, "summary")] == ["even-400"]
    write_report(results, show="english", out=tmp_path / "asked")
    assert list(exported(tmp_path / "asked", "premiums")[0])[2:] == ["english-400"]
