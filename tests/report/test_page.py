"""What every part of the page shares: its tables, charts, address, themes and tips."""

import tomllib
from urllib.parse import parse_qs, urlsplit

import pytest

from bpetools.report.page import _without_private_details
from tests.report.browsing import averaged, choose, control, shown, stored
from tests.report.studies import FORMULA, LOSSY, SCRIPT


def test_the_page_is_whole_and_text_stays_text(study, page):
    assert page.inner_text("h1") == SCRIPT + r"\u0007"
    assert page.locator("script").count() == 2
    loaded = "node => (node.loading = 'eager') && node.decode().then(() => node.naturalWidth > 0)"
    assert page.evaluate(f"Promise.all([...document.images].map({loaded}))") == [True] * 9
    assert tomllib.loads(page.text_content(".config")) == study.manifest["config"]
    assert f"{LOSSY} (lossy)" in [row["tokenizer"] for row in shown(page, "fairness")]
    assert page.locator("#method #warnings li").count() == len(study.warnings) > 0
    sections = page.eval_on_selector_all("section", "all => all.map(node => node.id)")
    assert (sections[:3], sections[-2:]) == (["findings", "best", "pair"], ["paper", "method"])
    assert page.locator("img").count() == page.locator("#paper img").count()


def test_a_phone_keeps_the_names_of_rows_in_view(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.click("#figure-frontier button")
    assert page.locator("#figure-frontier img").bounding_box()["width"] > 600
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#table-fairness .scroll").evaluate("node => node.scrollLeft = 400")
    name, figure = (
        page.locator(f"#table-fairness tbody {tag}").first.bounding_box() for tag in ("th", "td")
    )
    assert figure["x"] < 0 < name["x"] < name["x"] + name["width"] < 200


def test_tables_sort_by_value(study, page):
    totals = [f"{total:,.0f}" for total in sorted(study.summary()["total_tokens"].to_pylist())]
    page.focus("#table-fairness [data-column=total_tokens]")
    for wanted in (totals, totals[::-1]):
        page.keyboard.press("Enter")
        assert [row["total_tokens"] for row in shown(page, "fairness")] == wanted


def test_every_long_table_filters(study, page):
    for table in page.locator(".table").all():
        hidden = table.locator(".filter").evaluate("node => node.hidden")
        assert hidden == (table.locator("tbody tr").count() <= 12)
    box = page.locator("#table-seeds input")
    box.press_sequentially("HÍNDI 600")
    ((row,), (wanted,)) = (
        shown(page, "seeds"),
        stored(study, "seeds", text="hin_Deva", vocab_size=600),
    )
    assert row["mean"] == f"{wanted['mean']:.3f}"
    assert f"1 of {len(study.table('seeds'))} rows" in page.inner_text("#table-seeds")
    box.fill("hin_deva 60")  # a number is found only whole
    assert "Nothing matches" in page.inner_text("#table-seeds")


def test_choices_persist_and_can_be_sent(study, page, visit):
    def chosen():
        return [control(page, "digits", key).input_value() for key in ("run", "size")]

    choose(page, "fairness", run=SCRIPT, size=300)
    before = shown(page, "inflation")
    choose(page, "fairness", run=LOSSY)
    assert "It has no size 300, so 1 is shown" in page.inner_text("#fairness")
    choose(page, "fairness", run=SCRIPT)
    assert (chosen(), shown(page, "inflation")) == ([SCRIPT, "300"], before)
    page.go_back()
    assert chosen() == [LOSSY, "1"]
    page.go_forward()
    address = urlsplit(page.url).fragment
    assert parse_qs(address) == {"at": ["fairness"], "run": [SCRIPT], "size": ["300"]}
    visit(study.folder / "report.html", f"#{address}")
    assert (chosen(), shown(page, "inflation")) == ([SCRIPT, "300"], before)
    assert 0 < page.locator("#fairness").bounding_box()["y"] < 100
    page.click("nav a:text('Digits')")
    assert chosen() == [SCRIPT, "300"] and 0 < page.locator("#digits").bounding_box()["y"] < 100
    visit(
        study.folder / "report.html", "#run=gone&size=x&measure=constructor&length.sort=+__proto__"
    )
    assert "“gone” is not here" in page.inner_text("#pair")


def test_sorting_or_filtering_shows_a_tables_first_row(page):
    rows = page.locator("#table-arithmetic .scroll")
    for change in (
        lambda: page.click("#table-arithmetic [data-column=length]"),
        lambda: page.fill("#table-arithmetic input", "%"),
    ):
        assert rows.evaluate("node => (node.scrollTop = 300, node.scrollTop)") == 300
        change()
        assert rows.evaluate("node => node.scrollTop") == 0


@pytest.mark.parametrize("table", ["fairness", "pair-digits", "all-ownership"])
def test_a_sent_address_opens_at_the_table_that_was_sorted(study, page, visit, table):
    page.click("summary:text('Every tokenizer and source')")
    page.locator(f"#table-{table} th button").nth(1).click()
    before = shown(page, table)
    visit(study.folder / "report.html", f"#{urlsplit(page.url).fragment}")
    first_row = page.locator(f"#table-{table} tbody tr").first.bounding_box()
    assert shown(page, table) == before
    assert page.locator("nav").bounding_box()["height"] < first_row["y"] < 250


def test_a_control_stays_in_place_when_sections_above_it_change(page):
    choose(page, "digits", run=SCRIPT)
    control(page, "digits", "run").scroll_into_view_if_needed()
    before, scrolled = page.locator("#digits").bounding_box()["y"], page.evaluate("scrollY")
    choose(page, "digits", run=LOSSY)  # it has no table of ownership
    assert page.locator("#digits").bounding_box()["y"] == pytest.approx(before, abs=1)
    assert page.evaluate("scrollY") != scrolled


def test_marks_answer_to_pointer_touch_and_keyboard(study, page):
    choose(page, "size", text="hin_Deva", unit="tokens")
    rows = averaged(study, "length", text="hin_Deva")
    wanted = {f"{row['tokenizer']}: {row['tokens']:,.0f} tokens" for row in rows}
    marks = {
        node.get_attribute("aria-label"): node
        for node in page.locator("#chart-length circle").all()
    }
    assert set(marks) == wanted
    page.locator("#chart-length svg").scroll_into_view_if_needed()
    for label, mark in marks.items():
        box = mark.bounding_box()
        for use in (page.mouse.move, page.touchscreen.tap):
            page.keyboard.press("Escape")
            use(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            assert label in page.inner_text("#tip").splitlines() and page.is_visible("#tip")
    page.locator("#chart-length .key button").last.focus()
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text("#tip").startswith(f"{SCRIPT}-600: ")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#tip").startswith(f"{FORMULA}-600: ")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    assert control(page, "size", "length.line").input_value() == SCRIPT
    assert page.locator("#chart-length circle[aria-label]").count() == 2
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#tip").startswith(f"{SCRIPT}-300: ")


def test_every_term_is_explained_where_it_stands(wide, visit):
    page = visit(wide.folder / "report.html")
    bare = page.locator(".table:not(#table-metric-odd, #findings *) th button:not([data-tip])")
    assert bare.all_text_contents() == []
    page.focus("#table-digits [data-column=smallest_split]")
    assert "that is not one token" in page.inner_text("#tip")
    page.locator("#table-tokenizers td:text('right3')").first.tap()
    assert "threes from the right" in page.inner_text("#tip")
    assert "Main cause: too few merges" in page.text_content("#table-inflation .meanings")
    assert "Case is folded" in page.inner_text("#see")
    row = shown(page, "tokenizers")[0]
    assert (row["normalizer"], row["vocab_size"], row["actual_vocab_size"]) == (
        "casefold",
        "300",
        "300",
    )


def test_the_dark_theme_follows_the_system_unless_it_is_chosen(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour[4:].split(",")[0]) < 50

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.select_option("[data-key=theme]", "light")
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert not is_dark()


def test_the_page_names_no_home_folder_or_login(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    config = {"path": ["/home/someone/a.txt", "https://me:secret@example.org/a.txt?key=secret"]}
    assert _without_private_details(config) == {"path": ["~/a.txt", "https://example.org/a.txt"]}
