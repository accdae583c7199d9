"""Token counts, ownership, under-trained tokens and shared vocabulary, from their definitions."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import tokenizers

import bpetools
from bpetools import BpeToolsError, Corpus, metrics, train
from tests.samples import sentences

BOILERPLATE = "ZQXJKVBWPFGMYHDCULRSNIOATE"
LINES = {
    "eng_Latn": [*sentences("eng_Latn", 500), *[BOILERPLATE] * 3],
    "rus_Cyrl": sentences("rus_Cyrl", 200) + sentences("eng_Latn", 9, seed=5),
    "id": sentences("hin_Deva", 80),
}
SIZES = {name: len("".join(lines).encode()) for name, lines in LINES.items()}
SOURCES = {name: Corpus.from_texts(lines, special_tokens=["<s>"]) for name, lines in LINES.items()}


@pytest.fixture(scope="module")
def tokenizer():
    return train(Corpus.mix(SOURCES, shares={"*": 1}), 1889)


@pytest.fixture(scope="module")
def counts(tokenizer):
    return {
        name: Counter(token for line in lines for token in tokenizer.encode(line).tolist())
        for name, lines in LINES.items()
    }


def owner_of(token, counts):
    rates = {name: Fraction(own[token], SIZES[name]) for name, own in counts.items()}
    if not (total := sum(rates.values())):
        return "(unused)"
    return next((name for name in rates if rates[name] >= total * Fraction(9, 10)), "(shared)")


def test_token_counts(tokenizer, counts):
    table = metrics.token_counts(tokenizer, SOURCES)
    assert table.column_names == ["id", "token", "eng_Latn", "rus_Cyrl", "source:id"]
    assert [list(row.values()) for row in table.to_pylist()] == [
        [token, tokenizer.token_text(token), *(own[token] for own in counts.values())]
        for token in range(1889)
    ]
    mixed = metrics.token_counts(tokenizer, {"all": Corpus.mix(SOURCES, shares={"*": 1})})
    assert mixed["all"].to_pylist() == [sum(own[n] for own in counts.values()) for n in range(1889)]


def test_ownership(tokenizer, counts):
    owners = {token: owner_of(token, counts) for token in range(256, 1888)}
    tally, total = Counter(owners.values()), sum(counts.values(), Counter())
    assert min(tally.values()) > 20 and len(tally) == 5
    assert metrics.ownership(tokenizer, SOURCES).to_pylist() == [
        {
            "source": name,
            "owned_tokens": tally[name],
            "rare_owned_tokens": sum(total[n] < 10 for n in owners if owners[n] == name),
            "owned_share": tally[name] / 1632,
            "shared_tokens": tally["(shared)"],
            "unused_tokens": tally["(unused)"],
            "merged_tokens": 1632,
        }
        for name in LINES
    ]


@pytest.mark.parametrize("size", range(41, 60))
def test_exactly_nine_tenths_is_ownership(size):
    texts = {"a": {"hi": 9, "x": size - 18}, "b": {"hi": 1, "x": size - 2}}
    sources = {name: Corpus.from_counts(one) for name, one in texts.items()}
    owned = metrics.ownership(train(sources["a"], 257), sources)["owned_tokens"]
    assert owned.to_pylist() == [1, 0]


def test_undertrained_tokens(tokenizer, counts):
    shares = {"eng_Latn": 0.9, "rus_Cyrl": 0.05, "id": 0.05}
    rates = [sum(shares[s] * counts[s][n] / SIZES[s] for s in LINES) for n in range(1889)]
    expected = np.array(rates) * 2e6 / sum(rates)
    found = metrics.undertrained(tokenizer, SOURCES, "2M", {"eng_Latn": "90%", "*": 0.1}, 100)
    assert found.expected == pytest.approx(expected)
    owners = {token: owner_of(token, counts) for token in range(256, 1888)}
    rows = {row["owner"]: row for row in found.by_owner.to_pylist()}
    assert {name: row["undertrained_tokens"] for name, row in rows.items()} == {
        name: sum(expected[n] < 100 for n in owners if owners[n] == name)
        for name in {*owners.values()}
    }
    assert 0 < rows["rus_Cyrl"]["undertrained_tokens"] < rows["rus_Cyrl"]["tokens"]
    assert rows["id"]["stands_for"] == pytest.approx(0.05 / SIZES["id"] * 2e6 / sum(rates))
    listed = {(row["kind"], row["token"]): row for row in found.tokens.to_pylist()}
    assert listed["long and rare", BOILERPLATE]["count"] == 3
    stones = [row for (kind, _), row in listed.items() if kind == "stepping stone"]
    assert all(row["count"] == 0 and row["id"] in tokenizer.merges for row in stones)
    unused = [len(tokenizer.token_bytes(n)) for n in owners if owners[n] == "(unused)"]
    assert [row["bytes"] for row in stones] == sorted(unused, reverse=True)[:20]
    natural = metrics.undertrained(tokenizer, SOURCES, sum(c.total() for c in counts.values()))
    assert natural.expected == pytest.approx(
        [sum(c[n] for c in counts.values()) for n in range(1889)]
    )


def test_shared_vocabulary(tokenizer):
    other, lines = train(SOURCES["rus_Cyrl"], 700), sentences("rus_Cyrl", 50, seed=9)
    ones, others = ({*one.tokens()} - {b"<s>"} for one in (tokenizer, other))
    plain = {"shared": len(ones & others), "jaccard": len(ones & others) / len(ones | others)}
    assert metrics.shared_vocabulary(tokenizer, other) == plain
    p, q = (
        Counter(map(one.token_bytes, one.encode_batch(lines).ids)) for one in (tokenizer, other)
    )
    pairs = [(p[token] / p.total(), q[token] / q.total()) for token in ones | others]
    wanted = plain | {"weighted_jaccard": sum(map(min, pairs)) / sum(map(max, pairs))}
    for texts in (lines, Corpus.from_texts(lines)):
        assert metrics.shared_vocabulary(tokenizer, other, texts) == pytest.approx(wanted)
    assert metrics.shared_vocabulary(other, other, lines)["weighted_jaccard"] == pytest.approx(1)
    piece = tokenizers.models.WordPiece({"[UNK]": 0, "e": 1, "xyzzy": 2}, unk_token="[UNK]")
    foreign = bpetools.ForeignTokenizer(tokenizers.Tokenizer(piece))
    assert metrics.shared_vocabulary(foreign, other) == {"shared": 1, "jaccard": 1 / 700}


@pytest.mark.parametrize(
    "splitting, algorithm",
    [({"end_of_word": "</w>"}, "bpe"), ({"alphabet": "chars"}, "bpe"), ({}, "wordpiece")],
)
def test_a_tokenizer_shares_all_of_its_entries_with_itself(splitting, algorithm):
    lines = sentences("eng_Latn", 300)
    whole = train(Corpus.from_texts(lines, **splitting), 600, algorithm=algorithm)
    wanted = {"shared": 600, "jaccard": 1, "weighted_jaccard": 1}
    assert metrics.shared_vocabulary(whole, whole, lines) == pytest.approx(wanted)


def test_an_end_of_word_marker_tells_tokens_apart():
    lines = sentences("eng_Latn", 300)
    first, second = (
        train(Corpus.from_texts(texts, end_of_word="</w>"), 600)
        for texts in (lines[:150], lines[150:])
    )
    ones, others = set(first.token_texts()), set(second.token_texts())
    assert len(ones) == 600
    wanted = {"shared": len(ones & others), "jaccard": len(ones & others) / len(ones | others)}
    assert metrics.shared_vocabulary(first, second) == wanted


def test_a_vocabulary_with_gaps(tokenizer, tmp_path):
    small = train(Corpus.from_texts(LINES["eng_Latn"]), 300)
    small.save(tmp_path / "ranks.tiktoken", "tiktoken")
    settings = {"pretokenizer": "cl100k-marks", "special_tokens": {"<e>": 305}}
    gapped = bpetools.load(tmp_path / "ranks.tiktoken", **settings)
    assert gapped.vocabulary() == dict(enumerate(small.tokens())) | {305: b"<e>"}
    tokens = metrics.token_counts(gapped, SOURCES)["token"].to_pylist()
    assert tokens[299:] == [small.token_text(299), *[None] * 5, "<e>"]


def test_an_audit_of_a_corpus_is_that_of_its_text(tokenizer):
    ours, theirs = (metrics.audit(tokenizer, one) for one in (SOURCES["id"], LINES["id"]))
    for field in ("counts", "never", "rare"):
        assert getattr(ours, field).tolist() == getattr(theirs, field).tolist() != []


def test_a_corpus_like_a_tokenizer(tmp_path):
    settings = {"digits": "single", "normalizer": "nfkc", "prefix_space": True, "alphabet": "chars"}
    settings |= {"pretokenizer": "gpt2", "special_tokens": ["<s>"], "end_of_word": "_"}
    (tmp_path / "a.txt").write_text(text := "ﬁne 123<s>né", "utf-8")
    wanted = Corpus.from_texts([text], **settings)
    like = train(wanted, num_merges=0)
    for made in (
        Corpus.from_texts([text], like=like),
        Corpus.from_files(tmp_path / "a.txt", like=like),
        Corpus.from_counts({text: 1}, like=wanted),
    ):
        assert (made.splitting, made.ids.tolist()) == (wanted.splitting, wanted.ids.tolist())
    changes = {"pretokenizer": "o200k", "prefix_space": False, "normalizer": "none"}
    changed = Corpus.from_texts([text], like=like, **changes)
    assert changed.splitting == Corpus.from_texts([text], **settings | changes).splitting


def test_bad_input(tokenizer):
    unlike = Corpus.from_texts(["a"], digits="single")
    for call, message in [
        (
            lambda: metrics.token_counts(tokenizer, {"x": unlike}),
            '"x" was split .* digits "single"',
        ),
        (lambda: metrics.audit(tokenizer, unlike), "split with other settings"),
        (lambda: metrics.ownership(tokenizer, {}), "by name"),
        (lambda: metrics.undertrained(tokenizer, SOURCES, 9, {"eng_latn": 1}), "did you mean"),
        (
            lambda: metrics.undertrained(tokenizer, SOURCES, "lots"),
            "training_tokens: .* not a count",
        ),
        (lambda: metrics.undertrained(tokenizer, SOURCES, 0), "above 0"),
        (lambda: Corpus.from_texts(["a"], like="model.json"), "like must be a tokenizer"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            call()
