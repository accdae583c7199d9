import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bpetools.errors import BpeToolsError
from bpetools.text import parse_bytes, parse_count, parse_share


@pytest.mark.parametrize(
    "parse, written",
    [
        (parse_count, {"1e6": 10**6, "32k": 32_000, "1.5M": 1_500_000, " 5.0 ": 5, 1e18: 10**18}),
        (
            parse_count,
            {"1,00,000": 10**5, "1.000.000": 10**6, "1\u202f000": 1000, "1.234E+3": 1234},
        ),
        (parse_bytes, {"50MB": 50 * 10**6, "2GiB": 2 << 30, "1.5 kb": 1500, 7: 7, "1,000": 1000}),
        (parse_share, {"90%": 0.9, "12,5 %": 0.125, 0.9: 0.9, "0.125": 0.125, 3: 3, 1e-05: 1e-05}),
    ],
)
def test_spellings(parse, written):
    assert {value: parse(value) for value in written} == written


@given(st.integers(0, 2**70))
def test_counts_are_exact(count):
    assert {parse_count(form) for form in (count, f"{count}", f"{count:,}", f"{count:_}")} == {
        count
    }


@pytest.mark.parametrize("parse", [parse_count, parse_bytes, parse_share])
@pytest.mark.parametrize(
    "value", [True, None, -1, "-1", "", "1x", "1,2,3", float("nan"), "inf", [1]]
)
def test_refusals(parse, value):
    with pytest.raises(BpeToolsError, match="is not a"):
        parse(value)


@pytest.mark.parametrize("value", ["1.000", "32.768k", "1,5", 1.5, "50%"])
def test_doubtful_counts_are_refused(value):
    with pytest.raises(BpeToolsError, match=str(value)):
        parse_count(value)


@given(st.text("019.,_ eE+-kMB%٣²") | st.floats())
def test_only_our_errors(value):
    for parse in (parse_count, parse_bytes, parse_share):
        with contextlib.suppress(BpeToolsError):
            assert parse(value) >= 0
