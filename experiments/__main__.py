"""Run the experiments, and write each one's figure and page of findings."""

import argparse
import importlib
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

import bpetools
from experiments.common import Findings, rows

QUESTIONS = (
    "doubling", "premiums", "remedies", "digits", "domains", "budget", "mixture", "adapting",
    "algorithms", "optimality",
)  # fmt: skip
NEED_TOKENIZERS = ("mixture", "adapting")
NEED_MORPHOLOGY = ("algorithms",)

_QUOTED_LINES = re.compile(r', such as ".*"(?=\. Unless)')  # the pages hold nobody else's text
_WORD_LISTS = (
    "`python -m experiments {name}{flags}` writes this page from [study.toml](study.toml). "
    "[crosscheck.md](crosscheck.md) has the same analysis on running text."
)
_RUNNING_TEXT = (
    "`python -m experiments {name}{flags} --running-text DIR` writes this page: "
    "[study.toml](study.toml) with its {inputs} replaced by the "
    "[running text](../README.md#the-cross-check){normal_form}."
)


def regenerate(
    name: str,
    running_text: Path | None,
    tokenizers: Path | None,
    morphology: Path | None,
    runs: Path,
) -> None:
    """Run one experiment's study and analysis, and write its page and figure."""
    folder = Path(__file__).parent / name
    config = folder / "study.toml"
    script = importlib.import_module(f"experiments.{name}.analysis")
    page = "crosscheck" if running_text else "findings"

    overrides: dict[str, Any] = {}
    flags = ""
    if tokenizers and name in NEED_TOKENIZERS:
        overrides |= _tokenizer_overrides(config, tokenizers)
        flags += " --tokenizers DIR"
    if name in NEED_MORPHOLOGY:
        overrides["evaluate.morphology"] = morphology
        flags += " --morphology DIR"
    if running_text and script.RUNNING_TEXT:
        overrides["sources"] = {
            source: str(running_text / "train" / subfolder)
            for source, subfolder in script.RUNNING_TEXT.items()
        }
        sweep = {"normalizer": "nfc", **getattr(script, "RUNNING_SWEEP", {})}
        overrides |= {f"sweep.{key}": value for key, value in sweep.items()}
        for key, path in getattr(script, "RUNNING_EVALUATION", {}).items():
            overrides[f"evaluate.{key}"] = {Path(path).name.partition(".")[0]: running_text / path}
    results = bpetools.run(config, runs / f"{name}-{page}", overrides=overrides, report=False)

    findings: Findings = script.analyse(results, running_text)
    findings.figure.savefig(folder / f"{page}.png", dpi=110, metadata={"Software": None})
    parts = [f"# {script.QUESTION}", *findings.parts, f"![{findings.caption}]({page}.png)"]
    covered_kinds = getattr(script, "WARNINGS_COVERED", ())  # by the script's own text
    warnings = [row for row in rows(results, "warnings") if row["kind"] not in covered_kinds]
    if warnings:
        messages = [_QUOTED_LINES.sub("", row["message"]) for row in warnings]
        parts += ["## Guards", "\n".join(f"- {message}." for message in messages)]
    footer = _RUNNING_TEXT if running_text else _WORD_LISTS
    parts.append(
        footer.format(
            name=name,
            flags=flags,
            inputs="sources" if script.RUNNING_TEXT else "candidates",
            normal_form=", in NFC" if overrides.get("sweep.normalizer") else "",
        )
    )
    (folder / f"{page}.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    print(f"Wrote {folder / page}.md")


def _tokenizer_overrides(config: Path, tokenizers: Path) -> dict[str, Path]:
    """Point the config's baselines and base to the files of the same names in `tokenizers`."""
    written = tomllib.loads(config.read_text("utf-8"))
    baselines = written["evaluate"].get("baselines", {})
    paths = {f"evaluate.baselines.{name}": path for name, path in baselines.items()}
    paths["sweep.base"] = written.get("sweep", {}).get("base")
    return {key: tokenizers / Path(path).name for key, path in paths.items() if path}


def _absolute_path(path: str) -> Path:
    return Path(path).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(QUESTIONS)} (default: all)"
    )
    for flag, help_text in {
        "--running-text": "write the cross-checks",
        "--tokenizers": f"published tokenizers; without it, skip {' and '.join(NEED_TOKENIZERS)}",
        "--morphology": f"MorphScore's tables; without it, skip {' and '.join(NEED_MORPHOLOGY)}",
    }.items():
        parser.add_argument(flag, type=_absolute_path, metavar="DIR", help=help_text)
    parser.add_argument("--runs", type=Path, default=Path("runs/experiments"), metavar="DIR")
    args = parser.parse_args()
    if unknown := set(args.names) - set(QUESTIONS):
        parser.error(f"no experiment is called {min(unknown)}")
    try:
        for name in args.names or QUESTIONS:
            if name in NEED_TOKENIZERS and not args.tokenizers:
                print(f"Skipped {name}: it needs --tokenizers DIR")
            elif name in NEED_MORPHOLOGY and not args.morphology:
                print(f"Skipped {name}: it needs --morphology DIR")
            else:
                regenerate(name, args.running_text, args.tokenizers, args.morphology, args.runs)
    except bpetools.BpeToolsError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
