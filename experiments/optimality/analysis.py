from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import bpetools
from experiments.common import Findings, bounds, estimate, markdown, new_figure, rows, totals
from experiments.doubling.analysis import LANGUAGES

QUESTION = "How far is each algorithm from the fewest tokens possible, and does it matter?"
RUNNING_TEXT = {language: language for language in LANGUAGES}

SIZES = (2_000, 8_000, 32_000)
UNSEEN = ("fra_Latn", "mar_Deva", "pes_Arab", "spa_Latn", "tur_Latn", "ukr_Cyrl")
NAMES = {
    "bpe-own": "BPE",
    "bpe-fewest": "BPE by `fewest`",
    "picky-own": "Picky",
    "scaffold-own": "Scaffold",
    "wordpiece-own": "WordPiece",
    "unigram-own": "Unigram",
    "convex-own": "Convex",
}
DRAWN = ("bpe-own", "bpe-fewest", "picky-own", "unigram-own", "convex-own")

Counts = Mapping[tuple[str, str], np.ndarray]


def tokenizer(run: str, size: int) -> str:
    return f"uniform-{run}-{size}"


def tokens(counts: Counts, run: str, size: int, languages: Sequence[str]) -> np.ndarray:
    """A row for each resample, and a column for each language."""
    return np.array([counts[tokenizer(run, size), language] for language in languages]).T


def analyse(results: bpetools.Results, running_text: Path | None) -> Findings:
    gaps = {row["tokenizer"]: row["gap"] for row in rows(results, "optimality")}
    figure, axes = new_figure("Vocabulary size", "Training tokens above the bound (%)")
    for run in DRAWN:
        percentages = [100 * gaps[tokenizer(run, size)] for size in SIZES]
        axes.plot(SIZES, percentages, "o-", label=NAMES[run].replace("`", ""))
    axes.set_xscale("log")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)

    def gap_range(run: str) -> str:
        values = [gaps[tokenizer(run, size)] for size in SIZES]
        return f"{min(values):.1%} to {max(values):.1%}"

    body = [
        (label, *(f"{gaps[tokenizer(run, size)]:.2%}" for size in SIZES))
        for run, label in NAMES.items()
    ]
    counts = totals(results)
    parts = [
        "Each algorithm is trained on a uniform mix of eight languages, under the `cl100k-marks` "
        "pattern. Its *gap* is how many more tokens it needs for that text than the "
        "[lower bound](../../docs/bound.md) for any vocabulary of its size.",
        f"BPE is {gap_range('bpe-own')} above the bound, and the convex vocabulary is "
        f"{gap_range('convex-own')} above it.",
        markdown(("Algorithm", *(f"Gap at {size:,}" for size in SIZES)), body),
        *_other_text(gaps, counts),
        *_fairness(counts),
        "Intervals are 95%, from a paired bootstrap over the NTREX articles that no algorithm saw. "
        "These are counts of tokens, and fewer tokens is not a better model.",
    ]
    return Findings(parts, figure, "Each algorithm's gap to the lower bound, by vocabulary size")


def _other_text(gaps: Mapping[str, float], counts: Counts) -> list[str]:
    def change(size: int, languages: Sequence[str], rival: str = "bpe-own") -> np.ndarray:
        ours, theirs = (tokens(counts, run, size, languages) for run in ("convex-own", rival))
        return ours.sum(axis=1) / theirs.sum(axis=1) - 1

    body = []
    losses = []
    for size in SIZES:
        convex_gap, bpe_gap = (gaps[tokenizer(run, size)] for run in ("convex-own", "bpe-own"))
        on_training = (1 + convex_gap) / (1 + bpe_gap) - 1
        held_out = change(size, LANGUAGES)
        body.append(
            (
                f"{size:,}",
                f"{on_training:+.1%}",
                estimate(held_out, "+.1%"),
                f"{held_out[0] / on_training:.0%}",
                estimate(change(size, LANGUAGES, "bpe-fewest"), "+.1%"),
                estimate(change(size, UNSEEN), "+.1%"),
            )
        )
        worse = [
            f"{language} ({change(size, [language])[0]:+.1%})"
            for language in (*LANGUAGES, *UNSEEN)
            if bounds(change(size, [language]))[1] > 0
        ]
        losses.append(f"- At {size:,}: {', '.join(worse) or 'none'}.")
    columns = (
        "Size", "Training text", "Held-out", "Gain that survives",
        "Held-out, against BPE by `fewest`", "Unseen languages",
    )  # fmt: skip
    return [
        "## On other text",
        "The convex vocabulary's tokens, against BPE's. Held-out text is NTREX in the eight "
        f"languages. The unseen languages share a script with one of them: {', '.join(UNSEEN)}.",
        markdown(columns, body),
        "The languages in which BPE needs significantly fewer tokens:",
        "\n".join(losses),
    ]


def _fairness(counts: Counts) -> list[str]:
    body = []
    for size in SIZES:
        fair, convex, parity = (
            tokens(counts, f"{run}-own", size, LANGUAGES)
            for run in ("convex-parity", "convex", "parity")
        )
        changes = [
            summary(fair, axis=1) / summary(rival, axis=1) - 1
            for rival in (convex, parity)
            for summary in (np.max, np.sum)
        ]
        body.append((f"{size:,}", *(estimate(change, "+.1%") for change in changes)))
    columns = (
        "Size", "Worst language, against convex", "Total, against convex",
        "Worst language, against parity BPE", "Total, against parity BPE",
    )  # fmt: skip
    return [
        "## What fairness costs",
        "The held-out tokens of `convex-parity`. The total against `convex` is what it costs to "
        "aim at the worst language.",
        markdown(columns, body),
    ]
