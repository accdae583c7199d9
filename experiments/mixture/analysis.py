import lzma
import sysconfig
import warnings
from pathlib import Path

import numpy as np

import bpetools
from experiments.common import Findings, markdown, new_figure, rows
from experiments.mixture import simulation

QUESTION = "What went into GPT-2, cl100k and o200k?"
RUNNING_TEXT: dict[str, str] = {}  # the candidates are not sources of the study

CODE, ENGLISH = "code_python", "eng_Latn"
MISSING = ((0, 0.02), (0.02, 0.05), (0.05, 0.1), (0.1, 1))


def candidates(results: bpetools.Results, running_text: Path | None) -> dict[str, list[bytes]]:
    """The lines of each: by default, NTREX's news and the top of the standard library."""
    names = [row["language"] for row in rows(results, "inflation", tokenizer="gpt2")]
    if running_text:
        folders = {name: running_text / "train" / name for name in (*names, CODE)}
        files = {name: sorted(folder.iterdir()) for name, folder in folders.items()}
    else:
        (news,) = (one["files"] for one in results.manifest["inputs"] if one["role"] == "parallel")
        files = {name: [Path(one) for one in news if Path(one).stem == name] for name in names}
        files[CODE] = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))

    def lines(path: Path) -> list[bytes]:
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        return data.replace(b"\r\n", b"\n").splitlines(keepends=True)

    return {name: [line for path in paths for line in lines(path)] for name, paths in files.items()}


def share(row: dict) -> str:
    return f"{row['share']:.1%} ({row['share_low']:.1%} to {row['share_high']:.1%})"


def trust(texts: dict[str, list[bytes]]) -> list[str]:
    trials = list(simulation.simulate(texts))
    groups = {"None": [one for one in trials if not one.missing]} | {
        f"{low:.0%} to {high:.0%} of the mix": [one for one in trials if low < one.missing <= high]
        for low, high in MISSING
    }
    body = [
        (
            label,
            len(some),
            f"{max(one.error for one in some):.3f}",
            f"{min(one.slack for one in some):.1%} to {max(one.slack for one in some):.1%}",
            sum(one.warned for one in some),
        )
        for label, some in groups.items()
        if some
    ]
    covered = np.mean([one.covered for one in groups["None"]])
    return [
        "## How far to trust it",
        f"We trained {simulation.MIXES} tokenizers on half of these texts, each on a random mix of "
        f"{simulation.SOURCES}, and inferred the mix from the other half: once with all its "
        f"sources, and once with one left out. With all, {covered:.0%} of the true shares lay in "
        "their ranges. Slack also grows as texts get shorter, so short ones raise the warning "
        "with no source missing.",
        markdown(("Source left out", "Mixes", "Largest error", "Slack", "Warned"), body),
    ]


def analyse(results: bpetools.Results, running_text: Path | None) -> Findings:
    texts, found = candidates(results, running_text), {}
    for name in results.table("tokenizers")["tokenizer"].to_pylist():
        tokenizer = results.tokenizer(name)
        sources = {
            source: bpetools.Corpus.from_texts([b"".join(lines)], like=tokenizer)
            for source, lines in texts.items()
        }
        with warnings.catch_warnings(action="ignore", category=bpetools.BpeToolsWarning):
            found[name] = {
                r["source"]: r for r in bpetools.infer_mix(tokenizer, sources).to_pylist()
            }
    order = sorted(texts, key=lambda source: -sum(one[source]["share"] for one in found.values()))
    figure, axes = new_figure("Share of the training bytes (%)", "")
    for at, (name, own) in enumerate(found.items()):
        values, low, high = (
            100 * np.array([own[source][key] for source in order])
            for key in ("share", "share_low", "share_high")
        )
        places = np.arange(len(order)) + 0.28 * (at - 1)
        axes.barh(places, values, 0.28, xerr=[values - low, high - values], label=name)
    axes.set_yticks(range(len(order)), order)
    axes.invert_yaxis()
    axes.legend()
    rest = {name: 1 - own[CODE]["share"] - own[ENGLISH]["share"] for name, own in found.items()}
    slacks = ", ".join(f"{own[CODE]['slack']:.0%} for {name}" for name, own in found.items())
    sizes = sorted(row["bytes"] / 1e6 for row in found["gpt2"].values())
    parts = [
        f"GPT-2's tokenizer comes out as {share(found['gpt2'][ENGLISH])} English. Code is "
        f"{share(found['cl100k'][CODE])} of cl100k's mix and {share(found['o200k'][CODE])} of "
        f"o200k's. The other {len(texts) - 2} languages together have {rest['gpt2']:.0%}, "
        f"{rest['cl100k']:.0%} and {rest['o200k']:.0%}.",
        "These are the tokenizers' mixes, not the models', from their first 1,000 merges. The "
        f"candidates are {len(texts)} texts of {sizes[0]:.1f} to {sizes[-1]:.1f} MB, and Python "
        f"stands in for all code. They leave much slack ({slacks}), so read each as its nearest "
        "kind of text. A range covers four disjoint parts of the texts, not their choice.",
        markdown(
            ("Candidate", *found),
            [(source, *(share(own[source]) for own in found.values())) for source in order],
        ),
        *trust(texts),
    ]
    return Findings(parts, figure, "The inferred shares")
