"""Prove the fewest tokens that any vocabulary of a size can give."""

import argparse
import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bpetools
from bpetools.cli import flags, training_flags
from bpetools.cli.flags import add, switch
from bpetools.cli.terminal import format_si, show, show_rows, warn_dropped
from bpetools.errors import BpeToolsError
from bpetools.notices import holding
from bpetools.threads import using_threads

CAVEAT = "The bound is for this text and this pre-tokenizer. Fewer tokens is not a better model."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_files(parser)
    add(
        parser,
        "--vocab-size N",
        "the number of tokens, counting the 256 bytes and the special tokens",
        required=True,
    )
    add(
        parser,
        "--model MODEL",
        "tokenizers to compare with the bound. With no flag for splitting text, the first one's "
        "settings are used. A model of another size is compared with the bound for its own",
        nargs="+",
        action="extend",
        default=[],
    )
    switch(parser, "--json", "print every figure as JSON")
    flags.add_threads(parser)
    flags.add_memory_limit(parser)
    flags.add_splitting(parser)
    flags.add_reading(parser)


def run(args: argparse.Namespace) -> None:
    from bpetools.analysis.lower_bound import check_boundable
    from bpetools.training.algorithms import Algorithm
    from bpetools.training.convex.gaps import tokens_on
    from bpetools.training.job import size_wanted

    models = {path: bpetools.load(path) for path in args.model}
    settings = _splitting_settings(args, models)
    corpus = training_flags.read_corpus(args, Algorithm.named("convex"), **settings)
    size = size_wanted(corpus, args.vocab_size, None)
    _check_models(models, corpus)
    model_tokens = {}
    for path, model in models.items():
        with _named(path):
            model_tokens[path] = tokens_on(model, corpus)
    check_boundable(corpus)
    warn_dropped(*corpus.dropped)

    with using_threads(args.threads), holding():  # a size that is not reached changes no figure
        rows = _rows(corpus, size, models, model_tokens)
    bound = rows[0]["lower_bound"]
    if args.json:
        summary = {"vocab_size": size, "pretokenizer": corpus.splitting.name, "lower_bound": bound}
        print(json.dumps(summary | {"tokenizers": rows, "caveat": CAVEAT}))
        return
    show(
        f"No vocabulary of {size:,} tokens encodes this text in fewer than {bound:,.0f} tokens.",
        "bold",
    )
    show(f"The text has {format_si(corpus.size, 'B')}, split by {corpus.splitting.name}.\n")
    cells = {"tokenizer": "{tokenizer}", "size>": "{vocab_size:,}", "tokens>": "{tokens:,.0f}"}
    cells |= {"bound>": "{lower_bound:,.0f}", "gap>": "{gap:.2%}"}
    show_rows("How far each tokenizer is above the bound for its size", rows, cells)
    show(CAVEAT)


def _splitting_settings(
    args: argparse.Namespace, models: dict[str, "bpetools.Tokenizer"]
) -> dict[str, Any]:
    """The flags' settings or else the first model's. The models are checked before text is read."""
    settings = flags.splitting_settings(args)
    if not models:
        return settings
    like = bpetools.Corpus.from_texts(["a"], **settings)
    if not settings:
        like = replace(like, splitting=next(iter(models.values())).splitting)
        settings = {"like": like}  # not the model itself, whose alphabet may not be bytes
    _check_models(models, like)
    return settings


def _check_models(models: dict[str, "bpetools.Tokenizer"], corpus: "bpetools.Corpus") -> None:
    from bpetools.training.convex.gaps import check_comparable

    for path, model in models.items():
        with _named(path):
            check_comparable(model, corpus.splitting)


@contextlib.contextmanager
def _named(path: str) -> Iterator[None]:
    try:
        yield
    except BpeToolsError as error:
        raise BpeToolsError(f"{path}: {error}") from error


def _rows(
    corpus: "bpetools.Corpus",
    size: int,
    models: dict[str, "bpetools.Tokenizer"],
    model_tokens: dict[str, float],
) -> list[dict[str, Any]]:
    """The best vocabulary found, BPE, and then the user's models."""
    from bpetools.training.convex.convex import LOWER_BOUND
    from bpetools.training.convex.gaps import comparable_size, tokens_on

    convex = bpetools.train(corpus, size, algorithm="convex")
    bounds = {size: convex.training[LOWER_BOUND]}
    entries = [
        ("convex, trained on this text", size, tokens_on(convex, corpus)),
        ("bpe, trained on this text", size, tokens_on(bpetools.train(corpus, size), corpus)),
    ]
    for path, model in models.items():
        model_size = comparable_size(model, corpus.splitting)
        if model.vocab_size == size:  # such as WordPiece, which spends IDs on second copies
            model_size = max(model_size, size)
        if model_size not in bounds:
            bounds[model_size] = bpetools.lower_bound(corpus, model_size).tokens
        entries.append((path, model_size, model_tokens[path]))
    return [
        {
            "tokenizer": name,
            "vocab_size": entry_size,
            "tokens": tokens,
            "lower_bound": bounds[entry_size],
            "gap": tokens / bounds[entry_size] - 1,
        }
        for name, entry_size, tokens in entries
    ]
