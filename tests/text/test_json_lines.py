"""JSON Lines through Arrow means what it means to Python's parser, on any number of threads."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard

from bpetools import BpeToolsError, Corpus
from bpetools.corpus import batches as corpus_batches
from bpetools.corpus import words
from bpetools.notices import holding
from bpetools.text import ReadOptions, batch, read
from bpetools.text.readers import json_lines, json_records
from bpetools.text.readers.read import read_ahead
from tests.samples import awkward_texts, multilingual

ODD_LINES = [
    b"", b"  ", b"null", b'"bare"', b"{}", b'{"text": null}', b'{"Text": "folded"}',
    b'{"text": ""}',
    b'{"text": "a", "text": "b"}', b'{"text": ["a", "b"]}', b'{"text": 5}', b'{"text": {"a": "b"}}',
    b'{"text": "\\ud800"}', b'{"text": "\\udc80 x"}', b'{"text": "\\ud83d\\ude00"}',
    b'{"text": "a\\r\\nb\\rc"}', b'{"text": "\\u0000"}', b'{"te\\u0078t": "escaped key"}',
    b'{"text": "a", "x": NaN}', b'{"text": "a", "x": -Infinity}', b'{"text": "a", "x": 1e400}',
    b'{"text": "a", "x": "\\udc00"}', b'{"text": "\xff"}', b'{"text": "a", "x": "\xc3"}',
    b'{"text": "a"}{"text": "b"}', b'{"text":\n"a"}', b'{"x": {}\n, "text": "a"}{"text": "b"}',
    b'{"text": "a"}\r', b'{"text": "a"}\r{"text": "b"}', b'{"text":\r"a"}', b'{"text": "a"} ',
    b'\xef\xbb\xbf{"text": "a"}', b'{"text": "a"}\0}', b'{"text": "a\tb"}', b'{"text": "a",}',
    b'{"text": "a"', b'{"text": "a", "x": 01}', b"[1]", b'{"x": {"text": "inner"}}',
    b'{"text": "' + b"{[" * 200 + b'"}',
    b'{"text": "a", "x": ' + b"[" * 99 + b"]" * 99 + b"}",
    b'{"text": "a", "x": ' + b"[" * 100 + b"]" * 100 + b"}",
    b'{"text": "a", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
]  # fmt: skip


def outcome(path, **settings):
    """The documents, the records skipped and the notices; or else the error."""
    try:
        with holding() as notices:
            batches = list(read(path, ReadOptions(**settings)))
    except BpeToolsError as error:
        return str(error)
    documents = [document for piece in batches for document in piece.documents()]
    return documents, sum(piece.skipped for piece in batches), notices


def by_python_alone(path, monkeypatch, **settings):
    with monkeypatch.context() as patch:
        patch.setattr(json_lines, "has_json_lines", lambda stream: False)
        return outcome(path, **settings)


def record(text, number=0):
    return json.dumps({"id": number, "text": text}, ensure_ascii=number % 2).encode()


@pytest.fixture
def small_blocks(monkeypatch):
    """Only the first record is sampled, so that Python's parser does not see the others first."""
    monkeypatch.setattr(batch, "BATCH_BYTES", 256)
    monkeypatch.setattr(json_records, "_SAMPLE_ROWS", 1)


@pytest.mark.parametrize("line", ODD_LINES, ids=range(len(ODD_LINES)))
@pytest.mark.parametrize(
    "settings", [{}, {"errors": "replace"}, {"errors": "keep", "newlines": "keep"}]
)
def test_an_odd_line_means_what_it_does_to_python(
    line, settings, tmp_path, monkeypatch, small_blocks
):
    lines = [record("some words", number) for number in range(200)]
    path = tmp_path / "a.jsonl"
    path.write_bytes(b"\n".join([*lines, line, *lines[:3]]))
    assert outcome(path, **settings) == by_python_alone(path, monkeypatch, **settings)


def test_a_damaged_line_is_an_error_just_where_it_is_to_python(tmp_path, monkeypatch, small_blocks):
    draw, errors = random.Random(0), 0
    lines = [record("first " * 800), *map(record, awkward_texts(600), range(600))]
    path = tmp_path / "a.jsonl"
    for line in lines[1:]:
        damaged = bytearray(line)
        at = draw.randrange(len(line))
        damaged[at : at + draw.randrange(2)] = draw.choice(
            [b"", *(bytes([b]) for b in b'"\\{}[],:\n\r u0e-\xff')]
        )
        path.write_bytes(b"\n".join([lines[0], *lines[1:9], damaged, lines[1]]))
        wanted = by_python_alone(path, monkeypatch)
        assert outcome(path) == wanted, damaged
        errors += isinstance(wanted, str)
    assert 100 < errors < 500


def test_ordinary_records_do_not_go_through_python(tmp_path, monkeypatch, small_blocks):
    texts = [*awkward_texts(300), "{" * 500]
    lines = [
        *map(record, texts, range(len(texts))),
        b"",
        b'{"text": null}',
        b'{"id": 1}',
        record("z"),
    ]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines))
    monkeypatch.setattr(json_lines, "row_batches", None)
    wanted = [text.encode() for text in [*texts, "z"]]
    assert outcome(tmp_path / "a.jsonl", newlines="keep") == (wanted, 2, [])


@pytest.fixture
def corpus_files(tmp_path, monkeypatch):
    """Files of several kinds and of very different sizes, and their texts in order."""
    monkeypatch.setattr(batch, "BATCH_BYTES", 1024)
    monkeypatch.setattr(corpus_batches, "_ROW_GROUP_BYTES", 2000)
    texts = multilingual(400)
    random.Random(0).shuffle(texts)

    def as_lines(start, stop):
        return b"\n".join(map(record, texts[start:stop], range(start, stop)))

    (tmp_path / "0.jsonl.gz").write_bytes(gzip.compress(as_lines(0, 900)))
    (tmp_path / "1.jsonl").write_bytes(b"")
    (tmp_path / "2.jsonl.zst").write_bytes(zstandard.compress(as_lines(900, 950)))
    pq.write_table(pa.table({"text": texts[950:1500]}), tmp_path / "3.parquet", row_group_size=40)
    (tmp_path / "4.jsonl").write_bytes(as_lines(1500, len(texts)))
    return sorted(tmp_path.iterdir()), texts


@pytest.mark.parametrize("stream_bits", [10, 1])
@pytest.mark.parametrize("threads", [1, 2, 3, 9])
def test_files_give_the_same_words_in_the_same_order(
    corpus_files, threads, stream_bits, monkeypatch
):
    monkeypatch.setattr(words, "_STREAM_BITS", stream_bits)
    files, texts = corpus_files
    counted, wanted = Corpus.from_files(files, threads=threads), Corpus.from_texts(texts, threads=1)
    for name in ("ids", "offsets", "weights"):
        assert getattr(counted, name).tolist() == getattr(wanted, name).tolist()
    ahead = read_ahead(str(files[0]), ReadOptions(), threads)
    assert [text.decode() for piece in ahead for text in piece.documents()] == texts[:900]


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_the_error_is_the_first_in_the_order_of_the_files(tmp_path, threads, small_blocks):
    lines = [record("some words", number) for number in range(3000)]
    lines[2500] = lines[2900] = b'{"text": oops}'
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines)))
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines[:50]))[:-9])
    with pytest.raises(BpeToolsError, match=r"a\.jsonl\.gz: line 2501, column 10: not valid JSON"):
        Corpus.from_files(tmp_path, threads=threads)
    with pytest.raises(BpeToolsError, match=r"b\.jsonl\.gz: the gzip data is truncated"):
        Corpus.from_files(tmp_path / "b.jsonl.gz", threads=threads)
