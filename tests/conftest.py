import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["TIKTOKEN_CACHE_DIR"] = ""  # tiktoken would serve a rewritten file from its cache


@pytest.fixture(scope="session")
def shared():
    """The folder of real text and published tokenizers, which the repository does not hold."""
    folder = Path(os.environ.get("BPETOOLS_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("no test data: set BPETOOLS_TEST_DATA to a folder with data/ and reference/")
    return folder
