"""`sweep.exclude`."""

import pytest

import bpetools
from bpetools import BpeToolsError
from bpetools.study.config.load import load_study
from bpetools.study.config.plan import plan_runs
from tests.samples import write_study

GRID = {"vocab_size": ["2k", "4k"], "digits": ["single", "right3"], "reserve_numbers": [0, 3]}
INFEASIBLE = {"digits": "single", "reserve_numbers": 3}


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path)


def planned(config, exclude, **sweep):
    study = load_study(config, {"sweep": GRID | sweep | {"exclude": exclude}})
    return {run.name: run.sizes for run in plan_runs(study)}


def test_entries_leave_out_combinations_and_the_rest_keep_their_names(config):
    with pytest.raises(BpeToolsError, match="are cut before any merge"):
        planned(config, [])
    entries = [INFEASIBLE, {"mix": "mostly_english"}, {"digits": "right3", "vocab_size": "2k"}]
    assert planned(config, entries) == {
        "uniform-single-reserve_numbers=0": [2000, 4000],
        "uniform-right3-reserve_numbers=0": [4000],
        "uniform-right3-reserve_numbers=3": [4000],
    }
    assert len(planned(config, INFEASIBLE)) == 6  # one entry needs no list
    assert len(planned(config, [{"digits": "single", "reserve_numbers": [0, 3]}])) == 4


def test_a_setting_matches_only_the_algorithms_that_take_it(config):
    names = planned(config, [INFEASIBLE], algorithm=["bpe", "unigram"])
    assert "uniform-single-unigram" in names and len(names) == 10


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"digits": "left3"}, r"exclude\[1\]: it matches nothing with digits = 'left3'.*single"),
        ({"digts": "single"}, 'did you mean "digits"'),
        ({"vocab_size": "3k"}, "matches nothing with vocab_size"),
        ({"reserve_numbers": False}, "matches nothing with reserve_numbers"),
        ({"algorithm": "unigram", "reserve_numbers": 3}, "no tokenizer has all of these"),
        ({}, "it is empty"),
        ({"segmenter": "own"}, "leaves out every tokenizer"),
        ("single", r"sweep.exclude\[1\]: this must be a table"),
    ],
)
def test_a_slip_is_an_error(config, entry, message):
    with pytest.raises(BpeToolsError, match=message):
        planned(config, [INFEASIBLE, entry], algorithm=["bpe", "unigram"])


@pytest.mark.slow
def test_a_study_with_holes_runs_reports_and_runs_again_from_its_results(config):
    exclude = [
        {"budget": "10kB", "vocab_size": 700},
        {"mix": "uniform", "seed": 0, "vocab_size": 300},
    ]
    sweep = {"vocab_size": [300, 700], "budget": ["10kB", "20kB"], "seed": [0, 1]}
    overrides = {"sweep": sweep | {"exclude": exclude}}
    results = bpetools.run(config, config.parent / "out", overrides=overrides)
    assert len(results.table("tokenizers")) == 10
    assert len(results.table("budgets")) == 9  # one seed of `uniform` has only one budget left
    again = bpetools.run(results.folder / "config.toml", config.parent / "again", report=False)
    assert again.summary() == results.summary()
    assert len(
        bpetools.sample(
            results.folder / "config.toml",
            config.parent / "s.jsonl",
            mix="uniform",
            budget="10kB",
            seed=0,
        )
    )
