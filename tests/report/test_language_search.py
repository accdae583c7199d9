"""The page finds the language that is meant, and says of it only what holds."""

import random
from itertools import pairwise

import pytest

import bpetools
from bpetools.report import plots
from bpetools.report.language_names import language_names
from bpetools.text.languages import find_language
from tests.report.browsing import choose, shown, stored
from tests.samples import sentences

LATIN, ARABIC = "etaoinshrdlu", "ابتجدرسعلمنه"
LETTERS = {
    "en": LATIN,
    "est_Latn": LATIN,
    "spa_Latn": LATIN,
    "swe_Latn": LATIN,
    "is": LATIN,
    "my": LATIN,  # so it is suspect
    "shi_Arab": ARABIC,
    "mey_Arab": ARABIC,
    "arb_Arab": ARABIC,
    "tam_Taml": "கஙசடணதநபமயரல",
    "zho_Hans": "的一是不了人我在有他这中",
    "zho_Hant": "的一是不了人我在有他這中",
    "yo": "ẹọṣaeioubdgw",
}


def lines_of(language, count, seed):
    letters = list(LETTERS[language])
    random.Random(language).shuffle(letters)
    spelling = str.maketrans(LATIN, "".join(letters))
    return "\n".join(sentences("eng_Latn", count, seed)).translate(spelling)


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coded")
    (folder / "parallel").mkdir()
    for language in LETTERS:
        (folder / f"parallel/{language}.txt").write_text(lines_of(language, 60, 1), "utf-8")
    for language in ("en", "yo"):
        (folder / f"{language}.txt").write_text(lines_of(language, 400, 0), "utf-8")
    config = {
        "sources": {language: str(folder / f"{language}.txt") for language in ("en", "yo")},
        "mixes": {
            "skewed": {"shares": {"en": 0.98, "yo": 0.02}},
            "rich": {"shares": {"en": 0.1, "yo": 0.9}},
        },
        "sweep": {"vocab_size": [280, 400, 600]},
        "evaluate": {"parallel": str(folder / "parallel"), "resamples": 20},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plots, "_FIGURES", {})
        return bpetools.run(config, folder / "out", work=folder / "work")


@pytest.fixture
def page(coded, visit):
    return visit(coded.folder / "report.html")


def test_a_name_means_what_it_does_in_a_config():
    codes = [*LETTERS, "spa_Latn_MX", "pt-BR", "pt-PT", "srp_Cyrl", "srp_Latn", "code"]
    rows = {name: meant for name, _, meant in language_names(codes)}
    for name in ("es", "Spanish", "ara", "ice", "isl_Latn", "zh_Hant", "sr", "sr_Latn", "pt_br"):
        assert rows[name][0] == find_language(name, codes), name
    assert (rows["pt"], rows["de"]) == (["pt-BR", "pt-PT"], [])


def test_one_language_is_the_one_that_is_meant(page):
    wanted = {
        "es": "Spanish (spa_Latn)",
        "ta": "Tamil (tam_Taml)",
        "SV": "Swedish (swe_Latn)",
        "Arabic": "Arabic (arb_Arab)",
        "es-MX": "Spanish (spa_Latn)",
        "zh-TW": "Chinese (Traditional) (zho_Hant)",
        "isl_Latn": "Icelandic (is)",
        "esto": "Estonian (est_Latn)",
        "Tamil (tam_Taml)": "Tamil (tam_Taml)",
    }
    for typed, label in wanted.items():
        choose(page, "language", language=typed)
        assert page.inner_text("#language-name") == label and page.is_visible("#language-name")
    choose(page, "language", language="sw")
    assert "does not have Swahili. It has: Swedish" in page.inner_text("#language")
    assert page.is_hidden("#language-details")


def test_filters_and_sentences_find_it_too(page):
    for typed, name in (("es", "Spanish"), ("ta", "Tamil"), ("sv", "Swedish"), ("ar", "Arabic")):
        page.fill("#table-inflation input", typed)
        assert [row["language"].split()[0] for row in shown(page, "inflation")] == [name]
        page.fill("#table-changes input", typed)
        assert [row["text"].split()[0] for row in shown(page, "changes")] == [name]
        choose(page, "see", find=typed)
        assert page.locator("#samples bdi").first.inner_text().split()[0] == name
    choose(page, "see", find="Arabic")
    assert page.locator("#samples bdi").first.inner_text() == "Arabic (arb_Arab)"


def test_a_warning_is_shown_with_its_own_language_only(coded, page):
    (warning,) = stored(coded, "warnings", languages=["my"], kind="encoding")
    assert " is " in warning["message"]
    choose(page, "language", language="my")
    assert warning["message"] in page.inner_text("#language-warnings")
    choose(page, "language", language="is")
    assert warning["message"] not in page.inner_text("#language-warnings")


def test_what_is_said_of_size_and_share_follows_the_figures(coded, page):
    rows = {row["tokenizer"]: row for row in stored(coded, "inflation", language="yo")}
    premiums = [rows[f"skewed-{size}"]["premium"] for size in (280, 400, 600)]
    assert all(smaller < larger for smaller, larger in pairwise(premiums))
    choose(page, "language", language="Yoruba", run="skewed", size=280)
    said = page.inner_text("#language-summary")
    saved = 1 - rows["skewed-600"]["tokens"] / rows["skewed-280"]["tokens"]
    assert (
        f"from 280 to 600 entries saves {saved:.1%} of its tokens, but raises its premium from "
        f"{premiums[0]:.2f} to {premiums[2]:.2f}"
    ) in said
    assert f"At 90.0%, under rich-280, its premium is {rows['rich-280']['premium']:.2f}." in said
    assert "would help" not in page.text_content("main")

    choose(page, "language", run="rich", size=600)
    first, last = (rows[f"rich-{size}"]["premium"] for size in (280, 600))
    assert f"lowers its premium from {first:.2f} to {last:.2f}" in page.inner_text("#language")
