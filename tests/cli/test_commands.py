import gzip
import io
import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

import bpetools
from bpetools import Corpus, Results, train
from bpetools.text import batch
from tests.samples import multilingual, write_study

LINES = multilingual(40)
TEXT = "\n".join(LINES) + "\n"


@pytest.fixture
def model(cli):
    Path("text.txt").write_text(TEXT, "utf-8")
    status, output, _ = cli(
        "train", "text.txt", "--vocab-size", "0.5k", "--special-token", "<s>", "--out", "model.json"
    )
    assert (status, output.split(",")[0]) == (0, "Wrote model.json: 500 tokens")
    return bpetools.load("model.json")


def test_train_equals_the_library(cli, model):
    corpus = Corpus.from_texts([TEXT], special_tokens=["<s>"])
    assert model == train(corpus, 500)
    assert cli("count", "text.txt", "--special-token", "<s>", "--out", "counts.parquet")[0] == 0
    for arguments, expected in [
        (["counts.parquet"], model),
        (["text.txt", "--special-token", "<s>", "--memory-limit", "9MB"], model),
        (["counts.parquet", "--min-count", 3], train(corpus.drop_rare(3), 500)),
        (
            ["text.txt", "--special-token", "<s>", "--algorithm", "superbpe"],
            train(corpus, 500, algorithm="superbpe"),
        ),
    ]:
        status, _, messages = cli("train", *arguments, "--vocab-size", 500, "--out", "model.json")
        assert (status, bpetools.load("model.json")) == (0, expected)
        assert ("rare words" in messages) == ("--min-count" in arguments)
    assert (
        "--min-count"
        in cli("train", "text.txt", "--num-merges", 9, "--memory-limit", "20kB", "--out", "m.json")[
            2
        ]
    )
    assert (
        "training stopped at"
        in cli("train", "text.txt", "--vocab-size", "1e5", "--out", "m.json")[2]
    )


def table_file(name, write):
    file = io.BytesIO()
    write(pa.table({"id": range(len(LINES) + 1), "text": [*LINES, None]}), file)
    return name, file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.txt", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("wide é.txt", TEXT.replace("\n", "\r").encode("utf-16")),
        (
            "a.jsonl.gz",
            gzip.compress("".join(json.dumps({"text": line}) + "\n" for line in LINES).encode()),
        ),
        ("a.txt.zst", zstandard.compress(TEXT.encode())),
        (
            "a.csv",
            (
                "My title\n\nID; Text \n"
                + "".join(f'{n};"{line}"\n' for n, line in enumerate(LINES))
            ).encode(),
        ),
        table_file("a.parquet", pq.write_table),
        table_file(
            "a.arrow", lambda table, file: pa.ipc.new_stream(file, table.schema).write_table(table)
        ),
        ("-", TEXT.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_as_people_have_them_give_the_same_model(cli, monkeypatch, name, content):
    Path(name).write_bytes(content)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    plain = ["--document", "line"] if ".txt" in name or name == "-" else []
    status, _, messages = cli("train", name, *plain, "--vocab-size", 400, "--out", "m.json")
    assert (status, bpetools.load("m.json")) == (0, train(Corpus.from_texts(LINES), 400))
    assert ("1 records with null" in messages) == name.endswith(("parquet", "arrow"))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (
            "a.txt",
            bytes.fromhex("6f6b0a6162ff63640a"),
            ["a.txt", "line 2", "byte offset 5", "encoding"],
        ),
        ("a.txt.gz", gzip.compress(TEXT.encode())[:-30], ["a.txt.gz", "truncated"]),
        ("a.jsonl", b'{"text": "a"}\n{"text": \n', ["a.jsonl", "line 2"]),
        ("a.csv", b"left,right\nsome words,more words\n", ["left", "right", "column"]),
        ("a\x1b[2J.txt", b"", ["a\\x1b[2J.txt: empty"]),
    ],
    ids=lambda value: "",
)
def test_bad_files_get_a_short_error(cli, name, content, words):
    Path(name).write_bytes(content)
    status, output, messages = cli("train", name, "--vocab-size", 300, "--out", "m.json")
    assert (status, output, Path("m.json").exists()) == (2, "", False)
    assert [word for word in words if word not in messages] == []


def test_encode_and_decode(cli, model, monkeypatch):
    ids = model.encode("a<s>\r\n", True).tolist()
    assert (
        cli("encode", "model.json", "--text", "a<s>\r\n", "--allow-special")[1]
        == " ".join(map(str, ids)) + "\n"
    )
    assert cli("decode", "model.json", *ids)[1] == cli("decode", "model.json", ids)[1] == "a<s>\r\n"
    monkeypatch.setattr(batch, "BATCH_BYTES", 500)
    for name in ("ids.npy", "ids.parquet", "ids.txt"):
        assert cli("encode", "model.json", "text.txt", "--out", name)[0] == 0
        assert cli("decode", "model.json", name)[1] == TEXT
    assert np.load("ids.npy").tolist() == model.encode(TEXT).tolist()
    assert (
        cli("encode", "model.json", "text.txt", "--document", "line", "--out", "ids.parquet")[0]
        == 0
    )
    assert pq.read_table("ids.parquet")["ids"].to_pylist() == [
        one.tolist() for one in model.encode_batch(LINES)
    ]
    assert cli("decode", "model.json", "ids.parquet", "--out", "back.txt")[0] == 0
    assert Path("back.txt").read_text("utf-8") + "\n" == TEXT
    dropped = cli("encode", "model.json", "--text", LINES[0], "--dropout", 0.5, "--seed", 3)[1]
    assert list(map(int, dropped.split())) == model.encode(LINES[0], dropout=0.5, seed=3).tolist()


def test_the_budget_view(cli, model):
    Path("other.txt").write_text("é", "utf-8")
    rows = [
        line.split()
        for line in cli("encode", "model.json", "text.txt", "other.txt", "--count")[1].split("\n")
    ]
    figures = len(model.encode(TEXT)), len(TEXT), len(TEXT.encode())
    assert rows[3][:4] == ["text.txt", *(f"{figure:,}" for figure in figures)]
    assert (rows[4], rows[5][:2]) == (
        ["other.txt", "2", "1", "2", "1.00"],
        ["total", f"{figures[0] + 2:,}"],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 2\n3 x", "line 2: expected token IDs"),
        ("1 -1", "outside"),
        ("9" * 30, "expected token IDs"),
    ],
)
def test_bad_ids(cli, model, content, message):
    Path("ids.txt").write_text(content)
    status, _, messages = cli("decode", "model.json", "ids.txt")
    assert status == 2
    assert message in messages


def test_a_pickle_is_never_loaded(cli, model):
    np.save("ids.npy", np.array([{}], object))
    assert "not a file of token IDs" in cli("decode", "model.json", "ids.npy")[2]


def test_out_never_replaces_the_users_own_files(cli, model):
    Path("notes.json").write_text("{}")
    for command in (
        ["train", "text.txt", "--num-merges", 1],
        ["count", "text.txt"],
        ["encode", "model.json", "text.txt"],
    ):
        assert "already exists" in cli(*command, "--out", "notes.json")[2]
        assert "also an input" in cli(*command, "--out", "text.txt")[2]
    assert (Path("notes.json").read_text(), Path("text.txt").read_text("utf-8")) == ("{}", TEXT)
    assert cli("train", "text.txt", "--num-merges", 1, "--out", "notes.json", "--force")[0] == 0


def test_trace(cli):
    arguments = [
        "trace",
        "--counts",
        "hug=3",
        "pug=2",
        "--alphabet",
        "chars",
        "--rounds",
        2,
        "--unseen",
        "bug",
    ]
    steps = json.loads(cli(*arguments, "--json")[1])["steps"]
    assert [(step["pair"], step["count"], step["replacements"]) for step in steps] == [
        ([117, 103], 5, 5),
        ([104, 256], 3, 3),
    ]
    output = cli(*arguments)[1]
    assert all(words in output for words in ("u + g: 5", "hug ×3", "unseen: b ug", "not meaning"))
    output = cli(
        "trace", "--text", "banana banana", "--pretokenizer", "none", "--min-frequency", 2
    )[1]
    assert all(
        words in output for words in ("97 + 110 = 256", "n + a", "stopped by itself after 4")
    )
    assert cli("trace")[0] == 2


def test_run_advise_compare_and_search(cli, tmp_path):
    write_study(tmp_path)
    status, output, _ = cli("run", "study.toml", "--dry-run", "--set", "sweep.digits=[free,single]")
    assert (status, Path("runs").exists()) == (0, False)
    assert all(words in output for words in ("uniform-single", "300, 700", "8 tokenizers"))
    status, output, _ = cli("run", "study.toml", "--no-report")
    row = Results("runs/study").table("fairness").to_pylist()[-1]
    assert status == 0
    assert all(
        words in output
        for words in (
            "uniform-700 needs the fewest tokens",
            f"{row['worst_premium_sources']:.2f}",
            "runs/study",
        )
    )
    output = cli("advise", "runs/study", "--width", 64, "--parameters", "1M", "--tied")[1]
    assert all(
        words in output
        for words in ("44,800", "Effective context", "within 1%", "frontier", "not model quality")
    )
    assert len(json.loads(cli("advise", "runs/study", "--json")[1])["sizes"]) == 4
    models = (
        "runs/study/tokenizers/uniform-700.json",
        "small=runs/study/tokenizers/uniform-300.json",
    )
    status, output, _ = cli(
        "compare",
        *models,
        "--parallel",
        "parallel",
        "--texts",
        "prose.txt",
        "--out",
        "both",
        "--no-report",
    )
    assert (status, Results("both").table("tokenizers")["tokenizer"].to_pylist()) == (
        0,
        ["uniform-700", "small"],
    )
    assert f"{row['total_tokens']:,}" in output
    assert "searched" in cli("search", "study.toml", "--vocab-size", 400, "--rounds", 2)[1]
    assert cli("run", "searched.toml", "--dry-run")[0] == 0


def test_init_writes_a_config_that_runs(cli):
    assert cli("init")[0] == 0
    assert "already exists" in cli("init")[2]
    assert cli("run", "study.toml", "--set", "sweep.vocab_size=2000", "--no-report")[0] == 0
    rows = Results("runs/study").table("inflation").to_pylist()
    premium = {(row["mix"], row["language"]): row["premium"] for row in rows}
    assert (
        1
        < premium["uniform", "hin_Deva"]
        < premium["mostly_english", "hin_Deva"]
        < premium["mostly_english", "mal_Mlym"]
    )


def test_data(cli, shared):
    assert "ntrex" in cli("data", "list")[1]
    assert 'did you mean "ntrex"' in cli("data", "get", "ntrx")[2]
    status, output, _ = cli("data", "get", "ntrex", "--from", shared / "data/parallel/ntrex")
    assert (status, "CC BY-SA" in output) == (0, True)
    assert (
        "122 languages, 1,997 lines"
        in cli("run", "starter", "--set", "evaluate.parallel=ntrex", "--dry-run")[1]
    )


@pytest.mark.parametrize("path", ["lang=en", "lang=en/a.txt", "lang=en/*.txt", "lang=*/*.txt"])
def test_a_folder_with_an_equals_sign_is_not_a_named_source(cli, path):
    for folder, text in (("lang=en", "hug hug"), ("en", "other other other")):
        Path(folder).mkdir()
        Path(folder, "a.txt").write_text(text)
    assert cli("train", path, "--num-merges", 1, "--out", "m.json")[0] == 0
    assert bpetools.load("m.json").token_text(256) == "hu"
