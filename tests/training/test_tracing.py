import json

from hypothesis import given
from hypothesis import strategies as st

from bpetools import Corpus, trace
from tests import naive


def shown(steps, ids):
    return [steps.tokenizer.token_text(token) for token in ids]


def winners(steps):
    return [(*shown(steps, step.pair), step.count) for step in steps]


def test_banana_has_a_tie():
    steps = trace(Corpus.from_texts(["banana banana"], pretokenizer="none"), 10, min_frequency=2)
    first = steps[0]
    assert (first.pair, first.count, first.token, first.ties) == ((97, 110), 4, 256, ((110, 97),))
    assert (len(steps), steps.exhausted, steps[-1].words[0].ids) == (4, True, (259, 32, 259))


def test_count_and_replacements_differ_where_pairs_overlap():
    (step,) = trace(Corpus.from_texts(["aaa"]), rounds=1)
    assert (step.count, step.replacements) == (2, 1)


def test_hug_and_pug():
    steps = trace(Corpus.from_counts({"hug": 3, "pug": 2}, alphabet="chars"), rounds=2)
    assert winners(steps) == [("u", "g", 5), ("h", "ug", 3)]
    assert [steps.tokens_per_word, *(step.tokens_per_word for step in steps)] == [3, 2, 1.4]


def test_the_first_merge_with_a_marker_is_w_e():
    counts = {"low": 5, "lower": 2, "newest": 6}
    steps = trace(Corpus.from_counts(counts, alphabet="chars", end_of_word="</w>"), 1, top=20)
    assert winners(steps) == [("w", "e", 8)]
    assert dict(steps[0].leaders)[ord("e"), ord("s")] == 6
    assert shown(steps, steps[0].words[1].ids) == ["l", "o", "we", "r", "</w>"]


def test_merges_are_replayed_on_an_unseen_word():
    corpus = Corpus.from_counts(
        dict.fromkeys(["low", "lower", "lowest", "slow"], 1), alphabet="chars"
    )
    steps = trace(corpus, rounds=6, unseen=["newer", "slower"])
    assert winners(steps)[:3] == [("l", "o", 4), ("lo", "w", 4), ("low", "e", 2)]
    assert (len(steps), shown(steps, steps[-1].unseen[0])) == (6, list("newer"))
    assert shown(steps, steps[1].unseen[1]) == ["s", "low", "e", "r"]
    assert json.loads(json.dumps(steps.to_json()))["tokens"][257] == "low"


@given(
    st.dictionaries(
        st.text("abc", min_size=1, max_size=9), st.integers(1, 5), min_size=1, max_size=6
    )
)
def test_every_field_equals_a_recount(counts):
    corpus = Corpus.from_counts(counts)
    words = naive.words_of(corpus)
    for step in trace(corpus, 8, top=3):
        pairs, before = naive.count_pairs(words), sum(len(word) * weight for word, weight in words)
        words = naive.merge(words, step.pair, step.token)
        after = sum(len(word) * weight for word, weight in words)
        assert list(step.leaders) == sorted(pairs.items(), key=lambda e: (-e[1], e[0]))[:3]
        assert step.tied == list(pairs.values()).count(step.count) - 1
        assert (step.replacements, step.tokens_per_word) == (
            before - after,
            after / sum(counts.values()),
        )
        assert [(list(word.ids), word.weight) for word in step.words] == words
        assert step.vocab_size == 256 + step.round


def test_a_pair_that_is_too_long_is_marked_and_in_no_tie(cli):
    step = trace(Corpus.from_counts({"aaaa": 6, "abab": 3}), max_token_length=2)[1]
    assert step.leaders[:2] == (((97, 98), 6), ((256, 256), 6))
    assert (step.too_long, step.ties, step.tied) == (((256, 256),), (), 0)
    output = cli("trace", "--counts", "aaaa=10", "abab=3", "--max-token-length", 2, "--words", 1)[1]
    assert "aa + aa: 10 (too long)" in output and "the 1 commonest of 2 words" in output
