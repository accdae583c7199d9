"""Shared by `train`, `extend` and `prune`: the algorithm's flags, reading the corpus, saving."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpetools
from bpetools import text
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.terminal import escape_controls, format_si, warn_dropped
from bpetools.errors import BpeToolsError

if TYPE_CHECKING:
    from bpetools.training.algorithms import Algorithm

NAMED_FILES_HELP = "Write NAME=FILE to name a source. Parity training needs each language's name"


def add_algorithms(parser: argparse.ArgumentParser, algorithms: "dict[str, Algorithm]") -> None:
    """Add `--algorithm` and the algorithms' options.

    Call this last, so that the command's own flags take priority over options of the same name.
    """
    add(
        parser,
        "--algorithm NAME",
        f"the training algorithm: {', '.join(algorithms)} (default: bpe)",
        default="bpe",
    )
    need_development = [
        name for name, algorithm in algorithms.items() if algorithm.needs_development
    ]
    add(
        parser,
        "--development DIR",
        f"for {', '.join(need_development)}: the parallel text on which languages are compared "
        "during training",
    )
    flags.add_screening(parser)
    flags.add_options(parser, _help_by_option(algorithms))


def _help_by_option(algorithms: "dict[str, Algorithm]") -> dict[str, str]:
    """Each option's help. One option may have a different meaning in different algorithms."""
    # option -> meaning -> the algorithms in which it has that meaning
    meanings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for algorithm_name, algorithm in algorithms.items():
        for option_name, option in algorithm.options.items():
            meanings[option_name][option.help].append(algorithm_name)
    help_by_option = {}
    for option_name, algorithms_by_meaning in meanings.items():
        help_by_option[option_name] = "; ".join(
            f"for {', '.join(names)}: {meaning}" for meaning, names in algorithms_by_meaning.items()
        )
    return help_by_option


def add_output(parser: argparse.ArgumentParser) -> None:
    add(parser, "--out MODEL", "the model file to write", required=True)
    flags.add_force(parser)
    flags.add_threads(parser)
    flags.add_memory_limit(parser)


def algorithm_options(args: argparse.Namespace, algorithm: "Algorithm") -> dict[str, Any]:
    """The algorithm's options. They are checked here, so a mistake shows before text is read."""
    options = flags.option_values(args, algorithm.options)
    options |= flags.given_flags(args, "development", "unicode_form", "trust")
    algorithm.check(options)
    if algorithm.needs_development:
        options["development"] = _read_development_lines(args)
    return options


def _read_development_lines(args: argparse.Namespace) -> dict[str, Any]:
    from bpetools.text import packaged, read_parallel

    if args.development is None:
        raise BpeToolsError(f"{args.algorithm} needs development lines: give --development DIR")
    if args.development == packaged.DJANGO and not Path(args.development).exists():
        return packaged.django_messages().lines
    return read_parallel(args.development).lines


def check_output(args: argparse.Namespace, other_inputs: Sequence[str] = ()) -> None:
    """Fail before the text is counted if the model may not be written to `--out`."""
    from bpetools.formats.save import MODEL_SIGNATURE
    from bpetools.output import check_file, local_path

    for entry in (*args.files, *other_inputs):
        _, path = flags.split_name(entry)
        if not text.is_url(path):
            text.resolve(path)  # records the files as inputs, which no output may overwrite
    local_path(args.out)  # refuses a URL
    check_file(args.out, MODEL_SIGNATURE)


def read_corpus(
    args: argparse.Namespace, algorithm: "Algorithm | None", **settings: Any
) -> "bpetools.Corpus":
    """Count the files as one corpus.

    The corpus is a mix of sources if the user named any, or if the algorithm needs them.
    """
    settings |= flags.reading_settings(args)
    has_names = any(name for name, _ in map(flags.split_name, args.files))
    needs_sources = algorithm is not None and algorithm.needs_development
    if not has_names and not needs_sources:
        return _count_files(args.files, args, algorithm, settings)
    sources = {
        name: _count_files(paths, args, algorithm, settings)
        for name, paths in flags.named_sources(args.files).items()
    }
    mix = bpetools.Corpus.mix(sources)
    if args.memory_limit:  # each source fits, but all together may not
        from bpetools.corpus.disk_counts import check_words_fit, merging_memory

        memory = algorithm.memory if algorithm else merging_memory
        tables = [source.words for source in sources.values()]
        check_words_fit(tables, args.min_count, args.memory_limit, "the sources together", memory)
    return mix


def _count_files(
    paths: list[str],
    args: argparse.Namespace,
    algorithm: "Algorithm | None",
    settings: dict[str, Any],
) -> "bpetools.Corpus":
    if not args.memory_limit:
        corpus = bpetools.Corpus.from_files(paths, threads=args.threads, **settings)
        return corpus.drop_rare(args.min_count)

    from bpetools.corpus.disk_counts import merging_memory
    from bpetools.study.execution.runner import RunOptions
    from bpetools.study.inputs.count_files import corpus_within_memory

    return corpus_within_memory(
        paths,
        RunOptions(threads=args.threads, memory_limit=args.memory_limit),
        args.min_count,
        extra_patterns=algorithm.resplits if algorithm else (),
        training_memory=algorithm.memory if algorithm else merging_memory,
        **settings,
    )


def save(tokenizer: "bpetools.Tokenizer", corpus: "bpetools.Corpus", out: str) -> None:
    tokenizer.save(out)
    print_summary(tokenizer, corpus, out)


def print_summary(tokenizer: "bpetools.Tokenizer", corpus: "bpetools.Corpus", out: str) -> None:
    """Say what was written. This uses `print`, which spares `train` the time to import rich."""
    warn_dropped(*corpus.dropped)
    corpus_size = f"{len(corpus):,} distinct words in {format_si(corpus.size, 'B')}"
    print(escape_controls(f"Wrote {out}: {tokenizer.vocab_size:,} tokens, from {corpus_size}."))
    for language, merges in (tokenizer.merges_by_language or {}).items():
        print(escape_controls(f"{language} chose {merges:,} merges."))
