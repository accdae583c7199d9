"""Each format's own tools give our IDs, or the export is refused."""

import io
import itertools
import os
import random
from dataclasses import replace

import pytest
import tokenizers
from subword_nmt.apply_bpe import BPE

import bpetools
from bpetools import BpeToolsError, BpeToolsWarning, convert, load
from bpetools.formats import FORMATS
from bpetools.pretokenize.patterns import DIGIT_POLICIES, PATTERNS
from tests.formats.peers import (
    BYTE_NAMES,
    TEXTS,
    added,
    byte_level,
    hf_1_ids,
    hf_file,
    hf_ids,
    our_ids,
    tiktoken_ids,
    trained,
    with_steps,
)
from tests.samples import multilingual, sentences

pytestmark = pytest.mark.filterwarnings("ignore:the custom regex")

GRID = [*itertools.product(PATTERNS, DIGIT_POLICIES)]
REGEXES = [r"\w+|[^\w\s]+", r"\d{1,2}+|[a-z]+$| ", r"(?i:'[stm])|\b\p{L}", r"(?s)a.|^\s"]


def gridded(pattern, digits):
    """Merges learned with no split join across any wrong boundary, so the IDs show one."""
    return with_steps(trained("none", 600), patterns=(pattern,), digits=digits)


def variants():
    languages = {name: sentences(name, 30) for name in ("eng_Latn", "rus_Cyrl")}
    parts = {name: bpetools.Corpus.from_texts(lines) for name, lines in languages.items()}
    lines = bpetools.Corpus.from_texts(multilingual(30))
    return {
        "superbpe": bpetools.train(lines, 500, algorithm="superbpe"),
        "parity": bpetools.train(
            bpetools.Corpus.mix(parts), 350, algorithm="parity", development=languages
        ),
        "chars": trained("cl100k", alphabet="chars"),
        "chars with a prefix space": with_steps(trained(alphabet="chars"), prefix_space=True),
        "nfkc": trained(normalizer="nfkc"),
        "lowercase": trained(normalizer="lowercase"),
        "prefix space": with_steps(trained(), prefix_space=True),
        "prefix space before a split": with_steps(gridded("o200k", "right3"), prefix_space=True),
        "two patterns": with_steps(gridded("none", "free"), patterns=("lines", "qwen2")),
        **{regex: gridded(regex, "pattern") for regex in REGEXES},
        "regex with digits": gridded(r"\d|\w+", "left3"),
    }


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    every = {str(cell): gridded(*cell) for cell in GRID} | variants()
    for number, tokenizer in enumerate(every.values()):
        tokenizer.save(folder / f"{number}.json", "hf")
    return {name: (every[name], folder / f"{n}.json") for n, name in enumerate(every)}


def test_tokenizers_gives_our_ids(exported):
    texts = [text for text in TEXTS if "\u1c89" not in text]  # its case table may be older
    for name, (tokenizer, path) in exported.items():
        assert hf_ids(path, texts) == our_ids(tokenizer, texts), name


def test_tokenizers_1_gives_our_ids_and_we_read_what_it_saves(exported):
    found = hf_1_ids([path for _, path in exported.values()], resave=True)
    for (name, (tokenizer, path)), ids in zip(exported.items(), found, strict=True):
        assert ids == our_ids(tokenizer), name
        assert load(f"{path}.2") == load(path), name


def test_our_exports_come_back_on_their_scanners(exported):
    for name, (tokenizer, path) in exported.items():
        back = load(path)
        if set(tokenizer._model.pretokenizer.patterns) <= set(PATTERNS):
            assert back == tokenizer, name
        assert our_ids(back) == our_ids(tokenizer), name


@pytest.mark.parametrize("name", ["('cl100k', 'pattern')", "chars"])
def test_tokenizers_decodes_an_export(exported, name):
    tokenizer, path = exported[name]
    peer = tokenizers.Tokenizer.from_file(str(path))
    assert peer.decode_batch(our_ids(tokenizer), skip_special_tokens=False) == TEXTS


@pytest.mark.parametrize("pattern", [*PATTERNS, *REGEXES])
def test_tiktoken_gives_our_ids(pattern, tmp_path):
    whole = pattern in PATTERNS and "deepseek" not in pattern
    for digits in DIGIT_POLICIES if whole else ["pattern"]:
        tokenizer, path = gridded(pattern, digits), tmp_path / f"{digits}.tiktoken"
        tokenizer.save(path, "tiktoken")
        assert tiktoken_ids(path) == our_ids(tokenizer), digits
        assert our_ids(load(path)) == our_ids(tokenizer), digits
        assert pattern not in PATTERNS or load(path).pretokenizer in PATTERNS


def test_ranks_are_written_only_where_they_agree_with_the_merges(tmp_path):
    draw, outcomes = random.Random(0), set()
    texts = ["".join(word) for n in range(1, 7) for word in itertools.product("ab", repeat=n)]
    for number in range(80):
        names, merges = ["a", "b"], []
        for _ in range(5):
            merges.append(draw.choices(names, k=2))
            names = [*dict.fromkeys([*names, "".join(merges[-1])])]
        flags = {"ignore_merges": draw.random() < 0.5}
        tokenizer = load(hf_file(tmp_path / "t.json", [*BYTE_NAMES, *names[2:]], merges, flags))
        try:
            tokenizer.save(path := tmp_path / f"{number}.tiktoken", "tiktoken")
        except BpeToolsError:
            outcomes.add("refused")
        else:
            outcomes.add("written")
            assert tiktoken_ids(path, texts) == our_ids(tokenizer, texts), merges
    assert outcomes == {"refused", "written"}


def test_gpt2_files_give_our_ids(tmp_path):
    trained().save(tmp_path, "gpt2")
    peer = tokenizers.ByteLevelBPETokenizer(
        *(str(tmp_path / n) for n in ("vocab.json", "merges.txt"))
    )
    assert [found.ids for found in peer.encode_batch(TEXTS)] == our_ids(trained(), TEXTS, False)
    for path in (tmp_path, tmp_path / "vocab.json", tmp_path / "merges.txt"):
        assert load(path) == trained()


@pytest.mark.parametrize("end_of_word", ["</w>", "_", None])
def test_subword_nmt_gives_our_segments(end_of_word, tmp_path):
    tokenizer = trained("whitespace", 600, alphabet="chars", end_of_word=end_of_word)
    with pytest.warns(BpeToolsWarning, match="only at spaces"):
        tokenizer.save(tmp_path / "codes", "subword-nmt")
    peer, back = BPE(io.StringIO((tmp_path / "codes").read_text("utf-8"))), load(tmp_path / "codes")
    for line in multilingual(15):
        expected = peer.segment(line).replace("@@", "").split()
        for ours in (tokenizer, back):
            assert " ".join(ours.decode([token]) for token in ours.encode(line)).split() == expected


def test_an_added_token_past_a_gap_keeps_its_id(tmp_path):
    trained(merges=0).save(tmp_path / "t.tiktoken", "tiktoken")
    convert(tmp_path / "t.tiktoken", tmp_path / "t.json", "hf", special_tokens={"<e>": 300})
    assert hf_ids(tmp_path / "t.json", ["a<e>"]) == [[97, 300]]


def test_dropout_is_kept(tmp_path):
    for format in ("hf", "bpetools"):
        tokenizer = bpetools.Tokenizer(replace(trained()._model, dropout=0.5))
        tokenizer.save(tmp_path / "t.json", format)
        assert load(tmp_path / "t.json") == tokenizer != trained()


def listed(folder, names, merges, **keys):
    steps = {"pre_tokenizer": byte_level(use_regex=True)} | keys
    return load(hf_file(folder / "source.json", [*BYTE_NAMES, *names], merges, **steps))


REFUSALS = [
    ("hf", "end-of-word", lambda _: trained(end_of_word="</w>")),
    ("hf", "casefold", lambda _: trained(normalizer="casefold")),
    ("hf", r"\\X", lambda _: gridded(r"\X", "pattern")),
    (
        "hf",
        "both written 'é'",
        lambda _: bpetools.train(
            bpetools.Corpus.from_texts(["a"], special_tokens=["é"]), num_merges=0
        ),
    ),
    (
        "hf",
        "stray bytes",
        lambda _: bpetools.train(
            bpetools.Corpus.from_texts([b"\xff\xfe"] * 2, alphabet="chars"), num_merges=1
        ),
    ),
    ("tiktoken", "character alphabet", lambda _: trained(alphabet="chars")),
    ("tiktoken", "normalizer nfkc", lambda _: trained(normalizer="nfkc")),
    ("tiktoken", "prefix space", lambda _: with_steps(trained(), prefix_space=True)),
    ("tiktoken", "several patterns", lambda _: with_steps(trained(), patterns=("lines", "gpt2"))),
    ("tiktoken", "digit policy", lambda _: gridded(r"\w+", "single")),
    (
        "tiktoken",
        "would make b'abc'",
        lambda f: listed(f, ["bc", "ab", "abc"], ["b c", "a b", "ab c"]),
    ),
    ("tiktoken", "would make b'ab'", lambda f: listed(f, ["ab"], [])),
    ("tiktoken", "not in merge order", lambda f: listed(f, ["ab", "bc"], ["b c", "a b"])),
    (
        "tiktoken",
        "'<a>' in '<a>b'",
        lambda f: listed(f, [], [], added_tokens=[added("<a>", 256), added("<a>b", 257)]),
    ),
    (
        "tiktoken",
        "have flags",
        lambda f: listed(f, [], [], added_tokens=[added("<a>", 256, lstrip=True)]),
    ),
    ("gpt2", "no pattern", lambda _: trained("cl100k")),
    ("gpt2", "digit policy", lambda _: gridded("gpt2", "single")),
    ("gpt2", "ignore_merges", lambda f: listed(f, ["ab"], [], model={"ignore_merges": True})),
    (
        "subword-nmt",
        "splits text at spaces",
        lambda f: listed(f, ["aĠ"], ["a Ġ"], pre_tokenizer=byte_level()),
    ),
    ("subword-nmt", "byte alphabet", lambda _: trained("whitespace")),
    ("subword-nmt", "at least one merge", lambda _: trained("spaces", 0, alphabet="chars")),
    (
        "subword-nmt",
        "another token",
        lambda _: bpetools.train(
            bpetools.Corpus.from_counts({"</w>": 2}, pretokenizer="spaces", alphabet="chars"),
            num_merges=3,
        ),
    ),
]


@pytest.mark.parametrize(("format", "reason", "make"), REFUSALS)
def test_what_a_format_cannot_express_is_refused(format, reason, make, tmp_path):
    tokenizer, target = make(tmp_path), tmp_path / "out" / "model"
    with pytest.raises(BpeToolsError, match=reason) as caught:
        tokenizer.save(target, format)
    assert str(caught.value).startswith(f"{target}: cannot save in the {format} format")
    assert not target.parent.exists()
    tokenizer.save(target)
    assert load(target) == tokenizer


def test_a_failed_save_changes_neither_file(tmp_path):
    (tmp_path / "vocab.json").write_text("mine")
    (tmp_path / "merges.txt").mkdir()
    with pytest.raises(BpeToolsError, match="cannot write"):
        trained().save(tmp_path, "gpt2")
    assert (tmp_path / "vocab.json").read_text() == "mine"
    assert sorted(os.listdir(tmp_path)) == ["merges.txt", "vocab.json"]


def test_an_unknown_format_is_named(tmp_path):
    with pytest.raises(BpeToolsError, match='did you mean "tiktoken"'):
        trained().save(tmp_path / "t", "tiktokn")
    for format in FORMATS.keys() - {"gpt2", "transformers", "sentencepiece", "tekken"}:
        with pytest.raises(BpeToolsError, match="this is a folder"):
            trained().save(tmp_path, format)
