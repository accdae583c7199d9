"""Time whole studies: the cost of the checks and the report, a large sweep, and `compare`."""

import argparse
import json
import shutil
import statistics
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from experiments.benchmark.process import checkout_environment, run_bpetools

SMALL_STUDY_LANGUAGES = ("eng", "arb", "deu", "hin", "rus", "tam", "tur", "zho")
SMALL_STUDY_SIZES = [8000, 16_000, 32_000]
LARGE_STUDY_SIZES = [2000, 4000, 8000, 16_000, 32_000, 64_000]
COMPARED_BYTES = 1_000_000
COMPARED_LANGUAGES = ("eng_Latn", "deu_Latn", "tur_Latn", "zho_Hans")  # about 1 MB of NTREX
MIXES = """
[mixes]
natural = {}
tempered = { temperature = 3 }
uniform = { shares = { "*" = 1 } }
mostly_english = { shares = { eng_Latn = 0.9, "*" = 0.1 } }
"""


class Variant(NamedTuple):
    """One way to run a study."""

    command: tuple[object, ...]  # the arguments of `bpetools`
    checkout: Path | None = None  # of another version of bpetools


Rows = Iterator[tuple[str, dict[str, Variant]]]  # each row's title, and its variants by name


def config_of(sources: Iterable[Path], sizes: list[int], evaluate: Mapping[str, object]) -> str:
    lines = [
        "[sources]",
        *(f"{source.name} = {json.dumps(str(source))}" for source in sources),
        MIXES,
        "[sweep]",
        f"vocab_size = {sizes}",
        "[evaluate]",
        *(f"{key} = {json.dumps(value)}" for key, value in evaluate.items()),
    ]
    return "\n".join(lines)


def study_command(config: str, folder: Path, *flags: str) -> tuple[object, ...]:
    """Write a config to a new file in the folder, and return the command that runs it."""
    path = Path(tempfile.mkdtemp(dir=folder), "study.toml")
    path.write_text(config)
    return "run", path, *flags


def time_study(variant: Variant, folder: Path, threads: int) -> float:
    """The seconds that a study takes with nothing cached but the kernels."""
    cache_home = folder / "cache"
    for stale in [*cache_home.glob("bpetools/*"), folder / "out"]:
        if stale.name != "kernels":
            shutil.rmtree(stale, ignore_errors=True)
    environment = checkout_environment(variant.checkout) | {"XDG_CACHE_HOME": str(cache_home)}
    command = *variant.command, "--out", folder / "out"
    return run_bpetools(*command, threads=threads, **environment).seconds


def compare_variants(
    title: str, variants: Mapping[str, Variant], folder: Path, args: argparse.Namespace
) -> None:
    """Print each variant's median time, and its ratio to that of the last variant.

    The variants take turns. The first round does not count, because it compiles the kernels.
    """
    seconds: dict[str, list[float]] = {name: [] for name in variants}
    for _ in range(1 + args.repeats):
        for name, variant in variants.items():
            seconds[name].append(time_study(variant, folder, args.threads))
    medians = [statistics.median(times[1:]) for times in seconds.values()]
    for name, median in zip(variants, medians, strict=True):
        print(f"{title:40} {name:20} {median:7.2f} s {median / medians[-1]:6.2f}", flush=True)


def in_each_version(command: tuple[object, ...], args: argparse.Namespace) -> dict[str, Variant]:
    variants = {"this version": Variant(command)}
    if args.earlier:
        variants["the earlier one"] = Variant(command, args.earlier)
    return variants


def all_sources(args: argparse.Namespace) -> list[Path]:
    return sorted(args.train.absolute().glob("???_[A-Z]???"))


def evaluate_section(args: argparse.Namespace) -> dict[str, object]:
    return {"parallel": str(args.parallel.absolute()), "reference": "eng_Latn"}


def small_rows(args: argparse.Namespace, folder: Path) -> Rows:
    """What the guards, the report and the table `robustness` cost."""
    sources = [path for path in all_sources(args) if path.name[:3] in SMALL_STUDY_LANGUAGES]

    def variant(*flags: str, **evaluate: object) -> Variant:
        config = config_of(sources, SMALL_STUDY_SIZES, evaluate_section(args) | evaluate)
        return Variant(study_command(config, folder, *flags))

    title = f"{len(sources)} languages, 4 mixes, {len(SMALL_STUDY_SIZES)} sizes"
    bare = variant("--no-report", check_overlap=False)
    yield title, {"guards and report": variant(), "neither": bare}

    codes = [source.name for source in sources]
    variants = {
        "with robustness": variant(languages=codes, robustness=True),
        "without": variant(languages=codes),
    }
    yield "the same, scored on those languages", variants


def large_rows(args: argparse.Namespace, folder: Path) -> Rows:
    sources = all_sources(args)
    config = config_of(sources, LARGE_STUDY_SIZES, evaluate_section(args))
    title = f"{len(sources)} languages, 4 mixes, {len(LARGE_STUDY_SIZES)} sizes"
    yield title, in_each_version(study_command(config, folder), args)


def compare_rows(args: argparse.Namespace, folder: Path) -> Rows:
    """`compare` of published tokenizers, on the start of a text and on parallel text."""
    if not args.tokenizers:
        return
    command = "compare", *args.tokenizers
    title = f"compare {len(args.tokenizers)} tokenizers"
    if args.text:
        with args.text.open("rb") as file:
            start = file.read(COMPARED_BYTES)
        text = folder / "text.txt"
        text.write_bytes(start.decode(errors="ignore").encode())  # without a cut character
        yield f"{title} on 1 MB", in_each_version((*command, "--texts", text), args)
    parallel = "--parallel", args.parallel, "--languages", *COMPARED_LANGUAGES
    title += f" on {len(COMPARED_LANGUAGES)} languages"
    yield title, in_each_version((*command, *parallel), args)


ROWS = {"small": small_rows, "large": large_rows, "compare": compare_rows}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.studies", description=__doc__
    )
    add = parser.add_argument
    add("train", type=Path, help="a folder with a folder for each language, named like eng_Latn")
    add("parallel", type=Path, help="a folder with a file for each language")
    add("--tokenizers", nargs="+", metavar="MODEL", help="published tokenizers to `compare`")
    add("--text", type=Path, metavar="FILE", help="they are also compared on its first 1 MB")
    add("--only", nargs="+", choices=ROWS, help="the rows to run (default: all)")
    add("--earlier", type=Path, metavar="DIR", help="a checkout of another version to compare with")
    add("--threads", type=int, default=2, help="threads for each study (default: 2)")
    add("--repeats", type=int, default=3, help="timed runs of each study (default: 3)")
    args = parser.parse_args()
    if "compare" in (args.only or ()) and not args.tokenizers:
        parser.error("the rows of `compare` need --tokenizers")
    with tempfile.TemporaryDirectory() as folder:
        for name in args.only or ROWS:
            for title, variants in ROWS[name](args, Path(folder)):
                compare_variants(title, variants, Path(folder), args)


if __name__ == "__main__":
    main()
