"""The command line. No other part of the package prints.

A command is a module with the functions `add_arguments` and `run`. The first line of its docstring
is its help text. To keep start-up fast, a command imports heavy modules only inside its functions.
`import bpetools` is cheap, because the package loads each of its names on first use.
"""

import argparse
import atexit
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from bpetools import progress
from bpetools.cli.flags import flag_of
from bpetools.cli.terminal import Bars, escape_controls, printed_warnings, show_on_stderr
from bpetools.command import one_command
from bpetools.errors import BpeToolsError, BpeToolsWarning, SeveralErrors
from bpetools.interrupt import INTERRUPTED, end_on_interrupt
from bpetools.plugins.origins import load_file
from bpetools.version import __version__

COMMANDS_BY_JOB = {
    "compare tokenizers, or run a study": ("compare", "init", "run", "search"),
    "read a study's results": ("report", "diff", "advise"),
    "make or change a tokenizer": ("train", "extend", "prune", "convert"),
    "look inside a tokenizer": ("inspect", "bound", "infer-mix", "trace"),
    "prepare text and token IDs": ("encode", "decode", "count", "sample"),
    "manage downloads and the cache": ("data", "cache"),
}
COMMANDS = tuple(name for names in COMMANDS_BY_JOB.values() for name in names)

USER_ERROR = 2  # the exit status for bad input


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(escape_controls(message))  # the message quotes what the user typed


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    # Plug-ins are loaded first, because they may add flags.
    plugin_parser = _Parser(prog="bpetools", add_help=False, allow_abbrev=False)
    plugin_parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="load a Python file that registers metrics, algorithms or pre-tokenizers (repeatable)",
    )
    plugin_args, remaining = plugin_parser.parse_known_args(argv)
    for file in plugin_args.plugin:
        load_file(file)

    # Only the chosen command is imported. If there is none, the help needs all of them.
    chosen = remaining[0] if remaining else None
    parser = _Parser(
        prog="bpetools",
        usage="bpetools COMMAND ...",
        description=None if chosen in COMMANDS else _overview(),
        epilog="For the flags of one command: bpetools COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[plugin_parser],
    )
    parser.add_argument("--version", action="version", version=f"bpetools {__version__}")
    subparsers = parser.add_subparsers(
        prog="bpetools", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for name in COMMANDS:
        subparser = subparsers.add_parser(name, allow_abbrev=False, parents=[plugin_parser])
        if name == chosen:
            module = _command_module(name)
            subparser.description = _summary(name)
            module.add_arguments(subparser)
            subparser.set_defaults(command=module.run)
    if chosen is None:
        parser.exit(USER_ERROR, parser.format_help())
    return parser.parse_args(remaining)


def _command_module(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")


def _summary(name: str) -> str:
    return (_command_module(name).__doc__ or "").partition("\n")[0]


def _overview() -> str:
    """The top of the help: where to start, and the commands by job."""
    lines = [
        "Byte-pair encoding for research. Start with one of these:",
        "  bpetools compare MODEL... --texts FILE...",
        "  bpetools run starter",
    ]
    for job, names in COMMANDS_BY_JOB.items():
        lines += ["", f"{job}:", *(f"  {name:<10} {_summary(name)}" for name in names)]
    return "\n".join(lines)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if argv is None:
        _set_up_process()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    args = argparse.Namespace()
    try:
        with (
            warnings.catch_warnings(),
            Bars() as bars,
            progress.watching(bars),
            one_command(from_python=False) as command,
        ):
            _install_warning_printer()
            args = _parse(argv)
            command.force = getattr(args, "force", False)
            args.command(args)
            sys.stdout.flush()
    except BpeToolsError as error:
        if isinstance(error, SeveralErrors) and len(error.problems) > 1:
            show_on_stderr("errors:", *error.problems)
        else:
            show_on_stderr(f"error: {error}")
        return USER_ERROR
    except MemoryError:
        show_on_stderr(_out_of_memory_message(args))
        return USER_ERROR
    except BrokenPipeError:
        _discard_output()
    except OSError as error:
        show_on_stderr(f"error: {error.filename or 'output'}: {error.strerror or error}")
        _discard_output()
        return USER_ERROR
    except KeyboardInterrupt:
        show_on_stderr("interrupted")
        return INTERRUPTED
    return 0


def _set_up_process() -> None:
    """Change process-wide settings. This is skipped when another program calls `main`."""
    end_on_interrupt()
    # Our objects seldom form reference cycles, so look for cycles rarely, and not at all on exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _out_of_memory_message(args: argparse.Namespace) -> str:
    """The message suggests only flags that the current command has."""
    message = "error: out of memory; use less text"
    helpful_flags = [flag_of(name) for name in ("memory_limit", "min_count") if name in args]
    if helpful_flags:
        message += f", or see {' and '.join(helpful_flags)}"
    return message


def _install_warning_printer() -> None:
    """From now on, print each distinct `BpeToolsWarning` once, as a plain line."""
    default_printer = warnings.showwarning
    printed_warnings.clear()

    def print_warning(message: Warning | str, category: type[Warning], *location: object) -> None:
        if not issubclass(category, BpeToolsWarning):
            default_printer(message, category, *location)  # type: ignore[arg-type]
        elif str(message) not in printed_warnings:
            printed_warnings.add(str(message))
            show_on_stderr(f"warning: {message}")

    warnings.simplefilter("always", BpeToolsWarning)
    warnings.showwarning = print_warning  # type: ignore[assignment]


def _discard_output() -> None:
    """Redirect standard output to the null device, or Python's flush on exit would fail again."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
