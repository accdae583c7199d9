"""What a study stores of token counts, budgets and other texts, and what is made of them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiktoken
import tokenizers

import bpetools
from bpetools import BpeToolsError, BpeToolsWarning, Corpus, metrics
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.text import batch
from tests.metrics.test_boundaries import CODE
from tests.samples import sentences, tables_of, write_study
from tests.study.test_running import SOURCES, rows, run

pytestmark = pytest.mark.slow

MODEL = {"width": 64, "parameters": 100_000, "context_length": 512}


def sources_of(config, **settings):
    return {n: Corpus.from_files(config.parent / f"text/{n}.txt", **settings) for n in SOURCES}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Hindi is in one mix only, and has no held-out text."""
    config = write_study(folder := tmp_path_factory.mktemp("questions"))
    (folder / "code.py").write_text(CODE * 30, "utf-8")
    (folder / "english.csv").write_text("full_word,pt1,rest\netao,et,ao\nshrd,s,hrd\n")
    corpus = Corpus.from_files(folder / "prose.txt", pretokenizer="gpt2", special_tokens=["<s>"])
    bpetools.train(corpus, 400).save(folder / "theirs.json")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    words.save(str(folder / "foreign.json"))
    return config, run(
        config,
        mixes__mostly_english={"shares": {"eng_Latn": 0.9, "rus_Cyrl": 0.1}},
        evaluate__languages=["Russian", "el"],
        evaluate__texts__code={"path": "code.py", "syntax": "python"},
        evaluate__morphology="english.csv",
        evaluate__baselines={
            "theirs": {"path": "theirs.json", "vocab_size": 350},
            "foreign": "foreign.json",
        },
    )


def test_token_counts_equal_tiktokens_at_every_size(study):
    config, results = study
    for name in ("mostly_english-300", "mostly_english-700", "uniform-300", "theirs"):
        tokenizer, table = results.tokenizer(name), results.token_counts(name)
        ranks = {text: n for n, text in tokenizer.vocabulary().items() if text != b"<s>"}
        pattern = PATTERNS[tokenizer.pretokenizer].regex
        peer = tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
        for source in SOURCES:
            ids = peer.encode_ordinary((config.parent / f"text/{source}.txt").read_text("utf-8"))
            assert table[source].to_pylist() == np.bincount(ids, minlength=len(table)).tolist()
        sources = sources_of(config, like=tokenizer)
        assert table == metrics.token_counts(tokenizer, sources)
        wanted = metrics.ownership(tokenizer, sources).to_pylist()
        for row, figures in zip(rows(results, "ownership", tokenizer=name), wanted, strict=True):
            assert figures.items() <= row.items()
    assert len(table) == 350
    assert len(results.table("token_counts")) == 9  # smaller sizes are not stored
    with pytest.raises(BpeToolsError, match="no token counts of foreign"):
        results.token_counts("foreign")


@pytest.mark.filterwarnings("ignore:training stopped")
@pytest.mark.parametrize(
    "settings",
    [
        {"sweep__algorithm": "superbpe"},
        {"sweep__min_count": 3},
        {"sweep__vocab_size": [300, 90_000]},
        {"sweep__budget": "9kB", "sweep__special_tokens": "<s>", "sweep__end_of_word": "_"},
    ],
    ids=str,
)
def test_token_counts_are_of_each_whole_source(tmp_path, settings):
    results = run(
        config := write_study(tmp_path), mixes={"eng": {"shares": {"eng_Latn": 1}}}, **settings
    )
    for name in results.table("tokenizers")["tokenizer"].to_pylist():
        tokenizer = results.tokenizer(name)
        wanted = metrics.token_counts(tokenizer, sources_of(config, like=tokenizer))
        assert results.token_counts(name) == wanted


def test_counts_that_a_baseline_cannot_split_stop_nothing(study, tmp_path):
    config = write_study(tmp_path)
    bpetools.count(tmp_path / "text/hin_Deva.txt", tmp_path / "counts.parquet", work=tmp_path / "w")
    theirs = str(study[0].parent / "theirs.json")
    with pytest.warns(BpeToolsWarning, match="split by gpt2 have no token counts.*counts.parquet"):
        results = run(
            config, sources__hin_Deva="counts.parquet", evaluate__baselines__theirs=theirs
        )
    assert [row["kind"] for row in rows(results, "warnings")] == ["not counted"]
    assert {row["run"] for row in rows(results, "ownership")} == {"mostly_english", "uniform"}


def test_morphology_syntax_and_shared_vocabulary_are_those_of_the_functions(study):
    config, results = study
    small, theirs = map(results.tokenizer, ("uniform-300", "theirs"))
    (row,) = rows(results, "morphology", tokenizer="uniform-300")
    assert (
        metrics.morphology(small, config.parent / "english.csv").to_pylist()[0].items()
        <= row.items()
    )
    (row,) = rows(results, "syntax", tokenizer="uniform-300")
    assert (metrics.syntax(small, [CODE * 30]) | {"text": "code"}).items() <= row.items()
    texts = [(config.parent / f"text/{name}.txt").read_text("utf-8") for name in SOURCES]
    wanted = metrics.shared_vocabulary(small, theirs, texts)
    assert results.shared_vocabulary("uniform-300", "theirs") == pytest.approx(wanted)
    assert results.manifest["inputs"][-1]["role"] == "morphology"
    again = run(results.folder / "config.toml", "again")
    assert tables_of(again) == tables_of(results)


def test_languages_are_chosen_before_lines_are_dropped(study, tmp_path):
    assert {row["language"] for row in rows(study[1], "inflation")} == {
        "eng_Latn",
        "rus_Cyrl",
        "ell_Grek",
    }
    config = write_study(tmp_path)
    (tmp_path / "parallel/hin_Deva.txt").write_text("too few lines\n")
    (tmp_path / "table.csv").write_text("eng,rus,hin\na b,в г,\nc,д,क\n", "utf-8")
    for parallel, lines in (("parallel", 60), ("table.csv", 2)):
        results = run(config, evaluate__parallel=parallel, evaluate__languages="ru")
        assert {row["documents"] for row in rows(results, "length", kind="parallel")} == {lines}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evaluate__languages": ["rus_Cyr"]}, 'evaluate.languages "rus_Cyr" .did you mean'),
        ({"evaluate__languages": "English"}, "a language besides the reference"),
        ({"evaluate__languages": "ru", "evaluate__parallel": None}, "needs parallel text"),
        ({"evaluate__texts__prose__syntax": "pyton"}, "texts.prose.syntax: unknown syntax"),
        ({"evaluate__morphology": "none"}, "evaluate.morphology: .*no such file"),
        (
            {"evaluate__baselines__a": {"path": "theirs.json", "vocab_size": 999}},
            "a.vocab_size: .*larger",
        ),
        ({"evaluate__baselines__a": {"path": "foreign.json", "vocab_size": 9}}, "no smaller sizes"),
        ({"sweep__budget": "1MB", "mixes__uniform__budget": 9}, "uniform has a budget of its own"),
        ({"sweep__budget": ["1MB", "much"]}, r"sweep.budget\[1\]: .*not a size"),
    ],
    ids=str,
)
def test_bad_settings(study, settings, message):
    with pytest.raises(BpeToolsError, match=message):
        run(study[0], "bad", **settings)


def test_a_sweep_over_budgets(tmp_path):
    config = write_study(tmp_path)
    mixes = {"two": {"shares": {"eng_Latn": 1, "rus_Cyrl": 1}}}
    results = run(config, mixes=mixes, sweep__budget=["6kB", 40_000], sweep__seed=[0, 1])
    alone = run(config, "alone", mixes={"two": mixes["two"] | {"budget": 6000}}, sweep__seed=1)
    name, most = "two-budget=6kB-seed=1-700", "two-budget=40kB-seed=1-700"
    assert results.tokenizer(name) == alone.tokenizer("two-700")
    for table in set(results.names) - {"warnings", "parallel_lines", "line_sizes"}:  # of no run
        assert {row["budget"] for row in rows(results, table)} in ({6000, 40_000}, set())
    assert {row["budget"] for row in rows(alone, "length")} == {6000}
    assert (len(results.table("budgets")), len(alone.table("budgets"))) == (8, 0)
    lines = [
        *sentences("eng_Latn", 60, 1),
        *sentences("rus_Cyrl", 60, 1),
        (tmp_path / "prose.txt").read_text(),
    ]
    own, theirs = (len(results.tokenizer(one).encode_batch(lines).ids) for one in (name, most))
    texts = [(tmp_path / f"text/{source}.txt").read_text("utf-8") for source in SOURCES]
    wanted = metrics.shared_vocabulary(results.tokenizer(name), results.tokenizer(most), texts)
    wanted |= {"tokens": own, "token_ratio": own / theirs, "compared_with": most}
    (row,) = rows(results, "budgets", tokenizer=name)
    assert ({key: row[key] for key in wanted}, own > theirs) == (pytest.approx(wanted), True)
    figures = bpetools.report.figures(results)
    drawn = figures["budget"].axes[0].lines[-1].get_xydata()
    seeds = [f"two-budget=6kB-seed={seed}" for seed in (0, 1)]
    ratios = [rows(results, "budgets", tokenizer=f"{run}-700")[0]["token_ratio"] for run in seeds]
    assert drawn.tolist() == [[6000, pytest.approx(50 * sum(ratios) - 100)], [40_000, 0]]
    cells = [float(text.get_text()) for text in figures["ownership"].axes[0].texts]
    owned = [rows(results, "ownership", tokenizer=f"{run}-300", source="rus_Cyrl") for run in seeds]
    assert round(50 * sum(row["owned_share"] for (row,) in owned)) in cells
    assert sum(cells[::2]) == pytest.approx(100, abs=2)


def test_other_texts_have_units_whichever_size_they_follow_from(study, monkeypatch):
    _, results = study
    lines = (CODE * 30).splitlines(keepends=True)
    for name in ("uniform-300", "theirs"):
        tokenizer, by_line, at = results.tokenizer(name), np.zeros(len(lines), int), 0
        for piece in tokenizer.pieces(CODE * 30):
            by_line[at] += len(tokenizer.encode(piece))
            at += piece.count(b"\n")
        (row,) = rows(results, "text_units", tokenizer=name, text="code")
        starts = np.cumsum([0, *(len(line.encode()) for line in lines)])
        firsts = starts.searchsorted(np.cumsum([0, *row["bytes"][:-1]]))
        assert (row["tokens"], len(firsts) == 30) == (
            np.add.reduceat(by_line, firsts).tolist(),
            True,
        )
    (row,) = rows(results, "text_units", tokenizer="foreign", text="code")
    assert row["tokens"] == np.add.reduceat([len(line.split()) for line in lines], firsts).tolist()
    monkeypatch.setattr(batch, "BATCH_BYTES", 500)
    both = map(results.tokenizer, ("uniform-300", "theirs"))
    direct = metrics.difference(*both, texts={"code": [CODE * 30]}, resamples=200).to_pylist()
    stored = results.difference("uniform-300", "theirs").to_pylist()
    assert direct == [row for row in stored if row["measure"] == "tokens"][-1:]


def test_the_intervals_of_other_texts_agree_with_a_plain_bootstrap(study):
    first, second = map(study[1].tokenizer, ("uniform-300", "mostly_english-700"))
    documents, draw = sentences("eng_Latn", 900, seed=7), np.random.default_rng(5)
    ones, others = (one.encode_batch(documents).lengths for one in (first, second))
    sizes, picks = np.array(list(map(len, documents))), draw.integers(900, size=(2000, 900))
    (row,) = metrics.difference(first, second, texts={"a": documents}).to_pylist()
    assert (row["measure"], row["language"], row["ratio"]) == (
        "tokens",
        "a",
        ones.sum() / others.sum(),
    )
    rate = metrics.length(first, documents, resamples=1000)
    for low, high, above, below in (
        (row["ratio_low"], row["ratio_high"], ones, others),
        (rate["bytes_per_token_low"], rate["bytes_per_token_high"], sizes, ones),
    ):
        ends = np.quantile(above[picks].sum(1) / below[picks].sum(1), [0.025, 0.975])
        assert (low, high) == pytest.approx(ends, abs=0.15 * (ends[1] - ends[0]))
    (row,) = metrics.difference(first, second, texts={"a": ["one line"]}).to_pylist()
    assert (row["low"], row["ratio_high"], row["difference"] is None) == (None, None, False)


def test_diff(cli, study):
    results, names = study[1], ("uniform-700", "mostly_english-700")
    wanted = results.difference(*names).to_pylist()
    tokens = [row for row in wanted if row["measure"] == "tokens"]
    assert [row["language"] for row in tokens[-2:]] == ["prose", "code"]
    found = json.loads(cli("diff", results.folder, *names, "--json")[1])
    assert (found["differences"], found["vocabulary"]) == (
        wanted,
        results.shared_vocabulary(*names),
    )
    lines = {
        line.split()[0]: line.split()
        for line in cli("diff", results.folder, *names)[1].split("\n")
        if line
    }
    prose = tokens[-2]
    assert lines["prose"][1:] == [
        *(f"{prose[key]:,.0f}" for key in ("first", "second")),
        f"{prose['ratio'] - 1:+.2%}",
        *f"{prose['ratio_low'] - 1:+.2%} to {prose['ratio_high'] - 1:+.2%}".split(),
        "second",
    ]
    assert lines["ell_Grek"][-3] == "tied"
    assert "foreign loses input of" in cli("diff", results.folder, "foreign", "theirs")[1]
    status, _, messages = cli("diff", results.folder, "uniform-70", "theirs")
    assert (status, "did you mean" in messages) == (2, True)


def test_diff_of_a_comparison_on_code_alone(cli, study):
    models = [study[1].folder / f"tokenizers/uniform-{size}.json" for size in (300, 700)]
    code = "--texts", study[0].parent / "code.py", "--syntax", "python"
    assert "Code syntax" in cli("compare", *models, *code, "--no-report")[1]
    assert "\ncode " in cli("diff", "runs/compare", "uniform-300", "uniform-700")[1]


def test_advice_for_the_models_own_mix(study):
    config, results = study
    shares = {"eng_Latn": 0.5, "rus_Cyrl": 0.2, "hin_Deva": 0.2, "code": 0.1}
    texts = {name: sentences(name, 60, seed=1) for name in ("eng_Latn", "rus_Cyrl")}
    texts |= {
        "hin_Deva": [(config.parent / "text/hin_Deva.txt").read_text("utf-8")],
        "code": [CODE * 30],
    }
    sizes = {name: len("".join(some).encode()) for name, some in texts.items()}

    def cost(tokenizer):
        rates = (len(tokenizer.encode_batch(texts[n]).ids) / sizes[n] * shares[n] for n in shares)
        tokens = sum(rates) * sum(sizes.values())
        return tokens, 6 * tokens * (100_000 + 64 * tokenizer.vocab_size + 2 * 64 * 512)

    given = {"eng_Latn": 50, "code": 10, "*": 40}
    advice = bpetools.advise(results, **MODEL, shares=given, packed=True, training_tokens="1B")
    for row in advice.sizes.to_pylist():
        tokens, flops = cost(results.tokenizer(row["tokenizer"]))
        wanted = round(tokens), flops, 1e9 * flops / tokens, 1e9 * sum(sizes.values()) / tokens
        found = row["tokens"], row["flops"], row["training_flops"], row["training_bytes"]
        assert found == pytest.approx(wanted)
    largest, best = results.tokenizer("uniform-700"), advice.cheapest.to_pylist()[-1]
    assert best["flops"] == pytest.approx(cost(largest.truncate(best["vocab_size"]))[1])
    assert (
        best["flops"] <= min(cost(largest.truncate(size))[1] for size in (400, 550, 700)) * 1.000001
    )
    notes = " ".join(advice.notes)
    assert "favours large vocabularies: hin_Deva" in notes and "those: foreign" in notes
    assert (len(advice.sizes), len(advice.undertrained), "one by one" in notes) == (5, 0, False)


def test_advice_on_undertrained_tokens(cli, study):
    config, results = study
    settings = {"shares": {"eng_Latn": 0.9, "*": 0.1}, "training_tokens": "3M"}
    advice = bpetools.advise(results, **MODEL, **settings)
    wanted = metrics.undertrained(results.tokenizer("uniform-300"), sources_of(config), **settings)
    for table, own in ((advice.undertrained, wanted.by_owner), (advice.rare_tokens, wanted.tokens)):
        found = [row for row in table.to_pylist() if row["tokenizer"] == "uniform-300"]
        assert [{key: row[key] for key in own.column_names} for row in found] == own.to_pylist()
    assert "stands for" in advice.notes[-1]
    flags = (
        "--width",
        64,
        "--parameters",
        "100k",
        "--context-length",
        512,
        "--training-tokens",
        "3M",
    )
    command = "advise", results.folder, *flags, "--shares", "eng_Latn=90%", "*=0.1"
    printed = json.loads(cli(*command, "--json")[1])
    assert (printed["undertrained"], printed["sizes"]) == (
        advice.undertrained.to_pylist(),
        advice.sizes.to_pylist(),
    )
    assert "Under-trained tokens (uniform-700)" in cli(*command, "--run", "uniform")[1]
    for bad, message in [
        ({"shares": {"hin_deva": 1}}, 'unknown source "hin_deva" .did you mean "hin_Deva"'),
        ({"shares": {"eng_Latn": -1}}, "not a share"),
        ({"shares": {"*": 1}, "texts": ["prose"]}, "not both"),
        ({"shares": [1]}, "must map names"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            bpetools.advise(results, **MODEL, **bad)
    assert "NAME=SHARE" in cli("advise", results.folder, "--shares", "0.5")[2]


def test_the_first_results_say_what_they_lack(tmp_path):
    old = bpetools.Results(shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "old"))
    assert old.table("length")["budget"].null_count == len(old.table("length")) > 0
    assert old.shared_vocabulary("natural-260", "natural-300") == {
        "shared": 260,
        "jaccard": 260 / 300,
    }
    with pytest.raises(BpeToolsError, match="no token counts"):
        old.token_counts("natural-300")
    assert "which these lack" in bpetools.advise(old, **MODEL, training_tokens=9).notes[-1]
