"""What holds when things go wrong, tested on real processes."""

import contextlib
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

import bpetools
from bpetools import Corpus, Results, interrupt, train
from bpetools.formats import native
from tests.samples import STUDY, multilingual, tables_of, write_study

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "bpetools"]
RUN = ["run", "study.toml", "--no-report", "--work", "work", "--set", "sweep.digits=[free,single]"]


def start(*arguments, limit=None, command=COMMAND, **settings):
    def restrict():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if limit:
            resource.setrlimit(limit[0], (limit[1], limit[1]))

    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | settings
    return subprocess.Popen([*command, *map(str, arguments)], preexec_fn=restrict, **settings)


PAUSING = """
import ctypes, importlib, sys, time
from bpetools.__main__ import main

def wait(*arguments):
    print("paused", flush=True)
    while True:
        time.sleep(0.01)

owner, *path, name = importlib.import_module(sys.argv.pop(1)), *sys.argv.pop(1).split(".")
callback = ctypes.CFUNCTYPE(None)(wait)  # which swallows exceptions, as LLVM's callbacks do
setattr(getattr(owner, *path) if path else owner, name, lambda *_, **__: callback())
sys.exit(main())
"""


def paused(module, function, *arguments, **settings):
    """A command that has come as far as a call of some function, and waits there."""
    command = [sys.executable, "-c", PAUSING, module, function]
    process = start(*arguments, command=command, **settings)
    assert process.stdout.readline() == "paused\n", process.stderr.read()
    return process


def finish(*arguments, **settings):
    process = start(*arguments, **settings)
    output, messages = process.communicate()
    return process.returncode, output, messages


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    config = write_study(tmp_path_factory.mktemp("clean"))
    return tables_of(
        bpetools.run(
            config,
            config.parent / "out",
            overrides={"sweep.digits": ["free", "single"]},
            report=False,
        )
    )


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_study(tmp_path)


def stamps(pattern):
    return {
        path: path.stat().st_mtime_ns for path in Path("work").glob(pattern) if path.name[0] != "."
    }


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_run_that_is_stopped_midway_resumes(study, cli, expected, blow, status):
    process = paused("bpetools.metrics.core.scoring", "Scorer.score", *RUN, "--threads", 1)
    assert stamps("tokenizers/*")
    process.send_signal(blow)
    _, messages = process.communicate()
    assert (process.returncode, "Traceback" in messages) == (status, False)
    assert "no manifest.json" in cli("advise", "runs/study")[2]
    finished = stamps("tokenizers/*") | stamps("counts/*")
    assert cli(*RUN)[0] == 0
    assert finished.items() < (stamps("tokenizers/*") | stamps("counts/*")).items()
    assert tables_of(Results("runs/study")) == expected


def test_a_full_disk_loses_nothing(study, cli, expected):
    assert cli(*RUN)[0] == 0
    status, _, messages = finish(*RUN, "--set", "title=New", limit=(resource.RLIMIT_FSIZE, 6000))
    assert (status, "cannot write" in messages, "Traceback" in messages) == (2, True, False)
    assert tables_of(Results("runs/study")) == expected
    assert not list(Path().rglob("*.partial"))


def test_two_runs_on_one_folder(study, expected):
    processes = [start(*RUN), start(*RUN)]
    assert ["uniform-single-700" in process.communicate()[0] for process in processes] == [True] * 2
    assert tables_of(Results("runs/study")) == expected


def test_out_is_never_another_studys_or_the_users_own(study, cli):
    small = ["--no-report", "--set", "sweep.vocab_size=260"]
    assert cli("run", "study.toml", "--out", "out", *small)[0] == 0
    Path("other.toml").write_text(STUDY.replace("0.9", "0.8"))
    before = tables_of(Results("out"))
    assert "another study" in cli("run", "other.toml", "--out", "out", *small)[2]
    assert "not results of bpetools" in cli("run", "other.toml", "--out", "text", *small)[2]
    assert "this is a file" in cli("run", "other.toml", "--out", "prose.txt", *small)[2]
    assert (tables_of(Results("out")), len(os.listdir("text"))) == (before, 4)
    Path("out/tokenizers/mine.json").write_text("mine")
    assert cli("run", "other.toml", "--out", "out", "--force", *small)[0] == 0
    assert Path("out/tokenizers/mine.json").read_text() == "mine"


def test_no_name_escapes_the_folder(study, cli):
    study.write_text(
        STUDY.replace("uniform =", '"../../../\\u001b[2Jup" =').replace(
            "mostly_english =", '"/abs" ='
        )
    )
    status, output, _ = cli(*RUN[:5], "--out", "a/b/out")
    assert (status, "\x1b" in output) == (0, False)
    assert {path.parent.as_posix() for path in Path().rglob("*00*.json")} == {"a/b/out/tokenizers"}
    manifest = json.loads(Path("a/b/out/manifest.json").read_text())
    Path("a/b/out/manifest.json").write_text(
        json.dumps(manifest | {"files": ["../../../prose.txt"]})
    )
    assert (cli(*RUN[:5], "--out", "a/b/out")[0], Path("prose.txt").exists()) == (0, True)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(Corpus.from_texts(multilingual(20)), 300).save("model.json")
    return json.loads(Path("model.json").read_text())


def test_a_closed_pipe_ends_quietly(model):
    Path("big.txt").write_text("\n".join(multilingual(2000)), "utf-8")
    for arguments, stages in [
        (["encode", "model.json", "big.txt"], []),
        (["trace", "big.txt", "--rounds", 150], ["Counting bytes...\n"]),
    ]:
        process = start(*arguments)
        process.stdout.read(10)
        process.stdout.close()
        messages = [line for line in process.stderr if not line.startswith("Compiling kernels")]
        assert (messages, process.wait()) == (stages, 0)


@pytest.mark.parametrize(
    ("module", "function"),
    [("bpetools.cli", "_parse"), ("bpetools.kernels.cache", "KernelCache.load_overload")],
)
def test_ctrl_c_is_never_swallowed(model, module, function):
    process = paused(module, function, *DECODE)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("interrupted\n", 130)


def test_ctrl_c_in_a_program_waits_until_a_kernel_has_loaded():
    usual, steps = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        with pytest.raises(KeyboardInterrupt), interrupt.deferred():
            signal.raise_signal(signal.SIGINT)
            steps.append("loaded")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert steps == ["loaded"]


@pytest.mark.parametrize(
    ("module", "function", "command"),
    [
        (
            "bpetools.corpus.disk_counts",
            "add_tallies",
            "count a.txt --memory-limit 1GB --out c.parquet",
        ),
        ("bpetools.tokenizer.id_files", "write_lines", "encode model.json a.txt --out ids.txt"),
    ],
)
def test_a_stopped_command_leaves_nothing_behind(model, module, function, command):
    Path("a.txt").write_text("some words")
    Path("tmp").mkdir()
    arguments = [*command.split(), *["--work", "work"] * command.startswith("count")]
    env = os.environ | {"TMPDIR": str(Path("tmp").absolute())}

    def left():
        return {path for path in Path().rglob("*.partial") if "clients" not in path.parts}

    living, killed = (paused(module, function, *arguments, env=env) for _ in range(2))
    killed.kill()
    killed.communicate()
    assert len(left()) == 2
    assert (finish(*arguments, env=env)[0], len(left())) == (0, 1)
    living.send_signal(signal.SIGINT)
    living.communicate()
    assert (left(), os.listdir("tmp")) == (set(), [])


def test_limits_refuse_under_a_memory_cap(model):
    doubling = [[97, 97]] + [[256 + n, 256 + n] for n in range(39)]
    Path("terabyte.json").write_text(json.dumps(model | {"merges": doubling, "counts": None}))
    Path("newer.json").write_text(json.dumps(model | {"version": native.VERSION + 1}))
    Path("hang.json").write_text(
        json.dumps(model | {"pretokenizer": model["pretokenizer"] | {"patterns": [r"(a|aa)+\1$"]}})
    )
    Path("deep.jsonl").write_text('{"text": ' + "[" * 10**6)
    with open("huge.json", "wb") as file:
        file.truncate(1 << 33)
    with open("line.txt.zst", "wb") as file:
        file.write(zstandard.compress(b"a" * (1 << 26)) * 128)
    Path("dna.txt").write_bytes(b"ACGT" * 15_000_000)
    many = list(range(300, 9000))
    Path("grid.toml").write_text(
        f'sources.a = "model.json"\n[sweep]\nvocab_size = {many}\nmin_frequency = {many}'
    )
    training = ["--vocab-size", 300, "--out", "m.json"]
    for arguments, words in [
        (["encode", "terabyte.json", "--text", "a"], "longer than the limit"),
        (["encode", "newer.json", "--text", "a"], "upgrade bpetools"),
        (["encode", "huge.json", "--text", "a"], "limit"),
        (["encode", "hang.json", "--text", "a" * 99 + "!"], "takes too long"),
        (["encode", "model.json", "dna.txt", "--count"], "one piece of 60,000,000 bytes"),
        (["train", "deep.jsonl", *training], "limit"),
        (["train", "line.txt.zst", *training], "limit"),
        (
            ["train", "model.json", "--format", "text", "--vocab-size", "1e12", "--out", "m.json"],
            "limit",
        ),
        (["run", "grid.toml"], "limit"),
    ]:
        status, _, messages = finish(*arguments, limit=(resource.RLIMIT_DATA, 2 << 30))
        assert (status, words in messages, "out of memory" in messages) == (2, True, False), (
            messages
        )


DECODE = ["decode", "model.json", "104", "105"]


def test_a_damaged_kernel_cache_is_rebuilt_and_an_unwritable_one_is_done_without(model):
    home = {"env": os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}}
    first = finish(*DECODE, **home)
    assert (first[:2], "Compiling" in first[2]) == ((0, "hi"), True)
    assert finish(*DECODE, **home) == (0, "hi", "")
    for number, path in enumerate(Path("cache").glob("bpetools/kernels/*/*")):
        data = path.read_bytes()
        path.write_bytes(data[:99] if number % 2 else data[:-999] + bytes(999))
    assert finish(*DECODE, **home) == first
    assert finish(*DECODE, **home) == (0, "hi", "")
    assert finish(*DECODE, env=os.environ | {"XDG_CACHE_HOME": "model.json"}) == first


def test_a_changed_callee_is_never_served_stale(model):
    shutil.copytree(
        Path(bpetools.__file__).parent, "bpetools", ignore=shutil.ignore_patterns("__pycache__")
    )
    home = {"env": os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}}
    assert finish(*DECODE, **home)[1] == "hi"
    with open("bpetools/kernels/machine.py", "a") as source:  # it holds no kernel, only callees
        source.write("# changed\n")
    assert "Compiling" in finish(*DECODE, **home)[2]


def test_a_study_runs_without_a_cache_folder(study, cli, expected, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "prose.txt")
    assert cli(*RUN[:3], *RUN[5:])[0] == 0
    assert tables_of(Results("runs/study")) == expected


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bpetools", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.split("\n")}
    assert "bpetools.cli" in imported
    assert not imported & {"numba", "pyarrow", "numpy", "rich"}
    assert finish("--version")[1] == f"bpetools {bpetools.__version__}\n"


def test_a_terminal_gets_progress_bars(study):
    ours, theirs = pty.openpty()
    process, drawn = start(*RUN[:5], stderr=theirs, env=os.environ | {"TERM": "xterm"}), b""
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(1 << 16):
            drawn += more
    assert (process.wait(), b"Training and scoring" in drawn) == (0, True)
