"""CoNLL-U treebanks. The sentences are made up."""

import pytest

from bpetools import BpeToolsError, BpeToolsWarning, Corpus
from bpetools.text import read_parallel

pytestmark = pytest.mark.filterwarnings("error::bpetools.BpeToolsWarning")


def word(number, form, misc="_"):
    return f"{number}\t{form}\t{form.lower()}\tX\t_\t_\t0\tdep\t_\t{misc}\n"


def sentence(text, name="s1", document=None):
    words = "".join(word(number, form) for number, form in enumerate(text.split(), 1))
    start = f"# newdoc id = {document}\n" if document else ""
    return f"{start}# sent_id = {name}\n# text = {text}\n# text_en = a gloss\n{words}\n"


TREEBANK = sentence("Il pleut = oui", document="d1") + sentence("# Au revoir", "s2")
SENTENCES = [b"Il pleut = oui", b"# Au revoir"]


@pytest.mark.parametrize(
    "content",
    [
        TREEBANK,
        TREEBANK.rstrip(),
        TREEBANK.replace("\n", "\r\n").encode("utf-8-sig"),
        TREEBANK.replace("\n\n", "\n \n\n").encode("utf-16"),
        "# global.columns = ID FORM\n\n" + TREEBANK,
        "".join(line for line in TREEBANK.splitlines(True) if not line.startswith("#")),
    ],
)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_only_the_sentences_are_read(documents, content, block):
    assert documents("fr.conllu", content, block) == SENTENCES


def test_a_sentence_with_no_text_is_spelled_by_its_words(documents):
    words = [
        word("1-2", "Au"),
        word(1, "À"),
        word(2, "le"),
        word("2.1", "elided"),
        word(3, "lit", "Gloss=bed|SpaceAfter=No"),
        word(4, "!"),
    ]
    assert documents("fr.conllu", "".join(words)) == [b"Au lit!"]


def test_withheld_text_is_not_learned(documents):
    with pytest.warns(BpeToolsWarning, match="1 record"):
        assert documents("fr.conllu", sentence("_ _ _") + TREEBANK) == SENTENCES


def test_a_treebank_under_another_name(documents, save):
    with pytest.raises(BpeToolsError, match='set format = "conllu"'):
        documents("fr.txt", TREEBANK)
    assert documents("fr.txt", TREEBANK, format="conllu") == SENTENCES
    assert Corpus.from_files(save("fr.conllu", TREEBANK), format="text").size == len(TREEBANK)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TREEBANK.replace("\t", " "), "line 5: this is not CoNLL-U"),
        (TREEBANK[:-12], "line 15: this is not CoNLL-U"),
        (TREEBANK.replace("\n\n", "\n"), "line 12: a sentence starts with no blank line"),
    ],
)
def test_a_damaged_treebank(documents, content, message):
    with pytest.raises(BpeToolsError, match=message):
        documents("fr.conllu", content)


def test_treebanks_in_different_orders_need_their_ids(write_tree):
    english = sentence("Good bye", "s2") + sentence("It rains", "s1")
    root = write_tree({"fr_pud-ud-test.conllu": TREEBANK, "en_pud-ud-test.conllu": english})
    with pytest.raises(BpeToolsError, match='set id_column = "sent_id"'):
        read_parallel(root)
