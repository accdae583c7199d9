import io
import itertools
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from bpetools.text import batch_of, read_documents
from bpetools.text.readers import plain
from bpetools.text.readers.read import whole_documents
from bpetools.text.readers.text_limit import TextLimit
from bpetools.text.storage.copies import UNCHANGED, write_document, write_records

TEXTS = st.lists(st.sampled_from([b"a", b"bc", b"\n"]), max_size=5).map(b"".join)
LIMITS = st.integers(1, 20)


def naive_start(documents, max_bytes):
    kept = []
    for document in documents:
        size = sum(map(len, kept))
        if size == max_bytes or size + len(document) > max_bytes:
            break
        kept.append(document)
    return kept


@given(st.lists(st.lists(TEXTS, max_size=4), max_size=5), LIMITS)
def test_documents_are_cut_alike_however_they_are_batched(groups, max_bytes):
    documents = list(itertools.chain(*groups))
    limit = TextLimit(max_bytes)
    kept = whole_documents(limit.apply(map(batch_of, groups), "a"), "a")
    assert kept == naive_start(documents, max_bytes)
    assert limit.size == sum(map(len, kept))
    assert limit.is_reached == (sum(map(len, documents)) >= max_bytes)


@given(st.lists(TEXTS, max_size=6), LIMITS, st.booleans())
def test_one_long_document_is_cut_at_a_line_or_kept_whole(blocks, max_bytes, by_line):
    text = b"".join(blocks)
    limit = TextLimit(max_bytes)
    kept = whole_documents(limit.apply(plain.documents(blocks, None, str), "a", by_line), "a")
    expected = b"".join(naive_start(text.splitlines(True) if by_line else [text], max_bytes))
    assert kept == ([expected] if expected else [])
    assert (limit.size, limit.is_reached) == (len(expected), len(text) >= max_bytes)


def test_no_batch_is_asked_for_after_the_limit():
    for max_bytes in (3, 4):
        batches = iter([batch_of([b"ab", b"cd"]), "unread"])
        list(TextLimit(max_bytes).apply(batches, "a"))
        assert list(batches) == ["unread"]


STARTS = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\x1f\x8b\x08", b"PAR1\x15", b"\r\n", b"\0\0\0"]
ANY_BYTES = st.tuples(st.sampled_from(STARTS), st.binary(max_size=9)).map(b"".join)


@given(documents=st.lists(ANY_BYTES, max_size=4), compress=st.booleans())
def test_a_copy_reads_back_as_the_same_bytes(save, documents, compress):
    batches = [batch_of(documents[:1]), batch_of([]), batch_of(documents[1:])]
    write_records(records := io.BytesIO(), batches)
    assert read_documents(save("a.parquet", records.getvalue()), UNCHANGED) == documents
    write_document(text := io.BytesIO(), batches, compress)
    copy = save("a.txt", text.getvalue())
    assert b"".join(read_documents(copy, replace(UNCHANGED, format="text"))) == b"".join(documents)
