import pytest

from bpetools import Corpus, load, train
from bpetools.training.algorithms import Algorithm
from tests.samples import sentences, write_study

NAMES = ["eng_Latn", "hin_Deva"]
OPTIONS = {
    "picky": {"threshold": 0.7},
    "scaffold": {"whole_characters": True},
    "unigram": {"max_token_length": 6},
    "convex": {"max_token_length": 6},
    "convex-parity": {},
    "wordpiece": {"min_frequency": 3},
    "bpe": {"tie_break": "lexicographic", "max_token_length": 4, "min_frequency": 3},
    "parity": {},
    "parity-hybrid": {"transition": 0.8},
    "parity-window": {"window": 6, "alpha": 0.7},
    "superbpe": {"transition": 300},
}


@pytest.mark.parametrize("name", Algorithm.built_in())
def test_every_algorithm_and_option_is_a_flag(cli, tmp_path, name):
    write_study(tmp_path)
    options = dict(OPTIONS[name])
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    if "parity" in name:
        options["development"] = {one: sentences(one, 60, seed=1) for one in NAMES}
        flags += ["--development", "parallel"]
    files = "text/eng_Latn.txt", "hin_Deva=text/hin_Deva.txt"
    status, output, _ = cli(
        "train", *files, "--vocab-size=600", "--out=m.json", "--algorithm", name, *flags
    )
    corpus = Corpus.mix({one: Corpus.from_files(f"text/{one}.txt") for one in NAMES})
    assert (status, load("m.json")) == (0, train(corpus, 600, algorithm=name, **options))
    assert ("hin_Deva chose" in output) == name.startswith("parity")


def test_the_help_and_the_slips(cli, capfd):
    with pytest.raises(SystemExit):
        cli("train", "--help")
    shown = " ".join(capfd.readouterr().out.split())
    assert "--alpha VALUE for parity-window: a language that" in shown.replace("- ", "-")
    command = "train", "missing.txt", "--vocab-size=400", "--out=m.json"
    for more, message in {
        "--algorithm=parity": "give --development",
        "--window=9": '"bpe" takes no window',
        "--development=x": '"bpe" takes no development',
        "--tie-break=first": "unknown tie_break",
    }.items():
        assert message in cli(*command, more)[2]
