"""Parity training beside Hugging Face's `ParityBpeTrainer`, on the same lines, in one process."""

import argparse
import gzip
import lzma
import time
from pathlib import Path

import tokenizers

from experiments.benchmark.work import warm_bpetools
from experiments.doubling.analysis import LANGUAGES

SIZE = 16_000
DEVELOPMENT = 600  # the first lines of the parallel set; the rest are held out


def lines_of(files: list[Path]) -> list[str]:
    unpack = {".xz": lzma.decompress, ".gz": gzip.decompress}
    contents = (unpack.get(path.suffix, bytes)(path.read_bytes()).decode() for path in files)
    return [line for content in contents for line in content.split("\n") if line]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.parity", description=__doc__
    )
    parser.add_argument(
        "train",
        type=Path,
        help=f"a folder with a folder of text for each of {', '.join(LANGUAGES)}",
    )
    parser.add_argument("parallel", type=Path, help="a folder with a file for each")
    args, bpetools = parser.parse_args(), warm_bpetools()
    texts = {name: lines_of(sorted((args.train / name).iterdir())) for name in LANGUAGES}
    parallel = {name: lines_of(list(args.parallel.glob(f"{name}.*"))) for name in LANGUAGES}
    development = {name: lines[:DEVELOPMENT] for name, lines in parallel.items()}

    began = time.perf_counter()
    sources = {name: bpetools.Corpus.from_texts(lines) for name, lines in texts.items()}
    mix = bpetools.Corpus.mix(sources, shares={"eng_Latn": 0.9, "*": 0.1})
    ours = bpetools.train(mix, SIZE, algorithm="parity", development=development)
    our_seconds = time.perf_counter() - began

    plain = bpetools.train(mix, SIZE)
    plain.save(exported := Path("runs/parity-bpe.json"), "hf")
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = tokenizers.Tokenizer.from_file(str(exported)).pre_tokenizer
    trainer = tokenizers.trainers.ParityBpeTrainer(
        num_merges=SIZE - 256, min_frequency=2, show_progress=False
    )
    began = time.perf_counter()
    trainer.train_from_iterator(
        theirs, list(map(iter, texts.values())), list(map(iter, development.values()))
    )
    their_seconds = time.perf_counter() - began

    totals = {
        name: [
            sum(map(len, tokenizer.encode_batch(lines[DEVELOPMENT:])))
            for lines in parallel.values()
        ]
        for name, tokenizer in (
            ("BPE, 90% English", plain),
            ("our parity", ours),
            ("their parity", theirs),
        )
    }
    for name, tokens in totals.items():
        print(
            f"{name:17} held-out Gini {bpetools.metrics.gini(tokens):.3f}, {sum(tokens):,} tokens"
        )
    gap = max(
        abs(a / b - 1) for a, b in zip(totals["our parity"], totals["their parity"], strict=True)
    )
    print(f"Largest difference in a language's tokens: {gap:.2%}")
    print(
        f"Seconds: ours {our_seconds:.1f}, theirs {their_seconds:.1f}; ratio "
        f"{their_seconds / our_seconds:.1f}"
    )


if __name__ == "__main__":
    main()
