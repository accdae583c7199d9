"""A source's `max_bytes`: the study is that of a file with just those documents."""

import gzip
import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import bpetools
from bpetools import BpeToolsError, Corpus
from bpetools.study.config.load import load_study
from bpetools.study.execution.runner import RunOptions
from bpetools.study.inputs import sources
from bpetools.study.inputs.open_sources import open_sources
from bpetools.text import batch, packaged
from bpetools.text.readers.read import whole_documents
from tests.samples import json_lines, sentences, tables_of
from tests.text.test_tables import arrow, parquet
from tests.text.test_text_limit import naive_start
from tests.work import record_work

LINES = sentences("rus_Cyrl", 900)
MAX_BYTES = 45_000  # in the second of three files
CONLLU_WORD = "1\tx" + "\t_" * 8


def lines_of(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def records_of(lines):
    return lines_of(json.dumps({"text": line}) for line in lines)


FORMATS = {  # the ending, the settings, and how to write lines
    "plain": ("txt", {}, lines_of),
    "plain, compressed": ("txt.gz", {}, lambda lines: gzip.compress(lines_of(lines))),
    "lines": ("txt", {"document": "line"}, lines_of),
    "paragraphs": ("txt", {"document": "paragraph"}, lambda lines: "\n\n".join(lines).encode()),
    "UTF-16, CRLF": (
        "txt",
        {"document": "line"},
        lambda lines: "\r\n".join(lines).encode("utf-16"),
    ),
    "jsonl": ("jsonl.gz", {}, lambda lines: gzip.compress(records_of(lines))),
    "json": ("json", {}, lambda lines: json.dumps(lines).encode()),
    "csv": ("csv", {}, lambda lines: lines_of(["id,text", *(f"a,{line}" for line in lines)])),
    "conllu": (
        "conllu",
        {},
        lambda lines: lines_of(f"# text = {line}\n{CONLLU_WORD}\n" for line in lines),
    ),
    "parquet": ("parquet", {}, lambda lines: parquet({"text": lines}, row_group_size=70)),
    "arrow": ("arrow", {}, lambda lines: arrow({"text": lines})),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config_of(source):
    """The source is counted, sampled, surveyed and evaluated on."""
    return {
        "sources": {"mine": source},
        "mixes": {"all": {}, "sampled": {"budget": 9000}},
        "sweep": {"vocab_size": 300},
        "evaluate": {"texts": {"same": source}, "resamples": 10},
    }


def run(source, **options):
    return bpetools.run(config_of(source), "out", report=False, force=True, work="work", **options)


def documents_of(source):
    """What a study reads of a source, which is quicker to get than the study."""
    study = load_study(config_of(source))
    with RunOptions(work="work", threads=1).open() as runner:
        files = open_sources(runner, study.config.sources, {})["mine"].files
        return [document for file in files for document in whole_documents(file.read(), "a")]


def entry_of(results):
    return results.manifest["inputs"][0]


def start_of(lines, max_bytes, line_end=""):
    return lines[: len(naive_start([(line + line_end).encode() for line in lines], max_bytes))]


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return str(folder)


@pytest.mark.parametrize("place", ["local", "remote"])
@pytest.mark.parametrize("format", FORMATS)
def test_a_cut_source_is_a_source_with_just_those_documents(
    format, place, web, tmp_path, monkeypatch
):
    monkeypatch.setattr(batch, "BATCH_BYTES", 5000)
    monkeypatch.setattr(sources, "SHARD_BYTES", 8000)
    ending, settings, encode = FORMATS[format]
    kept = start_of(LINES, MAX_BYTES, "\n" if format.startswith("plain") else "")
    assert 300 < len(kept) < 850
    names = [f"{stem}.{ending}" for stem in "abc"]
    files = dict(zip(names, [encode(LINES[:300]), encode(LINES[300:]), b"\0\xff" * 9], strict=True))
    folder = write(tmp_path / "all", files)
    if place == "remote":
        folder = web.url
        web.files = {f"/{name}": content for name, content in files.items()}
    paths = [f"{folder}/{name}" for name in names]
    just_those = write(tmp_path / "few", {names[0]: files[names[0]], names[1]: encode(kept[300:])})
    short = {"path": just_those, **settings}
    cut = {"path": paths, "max_bytes": "45kB", **settings}
    assert documents_of(cut) == documents_of(short)
    if format in ("plain", "parquet"):  # one document, and many
        expected = tables_of(run(short))
        results = run(cut)
        assert tables_of(results) == expected
        entry = entry_of(results)
        assert (entry["cut"], entry["max_bytes"]) == (True, MAX_BYTES)
        assert entry["files"] == list(entry["sha256"]) == paths[:2]
    assert web.bytes_served(f"/{names[2]}") == 0


def test_threads_workers_and_data_in_memory_give_the_same(tmp_path):
    folder = write(tmp_path, {"all.jsonl": records_of(LINES)})
    expected = tables_of(run(bpetools.documents(start_of(LINES, MAX_BYTES))))
    with ThreadPoolExecutor(3) as pool:
        for path in (f"{folder}/all.jsonl", pa.table({"text": LINES})):
            for number, options in enumerate([{"threads": 1}, {"threads": 3}, {"executor": pool}]):
                config = config_of({"path": path, "max_bytes": MAX_BYTES})
                work = tmp_path / f"work-{type(path).__name__}-{number}"
                results = bpetools.run(
                    config, "out", report=False, force=True, work=work, **options
                )
                assert tables_of(results) == expected


@pytest.mark.parametrize("place", ["local", "remote"])
def test_the_cache_tells_every_cut_apart(place, web, tmp_path):
    web.files["/a.jsonl"], web.etags = records_of(LINES), True
    write(tmp_path, {"a.jsonl": records_of(LINES)})
    path = "a.jsonl" if place == "local" else f"{web.url}/a.jsonl"
    for max_bytes in (20_000, None, 30_000, 10**9, 20_000, None):
        limit = {"max_bytes": max_bytes} if max_bytes else {}
        entry = entry_of(run({"path": path, **limit}))
        text = "".join(start_of(LINES, max_bytes or 10**9)).encode()
        assert (entry["bytes"], entry["cut"]) == (len(text), max_bytes in (20_000, 30_000))
        if entry["cut"]:
            assert list(entry["sha256"].values()) == [hashlib.sha256(text).hexdigest()]


def test_what_follows_the_cut_is_no_part_of_the_key(tmp_path, monkeypatch):
    source = {"path": "a.jsonl", "max_bytes": 20_000}
    write(tmp_path, {"a.jsonl": records_of(LINES)})
    expected = tables_of(run(source))
    done = record_work(monkeypatch, "load_mix")
    write(tmp_path, {"a.jsonl": records_of(LINES[:800])})
    assert (tables_of(run(source)), done) == (expected, [])
    write(tmp_path, {"a.jsonl": records_of([LINES[0] + LINES[1], *LINES[2:]])})  # the same bytes
    run(source)
    assert "count_to_tally" in done


def test_a_file_that_is_set_to_be_one_document_is_taken_whole_or_not_at_all(tmp_path):
    folder = write(tmp_path / "code", {"a.txt": lines_of(LINES[:50]), "b.txt": lines_of(LINES)})
    entry = entry_of(run({"path": folder, "document": "file", "max_bytes": MAX_BYTES}))
    assert (entry["bytes"], entry["cut"]) == (len(lines_of(LINES[:50])), True)
    assert entry["files"] == [f"{folder}/a.txt"]


def test_a_cut_at_the_end_of_a_file_opens_no_further_file(tmp_path):
    first = lines_of(LINES[:300])
    folder = write(tmp_path / "text", {"a.txt": first, "b.parquet": b"damaged"})
    source = {"path": folder, "max_bytes": len(first)}
    assert entry_of(run(source))["files"] == [f"{folder}/a.txt"]
    with pytest.raises(BpeToolsError, match=r"b\.parquet: cannot read"):
        run(source | {"max_bytes": len(first) + 1})


@pytest.mark.parametrize("document", ["record", "line"])
def test_skipped_records_are_counted_up_to_the_block_with_the_cut(document, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_BYTES", 5000)
    write(tmp_path, {"a.jsonl": records_of([None, *LINES, None])})
    with pytest.warns(bpetools.BpeToolsWarning, match=": 1 records with null"):
        documents_of({"path": "a.jsonl", "document": document, "max_bytes": 20_000})


def test_packaged_text_is_cut_too():
    modules = naive_start(packaged.python_documents("code"), 200_000)
    entry = entry_of(run({"python": "code", "max_bytes": "200kB"}))
    assert (entry["bytes"], entry["cut"]) == (sum(map(len, modules)), True)


def test_a_sample_has_only_text_from_before_the_cut(tmp_path):
    folder = write(tmp_path / "text", {"a.jsonl": records_of(LINES), "b.jsonl": b"{"})
    config = config_of({"path": folder, "max_bytes": 20_000})
    bpetools.sample(config, "sample.jsonl", mix="all", budget=50_000)
    sampled = {record["text"] for record in json_lines(tmp_path / "sample.jsonl")}
    assert sampled == set(start_of(LINES, 20_000))


def test_the_dry_run_and_the_report_say_that_it_is_cut(cli, tmp_path):
    write(tmp_path / "text", {"a.txt": lines_of(LINES), "b.parquet": b"damaged"})
    (tmp_path / "study.toml").write_text(
        'sources.mine = { path = "text", max_bytes = "20kB" }\n'
        'sweep = { vocab_size = 300, budget = "1MB" }\n'
    )
    status, output, _ = cli("run", "study.toml", "--dry-run")
    assert status == 0 and "cut at 20 kB of text" in output
    assert "mine (50.00 times)" in " ".join(output.split())
    results = bpetools.run("study.toml", "out")
    page = next(results.folder.rglob("*.html")).read_text("utf-8")
    assert "only its start, as max_bytes is 20,000" in page


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"path": "a.txt", "max_bytes": 0}, r"sources\.mine\.max_bytes"),
        ({"path": "a.txt", "max_bytes": "lots"}, "is not a size"),
        ({"path": "a.txt", "max_bytes": 5}, r"a\.txt: its first line is longer than max_bytes"),
        ({"path": "a.txt", "document": "file"}, "its first document is longer than max_bytes"),
        ({"python": "code", "max_bytes": 5}, "its first document is longer than max_bytes"),
        ({"path": "counts.csv"}, r"counts\.csv: max_bytes is for running text"),
        ({"path": "saved.parquet"}, r"saved\.parquet: max_bytes is for running text"),
        ({"path": "URL/counts.csv"}, r"counts\.csv: max_bytes is for running text"),
        ({"path": "URL/saved.parquet"}, r"saved\.parquet: max_bytes is for running text"),
        ({"wordfreq": "en"}, "for wordfreq, set size"),
        ({"path": "pipe"}, "pipe: max_bytes cannot cut a pipe"),
        ({"path": "damaged.jsonl"}, r"damaged\.jsonl: line 2"),
    ],
)
def test_what_cannot_be_cut_is_refused(source, message, web, tmp_path):
    files = {
        "a.txt": lines_of(LINES),
        "counts.csv": b"word,count\nthe,12\n",
        "damaged.jsonl": b'{"text": "a"}\n{\n',
    }
    write(tmp_path, files)
    Corpus.from_texts(LINES).save("saved.parquet")
    web.files = {f"/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    os.mkfifo("pipe")
    if "path" in source:
        source = source | {"path": source["path"].replace("URL", web.url)}
    with pytest.raises(BpeToolsError, match=message):
        run({"max_bytes": 1000} | source)
