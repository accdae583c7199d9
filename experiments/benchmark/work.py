"""The timed work of each tool. `__main__.py` runs this module in a new process for every trial.

Each function in `TASKS` does the untimed preparation, and returns the work to be timed. Every tool
is warmed up in the same way: it does the same work once on a small file of different text, with
objects that are then thrown away.
"""

import hashlib
import json
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from experiments.benchmark.records import stored_as

VOCAB_SIZE = 32_768
SWEEP_SIZES = (2048, 4096, 8192, 16_384, 32_768)
DOCUMENT_LINES = 100
SENTENCES = 20_000
VOCABULARIES = {
    "gpt2": "gpt2/tokenizer.json",
    "cl100k": "cl100k_base.tiktoken",
    "o200k": "o200k_base.tiktoken",
}

_SAFE_CUT = re.compile(r"(?<=\S) ")  # a space after a word, where pre-tokenizers split anyway


class Setting(NamedTuple):
    tool: str
    file: Path
    threads: int
    tokenizers: Path  # the folder of published vocabularies
    variant: str  # the name of a pre-tokenizer, of a published vocabulary or of a stored form
    scratch: Path  # a folder for the stored forms of the file, which trials share


class Prepared(NamedTuple):
    work: Callable[[], Any]  # the part that is timed
    # Summarizes what `work` returned, to compare tools. None if their outputs are not comparable.
    digest: Callable[[Any], str] | None = None


def hash_parts(parts: Iterable[Any]) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part)
        hasher.update(b"|")
    return hasher.hexdigest()[:16]


def hash_ids(encoded_texts: Iterable[Any]) -> str:
    import numpy as np

    return hash_parts(np.asarray(ids, np.int32).tobytes() for ids in encoded_texts)


def chunks(file: Path) -> Iterator[str]:
    """Yield a file in chunks of a few kB, for trainers that take an iterator.

    The cuts do not change how the text is split into words.
    """
    pending = ""
    with open(file, encoding="utf-8-sig") as text:
        while block := text.read(4096):
            cut = _SAFE_CUT.search(block, 2048)
            if cut:
                yield pending + block[: cut.start()]
                pending = block[cut.start() :]
            else:
                pending += block
    yield pending


def documents_of(lines: list[str]) -> list[str]:
    """Join the lines into documents of `DOCUMENT_LINES` lines."""
    starts = range(0, len(lines), DOCUMENT_LINES)
    return ["\n".join(lines[start : start + DOCUMENT_LINES]) for start in starts]


def sentences(file: Path) -> list[str]:
    """Distinct lines of 40 to 100 characters, spread evenly over a file."""
    lines = file.read_text("utf-8").split("\n")
    candidates = list(dict.fromkeys(line for line in lines if 40 <= len(line) <= 100))
    step = max(len(candidates) // SENTENCES, 1)
    return candidates[::step][:SENTENCES]


def sweep_texts(file: Path) -> tuple[list[str], list[str]]:
    """20 MB to train on, and the next 5 MB to measure on. A smaller file is split 4 to 1."""
    with open(file, "rb") as stream:
        data = stream.read(25_000_000)
    starts = range(0, len(data), 10_000)
    texts = [data[start : start + 10_000].decode(errors="ignore") for start in starts]
    training_count = len(texts) * 4 // 5
    return texts[:training_count], texts[training_count:]


def write_warm_up_file(folder: Path) -> Path:
    """A little over 2 MB of made-up lines, which is enough to give a second thread some work."""
    lines = (" ".join(f"wé{n * k % 9973:x}" for k in range(2, 11)) for n in range(32_000))
    path = folder / "warm.txt"
    path.write_text("\n".join(lines), "utf-8")
    return path


def compile_kernels() -> None:
    """Compile and cache the kernels of bpetools, so that no timed process has to."""
    import bpetools

    texts = [" ".join(f"w{number:b}x{number * number}" for number in range(30_000))] * 2
    tokenizer = bpetools.train(bpetools.Corpus.from_texts(texts, pretokenizer="gpt2"), 3000)
    tokenizer.decode(tokenizer.encode_batch(texts).ids)


def openai_encoding(folder: Path, name: str) -> Any:
    """tiktoken's own definition of an encoding, with its ranks read from a local file."""
    import tiktoken
    import tiktoken.load
    from tiktoken_ext import openai_public

    def load_local_ranks(*url: Any, **settings: Any) -> dict[bytes, int]:
        return tiktoken.load.load_tiktoken_bpe(str(folder / VOCABULARIES[name]))

    vars(openai_public)["load_tiktoken_bpe"] = load_local_ranks
    return tiktoken.Encoding(**getattr(openai_public, f"{name}_base")())


def cl100k_pattern() -> str:
    """tiktoken's regex for cl100k, without downloading its ranks."""
    from tiktoken_ext import openai_public

    vars(openai_public)["load_tiktoken_bpe"] = lambda *url, **settings: {}
    return str(openai_public.cl100k_base()["pat_str"])


def train_bpetools(setting: Setting) -> Prepared:
    import bpetools

    def work() -> Any:
        corpus = bpetools.Corpus.from_files(
            setting.file, pretokenizer=setting.variant, threads=setting.threads
        )
        return bpetools.train(corpus, VOCAB_SIZE, min_frequency=1)

    def digest(tokenizer: Any) -> str:
        if setting.variant != "gpt2":
            return hash_parts(map(tokenizer.token_bytes, range(256, tokenizer.vocab_size)))
        # gigabpe reads line by line and breaks ties differently, so train again by its rules.
        with open(setting.file, "rb") as lines:
            corpus = bpetools.Corpus.from_texts(lines, pretokenizer="gpt2")
        tokenizer = bpetools.train(corpus, VOCAB_SIZE, min_frequency=1, tie_break="huggingface")
        with tempfile.TemporaryDirectory() as folder:
            tokenizer.save(folder, "gpt2")
            merges = Path(folder, "merges.txt").read_bytes().split(b"\n")[1:-1]
        return hash_parts(merges)

    return Prepared(work, digest)


def train_gigabpe(setting: Setting) -> Prepared:
    import gigabpe

    def work() -> Any:
        return gigabpe.train_bpe(
            [str(setting.file)],
            vocab_size=VOCAB_SIZE,
            pretokenizer="bytelevel",
            threads=setting.threads,
        )

    def digest(model: Any) -> str:
        # gigabpe leaves out the bytes that it never sees, so it has room for a few more merges.
        merges = model[1][: VOCAB_SIZE - 256]
        return hash_parts(" ".join(pair).encode() for pair in merges)

    return Prepared(work, digest)


def train_rustbpe(setting: Setting) -> Prepared:
    import rustbpe

    tokenizer = rustbpe.Tokenizer()
    pattern = cl100k_pattern()

    def work() -> None:
        tokenizer.train_from_iterator(chunks(setting.file), VOCAB_SIZE, pattern=pattern)

    def digest(_: None) -> str:
        ranks = sorted(tokenizer.get_mergeable_ranks(), key=lambda entry: entry[1])
        return hash_parts(bytes(token) for token, _ in ranks[256:])

    return Prepared(work, digest)


def huggingface_bpe(texts: Iterable[str], size: int, pattern: str | None = None) -> Any:
    """Train byte-level BPE with tokenizers. With no pattern, the text is split as GPT-2 does."""
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated")] if pattern else []
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not pattern)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, byte_level])
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def train_tokenizers(setting: Setting) -> Prepared:
    # Its regex engine does not read `{1,3}+` as a possessive repeat.
    pattern = cl100k_pattern().replace("{1,3}+", "{1,3}")
    return Prepared(lambda: huggingface_bpe(chunks(setting.file), VOCAB_SIZE, pattern))


def train(setting: Setting) -> Prepared:
    """From a file to a vocabulary of `VOCAB_SIZE` tokens."""
    by_tool = {
        "bpetools": train_bpetools,
        "gigabpe": train_gigabpe,
        "rustbpe": train_rustbpe,
        "tokenizers": train_tokenizers,
    }
    return by_tool[setting.tool](setting)


def count(setting: Setting) -> Prepared:
    """Count words with a custom regex. The peer, "named", is our built-in cl100k pre-tokenizer.

    The custom regex is that of cl100k inside a group, so that bpetools does not recognise it.
    """
    import bpetools

    pattern = "cl100k" if setting.tool == "named" else f"(?:{cl100k_pattern()})"

    def work() -> Any:
        return bpetools.Corpus.from_files(
            setting.file, pretokenizer=pattern, threads=setting.threads
        )

    def digest(corpus: Any) -> str:
        return hash_parts([corpus.ids.tobytes(), corpus.weights.tobytes()])

    return Prepared(work, digest)


def count_stored(setting: Setting) -> Prepared:
    """Count the text as JSON Lines. The peers are the plain file, and the same on one thread."""
    import bpetools

    path = setting.file
    if setting.tool != "plain":
        path = stored_as(setting.file, setting.variant, setting.scratch)
    threads = 1 if setting.tool == "one-thread" else setting.threads

    def digest(corpus: Any) -> str:
        return hash_parts([corpus.ids.tobytes(), corpus.weights.tobytes()])

    return Prepared(
        lambda: bpetools.Corpus.from_files(path, pretokenizer="gpt2", threads=threads),
        None if setting.tool == "plain" else digest,  # records cut some words in two
    )


def sweep_bpetools(training: list[str], held_out: list[str], threads: int) -> list[int]:
    import bpetools

    corpus = bpetools.Corpus.from_texts(training, pretokenizer="gpt2", threads=threads)
    tokenizer = bpetools.train(corpus, SWEEP_SIZES[-1], min_frequency=1, tie_break="huggingface")
    for size in SWEEP_SIZES[:-1]:
        tokenizer.truncate(size)  # the peer also ends up with a tokenizer of each size
    return bpetools.metrics.curve(tokenizer, held_out, SWEEP_SIZES)["tokens"].to_pylist()


def sweep_tokenizers(training: list[str], held_out: list[str]) -> list[int]:
    return [
        sum(map(len, huggingface_bpe(training, size).encode_batch_fast(held_out)))
        for size in SWEEP_SIZES
    ]


def sweep(setting: Setting) -> Prepared:
    """Train a tokenizer of each of the `SWEEP_SIZES`, and count its tokens on held-out text."""
    training, held_out = sweep_texts(setting.file)
    if setting.tool == "bpetools":
        return Prepared(lambda: sweep_bpetools(training, held_out, setting.threads), str)
    return Prepared(lambda: sweep_tokenizers(training, held_out), str)


def load_vocabulary(setting: Setting) -> Any:
    """Load a published vocabulary. One word is encoded, so that no set-up is left for later."""
    path = str(setting.tokenizers / VOCABULARIES[setting.variant])
    tokenizer: Any
    if setting.tool == "bpetools":
        import bpetools

        tokenizer = bpetools.load(path)
    elif setting.tool == "gigatoken":
        import gigatoken

        tokenizer = gigatoken.Tokenizer(path)
    elif setting.tool == "tokenizers":
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(path)
    else:
        tokenizer = openai_encoding(setting.tokenizers, setting.variant)
    tokenizer.encode("a")
    return tokenizer


def load(setting: Setting) -> Prepared:
    return Prepared(lambda: load_vocabulary(setting))


def encode(setting: Setting) -> Prepared:
    """Encode a whole file as one batch of documents."""
    tokenizer = load_vocabulary(setting)
    texts = documents_of(setting.file.read_text("utf-8").split("\n"))
    by_tool = {
        "bpetools": lambda: tokenizer.encode_batch(texts, threads=setting.threads),
        "gigatoken": lambda: tokenizer.encode_batch(texts),
        "tiktoken": lambda: tokenizer.encode_ordinary_batch(texts, num_threads=setting.threads),
    }
    return Prepared(by_tool[setting.tool], hash_ids)


def encode_sentences(setting: Setting) -> Prepared:
    """Encode short lines, with one call for each."""
    tokenizer = load_vocabulary(setting)
    texts = sentences(setting.file)
    encode_text = tokenizer.encode_ordinary if setting.tool == "tiktoken" else tokenizer.encode
    return Prepared(lambda: [encode_text(text) for text in texts], hash_ids)


TASKS = {
    "train": train,
    "count": count,
    "count_stored": count_stored,
    "sweep": sweep,
    "load": load,
    "encode": encode,
    "encode_sentences": encode_sentences,
}


def main() -> None:
    kind, tool, file, threads, folder, variant, shared_scratch, check = sys.argv[1:]
    setting = Setting(tool, Path(file), int(threads), Path(folder), variant, Path(shared_scratch))
    prepare = TASKS[kind]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        warm_up = setting._replace(file=write_warm_up_file(Path(scratch)), scratch=Path(scratch))
        prepare(warm_up).work()

    prepared = prepare(setting)
    modules_before = set(sys.modules)
    start, processor_start = time.perf_counter(), time.process_time()
    output = prepared.work()
    seconds = time.perf_counter() - start
    cores = (time.process_time() - processor_start) / seconds
    late_imports = set(sys.modules) - modules_before
    if late_imports:
        sys.exit(f"{tool} imported {min(late_imports)} while it was timed, so it was not warmed up")

    digest = prepared.digest(output) if check == "check" and prepared.digest else None
    print(json.dumps({"seconds": seconds, "cores": cores, "digest": digest}))


if __name__ == "__main__":
    main()
