"""Rank finished tokenizers on your text or on parallel text."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add, switch
from bpetools.errors import BpeToolsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "models MODEL", "a file, a folder or hf:org/name; NAME=MODEL names it", nargs="+")
    add(parser, "--parallel DIR", 'parallel text: a folder, a table, "ntrex" or "django"')
    add(
        parser,
        "--other-parallel DIR",
        "further parallel text, to test whether the ranking holds; NAME=DIR names it",
        nargs="+",
        default=[],
    )
    add(parser, "--reference NAME", "the reference language of premiums (default: English)")
    add(
        parser,
        "--articles FILE",
        "a file with each parallel line's article, or a column of the parallel table",
    )
    add(parser, "--articles-column NAME", "the column of that file")
    add(parser, "--texts FILE", "other text to measure; NAME=FILE names it", nargs="+", default=[])
    add(parser, "--languages NAME", "the parallel languages to use (default: all)", nargs="+")
    flags.add_screening(parser)
    add(parser, "--syntax NAME", "the texts are code in this language, such as python")
    add(parser, "--morphology DIR", "words with morpheme boundaries, in MorphScore's layout")
    switch(parser, "--robustness", "measure what typos, case, Unicode form and lost accents cost")
    add(parser, "--metrics NAME", "metrics of plug-ins to add", nargs="+")
    flags.add_results(parser, "runs/compare")
    flags.add_overrides(parser)
    flags.add_reading(parser, "reading the parallel text, or with none, the texts", parallel=True)


def run(args: argparse.Namespace) -> None:
    from bpetools.cli.summary import summarize

    if args.parallel is None and not args.texts:
        raise BpeToolsError(
            'give text to compare on: --parallel DIR (or "django"), or --texts FILE'
        )
    if args.syntax and not args.texts:
        raise BpeToolsError("--syntax applies to the texts: give --texts FILE")
    models = _paths_by_name(args.models)
    articles = args.articles
    if args.articles_column:
        articles = {"path": args.articles, "column": args.articles_column}
    texts = _paths_by_name(args.texts)
    results = bpetools.compare(
        models,
        articles=articles,
        texts={name: {"path": path, "syntax": args.syntax} for name, path in texts.items()},
        other_parallel=_paths_by_name(args.other_parallel) or None,
        robustness=args.robustness or None,
        overrides=flags.overrides(args),
        report=not args.no_report,
        force=args.force,
        **flags.given_flags(args, "out", "parallel", "reference", "metrics", "threads"),
        **flags.given_flags(args, "languages", "unicode_form", "trust", "morphology", "baseline"),
        **flags.reading_settings(args),
    )
    summarize(results)


def _paths_by_name(entries: list[str]) -> dict[str, str]:
    """Each entry is `NAME=PATH`, or just a path, which is then named for its file."""
    from bpetools.study.config.tokenizers import name_paths

    pairs = [flags.split_name(entry) for entry in entries]
    unnamed = dict.fromkeys(path for name, path in pairs if name is None)
    default_names = {path: name for name, path in name_paths(unnamed).items()}
    paths = {default_names[path] if name is None else name: path for name, path in pairs}
    if len(paths) < len(entries):
        raise BpeToolsError("two of the files have the same name: name each as NAME=FILE")
    return paths
