"""A real scheduler and real worker processes, on loopback."""

import contextlib
import importlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bpetools
from bpetools import BpeToolsError
from bpetools.study.execution import cluster
from bpetools.study.execution.runner import RunOptions
from bpetools.study.inputs import sources
from tests.samples import sentences, tables_of, write_study

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def dask(tmp_path):
    """Gives a scheduler's address, and a function that starts a worker in another folder."""
    (tmp_path / "elsewhere").mkdir()
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK]
            process = subprocess.Popen(
                command, cwd=tmp_path / "elsewhere", stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        record = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", 0, "--scheduler-file", record)
        wait_for(lambda: record.exists() and record.read_text().rstrip().endswith("}"))
        address = json.loads(record.read_text())["address"]

        def start_worker(*more):
            return start("worker", address, "--nthreads", 1, "--no-nanny", *more)

        start_worker.scheduler = scheduler
        yield address, start_worker


def test_a_cluster_gives_the_local_tables_even_if_a_worker_dies(dask, cli, tmp_path, monkeypatch):
    address, start_worker = dask
    workers = [start_worker(), start_worker()]
    write_study(tmp_path)
    pq.write_table(
        pa.table({"text": sentences("ell_Grek", 400, seed=9)}), "greek.parquet", row_group_size=50
    )
    command = ["run", "study.toml", "--set", "sources.ell_Grek=greek.parquet", "--no-report"]
    assert cli(*command, "--out", "local", "--work", "local-work")[0] == 0
    expected = tables_of(bpetools.Results("local"))
    monkeypatch.setattr(sources, "SHARD_BYTES", 4000)
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        overrides = {"sources.ell_Grek": "greek.parquet"}
        assert (
            tables_of(
                bpetools.run(
                    "study.toml",
                    "both",
                    overrides=overrides,
                    executor=client,
                    work="work",
                    report=False,
                )
            )
            == expected
        )
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert min(done.values()) > 10

    def finished():
        return len(list((tmp_path / "work-2/counts").glob("*.done")))

    def kill_midway():
        wait_for(lambda: finished() >= 5)
        workers[0].kill()
        killed_at.append(finished())

    killed_at, killer = [], threading.Thread(target=kill_midway)
    killer.start()
    assert cli(*command, "--out", "one", "--scheduler", address, "--work", "work-2")[0] == 0
    killer.join()
    assert killed_at[0] < 40  # of some sixty shards
    assert tables_of(bpetools.Results("one")) == expected


def test_plugins_reach_workers_and_so_do_their_edits(dask, cli, tmp_path, registry, monkeypatch):
    address, start_worker = dask
    start_worker()
    write_study(tmp_path)
    source = (Path(__file__).parents[1] / "plugins/ideas.py").read_text()
    settings = ["algorithm=thrifty", "pretokenizer=halves", "vocab_size=270"]
    command = ["run", "study.toml", "--no-report", "--set=evaluate.metrics=longest"]
    command += [f"--set=sweep.{one}" for one in settings]
    found = []
    for text in (source, source.replace("// 2", "// 3").replace(".max()", ".min()")):
        Path("ideas.py").write_text(text)
        for more in (["--scheduler", address, "--work", "theirs"], ["--work", "ours"]):
            assert cli(*command, "--plugin", "ideas.py", *more)[0] == 0
            found.append(tables_of(bpetools.Results("runs/study")))
    assert found[0] == found[1] != found[2] == found[3]
    Path("ideas.py").write_text(source.replace(".max()", ".no_such()"))
    status, _, messages = cli(*command, "--plugin", "ideas.py", "--scheduler", address)
    assert (status, 'the metric "longest"' in messages, "no_such" in messages) == (2, True, True)
    Path("site/my_package").mkdir(parents=True)
    Path("site/my_package/__init__.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path / "site")
    with pytest.warns(bpetools.BpeToolsWarning, match="is in both"):
        importlib.import_module("my_package")
    assert "a worker cannot load the" in cli(*command, "--scheduler", address)[2]
    shutil.copytree("site/my_package", "elsewhere/my_package")
    assert cli(*command, "--scheduler", address, "--work", "package")[0] == 0
    assert tables_of(bpetools.Results("runs/study")) == found[0]
    Path("site/my_package/__init__.py").write_text(source + "# edited\n")
    importlib.reload(sys.modules["my_package"])
    assert "another version of my_package" in cli(*command, "--scheduler", address)[2]
    del sys.modules["my_package"]


@pytest.mark.parametrize(
    ("preload", "message"),
    [
        ("from bpetools import version as v; v.__version__ = '0.0.1'", "has bpetools 0.0.1"),
        (
            "from distributed import versions as v; v._version_cached = lambda _: '2025.1.0'",
            "has Dask 2025.1.0",
        ),
    ],
)
def test_a_worker_with_another_version_is_refused(dask, cli, tmp_path, preload, message):
    address, start_worker = dask
    (tmp_path / "older.py").write_text(preload)
    start_worker("--preload", tmp_path / "older.py")
    status, _, messages = cli("run", write_study(tmp_path), "--scheduler", address)
    assert (status, message in messages) == (2, True)


def test_workers_fetch_a_remote_source_once_and_cut_it_alike(dask, web, tmp_path):
    address, start_worker = dask
    start_worker(), start_worker()
    config = write_study(tmp_path)
    web.files = {f"/{path.name}": path.read_bytes() for path in (tmp_path / "text").iterdir()}

    def tables(folder, out, **options):
        overrides = {
            "sources.eng_Latn": f"{folder}/eng_Latn.txt",
            "sources.rus_Cyrl": {"path": f"{folder}/rus_Cyrl.txt", "max_bytes": "20kB"},
            "sources.hin_Deva": {"path": "text/hin_Deva.txt", "max_bytes": "20kB"},
            "sweep": {"vocab_size": 300, "pretokenizer": ["gpt2", "cl100k"], "budget": "10kB"},
        }
        options |= {"overrides": overrides, "report": False, "work": tmp_path / f"work-{out}"}
        return tables_of(bpetools.run(config, tmp_path / out, **options))

    with distributed.Client(address, set_as_default=False) as client:
        assert tables(web.url, "remote", executor=client) == tables("text", "local")
    for path in ("/eng_Latn.txt", "/rus_Cyrl.txt"):
        assert 0 < web.bytes_served(path) <= len(web.files[path])


def test_a_scheduler_that_dies_gets_one_line(dask, tmp_path):
    address, start_worker = dask
    (tmp_path / "stall.py").write_text(
        "import pathlib, time\nfrom bpetools.study.inputs import source_counts\n"
        "source_counts.count_to_tally = "
        "lambda *_: (pathlib.Path('busy').touch(), time.sleep(600))\n"
    )
    start_worker("--preload", tmp_path / "stall.py")
    command = [sys.executable, "-m", "bpetools", "run", write_study(tmp_path), "--work", "work"]
    with subprocess.Popen(
        [*command, "--scheduler", address], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as client:
        try:
            wait_for((tmp_path / "elsewhere/busy").exists)
        finally:
            start_worker.scheduler.kill()
        messages = client.communicate()[1].splitlines()
    (line,) = (message for message in messages if not message.endswith("..."))  # not the stages
    assert (client.returncode, "lost" in line) == (2, True)


def test_an_unreachable_scheduler(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        status, _, messages = cli("run", write_study(tmp_path), "--scheduler", address)
    assert status == 2
    assert f"cannot reach a Dask scheduler at {address}" in messages


def test_any_executor_and_a_store_that_is_not_a_folder(tmp_path):
    config, small = write_study(tmp_path), {"mixes": None, "sweep.vocab_size": 300}
    local = bpetools.run(config, tmp_path / "local", overrides=small, report=False)
    with ThreadPoolExecutor(2) as pool:
        store = f"memory://{os.urandom(4).hex()}"
        remote = bpetools.run(
            config, tmp_path / "remote", overrides=small, report=False, executor=pool, work=store
        )
    assert tables_of(remote) == tables_of(local)


def test_a_worker_that_cannot_see_the_work_folder(tmp_path):
    with ThreadPoolExecutor(1) as pool, RunOptions(pool, tmp_path).open() as runner:
        os.remove(runner.context.cache.path(runner.context.marker))
        with pytest.raises(BpeToolsError, match="cannot see the work folder"):
            runner.map("Testing", lambda context, item: item, [1])


@pytest.mark.parametrize("items", [[], [1], [1, 2, 3, 4, 5]])
@pytest.mark.parametrize("threads", [1, 2, 8])
def test_work_beside_a_map_shares_its_threads(tmp_path, items, threads):
    def other(runner):
        return runner.map("Inner", lambda context, item: (context.threads, -item), [7])[0]

    with RunOptions(work=tmp_path, threads=threads).open() as runner:
        done, made = runner.map_beside(other, "Outer", lambda _, item: 2 * item, items)
    assert done == (threads // min(threads, len(items) + 1), -7)
    assert made == [2 * item for item in items]
