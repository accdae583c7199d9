"""How time and memory grow with the text, the vocabulary and the number of distinct words."""

import argparse
import random
import resource
import shutil
import tempfile
from pathlib import Path

from experiments.benchmark.process import (
    Measurement,
    checkout_environment,
    run_bpetools,
    run_python,
)

_LONG_WORD_SCRIPT = """
import sys, time, bpetools
from experiments.benchmark.work import compile_kernels
compile_kernels()
word = open(sys.argv[1]).read()
start = time.perf_counter()
bpetools.train(bpetools.Corpus.from_texts([word]), 32768).encode(word)
print(time.perf_counter() - start)
"""

# Each word is a number from a Pareto distribution, written in base 26 with letters. So new words
# keep appearing, however long the text is. A line has 16 words.
_GENERATE_TEXT_SCRIPT = """
import sys, numpy as np
rng = np.random.default_rng(0)
bytes_left = int(sys.argv[2])
with open(sys.argv[1], "wb") as file:
    while bytes_left > 0:
        ranks = np.minimum(rng.random(1 << 20) ** -5.5, 2.0**50).astype(np.int64)[:, None]
        places = ranks // 26 ** np.arange(12)
        letters = np.where(places > 0, places % 26 + ord("a"), 0).astype(np.uint8)
        letters[:, -1] = ord(" ")
        letters[::16, -1] = ord("\\n")
        bytes_left -= file.write(letters[letters > 0].tobytes()[:bytes_left])
"""


def print_row(label: str, measurement: Measurement) -> None:
    # A command prints "Wrote FILE: details". Only the details are of interest.
    details = measurement.output.strip().partition(": ")[2]
    figures = f"{measurement.seconds:7.1f} s {measurement.peak_mb:6.0f} MB"
    print(f"{label:44} {figures}  {details}", flush=True)


def measure_starter_study(folder: Path, threads: int) -> None:
    """`folder` is also the cache. It starts empty, so the first run compiles the kernels."""
    for label in ("starter, compiling", "starter, compiled"):
        shutil.rmtree(folder / "bpetools/work", ignore_errors=True)
        command = "run", "starter", "--out", folder / "starter"
        measurement = run_bpetools(*command, threads=threads, XDG_CACHE_HOME=str(folder))
        print_row(label, measurement._replace(output=""))


def measure_training(file: Path, folder: Path, threads: int) -> None:
    repeated = folder / "text.txt"
    with open(repeated, "wb") as target:
        for _ in range(10):
            with open(file, "rb") as source:
                shutil.copyfileobj(source, target)
    for label, text, vocab_size in (
        ("the file", file, 32_768),
        ("ten times the file", repeated, 32_768),
        ("the file", file, 262_144),
    ):
        command = "train", text, "--vocab-size", vocab_size, "--out", folder / "model.json"
        measurement = run_bpetools(*command, threads=threads, XDG_CACHE_HOME=str(folder))
        print_row(f"train on {label} to {vocab_size:,}", measurement)


def measure_long_word(folder: Path, threads: int) -> None:
    text = folder / "text.txt"
    text.write_text("".join(random.Random(0).choices("ACGT", k=1_000_000)))
    process = run_python("-c", _LONG_WORD_SCRIPT, text, threads=threads)
    seconds = float(process.output)  # as the script timed it, without start-up
    print_row("train on a word of 1 MB, and encode it", process._replace(seconds=seconds))


def measure_capped_counting(folder: Path, args: argparse.Namespace) -> None:
    """This must run last, because the memory cap stays on this process and its children."""
    text = folder / "text.txt"
    run_python("-c", _GENERATE_TEXT_SCRIPT, text, int(args.gigabytes * 1e9), threads=1)
    cap = int(args.cap * 1e9)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    label = f"count {args.gigabytes:g} GB under a cap of {args.cap:g} GB"
    checkouts = {label: None}
    if args.earlier:
        checkouts[f"{label}, earlier"] = args.earlier
    flags = "--out", folder / "counts.parquet", "--force", "--memory-limit", cap
    for label, checkout in checkouts.items():
        environment = {"XDG_CACHE_HOME": str(folder), **checkout_environment(checkout)}
        # An untimed run compiles this version's kernels.
        run_bpetools("count", args.file, *flags, threads=args.threads, **environment)
        print_row(label, run_bpetools("count", text, *flags, threads=args.threads, **environment))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.growth", description=__doc__
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="uncompressed UTF-8 text")
    add("--gigabytes", type=float, default=5, help="how much generated text to count (default: 5)")
    add("--cap", type=float, default=2, help="the memory cap for that count, in GB (default: 2)")
    add("--earlier", type=Path, metavar="DIR", help="a checkout of another version to compare with")
    add("--threads", type=int, default=2, help="threads for each command (default: 2)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder_name:
        folder = Path(folder_name)
        measure_starter_study(folder, args.threads)
        measure_training(args.file, folder, args.threads)
        measure_long_word(folder, args.threads)
        measure_capped_counting(folder, args)


if __name__ == "__main__":
    main()
