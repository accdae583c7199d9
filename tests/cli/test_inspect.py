"""The commands `inspect` and `convert`."""

import json

import pytest
import tokenizers

import bpetools
from bpetools.cli import main
from bpetools.cli.terminal import console
from tests.formats.peers import hf_ids, our_ids, trained


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    corpus = bpetools.Corpus.from_texts(
        ["hello hello"], pretokenizer="gpt2", special_tokens=["<s>"]
    )
    bpetools.train(corpus, num_merges=5, min_frequency=1).save("m.json")

    def run(*arguments, status=0):
        assert main(list(arguments)) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_tokens_stand_over_their_ids(run):
    lines = run("inspect", "m.json", "--text", "hello", "--text", " hello!").splitlines()
    assert lines[:4] == ['"hello"', "  m.json: 1 token", "    [hello]", "    259"]
    assert lines[5:9] == ['" hello!"', "  m.json: 2 tokens", "    [ hello] [!]", "    260      33"]


def test_a_long_text_wraps_between_tokens(run):
    lines = run("inspect", "m.json", "--text", " hello" * 90).strip().splitlines()[2:]
    assert max(map(len, lines)) <= console().width
    assert " ".join(lines[1::2]).split() == ["260"] * 90


def test_control_characters_and_markup_are_inert(run):
    out = run("inspect", "m.json", "--text", "\x1b[2J[bold]\u202eé\udcff")
    assert out.replace("\n", "").isprintable()
    assert r'"\u001b[2J[bold]\u202eé\xff"' in out
    assert r"[\xc3] [\xa9] [\xff]" in " ".join(out.split())


def test_several_tokenizers_as_json(run):
    peer = tokenizers.Tokenizer(tokenizers.models.WordPiece({"?": 0, "a": 1}, unk_token="?"))
    peer.save("w.json")
    ours, theirs = json.loads(run("inspect", "m.json", "w.json", "--text", "hello", "--json"))
    assert ours["texts"] == [{"text": "hello", "ids": [259], "tokens": ["hello"], "lossy": False}]
    assert theirs["texts"] == [{"text": "hello", "ids": [0], "tokens": ["?"], "lossy": True}]
    assert "audit" not in ours
    assert "w.json: 1 token, with unknown or dropped input" in run(
        "inspect", "w.json", "--text", "b"
    )
    assert "Latin" in run("inspect", "w.json")


def test_special_tokens_are_text_unless_allowed(run):
    for flags, ids in (([], [60, 115, 62]), (["--allow-special"], [261])):
        (report,) = json.loads(run("inspect", "m.json", "--text", "<s>", "--json", *flags))
        assert report["texts"][0]["ids"] == ids


def test_the_audit(run, tmp_path):
    assert "Partial characters 128 48.9%" in " ".join(run("inspect", "m.json").split())
    (tmp_path / "corpus.txt").write_text("hello" + " hello" * 5)
    (report,) = json.loads(run("inspect", "m.json", "--corpus", "corpus.txt", "--json"))
    assert report["audit"]["rare"] == [{"id": 259, "token": "hello"}]
    assert (report["audit"]["corpus_tokens"], len(report["audit"]["never"])) == (6, 259)
    assert "259 [hello]" in run("inspect", "m.json", "--corpus", "corpus.txt")
    assert "absent.txt" in run("inspect", "m.json", "--corpus", "absent.txt", status=2)


def test_gpt2_examples(run, shared):
    texts = [f"--text={text}" for text in ("strawberry", "hello", " hello", "1000", "1001")]
    (report,) = json.loads(run("inspect", str(shared / "data/tokenizers/gpt2"), *texts, "--json"))
    cuts = [["st", "raw", "berry"], ["hello"], [" hello"], ["1000"], ["1001"]]
    assert [cut["tokens"] for cut in report["texts"]] == cuts


def test_convert(run, tmp_path):
    trained("cl100k").save("a.json")
    run("convert", "a.json", "a.tiktoken", "--format", "tiktoken")
    (tmp_path / "a.tiktoken.json").unlink()
    assert "--pretokenizer" in run("convert", "a.tiktoken", "b.json", "--format", "hf", status=2)
    run("convert", "a.tiktoken", "b.json", "--format", "hf", "--pretokenizer", "cl100k")
    assert hf_ids("b.json") == our_ids(trained("cl100k"), allow_special=False)
    assert "hold no pattern" in run("convert", "a.json", "out", "--format", "gpt2", status=2)
