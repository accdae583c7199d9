"""Train one tokenizer on files."""

import argparse
from typing import TYPE_CHECKING, Any

import bpetools
from bpetools.cli import flags, training_flags
from bpetools.cli.flags import add
from bpetools.threads import using_threads

if TYPE_CHECKING:
    from bpetools.training.algorithms import Algorithm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from bpetools.training.algorithms import Algorithm

    flags.add_files(parser, training_flags.NAMED_FILES_HELP)
    size = parser.add_mutually_exclusive_group(required=True)
    add(
        size,
        "--vocab-size N",
        "the number of tokens, counting the alphabet, the merges and the special tokens",
    )
    add(size, "--num-merges N", "the number of merges to learn")
    training_flags.add_output(parser)
    flags.add_splitting(parser)
    flags.add_alphabet(parser)
    flags.add_reading(parser)
    training_flags.add_algorithms(parser, Algorithm.all())


def run(args: argparse.Namespace) -> None:
    from bpetools.training.algorithms import Algorithm

    algorithm = Algorithm.named(args.algorithm)
    options = training_flags.algorithm_options(args, algorithm)
    training_flags.check_output(args)
    _check_feasible(args, algorithm, options)
    corpus = training_flags.read_corpus(args, algorithm, **flags.corpus_settings(args))
    size = algorithm.size_wanted(corpus, args.vocab_size, args.num_merges)
    with using_threads(args.threads):
        tokenizer = algorithm.train(corpus, size, options)
    training_flags.save(tokenizer, corpus, args.out)


def _check_feasible(
    args: argparse.Namespace, algorithm: "Algorithm", options: dict[str, Any]
) -> None:
    """Refuse settings that cannot work together, before any time is spent on counting.

    With no splitting or alphabet flags there is nothing to check yet, because saved counts may
    bring their own settings.
    """
    from bpetools.training.feasibility import check_feasible

    settings = flags.corpus_settings(args)
    is_built_in = not algorithm.origin
    if is_built_in and args.vocab_size and settings:
        # A tiny corpus turns the settings into a pre-tokenizer and an alphabet.
        corpus = bpetools.Corpus.from_texts(["a"], **settings)
        check_feasible(algorithm.name, options, corpus.splitting, corpus.alphabet, args.vocab_size)
