"""Build a report from the results of one study or several."""

import argparse
import os

import bpetools
from bpetools.cli.flags import add, add_force, add_threads, given_flags
from bpetools.cli.terminal import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "results DIR", "folders written by run or compare", nargs="+")
    add(
        parser,
        "--show NAME",
        "the tokenizers or runs for the figures and wide tables",
        nargs="+",
        action="extend",
    )
    add(parser, "--baseline NAME", "the tokenizer that percentages and ratios are taken against")
    add(parser, "--out DIR", "where to write (default: beside the results of one study)")
    add_force(parser)
    add_threads(parser)


def run(args: argparse.Namespace) -> None:
    settings = given_flags(args, "show", "baseline", "out", "force", "threads")
    page = bpetools.report.write_report(args.results, **settings)
    show(f"Report: {os.path.join(args.out or args.results[0], page.name)}")
