"""Awkward tables, and compiling them with pdflatex."""

import shutil
import subprocess

import pyarrow as pa
import pytest

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")

DOCUMENT = r"""\documentclass[%dpt]{article}
\usepackage{booktabs,longtable,graphicx,array}
\setlength{\textwidth}{%dpt}
%s
\begin{document}
%s
\end{document}
"""
LETTERS = [
    "WM@%&",
    "abc_-= ",
    "il.",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    'bdhkmw09#$<>{}\\^~[]*`|"',
    "éþą«ọ\u0301 中жकि😀",
]


def typeset(tables, folder, size=10, width=470, preamble=""):
    """What pdflatex prints. It must succeed."""
    document = DOCUMENT % (size, width, preamble, "\n\\clearpage\n".join(tables))
    (folder / "paper.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


def random_table(draw):
    def word():
        length = draw.randint(1, draw.choice([5, 20, 70]))
        return "".join(draw.choices(draw.choice(LETTERS), k=length))

    rows = draw.choice([2, 2, 50])
    kinds = (
        word,
        lambda: draw.uniform(-1, 1) * 10 ** draw.randint(-5, 10),
        lambda: draw.getrandbits(60),
    )
    columns = [[make() for _ in range(rows)] for make in draw.choices(kinds, k=draw.randint(1, 9))]
    return pa.table(columns, names=[word() for _ in columns])
