"""Build a study's report again from its saved results."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", metavar="DIR")


def run(args: argparse.Namespace) -> None:
    pass
