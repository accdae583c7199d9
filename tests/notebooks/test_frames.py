"""Data in memory gives what the same table gives from a Parquet file."""

import json
import multiprocessing
import random
import tomllib
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tokenizers

import bpetools
from bpetools import BpeToolsError, BpeToolsWarning, Corpus, documents, metrics
from bpetools.study.inputs import source_counts
from bpetools.text import ReadOptions, fingerprint, read_documents
from bpetools.text.storage import memory
from bpetools.text.storage.frames import memory_table
from tests.notebooks.data import LINES

ENGLISH, GERMAN = LINES["eng"], LINES["deu"]
TEXTS = [*GERMAN[:50], None, "", "two\nlines", *GERMAN[50:]]
PRESENT = [text for text in TEXTS if text is not None]
WITH_NAN = [np.nan if text is None else text for text in TEXTS]


def rearranged_dataset():
    """A data set that shows TEXTS, over a table that has other rows, in another order."""
    rows = {"text": ["unwanted", *TEXTS[::-1]], "id": [-1, *reversed(range(len(TEXTS)))]}
    dataset = datasets.Dataset.from_dict(rows).shuffle(seed=1).filter(lambda row: row["id"] >= 0)
    return dataset.select(np.argsort(list(dataset["id"])))


def transformed_dataset():
    dataset = datasets.Dataset.from_dict({"number": range(len(TEXTS))})
    return dataset.with_transform(lambda rows: {"text": [TEXTS[i] for i in rows["number"]]})


FORMS = {
    "pandas": lambda: pd.DataFrame({"id": range(len(TEXTS)), "text": TEXTS}),
    "pandas objects": lambda: pd.DataFrame({"text": pd.Series(WITH_NAN, dtype=object)}),
    "pandas index": lambda: pd.DataFrame({"review": TEXTS}, [f"a {i}" for i in range(len(TEXTS))]),
    "pandas numbered": lambda: pd.DataFrame(TEXTS),
    "pandas categories": lambda: pd.DataFrame({"text": TEXTS}).astype("category"),
    "pandas series": lambda: pd.Series(WITH_NAN, dtype=object, name="title"),
    "pandas strings": lambda: pd.Series(TEXTS, dtype="string"),
    "pandas values": lambda: pd.Series(TEXTS).values,
    "polars": lambda: pl.DataFrame({"text": TEXTS}),
    "polars categories": lambda: pl.DataFrame({"text": TEXTS}).cast(pl.Categorical),
    "polars series": lambda: pl.Series(TEXTS),
    "polars chat": lambda: pl.DataFrame({"messages": [[{"content": text}] for text in TEXTS]}),
    "arrow": lambda: pa.table({"text": ["cut", *TEXTS]})[1:],
    "arrow batch": lambda: pa.record_batch({"text": pa.array(TEXTS, pa.string_view())}),
    "arrow reader": lambda: pa.table({"text": TEXTS}).to_reader(7),
    "arrow array": lambda: pa.array(TEXTS, pa.large_string()),
    "arrow chunks": lambda: pa.chunked_array([TEXTS[:9], TEXTS[9:]]).dictionary_encode(),
    "numpy": lambda: np.array(TEXTS, object),
    "dataset": rearranged_dataset,
    "dataset for numpy": lambda: rearranged_dataset().with_format("numpy"),
    "dataset transform": transformed_dataset,
    "dataset column": lambda: rearranged_dataset()["text"],
    "documents": lambda: documents(WITH_NAN),
    "generator": lambda: documents(text and text.encode() for text in TEXTS),
}


def saved(name, columns):
    pq.write_table(pa.table(columns), name)
    return name


def compared(tokenizer, out="out", **settings):
    return bpetools.compare({"mine": tokenizer}, out, report=False, **settings)


def study_of(english, german, **evaluate):
    sources = {"eng": english, "deu": german}
    return {"sources": sources, "sweep": {"vocab_size": 280}, "evaluate": evaluate}


def assert_same_figures(first, second):
    for name in set(first.names) - {"warnings"}:
        tables = [results.table(name) for results in (first, second)]
        kept = [column for column in tables[0].column_names if "seconds" not in column]
        assert tables[0].select(kept) == tables[1].select(kept), name


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_figures_of_a_file(form, tokenizer):
    with pytest.warns(BpeToolsWarning, match="1 records with null"):
        expected = compared(tokenizer, "file", texts=saved("text.parquet", {"text": TEXTS}))
    with pytest.warns(BpeToolsWarning, match="<evaluate.texts.text in memory>: 1 records with"):
        results = compared(tokenizer, texts=FORMS[form]())
    assert_same_figures(results, expected)
    assert results.table("length")["documents"].to_pylist() == [len(PRESENT)]

    with pytest.warns(BpeToolsWarning, match="1 records with null"):
        assert metrics.length(tokenizer, FORMS[form]()) == metrics.length(tokenizer, PRESENT)
    with pytest.warns(BpeToolsWarning, match="1 records with null"):
        corpus = Corpus.from_texts(FORMS[form]())
    for pattern in ("gpt2", "none"):  # each reads the text again
        words = Corpus.from_texts(PRESENT, pretokenizer=pattern)
        assert corpus.resplit(pattern).ids.tolist() == words.ids.tolist()


def test_a_study_takes_data_wherever_it_takes_text():
    parallel = {name: lines[:60] for name, lines in LINES.items()}
    development = {name: lines[60:90] for name, lines in LINES.items()}
    long = {
        "lang": ["eng"] * 30 + ["deu"] * 30,
        "id": [*range(30)] * 2,
        "text": ENGLISH[90:] + GERMAN[90:],
    }
    articles = [index // 5 for index in range(60)]

    def run(out, given):
        config = study_of(
            {"path": given("eng", {"body": ENGLISH, "text": GERMAN}), "column": "body"},
            [given("deu1", {"text": GERMAN[:9]}), given("deu2", {"word": ["Hund"], "count": [7]})],
            parallel=given("parallel", parallel),
            development=given("development", development),
            articles=given("articles", {"article": articles}),
            texts={"mine": given("mine", {"text": ["a\r\nb", *GERMAN]})},
            other_parallel={
                "long": {"path": given("long", long), "language_column": "lang", "id_column": "id"}
            },
        )
        overrides = {"sweep.algorithm": ["bpe", "parity"], "evaluate.texts.mine.document": "line"}
        with warnings.catch_warnings(action="ignore", category=BpeToolsWarning):
            return bpetools.run(config, out, overrides=overrides, report=False)

    from_files = run("files", lambda name, columns: saved(f"{name}.parquet", columns))
    assert len(from_files.table("units")["tokens"][0]) == 12
    assert_same_figures(run("pandas", lambda _, columns: pd.DataFrame(columns)), from_files)
    assert_same_figures(run("polars", lambda _, columns: pl.DataFrame(columns)), from_files)


def test_parallel_text_stays_aligned_around_missing_lines(tokenizer):
    holes = {"eng": [None, *ENGLISH[1:]], "deu": [*GERMAN[:-1], None]}
    whole = {name: lines[1:-1] for name, lines in LINES.items()}
    articles = np.arange(len(ENGLISH)) // 7
    frame = pd.DataFrame(holes | {"topic": articles})
    expected = metrics.inflation(tokenizer, whole, articles=articles[1:-1])
    columns = {name: pa.array(lines) for name, lines in holes.items()}
    for parallel, given in [(frame, "topic"), (frame, frame["topic"]), (columns, articles)]:
        with pytest.warns(BpeToolsWarning, match="2 parallel lines were left out"):
            assert metrics.inflation(tokenizer, parallel, articles=given) == expected
        results = compared(tokenizer, parallel=parallel, articles=given, force=True, missing="N/A")
        for column in ("tokens", "premium", "premium_low"):
            assert (
                results.table("inflation")[column].to_pylist() == expected[column].to_pylist()[::-1]
            )


def test_the_other_functions_take_frames(tokenizer):
    frame, smaller = pl.DataFrame(LINES), tokenizer.truncate(270)
    english = frame.select(text="eng")
    assert metrics.fairness(tokenizer, frame, sources="deu") == metrics.fairness(
        tokenizer, LINES, sources="deu"
    )
    assert metrics.difference(tokenizer, smaller, frame, texts=english) == metrics.difference(
        tokenizer, smaller, LINES, texts={"text": ENGLISH}
    )
    for metric in (metrics.curve, metrics.rare_tokens, metrics.robustness, metrics.text_digits):
        assert metric(tokenizer, english) == metric(tokenizer, ENGLISH)
    audits = [metrics.audit(tokenizer, texts).counts.tolist() for texts in (english, ENGLISH)]
    assert audits[0] == audits[1]

    mix = Corpus.mix({name: Corpus.from_texts(frame[name]) for name in LINES})
    for function in (bpetools.infer_mix, metrics.ownership, metrics.token_counts):
        given = {"eng": english, "deu": frame["deu"]}
        assert function(tokenizer, given) == function(tokenizer, mix.sources)
    trained = [
        bpetools.train(mix, 280, algorithm="parity", development=lines) for lines in (frame, LINES)
    ]
    assert trained[0] == trained[1]
    bpetools.count(frame, "counts.parquet", column="eng")
    for corpus in (Corpus.from_files("counts.parquet"), Corpus.from_files(frame, column="eng")):
        assert bpetools.train(corpus, 280) == bpetools.train(mix.sources["eng"], 280)

    for name, lines in LINES.items():
        saved(f"{name}.parquet", {"text": lines})
    configs = {
        "memory": study_of(frame["eng"], frame["deu"], parallel=frame),
        "files": study_of("eng.parquet", "deu.parquet", parallel=saved("both.parquet", LINES)),
    }
    shares = []
    for name, config in configs.items():
        bpetools.sample(config, f"{name}.jsonl", budget="2kB")
        shares.append(bpetools.search_mix(config, 280, rounds=2).shares)
    assert Path("memory.jsonl").read_bytes() == Path("files.jsonl").read_bytes()
    assert shares[0] == shares[1]


def test_morphology_takes_a_frame_for_each_language(tokenizer):
    words = {"full_word": ["dogs", "quickly"], "pt1": ["dog", "quick"], "rest": ["s", "ly"]}
    expected = metrics.morphology(tokenizer, saved("eng.parquet", words))
    frames = {"eng": pd.DataFrame(words)}
    assert metrics.morphology(tokenizer, frames) == expected
    table = compared(tokenizer, texts=documents(ENGLISH), morphology=frames).table("morphology")
    assert table.select(expected.column_names) == expected
    with pytest.raises(BpeToolsError, match="name the language of this table"):
        metrics.morphology(tokenizer, frames["eng"])


def test_compare_names_its_texts(tokenizer):
    def names(texts, **settings):
        results = compared(tokenizer, texts=texts, force=True, **settings)
        return results.table("length")["text"].to_pylist()

    files = [saved(f"{name}.parquet", {"text": lines}) for name, lines in LINES.items()]
    frame = pd.DataFrame(LINES)
    assert names(files) == ["eng", "deu"]
    assert names(Path(files[0])) == ["eng"]
    assert names(frame, column="deu") == names({"path": frame, "column": "deu"}) == ["text"]
    assert names({"a": frame, "b": frame["eng"]}, column="deu") == ["a", "b"]
    splits = {name: datasets.Dataset.from_dict({"text": GERMAN}) for name in ("train", "test")}
    assert names(datasets.DatasetDict(splits)) == ["train", "test"]


def test_a_column_of_paths_still_means_files_where_it_did():
    paths = pd.Series([saved("eng.parquet", {"text": ENGLISH})])
    assert Corpus.from_files(paths).size == len("".join(ENGLISH))


def test_strings_are_not_changed_where_there_are_no_reading_settings(tokenizer):
    texts = ["a\r\nb", "nul\0after", "lone \ud83d"]
    expected = metrics.length(tokenizer, texts)
    for given in (pd.Series(texts, dtype=object), np.array(texts), documents(texts)):
        assert metrics.length(tokenizer, given) == expected
    assert metrics.length(tokenizer, pa.table({"text": texts[:2]}))["bytes"] == 13


@pytest.mark.parametrize("seed", range(20))
def test_the_hash_goes_by_content_alone(seed, monkeypatch):
    monkeypatch.setattr(memory, "_ROWS_PER_BATCH", 5)
    chance = random.Random(seed)
    texts = ["x", *chance.choices([None, "", "a", "ab", "é" * 20], k=chance.randint(1, 30))]
    columns = {"text": texts, "n": list(range(len(texts)))}
    cut = chance.randrange(len(texts))
    table = pa.table(columns)
    padded = pa.table({"text": ["before", *texts, "after"], "n": [7, *columns["n"], 7]})
    same = [
        table,
        padded[1:-1],
        pa.concat_tables([table[:cut], table[cut:]]),
        pd.DataFrame(columns, index=columns["n"][::-1]),
        pd.DataFrame(columns).astype({"text": "category"}),
        pl.DataFrame(columns),
        datasets.Dataset.from_dict(padded.to_pydict()).select(range(1, len(texts) + 1)),
    ]
    tables = [memory_table(data, "data") for data in same]
    assert len(set(map(fingerprint, tables))) == 1
    with warnings.catch_warnings(action="ignore", category=BpeToolsWarning):
        assert read_documents(tables[1], ReadOptions(column="text")) == [
            text.encode() for text in texts if text is not None
        ]

    changed = [
        columns | {"text": [*texts[:cut], new, *texts[cut + 1 :]]} for new in (None, "", "b")
    ]
    changed += [{"body": texts, "n": columns["n"]}, columns | {"n": columns["n"][::-1]}]
    for other in changed:
        is_same = fingerprint(memory_table(pa.table(other), "data")) == fingerprint(tables[0])
        assert is_same == (other == columns)


def test_only_changed_data_is_counted_again(monkeypatch):
    counted = []
    splittable = source_counts.splittable

    def watched(pretokenizer, batches, where):
        counted.append(str(where))
        return splittable(pretokenizer, batches, where)

    def run(english, german):
        counted.clear()
        return bpetools.run(study_of(english, german), "out", work="work", report=False)

    monkeypatch.setattr(source_counts, "splittable", watched)
    frame = pd.DataFrame(LINES)
    first = run(frame["eng"], frame["deu"]).tokenizer("natural-280")
    assert len(counted) == 2
    assert run(pl.Series(ENGLISH), documents(GERMAN)).tokenizer("natural-280") == first
    assert counted == []
    frame.loc[3, "deu"] = "zzzz" * 500
    assert b"zzzz" in run(frame["eng"], frame["deu"]).tokenizer("natural-280").tokens()
    assert counted == ["<sources.deu in memory>"]


def test_the_results_name_the_data_and_do_not_hold_it():
    frame = pd.DataFrame(LINES)
    config = study_of(frame["eng"], {"path": frame, "column": "deu"}, parallel=frame)
    results = bpetools.run(config, "out", report=False)
    stored = tomllib.loads(Path("out/config.toml").read_text("utf-8"))
    assert stored["sources"]["deu"] == {"path": ["<sources.deu in memory>"], "column": "deu"}
    origins = [entry["from"] for entry in results.manifest["inputs"]]
    assert origins == ["pandas Series in memory", *["pandas DataFrame in memory"] * 2]
    assert results.manifest["inputs"][2]["sha256"] == {
        "<evaluate.parallel in memory>": fingerprint(memory_table(frame, "any"))
    }
    assert config["sources"]["deu"]["path"] is frame

    with pytest.raises(BpeToolsError, match="eng in memory> was passed from Python"):
        bpetools.run("out/config.toml", "again")
    data = {"sources.eng": frame["eng"], "sources.deu.path": frame, "evaluate.parallel": frame}
    again = bpetools.run("out/config.toml", "again", overrides=data, report=False)
    assert_same_figures(again, results)


def test_earlier_results_keep_their_figures_when_other_data_replaces_them():
    def run(lines):
        config = study_of(documents(lines), documents(lines), texts={"mine": documents(lines)})
        return bpetools.run(config, report=False)

    first, second = run(ENGLISH), run(GERMAN)
    for results, lines in [
        (first, ENGLISH),
        (second, GERMAN),
        (bpetools.Results(first.folder), GERMAN),
    ]:
        assert results.table("length")["bytes"].to_pylist() == [len("".join(lines).encode())]
        assert results.tokenizer("natural-280") == bpetools.train(Corpus.from_texts(lines), 280)


def test_the_page_says_that_the_data_is_not_stored(tokenizer):
    bpetools.compare({"mine": tokenizer}, "out", texts=pd.Series(ENGLISH), threads=1)
    page = Path("out/report.html").read_text("utf-8")
    assert "pandas Series in memory" in page
    assert "are not stored: &lt;evaluate.texts.text in memory&gt;." in page


def process_pool():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def dask_client():
    import distributed

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    return distributed.Client(n_workers=1, processes=False, **local)


@pytest.mark.parametrize(
    "make_executor",
    [
        ThreadPoolExecutor,
        pytest.param(process_pool, marks=pytest.mark.slow),
        pytest.param(dask_client, marks=pytest.mark.slow),
    ],
)
def test_workers_get_the_data_and_no_copy_is_left(make_executor, tmp_path):
    secret = "the late secret sentence"
    frame = pd.DataFrame({"text": [*ENGLISH, f"{secret} in the source", *ENGLISH]})
    config = study_of(
        frame,
        documents(GERMAN),
        texts={"mine": documents([*GERMAN, f"in the scored text, {secret}"])},
    )
    with make_executor() as executor:
        cluster = {"executor": executor, "work": "work"}
        results = bpetools.run(config, "cluster", report=False, **cluster)
        assert (
            bpetools.count(frame, "counts.parquet", **cluster).size == Corpus.from_texts(frame).size
        )
        with pytest.raises(BpeToolsError, match=r"^<sources\.eng in memory>: unknown column"):
            bpetools.run(config, "bad", overrides={"sources.eng.column": "body"}, **cluster)
    local = bpetools.run(config, "local", work="local work", report=False)
    assert_same_figures(results, local)
    assert json.dumps(results.manifest["inputs"]) == json.dumps(local.manifest["inputs"])
    counts = [
        {path.name for path in Path(work).glob("counts/*")} for work in ("local work", "work")
    ]
    assert counts[0] and counts[0] <= counts[1]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if secret.encode() in path.read_bytes()] == []


def test_a_result_for_each_text_never_skips_a_missing_one(tokenizer):
    model = tokenizers.models.WordLevel({"[UNK]": 0, "dog": 1}, unk_token="[UNK]")
    for either in (tokenizer, bpetools.ForeignTokenizer(tokenizers.Tokenizer(model))):
        for method in (either.encode_batch, either.token_ends, either.lossy):
            expected = [row.tolist() for row in method(["dog", "cat"])]
            for column in (documents, pd.Series, pl.Series):
                assert [row.tolist() for row in method(column(["dog", "cat"]))] == expected
            with pytest.raises(BpeToolsError, match="1 of the texts are null"):
                method(documents(["dog", None, "cat"]))


NUMBERS = pd.DataFrame({"price": [1.5], "year": [2020]})
HOW = r"bpetools\.documents\("


@pytest.mark.filterwarnings("ignore:.*records with null")
@pytest.mark.parametrize(
    "settings, message",
    [
        ({"texts": NUMBERS}, 'no column holds text ."price" holds double.*: give a table with'),
        ({"texts": NUMBERS["year"]}, "no column holds text"),
        ({"texts": pd.DataFrame(LINES)}, 'Set column to one of: "eng", "deu"'),
        ({"texts": pd.DataFrame(LINES), "column": "en"}, 'did you mean "eng"'),
        ({"texts": pd.DataFrame({"text": []})}, "this pandas DataFrame is empty"),
        ({"texts": documents(iter(()))}, "this column is empty"),
        ({"texts": pd.Series([np.nan])}, "is empty"),
        ({"texts": pd.Series(["a", 1])}, "pass a column with only strings"),
        (
            {"texts": pd.DataFrame({"text": "a", "x": [1, "b"]})},
            "column x .* pass only the columns",
        ),
        ({"texts": pd.DataFrame(["\ud800"], dtype=object)}, r"character '\\ud800'"),
        ({"texts": [{"text": "a"}]}, "pass records as a data frame"),
        ({"texts": {"mine": {"train": NUMBERS, "test": NUMBERS}}}, "train, test: pass one"),
        ({"texts": pl.LazyFrame({"text": ["a"]})}, "polars LazyFrame is lazy"),
        ({"texts": documents(["a"]), "format": "text"}, "leave out format"),
        ({"texts": documents([b"\xff"])}, "row 1, byte offset 0 in the cell: not valid UTF-8"),
        ({"texts": ENGLISH}, HOW),
        ({"texts": "Is this a sentence?"}, HOW),
        ({"texts": {"mine": ["hug", "pug"]}}, HOW),
        ({"texts": {"mine": ["", "pug"]}}, HOW),
        ({"texts": {"mine": ["long " * 10_000]}}, HOW),
        ({"texts": {"mine": ["长" * 10_000]}}, HOW),
        ({"texts": {"mine": iter(ENGLISH)}}, f"could be paths or text.*{HOW}"),
        ({"texts": {"mine": "absent.txt"}}, "no such file or folder$"),
        ({"parallel": LINES}, f"evaluate.parallel.eng: .*{HOW}"),
        ({"parallel": ENGLISH}, "a data frame with a column for each language"),
        ({"parallel": {"eng": pa.array(["a"]), "deu": pa.array(GERMAN)}}, "eng has 1, deu has 120"),
        ({"parallel": NUMBERS}, "needs two languages or more"),
    ],
)
def test_an_error_says_what_to_pass(settings, message, tokenizer):
    with pytest.raises(BpeToolsError, match=message) as raised:
        compared(tokenizer, **settings)
    assert len(str(raised.value)) < 600


@pytest.mark.parametrize(
    "metric, texts, message",
    [
        (metrics.length, NUMBERS, r'pass a column, as in data\["text"\]. It has "price", "year"'),
        (metrics.length, pd.DataFrame(LINES), "pass a column"),
        (metrics.length, pd.DataFrame({"word": ["a"], "count": [2]}), "word counts"),
        (metrics.inflation, NUMBERS, "two languages or more"),
        (metrics.inflation, {"eng": NUMBERS["year"]}, "holds int64"),
        (metrics.inflation, pd.Series(ENGLISH), "map each language to the same lines"),
        (lambda _, texts: documents(texts), "one text", "put this one in a list"),
        (lambda _, texts: documents(texts), NUMBERS, "pass a column"),
        (lambda _, texts: documents(texts), [{"text": "a"}], "text 0 is dict"),
    ],
)
def test_a_function_says_what_to_pass(metric, texts, message, tokenizer):
    with pytest.raises(BpeToolsError, match=message):
        metric(tokenizer, texts)
