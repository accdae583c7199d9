"""Time whole studies: the cost of the checks and the report, and a large sweep."""

import argparse
import json
import shutil
import statistics
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from experiments.benchmark.process import checkout_environment, run_bpetools

SMALL_STUDY_LANGUAGES = ("eng", "arb", "deu", "hin", "rus", "tam", "tur", "zho")
SMALL_STUDY_SIZES = [8000, 16_000, 32_000]
LARGE_STUDY_SIZES = [2000, 4000, 8000, 16_000, 32_000, 64_000]
MIXES = """
[mixes]
natural = {}
tempered = { temperature = 3 }
uniform = { shares = { "*" = 1 } }
mostly_english = { shares = { eng_Latn = 0.9, "*" = 0.1 } }
"""


class Variant(NamedTuple):
    """One way to run a study."""

    config: str  # as TOML
    flags: tuple[str, ...] = ()
    checkout: Path | None = None  # of another version of bpetools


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


def time_study(variant: Variant, folder: Path, threads: int) -> float:
    """The seconds that a study takes with nothing cached but the kernels."""
    for subfolder in ("work", "out"):
        shutil.rmtree(folder / subfolder, ignore_errors=True)
    config = folder / "study.toml"
    config.write_text(variant.config)
    flags = "--out", folder / "out", "--work", folder / "work", *variant.flags
    environment = checkout_environment(variant.checkout)
    return run_bpetools("run", config, *flags, threads=threads, **environment).seconds


def compare_variants(title: str, variants: Mapping[str, Variant], args: argparse.Namespace) -> None:
    """Print each variant's median time, and its ratio to that of the last variant.

    The variants take turns. The first round does not count, because it may compile kernels.
    """
    seconds: dict[str, list[float]] = {name: [] for name in variants}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(1 + args.repeats):
            for name, variant in variants.items():
                seconds[name].append(time_study(variant, Path(folder), args.threads))
    medians = [statistics.median(times[1:]) for times in seconds.values()]
    for name, median in zip(variants, medians, strict=True):
        print(f"{title:36} {name:24} {median:7.1f} s {median / medians[-1]:6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.studies", description=__doc__
    )
    add = parser.add_argument
    add("train", type=Path, help="a folder with a folder for each language, named like eng_Latn")
    add("parallel", type=Path, help="a folder with a file for each language")
    add("--earlier", type=Path, metavar="DIR", help="a checkout of another version to compare with")
    add("--threads", type=int, default=2, help="threads for each study (default: 2)")
    add("--repeats", type=int, default=3, help="timed runs of each study (default: 3)")
    args = parser.parse_args()
    all_sources = sorted(args.train.absolute().glob("???_[A-Z]???"))
    evaluate = {"parallel": str(args.parallel.absolute()), "reference": "eng_Latn"}

    sources = [source for source in all_sources if source.name[:3] in SMALL_STUDY_LANGUAGES]
    full_config = config_of(sources, SMALL_STUDY_SIZES, evaluate)
    bare_config = config_of(sources, SMALL_STUDY_SIZES, evaluate | {"check_overlap": False})
    variants = {
        "guards and report": Variant(full_config),
        "neither": Variant(bare_config, flags=("--no-report",)),
    }
    title = f"{len(sources)} languages, 4 mixes, {len(SMALL_STUDY_SIZES)} sizes"
    compare_variants(title, variants, args)

    codes = [source.name for source in sources]
    eight = {"languages": codes, **evaluate}
    variants = {
        "with robustness": Variant(
            config_of(sources, SMALL_STUDY_SIZES, eight | {"robustness": True})
        ),
        "without": Variant(config_of(sources, SMALL_STUDY_SIZES, eight)),
    }
    compare_variants("the same, scored on those languages", variants, args)

    large_config = config_of(all_sources, LARGE_STUDY_SIZES, evaluate)
    variants = {"this version": Variant(large_config)}
    if args.earlier:
        variants["the earlier one"] = Variant(large_config, checkout=args.earlier)
    title = f"{len(all_sources)} languages, 4 mixes, {len(LARGE_STUDY_SIZES)} sizes"
    compare_variants(title, variants, args)


if __name__ == "__main__":
    main()
