"""Write a tokenizer in another format."""

import argparse

import bpetools
from bpetools.cli.flags import add, add_force, given
from bpetools.cli.terminal import show

_ROLES = {"bos": "begins a text", "eos": "ends a text", "pad": "pads a batch"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add(parser, "source SOURCE", "a file, a folder or hf:org/name")
    add(
        parser,
        "target TARGET",
        "the file to write, or a folder: with / at its end, or for transformers or gpt2",
    )
    add(
        parser,
        "--format",
        "the format to write: bpetools, hf, transformers, tiktoken, gpt2 or subword-nmt",
        required=True,
    )
    add(
        parser,
        "--pretokenizer NAME",
        "the pattern, for a rank file or a vocab.json, which hold none",
    )
    add(parser, "--segmenter NAME", "apply the vocabulary in another way: longest, fewest or own")
    for role, about in _ROLES.items():
        add(parser, f"--{role} TOKEN", f"for transformers: the special token that {about}")
    add_force(parser)


def run(args: argparse.Namespace) -> None:
    settings = given(args, "pretokenizer", "segmenter", *_ROLES)
    bpetools.convert(args.source, args.target, args.format, **settings)
    show(f"Wrote {args.target} in the {args.format} format")
