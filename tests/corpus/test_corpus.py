import gzip
import lzma
import pickle
import random
import tracemalloc
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpetools import BpeToolsError, Corpus, limits, train
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.text import batch
from tests import naive
from tests.samples import awkward_texts, multilingual, sentences


def table(corpus):
    return [(corpus.word(index), int(weight)) for index, weight in enumerate(corpus.weights)]


@given(
    st.lists(st.lists(st.sampled_from([b"\0", b"a", b"\xff", b"a" * 7]), min_size=1).map(b"".join))
)
def test_counts_equal_a_counters(words):
    corpus = Corpus.from_texts(words, pretokenizer="none")
    assert [(bytes(ids), weight) for ids, weight in naive.words_of(corpus)] == list(
        Counter(words).items()
    )
    assert (corpus.ids.dtype, corpus.offsets.dtype, corpus.weights.dtype) == (
        np.int32,
        np.int64,
        np.int64,
    )


@pytest.mark.parametrize(("size", "threads"), [(1 << 20, 1), (97, 1), (1500, 4)])
@pytest.mark.parametrize("name", ["gpt2", "o200k", "cl100k-marks", "none"])
def test_buffers_and_threads_change_nothing(tmp_path, monkeypatch, name, size, threads):
    texts = [
        "\n".join(multilingual(60)),
        "".join(awkward_texts(6000)).lstrip("\ufeff"),
        "'\n/ \na" * 99,
    ]
    for suffix, pack, text in zip(
        ["1.txt", "2.gz", "3.xz"], [bytes, gzip.compress, lzma.compress], texts, strict=True
    ):
        (tmp_path / suffix).write_bytes(pack(text.encode()))
    monkeypatch.setattr(batch, "BATCH_BYTES", size)
    corpus = Corpus.from_files(tmp_path / "*", pretokenizer=name, threads=threads, newlines="keep")
    pieces = (
        piece.encode() for text in texts for piece in naive.isolate(PATTERNS[name].regex, text)
    )
    assert table(corpus) == list(Counter(pieces).items())


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_memory_follows_distinct_words(tmp_path):
    block = "\n".join(multilingual(500)).encode()
    for copies in (20, 200):
        (tmp_path / f"{copies}.txt").write_bytes(block * copies)
    few, many = (
        peak_memory(lambda n=n: Corpus.from_files(tmp_path / f"{n}.txt", threads=1))
        for n in (20, 200)
    )
    assert many < 1.2 * few


def test_memory_grows_linearly_without_a_pretokenizer():
    draw = random.Random(0)
    texts = ["".join(draw.choices("ACGT", k=200)) for _ in range(8000)]

    def peak(count):
        return peak_memory(
            lambda: train(Corpus.from_texts(texts[:count], pretokenizer="none", threads=1), 500)
        )

    peak(100)
    assert peak(8000) < 2.5 * peak(4000)


def test_counted_words_are_split_normalized_and_added():
    corpus = Corpus.from_counts({"Don't": 2, "don": 1e3, "never": 0, "": 4}, normalizer="casefold")
    assert table(corpus) == [(b"don", 1002), (b"'t", 2)]
    assert table(pickle.loads(pickle.dumps(corpus))) == table(corpus)


@pytest.mark.parametrize(
    "counts", [{"a": -1}, {"a": 1.5}, {"a": "2"}, {3: 1}, {"a": 2**64}, {"abcd": 2**60}, ["a"]]
)
def test_bad_counts_are_refused(counts):
    with pytest.raises(BpeToolsError, match="counts"):
        Corpus.from_counts(counts)


def test_errors_name_the_file_or_setting(tmp_path, monkeypatch):
    (tmp_path / "empty.txt").touch()
    for name, message in [
        ("empty.txt", "empty.txt: empty"),
        ("gone.txt", "gone.txt: no such file"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            Corpus.from_files(tmp_path / name)
    with pytest.raises(BpeToolsError, match='did you mean "column"'):
        Corpus.from_files(tmp_path, colum="text")
    monkeypatch.setattr(limits, "CORPUS_SYMBOLS", 1000)
    with pytest.raises(BpeToolsError, match="distinct words take more than the limit"):
        Corpus.from_texts(multilingual())


@pytest.fixture(scope="module")
def sources():
    sizes = {"eng_Latn": 900, "rus_Cyrl": 100, "hin_Deva": 10}
    return {
        name: Corpus.from_texts(s.replace(".", "") for s in sentences(name, n))
        for name, n in sizes.items()
    }


def shares_reached(mix, sources):
    weights, sizes = dict(table(mix)), []
    for source in sources.values():
        word, count = next((word, count) for word, count in table(source) if len(word) > 3)
        sizes.append(weights.get(word, 0) / count * source.size)
    return np.array(sizes) / sum(sizes)


def test_mixes_reach_their_shares(sources):
    sizes = np.array([source.size for source in sources.values()])
    for arguments, expected in [
        ({}, sizes),
        ({"temperature": 3}, sizes ** (1 / 3)),
        ({"shares": {"eng_Latn": 0.9, "*": 0.1}}, [0.9, 0.05, 0.05]),
        ({"shares": {"eng_Latn": 1e-7, "rus_Cyrl": 3}}, [1e-7, 3, 0]),
    ]:
        reached = shares_reached(Corpus.mix(sources, **arguments), sources)
        assert reached == pytest.approx(np.array(expected) / sum(expected), rel=1e-3)


def test_the_threshold_is_scaled_with_the_counts():
    mix = Corpus.mix(
        {"a": Corpus.from_counts({"ab": 9, "cd": 3}), "b": Corpus.from_counts({"xy": 1})},
        shares={"*": 1},
    )
    with pytest.warns(match="stopped"):  # ab counts 4.875, cd 1.625 and xy 6.5
        assert train(mix, 300).merges.tolist() == [list(b"xy"), list(b"ab")]


def test_a_mix_of_one_source_is_that_source(sources):
    assert table(Corpus.mix(sources, shares={"eng_Latn": 1})) == table(sources["eng_Latn"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shares": {"hin_deva": 1}}, 'did you mean "hin_Deva"'),
        ({"shares": {"eng_Latn": -1}}, "from 0 up"),
        ({"shares": {"eng_Latn": 0}}, "share above 0"),
        ({"shares": {"eng_Latn": 1e-30, "*": 1}}, "too small"),
        ({"temperature": 0}, "above 0"),
    ],
)
def test_bad_mixes(sources, arguments, message):
    with pytest.raises(BpeToolsError, match=message):
        Corpus.mix(sources, **arguments)


def test_sources_must_share_their_settings(sources):
    with pytest.raises(BpeToolsError, match='"other" was counted with other settings'):
        Corpus.mix(sources | {"other": Corpus.from_texts(["a"], pretokenizer="gpt2")})


def test_saved_counts_are_a_source(tmp_path):
    path = tmp_path / "counts.parquet"
    corpus = Corpus.from_texts(
        [*multilingual(), b"\xff  \n"], pretokenizer="gpt2", special_tokens=["<s>"]
    )
    corpus.save(path)
    assert pq.read_table(path).column_names == ["word", "count"]
    assert table(Corpus.from_files(path)) == table(corpus)
    assert train(Corpus.from_files(path), 400) == train(corpus, 400)
    assert table(Corpus.from_files([path, path])) == [
        (word, 2 * count) for word, count in table(corpus)
    ]
    with pytest.raises(BpeToolsError, match="were counted with patterns"):
        Corpus.from_files(path, pretokenizer="o200k")


def test_dropping_rare_words():
    assert table(Corpus.from_counts({"a": 1, "b" * 20: 3, "c": 2}).drop_rare(2)) == [
        (b"b" * 20, 3),
        (b"c", 2),
    ]
