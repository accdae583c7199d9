"""Write the text of a study's mix as JSON Lines, for other tools to train on."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.terminal import amount, show, show_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "config CONFIG", 'a TOML file, or "starter"')
    add(parser, "--mix NAME", "if the config has several")
    add(parser, "--budget SIZE", "bytes of text, as in 100MB (default: the config's)")
    add(parser, "--seed N", "default: the config's")
    add(parser, "--out FILE", 'a line for each document, with "text" and "source"', required=True)
    flags.add_force(parser)
    flags.add_overrides(parser)
    flags.add_threads(parser)


def run(args: argparse.Namespace) -> None:
    settings = flags.given(args, "mix", "budget", "seed", "threads")
    found = bpetools.sample(args.config, args.out, overrides=flags.overrides(args), **settings)
    total = sum(found["bytes"].to_pylist())
    rows = (row | {"share": row["bytes"] / total} for row in found.to_pylist())
    cells = {"source": "{source}", "documents>": "{documents:,}", "bytes>": "{bytes:,}"}
    cells |= {"share>": "{share:.2%}", "asked for>": "{target_share:.2%}"}
    show_rows("The sample", rows, cells)
    show(f"Wrote {args.out}: {amount(total, 'B')} of text.")
