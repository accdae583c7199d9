"""Save the word counts of files as Parquet, to use later as a source or with train."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.terminal import amount, say_dropped, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_files(parser)
    add(parser, "--out FILE", "a Parquet file or URL", required=True)
    add(parser, "--like MODEL", "split as this tokenizer does, but for the flags given")
    flags.add_force(parser)
    flags.add_threads(parser)
    flags.add_memory_limit(parser)
    flags.add_cluster(parser)
    flags.add_splitting(parser)
    flags.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    settings = flags.run_options(args) | flags.splitting(args) | flags.reading(args)
    settings["like"] = args.like and bpetools.load(args.like)
    counted = bpetools.count(args.files, args.out, min_count=args.min_count, **settings)
    say_dropped(counted.dropped_words, counted.dropped_bytes)
    show(f"Wrote {args.out}: {counted.words:,} distinct words in {amount(counted.size, 'B')}.")
