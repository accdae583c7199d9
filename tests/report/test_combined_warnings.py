"""A report of several studies has each warning once, and only where it applies."""

import warnings

import pytest

import bpetools
from bpetools.report import write_report
from bpetools.report.combined_studies import combine
from bpetools.report.contents import contents_of
from tests.report.held_back import LINES, config_of, write_text


def write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", "utf-8")


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Both have suspect Tamil. Only the first has suspect Thai, padded Greek and another set."""
    folder = tmp_path_factory.mktemp("warnings")
    write_text(folder)
    greek = LINES["ell_Grek"]
    write_lines(folder / "parallel/tam_Taml.txt", [line.replace("α", "ω") for line in greek])
    write_lines(folder / "parallel/tha_Thai.txt", [line.replace("α", "ψ") for line in greek])
    for language in ("ell_Grek", "rus_Cyrl"):
        write_lines(folder / f"parallel/{language}.txt", [f" {line}" for line in LINES[language]])
    (folder / "second").mkdir()
    write_lines(folder / "second/eng_Latn.txt", [line.upper() for line in LINES["eng_Latn"]])
    write_lines(folder / "second/hin_Deva.txt", greek)
    configs = {
        "one": config_of(folder, "bpe", other_parallel={"second": str(folder / "second")}),
        "two": config_of(folder, "parity", sizes=[9000], languages=["rus_Cyrl", "tam_Taml"]),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bpetools.BpeToolsWarning)
        return [
            bpetools.run(config, folder / name, report=False, work=folder / "work")
            for name, config in configs.items()
        ]


def test_warnings_come_once_and_only_where_they_apply(studies):
    own = " ".join(studies[0].warnings)
    assert "tha_Thai seems" in own and "in second, hin_Deva seems" in own
    with pytest.warns(bpetools.BpeToolsWarning, match="Not in two: ell_Grek, hin_Deva, tha_Thai"):
        contents = combine(list(map(contents_of, studies)))
    rows = contents.tables["warnings"].to_pylist()
    found = [(row["kind"], row["languages"], row["message"].split()[0]) for row in rows]
    assert sorted(found) == [
        ("encoding", ["tam_Taml"], "tam_Taml"),
        ("padded lines", ["rus_Cyrl"], "two,"),
        ("size not reached", [], "two:"),
    ]
    assert not any("ell_Grek" in row["message"] for row in rows)


@pytest.mark.slow
def test_the_page_has_them_once(studies, tmp_path, visit, no_figures):
    with pytest.warns(bpetools.BpeToolsWarning):
        page = visit(write_report(studies, out=tmp_path / "both"))
    listed = page.locator("#warnings li").all_text_contents()
    assert sum("tam_Taml seems mislabelled" in message for message in listed) == 1
    assert not any("tha_Thai" in message or "in second" in message for message in listed)
    said = page.text_content("#findings")
    assert "as suspect text: tam_Taml." in said and "In second" not in said
