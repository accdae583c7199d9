"""Sums, and the numbers in a text, against a calculation from each token's bytes."""

import itertools
import json
import lzma
import math
import re
from collections import Counter, defaultdict

import pytest
import tiktoken
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from tiktoken.load import load_tiktoken_bpe

from bpetools import Corpus, load, load_any, metrics, train
from bpetools.metrics.arithmetic import sums_of

NUMBERS = [f"{number * 7919 % 10**5} ١٢{number % 7} x{number}" for number in range(600)]
SETTINGS = [
    {},
    {"pretokenizer": "gpt2", "prefix_space": True},
    {"pretokenizer": "none"},
    {"digits": "right3", "end_of_word": "_"},
    {"pretokenizer": "whitespace", "alphabet": "chars", "normalizer": "nfkc"},
]


@pytest.fixture(scope="module")
def o200k(shared):
    """Ours, and tiktoken's."""
    path = shared / "data/tokenizers/o200k_base.tiktoken"
    pattern = json.loads((shared / "reference/patterns.json").read_text("utf-8"))["o200k"]
    ranks = load_tiktoken_bpe(str(path))
    return load(path), tiktoken.Encoding(
        "o", pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
    )


def cuts_of(tokens):
    """For each run of digits: its digits, and how much of it follows each cut, in digits."""
    text = b"".join(tokens).decode()
    ends = set(itertools.accumulate(map(len, tokens)))
    offsets = [0, *itertools.accumulate(len(character.encode()) for character in text)]
    for match in re.finditer(r"\d+", text):
        start, end = offsets[match.start()], offsets[match.end()]
        places = {offsets[at]: match.end() - at for at in range(*match.span())}
        inner = [cut for cut in range(start + 1, end) if cut in ends]
        yield len(match[0]), {(places.get(cut), end - cut) for cut in inner}


def naive_text_digits(documents):
    by_length = defaultdict(list)
    for tokens in documents:
        for length, cuts in cuts_of(tokens):
            by_length[length].append(cuts)
    for length, numbers in sorted(by_length.items()):
        wanted = set(range(3, length, 3))
        f1 = [
            2 * len(wanted & {place for place, _ in cuts}) / (len(cuts) + len(wanted))
            if cuts or wanted
            else 1
            for cuts in numbers
        ]
        patterns = Counter(frozenset(after for _, after in cuts) for cuts in numbers)
        shares = [count / len(numbers) for count in patterns.values()]
        yield {
            "length": length,
            "numbers": len(numbers),
            "tokens_per_number": sum(len(cuts) + 1 for cuts in numbers) / len(numbers),
            "single_token_share": sum(not cuts for cuts in numbers) / len(numbers),
            "boundary_f1": sum(f1) / len(numbers),
            "pattern_entropy": -sum(share * math.log2(share) for share in shares),
        }


def naive_arithmetic(spell):
    for length in range(1, 13):
        aligned = tokens = 0
        for text in sums_of(length):
            first, second, result = map(int, re.fullmatch(r"(\d+) \+ (\d+) = (\d+)", text).groups())
            assert first + second == result and len(str(first)) == len(str(second)) == length
            numbers = [{place for place, _ in cuts} for _, cuts in cuts_of(spell(text))]
            shared = [places & set(range(1, length)) for places in numbers]
            aligned += shared[0] == shared[1] == shared[2]
            tokens += sum(len(places) + 1 for places in numbers)
        count = len(sums_of(length))
        yield {
            "length": length,
            "aligned": aligned / count,
            "tokens_per_number": tokens / 3 / count,
        }


def assert_rows(table, expected):
    expected = list(expected)
    assert len(table) == len(expected)
    for row, wanted in zip(table.to_pylist(), expected, strict=True):
        assert {key: row[key] for key in wanted} == pytest.approx(wanted)


def speller(tokenizer):
    tokens = tokenizer.tokens()
    return lambda text: [tokens[token] for token in tokenizer.encode(text)]


@pytest.fixture(scope="module", params=SETTINGS, ids=str)
def tokenizer(request):
    return train(Corpus.from_texts(NUMBERS, **request.param), 450)


@given(texts=st.lists(st.text("0179 \n.xé١٢５", max_size=30), min_size=1, max_size=25).filter(any))
def test_the_numbers_of_a_text_equal_the_naive_ones(tokenizer, texts):
    expected = naive_text_digits(map(speller(tokenizer), texts))
    assert_rows(metrics.text_digits(tokenizer, texts, resamples=10), expected)


@pytest.mark.slow
def test_sums_equal_the_naive_ones(tokenizer):
    assert_rows(metrics.arithmetic(tokenizer), naive_arithmetic(speller(tokenizer)))


def test_both_equal_a_calculation_with_tiktoken(shared, o200k):
    ours, peer = o200k

    def spell(text):
        return peer.decode_tokens_bytes(peer.encode_ordinary(text))

    assert_rows(metrics.arithmetic(ours), naive_arithmetic(spell))
    for name in ("math_gsm8k", "code_python"):
        text = lzma.decompress((shared / f"data/heldout/{name}.txt.xz").read_bytes()).decode()
        table = metrics.text_digits(ours, text[:300_000])
        assert_rows(table, naive_text_digits([spell(text[:300_000])]))
        assert table["tokens_per_number_low"][0].as_py() == 1


@pytest.mark.filterwarnings("ignore:training stopped")
def test_right3_lines_sums_up_only_with_its_numbers_reserved():
    def aligned(digits, **options):
        trained = train(Corpus.from_texts(NUMBERS, digits=digits), 1400, **options)
        return metrics.arithmetic(trained)["aligned"][5].as_py()

    assert aligned("single") == 1
    assert aligned("right3") < 0.5
    assert aligned("right3", reserve_numbers=3) == 1


def test_a_text_with_no_number_has_no_rows_and_a_long_number_has_one(tokenizer):
    empty = metrics.text_digits(tokenizer, ["no numbers"])
    assert len(empty) == 0 and "tokens_per_number" in empty.column_names
    assert metrics.text_digits(tokenizer, ["7" * 500, "1", "2"])["length"].to_pylist() == [1, 500]


@pytest.mark.slow
def test_another_librarys_tokenizer(tmp_path):
    peer = tokenizers.Tokenizer(tokenizers.models.WordPiece())
    peer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.WordPieceTrainer(vocab_size=150, special_tokens=["[UNK]"])
    peer.train_from_iterator([*NUMBERS, "+ ="], trainer)
    peer.save(str(tmp_path / "tokenizer.json"))
    foreign = load_any(tmp_path / "tokenizer.json")

    def spell(text):
        ends = [end for _, end in peer.encode(text).offsets]
        return [text[start:end].encode() for start, end in itertools.pairwise([0, *ends])]

    assert_rows(metrics.text_digits(foreign, NUMBERS), naive_text_digits(map(spell, NUMBERS)))
    assert_rows(metrics.arithmetic(foreign), naive_arithmetic(spell))
    rows = {row["change"]: row for row in metrics.robustness(foreign, NUMBERS).to_pylist()}
    assert rows["upper"]["lossy"] and not rows["lower"]["lossy"]  # it has no capital X


def test_an_added_token_between_numbers_does_not_join_them(tmp_path):
    train(Corpus.from_texts(NUMBERS), 300).save(tmp_path / "tokenizer.json", "hf")
    peer = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    peer.add_tokens(["<gap>"])
    peer.save(str(tmp_path / "tokenizer.json"))
    added = load(tmp_path / "tokenizer.json")
    texts = ["12<gap>345 6"]
    assert_rows(metrics.text_digits(added, texts), naive_text_digits(map(speller(added), texts)))
