from collections.abc import Mapping
from pathlib import Path

import numpy as np

import bpetools
from experiments.common import (
    Findings,
    bounds,
    error_bars,
    estimate,
    markdown,
    new_figure,
    rows,
    stored_estimate,
    totals,
)

QUESTION = "Which algorithm is shortest, fairest, least wasteful, and best at boundaries?"
LANGUAGES = (
    "eng_Latn", "arb_Arab", "hin_Deva", "kor_Hang", "rus_Cyrl", "spa_Latn", "tam_Taml", "tur_Latn",
)  # fmt: skip
RUNNING_TEXT = {language: language for language in LANGUAGES} | {"code": "code_python"}
RUNNING_EVALUATION = {"texts": "heldout/code_python.txt.xz"}

NAMES = {
    "bpe": "BPE",
    "picky": "Picky",
    "scaffold": "Scaffold",
    "wordpiece": "WordPiece",
    "unigram": "Unigram",
}
ANALYSED = "english", "korean", "spanish", "tamil", "turkish"  # those that MorphScore has
DIGITS = 3  # the longest numbers that the pattern leaves whole, so that the algorithm cuts them


def tokenizer(algorithm: str, segmenter: str = "own") -> str:
    return f"uniform-{algorithm}-{segmenter}-32000"


def leader(values: Mapping[str, np.ndarray]) -> str:
    """The algorithm with the lowest value, and those that do not differ from it significantly."""
    best = min(values, key=lambda name: values[name][0])
    tied = []
    for name in values:
        _, low, _ = bounds(values[name] - values[best])
        if name != best and low <= 0:
            tied.append(NAMES[name])
    return f"{NAMES[best]} (tied with {' and '.join(tied)})" if tied else NAMES[best]


def best_of(values: Mapping[str, float], form: str, lowest: bool = False) -> str:
    best = min(values.values()) if lowest else max(values.values())
    names = ", ".join(NAMES[name] for name, value in values.items() if value == best)
    return f"{names} ({best:{form}}, against BPE's {values['bpe']:{form}})"


def analyse(results: bpetools.Results, running_text: Path | None) -> Findings:
    counts = totals(results, LANGUAGES)

    def tokens(algorithm: str, segmenter: str = "own") -> np.ndarray:
        """A row for each resample, and a column for each language."""
        name = tokenizer(algorithm, segmenter)
        return np.array([counts[name, language] for language in LANGUAGES]).T

    total = {name: tokens(name).sum(axis=1) for name in NAMES}
    growth = {name: total[name] / total["bpe"] - 1 for name in NAMES}
    saved = {name: tokens(name, "fewest").sum(axis=1) / total[name] - 1 for name in NAMES}
    gini = {name: bpetools.metrics.gini(tokens(name)) for name in NAMES}
    facts = {name: rows(results, "tokenizers", tokenizer=tokenizer(name))[0] for name in NAMES}
    unused = {name: row["unused_tokens"] for name, row in facts.items()}
    figure, axes = new_figure("Total tokens, against BPE (%)", "Gini over the eight languages")
    for name, label in NAMES.items():
        x, x_error = error_bars([100 * growth[name]])
        y, y_error = error_bars([gini[name]])
        axes.errorbar(x, y, y_error, x_error, "o")
        axes.annotate(label, (x[0], y[0]), xytext=(7, 4), textcoords="offset points")
    axes.margins(0.15)
    body = [
        (
            label,
            estimate(growth[name], "+.2%"),
            estimate(gini[name], ".3f"),
            f"{unused[name]:,}",
            f"{facts[name]['unweighted_rare_tokens']:,}",
            estimate(saved[name], "+.2%"),
        )
        for name, label in NAMES.items()
    ]
    columns = "Algorithm", "Tokens against BPE", "Gini", "Unused", "Rare", "Tokens under `fewest`"
    parts = [
        "Each algorithm makes 32,000 tokens from a uniform mix of eight languages and Python code, "
        "under the `cl100k-marks` pattern. Intervals are 95%, from a paired bootstrap over the "
        "NTREX articles.",
        f"- Fewest tokens: {leader(growth)}.\n- Lowest Gini: {leader(gini)}.\n"
        f"- Fewest unused tokens: {best_of(unused, ',', lowest=True)}.",
        markdown(columns, body),
        "The training text gives an unused token never, and a rare one under 10 times. The last "
        "column is what the same vocabulary would save if each word took its fewest tokens.",
        *_boundaries(results),
        *_numbers(results),
    ]
    return Findings(parts, figure, "Gini against total tokens for each algorithm")


def _boundaries(results: bpetools.Results) -> list[str]:
    morphology = {}
    for name in NAMES:
        all_languages = rows(results, "morphology", tokenizer=tokenizer(name))
        morphology[name] = [row for row in all_languages if row["language"] in ANALYSED]

    def mean_over_languages(column: str) -> dict[str, float]:
        return {name: float(np.mean([row[column] for row in morphology[name]])) for name in NAMES}

    score = mean_over_languages("morphscore_space")
    precision = mean_over_languages("precision_space")
    single_token = mean_over_languages("single_token_share_space")
    body = [
        (label, *(f"{means[name]:.1%}" for means in (score, precision, single_token)))
        for name, label in NAMES.items()
    ]
    return [
        "## Boundaries",
        f"- Highest MorphScore: {best_of(score, '.1%')}.\n"
        f"- Highest precision: {best_of(precision, '.1%')}.",
        markdown(("Algorithm", "MorphScore", "Precision", "One-token words"), body),
        f"These are means over those {len(morphology['bpe'])} of the languages that MorphScore "
        "(Arnett and Bergen 2024) has, for words after a space.",
    ]


def _numbers(results: bpetools.Results) -> list[str]:
    aligned = {}
    body = []
    for name, label in NAMES.items():
        (sums,) = rows(results, "arithmetic", tokenizer=tokenizer(name), length=DIGITS)
        aligned[name] = sums["aligned"]
        differences = results.difference(tokenizer(name), tokenizer("bpe")).to_pylist()
        (in_code,) = (row for row in differences if row["measure"] == "text_digits_tokens")
        body.append(
            (
                label,
                stored_estimate(sums, "aligned", ".1%"),
                stored_estimate(sums, "tokens_per_number"),
                f"{in_code['first']:.3f}",
                f"{in_code['difference']:+.3f} ({in_code['low']:+.3f} to {in_code['high']:+.3f})",
            )
        )
    columns = (
        "Algorithm", "Sums aligned", "Their tokens per number", "Tokens per number in code",
        "That, less BPE's",
    )  # fmt: skip
    return [
        "## Numbers",
        f"- Most sums aligned: {best_of(aligned, '.1%')}.",
        markdown(columns, body),
        f"The pattern leaves a number of {DIGITS} digits whole, so the algorithm alone decides how "
        "it is cut. A sum of two such numbers is aligned if they and the result are cut at the "
        "same place values. The code is held-out Python.",
    ]
