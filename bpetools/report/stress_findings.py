"""The findings about changed text, sums, and the numbers in the user's own text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from bpetools.metrics.core.columns import Row
from bpetools.report.view import View
from bpetools.tokenizer.display import printable

_NOTABLE_RATIO = 1.005
_SUM_DIGITS = 6


def robustness_paragraphs(view: View) -> Iterator[str]:
    """For each change, the text that it costs most under the focus. The costliest comes first."""
    by_change = defaultdict(list)
    for row in view.rows_of("robustness", view.focus):
        is_counted = view.language_of(row["text"]) not in view.suspects
        if row["ratio"] is not None and is_counted and not row["lossy"]:
            by_change[row["change"]].append(row)
    worst = [max(rows, key=lambda row: row["ratio"]) for rows in by_change.values()]
    harmless = [row["change"] for row in worst if row["ratio"] < _NOTABLE_RATIO]
    subject = f"Under {view.focus}, the change"
    for row in sorted(worst, key=lambda row: -row["ratio"]):
        if row["change"] not in harmless:
            yield (
                f"{subject} “{row['change']}” costs {view.text_label(row['text'])} most: "
                f"{row['ratio']:.2f} times the tokens.{_example(row)}"
            )
            subject = "The change"
    if harmless:
        listed = ", ".join(harmless)
        yield f"Under {view.focus}, these changes add under 0.5% to every text: {listed}."


def _example(row: Row) -> str:
    if row["example"] is None:
        return ""
    before, after = printable(row["example"]), printable(row["changed_example"])
    return (
        f" For example, “{before}” has {row['example_tokens']:,} tokens, and “{after}” has "
        f"{row['changed_example_tokens']:,}."
    )


def span_of(values: Mapping[str, float], number_format: str) -> str:
    """Such as "is 2.00", or "ranges from 1.00 (first) to 3.00 (second)"."""
    least = min(values, key=values.__getitem__)
    most = max(values, key=values.__getitem__)
    low, high = format(values[least], number_format), format(values[most], number_format)
    return f"is {low}" if low == high else f"ranges from {low} ({least}) to {high} ({most})"


def number_sentences(view: View) -> Iterator[str]:
    sums = {
        name: row
        for name in view.finalists
        for row in view.rows_of("arithmetic", name, length=_SUM_DIGITS, lossy=False)
    }
    if sums:
        aligned = span_of({name: row["aligned"] for name, row in sums.items()}, ".0%")
        yield f"The share of six-digit sums whose digits line up {aligned}."
    for figure in view.ranked_figures:
        if figure.name == "text_digits_tokens":
            names = view.rankings.rankable(figure, view.finalists)
            if values := {name: view.rankings.value(name, figure) for name in names}:
                tokens = span_of(values, ".2f")
                yield f"In the evaluation texts, the mean number of tokens in a number {tokens}."
