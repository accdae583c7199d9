import itertools

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpetools.errors import BpeToolsError
from bpetools.text import BATCH_BYTES, batch, batches, utf8


def flat(texts):
    return [text for some in batches(texts) for text in some.documents()]


@given(
    st.lists(st.text("a\r\né\ufeff\ud83d\ude00") | st.text("ab") | st.binary()), st.integers(1, 20)
)
def test_texts_are_not_changed(texts, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "BATCH_BYTES", block)
        assert flat(texts) == flat(iter(texts)) == list(map(utf8, texts))


def test_surrogates():
    assert flat(["x\ud83dy", "\ud83d" + "\ude00"]) == ["x\ufffdy".encode(), "😀".encode()]


def test_long_texts_after_short_ones_are_not_gathered():
    texts = itertools.chain(["a"] * 40_000, itertools.repeat("b" * (BATCH_BYTES // 2)))
    assert max(len(b.data) for b in itertools.islice(batches(texts), 5)) < 2 * BATCH_BYTES
    assert len(list(batches(["b" * BATCH_BYTES] * 3))) == 3


@pytest.mark.parametrize("kind", [pa.string(), pa.large_binary(), pa.string_view()], ids=str)
def test_arrow_columns(kind):
    array = pa.array(["cut", "é\r\n", None, "", "b"], kind)[1:]
    assert flat(array) == ["é\r\n".encode(), b"", b"b"]
    assert sum(b.skipped for b in batches(pa.chunked_array([array, array[:0], array]))) == 2


@pytest.mark.parametrize(
    "texts, message",
    [
        ("text", "put it in a list"),
        (3, "not int"),
        (["a", None], "text 1 is NoneType"),
        (["a", "b", ["c"]], "text 2 is list"),
        (iter(["a", 5]), "text 1 is int"),
        (pa.array([1]), "holds int64"),
        (pa.table({"text": ["a"]}), "pass a column"),
    ],
)
def test_what_is_not_text_is_refused(texts, message):
    with pytest.raises(BpeToolsError, match=message):
        flat(texts)
