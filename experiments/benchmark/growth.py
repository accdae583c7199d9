"""How time and memory grow with the text, the vocabulary and the number of distinct words."""

import argparse
import random
import resource
import shutil
import tempfile
from pathlib import Path

from experiments.benchmark.process import Finished, importing_from, run_python

_LONG_WORD = """
import sys, time, bpetools
from experiments.benchmark.work import warm_bpetools
warm_bpetools()
word, began = open(sys.argv[1]).read(), time.perf_counter()
bpetools.train(bpetools.Corpus.from_texts([word]), 32768).encode(word)
print(time.perf_counter() - began)
"""

# Words are numbers from a Pareto distribution written in letters, so new ones never stop coming.
_GROWING_TEXT = """
import sys, numpy as np
draw, left = np.random.default_rng(0), int(sys.argv[2])
with open(sys.argv[1], "wb") as file:
    while left > 0:
        ranks = np.minimum(draw.random(1 << 20) ** -5.5, 2.0**50).astype(np.int64)[:, None]
        places = ranks // 26 ** np.arange(12)
        letters = np.where(places > 0, places % 26 + ord("a"), 0).astype(np.uint8)
        letters[:, -1] = ord(" ")
        letters[::16, -1] = ord("\\n")
        left -= file.write(letters[letters > 0].tobytes()[:left])
"""


def show(what: str, done: Finished) -> None:
    said = done.output.strip().partition(": ")[2]
    print(f"{what:44} {done.seconds:7.1f} s {done.peak_mb:6.0f} MB  {said}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.growth", description=__doc__
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="uncompressed UTF-8 text")
    parser.add_argument("--gigabytes", type=float, default=5, help="of generated text to count")
    parser.add_argument("--cap", type=float, default=2, help="on memory while counting it, in GB")
    parser.add_argument("--earlier", type=Path, metavar="DIR", help="another version's checkout")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, threads = Path(name), args.threads

        def bpetools(*arguments: object, **environment: str) -> Finished:
            return run_python(
                "-m", "bpetools", *arguments, "--threads", threads, threads=threads, **environment
            )

        for label in ("starter, compiling", "starter, compiled"):
            shutil.rmtree(folder / "bpetools/work", ignore_errors=True)
            show(
                label,
                bpetools(
                    "run", "starter", "--out", folder / "starter", XDG_CACHE_HOME=name
                )._replace(output=""),
            )
        text, model = folder / "text.txt", folder / "model.json"
        with open(text, "wb") as tenfold:
            for _ in range(10):
                with open(args.file, "rb") as once:
                    shutil.copyfileobj(once, tenfold)
        for label, file, size in (
            ("the file", args.file, 32_768),
            ("ten times the file", text, 32_768),
            ("the file", args.file, 262_144),
        ):
            show(
                f"train on {label} to {size:,}",
                bpetools("train", file, "--vocab-size", size, "--out", model, XDG_CACHE_HOME=name),
            )
        text.write_text("".join(random.Random(0).choices("ACGT", k=1_000_000)))
        done = run_python("-c", _LONG_WORD, text, threads=threads)
        show(
            "train on a word of 1 MB, and encode it", Finished("", float(done.output), done.peak_mb)
        )
        run_python("-c", _GROWING_TEXT, text, int(args.gigabytes * 1e9), threads=1)
        cap = int(args.cap * 1e9)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))  # which the next process inherits
        for checkout in [None, *([args.earlier] if args.earlier else [])]:
            settings = {"XDG_CACHE_HOME": name, **importing_from(checkout)}
            flags = "--out", folder / "counts.parquet", "--force", "--memory-limit", cap
            bpetools("count", args.file, *flags, **settings)  # which compiles its kernels
            what = f"count {args.gigabytes:g} GB under a cap of {args.cap:g} GB"
            show(what + ", earlier" * bool(checkout), bpetools("count", text, *flags, **settings))


if __name__ == "__main__":
    main()
