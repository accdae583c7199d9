"""Numbers and sentences, split on the page as the tokenizers split them."""

import random

import pytest
import tokenizers

import bpetools
from bpetools import Corpus
from bpetools.report import write_report
from tests.report.browsing import assert_table, choose, control, shown, stored
from tests.report.studies import ARABIC, FORMULA, SCRIPT

DRAW = random.Random(0)
NUMBERS = ["007", "0", *("".join(DRAW.choices("0011223456789", k=n % 12 + 1)) for n in range(48))]
TYPE = """numbers => numbers.map(number => {
    const box = document.querySelector("#digits [data-key=number]");
    box.value = number;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    return document.getElementById("digits-split").textContent;
})"""
SETTINGS = {
    "usual": {},
    "free": {"digits": "free"},
    "right3": {"digits": "right3", "prefix_space": True},
    "gpt2": {"pretokenizer": "gpt2", "normalizer": "nfkc"},
    "marked": {"pretokenizer": "whitespace", "alphabet": "chars", "end_of_word": "</w>"},
    "ranks": {"pretokenizer": "gpt2"},
}


def split_by(tokenizer, text):
    parts = (
        tokenizer.token_bytes(token).decode().strip() for token in tokenizer.encode(text).tolist()
    )
    return "|".join(filter(None, parts))


def test_any_number_is_split_as_the_tokenizer_splits_it(tmp_path, visit, no_figures):
    draw = random.Random(1)
    text = " ".join(
        "".join(draw.choices("0011223456789", k=draw.randint(1, 7))) for _ in range(2000)
    )
    models = {
        name: bpetools.train(Corpus.from_texts([text], **settings), 450)
        for name, settings in SETTINGS.items()
    }
    models["ranks"].save(tmp_path / "ranks.tiktoken", "tiktoken")
    models["ranks"] = bpetools.load(tmp_path / "ranks.tiktoken", pretokenizer="gpt2")
    theirs = tokenizers.Tokenizer(tokenizers.models.WordPiece())
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    trainer = tokenizers.trainers.WordPieceTrainer(
        vocab_size=200, special_tokens=["[UNK]"], show_progress=False
    )
    theirs.train_from_iterator([text], trainer)
    theirs.save(str(tmp_path / "theirs.json"))
    (tmp_path / "text.txt").write_text(text[:200])
    compared = models | {"theirs": tmp_path / "theirs.json"}
    results = bpetools.compare(
        compared, tmp_path / "out", texts={"text": str(tmp_path / "text.txt")}
    )
    page = visit(results.folder / "report.html")
    page.evaluate("history.replaceState = history.pushState = () => {}")  # or the browser throttles
    for context, lead in (("bare", ""), ("space", " ")):
        for name, tokenizer in models.items():
            choose(page, "digits", run=name, context=context)
            assert page.evaluate(TYPE, NUMBERS) == [
                split_by(tokenizer, lead + number) for number in NUMBERS
            ]
    choose(page, "digits", run="usual", number=987)
    assert "encoding also gives ␣, not counted" in page.inner_text("#digits-about")
    choose(page, "digits", run="theirs", number=123456)
    assert "cannot run this tokenizer" in page.inner_text("#digits-about")
    cells = assert_table(
        page, "digits", stored(results, "digits", tokenizer="theirs", context="space")
    )
    assert [row["probed"] for row in cells[4:6]] == ["all", "sample of 2,000"]
    examples = [split for row in cells for split in row["example"].split(", ")]
    assert len(examples) == 36
    for cut in [*examples, *page.evaluate(TYPE, ["2024"])]:
        assert cut == "|".join(theirs.encode(cut.replace("|", "")).tokens).replace("#", "")


def test_the_map_tells_at_a_pointer_and_chooses_at_a_click(study, page):
    choose(page, "digits", run=FORMULA, size=600, number=123456)
    tokenizer, corner = study.tokenizer(f"{FORMULA}-600"), {"x": 1, "y": 339}
    page.hover("#digits-map", position=corner)
    assert page.inner_text("#tip") == split_by(tokenizer, "9900")
    assert page.inner_text("#digits-split") == split_by(tokenizer, "123456")
    page.click("#digits-map", position=corner)
    page.keyboard.press("ArrowUp")
    assert control(page, "digits", "number").input_value() == "9800"
    choose(page, "digits", number="1,000")
    assert "Type 1 to 12 digits" in page.inner_text("#digits-about")


def test_without_the_models_the_page_says_what_it_lacks(copy, visit, no_figures):
    for model in (copy / "tokenizers").iterdir():
        model.unlink()
    page = visit(write_report(copy))
    choose(page, "digits", number="007")
    assert "It has only 0 to 9,999" in page.inner_text("#digits-about")
    assert all(row["example"] for row in shown(page, "digits"))
    assert "This needs the model of" in page.inner_text("#undertrained")


def test_sentences_keep_their_shaping_and_direction(page):
    choose(page, "see", run=FORMULA, size=300)
    assert f"{SCRIPT} \\u001b[31m\\u202e 😀\\n\nend" in page.text_content("#samples")
    choose(page, "see", find=ARABIC.split()[1])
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


def test_tokens_apart_show_bytes_markers_and_ids(wide, visit):
    page = visit(wide.folder / "report.html")
    choose(page, "see", run="natural-budget=6kB", size=600, apart=True, both=True, find="hindi")
    choose(page, "see", versus="theirs")
    samples = page.locator("#samples .sample").all()
    for name, sample in zip(("natural-budget=6kB-600", "theirs"), samples, strict=True):
        (row,), tokenizer = (
            stored(wide, "samples", tokenizer=name, text="hin_Deva"),
            wide.tokenizer(name),
        )
        wanted = [
            tokenizer.token_text(token).replace(" ", "␣") + str(token) for token in row["ids"]
        ]
        assert sample.locator(".chip").all_text_contents() == wanted
        assert sample.locator(".partial").count() == sum("\\x" in text for text in wanted)
    assert "</w>" in samples[0].text_content()
    choose(page, "see", run="theirs", both=False, find="ZQ")
    assert page.locator("#samples .partial").count() == 16
    chips = page.locator("#samples .chip").all()
    texts = [chip.evaluate("node => node.firstChild.textContent") for chip in chips]
    places, latin = [chip.bounding_box()["x"] for chip in chips], texts.index("z")
    assert places[0] > places[1] > places[2]  # the Arabic
    assert texts[latin : latin + 5] == list("zq␣12")
    assert places[latin : latin + 5] == sorted(places[latin : latin + 5])
