"""Notebooks, run in a real Jupyter kernel."""

import gzip
import json
import os
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pyarrow.parquet as pq
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

import bpetools
from tests.notebooks.data import LINES

pytestmark = pytest.mark.slow

ROOT = Path(bpetools.__file__).parents[1]
EXAMPLE = Path(__file__).parents[2] / "examples/notebook.ipynb"
PUBLISHED = [
    "cl100k_base.tiktoken", "deepseek.json", "gpt2", "llama3.tiktoken", "mistral-v1.model",
    "o200k_base.tiktoken",
]  # fmt: skip


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Run a notebook in this Python, whatever kernels are installed. Gives each cell's outputs."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (tmp_path / "kernels/ours").mkdir(parents=True)
    (tmp_path / "kernels/ours/kernel.json").write_text(json.dumps({"argv": command}))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    def run(notebook):
        kernels = KernelSpecManager(kernel_dirs=[str(tmp_path / "kernels")])
        manager = AsyncKernelManager(kernel_name="ours", kernel_spec_manager=kernels)
        NotebookClient(notebook, manager, timeout=None).execute(cleanup_kc=True)
        return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]

    return run


def test_the_example(execute):
    notebook = nbformat.read(EXAMPLE, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    outputs = execute(notebook)
    # Each cell shows its value and nothing else, so no warning either.
    assert [output.output_type for cell in outputs for output in cell] == ["execute_result"] * 8
    _, english, _, _, comparison, _, study, figure = (cell[0].data for cell in outputs)
    assert "background-color" in english["text/html"]
    assert all(name in comparison["text/html"] for name in ("bpe", "unigram", "superbpe"))
    assert "uniform-2000" in study["text/html"]
    assert "image/png" in figure


def assert_ranked_as_from_a_file(execute, paths, texts):
    pd.DataFrame({"stars": 5, "review": texts}).to_csv("reviews.csv", index=False)
    cells = [
        "import bpetools, pandas\nframe = pandas.read_csv('reviews.csv')",
        f"results = bpetools.compare({list(map(str, paths))!r}, texts=frame)\nresults",
        "import pyarrow.parquet as pq\npq.write_table(results.summary(), 'summary.parquet')\n"
        "pq.write_table(results.table('length'), 'length.parquet')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    displayed = execute(notebook)[1][-1].data["text/html"]

    expected = bpetools.compare(paths, "from-file", texts={"text": "reviews.csv"}, report=False)
    names = expected.summary()["tokenizer"].to_pylist()
    assert len(set(expected.table("length")["tokens"].to_pylist())) == len(names) == 6
    assert all(name in displayed for name in names)
    assert pq.read_table("summary.parquet") == expected.summary()
    assert pq.read_table("length.parquet") == expected.table("length")


def test_six_published_tokenizers_are_ranked_on_a_frame(execute, shared):
    paths = [shared / "data/tokenizers" / name for name in PUBLISHED]
    if not all(path.exists() for path in paths):
        pytest.skip("the test data lacks the published tokenizers")
    texts = []
    for language in ("eng_Latn", "hin_Deva", "zho_Hans"):
        news = (shared / f"data/parallel/ntrex/{language}.txt.gz").read_bytes()
        texts += gzip.decompress(news).decode().splitlines()[:300]
    assert_ranked_as_from_a_file(execute, paths, texts)


def test_six_tokenizers_of_our_own_are_ranked_on_a_frame(execute, tokenizer):
    paths = [Path(f"size-{size}.json") for size in range(270, 300, 5)]
    for path in paths:
        tokenizer.truncate(path.stem.removeprefix("size-")).save(path, "hf")
    assert_ranked_as_from_a_file(execute, paths, [*LINES["eng"], *LINES["deu"]])
