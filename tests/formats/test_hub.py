import huggingface_hub
import pytest
from huggingface_hub import errors

from bpetools import BpeToolsError, load
from bpetools.formats import load_any
from tests.formats.peers import TEXTS, hf_ids, our_ids, trained


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """Serve `tmp_path` as the Hub, and list what is asked for."""
    asked = []

    def download(repo, name, revision):
        asked.append((repo, name, revision))
        if repo == "org/offline":
            raise errors.LocalEntryNotFoundError("no connection")
        if not (tmp_path / name).exists():
            raise errors.EntryNotFoundError(name)
        return str(tmp_path / name)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return asked


def test_a_repository_without_tokenizer_json(asked, tmp_path):
    trained().save(tmp_path, "gpt2")
    assert load("hf:org/name@v2") == trained()
    assert asked[:3] == [
        ("org/name", n, "v2") for n in ("tokenizer.json", "vocab.json", "merges.txt")
    ]


def test_errors_name_the_repository(asked, tmp_path):
    with pytest.raises(BpeToolsError, match=r"^hf:org/name: it has no tokenizer\.json"):
        load("hf:org/name")
    with pytest.raises(BpeToolsError, match=r"^hf:org/offline: cannot reach the Hub"):
        load("hf:org/offline")
    (tmp_path / "tokenizer.json").write_text('{"model": ')
    with pytest.raises(BpeToolsError, match=r"^hf:org/name/tokenizer\.json: line 1"):
        load("hf:org/name")


def test_a_malformed_name():
    with pytest.raises(BpeToolsError, match="is written hf:org/name"):
        load("hf:a/b/c")


def downloaded(repo):
    try:
        return huggingface_hub.hf_hub_download(repo, "tokenizer.json")
    except Exception as error:
        pytest.skip(f"the Hub does not serve {repo} here ({type(error).__name__})")


def test_roberta():
    path = downloaded("FacebookAI/roberta-base")
    texts = [*TEXTS, "a  <mask> b</s>"]
    assert our_ids(load("hf:FacebookAI/roberta-base"), texts) == hf_ids(path, texts)


def test_multilingual_bert():
    path = downloaded("google-bert/bert-base-multilingual-cased")
    tokenizer = load_any("hf:google-bert/bert-base-multilingual-cased")
    assert [ids.tolist() for ids in tokenizer.encode_batch(TEXTS)] == hf_ids(path, TEXTS, False)
    assert tokenizer.lossy(["Hello, мир", "ሰላም"]).tolist() == [False, True]
