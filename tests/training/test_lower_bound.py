"""The lower bound: never too high, and close to the linear program's value."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bpetools import BpeToolsError, BpeToolsWarning, Corpus, load, lower_bound, train
from tests import naive_bound as naive
from tests.samples import multilingual, sentences

pytestmark = pytest.mark.filterwarnings("ignore:training stopped")

weights = st.sampled_from([1, 1, 2, 3, 7, 50, 2**55 + 1])
words = st.text("aab é", min_size=1, max_size=7).map(str.encode)
tables = st.dictionaries(words, weights, min_size=1, max_size=4)


def corpus_of(counts, **options):
    return Corpus.from_counts(counts, pretokenizer="none", **options)


def counts_of(corpus, factor=1):
    return {
        corpus.word(number): Fraction(weight, corpus.scale) * factor
        for number, weight in enumerate(corpus.weights.tolist())
    }


def prices_by_word(bound):
    parts = np.split(bound.prices, bound.corpus.offsets[1:-1])
    return {bound.corpus.word(number): part.tolist() for number, part in enumerate(parts)}


def assert_certified(bound, counts):
    assert bound.prices.shape == bound.corpus.ids.shape
    slots = bound.vocab_size - bound.corpus.fixed_tokens
    exact = naive.proven(counts, prices_by_word(bound), slots)
    assert exact * (1 - Fraction(1, 10**9)) <= Fraction(bound.tokens) <= exact


def random_counts(seed):
    draw = random.Random(seed)
    letters, longest = draw.choice([b"ab", b"abc", "aж中".encode()]), draw.choice([5, 8, 14])
    return {
        bytes(draw.choices(letters, k=draw.randint(1, longest))): draw.choice([1, 1, 3, 20, 400])
        for _ in range(draw.randint(2, 30))
    }


@settings(max_examples=40)
@given(tables, st.integers(0, 2))
def test_the_certificate_proves_the_bound_and_no_vocabulary_beats_it(counts, slots):
    bound = lower_bound(corpus_of(counts), 256 + slots)
    assert_certified(bound, counts)
    best = min(naive.fewest(counts, tokens) for tokens in naive.vocabularies(counts, slots))
    assert bound.tokens <= best


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 60))]
)
def test_it_is_the_value_of_the_linear_program(seed):
    counts = random_counts(seed)
    slots = random.Random(seed).randint(1, len(counts))
    bound = lower_bound(corpus_of(counts), 256 + slots)
    assert_certified(bound, counts)
    assert 0.999 <= bound.tokens / naive.linear_program([counts], slots) <= 1 + 1e-7


@pytest.mark.slow
@pytest.mark.parametrize("size", [280, 500])
def test_it_is_that_value_on_sentences(size):
    corpus = Corpus.from_texts(multilingual(12))
    value = naive.linear_program([counts_of(corpus)], size - 256)
    assert 0.999 <= lower_bound(corpus, size).tokens / value <= 1 + 1e-7


def test_a_mix_has_its_weights_and_special_tokens_take_slots():
    sources = {str(seed): corpus_of(random_counts(seed), special_tokens=["<s>"]) for seed in (1, 2)}
    mix = Corpus.mix(sources, shares={"1": 0.9, "2": 0.1})
    bound = lower_bound(mix, 261)
    assert mix.scale > 1
    assert_certified(bound, counts_of(mix))
    assert bound.tokens == pytest.approx(naive.linear_program([counts_of(mix)], 4), rel=1e-3)


@pytest.mark.parametrize(
    ("seed", "slots"),
    [
        (0, 0),
        (0, 5),
        (0, 200),
        *(pytest.param(seed, 1 + seed % 9, marks=pytest.mark.slow) for seed in range(1, 25)),
    ],
)
def test_the_bound_on_the_worst_source(seed, slots):
    sources = {name: corpus_of(random_counts(3 * seed + at)) for at, name in enumerate("xyz")}
    draw = random.Random(seed)
    content = {name: source.size * draw.uniform(0.9, 1.1) for name, source in sources.items()}
    mix = Corpus.mix(sources, shares={"x": 0.8, "*": 0.2})
    bound = lower_bound(mix, 256 + slots, content=content)
    per_unit = {name: counts_of(sources[name], 1 / Fraction(content[name])) for name in sources}
    assert 0.999 <= bound.tokens / naive.linear_program(per_unit.values(), slots) <= 1 + 1e-7

    total = sum(map(Fraction, bound.source_weights.values()))
    mean = Counter()
    for name, counts in per_unit.items():
        weight = Fraction(bound.source_weights[name]) / total
        mean.update({word: weight * count for word, count in counts.items()})
    assert_certified(bound, mean)

    tokenizer = train(mix, 256 + slots)
    worst = max(tokenizer.count_tokens(sources[name]).sum() / content[name] for name in sources)
    assert bound.gap(tokenizer) == pytest.approx(worst / bound.tokens - 1)


def test_bad_content_is_refused():
    corpus = corpus_of({"abab": 2})
    mix = Corpus.mix({"eng": corpus, "hin": corpus})
    for target, content, message in [
        (corpus, {"eng": 1}, "Corpus.mix"),
        (mix, [1, 2], "an amount for each"),
        (mix, {"eng": 1}, '"hin" has no amount'),
        (mix, {"eng": 1, "hinn": 1}, 'did you mean "hin"'),
        (mix, {"eng": 1, "hin": 0}, "above 0"),
        (mix, {"eng": 1, "hin": float("nan")}, "above 0"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            lower_bound(target, 257, content=content)


def test_bad_corpora_and_sizes_are_refused():
    for corpus, size, message in [
        (["text"], 300, "expected a Corpus"),
        (Corpus.from_texts([]), 300, "empty"),
        (corpus_of({"é": 1}, alphabet="chars"), 300, "starts from bytes"),
        (corpus_of({"ab": 1}), 255, "too small"),
        (corpus_of({"ab": 1}), 300.5, "vocab_size"),
        (corpus_of({"a" * 5_000_000: 1}), 300, "too long to bound"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            lower_bound(corpus, size)


def test_a_long_piece_counts_as_one_token():
    short = {b"abab": 500, b"abc": 300, b"bca": 200}
    corpus = corpus_of({b"ab": 1, b"abc" * 400: 1} | short)
    with pytest.warns(BpeToolsWarning, match="25.5% of the text .* valid but weaker"):
        bound = lower_bound(corpus, 258)
    prices = prices_by_word(bound)
    assert prices[b"abc" * 400] == [1] + [0] * 1199
    assert bound.tokens == pytest.approx(naive.proven(short | {b"ab": 1}, prices, 2) + 1)
    assert bound.tokens == pytest.approx(naive.linear_program([short | {b"ab": 1}], 2), rel=0.01)


def test_every_algorithm_has_a_gap():
    lines = multilingual(30)
    corpus = Corpus.from_texts(lines)
    bound = lower_bound(corpus, 600)
    tokenizers = [train(corpus, 600, algorithm=name) for name in ("bpe", "unigram", "wordpiece")]
    tokenizers.append(train(Corpus.from_texts(lines, alphabet="chars"), 600))
    for tokenizer in tokenizers:
        tokens = len(tokenizer.encode_batch(lines).ids)
        assert 0 < bound.gap(tokenizer) == tokens / bound.tokens - 1


def test_a_tokenizer_that_the_bound_does_not_hold_for_is_refused():
    lines = sentences("eng_Latn", 30)
    corpus = Corpus.from_texts(lines)
    bound = lower_bound(corpus, 280)
    for tokenizer, message in [
        (train(corpus, 281), "give lower_bound the vocab_size 281"),
        (train(corpus, 280, algorithm="superbpe", transition=260), "split text as its corpus"),
        (train(Corpus.from_texts(lines, digits="single"), 280), "digits"),
        (train(Corpus.from_texts(lines, normalizer="casefold"), 280), "casefold"),
        ("model.json", "needs a Tokenizer"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            bound.gap(tokenizer)


def test_a_published_tokenizer_that_drops_bytes_of_the_text_is_refused(shared):
    smollm2 = load(shared / "data/tokenizers/smollm2.json")
    clean = lower_bound(Corpus.from_texts(["the theatre"], like=smollm2), 50_000)
    assert clean.gap(smollm2) == pytest.approx(0)
    with pytest.raises(BpeToolsError, match="drops bytes"):
        lower_bound(Corpus.from_texts(["the\x04"], like=smollm2), 50_000).gap(smollm2)
