"""Remove the tokens that your text needs least."""

import argparse

import bpetools
from bpetools.cli import adapted_model, flags, training_flags
from bpetools.cli.flags import add


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, "--model-pretokenizer")
    flags.add_files(parser, "Write NAME=FILE to give a source a name")
    add(
        parser,
        "--vocab-size N",
        "the number of tokens to keep, counting the alphabet and the special tokens",
        required=True,
    )
    adapted_model.add_held_out(parser)
    training_flags.add_output(parser)
    flags.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools.training.adaptable import adaptable
    from bpetools.training.prune import check_prunable

    base = bpetools.load(args.model, pretokenizer=args.model_pretokenizer)
    adapted_model.check_output(args)
    prunable = adaptable(base)
    check_prunable(prunable, args.vocab_size)
    corpus = training_flags.read_corpus(args, None, like=base)
    pruned = bpetools.prune(prunable, corpus, args.vocab_size)
    adapted_model.save(base, pruned, corpus, args)
