import json
import os
import shutil
import statistics
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import bpetools
from bpetools import BpeToolsError, Corpus, Results, metrics, train
from bpetools.metrics.core.columns import KEYS
from bpetools.study.inputs import source_counts
from bpetools.study.results.schema import VERSION_KEY
from tests.samples import SCRIPTS, sentences, tables_of, write_study
from tests.work import record_work

SOURCES = ["eng_Latn", "rus_Cyrl", "hin_Deva"]
PARALLEL = {language: sentences(language, 60, seed=1) for language in sorted(SCRIPTS)}


def run(config, out="out", **overrides):
    changes = {key.replace("__", "."): value for key, value in overrides.items()}
    return bpetools.run(
        config, config.parent / out, overrides=changes, report=False, work=config.parent / "work"
    )


def rows(results, table, **where):
    return [row for row in results.table(table).to_pylist() if where.items() <= row.items()]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    config = write_study(tmp_path_factory.mktemp("study"))
    return config, run(config)


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path)


@pytest.fixture
def work_done(monkeypatch):
    return record_work(monkeypatch, "load_mix")


def test_every_figure_equals_retraining_and_encoding_again(study):
    config, results = study
    sources = {name: Corpus.from_files(config.parent / f"text/{name}.txt") for name in SOURCES}
    prose, mix = (
        (config.parent / "prose.txt").read_text(),
        Corpus.mix(sources, shares={"eng_Latn": 0.9, "*": 0.1}),
    )
    for size in (300, 700):
        name, tokenizer = f"mostly_english-{size}", train(mix, size)
        (entry,) = rows(results, "tokenizers", tokenizer=name)
        assert bpetools.load(results.folder / entry["path"]) == results.tokenizer(name) == tokenizer
        expected = {
            "length": [metrics.length(tokenizer, texts) for texts in ([prose], *PARALLEL.values())],
            "inflation": metrics.inflation(tokenizer, PARALLEL, resamples=200).to_pylist(),
            "fairness": [metrics.fairness(tokenizer, PARALLEL, sources=SOURCES, resamples=200)],
            "digits": metrics.digits(tokenizer).to_pylist(),
            "digit_forms": metrics.digit_forms(tokenizer).to_pylist(),
            "rare_tokens": metrics.rare_tokens(tokenizer, mix).to_pylist(),
        }
        for table, wanted in expected.items():
            for row, figures in zip(rows(results, table, tokenizer=name), wanted, strict=True):
                assert {key: row[key] for key in figures} == figures
    curve = rows(results, "curves", mix="mostly_english", text="prose")
    assert [row["vocab_size"] for row in curve] == list(range(256, 701))
    for row in curve[::37]:
        assert row["tokens"] == len(train(mix, row["vocab_size"]).encode(prose))
    difference = metrics.difference(
        results.tokenizer("uniform-700"),
        tokenizer,
        PARALLEL,
        texts={"prose": [prose]},
        resamples=200,
    )
    assert [
        row
        for row in results.difference("uniform-700", name).to_pylist()
        if not row["measure"].startswith(("gini_sources", "arithmetic", "text_digits"))
    ] == difference.to_pylist()


def test_tables_are_tidy_and_versioned(study):
    config, results = study
    for name in results.names:
        table = pq.read_table(results.folder / f"{name}.parquet")
        assert (table.column_names[: len(KEYS)], table.schema.metadata[VERSION_KEY]) == (
            KEYS.names,
            b"1",
        )
    keys = "uniform-300", "uniform", 300, "cl100k-marks", "pattern", "bpe", 0, "uniform"
    assert tuple(rows(results, "inflation", tokenizer="uniform-300")[0].values())[:8] == keys
    assert [row["share"] for row in rows(results, "mixes", mix="mostly_english")] == pytest.approx(
        [0.9, 0.05, 0.05], rel=1e-4
    )
    assert [
        b"".join(row["tokens"]).decode() in PARALLEL[row["text"]]
        for row in rows(results, "samples", tokenizer="uniform-700")[1:]
    ] == [True] * 4
    manifest = json.loads((results.folder / "manifest.json").read_text())
    assert manifest["inputs"][0]["sha256"].keys() == {str(config.parent / "text/eng_Latn.txt")}
    assert {"numba", "bpetools"} <= manifest["versions"].keys()
    assert results.warnings == []
    assert "the fairest is uniform-700" in results._repr_html_()


def test_the_saved_config_gives_the_same_tables_on_other_threads(study, tmp_path):
    again = bpetools.run(
        study[1].folder / "config.toml",
        tmp_path / "out",
        report=False,
        threads=3,
        work=tmp_path / "work",
        memory_limit="50MB",
    )
    assert tables_of(again) == tables_of(study[1])


def test_only_new_work_is_done(config, work_done):
    def work(**overrides):
        work_done.clear()
        return run(config, **overrides), sorted(work_done)

    first, done = work(mixes__uniform=None)
    assert done == ["count_to_tally"] * 3 + ["load_mix", "train_run"]
    assert work()[1] == ["load_mix", "train_run"]
    assert work()[1] == []
    assert work(sweep__vocab_size=[500, 700])[1] == ["load_mix"] * 2
    assert sorted(path.name for path in (first.folder / "tokenizers").glob("uniform*")) == [
        "uniform-500.json",
        "uniform-700.json",
    ]
    before, source = tables_of(work()[0]), config.parent / "text/eng_Latn.txt"
    stamp = source.stat().st_mtime_ns
    source.write_bytes(source.read_bytes().replace(b"e", b"z"))
    os.utime(source, ns=(stamp, stamp))
    changed, done = work()
    assert done.count("count_to_tally") == 1
    assert tables_of(changed)["length"] != before["length"]


def test_a_source_that_changes_during_the_run_is_not_cached(config, monkeypatch):
    count = source_counts.count_to_tally

    def append_then_count(*arguments):
        with (config.parent / "text/hin_Deva.txt").open("a") as file:
            file.write("more\n")
        return count(*arguments)

    monkeypatch.setattr(source_counts, "count_to_tally", append_then_count)
    with pytest.raises(BpeToolsError, match=r"hin_Deva\.txt: the file changed during the run"):
        run(config)


def test_a_damaged_cache_is_rebuilt(config):
    before = tables_of(run(config, mixes__uniform=None))
    for number, path in enumerate(
        sorted(path for path in (config.parent / "work").rglob("*") if path.is_file())
    ):
        data = path.read_bytes()
        if path.suffix != ".done":
            path.write_bytes(
                data[: len(data) // 2] if number % 2 else data[:-50] + b"x" + data[-49:]
            )
    assert tables_of(run(config, mixes__uniform=None)) == before


def test_sweeps_name_what_varies(config):
    results = run(
        config,
        mixes=None,
        sweep={
            "vocab_size": "0.4k",
            "pretokenizer": ["gpt2", "cl100k"],
            "digits": ["free", "single"],
        },
    )
    names = [
        f"natural-{pattern}-{digits}-400"
        for pattern in ("gpt2", "cl100k")
        for digits in ("free", "single")
    ]
    assert results.table("tokenizers")["tokenizer"].to_pylist() == names
    assert {
        row["tokens_per_number"] for row in rows(results, "digits", digit_policy="single", length=4)
    } == {4}
    whole = Corpus.from_files(
        [config.parent / f"text/{name}.txt" for name in SOURCES], pretokenizer="gpt2", digits="free"
    )
    assert results.tokenizer(names[0]) == train(whole, 400)


def test_without_evaluation_text_the_sources_are_measured(config):
    results = run(config, evaluate=None, mixes=None)
    (row,) = rows(results, "length", vocab_size=300, text="rus_Cyrl", kind="training")
    assert row["tokens"] == len(
        results.tokenizer("natural-300").encode((config.parent / "text/rus_Cyrl.txt").read_bytes())
    )
    assert len(results.table("inflation")) == 0
    with pytest.raises(BpeToolsError, match="need a study with parallel text"):
        results.difference("natural-300", "natural-700")


def test_sampled_mixes_and_their_training_variance(config):
    (config.parent / "words.tsv").write_text("word\tcount\nalpha\t900\nbeta\t100\n")
    mixes = {"drawn": {"shares": {"*": 1}, "budget": "24kB"}, "whole": {}}
    results = run(
        config,
        sources__words="words.tsv",
        mixes=mixes,
        sweep={"vocab_size": 400, "seed": [4, 5, 6]},
    )
    assert results.table("tokenizers")["run"].to_pylist() == [
        "drawn-seed=4",
        "drawn-seed=5",
        "drawn-seed=6",
        "whole",
    ]
    for row in rows(results, "mixes", mix="drawn"):
        assert row["share"] == pytest.approx(0.25, abs=0.01)
        assert row["weight"] * row["source_bytes"] == pytest.approx(6000, abs=260)
    ginis = [row["gini"] for row in rows(results, "fairness", mix="drawn")]
    (row,) = rows(results, "seeds", measure="gini")
    assert (row["seeds"], row["mean"], row["training_sd"]) == pytest.approx(
        (3, statistics.mean(ginis), statistics.stdev(ginis))
    )
    assert min(row["training_sd"], row["evaluation_sd"]) > 0
    assert len(rows(results, "seeds", measure="tokens", text="prose")) == 1


def test_shares_by_content(config):
    results = run(
        config, mixes={"even": {"shares": {"*": "100%"}, "by": "content"}}, sweep__vocab_size=300
    )
    sizes = [len("".join(PARALLEL[name]).encode()) for name in SOURCES]
    assert [row["share"] for row in rows(results, "mixes")] == pytest.approx(
        [size / sum(sizes) for size in sizes], rel=1e-4
    )


def test_every_algorithm_is_scored_on_the_lines_that_parity_did_not_see(config):
    algorithms = ["bpe", "parity", "parity-hybrid", "parity-window", "superbpe"]
    (config.parent / "articles.txt").write_text("".join(f"a{line // 6}\n" for line in range(60)))
    results = run(
        config, mixes__uniform=None, sweep__algorithm=algorithms, evaluate__articles="articles.txt"
    )
    assert {row["documents"] for row in rows(results, "length", kind="parallel")} == {42}
    assert [(one["lines"], one["articles"]) for one in results.manifest["inputs"][-2:]] == [
        (42, 7),
        (18, 3),
    ]
    gini = {
        row["algorithm"]: row["gini_sources"] for row in rows(results, "fairness", vocab_size=700)
    }
    assert gini["parity"] < gini["bpe"] / 2
    sources = {name: Corpus.from_files(config.parent / f"text/{name}.txt") for name in SOURCES}
    mix = Corpus.mix(sources, shares={"eng_Latn": 0.9, "*": 0.1})
    for size in (300, 700):
        assert results.tokenizer(f"mostly_english-superbpe-{size}") == train(
            mix, size, algorithm="superbpe"
        )
    assert [
        row["vocab_size"] for row in rows(results, "curves", algorithm="superbpe", text="prose")
    ] == [300, 700]


def test_a_development_set_of_its_own(config):
    (config.parent / "dev").mkdir()
    for name in SOURCES:
        (config.parent / f"dev/{name}.dev").write_text(
            "\n".join(sentences(name, 20, seed=7)), "utf-8"
        )
    results = run(
        config,
        mixes=None,
        sweep={"vocab_size": 300, "algorithm": "parity"},
        evaluate__development="dev",
    )
    assert {row["documents"] for row in rows(results, "length", kind="parallel")} == {60}
    with pytest.raises(BpeToolsError, match="also evaluated on"):
        run(config, sweep__algorithm="parity", evaluate__development="parallel")


def test_guards(config):
    folder = config.parent
    leaked = [line for line in PARALLEL["rus_Cyrl"] if len(line) > 40][:3]
    with (folder / "text/rus_Cyrl.txt").open("a", encoding="utf-8") as file:
        file.write(" Before. ".join(leaked))
    greek = PARALLEL["ell_Grek"]
    (folder / "parallel/ell_Grek.txt").write_text("\n".join(greek[1:] + greek[:1]), "utf-8")
    (folder / "parallel/rus_Cyrl.txt").write_text(
        "\n".join(
            line if line in leaked else line.replace("и", "и\u0306")
            for line in PARALLEL["rus_Cyrl"]
        ),
        "utf-8",
    )
    (folder / "tiny.jsonl").write_text('{"text": "tiny tiny tiny words"}\n{"text": null}\n')
    results = run(
        config,
        sources__tiny="tiny.jsonl",
        evaluate__unicode_form="keep",
        mixes__mostly_english=None,
        sweep={"vocab_size": 9000, "min_count": 2},
    )
    found = {row["kind"]: row["message"] for row in results.table("warnings").to_pylist()}
    for kind, words in {
        "size not reached": "uniform-9000 ran out of pairs at",
        "weighted up": "tiny (",
        "words dropped": "rare words",
        "records skipped": "tiny: 1 records",
        "overlap": "3 of rus_Cyrl",
        "normal form": "rus_Cyrl (",
        "misaligned": "ell_Grek (shifted by -1",
    }.items():
        assert words in found.pop(kind)
    assert not found
    assert rows(results, "mixes", source="tiny")[0]["dropped_words"] == 2


def test_too_many_words_for_the_memory_limit(config):
    bpetools.run(config, config.parent / "out", report=False)  # being cached changes nothing

    def limited(**overrides):
        return bpetools.run(
            config, config.parent / "out", overrides=overrides, memory_limit="200kB", report=False
        )

    with pytest.raises(
        BpeToolsError, match=r"too many to train on .* set min_count = \d"
    ) as refusal:
        limited()
    offered = int(str(refusal.value).split("min_count = ")[1].split()[0])
    assert "dropped by min_count" in limited(**{"sweep.min_count": offered}).warnings[0]


@pytest.mark.filterwarnings("ignore:this vocabulary has no token")
def test_baselines_and_compare(study, tmp_path):
    config, results = study
    ours = results.tokenizer("uniform-700")
    ours.save(tmp_path / "hf.json", "hf")
    document = json.loads((tmp_path / "hf.json").read_text())
    vocab = document["model"]["vocab"]
    vocab["unused"] = vocab.pop("Î")  # the first byte of most Greek letters
    (tmp_path / "holed.json").write_text(json.dumps(document))
    tokenizers = {
        "live": ours,
        "exported": tmp_path / "hf.json",
        "../holed": tmp_path / "holed.json",
    }
    compared = bpetools.compare(
        tokenizers, tmp_path / "out", parallel=config.parent / "parallel", report=False
    )
    expected = [row["tokens"] for row in rows(results, "inflation", tokenizer="uniform-700")]
    for name in ("live", "exported"):
        assert [row["tokens"] for row in rows(compared, "inflation", tokenizer=name)] == expected
    assert [row["language"] for row in rows(compared, "inflation", lossy=True)] == ["ell_Grek"]
    assert "../holed is lossy" in compared.warnings[0]
    assert len(list((tmp_path / "out/tokenizers").iterdir())) == 3
    assert compared.tokenizer("../holed").vocab_size == 700


def test_results_of_version_1_still_open():
    results = Results(Path(__file__).parent / "version1")
    assert all(len(results.table(name)) for name in results.names if name != "seeds")
    (row,) = rows(results, "inflation", tokenizer="natural-300", language="rus_Cyrl")
    assert row["tokens"] == len(
        results.tokenizer("natural-300").encode_batch(PARALLEL["rus_Cyrl"]).ids
    )
    assert results.difference("natural-300", "natural-260")["high"][3].as_py() < 0
    assert len(bpetools.advise(results, width=64, parameters=10**6).sizes) == 2
    assert Corpus.from_files(Path(__file__).parent / "version1-counts.parquet").word(0) == b"hug"


def test_newer_or_damaged_results_get_a_clear_error(study, tmp_path):
    folder = shutil.copytree(study[1].folder, tmp_path / "copy")
    (folder / "length.parquet").write_bytes(b"PAR1")
    pq.write_table(
        study[1].table("digits").replace_schema_metadata({VERSION_KEY: "2"}),
        folder / "digits.parquet",
    )
    for name, message in [
        ("length", "length.parquet: damaged"),
        ("digits", "upgrade bpetools"),
        ("lenght", "did you mean"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            Results(folder).table(name)
    (folder / "manifest.json").write_text(json.dumps(study[1].manifest | {"version": 3}))
    with pytest.raises(BpeToolsError, match="format version 3, which is newer"):
        Results(folder)


def test_advice(study):
    results = study[1]
    advice = bpetools.advise(
        results.folder,
        width=64,
        parameters=50_000,
        layers=2,
        context_length=512,
        texts=["rus_Cyrl"],
        packed=False,
    )
    tokenizer = results.tokenizer("uniform-700")

    def flops(size):
        lengths = tokenizer.truncate(size).encode_batch(PARALLEL["rus_Cyrl"]).lengths.tolist()
        return sum(6 * (50_000 + size * 64) * n + 6 * 2 * 64 * n * n for n in lengths)

    row = advice.sizes.to_pylist()[-1]
    assert (row["embedding_parameters"], row["embedding_bytes"]) == (2 * 700 * 64, 4 * 700 * 64)
    assert row["flops"] == pytest.approx(flops(700))
    costs, cheapest = (
        {size: flops(size) for size in range(256, 701, 2)},
        advice.cheapest.to_pylist()[-1],
    )
    near = [size for size, cost in costs.items() if cost <= 1.01 * min(costs.values())]
    assert flops(cheapest["vocab_size"]) <= 1.001 * min(costs.values())
    assert (cheapest["range_low"], cheapest["range_high"]) == pytest.approx(
        (near[0], near[-1]), abs=6
    )
    (premium,) = rows(results, "inflation", tokenizer="uniform-700", language="rus_Cyrl")
    assert advice.texts.to_pylist()[-1]["effective_context"] == 512 / premium["premium"]
    assert "uniform-700" in advice.frontier["tokenizer"].to_pylist()
    assert "mostly_english-300" not in advice.frontier["tokenizer"].to_pylist()


@pytest.mark.parametrize(("goal", "column"), [("premium", "worst_premium"), ("gini", "gini")])
def test_the_searched_mix_wins_on_held_out_lines_and_its_config_runs(config, goal, column):
    found = bpetools.search_mix(config, 600, goal=goal, out=config.parent / "elsewhere/found.toml")
    searched, *others = found.held_out.to_pylist()
    assert searched[column] < min(row[column] for row in others)
    assert goal == "premium" or searched["total_tokens"] <= 1.03 * others[0]["total_tokens"]
    results = run(config.parent / "elsewhere/found.toml")
    assert rows(results, "fairness", mix="searched")[0]["gini_sources"] == pytest.approx(
        searched["gini"]
    )


def test_a_search_that_cannot_be_done(config):
    with pytest.raises(BpeToolsError, match="one value for each key"):
        bpetools.search_mix(config, 300, overrides={"sweep.digits": ["free", "single"]})
    with pytest.raises(BpeToolsError, match="no mix that was tried keeps within max_tokens"):
        bpetools.search_mix(config, 300, max_tokens=0.5, rounds=2)
