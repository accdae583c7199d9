"""Train one tokenizer on files."""

import argparse

from bpetools.cli import flags, learning
from bpetools.cli.flags import add


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from bpetools.training.algorithms import Algorithm

    flags.add_files(parser, learning.NAMED_FILES)
    size = parser.add_mutually_exclusive_group(required=True)
    add(size, "--vocab-size N", "alphabet, merges and special tokens together")
    add(size, "--num-merges N")
    learning.add_output(parser)
    flags.add_splitting(parser)
    flags.add_alphabet(parser)
    flags.add_reading(parser)
    learning.add_algorithms(parser, Algorithm.all())


def run(args: argparse.Namespace) -> None:
    from bpetools.training.algorithms import Algorithm

    options = learning.options_of(args, algorithm := Algorithm.named(args.algorithm))
    learning.check_output(args)
    corpus = learning.corpus_of(args, algorithm, **flags.counting(args))
    size = algorithm.size_wanted(corpus, args.vocab_size, args.num_merges)
    learning.save(algorithm.train(corpus, size, options), corpus, args.out)
