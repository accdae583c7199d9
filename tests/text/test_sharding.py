import gzip
import json
import pickle

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpetools.errors import BpeToolsError
from bpetools.text import ReadOptions, Shard, read_documents, read_shard, shards

TEXTS = st.lists(st.sampled_from(["ab", "語", " ", "\n", "\r\n", "\r", "\ufeff"]), min_size=9)


def after_line(window):
    assert window[0] & 0xC0 != 0x80  # a window starts with a whole character
    return window.find(b"\n") + 1


def sharded(path, size, **settings):
    options = ReadOptions(**settings)
    parts = pickle.loads(pickle.dumps(shards(path, options, size, after_line)))
    return parts, [text for s in parts for b in read_shard(s, options) for text in b.documents()]


@pytest.mark.parametrize("document", [None, "line", "paragraph"])
@given(TEXTS.map("".join), st.integers(1, 12), st.sampled_from(["lf", "keep"]))
def test_shards_add_up_to_the_file(save, document, text, size, newlines):
    path = save("a.txt", text)
    _, found = sharded(path, size, document=document, newlines=newlines)
    whole = read_documents(path, ReadOptions(document=document, newlines=newlines))
    assert found == whole if document else b"".join(found) == b"".join(whole)


def test_json_lines_keep_the_column_of_the_first_records(save):
    records = [{"text": f"line {n}"} for n in range(20)] + [{"body": "other"}] * 20
    path = save("a.jsonl", "\ufeff" + "\n".join(map(json.dumps, records)))
    parts, found = sharded(path, 50)
    assert len(parts) > 5 and found == [b"line %d" % n for n in range(20)]


def test_parquet_is_sharded_by_row_group(tmp_path):
    texts = [b"row %d" % n for n in range(30)]
    pq.write_table(pa.table({"text": texts}), path := tmp_path / "a.parquet", row_group_size=10)
    parts, found = sharded(path, 1)
    assert [(part.start, part.stop) for part in parts] == [(0, 1), (1, 2), (2, 3)]
    assert found == texts
    pq.write_table(pa.table({"text": [*texts, b"\xff"]}), path, row_group_size=10)
    with pytest.raises(BpeToolsError, match="row 31"):
        sharded(path, 1)


def test_errors_give_the_true_place(save):
    with pytest.raises(BpeToolsError, match="line 41, byte offset 241"):
        sharded(save("a.txt", b"line\r\n" * 40 + b"a\xff"), 20)
    with pytest.raises(BpeToolsError, match="line 1501, column 2"):
        sharded(save("a.jsonl", '{"text": "a"}\n' * 1500 + "{oops"), 5000)


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.txt.gz", gzip.compress(b"line\n" * 9)),
        ("a.txt", ("line\n" * 9).encode("utf-16")),
        ("a.txt", "nowhere to cut " * 9),
        ("a.json", json.dumps(["line"] * 9, indent=1)),
        ("a.csv", "text\n" + "line\n" * 9),
    ],
    ids=["gzip", "utf-16", "no cut", "array", "csv"],
)
def test_other_files_stay_whole(save, name, content):
    path = save(name, content)
    assert sharded(path, 5) == ([Shard(path)], read_documents(path))


def test_remote_files_are_sharded(tmp_path):
    url = f"memory://{tmp_path.name}/a"
    with fsspec.open(url + ".txt", "wb") as file:
        file.write(b"line\n" * 9)
    with fsspec.open(url + ".parquet", "wb") as file:
        pq.write_table(pa.table({"text": ["line"] * 9}), file, row_group_size=3)
    for suffix in (".txt", ".parquet"):
        parts, found = sharded(url + suffix, 10, document="line")
        assert len(parts) == 3 and found == [b"line"] * 9
