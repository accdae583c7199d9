import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bpetools import Corpus, lower_bound, train
from tests.samples import sentences

LINES = sentences("eng_Latn", 40)


@pytest.fixture
def text(cli):
    Path("a.txt").write_text("\n".join(LINES), "utf-8")


def test_the_bound_and_each_gap(cli, text):
    corpus = Corpus.from_files("a.txt", pretokenizer="gpt2")
    models = {"same.json": train(corpus, 300, algorithm="unigram"), "big.json": train(corpus, 330)}
    for path, model in models.items():
        model.save(path)
    command = "bound", "a.txt", "--vocab-size=300", "--model", *models
    status, output, _ = cli(*command)
    bound = lower_bound(corpus, 300)
    assert status == 0 and f"in fewer than {bound.tokens:,.0f} tokens" in output
    assert "split by gpt2" in output and "Fewer tokens is not a better model" in output
    assert f"{bound.gap(models['same.json']):.2%}" in output

    convex, bpe, _, big = json.loads(cli(*command, "--json")[1])["tokenizers"]
    assert 0 <= convex["gap"] < bpe["gap"] == bound.gap(train(corpus, 300))
    assert (big["vocab_size"], big["gap"]) == (
        330,
        lower_bound(corpus, 330).gap(models["big.json"]),
    )


def test_a_model_that_splits_otherwise_is_refused_before_the_text_is_read(cli):
    for pattern in ("gpt2", "o200k"):
        train(Corpus.from_texts(LINES, pretokenizer=pattern), 270).save(f"{pattern}.json")
    command = "bound", "missing.txt", "--vocab-size=270", "--model"
    for rest in (["gpt2.json", "o200k.json"], ["o200k.json", "--pretokenizer=gpt2"]):
        status, _, message = cli(*command, *rest)
        assert status == 2 and "o200k.json: the bound holds only" in message and "gpt2" in message


def test_the_memory_limit_covers_the_solver_and_all_the_sources(cli, text):
    assert (
        "within the memory limit"
        in cli("bound", "a.txt", "--vocab-size=300", "--memory-limit=1MB")[2]
    )
    draw = random.Random(0)
    for name in "xy":
        words = ("".join(draw.choices("abcdefgh", k=40)) for _ in range(2000))
        Path(f"{name}.txt").write_text(" ".join(words))
    flags = "--vocab-size=300", "--memory-limit=3MB", "--out=m.json"
    assert cli("train", "x=x.txt", *flags)[0] == 0
    assert "the sources together" in cli("train", "x=x.txt", "y=y.txt", *flags)[2]


@pytest.mark.slow
def test_ctrl_c_ends_a_solve(tmp_path):
    draw = random.Random(0)
    words = ("".join(draw.choices("abcdefgh", k=12)) for _ in range(200_000))
    (tmp_path / "a.txt").write_text(" ".join(words))
    script = """
import sys
from bpetools import cli
from bpetools.training.convex.relaxation import Relaxation
take_steps = Relaxation.take_steps
def announced(self):
    print("solving", flush=True)
    return take_steps(self)
Relaxation.take_steps = announced
sys.argv[1:] = ["bound", "a.txt", "--vocab-size=4000"]
sys.exit(cli.main())
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **pipes,
    )
    assert process.stdout.readline() == "solving\n"
    process.send_signal(signal.SIGINT)
    output, messages = process.communicate()
    assert messages.endswith("interrupted\n") and process.returncode == 130
    assert "No vocabulary" not in output
