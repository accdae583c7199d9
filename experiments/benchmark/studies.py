"""Whole studies as processes: the cost of guards and a report, and a large grid."""

import argparse
import json
import shutil
import statistics
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from experiments.benchmark.process import importing_from, run_python

EIGHT = ("eng", "arb", "deu", "hin", "rus", "tam", "tur", "zho")
SIZES = [2000, 4000, 8000, 16_000, 32_000, 64_000]
MIXES = """
[mixes]
natural = {}
tempered = { temperature = 3 }
uniform = { shares = { "*" = 1 } }
mostly_english = { shares = { eng_Latn = 0.9, "*" = 0.1 } }
"""


class Way(NamedTuple):
    config: str
    flags: tuple[str, ...] = ()
    checkout: Path | None = None


def config_of(sources: Iterable[Path], sizes: list[int], evaluate: Mapping[str, object]) -> str:
    lines = ["[sources]", *(f"{one.name} = {json.dumps(str(one))}" for one in sources), MIXES]
    lines += ["[sweep]", f"vocab_size = {sizes}", "[evaluate]"]
    return "\n".join([*lines, *(f"{key} = {json.dumps(one)}" for key, one in evaluate.items())])


def seconds(way: Way, folder: Path, threads: int) -> float:
    """With nothing cached but kernels."""
    for made in ("work", "out"):
        shutil.rmtree(folder / made, ignore_errors=True)
    (config := folder / "study.toml").write_text(way.config)
    flags = "--out", folder / "out", "--work", folder / "work", "--threads", threads, *way.flags
    command = "-m", "bpetools", "run", config, *flags
    return run_python(*command, threads=threads, **importing_from(way.checkout)).seconds


def contest(title: str, ways: Mapping[str, Way], args: argparse.Namespace) -> None:
    """The ways take turns. The first round, which may compile kernels, does not count."""
    with tempfile.TemporaryDirectory() as folder:
        rounds = [
            [seconds(way, Path(folder), args.threads) for way in ways.values()]
            for _ in range(1 + args.repeats)
        ]
    medians = list(map(statistics.median, zip(*rounds[1:], strict=True)))
    for name, median in zip(ways, medians, strict=True):
        print(f"{title:36} {name:24} {median:7.1f} s {median / medians[-1]:6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.studies", description=__doc__
    )
    parser.add_argument("train", type=Path, help="holds a folder of text, as eng_Latn, for each")
    parser.add_argument("parallel", type=Path, help="a folder with a file for each language")
    parser.add_argument("--earlier", type=Path, metavar="DIR", help="another version's checkout")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    languages = sorted(args.train.absolute().glob("???_[A-Z]???"))
    evaluate = {"parallel": str(args.parallel.absolute()), "reference": "eng_Latn"}
    few = [one for one in languages if one.name[:3] in EIGHT]
    bare = Way(config_of(few, SIZES[2:5], evaluate | {"check_overlap": False}), ("--no-report",))
    ways = {"guards and report": Way(config_of(few, SIZES[2:5], evaluate)), "neither": bare}
    contest(f"{len(few)} languages, 4 mixes, 3 sizes", ways, args)
    ways = {"this version": Way(grid := config_of(languages, SIZES, evaluate))}
    ways |= {"the earlier one": Way(grid, checkout=args.earlier)} if args.earlier else {}
    contest(f"{len(languages)} languages, 4 mixes, {len(SIZES)} sizes", ways, args)


if __name__ == "__main__":
    main()
