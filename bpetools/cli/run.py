"""Run a study from a config, and write its tables and report."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add, switch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "config CONFIG", 'a TOML file, or "starter"')
    flags.add_results(parser, "runs/ and the config's name")
    flags.add_overrides(parser)
    switch(parser, "--dry-run", "check the config, and show the plan and how each input is read")
    flags.add_memory_limit(parser)
    flags.add_cluster(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools.cli.plan import print_plan
    from bpetools.cli.summary import summarize
    from bpetools.study.config.load import load_study

    if args.dry_run:
        print_plan(load_study(args.config, flags.overrides(args)), args.out)
        return
    settings = flags.run_options(args) | flags.given_flags(args, "out", "baseline", "force")
    settings |= {"overrides": flags.overrides(args), "report": not args.no_report}
    summarize(bpetools.run(args.config, **settings))
