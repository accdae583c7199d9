import tomllib

import pytest

from bpetools.report.page import _impersonal
from tests.report.studies import ARABIC, FORMULA, LOSSY, SCRIPT


@pytest.fixture
def page(study, visit):
    return visit(study.folder / "report.html")


def column(page, table, number):
    return page.locator(f"{table} tbody td:nth-child({number})").all_text_contents()


def choose(page, section, run, size):
    page.select_option(f"#{section}-run", label=run)
    page.select_option(f"#{section}-size", label=str(size))


def rows_of(study, table, tokenizer):
    return [row for row in study.table(table).to_pylist() if row["tokenizer"] == tokenizer]


def test_the_page_is_whole_and_text_stays_text(study, page):
    assert page.inner_text("h1") == SCRIPT + r"\u0007"
    assert page.locator("script").count() == 2
    assert page.evaluate("[...document.images].map(one => one.naturalWidth > 0)") == [True] * 9
    assert tomllib.loads(page.text_content("#config")) == study.manifest["config"]
    assert f"{LOSSY} (lossy)" in column(page, "#table-fairness", 1)
    assert len(column(page, "#table-seeds", 1)) == len(study.table("seeds")) > 0
    assert page.locator("#warnings li").count() == len(study.warnings) > 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("#figure-frontier img")
    assert page.locator("#figure-frontier img").bounding_box()["width"] > 700


def test_tables_sort_by_value(study, page):
    totals = [f"{total:,}" for total in sorted(study.table("fairness")["total_tokens"].to_pylist())]
    for wanted in (totals, totals[::-1]):
        page.click("#table-fairness th:has-text('Total tokens')")
        assert column(page, "#table-fairness", 5) == wanted


def test_any_text_and_any_tokenizer(study, page):
    page.select_option("#length-text", label="Hindi (hin_Deva)")
    page.select_option("#length-measure", "tokens")
    hindi = [row for row in study.table("length").to_pylist() if row["text"] == "hin_Deva"]
    assert column(page, "#length-table", 3) == [f"{row['tokens']:,}" for row in hindi]
    marks = page.locator("#length-chart circle").all_text_contents()
    assert f"{hindi[0]['tokenizer']}: {hindi[0]['tokens']:,} tokens" in marks
    choose(page, "inflation", f"{SCRIPT}-seed=1", 300)
    rows = sorted(rows_of(study, "inflation", f"{SCRIPT}-seed=1-300"), key=lambda r: -r["premium"])
    assert column(page, "#inflation-table", 1) == [row["language_name"] for row in rows]
    shown = list(map(float, column(page, "#inflation-table", 3)))
    assert shown == pytest.approx([row["premium"] for row in rows], abs=0.0051)


def test_numbers_are_cut_as_the_tokenizer_cuts_them(study, page):
    choose(page, "digits", f"{SCRIPT}-seed=0", 600)
    tokenizer, shapes = study.tokenizer(f"{SCRIPT}-seed=0-600"), set()
    for number in [*range(10, 100, 7), 7, 123, 2024, 9999]:
        page.fill("#digits-number", str(number))
        wanted = "|".join(map(tokenizer.token_text, tokenizer.encode(str(number)).tolist()))
        assert page.inner_text("#digits-cut") == wanted
        shapes.add(wanted.count("|"))
    assert len(shapes) > 2
    page.hover("#digits-map", position={"x": 1, "y": 1})
    assert page.inner_text("#digits-cut") == "0"


def test_sentences_keep_their_shaping_and_direction(page):
    choose(page, "see", FORMULA, 300)
    assert f"{SCRIPT} \\u001b[31m\\u202e 😀\\n\nend" in page.text_content("#samples")
    page.fill("#see-find", "arab")
    sentence = page.locator("#samples .sentence")
    assert (sentence.text_content(), sentence.get_attribute("dir")) == (ARABIC, "rtl")
    assert sentence.locator(".shared").count() == 8
    cut, uncut = sentence.evaluate(
        """node => [false, true].map(plain => {
            if (plain) node.textContent = node.textContent;
            const range = new Range();
            range.selectNodeContents(node);
            return range.getBoundingClientRect().width;
        })"""
    )
    assert cut == pytest.approx(uncut, abs=1)


def test_tokens_apart_show_bytes_and_ids(study, page):
    choose(page, "see", FORMULA, 300)
    page.check("#see-apart")
    assert "\ufffd" not in page.text_content("#samples")
    page.fill("#see-find", "hindi")
    (row,) = (row for row in rows_of(study, "samples", f"{FORMULA}-300") if "hin" in row["text"])
    tokenizer = study.tokenizer(f"{FORMULA}-300")
    wanted = [tokenizer.token_text(one).replace(" ", "␣") + str(one) for one in row["ids"]]
    assert page.locator("#samples .chip").all_text_contents() == wanted
    assert page.locator("#samples .partial").count() == sum("\\x" in one for one in wanted) > 0


def test_the_page_names_no_home_folder_or_login(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    given = {"path": ["/home/someone/a.txt", "https://me:secret@example.org/a.txt?key=secret"]}
    assert _impersonal(given) == {"path": ["~/a.txt", "https://example.org/a.txt"]}
