"""Count the words in files, and save the counts to train on."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.terminal import format_si, show, warn_dropped


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_files(parser)
    add(parser, "--out FILE", "the Parquet file or URL to write", required=True)
    add(parser, "--like MODEL", "split text as this tokenizer does, unless a flag says otherwise")
    flags.add_force(parser)
    flags.add_threads(parser)
    flags.add_memory_limit(parser)
    flags.add_cluster(parser)
    flags.add_splitting(parser)
    flags.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    settings = (
        flags.run_options(args) | flags.splitting_settings(args) | flags.reading_settings(args)
    )
    if args.like is not None:
        settings["like"] = bpetools.load(args.like)
    summary = bpetools.count(args.files, args.out, min_count=args.min_count, **settings)
    warn_dropped(summary.dropped_words, summary.dropped_bytes)
    show(f"Wrote {args.out}: {summary.words:,} distinct words in {format_si(summary.size, 'B')}.")
