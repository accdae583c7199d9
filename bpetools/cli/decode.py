"""Turn token IDs back into text."""

import argparse
import os
import sys
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import bpetools
from bpetools import text
from bpetools.cli import flags
from bpetools.cli.flags import add
from bpetools.cli.output import check_target
from bpetools.cli.terminal import harmless
from bpetools.files import writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser)
    add(
        parser, "inputs IDS", "IDs, or files that encode wrote (default: standard input)", nargs="*"
    )
    add(parser, "--dtype", "uint16 or uint32: the inputs are binary files of that type")
    add(parser, "--out FILE", "write the exact bytes here")
    flags.add_force(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools.tokenizer import id_files, shards

    check_target(args.out, args.force)
    tokenizer = bpetools.load(args.model, pretokenizer=args.pretokenizer)
    inputs = args.inputs or ["-"]
    typed = all(id_files.looks_like_ids(entry) and not os.path.exists(entry) for entry in inputs)

    def documents() -> Iterator[bytes]:
        """The text of each document, with a line feed between two."""
        if args.dtype:  # a binary file does not say where a document ends
            for path in text.resolve(inputs):
                yield from tokenizer.decode_parts(shards.read(path, args.dtype))
            return
        files = (
            [[(0, id_files.parse(" ".join(inputs), "the IDs"))]]
            if typed
            else map(id_files.read, inputs)
        )
        found = (parts for file in files for _, parts in groupby(file, itemgetter(0)))
        for number, parts in enumerate(found):
            yield b"\n" * bool(number)
            yield from tokenizer.decode_parts(ids for _, ids in parts)

    if args.out:
        with writing(args.out) as file:
            file.writelines(documents())
    elif sys.stdout.isatty():
        decoded = b"".join(documents()).decode(errors="backslashreplace")
        for line in decoded.removesuffix("\n").split("\n"):
            print("\t".join(map(harmless, line.split("\t"))))
    else:
        sys.stdout.buffer.writelines(documents())
