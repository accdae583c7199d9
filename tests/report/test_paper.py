"""Figures and tables fit a paper's page."""

import itertools
import random
import re

import pyarrow as pa
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import bpetools
from bpetools.report import export, figures, plots, write_report
from bpetools.report.theme import styled
from tests.report.browsing import stored
from tests.report.studies import enlarge
from tests.report.typesetting import needs_pdflatex, random_table, typeset

pytestmark = pytest.mark.slow

LONG = "a_very_long_name_of_a_mix-WITH-CAPITALS-and-settings=1000-" * 2
CSV_COLUMNS = {
    "tokenizers": "tokenizer,mix,pretokenizer,digit_policy,normalizer,algorithm,vocab_size,"
    "actual_vocab_size,embedding_parameters_at_width_2048,baseline,lossy",
    "length": "tokenizer,text,kind,bytes,tokens,bytes_per_token,bytes_per_token_low,"
    "bytes_per_token_high,fertility,lossy",
    "inflation": "tokenizer,language,language_name,premium,premium_low,premium_high,floor,"
    "cause,lossy,suspect",
    "fairness": "tokenizer,gini_sources,gini_sources_low,gini_sources_high,source_tokens,gini,"
    "gini_low,gini_high,total_tokens,worst_premium,worst_premium_low,worst_premium_high,"
    "worst_language,lossy,frontier_sources,frontier",
    "premiums": "language,language_name,natural-budget=6kB-600,natural-budget=30kB-600,theirs",
}


def assert_fits(name, figure, monkeypatch):
    """All the text that is drawn is on the page, large enough, and clear of other text."""
    texts = []

    def noted(text, renderer):
        if text.get_visible() and text.get_text():
            texts.append((text.get_text(), text.get_fontsize(), text.get_window_extent(renderer)))

    with styled(), monkeypatch.context() as patch:
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        patch.setattr(Text, "draw", noted)
        FigureCanvasAgg(figure).draw()
    assert figure.get_figwidth() <= 7 and figure.get_figheight() <= 9.5 and texts, name
    for text, size, box in texts:
        assert size >= 7 and all(
            figure.bbox.padded(1).contains(*corner) for corner in box.corners()
        ), (
            name,
            text,
        )
    for (text, _, box), (other, _, second) in itertools.combinations(texts, 2):
        assert not box.padded(-0.5).overlaps(second), (name, text, other)


def test_the_figures_of_small_studies(study, wide, monkeypatch):
    for name, figure in (figures(study) | {"budget": figures(wide)["budget"]}).items():
        assert_fits(name, figure, monkeypatch)


def test_many_languages_and_long_names_take_more_pages(copy, monkeypatch):
    enlarge(bpetools.Results(copy), runs=16, languages=122, stem=LONG)
    drawn = figures(copy, show=[f"{LONG}{number}" for number in range(16)])
    for start in ("premiums", "premium_map", "premium_causes"):
        pages = [figure for name, figure in drawn.items() if name.startswith(start)]
        axes = [
            panel for figure in pages for panel in figure.axes if panel.get_label() != "<colorbar>"
        ]
        labels = [label.get_text() for panel in axes for label in panel.get_yticklabels()]
        assert len(labels) == len(set(labels)) == 122
    assert "premiums_3" in drawn
    for name, figure in drawn.items():
        assert_fits(name, figure, monkeypatch)


def test_one_pdf_has_all_of_a_figures_pages(copy, monkeypatch):
    enlarge(bpetools.Results(copy), runs=1, languages=140)
    monkeypatch.setattr(plots, "_FIGURES", {"premiums": plots._FIGURES["premiums"]})
    write_report(copy)
    boxes = re.findall(
        rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", (copy / "figures/premiums.pdf").read_bytes()
    )
    assert [(float(x) <= 7 * 72, float(y) <= 9.5 * 72) for x, y in boxes] == [(True, True)] * 2
    assert (copy / "figures/premiums_2.svg").exists()


def test_csv_files_keep_their_columns(wide):
    for name, header in CSV_COLUMNS.items():
        assert (wide.folder / f"tables/{name}.csv").read_text("utf-8").splitlines()[0] == header


def test_latex_has_readable_headings_and_each_ginis_own_interval(wide):
    text = (wide.folder / "tables/fairness.tex").read_text("utf-8")
    assert "95\\%" in text and "Gini," in text and "gini" not in text and "Lossy" not in text
    for row in stored(wide, "fairness"):
        for name in ("gini", "gini_sources"):
            assert (
                f"& {row[name]:.3f} & {row[f'{name}_low']:.3f}–{row[f'{name}_high']:.3f} &" in text
            )
    tokens = {row["tokenizer"]: row["tokens"] for row in stored(wide, "length", text="hin_Deva")}
    ratio = tokens["natural-budget=6kB-600"] / tokens["theirs"]
    row = f"Hindi & {tokens['theirs']:,} & {ratio:.2f} &"
    assert row in (wide.folder / "tables/relative.tex").read_text("utf-8")


@needs_pdflatex
@pytest.mark.parametrize("size", [10, 12])
def test_latex_tables_compile_with_no_overfull_box(
    study, wide, seeded, copy, tmp_path, size, no_figures
):
    enlarge(bpetools.Results(copy), runs=8, languages=60, stem=LONG)
    write_report(copy)
    paths = [
        path
        for folder in (study.folder, wide.folder, seeded.folder, copy)
        for path in folder.glob("tables/*.tex")
    ]
    assert seeded.folder / "tables/summary.tex" in paths
    tables = [path.read_text("utf-8") for path in paths]
    draw = random.Random(size)
    tables += [export(study.table(name), "latex") for name in ("fairness", "length")]
    tables += [export(random_table(draw), "latex") for _ in range(40)]
    assert len(paths) > 30
    assert re.findall("Overfull.*", typeset(tables, tmp_path, size)) == []


def test_the_parts_of_a_wide_table_keep_a_figure_with_its_interval_and_spread(seeded):
    text = (seeded.folder / "tables/summary.tex").read_text("utf-8")
    headings = [line.split(" & ") for line in re.findall(r"\\toprule\n(.*)", text)]
    assert len(headings) > 2
    assert not [part[1] for part in headings if "interval" in part[1] or "SD" in part[1]]


@needs_pdflatex
def test_latex_tables_fit_a_narrower_line(wide, tmp_path):
    tables = [path.read_text("utf-8") for path in wide.folder.glob("tables/*.tex")]
    assert re.findall("Overfull.*", typeset(tables, tmp_path, width=300)) == []


@needs_pdflatex
def test_pdflatex_takes_any_character_and_keeps_a_documents_own(tmp_path):
    text = "".join(map(chr, [*range(0x3100), *range(0xFB00, 0xFB10), 0x4E2D, 0x1F600]))
    rows = [text[start : start + 8] for start in range(0, len(text), 8)]
    preamble = r"\DeclareUnicodeCharacter{4E2D}{\typeout{the document's own}}"
    log = typeset([export(pa.table({"text": rows}), "latex")], tmp_path, preamble=preamble)
    assert "the document's own" in log
