"""Run the experiments, and write each one's figure and page of findings."""

import argparse
import importlib
import sys
from pathlib import Path

import bpetools
from experiments.common import Findings

QUESTIONS = ("doubling", "premiums", "remedies", "digits", "domains")

_WORD_LISTS = (
    "`python -m experiments {name}` writes this page from [study.toml](study.toml). "
    "[crosscheck.md](crosscheck.md) has the same analysis on running text."
)
_RUNNING_TEXT = (
    "`python -m experiments {name} --running-text DIR` writes this page: [study.toml](study.toml) "
    "with its sources replaced by the [running text](../README.md#the-cross-check), in NFC."
)


def regenerate(name: str, running_text: Path | None, runs: Path) -> None:
    folder, script = (
        Path(__file__).parent / name,
        importlib.import_module(f"experiments.{name}.analysis"),
    )
    overrides, page = {}, "findings"
    if running_text:
        sources = {
            source: str(running_text / "train" / inner)
            for source, inner in script.RUNNING_TEXT.items()
        }
        overrides, page = {"sources": sources, "sweep.normalizer": "nfc"}, "crosscheck"
    results = bpetools.run(
        folder / "study.toml", runs / f"{name}-{page}", overrides=overrides, report=False
    )
    found: Findings = script.analyse(results, running_text)
    found.figure.savefig(folder / f"{page}.png", dpi=110, metadata={"Software": None})
    origin = (_RUNNING_TEXT if running_text else _WORD_LISTS).format(name=name)
    guards = [f"- {message}." for message in results.warnings]
    parts = [f"# {script.QUESTION}", *found.parts, f"![{found.caption}]({page}.png)"]
    parts += ["## Guards", "\n".join(guards)] if guards else []
    (folder / f"{page}.md").write_text("\n\n".join([*parts, origin]) + "\n", "utf-8")
    print(f"Wrote {folder / page}.md")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(QUESTIONS)} (default: all)"
    )
    parser.add_argument("--running-text", type=Path, metavar="DIR", help="write the cross-checks")
    parser.add_argument("--runs", type=Path, default=Path("runs/experiments"), metavar="DIR")
    args = parser.parse_args()
    if unknown := set(args.names) - set(QUESTIONS):
        parser.error(f"no experiment is called {min(unknown)}")
    try:
        for name in args.names or QUESTIONS:
            regenerate(name, args.running_text and args.running_text.absolute(), args.runs)
    except bpetools.BpeToolsError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
