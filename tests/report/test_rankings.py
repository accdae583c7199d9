"""Who may be called the fairest, and on which text a tokenizer is ranked."""

from pathlib import Path

import pytest
import tokenizers

import bpetools
from bpetools import Corpus, ForeignTokenizer
from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.ranking import cheaper_rivals
from bpetools.metrics.core.text_sets import TextSets
from bpetools.report import write_report
from bpetools.report.contents import contents_of
from bpetools.report.findings import caveats, method_notes
from bpetools.report.view import View
from tests.report.browsing import choose, exported, shown
from tests.report.studies import small_study
from tests.report.test_findings import findings_of
from tests.samples import multilingual, sentences
from tests.screening.test_parallel_text import GARBLED, LINES, SOUND, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("cli")]  # cli works in an empty folder


def standings_of(results, measure):
    view = View(contents_of(results))
    ranking = view.rankings.ranking(view.rankings.figure_named(*measure.split(":")), view.finalists)
    return {place.tokenizer: place.standing for place in ranking}


def test_a_rival_rules_a_tokenizer_out_if_it_is_no_larger_and_over_a_tenth_cheaper():
    costs = {"cheap": 900, "near": 1000, "costly": 1001, "small": 2000, "large": 1001}
    sizes = {"cheap": 50_257, "near": 50_000, "costly": 50_000, "small": 8000, "large": 99_000}
    assert cheaper_rivals(costs, sizes) == {"costly": "cheap", "large": "cheap"}


@pytest.mark.parametrize(
    "trained, winners",
    [("", [True]), ("a", [False]), ("ab", [True, False]), ("abc", [True]), ("abcz", [True])],
)
def test_no_winner_is_named_over_languages_that_were_not_trained_on(trained, winners):
    text_sets = TextSets(Comparison("a"), list("abc"), sources=set(trained))
    assert [text_sets.has_winner(over) for over in text_sets.language_sets()] == winners


def test_a_tokenizer_that_makes_every_language_expensive_is_not_the_fairest():
    parallel = {name: LINES[name] for name in ("rus_Cyrl", "ell_Grek")}
    useless = bpetools.train(Corpus.from_texts(sentences("eng_Latn", 900)), 700)
    useful = bpetools.train(
        Corpus.from_texts([*parallel["rus_Cyrl"] * 3, *parallel["ell_Grek"]]), 700
    )
    both = {"useless": useless, "useful": useful}
    results = bpetools.compare(both, parallel=write("p", parallel), reference="ru", report=False)
    first, second = results.table("fairness")["gini"].to_pylist()
    assert first < second
    assert standings_of(results, "gini") == {"useful": "leader", "useless": "too many tokens"}
    fairest = findings_of(results)["Fairest"]
    assert fairest.sentence.startswith("Over both languages, the fairest is useful")
    assert "useless has a low Gini, but is not called fairest" in fairest.notes[-1]
    assert View(contents_of(results)).focus == "useful"
    assert "the fairest is useful" in results._repr_html_()


def test_the_starter_has_no_warning_and_its_english_tokenizer_is_not_the_fairest():
    results = bpetools.run("starter", report=False)
    assert results.warnings == []
    fairest = findings_of(results)["Fairest"]
    assert fairest.sentence.startswith("Over the 14 training languages, the fairest is uniform-64")
    assert "No tokenizer is called fairest over all 24" in fairest.notes[-1]
    assert set(standings_of(results, "gini").values()) == {"not ranked"}


def test_lossy_is_judged_on_the_text_that_is_ranked(cli, visit, no_figures):
    peer = tokenizers.Tokenizer(tokenizers.models.BPE())
    peer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()  # it drops indentation
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=2000, show_progress=False)
    peer.train_from_iterator(multilingual(), trainer)
    both = {"theirs": ForeignTokenizer(peer), "ours": bpetools.train(Corpus.from_texts([]), 256)}
    Path("code.txt").write_text("\n".join(" " * 8 + line for line in LINES["eng_Latn"]))
    results = bpetools.compare(both, "out", parallel=write("p", SOUND), texts={"code": "code.txt"})
    for measure in ("total_tokens", "tokens:eng_Latn"):
        assert standings_of(results, measure) == {"theirs": "leader", "ours": "behind"}
    assert "theirs" in standings_of(results, "gini")
    assert standings_of(results, "tokens:code") == {"ours": "leader"}
    assert "theirs (on code)" in caveats(results.view())[0]
    model = {"width": 8, "parameters": 99}
    assert "theirs" in bpetools.advise(results, **model).frontier["tokenizer"].to_pylist()
    for text, lossy in (("eng_Latn", False), ("code", True)):
        rows = bpetools.advise(results, texts=[text], **model).sizes.to_pylist()
        assert {row["tokenizer"]: row["lossy"] for row in rows} == {"theirs": lossy, "ours": False}
    lines = [line.split() for line in cli("diff", "out", "theirs", "ours")[1].splitlines()]
    verdicts = {words[0]: words[7] for words in lines if words[:1] in (["code"], ["eng_Latn"])}
    assert verdicts == {"code": "lossy", "eng_Latn": "first"}
    page = visit(results.folder / "report.html")
    choose(page, "pair", run="theirs", versus="ours")
    assert "1 not compared because input is lost" in page.inner_text("#pair-summary")


def test_the_page_and_a_combined_report_leave_suspect_text_out(visit, no_figures):
    tokenizer = bpetools.train(Corpus.from_texts(multilingual()), 600)
    both = {"large": tokenizer, "small": tokenizer.truncate(400)}
    parallel = write("p", SOUND | {"ell_Grek": GARBLED})
    results = bpetools.compare(both, "out", parallel=parallel)
    sound = bpetools.compare(both, "sound", parallel=parallel, languages=list(SOUND))
    trusting = bpetools.compare({"other": tokenizer}, "all", parallel=parallel, trust="ell_Grek")
    tables = []
    for page_file in (
        sound.folder / "report.html",
        results.folder / "report.html",
        write_report([trusting, results], out="both"),
    ):
        page = visit(page_file)
        choose(page, "pair", run="large", versus="small")
        tables.append(shown(page, "pair"))
    assert len(tables[0]) == 3 and tables[0] == tables[1] == tables[2]
    assert "as suspect text: ell_Grek" in method_notes(results.view())[0]
    assert "Greek" not in str(findings_of(results)["Premiums"])


def test_advice_on_a_language_is_what_the_study_shows(wide, visit):
    page = visit(wide.folder / "report.html", "#language=rus_Cyrl&run=natural-budget%3D6kB")
    rows = [row for row in wide.table("inflation").to_pylist() if row["language"] == "rus_Cyrl"]
    best = min(rows, key=lambda row: row["tokens"])
    said = page.inner_text("#language-summary")
    assert f"{best['tokenizer']} gives it the fewest tokens: {best['tokens']:,}" in said
    assert "would help" not in said


def test_featured_runs_include_the_leaders_and_every_algorithm():
    config = small_study(Path.cwd())
    del config["evaluate"]["baselines"]
    config["mixes"] = {"english": {"shares": {"eng_Latn": 1}}, "even": {"shares": {"*": 1}}}
    algorithms = ["bpe", "picky", "unigram"]
    config["sweep"] = {"vocab_size": 400, "digits": ["pattern", "single"], "algorithm": algorithms}
    results = bpetools.run(config, report=False)
    view = View(contents_of(results))
    assert (len(view.finalists), len(view.featured)) == (12, 8)
    assert {row["algorithm"] for row in view.featured} == set(algorithms)
    leaders = {
        next(iter(standings_of(results, measure)))
        for measure in ("gini_sources", "source_tokens", "tokens:eng_Latn")
    }
    assert len(leaders) > 1 and leaders <= {row["tokenizer"] for row in view.featured}


def test_tokens_of_different_training_samples_are_not_compared(visit, no_figures):
    sources = small_study(Path.cwd())["sources"]
    sweep = {"vocab_size": 300, "budget": [3000, 12_000], "seed": [0, 1]}
    results = bpetools.run({"sources": sources, "sweep": sweep}, "budgets")
    assert "Fewest tokens" not in findings_of(results)
    page = visit(results.folder / "report.html")
    assert "cannot be ranked" in page.inner_text("#best")
    assert "no text in common" in page.inner_text("#pair-summary")
    assert {row["natural-budget=12kB-300"] for row in exported(results.folder, "relative")} == {""}
    assert "over:natural-budget=12kB-300" not in shown(page, "relative")[0]

    sweep = {"vocab_size": 300, "pretokenizer": ["gpt2", "whitespace"]}
    results = bpetools.run({"sources": sources, "sweep": sweep}, "same")
    assert "(training text)" in findings_of(results)["Fewest tokens"].sentence
    page = visit(results.folder / "report.html")
    assert (len(shown(page, "ranking")), len(shown(page, "changes"))) == (2, 3)
