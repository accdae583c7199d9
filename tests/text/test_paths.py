import hashlib
import os
import zipfile

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from bpetools.errors import BpeToolsError
from bpetools.text import file_size, fingerprint, read_documents, resolve

DATA = ["a.txt", "b[1].txt", "license_texts.txt", "sub/c.txt"]
STRAYS = ["README.md", "readme.txt", "LICENSE-MIT", ".DS_Store", ".git/config", "_SUCCESS"]


def test_folders_and_globs(write_tree, monkeypatch):
    root = write_tree({f"d [x]/{name}": "text" for name in DATA + STRAYS}) / "d [x]"
    (root / "sub" / "loop").symlink_to(root)
    files = [str(root / name) for name in DATA]
    assert resolve(root) == files
    assert resolve("*.txt", base=root) == files[:3]
    assert resolve(["sub/c.txt", "b[1].txt", "-"], base=root) == [files[3], files[1], "-"]
    assert resolve("README*", base=root) == [str(root / "README.md")]
    monkeypatch.setenv("HOME", str(root))
    assert resolve("~/a.txt", base="elsewhere") == files[:1]


def test_what_matches_nothing_is_named(write_tree):
    root = write_tree({"corpus.txt": "", "empty/README": ""})
    for paths, message in (
        (["corpus.txt", "corpsu.txt"], 'corpsu.txt: no such file .*did you mean "corpus.txt"'),
        ("*.gz", r"\*.gz: no file matches"),
        ("empty", "empty: the folder has no files"),
        ([], "no files"),
        ([3], "3 is not a path"),
        ("", "not a path"),
        ("nosuchstore://a", "nosuchstore://a: cannot read"),
        ("memory://absent/a.txt", "absent/a.txt: no such file"),
    ):
        with pytest.raises(BpeToolsError, match=message):
            resolve(paths, base=root)


def test_urls(tmp_path):
    url = f"memory://{tmp_path.name}"
    for name in DATA + STRAYS:
        with fsspec.open(f"{url}/{name}", "wb", expand=False) as file:
            file.write(name.encode())
    for files, names in ((resolve(url), DATA), (resolve(f"{url}/*.txt"), DATA[:3])):
        assert [read_documents(file) for file in files] == [[name.encode()] for name in names]
    assert resolve("a.txt", base=url) == [f"{url}/a.txt"]
    assert file_size(f"{url}/a.txt") == 5
    assert fingerprint(f"{url}/a.txt") == hashlib.sha256(b"a.txt").hexdigest()


def test_chained_urls(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jsonl", '{"text": "one"}')
        archive.writestr("in/b.jsonl", '{"text": "two"}')
    for pattern, texts in (("**/*.jsonl", [[b"one"], [b"two"]]), ("in/*", [[b"two"]])):
        files = resolve(f"zip://{pattern}::file://{tmp_path}/a.zip")
        assert list(map(read_documents, files)) == texts


def test_a_stores_checksum_saves_reading(monkeypatch):
    info = {"size": 1, "ETag": "one"}
    monkeypatch.setattr(MemoryFileSystem, "info", lambda *_: info)
    first = fingerprint("memory://unread.txt")
    assert first == fingerprint("memory://unread.txt") != fingerprint("memory://other.txt")
    info["ETag"] = "two"
    assert fingerprint("memory://unread.txt") != first


def test_local_fingerprints_and_pipes(save, tmp_path):
    path = save("a.txt", "text")
    assert (fingerprint(path), file_size(path)) == (hashlib.sha256(b"text").hexdigest(), 4)
    os.mkfifo(pipe := tmp_path / "pipe")
    for path in ("-", pipe):
        assert file_size(path) is None
        with pytest.raises(BpeToolsError, match="only once"):
            fingerprint(path)
