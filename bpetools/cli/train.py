"""Train one tokenizer on files."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.output import MODEL, check_target
from bpetools.cli.terminal import amount, harmless, say_dropped
from bpetools.errors import BpeToolsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from bpetools.training.algorithms import Algorithm

    algorithms = Algorithm.all()
    flags.add_files(parser, "; NAME=FILE names a source, as parity needs")
    size = parser.add_mutually_exclusive_group(required=True)
    about = "alphabet, merges and special tokens together"
    add(size, "--vocab-size N", about)
    add(size, "--num-merges N")
    add(parser, "--out MODEL", "the model file to write", required=True)
    add(parser, "--algorithm NAME", f"{', '.join(algorithms)} (default: bpe)", default="bpe")
    balancing = ", ".join(name for name, one in algorithms.items() if one.needs_development)
    add(parser, "--development DIR", f"for {balancing}: parallel text, as for compare")
    flags.add_force(parser)
    flags.add_threads(parser)
    flags.add_memory_limit(parser)
    flags.add_splitting(parser)
    flags.add_alphabet(parser)
    flags.add_reading(parser)
    users: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, one in algorithms.items():
        for key, option in one.options.items():
            users[key][option.help].append(name)
    helps = {
        key: "; ".join(f"for {', '.join(names)}: {about}" for about, names in meanings.items())
        for key, meanings in users.items()
    }
    flags.add_options(parser, helps)


def run(args: argparse.Namespace) -> None:
    from bpetools.training.algorithms import Algorithm
    from bpetools.training.job import size_wanted

    algorithm = Algorithm.named(args.algorithm)
    options = flags.options(args, algorithm.options) | flags.given(args, "development")
    algorithm.check(options)  # a slip is found before the text is read
    entries = list(map(flags.split_name, args.files))
    check_target(args.out, args.force, MODEL, [path for _, path in entries])
    if algorithm.needs_development:
        options["development"] = _development(args)
    mixed = algorithm.needs_development or any(name for name, _ in entries)
    sources = flags.named_sources(args.files) if mixed else {"": args.files}
    corpora = {name: _count(paths, args, algorithm.resplits) for name, paths in sources.items()}
    corpus = bpetools.Corpus.mix(corpora) if mixed else corpora[""]
    tokenizer = algorithm.train(
        corpus, size_wanted(corpus, args.vocab_size, args.num_merges), options
    )
    tokenizer.save(args.out)
    say_dropped(*corpus.dropped)
    trained = f"{len(corpus):,} distinct words in {amount(corpus.size, 'B')}"
    print(harmless(f"Wrote {args.out}: {tokenizer.vocab_size:,} tokens, from {trained}."))
    for name, merges in (tokenizer.merges_by_language or {}).items():
        print(harmless(f"{name} chose {merges:,} merges."))


def _development(args: argparse.Namespace) -> dict[str, Any]:
    from bpetools.text import packaged, read_parallel

    if args.development is None:
        raise BpeToolsError(f"{args.algorithm} needs development lines: give --development DIR")
    built_in = args.development == packaged.DJANGO and not Path(args.development).exists()
    return (packaged.django_messages() if built_in else read_parallel(args.development)).lines


def _count(
    paths: list[str], args: argparse.Namespace, resplits: tuple[str, ...]
) -> "bpetools.Corpus":
    settings = flags.counting(args) | flags.reading(args)
    if not args.memory_limit:
        corpus = bpetools.Corpus.from_files(paths, threads=args.threads, **settings)
        return corpus.drop_rare(args.min_count)
    from bpetools.study.execution.runner import RunOptions
    from bpetools.study.inputs.saving import corpus_within

    limits = RunOptions(threads=args.threads, memory_limit=args.memory_limit)
    return corpus_within(paths, limits, args.min_count, resplits, **settings)
