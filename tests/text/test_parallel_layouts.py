"""Parallel text laid out as FLORES, FLORES+ and OPUS have it. The sentences are made up."""

import json

import pyarrow as pa
import pytest

from bpetools import BpeToolsError, BpeToolsWarning
from bpetools.text import read_parallel
from bpetools.text.options import ParallelOptions, ReadOptions
from bpetools.text.parallel.articles import Articles
from tests.text.test_tables import arrow, parquet

pytestmark = pytest.mark.filterwarnings("error::bpetools.BpeToolsWarning")

TEXTS = {
    "deu_Latn": ["Eins da", "Zwei da", "Drei da"],
    "eng_Latn": ["One up", "Two up", "Three up"],
}
LINES = {name: [text.encode() for text in texts] for name, texts in TEXTS.items()}
URLS = ["https://example.org/a", "https://example.org/a", "https://example.org/b"]
LONG = ParallelOptions(language_column=["iso_639_3", "iso_15924"], id_column="id")


def plus_rows(name):
    code, script = name.split("_")
    about = {"iso_639_3": code, "iso_15924": script, "glottocode": "abcd1234", "variant": ""}
    return [
        {"id": n, **about, "text": text, "url": URLS[n], "domain": "news", "split": "dev"}
        for n, text in enumerate(TEXTS[name])
    ]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def found(parallel):
    return parallel.lines, parallel.articles.tolist()


def test_flores_plus_as_one_table(save):
    rows = plus_rows("eng_Latn") + plus_rows("deu_Latn")[::-1]
    table = "\n".join(";".join(map(str, row)) for row in [rows[0], *(r.values() for r in rows)])
    for path in (
        save("all.jsonl", json_lines(rows)),
        save("all.parquet", parquet(pa.Table.from_pylist(rows))),
        save("all.csv", table),
    ):
        assert found(read_parallel(path, LONG)) == (LINES, [0, 0, 1])
        with pytest.raises(BpeToolsError, match='set language_column = "iso_639_3"'):
            read_parallel(path)
        with pytest.raises(BpeToolsError, match="set id_column"):
            read_parallel(path, ParallelOptions(language_column="iso_639_3"))


def test_a_long_table_with_gaps_or_repeats(save):
    rows = plus_rows("eng_Latn") + plus_rows("deu_Latn")[1:]
    parallel = read_parallel(save("a.jsonl", json_lines(rows)), LONG)
    assert (parallel.lines["eng_Latn"], parallel.dropped) == (LINES["eng_Latn"][1:], 1)
    with pytest.raises(BpeToolsError, match='two rows of eng_Latn have the ID "0"'):
        read_parallel(save("a.jsonl", json_lines(rows + rows[:1])), LONG)
    by_order = ParallelOptions(language_column=1, column=2, header=False)
    assert read_parallel(save("a.tsv", "en\ta\nde\tb\n"), by_order).lines == {
        "de": [b"b"],
        "en": [b"a"],
    }
    with pytest.raises(BpeToolsError, match="differ in rows"):
        read_parallel(save("a.tsv", "en\ta\nde\tb\nde\tc\n"), by_order)


def test_flores_plus_as_a_file_for_each_language(write_tree):
    root = write_tree({f"dev/{name}.jsonl": json_lines(plus_rows(name)) for name in TEXTS})
    assert found(read_parallel(root / "dev")) == (LINES, [0, 0, 1])
    write_tree({"dev/eng_Latn.jsonl": json_lines(plus_rows("eng_Latn")[::-1])})
    for options in (LONG, ParallelOptions(id_column="id")):
        assert found(read_parallel(root / "dev", options)) == (LINES, [0, 0, 1])


def test_flores_200(write_tree):
    files = {f"devtest/{name}.devtest": "\n".join(texts) for name, texts in TEXTS.items()}
    rows = [f"{url}\twikinews\t{topic}\tyes\tno\n" for url, topic in zip(URLS, "xyy", strict=True)]
    header = "URL\tdomain\ttopic\thas_image\thas_hyperlink\n"
    root = write_tree(files | {"metadata_devtest.tsv": "".join([header, *rows])})
    metadata = str(root / "metadata_devtest.tsv")
    for articles in (None, metadata):
        parallel = read_parallel(root / "devtest", articles=articles)
        assert (*found(parallel), parallel.chosen["articles"]) == (LINES, [0, 0, 1], metadata)
    topics = Articles(metadata, ReadOptions(column="topic"))
    assert read_parallel(root / "devtest", articles=topics).articles.tolist() == [0, 1, 1]
    with pytest.raises(BpeToolsError, match="neither a file nor a column"):
        read_parallel(root / "devtest", articles=Articles(None, ReadOptions(column="url")))


def test_flores_200_as_datasets_saves_it(write_tree):
    columns = {"id": [1, 2, 3], "URL": URLS, "topic": ["x", "y", "y"], "has_image": [0, 1, 0]}
    table = pa.table(columns | {f"sentence_{name}": texts for name, texts in TEXTS.items()})
    files = {
        f"{split}/data-0000{n}-of-00002.arrow": arrow(part, pa.ipc.new_stream)
        for split in ("dev", "devtest")
        for n, part in enumerate((table[:2], table[2:]))
    }
    root = write_tree(files | {"dev/state.json": "{}"})
    assert found(read_parallel(root / "dev")) == (LINES, [0, 0, 1])
    topics = Articles(None, ReadOptions(column="topic"))
    assert read_parallel(root / "dev", articles=topics).articles.tolist() == [0, 1, 1]
    with pytest.raises(BpeToolsError, match="several tables"):
        read_parallel(root)


def test_opus_moses_files(write_tree):
    ids = "".join(f"de/{doc}.xml.gz\ten/{doc}.xml.gz\t{n}\t{n}\n" for n, doc in enumerate("aab"))
    files = {f"Books.de-en.{name[:2]}": "\n".join(texts) for name, texts in TEXTS.items()}
    root = write_tree(files | {"Books.de-en.ids": ids, "Books.de-en.xml": "<a/>", "README": "x"})
    articles = Articles(str(root / "Books.de-en.ids"), ReadOptions(header=False, column=1))
    parallel = read_parallel(root, articles=articles)
    assert found(parallel) == ({"de": LINES["deu_Latn"], "en": LINES["eng_Latn"]}, [0, 0, 1])
    assert parallel.chosen["passed_over"] == [str(root / "Books.de-en.xml")]


def test_pairs_with_no_header(save):
    path = save("pairs.tsv", "7\tOne up\t81\tEins da\n9\tTwo up\t95\tZwei da\n")
    assert read_parallel(path, ParallelOptions(header=False)).lines == {
        "2": LINES["eng_Latn"][:2],
        "4": LINES["deu_Latn"][:2],
    }


def test_a_lone_cr(write_tree):
    root = write_tree({"n.en": "a\rb\nc\n", "n.de": "A\nB\rC\n"})
    for options in (ReadOptions(), ReadOptions(newlines="keep")):
        assert read_parallel(root, options).lines == {"de": [b"A", b"B\rC"], "en": [b"a\rb", b"c"]}
    write_tree({"n.en": "a\rb\r\n", "n.de": "A\r\r\nB\r\r\n"})  # converted once too often
    assert read_parallel(root).lines == {"de": [b"A", b"B"], "en": [b"a", b"b"]}
    write_tree({"n.en": "a\rb\r", "n.de": "A\r\nB\r\n"})  # each file keeps to one kind of line end
    assert read_parallel(root).lines == {"de": [b"A", b"B"], "en": [b"a", b"b"]}


@pytest.mark.parametrize(
    ("ending", "english", "german"),
    [
        ("csv", "text\na\n\nc\nd\n", 'text\nA\nB\n""\nD\n'),
        ("csv", "id,text\n1,a\n2,\n3,c\n4,d\n", "id,text\n1,A\n,\n2,B\n3,\n4,D\n"),
        ("jsonl", '"a"\nnull\n"c"\n"d"', '"A"\n"B"\n{"id": 3}\n"D"'),
        (
            "parquet",
            parquet({"text": ["a", None, "c", "d"]}),
            parquet({"text": [b"A", b"B", b"", b"D"]}),
        ),
    ],
    ids=["one column", "with IDs", "jsonl", "parquet"],
)
def test_an_empty_cell_leaves_every_language(write_tree, ending, english, german):
    parallel = read_parallel(write_tree({f"en.{ending}": english, f"de.{ending}": german}))
    assert (parallel.lines, parallel.dropped) == ({"de": [b"A", b"D"], "en": [b"a", b"d"]}, 2)


def test_an_empty_row_that_only_sets_rows_apart(write_tree):
    parallel = read_parallel(write_tree({"en.csv": "text\na\n\nb\n", "de.csv": "text\nA\nB\n"}))
    assert parallel.lines == {"de": [b"A", b"B"], "en": [b"a", b"b"]}
    with pytest.raises(BpeToolsError, match=r"may be a missing sentence.* id_column"):
        read_parallel(write_tree({"en.csv": "text\na\n\n\nb\n", "de.csv": "text\n\nB\nC\n"}))


@pytest.mark.parametrize("code", ["bak", "sh"])
def test_a_language_with_the_ending_of_a_stray_file(write_tree, code):
    root = write_tree(dict.fromkeys(["news.eng", "news.rus", f"news.{code}", "make.sh"], "a\n"))
    with pytest.warns(BpeToolsWarning, match=rf"news\.{code}: passed over"):
        read_parallel(root)
    (root / f"news.{code}").rename(root / f"news.{code}_Cyrl")
    assert len(read_parallel(root).lines) == 3


def test_columns_that_may_be_no_languages_must_be_chosen(save):
    path = save("a.csv", "en,fr,author,origin\na,b,c,d\n")
    with pytest.raises(BpeToolsError, match=r'"author", "origin" languages. Set languages'):
        read_parallel(path)
    assert list(read_parallel(path, choose=lambda _: ["en", "origin"]).lines) == ["en", "origin"]


def test_tables_whose_ids_are_in_another_order_are_not_paired_by_place(write_tree):
    root = write_tree({"en.csv": "id,text\n1,a\n2,b\n", "de.csv": "id,text\n2,B\n1,A\n"})
    with pytest.raises(BpeToolsError, match=r'IDs in other rows .* set id_column = "id"'):
        read_parallel(root)
    by_id = read_parallel(root, ParallelOptions(id_column="id")).lines
    assert by_id == {"de": [b"B", b"A"], "en": [b"b", b"a"]}
    write_tree({"de.csv": "id,text\n7,A\n8,B\n"})  # IDs of its own say nothing of the order
    assert read_parallel(root).lines == {"de": [b"A", b"B"], "en": [b"a", b"b"]}


def test_a_lone_cr_ends_no_row_of_a_table(save):
    path = save("a.tsv", "en\tde\na\rb\tA\nc\tB\rC\n")
    assert read_parallel(path).lines == {"de": [b"A", b"B\nC"], "en": [b"a\nb", b"c"]}
    path = save("mac.csv", 'en,de\r"a\nb",A\rc,B\r')  # here it is the only line end
    assert read_parallel(path).lines == {"de": [b"A", b"B"], "en": [b"a\nb", b"c"]}
