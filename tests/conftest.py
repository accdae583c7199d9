import contextlib
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from bpetools.cli import main
from bpetools.files import cache_folder
from bpetools.plugins import components
from tests.web import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["TIKTOKEN_CACHE_DIR"] = ""  # tiktoken would serve a rewritten file from its cache
# Output is wrapped to COLUMNS. A shell may export it, and `readline` sets it for pytest's workers.
os.environ["COLUMNS"] = ""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that reads real text or opens a browser is slow, without being marked so."""
    for test in items:
        if {"shared", "tab"}.intersection(getattr(test, "fixturenames", ())):
            test.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def cache_home(tmp_path_factory):
    """Keep the tests' work out of the user's cache, but share its compiled kernels."""
    home, kernels = tmp_path_factory.mktemp("cache"), cache_folder() / "kernels"
    (home / "bpetools").mkdir()
    with contextlib.suppress(OSError):
        kernels.mkdir(parents=True, exist_ok=True)
        (home / "bpetools/kernels").symlink_to(kernels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home))
        yield home


@pytest.fixture
def registry(monkeypatch):
    """Forget the plug-ins that a test registers."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for place, one in list(components.registered.items()):
        if one.origin:
            del components.registered[place]
    components.load_installed.cache_clear()


@pytest.fixture
def cli(capfd, monkeypatch, tmp_path):
    """Run a command in an empty folder. Gives (status, output, messages)."""
    monkeypatch.chdir(tmp_path)
    # Which test is the first to compile a kernel depends on their order, so none is told of it.
    monkeypatch.setattr("bpetools.cli.terminal.Bars.compiling", lambda self: None)
    monkeypatch.setattr("bpetools.cli.terminal.Bars.announce_stage", lambda self, label: None)

    def run(*arguments):
        capfd.readouterr()
        return main(list(map(str, arguments))), *capfd.readouterr()

    return run


@pytest.fixture(scope="session")
def shared():
    """The folder of real text and published tokenizers, which the repository does not hold."""
    folder = Path(os.environ.get("BPETOOLS_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("no test data: set BPETOOLS_TEST_DATA to a folder with data/ and reference/")
    return folder


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server
