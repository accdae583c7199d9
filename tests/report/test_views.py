"""Each view of the page, against the stored tables."""

import pytest

import bpetools
from bpetools.report import bootstrap_data, payload, write_report
from tests.report.browsing import (
    assert_agree,
    assert_table,
    averaged,
    choose,
    exported,
    figures_in,
    shown,
    stored,
)
from tests.report.studies import FORMULA, LOSSY, SCRIPT
from tests.study.test_bases import write_adapting

SMALL, LARGE = "natural-budget=6kB", "natural-budget=30kB"


@pytest.fixture
def wide_page(wide, visit):
    return visit(wide.folder / "report.html")


def code_in(label):
    return label.rpartition("(")[2].rstrip(")")


def differences(results, first, second):
    rows = results.difference(first, second).to_pylist()
    return {(row["measure"], row["language"]): row for row in rows}


def assert_changes(page, wanted):
    cells = shown(page, "changes")
    assert len(cells) == sum(measure == "tokens" and text is not None for measure, text in wanted)
    for shown_row in cells:
        row = wanted["tokens", code_in(shown_row["text"])]
        ends = {
            f"change{end}": row[f"ratio{end}"] and row[f"ratio{end}"] - 1
            for end in ("", "_low", "_high")
        }
        assert_agree(shown_row, row | ends)
        if row["low"] is None:
            assert shown_row["lower"] == shown_row["change_low"] == ""
        else:
            assert shown_row["lower"] == (
                "first" if row["high"] < 0 else "second" if row["low"] > 0 else "tied"
            )


def assert_measures(page, wanted):
    gini, _, every, total, worst = shown(page, "pair")
    measures = {"gini_sources": gini, "gini": every, "total_tokens": total, "worst_premium": worst}
    for measure, shown_row in measures.items():
        row = wanted[measure, None]
        assert_agree(
            shown_row, row | {"difference_low": row["low"], "difference_high": row["high"]}
        )


@pytest.mark.parametrize("measure", ["gini_sources", "gini", "total_tokens", "worst_premium"])
def test_which_is_best(study, page, measure):
    choose(page, "best", measure=measure, among=300)
    summary = [row for row in study.summary().to_pylist() if row["vocab_size"] == 300]
    rows = sorted(summary, key=lambda row: row[measure])
    cells = shown(page, "ranking")
    assert [shown_row["tokenizer"] for shown_row in cells] == [row["tokenizer"] for row in rows]
    for shown_row, row in zip(cells[1:], rows[1:], strict=True):
        gap = differences(study, row["tokenizer"], rows[0]["tokenizer"])[measure, None]
        ends = {"gap": gap["difference"], "gap_low": gap["low"], "gap_high": gap["high"]}
        ends |= {f"value{end}": row.get(measure + end) for end in ("", "_low", "_high")}
        assert_agree(shown_row, ends)
        has_winner = measure in (
            "gini_sources",
            "total_tokens",
        )  # the others have untrained languages
        if not has_winner:
            assert shown_row["standing"] == "not ranked" and "gap" not in shown_row
        else:
            assert (shown_row["standing"] == "tied") == (gap["low"] <= 0)
    assert_table(page, "fairness", study.summary().to_pylist())


def test_two_tokenizers_side_by_side(wide, wide_page):
    choose(
        wide_page, "pair", run=SMALL, size=300, versus=LARGE, versus_size=600, sentence="rus_Cyrl"
    )
    names = f"{SMALL}-300", f"{LARGE}-600"
    wanted = differences(wide, *names)
    assert_changes(wide_page, wanted)
    assert_measures(wide_page, wanted)
    first, second = (stored(wide, "digits", tokenizer=name, context="bare") for name in names)
    rows = [
        {"first": first_row["tokens_per_number"], "second": second_row["tokens_per_number"]}
        for first_row, second_row in zip(first, second, strict=True)
    ]
    assert_table(wide_page, "pair-digits", rows)
    choose(wide_page, "pair", apart=True)
    for name, sample in zip(names, wide_page.locator("#pair-sentence .sample").all(), strict=True):
        (row,) = stored(wide, "samples", tokenizer=name, text="rus_Cyrl")
        assert list(map(int, sample.locator(".chip small").all_text_contents())) == row["ids"]


def test_a_heavy_study_is_resampled_in_blocks_and_says_so(
    study, visit, tmp_path, monkeypatch, no_figures
):
    monkeypatch.setattr(bootstrap_data, "_BLOCKS", 10)
    monkeypatch.setattr(bootstrap_data, "_MOST_COUNTS", 100)
    page = visit(write_report(study, out=tmp_path))
    choose(page, "pair", run=FORMULA, size=600, versus=SCRIPT)
    assert "joins the 30 parallel units into 10 blocks" in page.inner_text("#pair-method")

    estimator = study.estimator()
    for sums in estimator.sums.values():
        for language in estimator.text_sets.languages:
            sums.tokens[language] = sums.tokens[language].reshape(10, 3).sum(axis=1)
    table = estimator.difference(f"{FORMULA}-600", f"{SCRIPT}-600")
    assert_changes(page, {(row["measure"], row["language"]): row for row in table.to_pylist()})


@pytest.mark.parametrize("wish", ["russ", "RUS_cyrl"])
def test_one_language_across_everything(study, page, wish):
    choose(page, "language", language=wish, run=FORMULA, size=600)
    assert page.inner_text("#language-name") == "Russian (rus_Cyrl)"
    owned = {row["tokenizer"]: row for row in averaged(study, "ownership", source="rus_Cyrl")}
    rows = [
        owned.get(row["tokenizer"], {}) | row
        for row in averaged(study, "inflation", language="rus_Cyrl")
    ]
    cells = assert_table(page, "language", rows)
    assert [shown_row["cause"] for shown_row in cells] == [row["cause"] for row in rows]
    assert page.locator("#chart-language circle").count() == len(rows)
    (row,) = (row for row in rows if row["tokenizer"] == f"{FORMULA}-600")
    sentences = page.inner_text("#language-summary")
    assert f"Russian takes {row['premium']:.2f} times the tokens of English" in sentences
    assert f"The main cause is {row['cause']}." in sentences
    assert f"It owns {row['owned_tokens']} of the {row['merged_tokens']} merged tokens" in sentences
    choose(page, "language", language="Klingon")
    assert "No language matches" in page.inner_text("#language") and page.is_hidden(
        "#table-language"
    )
    page.click("#table-inflation a:has-text('Greek')")
    assert "It is not in the training mix" in page.inner_text("#language-summary")


def test_every_language_and_every_size(study, page):
    choose(page, "fairness", run=SCRIPT, size=300)
    rows = sorted(
        averaged(study, "inflation", tokenizer=f"{SCRIPT}-300"), key=lambda row: -row["premium"]
    )
    cells = assert_table(page, "inflation", rows)
    assert [code_in(shown_row["language"]) for shown_row in cells] == [
        row["language"] for row in rows
    ]
    choose(page, "size", text="hin_Deva")
    assert_table(page, "length", averaged(study, "length", text="hin_Deva"))
    assert_table(page, "seeds", stored(study, "seeds"))
    choose(page, "fairness", run=LOSSY)
    assert "The study has no token counts of" in page.inner_text("#ownership")


def test_a_figure_is_rounded_once(study, visit, tmp_path, monkeypatch, no_figures):
    as_json = payload._as_json

    def with_halves(table):
        return as_json(table) | {
            "floor": [1.7550002] * len(table),
            "byte_ratio": [0.125] * len(table),
        }

    monkeypatch.setattr(payload, "_as_json", with_halves)
    rows = shown(visit(write_report(study, out=tmp_path)), "inflation")
    assert {(row["floor"], row["byte_ratio"]) for row in rows} == {("1.76", f"{0.125:.2f}")}


def test_the_questions_about_a_vocabulary(wide, wide_page):
    choose(wide_page, "ownership", run=SMALL, size=300)
    rows = sorted(
        stored(wide, "ownership", tokenizer=f"{SMALL}-300"), key=lambda row: -row["owned_tokens"]
    )
    assert_table(wide_page, "ownership", rows)
    assert f"{rows[0]['shared_tokens']} (" in wide_page.inner_text("#ownership-summary")
    for name in ("budgets", "morphology", "syntax", "mixes"):
        assert_table(wide_page, name, stored(wide, name))
    assert wide_page.locator("#chart-budgets circle").count() == len(wide.table("budgets"))
    choose(wide_page, "undertrained", model=f"{SMALL}-600", training="1B")
    advice = bpetools.advise(wide, width=8, parameters=1000, training_tokens="1B")
    owners, tokens = (
        [row for row in table.to_pylist() if row["tokenizer"] == f"{SMALL}-600"]
        for table in (advice.undertrained, advice.rare_tokens)
    )
    assert_table(
        wide_page, "undertrained", sorted(owners, key=lambda row: -row["undertrained_tokens"])
    )
    tokens.sort(key=lambda row: row["expected"] >= 1000)
    cells = assert_table(wide_page, "rare", tokens)
    assert [shown_row["token"].replace("␣", " ") for shown_row in cells] == [
        row["token"] for row in tokens
    ]


def test_a_plug_ins_table_is_shown_as_it_is(wide_page):
    assert shown(wide_page, "metric-odd")[0] == {
        "tokenizer": f"{SMALL}-300",
        "tokens": f"{2**60:,}",
        "cause": "none",
        "share": "nan",
        "some_bytes": r"\xe0",
        "n": "300",
    }
    assert wide_page.locator("#table-metric-odd td[data-tip]").count() == 0


def test_texts_by_tokenizers(wide, wide_page):
    tokens = {(row["tokenizer"], row["text"]): row["tokens"] for row in stored(wide, "length")}
    rows = exported(wide.folder, "relative")
    assert list(rows[0])[3:] == ["theirs", f"{SMALL}-600", f"{LARGE}-600"] and len(rows) == 7
    for row in rows:
        assert (
            float(row[f"{SMALL}-600"])
            == tokens[f"{SMALL}-600", row["text"]] / tokens["theirs", row["text"]]
        )
    choose(wide_page, "paper", baseline=f"{LARGE}-300")
    for shown_row in shown(wide_page, "relative"):
        text = code_in(shown_row["text"])
        assert [tokens["theirs", text] / tokens[f"{LARGE}-300", text]] == figures_in(
            shown_row["over:theirs"]
        )


def test_a_tokenizer_is_described_with_its_base_and_segmenter(tmp_path, visit, no_figures):
    changes = {"sweep.add": 50, "sweep.prune": 20, "sweep.segmenter": "fewest"}
    results = bpetools.run(write_adapting(tmp_path)[0], tmp_path / "out", overrides=changes)
    text = visit(results.folder / "report.html").inner_text("body")
    assert "Made from base by pruning 20 and adding up to 50 on the mix" in text
    assert "Segmenter fewest. Each piece takes the fewest tokens" in text
