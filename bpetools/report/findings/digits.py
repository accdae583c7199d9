"""How the tokenizers split numbers."""

from collections.abc import Iterator

from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell, number
from bpetools.report.findings.standings import value_cell
from bpetools.report.view import View

_LONG_NUMBER = 6  # digits


def digits(view: View) -> Iterator[Finding]:
    def figure_of(table: str, name: str, column: str, **where: object) -> float | None:
        return next((row[column] for row in view.rows_of(table, name, **where)), None)

    tokens = {
        name: figure_of("digits", name, "tokens_per_number", context="bare", length=_LONG_NUMBER)
        for name in view.finalists
        if not view.is_lossy(name)
    }
    means = {name: mean for name, mean in tokens.items() if mean is not None}
    if not means:
        return
    names = sorted(means, key=means.__getitem__)
    in_texts = [figure for figure in view.ranked_figures if figure.name == "text_digits_tokens"]
    rows = []
    for name in names:
        whole = figure_of("digits", name, "single_token_share", context="bare", length=3)
        aligned = figure_of("arithmetic", name, "aligned", length=_LONG_NUMBER, lossy=False)
        row = [
            TableCell(name),
            number(means[name], ".2f"),
            number(whole, ".0%"),
            number(aligned, ".0%"),
        ]
        for figure in in_texts:
            is_lossy = view.estimator.is_lossy(name, figure)
            row.append(TableCell() if is_lossy else value_cell(view, name, figure))
        rows.append(row)
    headings = ["Tokenizer", "Tokens for six digits", "Three digits as one token"]
    headings.append("Six-digit sums that line up")
    headings += ["Tokens per number in the texts" for _ in in_texts]

    fewest, most = f"{means[names[0]]:.2f}", f"{means[names[-1]]:.2f}"
    span = fewest if fewest == most else f"from {fewest} ({names[0]}) to {most} ({names[-1]})"
    sentence = f"A six-digit number takes {span} tokens on average."
    yield Finding("Digits", Prominence.REPORT, sentence, FindingTable("Numbers", headings, rows))
