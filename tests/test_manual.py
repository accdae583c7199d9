"""The README, the tutorial and the page on plug-ins, done step by step as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import bpetools
from tests.cli.test_answers import ntrex_lines, write_csv

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[1] / "docs"
NUMBER = re.compile(r"(?<![\w=-])\d+(?:,\d{3})*(?:\.\d+)?(?:e\+\d+)?")
TOLERANCE = 0.03  # a release of Django may change a few translations


def agree(shown, printed):
    if NUMBER.sub("0", shown).split() != NUMBER.sub("0", printed).split():
        return False
    ours, theirs = (
        [float(n.replace(",", "")) for n in NUMBER.findall(x)] for x in (shown, printed)
    )
    return ours == pytest.approx(theirs, rel=TOLERANCE)


def follow(page, folder, columns=110, only=""):
    """Save each block that starts with a file's name, and run each command. Gives their number."""
    path, commands = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", 0
    for kind, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8")):
        if named := re.match(r"# (\w+\.(?:py|toml))\n", block):
            (folder / named[1]).write_text(block, "utf-8")
        for step in block.split("$ ")[1:] if kind == "console" else ():
            command, *shown = step.splitlines()
            if only not in command:
                continue
            environment = os.environ | {"PATH": path, "COLUMNS": str(columns)}
            settings = {"cwd": folder, "env": environment, "encoding": "utf-8"}
            done = subprocess.run(command, shell=True, capture_output=True, **settings)
            assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
            printed, commands = iter(done.stdout.splitlines()), commands + 1
            for line in (line for line in shown if line != "..."):
                assert any(agree(line, one) for one in printed), f"{line}\n\n{done.stdout}"
    return commands


def test_the_readme_has_the_starters_conclusion(tmp_path):
    assert follow("../README.md", tmp_path, 80, only="run starter") == 1


def test_the_readme_has_the_real_ranking_of_its_file(tmp_path, shared):
    try:
        for name in re.findall(r"hf:[\w/-]+", (DOCS / "../README.md").read_text("utf-8")):
            bpetools.load_any(name)
    except bpetools.BpeToolsError as error:
        pytest.skip(f"the hub is out of reach: {error}")
    write_csv(tmp_path / "news", ntrex_lines(shared, "deu_Latn"))
    assert follow("../README.md", tmp_path, 80, only="compare") == 1


def test_the_tutorial(tmp_path):
    assert follow("tutorial.md", tmp_path) == 7
    figures = re.findall(r"\(tutorial/(\w+\.png)\)", (DOCS / "tutorial.md").read_text("utf-8"))
    assert sorted(figures) == sorted(os.listdir(DOCS / "tutorial"))
    assert all(list(tmp_path.glob(f"runs/*/figures/{name}")) for name in figures)


def test_the_page_on_plugins(tmp_path):
    assert follow("plugins.md", tmp_path) == 8


def test_the_page_on_the_lower_bound():
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (DOCS / "bound.md").read_text("utf-8"))
    names = {}
    exec("\n".join(blocks), names)
    assert names["total"] > names["bound"].tokens > 0
