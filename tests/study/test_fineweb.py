"""configs/fineweb-2.toml, against a server that plays the hub. All the text is made up."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import bpetools
from bpetools.text.storage.web import HEAD_BYTES
from tests.formats.peers import trained
from tests.hub import HubHandler
from tests.samples import SCRIPTS, sentences, tables_of
from tests.study.test_downloads import FOOTER_BYTES
from tests.study.test_max_bytes import start_of
from tests.text.test_tables import parquet
from tests.text.test_web import chunk_ranges
from tests.web import serving

pytestmark = pytest.mark.slow

CONFIG = Path(__file__).parents[2] / "configs/fineweb-2.toml"
LETTERS = {
    "eng_Latn": SCRIPTS["eng_Latn"],
    "arb_Arab": "اليمونرتبعدس",
    "deu_Latn": "enisratdhülg",
    "hin_Deva": "कखगतनमरसलदपब",
    "rus_Cyrl": SCRIPTS["rus_Cyrl"],
    "swh_Latn": "aiunkmwelohz",
}
PAGES = 2000
GROUP_ROWS = 100
MAX_BYTES = 130_000


def lines_in(language, count, seed):
    letters = str.maketrans(LETTERS["eng_Latn"], LETTERS[language])
    return [line.translate(letters) for line in sentences("eng_Latn", count, seed)]


def pages_in(language):
    lines = lines_in(language, 8 * PAGES, seed=2)
    pages = ["\n".join(lines[start : start + 8]) for start in range(0, len(lines), 8)]
    # Evaluation lines leak into German before the cut, and into Swahili after it.
    if leak := {"deu_Latn": 5, "swh_Latn": PAGES // 2}.get(language):
        pages[leak] = "\n".join(lines_in(language, 60, seed=1))
    return pages


def path_of(language, file="000_00000.parquet"):
    if language == "eng_Latn":
        return f"/datasets/HuggingFaceFW/fineweb/resolve/main/sample/10BT/{file}"
    return f"/datasets/HuggingFaceFW/fineweb-2/resolve/main/data/{language}/train/{file}"


def fineweb_file(language, pages):
    """A file with the columns of FineWeb for English, and of FineWeb-2 for other languages."""
    code, script = language.split("_")
    rows = range(len(pages))
    columns = {
        "text": pages,
        "id": [f"<urn:uuid:{row:032x}>" for row in rows],
        "dump": ["CC-MAIN-2024-18" for _ in rows],
        "url": [f"https://example.org/{code}/{row}" for row in rows],
        "date": ["2024-04-12T10:00:00Z" for _ in rows],
        "file_path": [f"s3://example/segments/{row}.warc.gz" for row in rows],
        "language": ["en" if code == "eng" else code for _ in rows],
        "language_score": [1 - row / 1e5 for row in rows],
    }
    if language == "eng_Latn":
        columns["token_count"] = [len(page) // 4 for page in pages]
    else:
        columns["language_script"] = [script for _ in rows]
        columns["minhash_cluster_size"] = [1 + row % 7 for row in rows]
        columns["top_langs"] = [f'{{"{language}_score": 0.99}}' for _ in rows]
    return parquet(columns, row_group_size=GROUP_ROWS)


@pytest.fixture
def hub(tmp_path):
    """The hub. Beside a copy of the config, a folder `ntrex` stands in for that data set."""
    shutil.copy(CONFIG, tmp_path)
    (tmp_path / "ntrex").mkdir()
    trained().save(tmp_path / "tokenizer.json", "hf")
    with serving(HubHandler) as server:
        server.etags = True
        gpt2 = "/openai-community/gpt2/resolve/main/tokenizer.json"
        server.files[gpt2] = (tmp_path / "tokenizer.json").read_bytes()
        for language in LETTERS:
            server.files[path_of(language)] = fineweb_file(language, pages_in(language))
            server.files[path_of(language, "000_00001.parquet")] = b"not to be read"
            lines = "\n".join(lines_in(language, 60, seed=1))
            (tmp_path / f"ntrex/{language}.txt").write_text(lines, "utf-8")
        yield server


def run(hub, folder, out, settings):
    environment = os.environ | {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(folder / "hf"),
        "HF_HUB_CACHE": str(folder / "hf/hub"),
        "HF_HUB_OFFLINE": "0",
        "no_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-m", "bpetools", "run", str(folder / CONFIG.name), "--no-report"]
    command += ["--out", str(folder / out), "--work", str(folder / "work")]
    for key, value in {"sweep.vocab_size": "[300,400]", **settings}.items():
        command += ["--set", f"{key}={value}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return bpetools.Results(folder / out)


def data_served(hub):
    return {path: spans for path, spans in hub.served.items() if path.endswith(".parquet")}


def test_the_config_runs_and_fetches_only_what_it_uses(hub, tmp_path):
    sizes = {f"sources.{language}.max_bytes": MAX_BYTES for language in LETTERS}
    results = run(hub, tmp_path, "out", sizes)
    assert len(results.table("tokenizers")) == 2 * 2 * 2 + 1  # mixes, algorithms, sizes; and gpt2
    warnings = results.table("warnings").to_pylist()
    assert [row["sources"] for row in warnings if row["kind"] == "overlap"] == [["deu_Latn"]]

    assert data_served(hub).keys() == set(map(path_of, LETTERS))
    entries = {entry["name"]: entry for entry in results.manifest["inputs"]}
    just_those = {}
    for language in LETTERS:
        kept = start_of(pages_in(language), MAX_BYTES)
        assert entries[language]["cut"]
        assert entries[language]["bytes"] == len("".join(kept).encode())
        content = hub.files[path_of(language)]
        groups = chunk_ranges(content, "text")[: len(kept) // GROUP_ROWS + 1]
        assert hub.served[path_of(language)][-len(groups) :] == groups
        footer_bytes = FOOTER_BYTES + pq.read_metadata(io.BytesIO(content)).serialized_size
        needed = HEAD_BYTES + footer_bytes + sum(map(len, groups))
        assert hub.bytes_served(path_of(language)) <= needed
        assert hub.bytes_served(path_of(language)) < len(content) / 3
        (tmp_path / f"{language}.parquet").write_bytes(fineweb_file(language, kept))
        just_those[f"sources.{language}"] = f"{language}.parquet"

    hub.served.clear()
    assert tables_of(run(hub, tmp_path, "local", just_those)) == tables_of(results)
    # As the config's comment suggests. The cut is in the first file, which the cache has.
    patterns = {
        f"sources.{language}.path": "hf:/"
        + path_of(language, "*.parquet").replace("resolve/main/", "")
        for language in LETTERS
    }
    assert tables_of(run(hub, tmp_path, "again", sizes | patterns)) == tables_of(results)
    assert data_served(hub) == {}
