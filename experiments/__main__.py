"""Run the experiments, and write each one's figure and page of findings."""

import argparse
import importlib
import sys
import tomllib
from pathlib import Path
from typing import Any

import bpetools
from experiments.common import Findings, rows

QUESTIONS = (
    "doubling", "premiums", "remedies", "digits", "domains", "budget", "mixture", "adapting",
    "algorithms",
)  # fmt: skip
PUBLISHED = ("mixture", "adapting")  # those that need --tokenizers
MORPHOLOGY = ("algorithms",)  # and --morphology

_WORD_LISTS = (
    "`python -m experiments {name}{more}` writes this page from [study.toml](study.toml). "
    "[crosscheck.md](crosscheck.md) has the same analysis on running text."
)
_RUNNING_TEXT = (
    "`python -m experiments {name}{more} --running-text DIR` writes this page: "
    "[study.toml](study.toml) with its {what} replaced by the "
    "[running text](../README.md#the-cross-check){form}."
)


def regenerate(
    name: str,
    running_text: Path | None,
    tokenizers: Path | None,
    morphology: Path | None,
    runs: Path,
) -> None:
    folder, script = (
        Path(__file__).parent / name,
        importlib.import_module(f"experiments.{name}.analysis"),
    )
    overrides: dict[str, Any] = {}
    page, more = "crosscheck" if running_text else "findings", ""
    if tokenizers and name in PUBLISHED:
        written = tomllib.loads((folder / "study.toml").read_text("utf-8"))
        baselines = written["evaluate"].get("baselines", {})
        paths = {f"evaluate.baselines.{key}": path for key, path in baselines.items()}
        paths["sweep.base"] = written.get("sweep", {}).get("base")
        overrides = {key: tokenizers / Path(path).name for key, path in paths.items() if path}
        more = " --tokenizers DIR"
    if name in MORPHOLOGY:
        overrides, more = {"evaluate.morphology": morphology}, " --morphology DIR"
    if running_text and script.RUNNING_TEXT:
        sources = {
            source: str(running_text / "train" / inner)
            for source, inner in script.RUNNING_TEXT.items()
        }
        sweep = {"normalizer": "nfc", **getattr(script, "RUNNING_SWEEP", {})}
        overrides |= {"sources": sources} | {f"sweep.{key}": one for key, one in sweep.items()}
    results = bpetools.run(
        folder / "study.toml", runs / f"{name}-{page}", overrides=overrides, report=False
    )
    found: Findings = script.analyse(results, running_text)
    found.figure.savefig(folder / f"{page}.png", dpi=110, metadata={"Software": None})
    what = "sources" if script.RUNNING_TEXT else "candidates"
    form = ", in NFC" * bool(overrides.get("sweep.normalizer"))
    origin = _RUNNING_TEXT if running_text else _WORD_LISTS
    origin = origin.format(name=name, more=more, what=what, form=form)
    told = getattr(script, "GUARDS_TOLD", ())  # the kinds that its own text covers
    guards = [
        f"- {row['message']}." for row in rows(results, "warnings") if row["kind"] not in told
    ]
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
    about = f"the published tokenizers that {' and '.join(PUBLISHED)} need, or else are skipped"
    parser.add_argument("--tokenizers", type=Path, metavar="DIR", help=about)
    about = f"MorphScore's tables, which {' and '.join(MORPHOLOGY)} needs, or else is skipped"
    parser.add_argument("--morphology", type=Path, metavar="DIR", help=about)
    parser.add_argument("--runs", type=Path, default=Path("runs/experiments"), metavar="DIR")
    args = parser.parse_args()
    if unknown := set(args.names) - set(QUESTIONS):
        parser.error(f"no experiment is called {min(unknown)}")
    try:
        for name in args.names or QUESTIONS:
            needed = "tokenizers" * (name in PUBLISHED) or "morphology" * (name in MORPHOLOGY)
            if needed and not getattr(args, needed):
                print(f"Skipped {name}: it needs --{needed} DIR")
                continue
            text, tokenizers, morphology = (
                one and one.absolute()
                for one in (args.running_text, args.tokenizers, args.morphology)
            )
            regenerate(name, text, tokenizers, morphology, args.runs)
    except bpetools.BpeToolsError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
