"""Measure the lower bound and the convex algorithms: gaps, held-out tokens, time and memory."""

import argparse
import random
import tempfile
import time
import unicodedata
from collections import defaultdict
from functools import partial
from pathlib import Path

import bpetools
from experiments.benchmark.algorithms import (
    BYTES_PER_LANGUAGE,
    PRETOKENIZER,
    THREADS,
    VOCAB_SIZE,
    count_words,
    first_lines,
    time_in_turns,
)
from experiments.benchmark.parity import DEVELOPMENT_LINES, Lines, count_held_out_tokens, read_lines
from experiments.benchmark.process import run_bpetools
from experiments.doubling.analysis import LANGUAGES

PARTS = ("growth", "training", "parity", "languages")
PARITY_SIZE = 16_000
LANGUAGE_SIZES = (300, 1_024, 4_096, 32_000)


def gap(tokenizer: bpetools.Tokenizer, corpus: bpetools.Corpus, bound: float) -> float:
    return float(tokenizer.count_tokens(corpus).sum() / bound - 1)


def compare_training(lines: list[str], held_out: list[str], repeats: int) -> None:
    corpus, small = count_words(lines), count_words(lines[::200])
    algorithms = ("bpe", "unigram", "convex")
    for algorithm in algorithms:  # the warm-up
        bpetools.train(small, 1000, algorithm=algorithm)
    jobs = {
        name: partial(bpetools.train, corpus, VOCAB_SIZE, algorithm=name) for name in algorithms
    }
    trained, seconds = time_in_turns(dict(jobs), repeats)
    bound = trained["convex"].training["lower_bound"]
    tokens = {name: len(trained[name].encode_batch(held_out).ids) for name in algorithms}
    print(f"{len(corpus):,} distinct words; the bound at {VOCAB_SIZE:,} tokens is {bound:,.0f}")
    for name in algorithms:
        print(
            f"{name:8} {seconds[name]:5.1f} s, {seconds[name] / seconds['unigram']:.2f} times "
            f"unigram's; gap {gap(trained[name], corpus, bound):.2%}; {tokens[name]:,} held-out "
            f"tokens, {tokens[name] / tokens['bpe'] - 1:+.2%} against bpe"
        )


def compare_parity(texts: Lines, parallel: Lines) -> None:
    mix = bpetools.Corpus.mix({name: count_words(lines) for name, lines in texts.items()})
    # Development lines are put in NFC, so the held-out lines must be too.
    parallel = {
        name: [unicodedata.normalize("NFC", line) for line in lines]
        for name, lines in parallel.items()
    }
    development = {name: lines[:DEVELOPMENT_LINES] for name, lines in parallel.items()}
    tokens = {}
    for algorithm in ("parity", "convex-parity"):
        start = time.perf_counter()
        trained = bpetools.train(mix, PARITY_SIZE, algorithm=algorithm, development=development)
        print(f"{algorithm} takes {time.perf_counter() - start:.1f} s")
        tokens[algorithm] = count_held_out_tokens(trained, parallel)
        if algorithm == "parity":
            by_fewest = trained.with_segmenter("fewest")
            tokens["parity by fewest"] = count_held_out_tokens(by_fewest, parallel)
    for name, counts in tokens.items():
        print(
            f"{name:17} worst language {max(counts):,} "
            f"({max(counts) / max(tokens['parity']) - 1:+.2%}), total {sum(counts):,} "
            f"({sum(counts) / sum(tokens['parity']) - 1:+.2%})"
        )


def enciphered(text: str, seed: int) -> str:
    """The text with its letters exchanged for others of the same kind, which gives new words."""
    kinds = defaultdict(list)
    for letter in sorted(filter(str.isalpha, set(text))):
        script = unicodedata.name(letter, "").partition(" ")[0]
        kinds[script, unicodedata.category(letter), len(letter.encode())].append(letter)
    draw = random.Random(seed)
    table: dict[int, str] = {}
    for letters in kinds.values():
        table.update(zip(map(ord, letters), draw.sample(letters, len(letters)), strict=True))
    return text.translate(table)


def measure_growth(lines: list[str]) -> None:
    """Whole processes: on the text, and on ten copies of it, of which nine are enciphered."""
    text = "\n".join(lines) + "\n"
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "text.txt"), Path(folder, "model.json")
        for copies in (1, 10):
            with open(path, "w", encoding="utf-8") as file:
                file.writelines(enciphered(text, seed) if seed else text for seed in range(copies))
            flags = "--pretokenizer", PRETOKENIZER, "--vocab-size", VOCAB_SIZE, "--out", model
            process = run_bpetools("train", path, "--algorithm=convex", *flags, threads=THREADS)
            trained = bpetools.load(model)
            corpus = bpetools.Corpus.from_files(path, like=trained)
            print(
                f"{len(corpus):9,} distinct words: {process.seconds:.0f} s, {process.peak_mb:,.0f} "
                f"MB, gap {gap(trained, corpus, trained.training['lower_bound']):.2%}"
            )


def measure_languages(train: Path) -> None:
    print(f"{'gap at':12}", *(f"{size:7,}" for size in LANGUAGE_SIZES), "seconds")
    for folder in sorted(filter(Path.is_dir, train.iterdir())):
        corpus = bpetools.Corpus.from_files(folder)
        gaps = []
        start = time.perf_counter()
        for size in LANGUAGE_SIZES:
            trained = bpetools.train(corpus, size, algorithm="convex")
            gaps.append(f"{gap(trained, corpus, trained.training['lower_bound']):7.2%}")
        print(f"{folder.name:12}", *gaps, f"{time.perf_counter() - start:7.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.convex", description=__doc__
    )
    add = parser.add_argument
    add("train", type=Path, help="a folder with a folder of text for each language")
    add("parallel", type=Path, help="a folder with a file of held-out lines for each language")
    add("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure (default: all)")
    add("--repeats", type=int, default=3, help="runs of each trainer (default: 3)")
    args = parser.parse_args()
    texts = {
        name: first_lines(read_lines(sorted((args.train / name).iterdir())), BYTES_PER_LANGUAGE)
        for name in LANGUAGES
    }
    parallel = {name: read_lines(list(args.parallel.glob(f"{name}.*"))) for name in LANGUAGES}
    lines = [line for language in texts.values() for line in language]
    if "growth" in args.parts:  # first, as a child's peak memory is at least its parent's
        measure_growth(lines)
    if "training" in args.parts:
        held_out = [line for language in parallel.values() for line in language]
        compare_training(lines, held_out, args.repeats)
    if "parity" in args.parts:
        compare_parity(texts, parallel)
    if "languages" in args.parts:
        measure_languages(args.train)


if __name__ == "__main__":
    main()
