from pathlib import Path

import numpy as np

import bpetools
from experiments.common import Findings, figures_of, markdown, new_figure, rows

QUESTION = "How irregular are numbers under each digit policy?"
RUNNING_TEXT = {"prose": "eng_Latn", "sums": "math_gsm8k"}
RUNNING_EVALUATION = {"texts": "heldout/math_gsm8k.txt.xz"}
TEXTS = {"code": "held-out Python code", "math_gsm8k": "GSM8K's held-out word problems"}

POLICIES = "pattern", "free", "left3", "right3", "single"
MEASURES = {
    "tokens_per_number": ("Tokens per number", ".2f"),
    "pattern_entropy": ("Entropy of the cuts (bits)", ".2f"),
    "neighbour_change": ("n + 1 is cut differently", ".0%"),
    "boundary_f1": ("Boundary F1", ".2f"),
}
T_95 = 2.776  # Student's t for five seeds


def analyse(results: bpetools.Results, running_text: Path | None) -> Findings:
    probed = [
        row for row in rows(results, "digits", context="space") if "reserve_numbers=0" in row["run"]
    ]

    def over_seeds(policy: str, length: int, measure: str) -> tuple[float, float]:
        """The mean, and half the width of its 95% interval."""
        values = [
            row[measure]
            for row in probed
            if (row["digit_policy"], row["length"]) == (policy, length)
        ]
        return float(np.mean(values)), T_95 * float(np.std(values, ddof=1)) / len(values) ** 0.5

    def shown(policy: str, length: int, measure: str) -> str:
        return " ± ".join(
            format(value, MEASURES[measure][1]) for value in over_seeds(policy, length, measure)
        )

    figure, axes = new_figure("Length of the number (digits)", "Entropy of the cuts (bits)")
    for policy, marker in zip(POLICIES, "os^vD", strict=True):
        means, half_widths = zip(
            *(over_seeds(policy, length, "pattern_entropy") for length in range(1, 13)), strict=True
        )
        axes.errorbar(range(1, 13), means, half_widths, marker=marker, markersize=4, label=policy)
    axes.legend(title="Digit policy")
    worst = max(POLICIES, key=lambda policy: over_seeds(policy, 7, "pattern_entropy"))
    parts = [
        "With 8,000 tokens and GPT-2's pattern, seven-digit numbers are cut least regularly under "
        f"`{worst}`: {shown(worst, 7, 'pattern_entropy')} bits, and n + 1 is cut differently from "
        f"n for {shown(worst, 7, 'neighbour_change')} of them. Under `right3` the figure is "
        f"{shown('right3', 7, 'pattern_entropy')} bits: a group of three that never "
        "became a token is still cut in its own way. `single` has "
        f"{shown('single', 7, 'pattern_entropy')} bits, and takes "
        f"{shown('single', 7, 'tokens_per_number')} tokens against "
        f"{shown('right3', 7, 'tokens_per_number')}.",
        "Numbers follow a space. Figures are means over five samples of 3 MB of the training "
        "text, with 95% intervals.",
    ]
    for length in (4, 7):
        body = [
            (f"`{policy}`", *(shown(policy, length, measure) for measure in MEASURES))
            for policy in POLICIES
        ]
        parts.append(
            markdown((f"{length} digits", *(title for title, _ in MEASURES.values())), body)
        )
    parts += _sums_and_text(results)
    return Findings(parts, figure, "Entropy of the cuts by length and policy")


def _sums_and_text(results: bpetools.Results) -> list[str]:
    (text,) = {row["text"] for row in rows(results, "text_digits")}
    recipes = [(policy, 0) for policy in POLICIES] + [("left3", 3), ("right3", 3)]
    aligned = {}
    body = []
    for policy, reserved in recipes:
        run = f"sampled-{policy}-reserve_numbers={reserved}"
        sums = [row for row in rows(results, "arithmetic", length=7) if row["run"].startswith(run)]
        aligned[policy, reserved] = np.mean([row["aligned"] for row in sums])
        figures = figures_of(results, f"{run}-8000")
        body.append(
            (
                f"`{policy}`, reserved" if reserved else f"`{policy}`",
                f"{aligned[policy, reserved]:.1%}",
                f"{np.mean([row['tokens_per_number'] for row in sums]):.2f}",
                f"{figures['arithmetic_aligned', None]:.1%}",
                f"{figures['text_digits_tokens', text]:.2f}",
                f"{figures['tokens', text]:,.0f}",
            )
        )
    numbers = rows(results, "text_digits", tokenizer=rows(results, "tokenizers")[0]["tokenizer"])
    short = sum(row["numbers"] for row in numbers if row["length"] <= 3)
    columns = (
        "Policy", "7-digit sums aligned", "Their tokens per number", "Aligned, 1 to 12 digits",
        "Tokens per number in the text", "Tokens of the text",
    )  # fmt: skip
    return [
        "## In sums, and in text",
        f"`right3` lines up the digits of {aligned['right3', 0]:.0%} of seven-digit sums. With "
        "`reserve_numbers = 3`, which spends 1,100 tokens on every group of up to three digits, it "
        f"lines up {aligned['right3', 3]:.0%}. The text is {TEXTS[text]}, where "
        f"{short / sum(row['numbers'] for row in numbers):.0%} of the numbers have three digits or "
        "fewer. Figures are means over the five samples.",
        markdown(columns, body),
    ]
