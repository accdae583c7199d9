"""Damaged input gives our own error or well-formed batches, and nothing else."""

import bz2
import contextlib
import gzip
import io
import lzma

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from bpetools.errors import BpeToolsError
from bpetools.text import ReadOptions, parse_json, read, read_parallel

pytestmark = pytest.mark.filterwarnings("ignore::bpetools.errors.BpeToolsWarning")

TABLE = pa.table({"word": ["café", None, "語"], "count": [1, 2, 3], "fr": ["a", "b", "c"]})
pq.write_table(TABLE, PARQUET := io.BytesIO(), compression="none")
with pa.ipc.new_stream(ARROW := io.BytesIO(), TABLE.schema) as writer:
    writer.write(TABLE)
JSONL = '{"text": "café", "n": [1.5, {}]}\n{"text": null}\n{"text": "\\ud83d"}\n'.encode()
SAMPLES = {
    "a.txt": "café\r\n\r\n語 two\n".encode(),
    "wide.txt": "café\r\n😀\n".encode("utf-16"),
    "list.txt": b"the 1,000\nof 1e3\n",
    "a.csv": 'Title\nid,text,fr\n1,"a ""b""\nc",é\n2,d,e\n'.encode(),
    "a.tsv": b'the\t1,000\n"\t1e3\nof\t7\n',
    "a.jsonl": JSONL,
    "a.json": b'[{"word": "a", "count": 1e3},\n {"word": "b", "count": "2"}]',
    "a.parquet": PARQUET.getvalue(),
    "a.arrow": ARROW.getvalue(),
    "a.jsonl.gz": gzip.compress(JSONL, mtime=0),
    "a.jsonl.bz2": bz2.compress(JSONL),
    "a.jsonl.xz": lzma.compress(JSONL),
    "a.jsonl.zst": zstandard.compress(JSONL),
}
PATCHES = st.binary(max_size=3) | st.sampled_from(
    [b'"', b"\n", b"\r", b"\t", b",", b" ", b"[", b"{", b"\0", b"e999999999999999999999", b"\xff"]
)
OPTIONS = st.builds(
    ReadOptions,
    format=st.sampled_from([None, None, "counts"]),
    document=st.sampled_from([None, None, "line", "paragraph"]),
    errors=st.sampled_from(["strict", "replace", "skip", "keep"]),
    newlines=st.sampled_from(["lf", "keep"]),
)


@st.composite
def damaged(draw, sample):
    data = bytearray(sample)
    for _ in range(draw(st.integers(1, 3))):
        at, patch = draw(st.integers(0, len(data))), draw(PATCHES)
        data[at : at + draw(st.sampled_from([len(patch), len(patch), 0, 5, len(data)]))] = patch
    return bytes(data)


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=60)
@given(data=st.data(), options=OPTIONS)
def test_damaged_corpora(save, name, data, options):
    path = save(name, data.draw(damaged(SAMPLES[name])))
    try:
        batches = list(read(path, options))
    except BpeToolsError as error:
        assert path in str(error)
        return
    for batch in batches:
        assert batch.offsets[0] == 0 and batch.offsets[-1] == len(batch.data)
        assert batch.offsets.dtype == np.int64 and (np.diff(batch.offsets) >= 0).all()
        if batch.weights is not None:
            assert len(batch.weights) == len(batch.offsets) - 1 and (batch.weights > 0).all()
        if options.errors != "keep":
            assert all(text.decode().encode() == text for text in batch.documents())


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.parquet", "a.arrow"])
@settings(max_examples=60)
@given(data=st.data())
def test_damaged_parallel_tables(save, name, data):
    with contextlib.suppress(BpeToolsError):
        parallel = read_parallel(save(name, data.draw(damaged(SAMPLES[name]))))
        assert len({len(lines) for lines in parallel.lines.values()}) == 1


@given(damaged(SAMPLES["a.json"]))
def test_damaged_json(data):
    try:
        parse_json(data, "model.json")
    except BpeToolsError as error:
        assert str(error).startswith("model.json: ")
