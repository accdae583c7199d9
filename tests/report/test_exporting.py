import csv
import io

import pyarrow as pa
import pytest

from bpetools import BpeToolsError
from bpetools.report import export


def test_csv_keeps_numbers_and_disarms_formulas():
    names = ["=1+1", " @SUM(A1)", "-x", 'a,"b"', "x\n\x1b", "中", None]
    table = pa.table({"+name": names, "value": [-1 / 3] * 7})
    header, *rows = csv.reader(io.StringIO(export(table, "csv")))
    assert header == ["'+name", "value"]
    wanted = ["'=1+1", "' @SUM(A1)", "'-x", 'a,"b"', r"x\n\u001b", "中", ""]
    assert [row[0] for row in rows] == wanted
    assert {float(row[1]) for row in rows} == {-1 / 3}


def test_markdown():
    table = pa.table({"a|b": ["</script>", "$x$ *y*"], "n": [1234, None], "x": [0.5, 1e-6]})
    assert export(table, "markdown").splitlines() == [
        r"| a\|b | n | x |",
        "| --- | ---: | ---: |",
        "| &lt;/script&gt; | 1,234 | 0.500 |",
        r"| \$x\$ \*y\* |  | 1.00e-06 |",
    ]


def test_latex():
    table = pa.table({"a_b%": ["$x$ & y", r"\input{f}", "[1]--^"], "n": [1, 2, 3]})
    assert export(table, "latex").splitlines()[1:] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"a\_b\% & n \\",
        r"\midrule",
        r"\$x\$ \& y & 1 \\",
        r"\textbackslash{}input\{f\} & 2 \\",
        r"{[}1{]}-{}-\textasciicircum{} & 3 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert r"\begin{longtable}{r}" in export(pa.table({"n": range(100)}), "latex")


def test_lists_bytes_and_empty_tables():
    assert export(pa.table({"t": [[b"a", b"\xe0"]]}), "csv") == "t\na \\xe0\n"
    assert export(pa.table({"t": pa.array([], pa.string())}), "csv") == "t\n"


def test_bad_arguments():
    with pytest.raises(BpeToolsError, match='did you mean "latex"'):
        export(pa.table({"n": [1]}), "latx")
    with pytest.raises(BpeToolsError, match=r"takes a pyarrow\.Table"):
        export([1], "csv")
