"""The command line: the only code that prints.

A command is a module with `add_arguments` and `run`, whose docstring is its help. Modules import
nothing heavy until `run` is called.
"""

import argparse
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence

from bpetools import progress
from bpetools.cli.terminal import Bars, say
from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.version import __version__

COMMANDS = (
    "run", "init", "compare", "report", "advise", "search", "train", "count", "encode", "decode",
    "convert", "inspect", "trace", "data",
)  # fmt: skip

USER_ERROR, INTERRUPTED = 2, 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bpetools",
        description="Byte-pair encoding for research. Start with: bpetools run starter",
    )
    parser.add_argument("--version", action="version", version=f"bpetools {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        about = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(command=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = _parser().parse_args(argv)
    if argv is None:  # the process is ours, and what it makes is seldom in a cycle
        gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), Bars() as bars, progress.watching(bars):
            _print_warnings()
            args.command(args)
            sys.stdout.flush()
    except BpeToolsError as error:
        say(f"error: {error}" if "\n" not in str(error) else f"errors:\n{error}")
        return USER_ERROR
    except MemoryError:
        say("error: out of memory; use less text, or see --memory-limit and --min-count")
        return USER_ERROR
    except BrokenPipeError:
        _discard_output()
    except OSError as error:
        say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        _discard_output()
        return USER_ERROR
    except KeyboardInterrupt:
        say("interrupted")
        if argv is None:
            os._exit(INTERRUPTED)  # other threads may be deep in work that nobody wants any more
        return INTERRUPTED
    return 0


def _print_warnings() -> None:
    """Print each of our warnings once, as a plain line."""
    shown, usual = set(), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: object) -> None:
        if not issubclass(category, BpeToolsWarning):
            usual(message, category, *place)  # type: ignore[arg-type]
        elif str(message) not in shown:
            shown.add(str(message))
            say(f"warning: {message}")

    warnings.simplefilter("always", BpeToolsWarning)
    warnings.showwarning = show  # type: ignore[assignment]


def _discard_output() -> None:
    """Python flushes standard output once more as it exits, which would fail again."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
