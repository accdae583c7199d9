"""How many tokens a candidate saves, when words are segmented into the fewest tokens.

A candidate's saving is the length of the text without it, minus the length with it, while the
rest of the vocabulary stays as it is. `chosen` says which candidates are in the vocabulary.
"""

from bpetools.kernels.jit import Array, inline, kernel
from bpetools.kernels.machine import item, put
from bpetools.kernels.training.word_lattice import WordLattice, occurrences_in


@inline
def _fewest_before(
    lattice: WordLattice, word: int, length: int, chosen: Array, before: Array
) -> int:
    """Write the fewest tokens up to each position of a word, and return those of the whole word."""
    starts, ends, candidates, _ = occurrences_in(lattice, word)
    for at in range(length + 1):
        put(before, at, at)
    occurrence = 0
    for at in range(length):
        reached = item(before, at) + 1
        put(before, at + 1, min(item(before, at + 1), reached))
        while occurrence < len(starts) and item(starts, occurrence) == at:
            if chosen[candidates[occurrence]]:
                end = item(ends, occurrence)
                put(before, end, min(item(before, end), reached))
            occurrence += 1
    return item(before, length)


@inline
def _fewest_after(
    lattice: WordLattice, word: int, length: int, chosen: Array, after: Array
) -> None:
    """Write the fewest tokens from each position of a word to its end."""
    starts, ends, candidates, _ = occurrences_in(lattice, word)
    put(after, length, 0)
    occurrence = len(starts) - 1
    for at in range(length - 1, -1, -1):
        fewest = item(after, at + 1)
        while occurrence >= 0 and item(starts, occurrence) == at:
            if chosen[candidates[occurrence]]:
                fewest = min(fewest, item(after, item(ends, occurrence)))
            occurrence -= 1
        put(after, at, fewest + 1)


@kernel
def estimate_savings(
    lattice: WordLattice,
    word_starts: Array,
    weights: Array,
    chosen: Array,
    work: Array,
    savings: Array,
) -> None:
    """Add up the savings of all the candidates in one pass.

    Each occurrence is judged alone, so this is exact unless a word has the candidate twice. `work`
    is scratch space with four rows, each with an item for each position of a word.
    """
    before, after, best, second_best = work[0], work[1], work[2], work[3]
    for word in range(len(word_starts) - 1):
        length = item(word_starts, word + 1) - item(word_starts, word) - 1
        starts, ends, candidates, _ = occurrences_in(lattice, word)
        fewest = _fewest_before(lattice, word, length, chosen, before)
        _fewest_after(lattice, word, length, chosen, after)

        # For each byte, find the two shortest segmentations that cover it with different tokens.
        for at in range(length):
            put(best, at, item(before, at) + 1 + item(after, at + 1))
            put(second_best, at, length)
        for occurrence in range(len(starts)):
            start, end = item(starts, occurrence), item(ends, occurrence)
            through = item(before, start) + 1 + item(after, end)
            if chosen[candidates[occurrence]]:
                for at in range(start, end):
                    put(second_best, at, min(item(second_best, at), max(item(best, at), through)))
                    put(best, at, min(item(best, at), through))
            elif through < fewest:
                savings[candidates[occurrence]] += weights[word] * (fewest - through)

        for occurrence in range(len(starts)):
            start, end = item(starts, occurrence), item(ends, occurrence)
            candidate = candidates[occurrence]
            if chosen[candidate] and item(before, start) + 1 + item(after, end) == fewest:
                savings[candidate] += weights[word] * (item(second_best, start) - fewest)


@kernel
def exact_saving(
    lattice: WordLattice,
    word_starts: Array,
    weights: Array,
    chosen: Array,
    before: Array,
    candidate: int,
    words: Array,
) -> float:
    """One candidate's saving. `words` lists the words that it occurs in, once each."""
    was_chosen = chosen[candidate]
    saving = 0.0
    for number in range(len(words)):
        word = item(words, number)
        length = item(word_starts, word + 1) - item(word_starts, word) - 1
        chosen[candidate] = False
        without = _fewest_before(lattice, word, length, chosen, before)
        chosen[candidate] = True
        saving += weights[word] * (without - _fewest_before(lattice, word, length, chosen, before))
    chosen[candidate] = was_chosen
    return saving
