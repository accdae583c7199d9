"""Copying and downloading the page's tables and figures."""

import csv
import io
import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

import bpetools
from bpetools.report import latex, palette, write_report
from bpetools.report.latex import TextColumn
from bpetools.report.table_formats import as_cell, is_numeric
from tests.report.browsing import choose, exported, shown, stored
from tests.report.studies import FORMULA, LOSSY, SCRIPT, enlarge
from tests.report.typesetting import needs_pdflatex, random_table, typeset

SVG = "{http://www.w3.org/2000/svg}"


def press(page, place, label):
    menu = page.locator(f"{place} .save").first
    if not menu.evaluate("node => node.open"):
        menu.locator("summary").click()
    menu.get_by_role("button", name=label, exact=True).click()


def downloaded(page, place, label):
    """The file's name and bytes."""
    page.wait_for_timeout(120)  # Chromium ignores any download after the tenth in a second
    with page.expect_download() as download:
        press(page, place, label)
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def csv_of(page, table):
    _, content = downloaded(page, f"#table-{table}", "Download CSV")
    return list(csv.DictReader(io.StringIO(content.decode())))


def by_value(row):
    """JavaScript writes 1 where Python writes 1.0."""
    return {key: float(cell) if re.match(r"-?\d", cell) else cell for key, cell in row.items()}


def svg_of(page, place):
    name, content = downloaded(page, place, "SVG")
    assert not re.search(rb"var\(|light-dark|href|<script", content)
    root = ElementTree.fromstring(content)
    return name, root, " ".join(text.text or "" for text in root.iter(f"{SVG}text"))


def test_csv_agrees_with_the_exported_tables(wide, visit):
    page = visit(wide.folder / "report.html")
    for name in ("fairness", "arithmetic", "morphology", "syntax"):
        rows, wanted = csv_of(page, name), exported(wide.folder, name)
        assert len(rows) == len(wanted) > 0
        for row, wanted_row in zip(rows, wanted, strict=True):
            assert by_value(row).items() <= by_value(wanted_row).items()
    assert {"gini_low", "gini_high", "frontier"} <= set(csv_of(page, "fairness")[0])
    assert {"aligned", "aligned_low", "aligned_high"} <= set(csv_of(page, "arithmetic")[0])
    odd = csv_of(page, "metric-odd")[0]
    assert (odd["tokens"], odd["share"], odd["some_bytes"]) == (str(2**60), "nan", r"\xe0")


def test_csv_says_what_it_is_of_and_keeps_text_as_text(study, page):
    rows = {row["tokenizer"]: row for row in csv_of(page, "fairness")}
    assert set(rows) == {row["tokenizer"] for row in exported(study.folder, "summary")}
    assert (rows[LOSSY]["lossy"], rows[f"'{FORMULA}-300"]["lossy"]) == ("True", "False")

    choose(page, "pair", run=SCRIPT, size=300, versus=FORMULA, versus_size=600)
    (row,) = (row for row in csv_of(page, "pair") if row["measure"] == "gini")
    assert (row["first_tokenizer"], row["second_tokenizer"]) == (f"{SCRIPT}-300", f"'{FORMULA}-600")
    differences = study.difference(f"{SCRIPT}-300", f"{FORMULA}-600").to_pylist()
    (wanted,) = (row for row in differences if row["measure"] == "gini")
    ends = [float(row[key]) for key in ("difference", "difference_low", "difference_high")]
    assert ends == pytest.approx([wanted[key] for key in ("difference", "low", "high")], abs=1e-12)
    name, _ = downloaded(page, "#table-inflation", "Download CSV")
    assert name == "inflation_script_script_alert_1_script_-300.csv"


def test_a_findings_csv_has_its_headings_and_both_ends_of_an_interval(study, page):
    summary = {row["tokenizer"]: row for row in study.summary().to_pylist()}
    table = page.locator("#findings .table", has_text="Gini").first.get_attribute("id")
    leader = csv_of(page, table.removeprefix("table-"))[0]
    wanted = [
        summary[leader["Tokenizer"].lstrip("'")][f"gini_sources{end}"]
        for end in ("", "_low", "_high")
    ]
    assert [float(leader[name]) for name in ("Gini", "Gini, low", "Gini, high")] == wanted
    for table in page.locator("#findings .table").all():
        _, content = downloaded(page, f"#{table.get_attribute('id')}", "Download CSV")
        header = next(csv.reader(io.StringIO(content.decode())))
        assert len(set(header)) == len(header)


def test_a_file_has_every_matching_row_in_the_tables_order(copy, visit, no_figures):
    enlarge(bpetools.Results(copy), runs=1, languages=400)
    page = visit(write_report(copy))
    page.fill("#table-inflation input", "l1")
    for _ in range(2):
        page.click("#table-inflation [data-column=language]")
    names = [f"l{number}" for number in reversed(range(395)) if str(number).startswith("1")]
    assert [row["language"] for row in csv_of(page, "inflation")] == names
    page.fill("#table-inflation input", "")
    assert (len(shown(page, "inflation")), len(csv_of(page, "inflation"))) == (250, 400)
    assert "(l0) &" in downloaded(page, "#table-inflation", "Download LaTeX")[1].decode()
    page.fill("#table-inflation input", "nothing of the kind")
    assert downloaded(page, "#table-inflation", "Download CSV")[1].count(b"\n") == 1


@pytest.mark.parametrize("kind", ["CSV", "LaTeX"])
def test_a_copy_is_the_same_as_a_download(page, kind):
    press(page, "#table-fairness", f"Copy {kind}")
    page.wait_for_selector("#table-fairness .save :text('Copied.')")
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.press("textarea", "ControlOrMeta+v")
    _, content = downloaded(page, "#table-fairness", f"Download {kind}")
    assert page.input_value("textarea") == content.decode()


def test_a_refused_copy_says_so(page):
    page.evaluate("void (navigator.clipboard.writeText = () => Promise.reject(Error('no')))")
    press(page, "#table-fairness", "Copy CSV")
    page.wait_for_selector("#table-fairness .save :text('The browser refused: no')")


@needs_pdflatex
def test_every_table_of_the_page_compiles(study, page, tmp_path):
    page.evaluate("for (const node of document.querySelectorAll('details')) node.open = true")
    tables = {}
    for table in page.locator(".table:visible").all():
        name = table.get_attribute("id")
        tables[name] = downloaded(page, f"#{name}", "Download LaTeX")[1].decode()
    assert len(tables) > 15 and re.search("[а-яक-ह]", tables["table-rare"])
    (row,) = stored(study, "fairness", tokenizer=LOSSY)
    assert rf"\_unknowing (lossy) & {row['gini_sources']:.3f} &" in tables["table-fairness"]
    assert "Overfull" not in typeset(tables.values(), tmp_path)


def test_the_page_writes_the_same_latex_as_python(tab):
    pages = Path(latex.__file__).with_name("pages")
    common, script = ((pages / name).read_text("utf-8") for name in ("common.js", "latex.js"))
    source = f"""(tables) => {{
        {common.replace("await unpack()", json.dumps({"latex": latex.RULES}))}
        {script}
        return tables.map(([columns, keyCount]) => latex(columns, keyCount, "about"));
    }}"""
    draw = random.Random(0)
    tables, wanted = [], []
    for _ in range(200):
        table = random_table(draw)
        columns = [
            TextColumn(name, list(map(as_cell, column.to_pylist())), is_numeric(column), name < "a")
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        key_count = draw.randint(1, min(3, len(columns)))
        wanted.append(latex.latex(columns, key_count, "about"))
        keys = "heading", "cells", "numeric", "attached"
        tables.append([[dict(zip(keys, column, strict=True)) for column in columns], key_count])
    tab.goto("about:blank")
    assert tab.evaluate(source, tables) == wanted


def test_a_saved_figure_is_downloaded_as_it_was_saved(study, page):
    wanted = (study.folder / "figures/frontier.svg").read_bytes()
    assert downloaded(page, "#figure-frontier", "SVG") == ("frontier.svg", wanted)
    name, content = downloaded(page, "#figure-frontier", "PNG")
    pixels = imread(io.BytesIO(content))
    inches = imread(study.folder / "figures/frontier.png").shape[1] / 150
    assert name == "frontier.png" and pixels.shape[1] == pytest.approx(300 * inches, abs=3)
    assert pixels[5, 5].min() == 1 and pixels[..., :3].min() < 0.3
    assert page.locator(".gallery .save").count() == len(list(study.folder.glob("figures/*.pdf")))


@pytest.mark.parametrize("chart", ["frontier", "language", "length"])
def test_a_chart_is_the_same_file_in_any_theme_and_at_any_width(page, chart):
    place = f"#chart-{chart}"
    _, root, words = svg_of(page, place)
    assert len(list(root.iter(f"{SVG}circle"))) == page.locator(f"{place} circle").count() > 0
    assert all(name in words for name in (SCRIPT, FORMULA, f"{LOSSY} (lossy)"))
    page.select_option("[data-key=theme]", "dark")
    page.set_viewport_size({"width": 380, "height": 700})
    page.reload()
    page.wait_for_selector("body[data-ready]")
    assert ElementTree.tostring(svg_of(page, place)[1]) == ElementTree.tostring(root)
    pixels = imread(io.BytesIO(downloaded(page, place, "PNG")[1]))
    assert pixels.shape[1] == 2100 and pixels[..., :3].min() < 0.2
    edges = np.concatenate([pixels[0], pixels[-2], pixels[:-1, 0], pixels[:-1, -1]])
    assert edges.min() == 1  # it is on white, and no text runs off it


def test_the_digit_map_has_each_numbers_colour(wide, visit):
    page = visit(wide.folder / "report.html")
    choose(page, "digits", run="theirs")
    name, root, words = svg_of(page, "#digits-save")
    assert name == "digit_map_theirs_bare.svg" and "How theirs splits" in words and "12|34" in words
    (cells,) = (group for group in root.iter(f"{SVG}g") if group.get("shape-rendering"))
    colours = []
    for cell in cells:
        colours += [cell.get("fill")] * (int(cell.get("width")) // int(cell.get("height")))
    (row,) = stored(wide, "digit_maps", tokenizer="theirs", context="bare")
    assert colours == [palette.SPLITS[cuts % 8] for cuts in row["cuts"]]
