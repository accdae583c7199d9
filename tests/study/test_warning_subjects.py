"""A warning says in its columns which texts, sources and languages it is about."""

import json
import shutil
import warnings
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import bpetools
from bpetools.study.results.schema import to_parquet
from tests.samples import sentences

# Each of these codes is also an English word in some warning.
SCRIPT_OF = {"en": "eng_Latn", "is": "eng_Latn", "or": "hin_Deva", "as": "hin_Deva"}


def write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return str(path)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subjects")
    lines = {code: sentences(script, 60, seed=1) for code, script in SCRIPT_OF.items()}
    lines["is"] = [line.replace("e", "y") for line in lines["is"]]
    lines["my"] = [" ".join("ေက" * len(word) for word in line.split()) for line in lines["en"]]
    lines["or"] = [f" {line}" for line in lines["or"]]
    lines["as"] = [line.replace("क", "ख") for line in lines["as"][1:] + lines["as"][:1]]
    (folder / "parallel").mkdir()
    for code, texts in lines.items():
        write_lines(folder / f"parallel/{code}.txt", texts)
    records = [json.dumps({"text": line}) for line in [*lines["is"][:3], None]]
    english = write_lines(folder / "english.txt", sentences("eng_Latn", 300, seed=5))
    with open(english, "ab") as file:
        file.write(b"caf\xff caf\xc3\xa9 " + "é ".encode() * 50)
    config = {
        "sources": {
            "web": {"path": english, "language": "en", "errors": "replace"},
            "saga": {"path": write_lines(folder / "saga.jsonl", records), "language": "is"},
        },
        "mixes": {"even": {"shares": {"*": 1}}},
        "sweep": {"vocab_size": 300},
        "evaluate": {"parallel": str(folder / "parallel"), "resamples": 20},
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bpetools.BpeToolsWarning)
        return bpetools.run(config, folder / "out", report=False, work=folder / "work")


def subjects(results):
    return {
        (row["kind"], *(tuple(row[key]) for key in ("texts", "sources", "languages")))
        for row in results.table("warnings").to_pylist()
    }


EXPECTED = {
    ("encoding", ("my",), (), ("my",)),
    ("encoding", ("as",), (), ("as",)),  # these two are not in their scripts
    ("encoding", ("or",), (), ("or",)),
    ("padded lines", ("or",), (), ("or",)),
    ("misaligned", ("as",), (), ("as",)),
    ("overlap", ("is",), ("saga",), ("is",)),
    ("weighted up", (), ("saga",), ("is",)),
    ("records skipped", (), ("saga",), ("is",)),
}
FROM_A_FILE = ("reading", (), ("web",), ("en",))


def test_warnings_name_their_subjects(results):
    assert subjects(results) == EXPECTED | {FROM_A_FILE}


def test_older_warnings_get_their_subjects_from_their_wording(results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "older")
    path = folder / "warnings.parquet"
    path.write_bytes(
        to_parquet(pq.read_table(path).drop_columns(["texts", "sources", "languages"]))
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["tables"]["warnings"] = pq.read_schema(path).names
    del manifest["sha256"]["warnings.parquet"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert subjects(bpetools.Results(folder)) == EXPECTED | {("reading", (), (), ())}


@pytest.mark.parametrize("release", ["version1-lines", "version2"])
def test_warnings_of_earlier_releases_have_languages(release):
    table = bpetools.Results(Path(__file__).with_name(release)).table("warnings")
    assert table["languages"].to_pylist() == [["ell_Grek"], ["eng_Latn"]]
