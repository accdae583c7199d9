from hypothesis import given
from hypothesis import strategies as st

from bpetools.study.guards.line_search import SoughtLines
from bpetools.study.guards.overlap import denormalized_share

lines = st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=2).map(
    lambda parts: "".join(part * 12 for part in parts).encode()
)


@given(st.lists(lines, max_size=8), st.lists(lines, max_size=5))
def test_the_search_equals_substring_search(wanted, parts):
    data = b"".join(parts)
    assert SoughtLines({"text": wanted}).within(data) == {
        ("text", line) for line in wanted if len(line) >= 24 and line in data
    }


class Counted(bytes):
    """Text that counts the lines that it is compared with."""

    comparisons = 0

    def __getitem__(self, span):
        return Counted(bytes.__getitem__(self, span))

    def startswith(self, *arguments):
        Counted.comparisons += 1
        return bytes.startswith(self, *arguments)


def test_lines_with_one_opening_are_not_each_compared_with_all():
    wanted = [b"Translate this into French: sentence %d." % number for number in range(2000)]
    assert len(SoughtLines({"text": wanted}).within(Counted(b"\n".join(wanted[::2])))) == 1000
    assert 1000 <= Counted.comparisons <= 3000


def test_the_share_of_words_not_in_nfc():
    assert denormalized_share(("é " * 15 + "e\u0301 " * 5 + "plain " * 50).encode()) == 0.25
    assert denormalized_share(b"plain") is None
