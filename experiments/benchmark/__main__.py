"""Time bpetools and its peers on text files: each in its own process, in turn, several times."""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from experiments.benchmark.process import run_python
from experiments.benchmark.work import SIZE, VOCABULARIES


class Case(NamedTuple):
    kind: str  # a function in work.py, or "process", "small" or "decode" for a whole command
    variant: str
    peers: tuple[str, ...]

    @property
    def needs_vocabularies(self) -> bool:
        return self.kind.startswith(("encode", "decode", "load"))


CASES = {
    "train-gpt2": Case("train", "gpt2", ("gigabpe",)),
    "train-process": Case("process", "gpt2", ("gigabpe",)),
    "train-process-1mb": Case("small", "gpt2", ("gigabpe",)),
    "train-nfc": Case("process", "nfc", ("unnormalized",)),
    "train-superbpe": Case("process", "superbpe", ("bpe",)),
    "train-cl100k": Case("train", "cl100k", ("rustbpe", "tokenizers")),
    "count-custom": Case("count", "custom", ("named",)),
    "encode-gpt2": Case("encode", "gpt2", ("gigatoken",)),
    "encode-cl100k": Case("encode", "cl100k", ("tiktoken",)),
    "encode-o200k": Case("encode", "o200k", ("tiktoken",)),
    "decode-process": Case("decode", "gpt2", ("encoding",)),
    "sweep": Case("sweep", "gpt2", ("tokenizers",)),
    "sentences": Case("encode_sentences", "cl100k", ("tiktoken",)),
    "load-gpt2": Case("load", "gpt2", ("tokenizers",)),
    "load-o200k": Case("load", "o200k", ("tiktoken",)),
}

_GIGABPE = (
    "import sys, gigabpe; gigabpe.train_tokenizer([sys.argv[1]], vocab_size={size}, "
    "output=sys.argv[2], pretokenizer='bytelevel', threads={threads})"
)

_FLAGS = {"nfc": ["--normalizer", "nfc"], "superbpe": ["--algorithm", "superbpe"]}

Row = dict[str, Any]


def measure_decode(tool: str, file: Path, args: argparse.Namespace) -> Row:
    """The whole `decode` command, whose peer is the `encode` that wrote its input."""
    model = args.tokenizers / VOCABULARIES["gpt2"]
    with tempfile.TemporaryDirectory() as folder:
        ids, back = Path(folder, "ids.npy"), Path(folder, "back.txt")
        done = run_python(
            "-m",
            "bpetools",
            "encode",
            model,
            file,
            "--out",
            ids,
            "--threads",
            args.threads,
            threads=args.threads,
        )
        if tool == "bpetools":
            done = run_python(
                "-m", "bpetools", "decode", model, ids, "--out", back, threads=args.threads
            )
    return {"peak_mb": done.peak_mb, "seconds": done.seconds, "output": None}


def measure(case: Case, tool: str, file: Path, args: argparse.Namespace, check: bool) -> Row:
    if case.kind == "decode":
        return measure_decode(tool, file, args)
    if case.kind not in ("process", "small"):
        setting = file, args.threads, args.tokenizers, case.variant, "check" if check else "-"
        done = run_python(
            "-m", "experiments.benchmark.work", case.kind, tool, *setting, threads=args.threads
        )
        return {"peak_mb": done.peak_mb, **json.loads(done.output.splitlines()[-1])}
    with tempfile.TemporaryDirectory() as folder:
        out, size = Path(folder, "model.json"), SIZE
        if case.kind == "small":
            with open(file, "rb") as stored:
                file, size = Path(folder, "small.txt"), SIZE // 8
                file.write_bytes(b"".join(stored.readlines(1_000_000)))
        command: list[object] = ["-c", _GIGABPE.format(size=size, threads=args.threads), file, out]
        if tool != "gigabpe":
            command = ["-m", "bpetools", "train", file, "--vocab-size", size, "--out", out]
            command += ["--pretokenizer", "gpt2", "--threads", args.threads]
            command += _FLAGS.get(case.variant, []) if tool == "bpetools" else []
        done = run_python(*command, threads=args.threads)
    return {"peak_mb": done.peak_mb, "seconds": done.seconds, "output": None}


def contest(name: str, file: Path, args: argparse.Namespace) -> Iterator[Row]:
    """A row for each tool. Outputs are checked in the first round, so it gives no peak memory."""
    case = CASES[name]
    tools = ["bpetools", *(peer for peer in case.peers if peer not in args.without)]
    rounds = [
        {tool: measure(case, tool, file, args, not number) for tool in tools}
        for number in range(args.repeats)
    ]
    medians = {tool: statistics.median(one[tool]["seconds"] for one in rounds) for tool in tools}
    for tool in tools:
        output = rounds[0][tool]["output"] if tool != "bpetools" else None
        yield {
            "case": name,
            "file": file.name,
            "tool": tool,
            "threads": args.threads,
            "seconds": medians[tool],
            "all_seconds": [one[tool]["seconds"] for one in rounds],
            "ratio": medians[tool] / medians["bpetools"],
            "peak_mb": max(one[tool]["peak_mb"] for one in rounds[1:] or rounds),
            "agrees": output and output == rounds[0]["bpetools"]["output"],
        }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.benchmark", description=__doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="uncompressed UTF-8 text"
    )
    parser.add_argument(
        "--tokenizers",
        type=Path,
        metavar="DIR",
        help=(
            "holds gpt2/tokenizer.json, cl100k_base.tiktoken and o200k_base.tiktoken; without it, "
            "only training is timed"
        ),
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument(
        "--without", nargs="+", default=[], metavar="PEER", help="leave these peers out"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark.parquet"), metavar="FILE")
    args, rows = parser.parse_args(), []
    names = args.cases or [
        name for name, case in CASES.items() if args.tokenizers or not case.needs_vocabularies
    ]
    if not args.tokenizers and any(CASES[name].needs_vocabularies for name in names):
        parser.error("encoding and loading need --tokenizers")
    run_python(
        "-c", "from experiments.benchmark.work import warm_bpetools; warm_bpetools()", threads=1
    )
    print(f"{'case':18} {'file':12} {'tool':11} {'seconds':>8} {'ratio':>7} {'peak MB':>8}  output")
    for row in (row for name in names for file in args.files for row in contest(name, file, args)):
        verdict = {None: "", True: "agrees", False: "DIFFERS"}[row["agrees"]]
        print(
            "{case:18} {file:12} {tool:11} {seconds:8.3f} {ratio:7.2f} {peak_mb:8.0f}  ".format(
                **row
            )
            + verdict,
            flush=True,
        )
        rows.append(row)
    save(rows, args.out)
    sys.exit("some outputs differ" if any(row["agrees"] is False for row in rows) else 0)


def save(rows: list[Row], path: Path) -> None:
    import pyarrow as pa  # only now, as a child's peak memory starts from its parent's
    import pyarrow.parquet as pq

    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


if __name__ == "__main__":
    main()
