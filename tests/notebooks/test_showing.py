"""Tokens and figures as a notebook and a terminal show them."""

import io
import pickle
import re
import sys
import unicodedata
from html.parser import HTMLParser

import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.image import imread

import bpetools
from bpetools import BpeToolsError, Corpus, ForeignTokenizer
from bpetools.formats.libraries import SentencePiece
from bpetools.tokenizer import token_view
from tests.notebooks.data import LINES

HOSTILE = '$x^2$ <script>alert("&amp;")</script> \x1b[31m\x9b\u202e\x07\r'


class Displayed(HTMLParser):
    """The tags of a view, the text of each stretch of its sentence, and its text outside code."""

    def __init__(self, view):
        super().__init__()
        self.tags, self.open, self.stretches, self.prose = set(), [], [], ""
        self.feed(view._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if self.open[-1:] == ["pre"]:
            self.stretches.append({"text": "", **dict(attributes)})
        if tag != "br":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "pre" in self.open:
            self.stretches[-1]["text"] += data
        elif "code" not in self.open:
            self.prose += data

    @property
    def texts(self):
        return [stretch["text"] for stretch in self.stretches]


def trained(words, merges, **settings):
    return bpetools.train(
        Corpus.from_counts(dict.fromkeys(words, 2), **settings), num_merges=merges
    )


def test_tokens_are_readable():
    tokenizer = trained(["hug", "é"], 3, special_tokens=["<eos>"])
    text = "hug é中\t\n<eos>"
    expected = ["hug", " ", "é", r"\xe4", r"\xb8", r"\xad", r"\t", r"\n", "<eos>"]
    assert tokenizer.tokenize(text, allow_special=True) == expected
    assert tokenizer.tokenize("<eos>") == list("<eos>")
    printed = "[hug][ ][é][中]×3[\\t][\\n]\n[<eos>]\n9 tokens"
    assert str(tokenizer.show(text, allow_special=True)) == printed
    assert (tokenizer.tokenize(""), str(tokenizer.show(""))) == ([], "0 tokens")
    assert str(tokenizer.show(b"\xe4hug")) == "[\\xe4][hug]\n2 tokens"
    assert str(tokenizer.show("\u00a0\u200d")) == "[\\u00a0]×2[\\u200d]×3\n5 tokens"
    with pytest.raises(BpeToolsError, match="expected str or bytes, not list"):
        tokenizer.show(["hug"])


def test_markers_are_shown():
    tokenizer = trained(["hug"], 3, pretokenizer="whitespace", alphabet="chars", end_of_word="</w>")
    assert tokenizer.tokenize("gu") == ["g", "u", "</w>"]
    assert Displayed(tokenizer.show("hug")).texts == ["hug</w>"]


def test_a_mark_stays_with_its_letter():
    tokenizer = trained(["क", "ि"], 3, pretokenizer="none")
    view = tokenizer.show("किक")
    assert str(view) == "[क][◌ि][क]\n3 tokens"
    shared, alone = Displayed(view).stretches
    assert (shared["text"], alone["text"]) == ("कि", "क")
    assert [stretch["title"].count("ID") for stretch in (shared, alone)] == [2, 1]
    assert "gradient" in shared["style"] and "gradient" not in alone["style"]


def test_foreign_tokens_read_like_ours(tokenizer):
    text = "the dog läuft 中\n"
    tokenizer.save("tokenizer.json", "hf")
    byte_level = ForeignTokenizer(tokenizers.Tokenizer.from_file("tokenizer.json"))
    assert byte_level.tokenize(text) == tokenizer.tokenize(text)
    assert byte_level.show(text)._repr_html_() == tokenizer.show(text)._repr_html_()

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES["eng"]),
        model_writer=model,
        vocab_size=290,
        byte_fallback=True,
        minloglevel=2,
    )
    fallback = ForeignTokenizer(SentencePiece(model.getvalue()))
    assert "".join(fallback.tokenize("the dog中")) == r" the dog\xe4\xb8\xad"
    assert "[中]×3\n" in str(fallback.show("the dog中"))

    pieces = tokenizers.models.WordPiece({"[UNK]": 0, "hug": 1, "##s": 2}, unk_token="[UNK]")
    library = tokenizers.Tokenizer(pieces)
    library.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    view = ForeignTokenizer(library).show("hugs pug")
    assert str(view) == "[hug][##s][[UNK]]\n3 tokens, with unknown or dropped input"
    assert all("margin" in stretch["style"] for stretch in Displayed(view).stretches)


@given(
    text=st.text(st.sampled_from("the dogläuft.中👩कि्שָׁمر<>&$\"'") | st.characters(categories=["L"]))
)
def test_the_whole_text_is_shown_once(text, tokenizer):
    ids = tokenizer.encode(text)
    assert tokenizer.tokenize(text) == list(map(tokenizer.token_text, ids))
    view = tokenizer.show(text)
    assert "".join(Displayed(view).texts) == text
    groups = re.findall(r"\[◌?(.+?)\](?:×(\d+))?", str(view))
    assert "".join(part for part, _ in groups) == text
    assert sum(int(count or 1) for _, count in groups) == len(ids)


@pytest.mark.parametrize("is_one_token", [False, True])
def test_text_stays_text(is_one_token):
    tokenizer = trained(["hug"], 2, special_tokens=[HOSTILE])
    view = tokenizer.show(HOSTILE, allow_special=is_one_token)
    displayed = Displayed(view)
    assert displayed.tags == {"div", "pre", "span", "details", "summary", "code", "br", "small"}
    assert "".join(displayed.texts).startswith('$x^2$ <script>alert("&amp;")</script> \\u001b[31m')
    assert "$" not in displayed.prose  # MathJax and KaTeX skip `pre` and `code`
    for output in (str(view), view._repr_html_(), *tokenizer.tokenize(HOSTILE, is_one_token)):
        assert {c for c in output if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n"}


def test_a_long_text_is_cut_and_says_so(tokenizer, monkeypatch):
    monkeypatch.setattr(token_view, "MOST_TOKENS", 2)
    assert str(tokenizer.show("1234")) == "[1][2]\n4 tokens; the first 2 are shown"


def test_figures_display_without_pyplot(tokenizer, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)  # so importing it would fail
    results = bpetools.compare({"mine": tokenizer}, texts=bpetools.documents(["a"]), report=False)
    figures = bpetools.report.figures(results)
    image, size = pickle.loads(pickle.dumps(figures["digit_lengths"]))._repr_png_()
    pixels = imread(io.BytesIO(image))
    assert pixels.shape[1] == 2 * size["width"] and pixels.std() > 0
    assert pixels[..., 3].min() == 1  # opaque, so that a dark theme does not hide the labels
    assert figures._repr_html_().count("<img") == len(figures) > 1
