"""Running one measurement in a process of its own."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_mb: float


def importing_from(checkout: Path | None) -> dict[str, str]:
    """The environment in which Python takes bpetools from another checkout, if one is given."""
    return {"PYTHONPATH": str(checkout.absolute()), "PYTHONSAFEPATH": "1"} if checkout else {}


def run_python(*arguments: object, threads: int, **environment: str) -> Finished:
    """Run Python with these arguments. Rust peers take their thread count from the environment."""
    settings = (
        os.environ | {"RAYON_NUM_THREADS": str(threads), "TIKTOKEN_CACHE_DIR": ""} | environment
    )
    command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - began
    if process.returncode:
        sys.exit(f"failed with status {process.returncode}: {' '.join(command)}")
    return Finished(
        output, seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )
