"""`encode` and `decode` with tokenizers that their own libraries run."""

import io
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import tokenizers

from bpetools.tokenizer import foreign

TEXT = "the buses wait\nthe bus\n"


@pytest.fixture
def wordpiece(cli):
    names = ["[UNK]", "[SEP]", "the", "bus", "es", "##es", "wait"]
    model = tokenizers.models.WordPiece(
        {name: n for n, name in enumerate(names)}, unk_token="[UNK]"
    )
    peer = tokenizers.Tokenizer(model)
    peer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    peer.decoder = tokenizers.decoders.WordPiece()
    peer.add_special_tokens(names[:2])
    peer.save("bert.json")
    Path("text.txt").write_text(TEXT)
    return peer


def test_wordpiece_shards(cli, wordpiece):
    command = "encode", "bert.json", "text.txt", "--document", "line", "--append"
    assert cli(*command, "[SEP]", "--out", "ids.bin")[0] == 0
    assert np.fromfile("ids.bin", "<u2").tolist() == [2, 3, 5, 6, 1, 2, 3, 1]
    assert cli("decode", "bert.json", "ids.bin")[1] == "the buses wait [SEP] the bus [SEP]"
    assert cli(*command, "es")[1] == "2 3 5 6 4\n2 3 4\n"


def test_a_document_is_encoded_whole_however_it_is_read(cli, wordpiece, monkeypatch):
    monkeypatch.setattr("bpetools.text.batch.BATCH_BYTES", 5)
    assert cli("encode", "bert.json", "text.txt")[1].split() == [
        str(token) for token in wordpiece.encode(TEXT).ids
    ]
    monkeypatch.setattr(foreign, "_WHOLE_BYTES", 15)
    assert "--document line" in cli("encode", "bert.json", "text.txt")[2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("encode bert.json text.txt --dropout 0.1", "--dropout does not apply"),
        ("encode bert.json text.txt --allow-special", "--allow-special does not apply"),
        ("encode bert.json text.txt --append 7", "outside the vocabulary"),
        ("decode bert.json 2 7", "outside the vocabulary"),
        ("decode bert.json 2 2 2 2", "over 3 IDs"),
    ],
)
def test_what_is_refused(cli, wordpiece, monkeypatch, command, message):
    monkeypatch.setattr(foreign, "_WHOLE_IDS", 3)
    status, output, messages = cli(*command.split())
    assert (status, output, message in messages) == (2, "", True)


def test_a_sentencepiece_unigram_model(cli):
    lines, model = TEXT.splitlines(), io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines * 9), model_writer=model, vocab_size=14, minloglevel=2
    )
    Path("spiece.model").write_bytes(model.getvalue())
    Path("text.txt").write_text(TEXT)
    peer = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    command = "encode", "spiece.model", "text.txt", "--document", "line", "--append", "</s>"
    assert cli(*command, "--out", "ids.bin")[0] == 0
    expected = [token for ids in peer.encode(lines, add_eos=True) for token in ids]
    assert np.fromfile("ids.bin", "<u2").tolist() == expected
    assert cli("decode", "spiece.model", "ids.bin")[1] == "the buses wait</s>the bus</s>"
