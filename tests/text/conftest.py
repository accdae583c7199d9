import pytest

from bpetools.text import ReadOptions, batch, read_documents


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Write a file under a name, replacing any earlier one, and return its path."""
    folder = tmp_path_factory.mktemp("dätä sets")

    def write(name, content):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture(scope="module")
def documents(save):
    """The documents of a file with this name and content, read `block` bytes at a time."""

    def read(name, content, block=batch.BATCH_BYTES, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(batch, "BATCH_BYTES", block)
            return read_documents(save(name, content), ReadOptions(**options))

    return read


@pytest.fixture
def write_tree(tmp_path):
    """Write files from a mapping of relative paths to text, and return their root."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write
