from itertools import combinations
from pathlib import Path

import numpy as np

import bpetools
from experiments.common import (
    Findings,
    error_bars,
    estimate,
    figures_of,
    markdown,
    new_figure,
    rows,
    stored_estimate,
    totals,
)
from experiments.doubling.analysis import LANGUAGES

QUESTION = "Which helps most: the pattern, the mix, or parity training?"
RUNNING_TEXT = {language: language for language in LANGUAGES}
RUNNING_EVALUATION = {"other_parallel": "parallel/udhr"}
OTHER_SETS = {
    "django": "Django's interface messages",
    "udhr": "the Universal Declaration of Human Rights",
}
MESSY = ("typos", "upper", "nfd", "no_accents")

CHANGES = {
    "none": "mostly_english-cl100k-bpe",
    "pattern": "mostly_english-cl100k-marks-bpe",
    "mix": "uniform-cl100k-bpe",
    "parity": "mostly_english-cl100k-parity",
    "pattern and mix": "uniform-cl100k-marks-bpe",
    "pattern and parity": "mostly_english-cl100k-marks-parity",
}


def analyse(results: bpetools.Results, running_text: Path | None) -> Findings:
    counts = totals(results, LANGUAGES)
    tokens = {
        change: np.array([counts[f"{run}-16000", language] for language in LANGUAGES]).T
        for change, run in CHANGES.items()
    }
    gini = {change: bpetools.metrics.gini(costs) for change, costs in tokens.items()}
    growth = {
        change: costs.sum(axis=1) / tokens["none"].sum(axis=1) - 1
        for change, costs in tokens.items()
    }
    figure, axes = new_figure(
        "Total tokens, against no change (%)", "Gini over the eight languages"
    )
    x, x_errors = error_bars(100 * values for values in growth.values())
    y, y_errors = error_bars(gini.values())
    axes.errorbar(x, y, y_errors, x_errors, "o")
    for change, across, up in zip(CHANGES, x, y, strict=True):
        axes.annotate(change, (across, up), xytext=(7, 4), textcoords="offset points")
    axes.margins(0.2)
    axes.set_ylim(bottom=0)
    body = [
        (
            change,
            estimate(gini[change], ".3f"),
            estimate(gini[change] - gini["none"], "+.3f"),
            estimate(costs.max(axis=1) / costs[:, 0]),
            estimate(growth[change], "+.1%"),
            f"{costs[0, 0] / tokens['none'][0, 0] - 1:+.1%}",
        )
        for change, costs in tokens.items()
    ]
    single = min(("pattern", "mix", "parity"), key=lambda change: gini[change][0])
    best = min(gini, key=lambda change: gini[change][0])
    parts = [
        "The start is BPE with 16,000 tokens, the `cl100k` pattern and 90% English, on eight "
        "languages. The changes are to the `cl100k-marks` pattern, to a uniform mix, and to parity "
        "training.",
        f"Alone, {single} lowers Gini most: from {estimate(gini['none'], '.3f')} to "
        f"{estimate(gini[single], '.3f')}, with total tokens changing by "
        f"{estimate(growth[single], '+.1%')}. The lowest Gini of all is "
        f"{estimate(gini[best], '.3f')}, with {best}, where total tokens change by "
        f"{estimate(growth[best], '+.1%')}.",
        "Intervals are 95%, from a paired bootstrap over the NTREX articles that parity training "
        "did not see.",
        markdown(
            ("Change", "Gini", "Change in Gini", "Worst premium", "Total tokens", "English tokens"),
            body,
        ),
        *_other_set(results, {change: values[0] for change, values in gini.items()}),
        *_messy_text(results),
    ]
    return Findings(parts, figure, "Gini against total tokens for each change")


def _other_set(results: bpetools.Results, on_ntrex: dict[str, float]) -> list[str]:
    (name,) = results.parallel_sets
    fairness = {
        change: rows(results, "fairness", run=run, parallel_set=name)[0]
        for change, run in CHANGES.items()
    }
    languages = len(rows(results, "inflation", run=CHANGES["none"], parallel_set=name))
    swaps = []
    for ahead, behind in combinations(sorted(CHANGES, key=on_ntrex.__getitem__), 2):
        first, second = (f"{CHANGES[change]}-16000" for change in (ahead, behind))
        gap = results.difference(first, second, name).to_pylist()[0]  # that of the Gini
        if gap["high"] >= 0:
            verdict = "behind it" if gap["low"] > 0 else "tied with it"
            swaps.append(f"“{ahead}” is more even than “{behind}” on NTREX, but {verdict} here.")
    best = min(CHANGES, key=on_ntrex.__getitem__)
    body = [
        (
            change,
            stored_estimate(row, "gini", ".3f"),
            stored_estimate(row, "worst_premium"),
            f"{row['total_tokens'] / fairness['none']['total_tokens'] - 1:+.1%}",
        )
        for change, row in fairness.items()
    ]
    return [
        "## On other parallel text",
        f"These figures are on {OTHER_SETS[name]}, in {languages} of the 8 languages. The best "
        f"on NTREX, {best}, goes from a Gini of {on_ntrex[best]:.3f} there to "
        f"{fairness[best]['gini']:.3f} here.",
        " ".join(swaps) or "The ranking by Gini is the same, and each of its gaps is significant.",
        markdown(("Change", "Gini", "Worst premium", "Total tokens"), body),
    ]


def _messy_text(results: bpetools.Results) -> list[str]:
    body = []
    for change, run in CHANGES.items():
        figures = figures_of(results, f"{run}-16000")
        body.append(
            (change, *(f"{figures[f'robustness_ratio:{kind}', None]:.2f}" for kind in MESSY))
        )
    normalizer = rows(results, "tokenizers")[0]["normalizer"]
    return [
        "## On messy text",
        "NTREX's tokens after each [change to the text](../../docs/metrics.md#robustness), over "
        "its tokens before, in the languages that the change alters. These tokenizers have the "
        f"normalizer `{normalizer}`, which undoes one of the changes.",
        markdown(("Change", *(f"`{kind}`" for kind in MESSY)), body),
    ]
