"""`compare` and `run` lead with the answer, and say what they leave out."""

import csv
import gzip
import json
import os
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest

import bpetools
from bpetools import Corpus, metrics
from bpetools.cli import COMMANDS_BY_JOB
from tests.report.browsing import figures_in
from tests.samples import STUDY, multilingual, sentences, write_study

PUBLISHED = [
    "gpt2", "cl100k_base.tiktoken", "o200k_base.tiktoken", "llama3.tiktoken", "deepseek.json",
    "mistral-v1.model",
]  # fmt: skip
TEXTS = {
    "reviews": sentences("eng_Latn", 120, seed=3),
    "tickets": sentences("hin_Deva", 90, seed=4),
}


def write_csv(name, lines):
    with open(f"{name}.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(lines)])
    return f"{name}.csv"


def ntrex_lines(shared, language):
    (path,) = (shared / "data/parallel/ntrex").glob(f"{language}*")
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def table_rows(output, title="Tokens"):
    """The cells of each row under a title, by the row's name. Further blocks add their cells."""
    rows = {}
    for block in output.partition(f"\n{title}\n")[2].split("\n\n"):
        if not block.startswith("Tokenizer"):
            break
        for line in block.splitlines()[2:]:
            name, *cells = re.split(r"\s{2,}", line)
            if cells:
                rows.setdefault(name, []).extend(cells)
    return rows


def flowing(output):
    return " ".join(output.split())


@pytest.fixture
def models(cli, monkeypatch):
    """Tokenizers and two CSV files. `twin` is `large` less one rare merge."""
    monkeypatch.setenv("COLUMNS", "80")
    large = bpetools.train(Corpus.from_texts(multilingual()), 1500)
    english = bpetools.train(Corpus.from_texts(sentences("eng_Latn", 2000)), 1200)
    tokenizers = {"small": large.truncate(400), "english": english, "large": large}
    tokenizers["twin"] = large.truncate(1499)
    for name, tokenizer in tokenizers.items():
        tokenizer.save(f"{name}.json")
    for name, lines in TEXTS.items():
        write_csv(name, lines)
    return tokenizers


def compare(cli, names, *flags, texts=("reviews.csv", "tickets.csv")):
    models = [f"{name}.json" for name in names.split()]
    status, output, messages = cli("compare", *models, "--texts", *texts, "--no-report", *flags)
    assert status == 0, messages
    return output


def assert_ranked(output, tokens, base=None):
    """`tokens` has each tokenizer's count in each column: the total, and then each text."""
    rows = table_rows(output)
    assert list(rows) == sorted(tokens, key=lambda name: tokens[name][0])
    for name, cells in rows.items():
        assert cells[::2] == [f"{count:,}" for count in tokens[name]]
        for column, gap in enumerate(cells[1::2]):
            against = tokens[base][column] if base else min(row[column] for row in tokens.values())
            if gap in ("best", "base"):
                assert (tokens[name][column], gap) == (against, "base" if base else "best")
            else:
                assert [tokens[name][column] / against - 1] == figures_in(gap)


def counted(tokenizers, texts):
    tokens = {}
    for name, tokenizer in tokenizers.items():
        by_text = [sum(len(tokenizer.encode(line)) for line in lines) for lines in texts.values()]
        tokens[name] = [sum(by_text), *by_text]
    return tokens


def test_six_published_tokenizers_are_ranked_on_two_csv_files(cli, shared, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    texts = {"news": ntrex_lines(shared, "eng_Latn")[:500]}
    texts["hindi"] = ntrex_lines(shared, "hin_Deva")[:500]
    paths = [shared / "data/tokenizers" / name for name in PUBLISHED]
    status, output, _ = cli("compare", *paths, "--texts", *map(write_csv, texts, texts.values()))
    assert status == 0 and max(map(len, output.splitlines())) <= 80
    assert_ranked(output, counted({path.stem: bpetools.load(path) for path in paths}, texts))
    assert output.splitlines()[2].startswith(
        "- On both texts together, o200k_base needs the fewest"
    )
    assert output.count("─\n") == 1 and "Left to the report: digits." in output


def test_every_texts_tokens_are_ranked_and_the_sentences_come_first(cli, models):
    output = compare(cli, "small english large")
    tokens = counted({name: models[name] for name in ("small", "english", "large")}, TEXTS)
    assert_ranked(output, tokens)
    lead = flowing(output.partition("\nTokens\n")[0])
    extra = tokens["small"][0] / tokens["large"][0] - 1
    on_reviews = tokens["large"][1] / tokens["english"][1] - 1
    assert lead == (
        f"Comparison: 3 tokenizers - On both texts together, large needs the fewest tokens "
        f"({tokens['large'][0]:,}); the next, small, needs {extra:.1%} more. - But large needs "
        f"more tokens than english on reviews ({on_reviews:.1%} more)."
    )
    assert "Every gap is statistically significant" in output
    assert output.endswith("To write the report: bpetools report runs/compare\n")


def test_a_gap_is_tied_just_where_its_paired_interval_has_0(cli, models):
    models["near"] = models["large"].truncate(1495)
    models["near"].save("near.json")
    output = compare(cli, "large near twin small", "--baseline", "large")
    rows, marks = table_rows(output), set()
    for name in ("near", "twin", "small"):
        gaps = bpetools.Results("runs/compare").difference(name, "large").to_pylist()
        by_text = {gap["language"]: gap for gap in gaps if gap["measure"] == "tokens"}
        for text, cell in zip(TEXTS, rows[name][3::2], strict=True):
            is_tied = by_text[text]["low"] <= 0 <= by_text[text]["high"]
            assert cell.endswith("tied") == is_tied
            marks.add(is_tied)
    assert marks == {True, False}
    assert "A gap that is not marked “tied” is statistically significant" in flowing(output)


def test_a_text_of_one_line_gives_no_significant_gap(cli, models):
    Path("line.txt").write_text(TEXTS["reviews"][0])
    output = flowing(compare(cli, "small english", texts=["line.txt"]))
    assert "but that gap cannot be tested" in output and "% untested" in output
    assert "significant" not in output


def test_percentages_against_a_chosen_baseline(cli, models):
    output = compare(cli, "small english large", "--baseline", "small")
    tokens = counted({name: models[name] for name in ("small", "english", "large")}, TEXTS)
    assert_ranked(output, tokens, base="small")
    assert f"or {1 - tokens['large'][0] / tokens['small'][0]:.1%} fewer than small" in flowing(
        output
    )
    results = bpetools.compare(
        models, texts={"reviews": "reviews.csv"}, baseline="small", force=True, report=False
    )
    assert "The base is small." in results._repr_html_()


def test_an_unknown_baseline_is_refused_before_any_work(cli, tmp_path):
    status, _, messages = cli("run", write_study(tmp_path), "--baseline", "unifrom-700")
    assert status == 2 and 'did you mean "uniform-700"' in messages
    assert not Path("runs/study/manifest.json").exists()
    output = cli("run", "study.toml", "--baseline", "mostly_english", "--no-report")[1]
    assert "The base is mostly_english-700." in output


def test_a_lossy_tokenizer_is_set_apart_and_is_no_base(cli, models):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    lossy = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"}}
    Path("lossy.json").write_text(json.dumps(lossy | {"model": model}))
    output = compare(cli, "lossy small large", "--baseline", "lossy")
    rows = table_rows(output)
    assert list(rows) == ["large", "small", "lossy"] and rows["lossy"][1::2] == ["lossy"] * 3
    assert rows["large"][1] == "best" and "╌\nlossy " in output
    assert "It is not ranked on that text: lossy (on reviews and tickets)." in flowing(output)
    alone = compare(cli, "lossy", "--force")
    assert "No tokenizer can be ranked on both texts together" in alone


def test_many_texts_go_on_in_blocks_that_fit(cli, models):
    texts = {f"文書_number_{seed}": sentences("rus_Cyrl", 40, seed=seed) for seed in range(7)}
    output = compare(cli, "small english large", texts=list(map(write_csv, texts, texts.values())))
    assert_ranked(output, counted({name: models[name] for name in table_rows(output)}, texts))
    rules = [line for line in output.splitlines() if line.startswith("─")]
    assert len(rules) > 2 and max(map(len, output.splitlines())) <= 80


def test_parallel_text_adds_the_fairness_table(cli, tmp_path):
    output = cli("run", write_study(tmp_path), "--no-report")[1]
    results = bpetools.Results("runs/study")
    assert list(table_rows(output))[::3] == ["uniform-700", "mostly_english-300"]
    fairness = table_rows(output, "Fairness over the 3 training languages")
    lines = {path.stem: path.read_text().splitlines() for path in Path("parallel").iterdir()}
    del lines["ell_Grek"]
    wanted = metrics.fairness(results.tokenizer("uniform-700"), lines)
    assert fairness["uniform-700"][0] == f"{wanted['gini']:.3f}"
    assert "Left to the report: vocabulary size, ownership, digits." in output
    assert "word lists" not in output


@pytest.mark.slow
def test_three_seeds_of_six_recipes_are_six_rows(cli, tmp_path):
    settings = ["sweep.vocab_size=300", "sweep.seed=[0,1,2]", "sweep.budget=9kB"]
    settings.append("sweep.algorithm=[bpe,unigram,picky]")
    flags = [f"--set={setting}" for setting in settings]
    output = cli("run", write_study(tmp_path), "--no-report", *flags)[1]
    recipes = bpetools.Results("runs/study").summary()["tokenizer"].to_pylist()
    assert sorted(table_rows(output)) == sorted(recipes) and len(recipes) == 6
    assert "Figures are means over seeds" in output


@pytest.mark.slow
def test_a_long_ranking_keeps_its_baselines_and_says_what_it_leaves_out(cli, tmp_path):
    bpetools.train(Corpus.from_texts([]), 256).save("bytes.json")
    settings = ["sweep.vocab_size=260", "evaluate.baselines.theirs=bytes.json"]
    settings.append("sweep.pretokenizer=[gpt2,cl100k,o200k,llama3]")
    settings.append("sweep.digits=[pattern,single,right3]")
    flags = [f"--set={setting}" for setting in settings]
    output = cli("run", write_study(tmp_path), "--no-report", *flags)[1]
    rows = list(table_rows(output))
    assert (len(rows), rows[-1]) == (21, "theirs") and "This is 21 of 25 rows" in output


def test_the_share_of_lines_that_parity_holds_back_is_said(cli, tmp_path):
    flags = "--set=sweep.algorithm=parity", "--set=sweep.vocab_size=300", "--no-report"
    output = cli("run", write_study(tmp_path), *flags)[1]
    assert "18 of the 60 parallel lines (30%) are held back for development" in output


@pytest.mark.slow
def test_redirected_output_has_a_line_for_each_stage_as_it_starts(tmp_path):
    """The study's source is a pipe, so the first lines must come before it can go on."""
    write_study(tmp_path, STUDY.replace('"text/eng_Latn.txt"', '"pipe.txt"'))
    os.mkfifo(tmp_path / "pipe.txt")
    command = [sys.executable, "-m", "bpetools", "run", "study.toml", "--work", "work"]
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, cwd=tmp_path, **settings) as process:
        has_printed = select.select([process.stdout], [], [], 300)[0]
        (tmp_path / "pipe.txt").write_bytes((tmp_path / "text/eng_Latn.txt").read_bytes())
        lines = list(process.stdout)
    stages = [line.strip() for line in lines if line.endswith("...\n")]
    assert (process.returncode, bool(has_printed), stages[0]) == (0, True, "Checking the study...")
    wanted = ["Counting...", "Training and scoring...", "Writing the report..."]
    assert [stage for stage in stages if stage in wanted] == wanted


def test_the_help_groups_every_command_by_job(cli, capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        cli("--help")
    printed = capfd.readouterr().out
    assert max(map(len, printed.splitlines())) <= 80
    listed = []
    for job in COMMANDS_BY_JOB:
        group = printed.partition(f"\n{job}:\n")[2].partition("\n\n")[0]
        listed += [line.split()[0] for line in group.splitlines()]
    modules = Path(bpetools.cli.__file__).parent.glob("*.py")
    commands = [path.stem for path in modules if "\ndef run(args" in path.read_text("utf-8")]
    assert sorted(listed) == sorted(name.replace("_", "-") for name in commands)
