"""What the command line tells the user about their input and their figures."""

import json
import sys
from pathlib import Path

import pytest

from bpetools import Corpus, Results, load, train
from bpetools.cli import encode
from tests.formats.test_foreign import sentencepiece_file
from tests.samples import STUDY, sentences, write_study
from tests.text.test_parallel_layouts import json_lines, plus_rows


@pytest.fixture
def study(tmp_path):
    train(Corpus.from_texts(sentences("eng_Latn", 50)), 300).save(tmp_path / "model.json")
    return write_study(tmp_path)


def test_the_plan_and_the_manifest_show_files_columns_and_first_words(cli, study):
    Path("chat").mkdir()
    Path("chat/README.md").write_text("About")
    Path("chat/a.jsonl").write_text(json.dumps({"messages": [{"content": "How tall?"}]}))
    settings = [
        "--set",
        "sources.eng_Latn_chat=chat",
        "--set",
        "mixes={}",
        "--set",
        "sweep.vocab_size=260",
    ]
    output = cli("run", study, "--dry-run", *settings)[1]
    for words in ("chat/a.jsonl", "not read: chat/README.md", "'messages.content'", "How tall?"):
        assert words in output
    assert cli("run", study, "--no-report", *settings)[0] == 0
    entry = Results("runs/study").manifest["inputs"][3]
    file = str(Path("chat/a.jsonl").absolute())
    read = {
        "file": file,
        "format": "jsonl",
        "column": "messages.content",
        "first_words": "How tall?",
    }
    assert (entry["files"], entry["read"], len(entry["passed_over"])) == ([file], [read], 1)


def test_the_plan_finds_what_the_run_would(cli, study, monkeypatch):
    status, _, messages = cli(
        "run", study, "--dry-run", "--set", "sources.a={path='model.json', column='nope'}"
    )
    assert (status, 'unknown column "nope"' in messages) == (2, True)
    sentencepiece_file(Path("m.model"), vocab_size=60)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    status, _, messages = cli("run", study, "--dry-run", "--set", "evaluate.baselines.m=m.model")
    assert (status, "needs the package sentencepiece" in messages) == (2, True)


def test_the_reading_settings_as_flags_and_in_the_saved_config(cli, study):
    Path("all.jsonl").write_text(json_lines(plus_rows("eng_Latn") + plus_rows("deu_Latn")))
    flags = ["--language-column", "iso_639_3", "iso_15924", "--id-column", "id", "--no-report"]
    for out, articles, units in (("a", [], 2), ("b", ["--articles", "id"], 3)):
        assert (
            cli(
                "compare", "model.json", "--parallel", "all.jsonl", *flags, *articles, "--out", out
            )[0]
            == 0
        )
        assert cli("run", f"{out}/config.toml", "--out", f"{out}-again", "--no-report")[0] == 0
        table = Results(f"{out}-again").table("units")
        assert table.equals(Results(out).table("units"))
        assert (table["language"].to_pylist(), len(table["tokens"][0])) == (
            ["deu_Latn", "eng_Latn"],
            units,
        )
    Path("s.tsv").write_text("11\teng\tab ab\n12\teng\tab\n")
    for header in (["--no-header"], ["--header", "false"]):
        assert (
            cli("train", "s.tsv", *header, "--column", 3, "--num-merges", 1, "--out", "m.json")[0]
            == 0
        )
        assert (load("m.json").token_bytes(256), load("m.json").counts[0]) == (b"ab", 3)


def test_advice_says_how_texts_are_costed(cli, study):
    assert cli("run", study, "--no-report", "--set", "sweep.vocab_size=300")[0] == 0
    output = cli(
        "advise", "runs/study", "--texts", "hin_Deva", "--context-length", 131072, "--no-packed"
    )[1]
    assert "costed one by one" in output and "Texts weigh by their sizes" in output
    notes = json.loads(cli("advise", "runs/study", "--json")[1])["notes"]
    assert len(notes) == 1  # packed documents fill the context


def test_superbpe_within_a_memory_limit(cli, study):
    command = ["train", "text", "--algorithm", "superbpe", "--vocab-size", 600]
    assert (
        cli(*command, "--out", "a.json")[0]
        == cli(*command, "--memory-limit", "2GB", "--out", "b.json")[0]
        == 0
    )
    assert load("a.json") == load("b.json")


def test_targets(cli, study):
    for text in ("ab", "a"):
        assert cli("encode", "model.json", "--text", text, "--out", "ids.txt")[0] == 0
    assert Path("ids.txt").read_text() == "97\n"
    assert "already exists" in cli("encode", "model.json", "--text", "a", "--out", "prose.txt")[2]
    assert "is a folder" in cli("train", "prose.txt", "--vocab-size", 260, "--out", "new/")[2]
    assert cli("convert", "model.json", "new/", "--format", "hf")[0] == 0
    assert Path("new/tokenizer.json").is_file()


@pytest.mark.parametrize("part", ["a", '"a"', " 'a' "])
def test_a_key_with_thousands_of_parts_is_refused_unparsed(cli, monkeypatch, part):
    monkeypatch.setattr("bpetools.study.config.load.tomllib", None)
    Path("deep.toml").write_text(setting := ".".join([part] * 20_000) + " = 1")
    assert "limit of 20" in cli("run", "deep.toml")[2]
    assert "limit of 20" in cli("run", "starter", "--set", setting)[2]


def test_nothing_that_the_user_names_reaches_the_terminal_raw(cli, study, capfd):
    with pytest.raises(SystemExit):
        cli("run", study, "--\x1b[2J")
    assert "--\\x1b[2J" in capfd.readouterr().err
    study.write_text(STUDY.replace("uniform =", '"up\\nWarning: forged" ='))
    for arguments in (["--dry-run"], ["--no-report"], ["--set", "sources.a=no\nWarning: such"]):
        _, output, messages = cli("run", study, *arguments)
        assert "\nWarning" not in output + messages and "Warning" in output + messages


def test_advice_on_memory_names_only_the_commands_own_flags(cli, monkeypatch):
    monkeypatch.setattr(encode, "run", lambda args: bytearray(1 << 60))
    assert cli("encode", "model.json")[2] == "error: out of memory; use less text\n"
