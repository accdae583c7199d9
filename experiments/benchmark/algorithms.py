"""Each algorithm beside BPE and beside its peer: training and encoding, in one process."""

import argparse
import io
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers

import bpetools
from experiments.benchmark.parity import lines_of
from experiments.doubling.analysis import LANGUAGES

SIZE, BYTES, PATTERN, THREADS = 32_000, 3_000_000, "o200k", 2
ALGORITHMS = ("bpe", "picky", "scaffold", "wordpiece", "unigram")
DOCUMENT_LINES = 100


def ours(algorithm: str, lines: list[str], size: int) -> bpetools.Tokenizer:
    documents = documents_of(lines)
    corpus = bpetools.Corpus.from_texts(documents, pretokenizer=PATTERN, threads=THREADS)
    return bpetools.train(corpus, size, algorithm=algorithm)


def sentencepiece_unigram(lines: list[str], size: int) -> Callable[[list[str]], Any]:
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=(model := io.BytesIO()),
        vocab_size=size,
        byte_fallback=True,
        normalization_rule_name="identity",
        num_threads=THREADS,
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode


def tokenizers_wordpiece(lines: list[str], size: int) -> Callable[[list[str]], Any]:
    peer = tokenizers.Tokenizer(tokenizers.models.WordPiece(max_input_chars_per_word=1 << 20))
    with tempfile.TemporaryDirectory() as folder:
        ours("bpe", ["a"], 256).save(path := Path(folder, "tokenizer.json"), "hf")
        peer.pre_tokenizer = tokenizers.Tokenizer.from_file(str(path)).pre_tokenizer
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.WordPieceTrainer(
        vocab_size=size, initial_alphabet=alphabet, special_tokens=["[UNK]"], show_progress=False
    )
    peer.train_from_iterator(documents_of(lines), trainer)
    return peer.encode_batch_fast


PEERS = {"unigram": sentencepiece_unigram, "wordpiece": tokenizers_wordpiece}


def documents_of(lines: list[str]) -> list[str]:
    starts = range(0, len(lines), DOCUMENT_LINES)
    return ["\n".join(lines[at : at + DOCUMENT_LINES]) for at in starts]


def first_bytes(lines: list[str], size: int) -> list[str]:
    return "\n".join(lines).encode()[:size].decode(errors="ignore").split("\n")[:-1]


def in_turn(works: dict[str, Callable[[], Any]], repeats: int) -> dict[str, tuple[Any, float]]:
    """Each one's result, and its median seconds."""
    results, seconds = {}, {name: list[float]() for name in works}
    for name, work in [*works.items()] * repeats:
        began, results[name] = time.perf_counter(), work()
        seconds[name].append(time.perf_counter() - began)
    return {name: (results[name], statistics.median(seconds[name])) for name in works}


def show_training(lines: list[str], held_out: list[str], repeats: int) -> dict[str, Any]:
    """Each side first does the same work on a fiftieth of the lines."""
    trainers = {name: partial(ours, name) for name in ALGORITHMS}
    trainers |= {one.__name__: partial(one) for one in PEERS.values()}
    for train in trainers.values():
        train(lines[::50], SIZE // 8)
    timed = in_turn({name: partial(one, lines, SIZE) for name, one in trainers.items()}, repeats)
    corpus = bpetools.Corpus.from_texts(documents_of(lines), pretokenizer=PATTERN)
    print(f"{'training':22} seconds  over bpe's  peer's over it  held-out tokens  unused")
    for name, (made, seconds) in timed.items():
        peer = f"{timed[PEERS[name].__name__][1] / seconds:.1f}" if name in PEERS else ""
        tokens = sum(
            map(len, made.encode_batch(held_out) if name in ALGORITHMS else made(held_out))
        )
        unused = len(bpetools.metrics.audit(made, corpus).never) if name in ALGORITHMS else ""
        print(
            f"{name:22} {seconds:7.2f} {seconds / timed['bpe'][1]:11.1f} {peer:>15} {tokens:16,} {unused:>7}"
        )
    return {name: timed[name][0] for name in ALGORITHMS}


def show_encoding(
    made: dict[str, Any], lines: list[str], held_out: list[str], repeats: int
) -> None:
    """The training text, with the tables built and the word cache empty."""
    made |= {f"bpe by {way}": made["bpe"].with_segmenter(way) for way in ("longest", "fewest")}
    documents, seconds = documents_of(lines), {name: list[float]() for name in made}
    for name, tokenizer in [*made.items()] * (repeats + 1):
        (fresh := tokenizer.with_segmenter(tokenizer.segmenter)).encode("a")
        began = time.perf_counter()
        fresh.encode_batch(documents, threads=THREADS)
        seconds[name].append(time.perf_counter() - began)
    medians = {name: statistics.median(some[1:]) for name, some in seconds.items()}
    print(f"\n{'encoding':22} seconds  of bpe's speed  held-out tokens")
    for name, median in medians.items():
        tokens = len(made[name].encode_batch(held_out).ids)
        print(f"{name:22} {median:7.3f} {medians['bpe'] / median:15.2f} {tokens:16,}")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m experiments.benchmark.algorithms", description=__doc__
    )
    parser.add_argument("train", type=Path, help="a folder of text for each language")
    parser.add_argument("parallel", type=Path, help="a file of held-out lines for each language")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    texts = (lines_of(sorted((args.train / name).iterdir())) for name in LANGUAGES)
    lines = [line for some in texts for line in first_bytes(some, BYTES)]
    files = [path for name in LANGUAGES for path in args.parallel.glob(f"{name}.*")]
    made = show_training(lines, held_out := lines_of(files), args.repeats)
    show_encoding(made, lines, held_out, 3 * args.repeats)


if __name__ == "__main__":
    main()
