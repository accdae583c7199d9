"""Reading subword-nmt's codes, held to subword-nmt."""

import io
import random

import pytest
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from bpetools import BpeToolsError, load
from tests.samples import multilingual


@pytest.fixture
def loaded(tmp_path):
    def loaded(codes, **settings):
        (tmp_path / "codes").write_text(codes, "utf-8")
        return load(tmp_path / "codes", **settings)

    return loaded


def segmented(tokenizer, text):
    """The text as subword-nmt writes it."""
    words = ([tokenizer.decode([n]) for n in tokenizer.encode(word)] for word in text.split(" "))
    return " ".join("@@ ".join(filter(None, parts)) for parts in words)


@pytest.mark.parametrize(
    ("codes", "text", "expected"),
    [
        ("l o\nlo w\n", "low", "low"),
        ("#version: 0.2\nl o\nlo w\n", "low", "lo@@ w"),
        ("#version: 0.2\nl o\nlo w</w>\n", "low", "low"),
        ("#version: 0.2\n\u2028 y</w>\nx \u2028y</w>\n", "x\u2028y", "x\u2028y"),
        ("a b\nb c\na b\n", "abcd", "ab@@ c@@ d"),
        ("ab a\na b\n", "ababx", "ab@@ ab@@ x"),
        ('{ "\n" :\n', '{":', '{"@@ :'),
        ("a 1\n", "a1\ta1", "a1@@ \t@@ a1"),
    ],
)
def test_known_cases(codes, text, expected, loaded):
    assert segmented(loaded(codes), text) == BPE(io.StringIO(codes)).segment(text) == expected


def test_in_version_2_the_marker_is_no_token_of_its_own(loaded):
    assert len(loaded("#version: 0.2\n\u2028 y</w>\nx \u2028y</w>\n").encode("x\u2028y")) == 1
    assert len(loaded("#version: 0.2\na b\n").encode("xyz")) == 3


def test_learned_codes_are_read_and_written_again(loaded, tmp_path):
    codes = io.StringIO()
    learn_bpe(io.StringIO("\n".join(multilingual(30))), codes, 400)
    tokenizer, peer = loaded(codes.getvalue()), BPE(codes)
    tokenizer.save(tmp_path / "again", "subword-nmt")
    again = BPE(io.StringIO((tmp_path / "again").read_text("utf-8")))
    for line in multilingual(40):
        assert segmented(tokenizer, line) == peer.segment(line) == again.segment(line)
        assert tokenizer.decode(tokenizer.encode(line)) == line


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_random_codes_in_any_order(version, loaded):
    draw = random.Random(version)
    units = ["a", "b", "é", "ab", "ba", "aa", "aba"]
    text = " ".join("".join(draw.choices("aabé", k=draw.randint(1, 7))) for _ in range(40))
    for _ in range(40):
        rights = [*units, "</w>", *(unit + "</w>" for unit in units)]
        lines = [f"{draw.choice(units)} {draw.choice(rights)}\n" for _ in range(25)]
        codes = "".join([f"#version: {version}\n", *lines])
        assert segmented(loaded(codes), text) == BPE(io.StringIO(codes)).segment(text), codes


@pytest.mark.parametrize(
    ("codes", "reason"),
    [
        ("#version: 0.3\na b\n", "only 0.1 and 0.2"),
        ("a b\nab c 12\n", "line 2: expected two units"),
        ("a b\n</ w>\n", "line 2: </w> as text"),
        ("#version: 0.2\nĠ t\nĠ a\n", "byte-level merges"),
    ],
)
def test_bad_codes(codes, reason, loaded):
    with pytest.raises(BpeToolsError, match=reason):
        loaded(codes)
