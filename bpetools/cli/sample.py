"""Write the text of a study's mix, for other tools to train on."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.terminal import format_si, show, show_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "config CONFIG", 'the config of a study: a TOML file, or "starter"')
    add(parser, "--mix NAME", "the mix to sample, if the config has several")
    add(parser, "--budget SIZE", "how much text to write, such as 100MB (default: from the config)")
    add(parser, "--seed N", "the random seed (default: from the config)")
    add(
        parser,
        "--out FILE",
        'the file to write. Each line is a document, with the keys "text" and "source"',
        required=True,
    )
    flags.add_force(parser)
    flags.add_overrides(parser)
    flags.add_threads(parser)


def run(args: argparse.Namespace) -> None:
    settings = flags.given_flags(args, "mix", "budget", "seed", "threads")
    table = bpetools.sample(args.config, args.out, overrides=flags.overrides(args), **settings)
    total_bytes = sum(table["bytes"].to_pylist())
    rows = (row | {"share": row["bytes"] / total_bytes} for row in table.to_pylist())
    cells = {
        "source": "{source}",
        "documents>": "{documents:,}",
        "bytes>": "{bytes:,}",
        "share>": "{share:.2%}",
        "target share>": "{target_share:.2%}",
    }
    show_rows("The sample", rows, cells)
    show(f"Wrote {args.out}: {format_si(total_bytes, 'B')} of text.")
