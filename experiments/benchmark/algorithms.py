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


def counted(lines: list[str]) -> bpetools.Corpus:
    return bpetools.Corpus.from_texts(documents_of(lines), pretokenizer=PATTERN, threads=THREADS)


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
        bpetools.train(counted(["a"]), 256).save(path := Path(folder, "tokenizer.json"), "hf")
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


def works_on(lines: list[str], size: int) -> dict[str, Callable[[], Any]]:
    works: dict[str, Callable[[], Any]] = {"counting": partial(counted, lines)}
    corpus = counted(lines)
    works |= {name: partial(bpetools.train, corpus, size, algorithm=name) for name in ALGORITHMS}
    return works | {one.__name__: partial(one, lines, size) for one in PEERS.values()}


def show_training(lines: list[str], held_out: list[str], repeats: int) -> dict[str, Any]:
    """Each side first does the same work on a fiftieth of the lines. A peer counts as it trains."""
    in_turn(works_on(lines[::50], SIZE // 8), 1)
    timed = in_turn(works_on(lines, SIZE), repeats)
    corpus, counting = timed["counting"]
    print(f"counting the words: {counting:.2f} s")
    for name in ALGORITHMS:
        made, seconds = timed[name]
        unused = bpetools.metrics.ownership(made, {"all": corpus})["unused_tokens"][0].as_py()
        print(
            f"{name:10} {seconds:6.2f} s, {seconds / timed['bpe'][1]:4.1f} times bpe's; "
            f"{len(made.encode_batch(held_out).ids):,} held-out tokens; {unused} unused"
        )
    for name, peer in PEERS.items():
        encode, seconds = timed[peer.__name__]
        print(
            f"{peer.__name__}: {seconds:.1f} s, {seconds / (counting + timed[name][1]):.1f} times "
            f"ours with the counting; {sum(map(len, encode(held_out))):,} held-out tokens"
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
