"""The solver's kernels against their naive twins, at arbitrary prices."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpetools import Corpus
from bpetools.kernels.training import byte_prices, primal_dual
from bpetools.training.convex.blocks import Blocks, word_scratch
from bpetools.training.convex.exchange import Exchange
from bpetools.training.convex.relaxation import Relaxation
from bpetools.training.convex.substring_index import SubstringIndex, keys_of, take
from tests import naive_bound as naive

words = st.lists(st.sampled_from(b"aab\x00\xff"), min_size=1, max_size=12).map(bytes)
tables = st.dictionaries(words, st.integers(1, 9), min_size=1, max_size=30)
seeds = st.integers(0, 1000)


class Case:
    """Words with random prices, and a lattice of a random half of their substrings."""

    def __init__(self, counts, seed, min_price=-np.inf):
        self.draw = draw = random.Random(seed)
        self.counts = counts
        self.corpus = Corpus.from_counts(counts, pretokenizer="none")
        self.weights = self.corpus.weights.astype(float)
        self.index = SubstringIndex(self.corpus.words, 1024)
        self.prices = {word: [draw.randint(-2, 8) / 8 for _ in word] for word in counts}
        sums = [np.cumsum([0, *prices]) for prices in self.prices.values()]
        self.sums = np.concatenate(sums).astype(np.float32)
        strings = [text for text in naive.gains(counts, self.prices) if draw.random() < 0.5]
        located = self.index.find([*strings, b"zz"])
        self.candidates = take(located, keys_of(located).argsort())
        self.strings = self.index.strings(self.candidates)
        assert sorted(self.strings) == sorted(strings)
        blocks = Blocks(self.index)
        blocks.fill(self.candidates, self.sums, min_price)
        self.lattice = blocks.all[0].lattice

    def uses(self, number):
        rows = slice(*self.lattice.bounds[number : number + 2])
        starts, ends, _, uses = (column[rows].tolist() for column in self.lattice[1:])
        return dict(zip(zip(starts, ends, strict=True), uses, strict=True))

    def by_word(self, values):
        parts = np.split(values.astype(float), self.index.word_starts[1:-1])
        return dict(zip(self.counts, parts, strict=True))


@given(tables, seeds, st.sampled_from([2, 3, 1024]), st.sampled_from([1, 4, 999]))
def test_the_largest_gains(counts, seed, max_length, count):
    case = Case(counts, seed)
    index = SubstringIndex(case.corpus.words, max_length)
    best = index.best(case.weights, case.sums, count, 0.25, free_price=0.75)
    gains = naive.gains(counts, case.prices, 0.75)
    eligible = [gain for text, gain in gains.items() if gain > 0.25 and len(text) <= max_length]
    assert sorted(best.gains) == sorted(eligible)[-count:]
    assert [gains[text] for text in index.strings(best)] == best.gains.tolist()


@given(tables, seeds, st.sampled_from([-9, 0.5, 1]))
def test_the_lattice_lists_the_occurrences_above_a_price(counts, seed, min_price):
    case = Case(counts, seed, min_price)
    texts = []
    for number, word in enumerate(counts):
        expected = [
            (start, end)
            for start, end in sorted(naive.spans(word), key=lambda span: (span[0], -span[1]))
            if word[start:end] in case.strings and sum(case.prices[word][start:end]) > min_price
        ]
        assert list(case.uses(number)) == expected
        texts += [word[start:end] for start, end in expected]
    assert [case.strings[number] for number in case.lattice.candidates] == texts


@given(tables, seeds)
def test_a_step(counts, seed):
    case = Case(counts, seed)
    case.lattice.uses[:] = [case.draw.random() for _ in case.lattice.uses]
    shares = np.array([case.draw.random() for _ in case.strings], np.float32)
    share_of = dict(zip(case.strings, shares.tolist(), strict=True))
    old_uses = [case.uses(number) for number in range(len(counts))]
    sizes, starts = np.zeros_like(case.sums), case.index.word_starts
    tallies = np.zeros((len(shares), 2), np.float32)
    scratch = word_scratch(np.float32)
    primal_dual.set_step_sizes(case.lattice, starts, 2.5, scratch, sizes)
    primal_dual.take_step(
        case.lattice, starts, case.weights, shares, shares / 2, sizes, np.float32(0.5), case.sums,
        scratch, tallies,
    )  # fmt: skip
    estimates = np.zeros(len(counts))
    primal_dual.estimate_tokens(case.lattice, starts, case.sums, estimates)

    excess = Counter()
    for number, (word, uses) in enumerate(zip(counts, old_uses, strict=True)):
        pulls = [sum(b - a for a, b in uses if a <= byte < b) for byte in range(len(word))]
        word_shares = {span: share_of[word[slice(*span)]] for span in uses}
        step_sizes = [2.5 / (1 + pull) for pull in pulls]
        prices, uses = naive.step(case.prices[word], uses, word_shares, step_sizes, 0.5)
        assert np.diff(case.by_word(case.sums)[word]) == pytest.approx(prices, abs=1e-4)
        assert case.uses(number) == pytest.approx(uses, abs=1e-4)
        savings = {span: sum(prices[slice(*span)]) - 1 for span in uses}
        tokens = sum(prices) - sum(uses[span] * savings[span] for span in uses)
        assert estimates[number] == pytest.approx(tokens, abs=1e-3)
        for span, use in uses.items():
            wanted = use + 0.5 * savings[span]
            excess[word[slice(*span)]] += counts[word] * max(wanted - word_shares[span], 0)
    expected = [excess[text] for text in case.strings]
    assert tallies[:, primal_dual.EXCESS] == pytest.approx(expected, abs=1e-2)


@given(st.floats(0, 1, width=32), st.integers(0, 40), st.integers(0, 40), st.floats(0, 0.5))
def test_a_share_moves_to_where_its_excess_pays_for_its_slot(share, excess, binding, firmness):
    tallies = np.array([[[excess, 0]], [[0, binding]]], np.float32)
    shares, floors = np.array([[share], [share / 2]], np.float32)
    primal_dual.move_shares(tallies, 10.0, firmness, shares, floors)
    cost = 10 * (1 + firmness * (1 - 2 * share))
    target = share + (excess - cost) / binding if binding else 0
    assert shares[0] == pytest.approx(min(max(target, share / 2), 1), abs=1e-5)
    assert floors[0] <= shares[0] and not tallies.any()


@given(tables, seeds)
def test_tightened_prices_are_the_shortest_paths(counts, seed):
    case = Case(counts, seed)
    starts = case.index.word_starts
    gains = np.zeros(len(case.strings))
    byte_prices.add_gains(case.lattice, starts, case.weights, case.sums, gains)
    assert gains.tolist() == [naive.gains(counts, case.prices)[text] for text in case.strings]

    kept = {text: case.draw.choice([0, 0.25, 1]) for text in case.strings}
    tightened = np.empty_like(case.sums)
    kept_gain = np.array(list(kept.values()), np.float32)
    byte_prices.tighten(case.lattice, starts, case.sums, kept_gain, tightened)
    for word, sums in case.by_word(tightened).items():
        shortest = list(range(len(word) + 1))
        for end in range(1, len(word) + 1):
            for start in range(end):
                gain = max(sum(case.prices[word][start:end]) - 1, 0)
                cost = 1 + gain * kept.get(word[start:end], 1)
                shortest[end] = min(shortest[end], shortest[start] + cost)
        assert sums.tolist() == shortest


@given(tables, seeds)
def test_the_first_uses_are_a_shortest_segmentation(counts, seed):
    case = Case(counts, seed)
    starts, token_counts = case.index.word_starts, np.zeros(len(case.strings))
    scratch = word_scratch(np.int32), word_scratch(np.int32)
    byte_prices.use_fewest(case.lattice, starts, case.weights, *scratch, token_counts)
    byte_prices.price_segmentation(case.lattice, starts, np.ones(len(case.strings)), case.sums)
    for word, sums in case.by_word(case.sums).items():
        assert sums[-1] == pytest.approx(naive.fewest({word: 1}, case.strings), abs=1e-4)
    saved = sum(token_counts * (case.candidates.lengths - 1))
    assert case.corpus.size - saved == naive.fewest(counts, case.strings)


@given(tables, seeds, st.integers(1, 6))
def test_savings_and_exchanges(counts, seed, slots):
    case = Case(counts, seed)
    relaxation = Relaxation(case.index, case.weights, slots, case.strings)
    relaxation.sums[:] = np.arange(len(case.sums))  # so that no occurrence is left out
    exchange = Exchange(relaxation)
    strings = case.index.strings(relaxation.candidates)
    chosen = set(relaxation.strings(exchange.chosen))
    estimates = exchange._estimated_savings()
    for number, text in enumerate(strings[:30]):
        saving = naive.fewest(counts, chosen - {text}) - naive.fewest(counts, chosen | {text})
        assert exchange._saving(number) == saving
        if all(word.find(text) == word.rfind(text) for word in counts):
            assert estimates[number] == saving
    saved = exchange.improve(3)
    improved = set(relaxation.strings(exchange.chosen))
    assert naive.fewest(counts, chosen) - naive.fewest(counts, improved) == saved >= 0
    assert len(improved) <= slots
