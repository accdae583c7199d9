"""A finding is one sentence and a small table, and names a lead only where there is one."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest

import bpetools
from bpetools.metrics.core.ranking import Rankings
from bpetools.metrics.core.unit_sums import UnitSums
from bpetools.report.contents import contents_of
from bpetools.report.findings import caveats, findings
from bpetools.report.view import View
from tests.report.browsing import averaged, exported, figures_in, shown, stored
from tests.report.studies import FORMULA, LOSSY, SCRIPT, enlarge, small_study
from tests.samples import multilingual


def findings_of(results):
    return {finding.topic: finding for finding in findings(results.view())}


def texts_of(rows):
    return [[f"{cell.text} {cell.mark}".strip() for cell in row] for row in rows]


@pytest.mark.parametrize("fixture", ["study", "wide", "seeded"])
def test_each_finding_is_one_sentence_and_a_table(fixture, request):
    for finding in findings_of(request.getfixturevalue(fixture)).values():
        assert len(re.findall(r"\.(?: |$)", finding.sentence)) == 1, finding.sentence
        assert finding.table.rows
        assert {len(row) for row in finding.table.rows} == {len(finding.table.headings)}


def test_the_page_has_each_findings_sentence_and_table(wide, visit):
    page = visit(wide.folder / "report.html")
    topics = findings_of(wide)
    assert {"Fewest tokens", "Fairest", "Morphology", "Code syntax", "Text budget"} <= set(topics)
    sentences = page.locator("#findings .sentence").all_text_contents()
    assert sentences == [finding.sentence for finding in topics.values()]
    for number, finding in enumerate(topics.values()):
        on_page = [" ".join(row.values()).split() for row in shown(page, f"finding-{number}")]
        assert on_page == [" ".join(row).split() for row in texts_of(finding.table.rows)]


def test_a_baseline_that_leads_comes_first(tmp_path):
    config = small_study(tmp_path)
    bpetools.train(bpetools.Corpus.from_texts(multilingual()), 2000).save(tmp_path / "big.json")
    config["evaluate"]["baselines"] = {"big": str(tmp_path / "big.json")}
    results = bpetools.run(config, tmp_path / "out", report=False)
    summary = results.summary().to_pylist()
    by_tokens = sorted(summary, key=lambda row: row["source_tokens"])
    fewest = findings_of(results)["Fewest tokens"]
    assert by_tokens[0]["tokenizer"] == "big" and "big needs the fewest tokens" in fewest.sentence
    assert [row[0].text for row in fewest.table.rows] == [row["tokenizer"] for row in by_tokens]
    largest = [row for row in summary if row["vocab_size"] >= 600]
    fairest = findings_of(results)["Fairest"]
    assert min(largest, key=lambda row: row["gini_sources"])["tokenizer"] == "big"
    assert "the fairest is big" in fairest.sentence and fairest.table.rows[0][0].text == "big"
    assert findings_of(results)["Premiums"].sentence.startswith("Under big, ")


def test_the_fairest_has_its_interval_and_none_is_named_over_untrained_languages(wide):
    fairest = findings_of(wide)["Fairest"]
    rows = [row for row in stored(wide, "fairness") if row["vocab_size"] >= 500]
    rows.sort(key=lambda row: row["gini_sources"])
    for cells, row in zip(texts_of(fairest.table.rows), rows, strict=True):
        ends = [row["gini_sources_low"], row["gini_sources_high"]]
        wanted = [row["gini_sources"], *ends, row["worst_premium_sources"]]
        assert (cells[0], wanted) == (row["tokenizer"], figures_in(" ".join(cells[1:])))
    assert "No tokenizer is called fairest over all 5 languages" in fairest.notes[-1]


def test_with_one_training_language_that_is_the_one_to_rank_on(tmp_path):
    config = small_study(tmp_path)
    config["sources"] = {"rus_Cyrl": config["sources"]["rus_Cyrl"]}
    del config["mixes"], config["sweep"]["seed"], config["evaluate"]["baselines"]
    topics = findings_of(bpetools.run(config, tmp_path / "out", report=False))
    assert topics["Fewest tokens"].sentence.startswith("On Russian, natural-600 needs the fewest")
    assert topics["Fairest"].sentence.startswith("No tokenizer is called fairest")


def test_equal_runs_are_tied(copy):
    results = bpetools.Results(copy)
    enlarge(results, runs=9, languages=5)
    topics = findings_of(results)
    for topic in ("Fairest", "Fewest tokens"):
        assert "exactly tied with m1-600, m2-600, m3-600 and 5 more" in topics[topic].sentence


def test_a_gap_within_the_noise_of_text_or_seeds_is_no_lead(study):
    names = f"{SCRIPT}-seed=0-600", f"{SCRIPT}-seed=1-600", f"{FORMULA}-600"

    def standing(*added):
        estimator = study.estimator()
        for name, more in zip(names, added, strict=True):
            tokens = dict.fromkeys(estimator.text_sets.languages, np.full(30, 100) + more)
            estimator.sums[name] = UnitSums(tokens)
        rankings = Rankings(estimator)
        figure = rankings.figure_named("total_tokens")
        return rankings.against(figure, names[2], f"{SCRIPT}-600").standing

    assert standing(0, 0, 2) == "behind"
    assert standing(0, 0, np.tile([-20, 21], 15)) == "tied"
    assert standing(0, 3, 2) == "tied"


def test_a_gap_with_no_interval_is_neither_a_lead_nor_tied(wide):
    rankings = View(contents_of(wide)).rankings
    figure = rankings.figure_named("tokens", "mixed")
    ranking = rankings.ranking(figure, ["theirs", "natural-budget=6kB-300"])
    assert (ranking[1].standing, ranking[1].gap > 0, ranking[1].gap_low) == (
        "no interval",
        True,
        None,
    )


def test_a_lossy_tokenizer_never_wins(study):
    rows = sorted(averaged(study, "fairness"), key=lambda row: row["gini_sources"])
    assert rows[0]["tokenizer"] == LOSSY  # it would, if it could
    topics = findings_of(study)
    for finding in topics.values():
        assert LOSSY not in [row[0].text for row in finding.table.rows]
        assert LOSSY not in finding.sentence
    for topic in ("Fewest tokens", "Fairest"):
        (row,) = texts_of(topics[topic].table.apart)
        assert row[0] == LOSSY and "lossy" in row
    assert LOSSY in caveats(study.view())[0]
    best = next(row for row in rows if row["vocab_size"] == 600)
    claim = f"the fairest is {best['tokenizer']}, with a Gini of {best['gini_sources']:.3f}"
    assert claim in topics["Fairest"].sentence
    table = {row["tokenizer"]: row for row in exported(study.folder, "fairness")}
    assert table[LOSSY]["frontier"] == table[LOSSY]["frontier_sources"] == "False"
    assert table[f"'{FORMULA}-600"]["frontier_sources"] == "True"


class Displayed(HTMLParser):
    """The tags of some HTML, its text, and the cells of its rows."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        self.text += data
        if self.lasttag == "td" and data.strip():
            self.rows[-1].append(data)


def test_a_notebook_displays_the_findings_and_the_summary_with_names_as_text(study):
    displayed = Displayed(study._repr_html_())
    assert "script" not in displayed.tags and "\x07" not in displayed.text
    assert all(finding.sentence in displayed.text for finding in findings_of(study).values())
    assert study.warnings[0] in displayed.text
    (recipe,) = (row for row in study.summary().to_pylist() if row["tokenizer"] == f"{SCRIPT}-300")
    (cells,) = (row for row in displayed.rows if row[:2] == [f"{SCRIPT}-300", "300"])
    assert cells[2] == f"{recipe['gini']:.3f} ± {recipe['gini_sd']:.4f}"
