"""Running one measurement in a separate process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Measurement(NamedTuple):
    output: str  # what the process printed
    seconds: float  # wall-clock time, including start-up
    peak_mb: float  # peak resident memory
    cores: float  # how many were busy, on average


def checkout_environment(checkout: Path | None) -> dict[str, str]:
    """Environment variables that make Python import bpetools from another checkout, if given."""
    if checkout is None:
        return {}
    return {"PYTHONPATH": str(checkout.absolute()), "PYTHONSAFEPATH": "1"}


def run_python(*arguments: object, threads: int, **variables: str) -> Measurement:
    """Run Python with these arguments and environment variables, and exit if it fails."""
    # Rust tools take their number of threads from the environment.
    defaults = {"RAYON_NUM_THREADS": str(threads), "TIKTOKEN_CACHE_DIR": ""}
    environment = os.environ | defaults | variables
    # An installed package has its bytecode cached. Without it, a checkout is compiled in every run.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if process.returncode:
        sys.exit(f"failed with status {process.returncode}: {' '.join(command)}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024  # the unit of `ru_maxrss`
    cores = (usage.ru_utime + usage.ru_stime) / seconds
    return Measurement(output, seconds, usage.ru_maxrss * bytes_per_unit / 1e6, cores)


def run_bpetools(*arguments: object, threads: int, **variables: str) -> Measurement:
    """Run a command of bpetools that takes `--threads`."""
    command = "-m", "bpetools", *arguments, "--threads", threads
    return run_python(*command, threads=threads, **variables)
