import gzip
import io

import pyarrow.parquet as pq
import pytest

import bpetools
from bpetools import BpeToolsError, Corpus
from bpetools.corpus import counts_file
from bpetools.study.inputs import sources
from bpetools.text import ReadOptions, batch, file_size, read_documents, resolve
from bpetools.text.storage.stream import Stream
from tests.formats.peers import trained
from tests.samples import sentences
from tests.text.test_tables import parquet

LINES = sentences("eng_Latn", 3000)
TEXT = "\n".join(LINES).encode()


def words(corpus):
    return {corpus.word(i): weight for i, weight in enumerate(corpus.weights.tolist())}


@pytest.mark.parametrize("ranges", [True, False])
def test_every_kind_of_file_with_and_without_ranges(web, tmp_path, monkeypatch, ranges):
    web.ranges, expected = ranges, Corpus.from_texts(LINES)
    expected.save(tmp_path / "counts.parquet")
    web.files = {
        "/a.txt": TEXT,
        "/a.txt.gz": gzip.compress(TEXT),
        "/a.parquet": parquet({"text": LINES}, row_group_size=500),
        "/counts.parquet": (tmp_path / "counts.parquet").read_bytes(),
    }
    monkeypatch.setattr(sources, "SHARD_BYTES", 50_000)
    for path in web.files:
        url, out = f"{web.url}{path}?download=true", tmp_path / "out.parquet"
        bpetools.count(url, out, document="line", work=tmp_path / "work")
        assert words(Corpus.from_files(url, document="line")) == words(expected)
        assert words(Corpus.from_files(out)) == words(expected)
    assert any(ranged for _, ranged in web.asked)


def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(web):
    web.files["/a.txt"], url = b"text", f"{web.url}/a.txt"
    web.faults["/a.txt"] = [503] * 4
    assert read_documents(*resolve(url)) == [b"text"]
    for faults, message in (([503] * 5, "503, service unavailable"), ([403] * 2, "403, forb")):
        web.faults["/a.txt"] = faults
        with pytest.raises(BpeToolsError, match=message):
            resolve(url)
    with pytest.raises(BpeToolsError, match="no such file"):
        resolve(f"{web.url}/b.txt")
    web.drops_at["/a.txt"] = 2
    with pytest.raises(BpeToolsError, match="cannot read"):
        read_documents(url)


def test_an_index_page_is_no_corpus(web):
    page = b'<!DOCTYPE HTML>\n<html><a href="a.txt">a.txt</a></html>'
    web.files = {"/folder/": page, "/folder": page, "/folder/a.txt": b"text", "/page.html": page}
    for path in ("/folder/", "/folder"):
        with pytest.raises(BpeToolsError, match="index"):
            Corpus.from_files(web.url + path)
    assert read_documents(f"{web.url}/page.html") == [page]


@pytest.mark.parametrize("absent", [404, 403])
def test_a_tokenizer_at_a_url_with_a_query(web, tmp_path, absent):
    web.absent = absent
    trained().save(tmp_path / "x.tiktoken", "tiktoken")
    trained().save(tmp_path, "gpt2")
    web.files = {f"/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    for name in ("x.tiktoken", "vocab.json"):
        assert bpetools.load(f"{web.url}/{name}?download=true") == bpetools.load(tmp_path / name)


def chunk_ranges(content, column):
    """Where each row group of a Parquet file stores one column."""
    metadata = pq.read_metadata(io.BytesIO(content))
    index = [leaf.path for leaf in metadata.schema].index(column)
    chunks = [metadata.row_group(group).column(index) for group in range(metadata.num_row_groups)]
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    return [
        range(start, start + chunk.total_compressed_size)
        for start, chunk in zip(starts, chunks, strict=True)
    ]


@pytest.mark.parametrize(
    ("column", "stored"),
    [
        (None, "text"),
        ("translation.en", "translation.en"),
        ("messages.content", "messages.list.element.content"),
    ],
)
def test_of_parquet_only_the_footer_and_one_column_are_fetched(web, column, stored):
    columns = {
        "title": LINES,
        "text": LINES,
        "translation": [{"de": line[::-1], "en": line} for line in LINES],
        "messages": [[{"role": line[::-1], "content": line}] for line in LINES],
        "token_count": list(map(len, LINES)),  # so the first cells are checked for word counts
    }
    content = web.files["/a.parquet"] = parquet(columns, row_group_size=500)
    documents = read_documents(f"{web.url}/a.parquet", ReadOptions(column=column))
    assert documents == TEXT.split(b"\n")
    served = web.served["/a.parquet"]
    in_the_middle = [span for span in served if span.start > 0 and span.stop < len(content)]
    assert in_the_middle == chunk_ranges(content, stored)
    assert sum(map(len, served)) - sum(map(len, in_the_middle)) < 80_000


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("size", [0, 1, 4095, 4096, 4097, 5000, 10_000, 190_001])
def test_a_download_has_the_blocks_of_a_local_file(web, tmp_path, monkeypatch, ranges, size):
    monkeypatch.setattr(batch, "BATCH_BYTES", 5000)
    web.ranges = ranges
    content = web.files["/a.txt"] = (TEXT * 2)[:size]
    (tmp_path / "a.txt").write_bytes(content)
    local, remote = (Stream(f"{folder}/a.txt", ReadOptions()) for folder in (tmp_path, web.url))
    assert list(remote.blocks) == list(local.blocks)
    assert web.bytes_served("/a.txt") == size


def test_looking_for_saved_counts_does_not_download_a_file(web):
    web.files["/a.txt"] = TEXT
    assert counts_file.read_metadata(f"{web.url}/a.txt") is None
    assert web.bytes_served("/a.txt") == 4096


@pytest.mark.parametrize("allows_head", [True, False])
def test_asking_for_a_size_downloads_next_to_nothing(web, allows_head):
    web.files["/a.txt"], web.allows_head = TEXT, allows_head
    assert file_size(f"{web.url}/a.txt") == len(TEXT)
    assert web.bytes_served("/a.txt") == (0 if allows_head else 4096)


@pytest.mark.parametrize("changed", [TEXT[:9000], TEXT + b".", TEXT.upper()], ids=len)
def test_a_file_that_changes_between_two_requests_is_an_error(web, monkeypatch, changed):
    monkeypatch.setattr(batch, "BATCH_BYTES", 10_000)
    web.files["/a.txt"], web.etags = TEXT, len(changed) == len(TEXT)
    stream = Stream(f"{web.url}/a.txt", ReadOptions())
    web.files["/a.txt"] = changed
    with pytest.raises(BpeToolsError, match="changed while it was being read"):
        list(stream.blocks)
