"""Time bpetools and other tools on text files. The tools take turns, each in a new process."""

import argparse
import hashlib
import itertools
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from experiments.benchmark.process import Measurement, run_bpetools, run_python
from experiments.benchmark.work import VOCAB_SIZE, VOCABULARIES


class Case(NamedTuple):
    # A key of `work.TASKS`, or one of these, which time a whole command: "process" (training),
    # "small" (training on 1 MB), "decode" and "shards".
    kind: str
    variant: str  # the pre-tokenizer, the vocabulary, the stored form, or a key of `_VARIANT_FLAGS`
    peers: tuple[str, ...]  # other tools, or other settings of bpetools, to compare with

    @property
    def needs_vocabularies(self) -> bool:
        return self.kind.startswith(("encode", "decode", "load", "shards"))


CASES = {
    "train-gpt2": Case("train", "gpt2", ("gigabpe",)),
    "train-process": Case("process", "gpt2", ("gigabpe",)),
    "train-process-1mb": Case("small", "gpt2", ("gigabpe",)),
    "train-nfc": Case("process", "nfc", ("unnormalized",)),
    "train-superbpe": Case("process", "superbpe", ("bpe",)),
    "train-cl100k": Case("train", "cl100k", ("rustbpe", "tokenizers")),
    "count-custom": Case("count", "custom", ("named",)),
    "count-jsonl": Case("count_stored", "jsonl", ("plain", "one-thread")),
    "count-gz": Case("count_stored", "gz", ("plain", "one-thread")),
    "count-zst": Case("count_stored", "zst", ("plain", "one-thread")),
    "shards-gz": Case("shards", "gz", ("gigatoken", "tenfold")),
    "shards-zst": Case("shards", "zst", ("gigatoken",)),
    "encode-gpt2": Case("encode", "gpt2", ("gigatoken",)),
    "encode-cl100k": Case("encode", "cl100k", ("tiktoken",)),
    "encode-o200k": Case("encode", "o200k", ("tiktoken",)),
    "decode-process": Case("decode", "gpt2", ("encoding",)),
    "sweep": Case("sweep", "gpt2", ("tokenizers",)),
    "sentences": Case("encode_sentences", "cl100k", ("tiktoken",)),
    "load-gpt2": Case("load", "gpt2", ("tokenizers",)),
    "load-o200k": Case("load", "o200k", ("tiktoken",)),
}

_GIGABPE_SCRIPT = (
    "import sys, gigabpe; gigabpe.train_tokenizer([sys.argv[1]], vocab_size={size}, "
    "output=sys.argv[2], pretokenizer='bytelevel', threads={threads})"
)
_GIGATOKEN_SCRIPT = """
import sys, pathlib, awkward, gigatoken, numpy
model, folder, out = sys.argv[1:]
files = sorted(map(str, pathlib.Path(folder).iterdir()))
ids = gigatoken.Tokenizer(model).encode_files(gigatoken.JsonlFileSource(files))
awkward.to_numpy(awkward.flatten(ids)).astype(numpy.uint16).tofile(out)
"""
_VARIANT_FLAGS = {"nfc": ["--normalizer", "nfc"], "superbpe": ["--algorithm", "superbpe"]}
_HEADER = f"{'case':18} {'file':12} {'tool':11}  seconds   ratio  cores  peak MB  output"
_ROW_FORMAT = (
    "{case:18} {file:12} {tool:11} {seconds:8.3f} {ratio:7.2f} {cores:6.2f} {peak_mb:8.0f}  "
    "{verdict}"
)
_VERDICTS = {None: "", True: "agrees", False: "DIFFERS"}

Row = dict[str, Any]


class Trial(NamedTuple):
    """One run of one tool."""

    seconds: float
    peak_mb: float
    cores: float
    digest: str | None = None  # of the output, if it is to be compared with other tools' outputs


def measure_decode_command(tool: str, file: Path, args: argparse.Namespace) -> Measurement:
    """Measure `bpetools decode`. Its peer is the `bpetools encode` that writes its input."""
    model = args.tokenizers / VOCABULARIES["gpt2"]
    with tempfile.TemporaryDirectory() as folder:
        ids = Path(folder, "ids.npy")
        encoding = run_bpetools("encode", model, file, "--out", ids, threads=args.threads)
        if tool != "bpetools":
            return encoding
        decoded = Path(folder, "decoded.txt")
        return run_python(
            "-m", "bpetools", "decode", model, ids, "--out", decoded, threads=args.threads
        )


def measure_shards_command(case: Case, tool: str, file: Path, args: argparse.Namespace) -> Trial:
    """Encode stored text to a file of uint16. The peer "tenfold" is ten times as much of it."""
    copies = 10 if tool == "tenfold" else 1
    setting = file, case.variant, args.scratch, copies
    stored = run_python("-m", "experiments.benchmark.records", *setting, threads=1).output.strip()
    model = args.tokenizers / VOCABULARIES["gpt2"]
    with tempfile.TemporaryDirectory() as folder:
        ids = Path(folder, "ids.bin")
        if tool == "gigatoken":
            process = run_python("-c", _GIGATOKEN_SCRIPT, model, stored, ids, threads=args.threads)
        else:
            flags = "--out", ids, "--dtype", "uint16"
            process = run_bpetools("encode", model, stored, *flags, threads=args.threads)
        with open(ids, "rb") as output:
            digest = hashlib.file_digest(output, "sha256").hexdigest() if copies == 1 else None
    return Trial(process.seconds, process.peak_mb, process.cores, digest)


def measure_train_command(case: Case, tool: str, file: Path, threads: int) -> Measurement:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        vocab_size = VOCAB_SIZE
        if case.kind == "small":
            with open(file, "rb") as stream:
                first_lines = stream.readlines(1_000_000)
            file = Path(folder, "small.txt")
            file.write_bytes(b"".join(first_lines))
            vocab_size = VOCAB_SIZE // 8
        if tool == "gigabpe":
            script = _GIGABPE_SCRIPT.format(size=vocab_size, threads=threads)
            return run_python("-c", script, file, model, threads=threads)
        flags = ["--vocab-size", vocab_size, "--out", model, "--pretokenizer", "gpt2"]
        if tool == "bpetools":  # the peer is the same command without these flags
            flags += _VARIANT_FLAGS.get(case.variant, [])
        return run_bpetools("train", file, *flags, threads=threads)


def run_trial(case: Case, tool: str, file: Path, args: argparse.Namespace, check: bool) -> Trial:
    """Run a tool once. With `check`, also get a digest of its output, if the case has one."""
    if case.kind == "shards":
        return measure_shards_command(case, tool, file, args)
    if case.kind == "decode":
        process = measure_decode_command(tool, file, args)
        return Trial(process.seconds, process.peak_mb, process.cores)
    if case.kind in ("process", "small"):
        process = measure_train_command(case, tool, file, args.threads)
        return Trial(process.seconds, process.peak_mb, process.cores)
    # The process times the work itself, which leaves out start-up and imports.
    setting = file, args.threads, args.tokenizers, case.variant, args.scratch
    command = "-m", "experiments.benchmark.work", case.kind, tool, *setting
    process = run_python(*command, "check" if check else "-", threads=args.threads)
    report = json.loads(process.output.splitlines()[-1])
    return Trial(report["seconds"], process.peak_mb, report["cores"], report["digest"])


def compare_tools(case_name: str, file: Path, args: argparse.Namespace) -> Iterator[Row]:
    """Yield a row of results for each tool.

    Outputs are checked in the first round. That takes extra memory, so the peak memory comes from
    the later rounds, if there are any.
    """
    case = CASES[case_name]
    tools = ["bpetools", *(peer for peer in case.peers if peer not in args.without)]
    trials: dict[str, list[Trial]] = {tool: [] for tool in tools}
    for repeat in range(args.repeats):
        for tool in tools:
            trials[tool].append(run_trial(case, tool, file, args, check=repeat == 0))

    our_median = statistics.median(trial.seconds for trial in trials["bpetools"])
    our_digest = trials["bpetools"][0].digest
    for tool in tools:
        first_trial, *later_trials = trials[tool]
        all_seconds = [trial.seconds for trial in trials[tool]]
        median = statistics.median(all_seconds)
        is_compared = tool != "bpetools" and first_trial.digest is not None
        yield {
            "case": case_name,
            "file": file.name,
            "tool": tool,
            "threads": args.threads,
            "seconds": median,
            "all_seconds": all_seconds,
            "ratio": median / our_median,
            "cores": statistics.median(trial.cores for trial in trials[tool]),
            "peak_mb": max(trial.peak_mb for trial in later_trials or [first_trial]),
            "agrees": first_trial.digest == our_digest if is_compared else None,
        }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m experiments.benchmark", description=__doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="uncompressed UTF-8 text")
    add(
        "--tokenizers",
        type=Path,
        metavar="DIR",
        help="a folder with gpt2/tokenizer.json, cl100k_base.tiktoken and o200k_base.tiktoken. "
        "Without it, encoding, decoding and loading are not timed",
    )
    add(
        "--cases",
        nargs="+",
        choices=CASES,
        metavar="CASE",
        help=f"run only these cases: {', '.join(CASES)}",
    )
    add("--without", nargs="+", default=[], metavar="PEER", help="leave out these tools")
    add("--threads", type=int, default=2, help="threads for each tool (default: 2)")
    add("--repeats", type=int, default=3, help="runs of each tool (default: 3)")
    add(
        "--out",
        type=Path,
        default=Path("runs/benchmark.parquet"),
        metavar="FILE",
        help="where to save the results (default: %(default)s)",
    )
    args = parser.parse_args()
    if not args.cases:
        args.cases = [
            name for name, case in CASES.items() if args.tokenizers or not case.needs_vocabularies
        ]
    if not args.tokenizers and any(CASES[name].needs_vocabularies for name in args.cases):
        parser.error("encoding and loading need --tokenizers")
    return args


def main() -> None:
    args = parse_arguments()
    warm_up = "from experiments.benchmark.work import compile_kernels; compile_kernels()"
    run_python("-c", warm_up, threads=1)
    print(_HEADER)
    rows = []
    with tempfile.TemporaryDirectory() as args.scratch:
        for case_name, file in itertools.product(args.cases, args.files):
            for row in compare_tools(case_name, file, args):
                print(_ROW_FORMAT.format(**row, verdict=_VERDICTS[row["agrees"]]), flush=True)
                rows.append(row)
    save(rows, args.out)
    if any(row["agrees"] is False for row in rows):
        sys.exit("some outputs differ")


def save(rows: list[Row], path: Path) -> None:
    # Imported late, because a child process's peak memory starts from that of its parent.
    import pyarrow as pa
    import pyarrow.parquet as pq

    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


if __name__ == "__main__":
    main()
