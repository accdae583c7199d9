"""Add tokens to a tokenizer by training it on new text."""

import argparse

import bpetools
from bpetools.cli import adapted_model, flags, training_flags
from bpetools.cli.flags import add


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from bpetools.training.algorithms import Algorithm

    flags.add_model(parser, "--model-pretokenizer")
    flags.add_files(parser, training_flags.NAMED_FILES_HELP)
    size = parser.add_mutually_exclusive_group(required=True)
    add(size, "--add N", "the number of tokens to add")
    add(size, "--vocab-size N", "the final vocabulary size, counting old and new tokens")
    adapted_model.add_held_out(parser)
    training_flags.add_output(parser)
    group = parser.add_argument_group("splitting text (default: as the model does)")
    add(group, "--pretokenizer NAME", "change to this pre-tokenizer, such as cl100k-marks")
    add(group, "--digits", "change how numbers are split: pattern, free, single, left3 or right3")
    add(
        group,
        "--special-token TEXT",
        "add a special token, which counts as one of the new tokens (repeatable)",
        dest="special_tokens",
        action="append",
    )
    flags.add_reading(parser)
    algorithms = {
        name: algorithm for name, algorithm in Algorithm.all().items() if algorithm.extends
    }
    training_flags.add_algorithms(parser, algorithms)


def run(args: argparse.Namespace) -> None:
    from bpetools.training.algorithms import Algorithm

    algorithm = Algorithm.named(args.algorithm)
    algorithm.check_extends()
    options = training_flags.algorithm_options(args, algorithm)
    options |= flags.given_flags(args, "add", "vocab_size")
    base = bpetools.load(args.model, pretokenizer=args.model_pretokenizer)
    adapted_model.check_output(args)
    changes = flags.given_flags(args, "pretokenizer", "digits")
    if args.special_tokens:
        changes["special_tokens"] = dict.fromkeys([*base.special_tokens, *args.special_tokens])
    corpus = training_flags.read_corpus(args, algorithm, like=base, **changes)
    extended = bpetools.extend(base, corpus, algorithm=args.algorithm, **options)
    adapted_model.save(base, extended, corpus, args)
