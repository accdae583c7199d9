"""What a flag takes as a quantity, its counterpart in Python takes too."""

import argparse
import importlib
from functools import cache, partial
from types import SimpleNamespace

import pytest

import bpetools
from bpetools import BpeToolsError, Corpus, documents, metrics
from bpetools.cli import COMMANDS, flags
from bpetools.training import Algorithm
from tests.notebooks.data import LINES

pytestmark = pytest.mark.filterwarnings("ignore::bpetools.BpeToolsWarning")

ENGLISH = LINES["eng"]
TEXTS = {name: documents(lines) for name, lines in LINES.items()}
STUDY = {"sources": TEXTS, "sweep": {"vocab_size": 280}, "evaluate": {"parallel": TEXTS}}


@pytest.fixture(scope="module")
def calls(tokenizer, tmp_path_factory):
    """Each function of Python, with arguments that work, and a result that can be compared."""
    sources = {name: Corpus.from_texts(lines) for name, lines in LINES.items()}
    mix, folder = Corpus.mix(sources), tmp_path_factory.mktemp("quantities")
    results = cache(partial(bpetools.run, STUDY, folder / "results", report=False))

    def call(function, *arguments, outcome=lambda result: result, **defaults):
        return lambda **settings: outcome(function(*arguments, **defaults | settings))

    def summary(function, *arguments, **defaults):
        outcome = bpetools.Results.summary
        return call(function, *arguments, outcome=outcome, report=False, force=True, **defaults)

    small = tokenizer.truncate(270)
    return SimpleNamespace(
        advise=call(lambda **given: bpetools.advise(results(), **given), width=8, parameters=99),
        audit=call(metrics.audit, tokenizer, ENGLISH, outcome=lambda audit: audit.rare.tolist()),
        bound=call(bpetools.lower_bound, mix, vocab_size=260, outcome=repr),
        compare=summary(bpetools.compare, {"mine": tokenizer}, texts=TEXTS),
        count=call(bpetools.count, TEXTS["eng"], "counts.parquet"),
        curve=lambda size: metrics.curve(tokenizer, ENGLISH, [size]),
        drop_rare=call(mix.drop_rare, outcome=len),
        encode=call(tokenizer.encode, " ".join(ENGLISH), dropout=0.5, seed=1, outcome=list),
        encode_batch=call(tokenizer.encode_batch, ENGLISH, outcome=lambda batch: list(batch.ids)),
        extend=call(bpetools.extend, small, mix),
        from_texts=call(Corpus.from_texts, ENGLISH, outcome=repr),
        infer_mix=call(bpetools.infer_mix, tokenizer, sources, merges=10),
        length=call(metrics.length, tokenizer, ENGLISH, resamples=20),
        mix=lambda share: Corpus.mix(sources, shares={"eng": share, "deu": 1}).weights.tolist(),
        prune=call(bpetools.prune, tokenizer, mix),
        run=summary(bpetools.run, STUDY),
        sample=call(bpetools.sample, STUDY, "sample.jsonl", budget=900),
        search=call(bpetools.search_mix, STUDY, vocab_size=270, rounds=2),
        trace=call(bpetools.trace, mix, rounds=3, outcome=lambda trace: trace.to_json()),
        train=call(bpetools.train, mix),
        truncate=tokenizer.truncate,
    )


# The flags, the function and the parameter, and a quantity as it is written and as a number.
CASES = [
    ("advise --width", "advise", "width", "2k", 2000),
    ("advise --parameters", "advise", "parameters", "50M", 50_000_000),
    ("", "advise", "parameters", 1e9, 1_000_000_000),
    ("advise --context-length", "advise", "context_length", "8k", 8000),
    ("advise --layers", "advise", "layers", "1e1", 10),
    ("advise --training-tokens", "advise", "training_tokens", "100B", 10**11),
    ("advise --min-occurrences", "advise", "min_occurrences", "1k", 1000),
    ("bound --vocab-size", "bound", "vocab_size", "0.27k", 270),
    ("encode --dropout", "encode", "dropout", "10%", 0.1),
    ("encode --seed", "encode", "seed", "1k", 1000),
    ("extend --add", "extend", "add", "1e1", 10),
    ("extend --vocab-size", "extend", "vocab_size", "0.28k", 280),
    ("infer-mix --merges", "infer_mix", "merges", "2e1", 20),
    ("infer-mix --parts", "infer_mix", "parts", "2", 2),
    ("inspect --rare", "audit", "rare", "0.1k", 100),
    ("prune --vocab-size", "prune", "vocab_size", "0.28k", 280),
    ("sample --budget", "sample", "budget", "2kB", 2000),
    ("sample --seed", "sample", "seed", "1k", 1000),
    ("search --vocab-size", "search", "vocab_size", "0.28k", 280),
    ("search --max-tokens", "search", "max_tokens", "105%", 1.05),
    ("search --rounds", "search", "rounds", "3", 3),
    ("trace --rounds", "trace", "rounds", "1e1", 10),
    ("trace --top", "trace", "top", "1k", 1000),
    ("trace --words", "trace", "words", "1k", 1000),
    ("", "trace", "min_frequency", "0.2k", 200),
    ("train --vocab-size", "train", "vocab_size", "0.28k", 280),
    ("train --num-merges", "train", "num_merges", "1e1", 10),
    ("--min-count", "count", "min_count", "0.05k", 50),
    ("--min-count", "drop_rare", "min_count", "0.05k", 50),
    ("--memory-limit", "count", "memory_limit", "2GB", 2 * 10**9),
    ("--memory-limit", "run", "memory_limit", "2GiB", 2 << 30),
    *(
        ("--threads", function, "threads", "2", 2)
        for function in ("bound", "compare", "count", "encode_batch", "from_texts", "infer_mix")
    ),
    *(("--threads", function, "threads", "2", 2) for function in ("run", "sample", "search")),
    ("", "curve", "size", "0.28k", 280),
    ("", "length", "context_length", "1e1", 10),
    ("", "length", "resamples", "1k", 1000),
    ("", "mix", "share", "90%", 0.9),
    ("", "truncate", "vocab_size", "0.28k", 280),
]
WITHOUT_COUNTERPART = {"encode --shard-tokens"}  # only the command line writes shards
OPTIONS = {
    "alpha": ("150%", 1.5),
    "max_token_length": ("3e0", 3),
    "min_frequency": ("0.05k", 50),
    "reserve_numbers": ("1", 1),
    "threshold": ("60%", 0.6),
    "transition": ("95%", 0.95),
    "window": ("1e1", 10),
}


@pytest.mark.parametrize("_flag, function, parameter, written, number", CASES)
def test_a_quantity_means_its_number(_flag, function, parameter, written, number, calls):
    call = getattr(calls, function)
    if parameter == "min_occurrences":
        call = partial(call, training_tokens=10_000)
    assert call(**{parameter: written}) == call(**{parameter: number})
    with pytest.raises(BpeToolsError, match='"lots" is not a'):
        call(**{parameter: "lots"})


def test_every_flag_with_a_quantity_is_among_the_cases():
    covered = {flag for flag, *_ in CASES} | WITHOUT_COUNTERPART
    seen = set()
    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"bpetools.cli.{command.replace('-', '_')}").add_arguments(parser)
        for action in parser._actions:
            if action.type in (flags.count, flags.size, flags.share) or action.metavar in (
                "N",
                "SIZE",
            ):
                flag = action.option_strings[0]
                seen.add(flag if flag in covered else f"{command} {flag}")
    assert seen == covered - {""}


@pytest.mark.parametrize("name", Algorithm.built_in())
def test_the_options_of_an_algorithm(name):
    algorithm = Algorithm.named(name)
    options = algorithm.options.keys() - {"tie_break", "whole_characters"}
    mix = Corpus.mix({name: Corpus.from_texts(lines) for name, lines in LINES.items()})
    lines = {"development": LINES} if algorithm.needs_development else {}
    written, numbers = ({option: OPTIONS[option][at] for option in options} for at in (0, 1))
    train = partial(bpetools.train, mix, algorithm=name, **lines)
    assert train("0.53k", **written).to_json() == train(530, **numbers).to_json()
