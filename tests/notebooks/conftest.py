import pytest

import bpetools
from tests.notebooks.data import LINES


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tokenizer():
    return bpetools.train(bpetools.Corpus.from_texts(LINES["eng"] + LINES["deu"]), 300)
