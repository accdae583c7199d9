"""Search for the mix that treats a study's languages most evenly."""

import argparse

import bpetools
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.terminal import show, show_rows, show_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "config CONFIG", 'a TOML file, or "starter"; its mixes are not used')
    add(parser, "--vocab-size N", "the size of each tokenizer that is trained", required=True)
    add(parser, "--goal", "premium (the default: the lowest worst premium) or gini")
    add(
        parser,
        "--max-tokens RATIO",
        "a limit on total tokens, as a multiple of the uniform mix's (default for gini: 1.02)",
        type=flags.share,
    )
    add(parser, "--rounds N", "mixes to try (default: 8)")
    add(
        parser,
        "--out FILE",
        "the config to write (default: searched.toml)",
        default="searched.toml",
    )
    flags.add_force(parser)
    flags.add_overrides(parser)
    flags.add_threads(parser)


def run(args: argparse.Namespace) -> None:
    settings = flags.given_flags(args, "goal", "max_tokens", "rounds", "out", "threads")
    search = bpetools.search_mix(
        args.config, args.vocab_size, overrides=flags.overrides(args), **settings
    )
    shares = sorted(search.shares.items(), key=lambda entry: -entry[1])
    rows = [(source, f"{share:.2%}") for source, share in shares]
    show_table("Shares of the bytes", ("source", "share>"), rows)
    cells = {
        "mix": "{mix}",
        "worst premium>": "{worst_premium:.2f} ({worst_premium_low:.2f}-{worst_premium_high:.2f})",
        "of": "{worst_language}",
        "Gini>": "{gini:.3f} ({gini_low:.3f}-{gini_high:.3f})",
        "total tokens>": "{total_tokens:,}",
    }
    title = "On held-out lines of the sources' languages, with 95% intervals"
    show_rows(title, search.held_out.to_pylist(), cells)
    show(f"Wrote {args.out}: bpetools run {args.out}")
