"""The command line: the only code that prints.

A command is a module with `add_arguments` and `run`, whose docstring is its help. Modules import
nothing heavy until one of those is called: the names of `bpetools` itself are lazy.
"""

import argparse
import atexit
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from bpetools import progress
from bpetools.cli.terminal import Bars, harmless, say, warned
from bpetools.command import one_command
from bpetools.errors import BpeToolsError, BpeToolsWarning, SeveralErrors
from bpetools.interrupt import INTERRUPTED, end_on_interrupt
from bpetools.plugins.origins import load_file
from bpetools.version import __version__

COMMANDS = (
    "run", "init", "compare", "report", "diff", "advise", "search", "sample", "train", "extend",
    "prune", "count", "encode", "decode", "convert", "inspect", "infer-mix", "trace", "data",
    "cache",
)  # fmt: skip

USER_ERROR = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(harmless(message))  # it quotes what the user typed


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Plug-ins are loaded first, as they may add flags; only the chosen command is imported."""
    early = _Parser(prog="bpetools", add_help=False, allow_abbrev=False)
    about = "a Python file that registers metrics, algorithms or pre-tokenizers; repeat for more"
    early.add_argument("--plugin", action="append", default=[], metavar="FILE", help=about)
    known, rest = early.parse_known_args(argv)
    for file in known.plugin:
        load_file(file)
    about = "Byte-pair encoding for research. Start with: bpetools run starter"
    parser = _Parser(prog="bpetools", description=about, parents=[early])
    parser.add_argument("--version", action="version", version=f"bpetools {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in [name for name in COMMANDS if name in rest[:1]] or COMMANDS:
        module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
        about = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(
            name, help=about, description=about, allow_abbrev=False, parents=[early]
        )
        if name in rest[:1]:
            module.add_arguments(command)
        command.set_defaults(command=module.run)
    return parser.parse_args(rest)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if argv is None:  # the process is ours, and what it makes is seldom in a cycle
        end_on_interrupt()
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)  # nor need the interpreter look for cycles as it ends
    args = argparse.Namespace()
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        with (
            warnings.catch_warnings(),
            Bars() as bars,
            progress.watching(bars),
            one_command(from_python=False) as command,
        ):
            _print_warnings()
            args = _parse(argv)
            command.force = getattr(args, "force", False)
            args.command(args)
            sys.stdout.flush()
    except BpeToolsError as error:
        several = isinstance(error, SeveralErrors) and error.problems[1:] and error.problems
        say(*(["errors:", *several] if several else [f"error: {error}"]))
        return USER_ERROR
    except MemoryError:
        own = [
            f"--{name}".replace("_", "-") for name in ("memory_limit", "min_count") if name in args
        ]
        say("error: out of memory; use less text" + f", or see {' and '.join(own)}" * bool(own))
        return USER_ERROR
    except BrokenPipeError:
        _discard_output()
    except OSError as error:
        say(f"error: {error.filename or 'output'}: {error.strerror or error}")
        _discard_output()
        return USER_ERROR
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    return 0


def _print_warnings() -> None:
    """Print each of our warnings once, as a plain line."""
    usual = warnings.showwarning
    warned.clear()

    def show(message: Warning | str, category: type[Warning], *place: object) -> None:
        if not issubclass(category, BpeToolsWarning):
            usual(message, category, *place)  # type: ignore[arg-type]
        elif str(message) not in warned:
            warned.add(str(message))
            say(f"warning: {message}")

    warnings.simplefilter("always", BpeToolsWarning)
    warnings.showwarning = show  # type: ignore[assignment]


def _discard_output() -> None:
    """Python flushes standard output once more as it exits, which would fail again."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
