"""Write an example config for a study, for you to edit."""

import argparse
import os
from pathlib import Path

from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(
        parser,
        "path FILE",
        "where to write it (default: study.toml)",
        nargs="?",
        default="study.toml",
    )
    switch(parser, "--force", "replace the file if it exists")


def run(args: argparse.Namespace) -> None:
    from bpetools.output import output_file

    path = os.path.join(args.path, "study.toml") if os.path.isdir(args.path) else args.path
    with output_file(path) as file:
        file.write(Path(__file__).with_name("template.toml").read_bytes())
    show(f"Wrote {path}. With the starter extra installed, it runs unchanged: bpetools run {path}")
