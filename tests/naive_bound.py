"""Slow, obvious versions of the lower bound's parts. `counts` maps words to their weights."""

import itertools
from collections import Counter
from fractions import Fraction

import highspy


def spans(word):
    """Each stretch of two or more bytes."""
    return [(start, end) for start in range(len(word)) for end in range(start + 2, len(word) + 1)]


def gains(counts, prices, free_price=1):
    """`prices` maps each word to the prices of its bytes."""
    totals = Counter()
    for word, count in counts.items():
        for start, end in spans(word):
            totals[word[start:end]] += count * max(sum(prices[word][start:end]) - free_price, 0)
    return totals


def proven(counts, prices, slots):
    """The bound that these prices prove, in exact arithmetic."""
    prices = {word: list(map(Fraction, prices[word])) for word in counts}
    assert all(price <= 1 for word in counts for price in prices[word])
    total = sum(count * sum(prices[word]) for word, count in counts.items())
    return total - sum(gain for _, gain in gains(counts, prices).most_common(slots))


def fewest(counts, tokens):
    """The length of the text in the fewest of these tokens and single bytes."""
    total = 0
    for word, count in counts.items():
        before = [0]
        for end in range(1, len(word) + 1):
            starts = [start for start in range(end - 1) if word[start:end] in tokens]
            before.append(1 + min(before[start] for start in [*starts, end - 1]))
        total += count * before[-1]
    return total


def vocabularies(words, slots):
    strings = sorted({word[start:end] for word in words for start, end in spans(word)})
    return map(set, itertools.combinations(strings, min(slots, len(strings))))


def linear_program(sources, slots):
    """The fewest fractional tokens for the most expensive of these tables of counts."""
    program = highspy.Highs()
    program.silent()
    shares, word_tokens = {}, {}
    for word in {word: None for counts in sources for word in counts}:
        uses = {(start, start + 1): program.addVariable(0, 1) for start in range(len(word))}
        for start, end in spans(word):
            uses[start, end] = program.addVariable(0, 1)
            if word[start:end] not in shares:
                shares[word[start:end]] = program.addVariable(0, 1)
            program.addConstr(uses[start, end] <= shares[word[start:end]])
        for byte in range(len(word)):
            covering = [use for (start, end), use in uses.items() if start <= byte < end]
            program.addConstr(program.qsum(covering) == 1)
        word_tokens[word] = program.qsum(uses.values())
    if shares:
        program.addConstr(program.qsum(shares.values()) <= slots)
    worst = program.addVariable(0, obj=1)
    for counts in sources:
        tokens = program.qsum(float(count) * word_tokens[word] for word, count in counts.items())
        program.addConstr(tokens <= worst)
    program.run()
    return program.getObjectiveValue()


def step(prices, uses, shares, step_sizes, rate):
    """One primal-dual step in one word. `uses` and `shares` are by span."""
    new_uses = {
        span: min(max(use + rate * (sum(prices[slice(*span)]) - 1), 0), shares[span])
        for span, use in uses.items()
    }
    new_prices = []
    for byte, price in enumerate(prices):
        covering = [span for span in uses if span[0] <= byte < span[1]]
        cover = sum(2 * new_uses[span] - uses[span] for span in covering)
        new_prices.append(min(price + step_sizes[byte] * (1 - cover), 1))
    return new_prices, new_uses
