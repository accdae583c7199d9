"""Changed text: each change, and each figure against a calculation with other tools."""

import gzip
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bpetools
from bpetools import BpeToolsError, Corpus, metrics, train
from bpetools.metrics.core.text_changes import CHANGES
from bpetools.text import batch_of
from tests.metrics.test_numbers import o200k  # noqa: F401 (a fixture)
from tests.samples import awkward_text, awkward_texts, multilingual, sentences

TEXTS = [*multilingual(30), *awkward_texts(40)]
TOKENIZER = train(Corpus.from_texts(TEXTS), 500)


def naive_figures(encode, lines, changed_lines):
    before, after = ([Counter(encode(line)) for line in side] for side in (lines, changed_lines))
    total = sum(tokens.total() for tokens in before)
    kept = sum((first & second).total() for first, second in zip(before, after, strict=True))
    return sum(tokens.total() for tokens in after) / total, kept / total


def assert_row(row, encode, lines, changed_lines):
    assert row["changed_lines"] == sum(map(str.__ne__, lines, changed_lines))
    if row["changed_lines"]:
        expected = naive_figures(encode, lines, changed_lines)
        assert (row["ratio"], row["kept"]) == pytest.approx(expected, abs=1e-12)
    else:
        assert row["ratio"] is row["ratio_low"] is row["kept"] is row["example"] is None


@given(st.lists(awkward_text.filter(lambda text: len(text) > 1), min_size=1, max_size=6))
def test_the_figures_equal_the_naive_ones(texts):
    lines = [line.decode() for text in texts for line in _lines_of(text)]
    for row in metrics.robustness(TOKENIZER, texts, resamples=10).to_pylist():
        changed = metrics.change_text(texts, row["change"])
        assert_row(row, lambda line: TOKENIZER.encode(line).tolist(), lines, changed)


def _lines_of(text):
    *ended, last = text.encode().split(b"\n")
    return [line + b"\n" for line in ended] + ([last] if last else [])


@pytest.mark.parametrize("language", ["eng_Latn", "vie_Latn", "kor_Hang", "hin_Deva", "ell_Grek"])
def test_the_figures_equal_those_from_tiktoken(shared, o200k, language):  # noqa: F811
    ours, peer = o200k
    with gzip.open(
        shared / f"data/parallel/ntrex/{language}.txt.gz", "rt", encoding="utf-8"
    ) as file:
        lines = file.read().split("\n")[:600]

    def without_accents(line):
        letters = []
        for letter in line:
            parts = unicodedata.normalize("NFD", letter)
            is_accented = unicodedata.name(parts[0], "").startswith(("LATIN", "GREEK"))
            if not "\u0300" <= letter <= "\u036f":
                letters.append(parts[0] if is_accented and letter.isalpha() else letter)
        return "".join(letters)

    changed = {
        "typos": metrics.change_text(lines, "typos"),
        "upper": [line.upper() for line in lines],
        "lower": [line.lower() for line in lines],
        "nfc": [unicodedata.normalize("NFC", line) for line in lines],
        "nfd": [unicodedata.normalize("NFD", line) for line in lines],
        "no_accents": list(map(without_accents, lines)),
    }
    rows = metrics.robustness(ours, lines).to_pylist()
    assert [row["change"] for row in rows] == list(changed)
    for row in rows:
        assert_row(row, peer.encode_ordinary, lines, changed[row["change"]])
    assert rows[0]["ratio_low"] < rows[0]["ratio"] < rows[0]["ratio_high"]
    assert rows[0]["example_tokens"] == len(peer.encode_ordinary(rows[0]["example"]))


def test_typos_hit_three_letters_in_a_hundred_in_three_ways():
    lines = ["ab 1"] * 60_000
    outcomes = Counter(metrics.change_text(lines, "typos"))
    # `b` has no letter after it to swap with, so it is dropped or doubled more often.
    expected = {"b 1": 0.01, "aab 1": 0.01, "ba 1": 0.01, "a 1": 0.015, "abb 1": 0.015}
    for outcome, share in expected.items():
        assert outcomes[outcome] / len(lines) == pytest.approx(share, rel=0.15)
    assert all(outcome.endswith(" 1") for outcome in outcomes)


def test_typos_follow_the_seed_and_stay_in_their_line():
    lines = ["aa", "bb", "", "жж"] * 500
    first, again, second = (metrics.change_text(lines, "typos", seed=seed) for seed in (1, 1, 2))
    assert first == again != second
    assert all(len(set(line)) <= 1 for line in first)
    invalid = batch_of([b"caf\xe9 " * 99])
    assert all(change(invalid, 0).data.count(b"\xe9") == 99 for change in CHANGES.values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tiếng Việt, ça, Über", "Tieng Viet, ca, Uber"),
        ("e\u0301te\u0301 ẹ\u0300", "ete e"),
        ("Ελλάδα", "Ελλαδα"),
        ("كَتَبَ أ", "كتب أ"),
        ("שָׁלוֹם", "שלום"),
        *((text, text) for text in ("हिंदी क़", "น้ำ", "がぱ", "한국", "йод и\u0306", "தமிழ்", "≠ ß")),
    ],
)
def test_accents_go_only_where_writers_leave_them_out(text, expected):
    assert metrics.change_text(text, "no_accents") == [expected]


def test_bad_input():
    with pytest.raises(BpeToolsError, match="no text"):
        metrics.robustness(TOKENIZER, [""])
    with pytest.raises(BpeToolsError, match='did you mean "upper"'):
        metrics.change_text("a", "uper")


@pytest.mark.parametrize("kind", ["bytes", "word ends", "extended characters"])
def test_one_encoding_gives_the_tokens_of_a_smaller_size(kind):
    largest = TOKENIZER
    if kind == "word ends":
        largest = train(Corpus.from_texts(TEXTS, end_of_word="_", special_tokens=["<s>"]), 500)
    elif kind == "extended characters":
        base = train(Corpus.from_texts(sentences("eng_Latn", 30), alphabet="chars"), 300)
        largest = bpetools.extend(base, Corpus.from_texts(multilingual(30), like=base), 200)
    encoded = largest.encode_batch(TEXTS)
    for size in (305, 400, largest.vocab_size):
        expected = largest.truncate(size).encode_batch(TEXTS)
        undone = largest.counted_tokens(encoded, size)
        assert np.array_equal(undone.ids, largest.sizes.kept(size)[expected.ids])
        assert np.array_equal(undone.offsets, expected.offsets)
