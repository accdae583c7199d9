"""A study with other parallel sets, changed text and numbers of its own."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import bpetools
from bpetools import BpeToolsError, metrics
from bpetools.metrics.core.ranking import Rankings
from bpetools.report import write_report
from bpetools.tokenizer.tokenizer import Tokenizer
from tests.report.browsing import assert_table, exported, stored
from tests.report.conftest import tab, visit  # noqa: F401 (fixtures)
from tests.report.test_findings import findings_of
from tests.samples import SCRIPTS, sentences, tables_of, write_study

pytestmark = pytest.mark.slow

SOURCES = ["eng_Latn", "rus_Cyrl", "hin_Deva"]
OTHER = {language: sentences(language, 80, seed=7) for language in SCRIPTS}
KEYS = {"evaluate.other_parallel": {"other": "other"}, "evaluate.robustness": True}


def write_set(folder, lines):
    folder.mkdir(exist_ok=True)
    for language, texts in lines.items():
        (folder / f"{language}.txt").write_text("\n".join(texts) + "\n", "utf-8")


def run(config, name="out", report=False, overrides=KEYS, **options):
    work = config.parent / f"{name}-work"
    return bpetools.run(
        config, config.parent / name, overrides=overrides, report=report, work=work, **options
    )


def contains(rows, expected):
    return [{key: row[key] for key in expected[0]} for row in rows] == expected


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    config = write_study(tmp_path_factory.mktemp("study"))
    write_set(config.parent / "other", OTHER)
    return config, run(config, report=True)


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path)


@pytest.mark.parametrize("name", ["uniform-300", "mostly_english-700"])
def test_every_row_is_that_of_the_plain_function(study, name):
    config, results = study
    tokenizer = results.tokenizer(name)
    (fairness,) = stored(results, "fairness", tokenizer=name, parallel_set="other")
    assert (
        metrics.fairness(tokenizer, OTHER, sources=SOURCES, resamples=200).items()
        <= fairness.items()
    )
    inflation = metrics.inflation(tokenizer, dict(sorted(OTHER.items())), resamples=200).to_pylist()
    assert contains(stored(results, "inflation", tokenizer=name, parallel_set="other"), inflation)

    prose = (config.parent / "prose.txt").read_text("utf-8")
    for text, documents in {"prose": prose, "rus_Cyrl": sentences("rus_Cyrl", 60, seed=1)}.items():
        table = metrics.robustness(tokenizer, documents, resamples=200)
        if text != "prose":  # parallel lines are resampled in other blocks
            table = table.drop_columns(["ratio_low", "ratio_high", "kept_low", "kept_high"])
        expected = table.to_pylist()
        assert contains(stored(results, "robustness", tokenizer=name, text=text), expected)
    expected = metrics.text_digits(tokenizer, prose, resamples=200).to_pylist()
    assert contains(stored(results, "text_digits", tokenizer=name), expected)
    expected = metrics.arithmetic(tokenizer, resamples=200).to_pylist()
    assert contains(stored(results, "arithmetic", tokenizer=name), expected)


def test_the_other_tables_do_not_change(study):
    config, results = study
    plain = run(config, "plain", overrides={})
    assert not len(plain.table("robustness"))
    assert (plain.manifest["version"], results.manifest["version"]) == (1, 2)
    with_keys = tables_of(results)
    for name, rows in tables_of(plain).items():
        if name not in ("robustness", "measure_units", "warnings"):
            assert [row for row in with_keys[name] if not row.get("parallel_set")] == rows, name
    assert plain.summary() == results.summary()
    advice = [bpetools.advise(side, width=64, parameters=10**6).texts for side in (plain, results)]
    assert advice[0] == advice[1]


def test_threads_and_workers_change_nothing(study):
    config, results = study
    with ThreadPoolExecutor(3) as pool:
        assert tables_of(run(config, "pool", executor=pool)) == tables_of(results)
    assert tables_of(run(config, "single", threads=1)) == tables_of(results)


def test_a_changed_text_is_encoded_once_for_all_sizes(study, monkeypatch):
    usage, sizes_seen = Tokenizer.usage, []

    def recording(self, batch, sizes=(), *others, **named):
        if batch.data[:20].isupper():
            sizes_seen.append(list(sizes))
        return usage(self, batch, sizes, *others, **named)

    monkeypatch.setattr(Tokenizer, "usage", recording)
    run(study[0], "once")
    assert sizes_seen == [[300, 700]] * 4  # two mixes, and two texts in Latin letters


def test_each_new_figure_has_differences_and_a_ranking(study, cli):
    _, results = study
    names = "uniform-700", "mostly_english-700"
    rows = {
        (row["measure"], row["language"]): row for row in results.difference(*names).to_pylist()
    }
    first, second = (
        stored(results, "robustness", tokenizer=name, text="rus_Cyrl", change="upper")[0]
        for name in names
    )
    upper = rows["robustness_ratio:upper", "rus_Cyrl"]
    assert upper["low"] < upper["difference"] == first["ratio"] - second["ratio"] < upper["high"]
    assert ("robustness_ratio:upper", "hin_Deva") not in rows
    aligned = [row["aligned"] for row in stored(results, "arithmetic", tokenizer=names[0])]
    assert rows["arithmetic_aligned", None]["first"] == pytest.approx(sum(aligned) / 12)
    numbers = stored(results, "text_digits", tokenizer=names[0])
    tokens = sum(row["numbers"] * row["tokens_per_number"] for row in numbers)
    mean = tokens / sum(row["numbers"] for row in numbers)
    assert rows["text_digits_tokens", "prose"]["first"] == pytest.approx(mean)
    ranked = {figure.name for figure in Rankings(results.estimator()).figures}
    assert ranked >= {"robustness_kept:typos", "arithmetic_aligned", "text_digits_tokens"}

    expected = metrics.difference(*map(results.tokenizer, names), OTHER, resamples=200).to_pylist()
    on_other = results.difference(*names, "other").to_pylist()
    assert on_other[0] == pytest.approx(expected[0]) and expected[0]["measure"] == "gini"
    output = cli("diff", results.folder, *names, "--parallel-set=other", "--json")[1]
    assert json.loads(output)["differences"] == on_other
    output = cli("diff", results.folder, *names)[1]
    assert "after over before: upper" in output and "Tokens per number in the text" in output
    with pytest.raises(BpeToolsError, match='did you mean "other"'):
        results.summary("otter")


def test_the_report(study, visit):  # noqa: F811
    _, results = study
    topics = findings_of(results)
    assert "the ranking by Gini holds" in topics["Other parallel text: other"].sentence
    assert "costs most is “upper”" in topics["Robustness"].sentence
    assert "For example" in topics["Robustness"].notes[0]
    assert "Six-digit sums that line up" in topics["Digits"].table.headings
    assert len(exported(results.folder, "fairness")) == 4
    assert len(exported(results.folder, "fairness_by_set")) == 8
    page = visit(results.folder / "report.html")
    by_set = sorted(stored(results, "fairness"), key=lambda row: row["parallel_set"] or "")
    for name, rows in {
        "fairness_by_set": by_set,
        "robustness": stored(results, "robustness"),
        "arithmetic": stored(results, "arithmetic"),
        "text_digits": stored(results, "text_digits"),
    }.items():
        page.locator(f"#{name}").scroll_into_view_if_needed()
        page.wait_for_selector(f"#table-{name} table")
        assert_table(page, name, rows)
    assert page.locator("#robustness img").count() == 1


def test_a_report_of_two_studies_leaves_the_other_sets_out(study, tmp_path):
    copy = shutil.copytree(study[1].folder, tmp_path / "copy")
    page = write_report([study[1], copy], out=tmp_path / "both").read_text("utf-8")
    assert "Other parallel sets are only in" in page and 'id="fairness_by_set"' not in page


def test_a_ranking_that_is_reversed_is_reported(config):
    # The English here is far longer, which favours the tokenizer that is best at English.
    wordy = [" ".join([line] * 9) for line in OTHER["eng_Latn"]]
    write_set(config.parent / "other", OTHER | {"eng_Latn": wordy})
    seeds = {"sweep.budget": "40kB", "sweep.seed": [0, 1, 2]}
    results = run(config, overrides=KEYS | seeds, report=True)
    finding = findings_of(results)["Other parallel text: other"]
    assert "the ranking by Gini does not hold" in finding.sentence
    assert "uniform-700 is ahead of mostly_english-700 there" in finding.notes[1]
    (row,) = (
        row for row in results.summary("other").to_pylist() if row["tokenizer"] == "uniform-700"
    )
    by_seed = stored(results, "fairness", mix="uniform", vocab_size=700, parallel_set="other")
    assert row["gini"] == pytest.approx(sum(seed["gini"] for seed in by_seed) / 3)


def test_languages_are_matched_by_meaning_and_limited_as_in_the_main_set(config):
    names = {"en": "eng_Latn", "ru": "rus_Cyrl", "hi": "hin_Deva"}
    write_set(config.parent / "other", {short: OTHER[name] for short, name in names.items()})
    results = run(config, overrides=KEYS | {"evaluate.languages": ["rus_Cyrl", "ell_Grek"]})
    rows = stored(results, "inflation", tokenizer="uniform-700", parallel_set="other")
    assert [(row["language"], row["training_share"] > 0) for row in rows] == [
        ("eng_Latn", True),
        ("rus_Cyrl", True),
    ]


def test_the_guards_run_on_each_set(config):
    training = sentences("eng_Latn", 80, seed=10)
    shifted = [*OTHER["ell_Grek"][1:], OTHER["ell_Grek"][0]]
    changes = {"eng_Latn": training, "rus_Cyrl": OTHER["hin_Deva"]}
    write_set(config.parent / "other", OTHER | {"ell_Grek": shifted})
    write_set(config.parent / "leaky", OTHER | changes)
    results = run(
        config, overrides={"evaluate.other_parallel": {"other": "other", "leaky": "leaky"}}
    )
    warnings = [(row["kind"], row["message"]) for row in stored(results, "warnings")]
    for kind, words in [
        ("misaligned", "in other, parallel text looks misaligned with eng_Latn: ell_Grek"),
        ("overlap", "of eng_Latn in leaky's"),
        ("encoding", "in leaky, rus_Cyrl seems mislabelled"),
    ]:
        assert any(kind == found and words in message for found, message in warnings), words
    russian = stored(results, "inflation", tokenizer="uniform-700", language="rus_Cyrl")
    assert {row["parallel_set"]: row["suspect"] for row in russian} == {
        None: False,
        "other": False,
        "leaky": True,
    }


@pytest.mark.filterwarnings("ignore:evaluate.other_parallel")
def test_development_lines_neither_come_from_another_set_nor_are_scored_in_it(config):
    main = {language: sentences(language, 60, seed=1) for language in SCRIPTS}
    write_set(config.parent / "other", {name: OTHER[name] + main[name] for name in SCRIPTS})
    parity = {"sweep.algorithm": "parity"}
    results, plain = run(config, overrides=KEYS | parity), run(config, "plain", overrides=parity)
    assert results.tokenizer("uniform-700") == plain.tokenizer("uniform-700")
    assert any("18 of its 140 lines are development lines" in text for text in results.warnings)
    (entry,) = (entry for entry in results.manifest["inputs"] if entry["name"] == "other")
    assert entry["lines"] == 122
    write_set(config.parent / "other", OTHER)
    with pytest.raises(BpeToolsError, match="most of its lines are development lines"):
        run(config, overrides=KEYS | parity | {"evaluate.development": "other"})


def test_bad_sets_are_refused(config):
    write_set(config.parent / "other", {name: OTHER[name] for name in ("rus_Cyrl", "hin_Deva")})
    for overrides, message in [
        (KEYS, "other_parallel.other: it lacks the reference language, eng_Latn"),
        (KEYS | {"evaluate.parallel": None}, "other_parallel: it needs parallel text"),
        ({"evaluate.other_parallel.x": "missing"}, "other_parallel.x: .*missing"),
        ({"evaluate.other_parallel.x": {"pth": "other"}}, 'did you mean "path"'),
        ({"evaluate": {"robustness": True}}, "robustness: it needs text"),
    ]:
        with pytest.raises(BpeToolsError, match=message):
            run(config, overrides=overrides)


def test_compare_takes_both_as_flags(study, cli):
    config, results = study
    model = results.folder / "tokenizers/uniform-700.json"
    sets = "--parallel", config.parent / "parallel", "--other-parallel", config.parent / "other"
    status, output, _ = cli("compare", model, *sets, "--robustness", "--no-report")
    assert status == 0 and "On other, over all 4 languages" in output and "typos" in output
    compared = bpetools.Results("runs/compare")
    assert len(stored(compared, "robustness")) == 4 * 6
    assert not len(compared.table("text_digits"))
