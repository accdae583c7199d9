from collections import Counter
from pathlib import Path

import pytest

import bpetools
from bpetools import BpeToolsError, BpeToolsWarning, Corpus
from tests.samples import json_lines, write_study
from tests.study.test_running import run

pytestmark = pytest.mark.filterwarnings("ignore:the budget of")


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path)


@pytest.mark.parametrize(
    "mix", [{"shares": {"eng_Latn": 9, "hin_Deva": 1}}, {"temperature": 2, "by": "content"}]
)
@pytest.mark.parametrize("budget", ["30kB", "300kB"])
def test_the_sample_trains_the_studys_own_tokenizer(config, mix, budget):
    changes = {"mixes": {"one": mix}, "sweep.budget": budget, "sweep.seed": 3}
    changes |= {"sweep.algorithm": ["bpe", "parity"], "sweep.vocab_size": 700}
    table = bpetools.sample(config, out := config.parent / "mix.jsonl", overrides=changes)
    own = run(config, **changes).tokenizer("one-bpe-700")
    again = bpetools.train(Corpus.from_files(out), 700)
    assert (again, again.counts.tolist()) == (own, own.counts.tolist())
    sizes = Counter()
    for record in json_lines(out):
        sizes[record["source"]] += len(record["text"].encode())
    assert {row["source"]: row["bytes"] for row in table.to_pylist()} == sizes


def test_a_table_of_counts_gives_its_drawn_words(config):
    counts = Counter((config.parent / "prose.txt").read_text().split())
    (config.parent / "words.txt").write_text("".join(f"{w}\t{n}\n" for w, n in counts.items()))
    changes = {"sources.eng_Latn": {"path": "words.txt", "format": "counts"}, "sweep.budget": "9kB"}
    out = config.parent / "mix.jsonl"
    with pytest.warns(BpeToolsWarning, match="each of its documents is one word"):
        bpetools.sample(config, out, mix="uniform", overrides=changes)
    own = run(config, **changes).tokenizer("uniform-300")
    assert bpetools.train(Corpus.from_files(out), 300).counts.tolist() == own.counts.tolist()
    with pytest.raises(BpeToolsError, match="digits: each value has another sample"):
        bpetools.sample(
            config, out, mix="uniform", overrides=changes | {"sweep.digits": ["free", "single"]}
        )


def test_every_record_is_one_line_to_any_reader(tmp_path):
    (tmp_path / "odd.txt").write_text(text := "a\u2028b\x85c\x0cd", "utf-8")
    study = {"sources": {"odd": tmp_path / "odd.txt"}}
    bpetools.sample(study, out := tmp_path / "mix.jsonl", budget=2 * len(text.encode()))
    assert json_lines(out) == [{"text": text, "source": "odd"}] * 2
    assert len(out.read_text("utf-8").splitlines()) == 2


def test_the_command_repeats_itself_under_one_seed(config, cli):
    command = "sample", config, "--mix", "uniform", "--budget", "9kB", "--out"
    assert "33.33%" in cli(*command, "a.jsonl")[1]
    cli(*command, "b.jsonl", "--seed", 0)
    cli(*command, "c.jsonl", "--seed", 1)
    first, same, other = (Path(f"{name}.jsonl").read_bytes() for name in "abc")
    assert first == same != other
    assert "already exists" in cli(*command, "a.jsonl")[2]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("a.jsonl", {"mix": None}, "choose a mix with --mix: .* mostly_english, uniform"),
        ("a.jsonl", {"mix": "unifrom"}, 'did you mean "uniform"'),
        ("a.jsonl", {"budget": None}, "choose a budget"),
        ("a.jsonl", {"budget": 3}, "no whole document"),
        ("a.jsonl.gz", {}, "plain JSON Lines"),
        (
            "a.jsonl",
            {"overrides": {"sources.eng_Latn": {"path": "raw.txt", "errors": "keep"}}},
            "not UTF-8",
        ),
    ],
)
def test_a_sample_that_cannot_be_made_leaves_no_file(config, name, arguments, message):
    (config.parent / "raw.txt").write_bytes(b"caf\xe9\n")
    with pytest.raises(BpeToolsError, match=message):
        bpetools.sample(
            config, config.parent / name, **{"mix": "uniform", "budget": "9kB"} | arguments
        )
    assert not (config.parent / name).exists()


def test_a_source_whose_documents_are_all_too_long_is_named(config):
    whole = {"sources.eng_Latn": {"path": "prose.txt", "document": "file"}}
    with pytest.warns(BpeToolsWarning, match="eng_Latn: its share of the budget holds none"):
        bpetools.sample(
            config, config.parent / "a.jsonl", mix="uniform", budget=900, overrides=whole
        )
