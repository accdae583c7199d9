"""A study fetches a remote source once. The server counts the bytes."""

import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import bpetools
from bpetools import BpeToolsError, Corpus
from bpetools.study.inputs import file_inputs, sources
from bpetools.text import batch
from bpetools.text.storage.web import HEAD_BYTES
from tests.samples import sentences, tables_of
from tests.study.test_max_bytes import documents_of, lines_of, records_of
from tests.text.test_tables import parquet
from tests.text.test_web import chunk_ranges

LINES = sentences("rus_Cyrl", 2000)
FILES = {
    "a.txt": lines_of(LINES),
    "b.jsonl.gz": gzip.compress(records_of(LINES) + b'{"text": null}\n'),
    "c.txt.gz": gzip.compress(lines_of(LINES) + b"\xff"),
    "d.parquet": parquet({"url": LINES[::-1], "text": LINES}, row_group_size=200),
}
FOOTER_BYTES = 1 << 16  # Arrow reads this much of the end of a Parquet file


@pytest.fixture(autouse=True)
def files(web, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "SHARD_BYTES", 30_000)
    monkeypatch.setattr(batch, "BATCH_BYTES", 10_000)
    web.etags = True
    for name, content in FILES.items():
        web.files[f"/{name}"] = content
        (tmp_path / name).write_bytes(content)


def run(path, work="work", sweep=None, settings=None, **options):
    config = {
        "sources": {"mine": {"path": path, "errors": "replace", **(settings or {})}},
        "mixes": {"all": {}, "sampled": {"budget": 9000}},
        "sweep": {"vocab_size": 300, "pretokenizer": ["gpt2", "cl100k"], **(sweep or {})},
        "evaluate": {"texts": {"lines": bpetools.documents(LINES[:20])}, "resamples": 10},
    }
    return bpetools.run(config, "out", report=False, force=True, work=work, **options)


def figures(results, folder):
    """The tables, without the folder that warnings name."""
    return json.dumps(tables_of(results), default=repr).replace(str(folder), "")


@pytest.mark.parametrize("server", ["usual", "no checksums", "no ranges"])
def test_patterns_budgets_and_guards_share_one_download(web, tmp_path, server):
    web.etags, web.ranges = server != "no checksums", server != "no ranges"
    local = run(list(FILES), "local-work")
    expected, previews = figures(local, tmp_path), local.manifest["inputs"][0]["read"]
    assert all(words in expected for words in ("overlap", "records skipped", "were replaced"))

    results = run([f"{web.url}/{name}" for name in FILES])
    assert figures(results, web.url) == expected
    for remote, preview in zip(results.manifest["inputs"][0]["read"], previews, strict=True):
        assert remote | {"file": None} == preview | {"file": None}
    sizes = {f"/{name}": len(content) for name, content in FILES.items()}
    if web.ranges:
        text_bytes = sum(map(len, chunk_ranges(FILES["d.parquet"], "text")))
        sizes["/d.parquet"] = 2 * HEAD_BYTES + FOOTER_BYTES + text_bytes
    assert {path: web.bytes_served(path) for path in sizes} == sizes

    web.served.clear()
    assert figures(run([f"{web.url}/{name}" for name in FILES]), web.url) == expected
    if web.etags:
        run([f"{web.url}/{name}" for name in FILES], sweep={"pretokenizer": "o200k"})
        assert not web.served
    else:  # the copies could be out of date by the next run, so they are not kept
        assert web.served and not os.path.exists("work/downloads")
        assert not any(path.is_dir() for path in (tmp_path / "work/evaluations").iterdir())


@pytest.mark.parametrize("work", ["work", "memory://"])
def test_workers_share_one_download(web, tmp_path, work):
    expected = tables_of(run("a.txt", "local-work"))
    with ThreadPoolExecutor(3) as pool:
        assert tables_of(run(f"{web.url}/a.txt", work + tmp_path.name, executor=pool)) == expected
    assert web.bytes_served("/a.txt") == len(FILES["a.txt"])


def test_a_cut_fetches_the_row_groups_before_it(web):
    max_bytes = len("".join(LINES[:500]).encode())
    for _ in range(2):
        run(f"{web.url}/d.parquet", settings={"max_bytes": max_bytes})
    head, opening, footer, *chunks = web.served["/d.parquet"]
    assert (len(head), len(opening), len(footer)) == (HEAD_BYTES, HEAD_BYTES, FOOTER_BYTES)
    assert chunks == chunk_ranges(FILES["d.parquet"], "text")[:3]


def test_a_cut_stops_a_download_within_a_few_blocks(web):
    run(f"{web.url}/a.txt", settings={"max_bytes": 25_000})
    assert 25_000 < web.bytes_served("/a.txt") <= 40_000 < len(FILES["a.txt"]) / 3


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("name", FILES)
def test_a_dropped_connection_is_an_error_and_finished_files_are_kept(web, tmp_path, name, ranges):
    web.ranges, web.files["/first.txt"] = ranges, b"Some text.\n"
    settings = {"errors": "replace"}
    (tmp_path / "first.txt").write_bytes(web.files["/first.txt"])
    web.drops_at[f"/{name}"] = len(FILES[name]) - 9
    urls = [f"{web.url}/first.txt", f"{web.url}/{name}"]
    with pytest.raises(BpeToolsError, match=f"^{urls[1]}: cannot read"):
        documents_of({"path": urls, **settings})
    assert len(os.listdir("work/downloads")) == 2  # the first file's copy and its entry
    web.drops_at.clear()
    expected = documents_of({"path": ["first.txt", name], **settings})
    assert documents_of({"path": urls, **settings}) == expected
    assert web.bytes_served("/first.txt") == len(web.files["/first.txt"])


@pytest.mark.parametrize("etags", [True, False])
@pytest.mark.parametrize("settings", [{}, {"max_bytes": 5000}])
def test_a_changed_file_is_fetched_again(web, tmp_path, etags, settings):
    web.etags = etags
    remote = {"path": f"{web.url}/a.txt", **settings}
    before = documents_of(remote)
    web.files["/a.txt"] = lines_of(LINES[::-1][1:])
    (tmp_path / "a.txt").write_bytes(web.files["/a.txt"])
    assert before != documents_of(remote) == documents_of({"path": "a.txt", **settings})


def test_a_damaged_copy_is_fetched_again(web, tmp_path):
    documents_of(f"{web.url}/a.txt")
    (copy,) = (tmp_path / "work/downloads").glob("*.txt")
    copy.write_bytes(copy.read_bytes()[:5000])
    assert documents_of(f"{web.url}/a.txt") == [FILES["a.txt"]]


def test_files_too_large_for_the_disk_are_streamed(web, monkeypatch):
    monkeypatch.setattr(file_inputs, "room_for_downloads", lambda cache: len(FILES["a.txt"]) - 1)
    assert tables_of(run(f"{web.url}/a.txt")) == tables_of(run("a.txt", "other"))
    assert not os.path.exists("work/downloads")


def test_remote_word_counts(web, tmp_path):
    Corpus.from_texts(LINES, pretokenizer="gpt2").save("saved.parquet")
    (tmp_path / "counts.csv").write_text("word,count\nмама,500\nрама,70\n", "utf-8")
    for name in ("counts.csv", "saved.parquet"):
        web.files[f"/{name}"] = (tmp_path / name).read_bytes()
        sweep = {"pretokenizer": "gpt2"}
        remote = tables_of(run(f"{web.url}/{name}", sweep=sweep))
        assert remote == tables_of(run(name, "other", sweep))
        with pytest.raises(BpeToolsError, match="max_bytes is for running text"):
            run(f"{web.url}/{name}", sweep=sweep, settings={"max_bytes": "1GB"})
    with pytest.raises(BpeToolsError, match=f"^{web.url}/saved.parquet: these words were counted"):
        run(f"{web.url}/saved.parquet")


def test_an_error_names_the_url_and_the_line(web):
    web.files["/bad.jsonl"] = records_of(LINES) + b"{\n"
    with pytest.raises(BpeToolsError, match=f"^{web.url}/bad.jsonl: line 2001"):
        run(f"{web.url}/bad.jsonl")
