"""Build a study's report again from its saved results."""

import argparse
import os

from bpetools.cli.terminal import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", metavar="DIR", help="a folder written by run or compare")


def run(args: argparse.Namespace) -> None:
    from bpetools.report import write_report

    show(f"Report: {os.path.join(args.results, write_report(args.results).name)}")
