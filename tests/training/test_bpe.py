import json
import random

import numpy as np
import pytest
import rustbpe
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from bpetools import BpeToolsError, BpeToolsWarning, Corpus, train
from bpetools.corpus.corpus import mix_by
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.training import job, learner, pair_finders
from bpetools.training.bpe import keeping_source_histograms
from tests import naive
from tests.samples import multilingual, real_lines

pytestmark = pytest.mark.filterwarnings("ignore:training stopped")

tables = st.dictionaries(
    st.text("aab é中", min_size=1, max_size=14),
    st.sampled_from([1, 1, 2, 3, 7, 2**33]),
    max_size=12,
)


def made(tokenizer):
    return list(zip(map(tuple, tokenizer.merges.tolist()), tokenizer.counts.tolist(), strict=True))


def spelled(tokenizer):
    return [tuple(map(tokenizer.token_text, pair)) for pair in tokenizer.merges]


@given(
    tables,
    st.sampled_from(learner.TIE_BREAKS),
    st.integers(1, 4),
    st.sampled_from([None, 1, 2, 3, 5]),
    st.sampled_from([{}, {"alphabet": "chars"}, {"end_of_word": "</w>"}]),
)
def test_merges_equal_the_naive_trainers(counts, tie_break, min_frequency, longest, settings):
    corpus = Corpus.from_counts(counts, pretokenizer="none", **settings)
    rules = {"min_frequency": min_frequency, "tie_break": tie_break}
    tokenizer = train(corpus, num_merges=40, max_token_length=longest, **rules)
    if tie_break == "huggingface" and "alphabet" in settings:
        rules["tie_break"] = "lowest_id"
    base, allowed = (
        tokenizer.vocab_size - len(tokenizer.merges),
        longest and (lambda s: len(s) <= longest),
    )
    assert made(tokenizer) == naive.train(
        naive.words_of(corpus), 40, base, allowed=allowed, **rules
    )


@given(
    st.lists(tables.filter(len), min_size=2, max_size=4),
    st.sampled_from(learner.TIE_BREAKS),
    st.sampled_from([{}, {"max_token_length": 3}, {"whole_characters": True}]),
    st.sampled_from([{}, {"alphabet": "chars"}, {"end_of_word": "</w>"}]),
    st.integers(0, 40),
)
def test_training_gives_each_sources_histogram(counts, tie_break, rules, settings, merges):
    settings = settings | {"pretokenizer": "none", "special_tokens": ["<s>"]}
    sources = {
        str(number): Corpus.from_counts(table, **settings) for number, table in enumerate(counts)
    }
    mix = mix_by(sources, {name: 1 + int(name) for name in sources}, 1)
    with keeping_source_histograms() as histograms:
        tokenizer = train(mix, num_merges=merges, tie_break=tie_break, **rules)
    assert histograms.keys() == sources.keys()
    for name, source in sources.items():
        assert histograms[name].tolist() == tokenizer.count_tokens(source).tolist()


def test_histograms_from_training_with_reserved_numbers_equal_the_naive_encoders():
    counts = {"a": {"1234": 3, "hug12": 2, "999": 1}, "b": {"hugs": 5, "1234": 1, "77777": 4}}
    sources = {name: Corpus.from_counts(counts[name], pretokenizer="none") for name in counts}
    with keeping_source_histograms() as histograms:
        tokenizer = train(Corpus.mix(sources, shares={"*": 1}), 360, reserve_numbers=2)
    merges = list(map(tuple, tokenizer.merges.tolist()))
    for name, table in counts.items():
        expected = np.zeros(tokenizer.vocab_size, int)
        for word, count in table.items():
            np.add.at(expected, list(naive.encode(list(word.encode()), merges)), count)
        assert histograms[name].tolist() == expected.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("divisor", [1, 400])
@pytest.mark.parametrize("tie_break", learner.TIE_BREAKS)
def test_growing_and_indexing_again_change_nothing(monkeypatch, tie_break, divisor):
    monkeypatch.setattr(job, "_FLOOR_DIVISOR", divisor)
    monkeypatch.setattr(pair_finders, "STRIDE", 256)
    monkeypatch.setattr(learner, "GRID_SYMBOLS", 0 if divisor == 1 else 256)
    monkeypatch.setattr(learner, "_WORDS_AT_ONCE", 7)
    draw = random.Random(0)
    texts = [bytes(draw.choices(range(70), range(70), k=150)) for _ in range(30)]
    corpus = Corpus.from_texts([*texts, *[b"abcabc"] * 500], pretokenizer="none")
    rules = {"min_frequency": 1, "tie_break": tie_break}
    assert made(train(corpus, num_merges=150, **rules)) == naive.train(
        naive.words_of(corpus), 150, **rules
    )


def test_words_are_laid_out_in_a_stable_order_of_weight():
    weights = np.random.default_rng(0).choice([1, 2, 65_534, 65_535, 65_536, 2**40], 500)
    assert (learner._by_weight(weights) == weights.argsort(kind="stable")).all()


def assert_equals_rustbpe(texts, size):
    peer = rustbpe.Tokenizer()
    peer.train_from_iterator(iter(texts), size, pattern=PATTERNS["cl100k"].regex)
    ours = train(Corpus.from_texts(texts, pretokenizer="cl100k"), size, min_frequency=1)
    assert ours.vocab_size == size
    theirs = [
        bytes(token) for token, _ in sorted(peer.get_mergeable_ranks(), key=lambda entry: entry[1])
    ]
    assert [ours.token_bytes(token) for token in range(size)] == theirs


def test_merges_equal_rustbpes():
    assert_equals_rustbpe(multilingual(), 2000)


def test_merges_equal_rustbpes_on_real_text(shared):
    names = sorted(path.name for path in (shared / "data/train").iterdir() if path.is_dir())
    assert_equals_rustbpe(
        [line for name in names for line in real_lines(shared, name, 300_000)], 32_768
    )


def assert_equals_huggingface(texts, size):
    level = tokenizers.pre_tokenizers.ByteLevel
    peer = tokenizers.Tokenizer(tokenizers.models.BPE())
    peer.pre_tokenizer = level(add_prefix_space=False)
    settings = {"initial_alphabet": level.alphabet(), "min_frequency": 2, "show_progress": False}
    peer.train_from_iterator(texts, tokenizers.trainers.BpeTrainer(vocab_size=size, **settings))
    model = json.loads(peer.to_str())["model"]
    ours = train(Corpus.from_texts(texts, pretokenizer="gpt2"), size, tie_break="huggingface")
    renumbered = [
        [naive.HUGGINGFACE.get(token, token) for token in pair] for pair in ours.merges.tolist()
    ]
    assert renumbered == [[model["vocab"][token] for token in pair] for pair in model["merges"]]


def test_the_huggingface_tie_rule_gives_its_merges():
    assert_equals_huggingface(multilingual(), 3000)


def test_the_huggingface_tie_rule_on_real_text(shared):
    names = ["eng_Latn", "hin_Deva", "zho_Hans", "code_python"]
    assert_equals_huggingface(
        [line for name in names for line in real_lines(shared, name, 200_000)], 12_000
    )


def test_banana():
    corpus = Corpus.from_texts(["banana banana"], pretokenizer="none")
    with pytest.warns(BpeToolsWarning, match="stopped at 260 tokens of the 300"):
        tokenizer = train(corpus, 300)
    assert made(tokenizer)[0] == ((97, 110), 4)
    assert tokenizer.encode("banana banana").tolist() == [259, 32, 259]


@pytest.mark.parametrize("count", [3_000_000_000, 2**32 + 1, 2**55 + 1])
def test_large_counts_are_exact(count):
    assert made(train(Corpus.from_counts({"qq": count, "xy": 5}), 257)) == [((113, 113), count)]


def test_overlapping_pairs_are_counted():
    assert made(train(Corpus.from_counts({"aaa": 2, "bc": 3}), 257)) == [((97, 97), 4)]


def test_running_out_of_pairs():
    assert spelled(train(Corpus.from_texts(["abab"]), 300, min_frequency=1)) == [
        ("a", "b"),
        ("ab", "ab"),
    ]
    assert train(Corpus.from_texts([]), 300).vocab_size == 256


def test_the_length_limit_is_inclusive_and_holds_for_first_pairs():
    corpus = Corpus.from_texts(["abcd abcd"], pretokenizer="whitespace")
    assert spelled(train(corpus, 300, min_frequency=1, max_token_length=1)) == []
    expected = [("a", "b"), ("c", "d"), ("ab", "cd")]
    assert spelled(train(corpus, 300, min_frequency=1, max_token_length=4)) == expected


@pytest.mark.parametrize("text", ["ab ac ad ae", "ae ad ac ab"])
def test_ties_with_a_marker_do_not_depend_on_order(text):
    corpus = Corpus.from_texts([text], pretokenizer="whitespace", end_of_word="</w>")
    assert spelled(train(corpus, num_merges=3, min_frequency=1)) == [
        ("a", "b"),
        ("a", "c"),
        ("a", "d"),
    ]


def test_special_tokens_are_cut_out_and_follow_the_merges():
    tokenizer = train(Corpus.from_texts(["<eos> <eos>"], special_tokens=["<eos>"]), 300)
    assert (len(tokenizer.merges), tokenizer.special_tokens) == (0, {"<eos>": 256})


def test_runs_of_newlines_are_learned_from_a_file(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a\n\n\nb\n\n\n")
    assert made(train(Corpus.from_files(tmp_path / "a.txt", pretokenizer="gpt2"), 257))[0][0] == (
        10,
        10,
    )


@pytest.mark.parametrize("letters", ["a", "ACGT"])
def test_a_word_of_a_megabyte(letters):
    word = "".join(random.Random(0).choices(letters, k=1 << 20))
    tokenizer = train(Corpus.from_texts([word]), 2000, min_frequency=1)
    ids = tokenizer.encode(word)
    assert tokenizer.decode(ids) == word
    assert len(ids) == 1 if letters == "a" else len(ids) < len(word) / 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either vocab_size or num_merges"),
        ({"vocab_size": 300, "num_merges": 3}, "either vocab_size or num_merges"),
        ({"vocab_size": 4}, "need 257"),
        ({"vocab_size": 300.5}, "whole number"),
        ({"vocab_size": 10**12}, "more than the limit"),
        ({"num_merges": 3, "tie_break": "lowest"}, 'did you mean "lowest_id"'),
        ({"num_merges": 3, "min_frequency": -1}, "min_frequency"),
        ({"num_merges": 3, "algorithm": "bigram"}, "unknown algorithm"),
        ({"num_merges": 3, "transition": 0.5}, "takes no transition"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(BpeToolsError, match=message):
        train(Corpus.from_texts(["abcdéfgh"], alphabet="chars"), **arguments)
