"""Encode text to token IDs, or count its tokens."""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bpetools import text
from bpetools.cli import flags
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import display_path, show, show_table
from bpetools.errors import BpeToolsError, suggestion
from bpetools.notices import warn_skipped

if TYPE_CHECKING:
    from bpetools.text.batch import Batch
    from bpetools.tokenizer.encoded import Part
    from bpetools.tokenizer.protocol import AnyTokenizer

_ENCODERS_PER_READER = 4  # parsing a record takes about a fifth as long as encoding it


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser)
    add(parser, "files FILE", "the text to encode (default: standard input)", nargs="*")
    add(parser, "--text", "encode this string, exactly as it is, instead of files")
    switch(parser, "--count", "print the number of tokens, characters and bytes in each file")
    add(
        parser,
        "--out FILE",
        "write the IDs to this file. A .npy or .bin file holds all IDs in one array, a .parquet "
        "file has a row per document, and any other file has a line per document",
    )
    add(parser, "--append TOKEN", "a token, or its ID, to put after each document")
    switch(parser, "--allow-special", "turn special tokens in the text into their IDs")
    add(parser, "--dropout P", "BPE-dropout: skip merges with this probability", type=flags.share)
    add(parser, "--seed N", "the random seed for --dropout")
    flags.add_force(parser)
    flags.add_threads(parser)
    group = parser.add_argument_group("binary files for language model training (--out NAME.bin)")
    add(
        group,
        "--dtype",
        "the type of the IDs: uint16, uint32 or auto (the default: the smallest type that fits)",
    )
    add(
        group,
        "--layout",
        "flat (the default: only IDs), megatron (a .bin and its .idx, for Megatron-LM) or llmc "
        "(with the header of llm.c)",
    )
    add(
        group,
        "--shard-tokens N",
        "write several files of at most N tokens each, named NAME-00000.bin and so on",
    )
    flags.add_reading(parser)


@dataclass
class _InputTotals:
    """The size of one input. The totals grow as the input is read and encoded."""

    name: str
    tokens: int = 0
    characters: int = 0
    bytes: int = 0
    documents: int = 0

    def count_text(self, batches: "Iterator[Batch]") -> "Iterator[Batch]":
        """Pass the batches on, and add up their bytes and characters."""
        from bpetools.text.batch import count_characters

        skipped = 0
        for batch in batches:
            if batch.weights is not None:
                raise BpeToolsError(
                    f"{self.name}: this is a table of word counts, not text to encode"
                )
            self.bytes += len(batch.data)
            self.characters += count_characters(batch.data)
            skipped += batch.skipped
            yield batch._replace(skipped=0)
        warn_skipped(self.name, skipped)

    def count_tokens(self, part: "Part") -> None:
        self.tokens += len(part.ids)
        self.documents += len(part.offsets) - 1
        if part.unfinished:  # its last document is counted with the part in which it ends
            self.documents -= 1


def run(args: argparse.Namespace) -> None:
    from bpetools.text.readers.read import read_ahead
    from bpetools.threads import thread_count
    from bpetools.tokenizer import id_files
    from bpetools.tokenizer.load import load_any

    if args.text is not None and args.files:
        raise BpeToolsError("give files or --text, not both")
    options = text.ReadOptions(**flags.reading_settings(args))
    files = text.resolve_corpus(args.files or "-")
    binary_output = _wants_binary_output(args)
    tokenizer = load_any(args.model, pretokenizer=args.pretokenizer)
    appended_id = None if args.append is None else _find_token_id(tokenizer, args.append)
    input_totals: list[_InputTotals] = []
    reading_threads = max(thread_count(args.threads) // _ENCODERS_PER_READER, 1)

    def encoded_parts() -> "Iterator[tuple[str, Part]]":
        """Yield the IDs part by part, each with its input's name, and fill `input_totals`."""
        for file_index, path in enumerate(files):
            if args.text is None:
                totals = _InputTotals(display_path(path))
                batches = read_ahead(path, options, reading_threads)
            else:
                totals = _InputTotals("--text")
                batches = text.batches([os.fsencode(args.text)])
            input_totals.append(totals)
            # Each file gets a different seed, so that dropout is independent between files.
            seed = None if args.seed is None else args.seed + (file_index << 64)
            parts = tokenizer.encode_stream(
                totals.count_text(batches),
                path,
                args.allow_special,
                args.dropout,
                seed,
                args.threads,
            )
            for part in parts:
                if appended_id is not None:
                    part = part.ended_by(appended_id)
                totals.count_tokens(part)
                yield totals.name, part

    if binary_output:
        parts = (part for _, part in encoded_parts())
        _write_shards(args, tokenizer.vocab_size, parts, input_totals)
    elif args.out:
        id_files.write(args.out, encoded_parts())
    elif args.count:
        for _ in encoded_parts():
            pass  # only the totals are needed
    else:
        id_files.write_lines(sys.stdout.buffer, encoded_parts())
    if args.count or args.out:
        _print_totals(input_totals)


def _wants_binary_output(args: argparse.Namespace) -> bool:
    from bpetools.tokenizer.shards import is_binary_name

    has_binary_flags = bool(flags.given_flags(args, "dtype", "layout", "shard_tokens"))
    if has_binary_flags and not args.out:
        raise BpeToolsError("binary files need a name: give --out NAME.bin")
    return has_binary_flags or is_binary_name(args.out or "")


def _find_token_id(tokenizer: "AnyTokenizer", name: str) -> int:
    """The ID that `--append` means. A number is always an ID, even if it is also a token."""
    if name.isascii() and name.isdigit():
        tokenizer.token_text(int(name))  # raises an error for an unknown ID
        return int(name)
    if name in tokenizer.special_tokens:
        return tokenizer.special_tokens[name]
    wanted_bytes = os.fsencode(name)
    matches = [
        token_id
        for token_id, token_bytes in tokenizer.vocabulary().items()
        if token_bytes == wanted_bytes
    ]
    if not matches:
        hint = suggestion(name, tokenizer.special_tokens)
        raise BpeToolsError(f"--append: {name!r} is not one token of this tokenizer{hint}")
    # In WordPiece, `s` and `##s` have the same bytes. Prefer the token that is written as `name`.
    exact_matches = [token_id for token_id in matches if tokenizer.token_text(token_id) == name]
    return (exact_matches or matches)[-1]


def _write_shards(
    args: argparse.Namespace,
    vocab_size: int,
    parts: "Iterator[Part]",
    input_totals: list[_InputTotals],
) -> None:
    """Write binary files. `input_totals` is complete only after all the parts have been read."""
    from bpetools.tokenizer import shards

    plan = shards.Shards.of(
        args.out, vocab_size, args.dtype or "auto", args.layout or "flat", args.shard_tokens
    )

    def describe_files(names: list[str]) -> str:
        paths = [display_path(str(plan.path.with_name(name))) for name in sorted(names)]
        if len(paths) <= 2:
            return " and ".join(paths)
        return f"{len(paths):,} files, starting with {paths[0]}"

    earlier = plan.output().recorded()
    written = [path.name for path in shards.write(plan, parts)]
    removed = [name for name in earlier if not plan.path.with_name(name).exists()]
    documents = sum(totals.documents for totals in input_totals)
    noun = "document" if documents == 1 else "documents"
    show(f"Wrote {documents:,} {noun} as {plan.dtype} to {describe_files(written)}.")
    if removed:
        show(f"Removed what was left of the earlier output: {describe_files(removed)}.")


def _print_totals(input_totals: list[_InputTotals]) -> None:
    rows = [_format_row(totals) for totals in input_totals]
    if len(input_totals) > 1:
        overall = _InputTotals(
            "total",
            tokens=sum(totals.tokens for totals in input_totals),
            characters=sum(totals.characters for totals in input_totals),
            bytes=sum(totals.bytes for totals in input_totals),
        )
        rows.append(_format_row(overall))
    columns = "input", "tokens>", "characters>", "bytes>", "bytes per token>"
    show_table("Token budget", columns, rows)


def _format_row(totals: _InputTotals) -> list[str]:
    counts = [f"{count:,}" for count in (totals.tokens, totals.characters, totals.bytes)]
    bytes_per_token = f"{totals.bytes / totals.tokens:.2f}" if totals.tokens else ""
    return [totals.name, *counts, bytes_per_token]
