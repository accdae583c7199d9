"""Run a study from a config, and write its tables and report."""

import argparse
from typing import TYPE_CHECKING

from bpetools.cli import flags
from bpetools.cli.terminal import amount, show, show_table

if TYPE_CHECKING:
    from bpetools.study.loading import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help='a TOML file, or "starter"')
    flags.add_results(parser, "runs/ and the config's name")
    flags.add_overrides(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="check the config and print the plan"
    )
    flags.add_memory_limit(parser)
    flags.add_cluster(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools import api
    from bpetools.cli.summary import summarize
    from bpetools.study.loading import load_study

    if args.dry_run:
        _print_plan(load_study(args.config, flags.overrides(args)), args.out)
        return
    means = flags.given(args, "threads", "memory_limit", "work") | {"executor": args.scheduler}
    changes = flags.overrides(args)
    summarize(
        api.run(
            args.config,
            args.out,
            overrides=changes,
            report=not args.no_report,
            force=args.force,
            **means,
        )
    )


def _print_plan(study: "Study", out: str | None) -> None:
    from bpetools.study.running import checked_plan, default_folder
    from bpetools.text import file_size

    runs, config = checked_plan(study), study.config
    sources = []
    for name, source in config.sources.items():
        stored = amount(sum(file_size(file) or 0 for file in source._files), "B")
        packaged = f"wordfreq {source.wordfreq}" if source.wordfreq else f"Python's {source.python}"
        files = f"{len(source._files)} file{'s' * (len(source._files) != 1)}, {stored} stored"
        sources.append((name, files if source._files else packaged))
    if runs:
        show_table("Sources", ("source", "from"), sources)
        rows = [
            (run.name, *(run.settings[key] for key in ("pretokenizer", "digits", "algorithm")))
            for run in runs
        ]
        show_table("Training runs", ("run", "pretokenizer", "digits", "algorithm"), rows)
        show(f"Sizes: {', '.join(f'{size:,}' for size in runs[0].sizes)}")
    if study.parallel:
        lines = len(next(iter(study.parallel.lines.values())))
        show(
            f"Parallel text: {len(study.parallel.lines)} languages, {lines:,} lines, against "
            f"{config.evaluate.reference}"
        )
    for what, names in (("Texts", config.evaluate.texts), ("Baselines", config.evaluate.baselines)):
        if names:
            show(f"{what}: {', '.join(names)}")
    count = sum(len(run.sizes) for run in runs) + len(config.evaluate.baselines)
    show(f"{count:,} tokenizers would go to {out or default_folder(study)}. Nothing was run.")
