"""Train one tokenizer on files."""

import argparse
import os
import tempfile
from typing import TYPE_CHECKING

from bpetools.cli import flags
from bpetools.cli.output import MODEL, check_target
from bpetools.cli.terminal import amount, harmless, say

if TYPE_CHECKING:
    from bpetools.corpus.corpus import Corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="files, folders, globs, URLs, or - for standard input",
    )
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument(
        "--vocab-size",
        type=flags.count,
        metavar="N",
        help="alphabet, merges and special tokens together",
    )
    size.add_argument("--num-merges", type=flags.count, metavar="N")
    parser.add_argument("--out", required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument(
        "--algorithm", default="bpe", help="bpe (the default) or superbpe; parity needs a study"
    )
    parser.add_argument(
        "--transition",
        type=flags.share,
        metavar="SIZE",
        help="for superbpe: a size or a fraction (default: 0.8)",
    )
    parser.add_argument(
        "--min-count", type=flags.count, default=1, metavar="N", help="drop words rarer than this"
    )
    flags.add_force(parser)
    flags.add_threads(parser)
    flags.add_memory_limit(parser)
    flags.add_splitting(parser)
    flags.add_merging(parser, min_frequency=2)
    flags.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools.corpus.corpus import Corpus
    from bpetools.errors import check_choice
    from bpetools.training import train
    from bpetools.training.learner import Rules

    Rules(**flags.merging(args))  # a slip is found before the text is read
    check_choice("algorithm", args.algorithm, ("bpe", "superbpe"))
    check_target(args.out, args.force, MODEL, args.files)
    settings = flags.given(
        args, "vocab_size", "num_merges", "algorithm", "transition"
    ) | flags.merging(args)
    if args.memory_limit:
        corpus = _within_limit(args)
    else:
        counting = flags.splitting(args) | flags.alphabet(args) | flags.reading(args)
        corpus = Corpus.from_files(args.files, threads=args.threads, **counting).drop_rare(
            args.min_count
        )
    tokenizer = train(corpus, **settings)
    tokenizer.save(args.out)
    if corpus.skipped:
        say(f"warning: {corpus.skipped:,} records with null or missing text were skipped")
    if corpus._dropped[0]:
        say("warning: {:,} rare words ({:,} bytes of text) were dropped".format(*corpus._dropped))
    trained = f"{len(corpus):,} distinct words in {amount(corpus.size, 'B')}"
    print(harmless(f"Wrote {args.out}: {tokenizer.vocab_size:,} tokens, from {trained}."))


def _within_limit(args: argparse.Namespace) -> "Corpus":
    """Count through files on disk, and load the words only if training on them fits."""
    from bpetools.corpus.corpus import Corpus
    from bpetools.corpus.tally import check_fits
    from bpetools.study.saving import count

    with tempfile.TemporaryDirectory(prefix="bpetools-") as folder:
        path = os.path.join(folder, "counts.parquet")
        settings = (
            flags.splitting(args)
            | flags.reading(args)
            | flags.given(args, "memory_limit", "threads", "min_count")
        )
        count(args.files, path, work=folder, **settings)
        check_fits([path], args.min_count, args.memory_limit, args.files[0])
        return Corpus.from_files(path, **flags.alphabet(args))
