"""The algorithms `convex` and `convex-parity`."""

import contextlib
import pickle
import random
import tracemalloc

import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from bpetools import BpeToolsError, BpeToolsWarning, Corpus, load, lower_bound, progress, train
from bpetools.threads import using_threads
from bpetools.training.convex import blocks, substring_index
from bpetools.training.convex.solver import solver_memory
from tests import naive_bound as naive
from tests.samples import SCRIPTS, awkward_texts, multilingual, real_lines, sentences
from tests.training.test_lower_bound import corpus_of, tables

pytestmark = pytest.mark.filterwarnings("ignore:training stopped")

REAL_SOURCES = """
    amh_Ethi arb_Arab ben_Beng deu_Latn ell_Grek eng_Latn fin_Latn fra_Latn heb_Hebr hin_Deva
    ind_Latn jpn_Jpan kat_Geor kor_Hang mya_Mymr pes_Arab rus_Cyrl spa_Latn swh_Latn tam_Taml
    tel_Telu tha_Thai tur_Latn ukr_Cyrl vie_Latn yor_Latn zho_Hans code_python
""".split()  # noqa: SIM905


def length(tokenizer, corpus):
    return int(tokenizer.count_tokens(corpus).sum())


def mix_of(languages, **shares):
    sources = {name: Corpus.from_texts(sentences(name, 150, seed=5)) for name in languages}
    return Corpus.mix(sources, shares=shares or None)


@settings(max_examples=30)
@given(tables, st.integers(0, 12), st.sampled_from([None, None, 1, 3]))
def test_it_is_never_worse_than_bpe_and_never_below_the_bound(counts, slots, longest):
    corpus = corpus_of(counts)
    convex = train(corpus, 256 + slots, algorithm="convex", max_token_length=longest)
    tokens = convex.tokens()[256:]
    assert len(set(tokens)) == len(tokens) <= slots
    assert all(2 <= len(token) <= (longest or 99) for token in tokens)
    assert length(convex, corpus) == naive.fewest(counts, tokens)
    for min_frequency in (1, 2):
        bpe = train(corpus, 256 + slots, min_frequency=min_frequency, max_token_length=longest)
        assert length(convex, corpus) <= length(bpe.with_segmenter("fewest"), corpus)
    if longest:
        assert "lower_bound" not in convex.training
    else:
        assert convex.training["lower_bound"] == lower_bound(corpus, 256 + slots).tokens
        assert convex.training["lower_bound"] <= length(convex, corpus)


@pytest.mark.slow
def test_it_nearly_always_finds_the_best_of_a_tiny_input():
    misses = 0
    for seed in range(30):
        draw = random.Random(seed)
        counts = {
            bytes(draw.choices(b"abc", k=draw.randint(2, 6))): draw.randint(1, 9) for _ in range(6)
        }
        best = min(naive.fewest(counts, tokens) for tokens in naive.vocabularies(counts, 3))
        corpus = corpus_of(counts)
        misses += length(train(corpus, 259, algorithm="convex"), corpus) > best
    assert misses <= 2


def test_it_is_saved_and_exported_with_its_segmenter(tmp_path):
    texts = [*multilingual(20), *awkward_texts(50)]
    convex = train(Corpus.from_texts(texts, special_tokens=["<s>"]), 500, algorithm="convex")
    assert (convex.vocab_size, convex.segmenter, convex.kind) == (500, "fewest", "unigram")
    assert convex.with_segmenter("longest").with_segmenter("own") == convex
    convex.save(tmp_path / "own.json")
    convex.save(tmp_path / "tokenizer.json", "hf")
    peer = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    copies = [load(tmp_path / "own.json"), load(tmp_path / "tokenizer.json")]
    assert copies[0] == convex == pickle.loads(pickle.dumps(convex))
    for text in [*texts, *awkward_texts(200, seed=1)]:
        ids = convex.encode(text).tolist()
        assert peer.encode(text).ids == ids == copies[1].encode(text).tolist()
        assert convex.decode(ids) == text
    assert copies[1].segmenter == "fewest"
    with pytest.raises(BpeToolsError, match="a vocabulary with no merges"):
        convex.save(tmp_path / "ranks.tiktoken", "tiktoken")


@pytest.mark.slow
def test_the_number_of_threads_changes_nothing(monkeypatch):
    monkeypatch.setattr(blocks, "_MIN_LANE_POSITIONS", 500)
    monkeypatch.setattr(blocks, "_MAX_BLOCK_POSITIONS", 400)
    monkeypatch.setattr(substring_index, "_RANKS_PER_TASK", 500)
    mix = mix_of(SCRIPTS)
    development = {name: sentences(name, 30, seed=1) for name in SCRIPTS}
    outcomes = []
    for threads in (1, 3):
        with using_threads(threads):
            convex = train(mix, 700, algorithm="convex")
            fair = train(mix, 700, algorithm="convex-parity", development=development)
        prices = lower_bound(mix, 700, threads=threads).prices
        outcomes.append((convex.to_json(), fair.to_json(), prices.tobytes()))
    assert outcomes[0] == outcomes[1]
    assert length(convex, mix) / mix.scale < 1.01 * convex.training["lower_bound"]


def test_spare_slots_go_to_bpe_tokens_and_then_stay_empty():
    corpus = corpus_of({"abcd": 5, "xy": 1})
    assert train(corpus, 259, algorithm="convex").tokens()[256:] == [b"abcd", b"xy", b"ab"]
    with pytest.warns(BpeToolsWarning, match="stopped at 260 .* would not shorten this text"):
        train(corpus, 300, algorithm="convex")
    assert train(Corpus.from_texts([]), 300, algorithm="convex").vocab_size == 256
    with pytest.raises(BpeToolsError, match="starts from bytes"):
        train(corpus_of({"é": 1}, alphabet="chars"), 300, algorithm="convex")
    with pytest.raises(BpeToolsError, match="give vocab_size"):
        train(corpus, num_merges=3, algorithm="convex")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["one run", "runs", "random", "lines"])
def test_long_pieces_are_trained_on_within_the_stated_memory(kind):
    draw = random.Random(0)
    texts = {
        "one run": ["a" * 2_000_000],
        "runs": [" " * size for size in range(1, 300)],
        "random": ["".join(draw.choices("abcd", k=100_000))],
        "lines": multilingual(500),
    }[kind]
    corpus = Corpus.from_texts(texts, pretokenizer="none")
    train(corpus_of({"abab": 2, "abc": 1}), 257, algorithm="convex")  # loads the kernels
    tracemalloc.start()
    try:
        convex = train(corpus, 300, algorithm="convex")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < solver_memory(len(corpus.ids))
    bpe = train(corpus, 300, max_token_length=1024).with_segmenter("fewest")
    assert length(convex, corpus) <= length(bpe, corpus)
    assert ("lower_bound" in convex.training) == (kind in ("runs", "lines"))


def test_progress_is_reported():
    class Recorder(progress.Watcher):
        @contextlib.contextmanager
        def task(self, label, total):
            yield lambda amount: labels.append(label)

    labels = []
    with progress.watching(Recorder()):
        train(Corpus.from_texts(multilingual(5)), 300, algorithm="convex")
    assert labels.count("Rounds on the bound") > 2 and "Rounding" in labels


@pytest.mark.parametrize("size", [256, 700, 5000])
def test_convex_parity_is_no_worse_than_parity_on_the_development_lines(size):
    mix = mix_of(SCRIPTS, eng_Latn=0.9, **{"*": 0.1})
    development = {name: sentences(name, 60, seed=1) for name in SCRIPTS}
    fair = train(mix, size, algorithm="convex-parity", development=development)
    parity = train(mix, size, algorithm="parity", development=development)
    costs, parity_costs = (
        [len(tokenizer.encode_batch(lines).ids) for lines in development.values()]
        for tokenizer in (fair, parity.with_segmenter("fewest"))
    )
    assert max(costs) <= max(parity_costs)
    assert fair.training["development"] == parity.training["development"]
    if size == 700:
        assert max(costs) < 0.98 * max(parity_costs) and max(costs) < 1.05 * min(costs)


def test_a_source_without_development_lines_keeps_its_weight():
    development = {name: sentences(name, 60, seed=1) for name in ("eng_Latn", "hin_Deva")}
    greek = []
    for share in (0.02, 0.5):
        mix = mix_of([*development, "ell_Grek"], ell_Grek=share, **{"*": 1 - share})
        fair = train(mix, 500, algorithm="convex-parity", development=development)
        greek.append(length(fair, mix.sources["ell_Grek"]))
    assert fair.training["by_share"] == ["ell_Grek"] and greek[1] < 0.7 * greek[0]
    with pytest.raises(BpeToolsError, match="the same lines in each language"):
        train(mix, 500, algorithm="convex-parity")


@pytest.mark.parametrize("source", REAL_SOURCES)
def test_the_gap_is_small_in_every_language(shared, source):
    corpus = Corpus.from_texts(real_lines(shared, source, 150_000))
    for size, largest_gap in {512: 0.04, 4000: 0.015}.items():  # docs/bound.md says why they differ
        convex = train(corpus, size, algorithm="convex")
        assert 0 <= length(convex, corpus) / convex.training["lower_bound"] - 1 <= largest_gap
