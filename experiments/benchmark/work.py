"""Each tool's way of doing each piece of work.

A function prepares, and returns the work to be timed with a way to describe its output. Every tool
is warmed in the same way: by doing that very work once on a small file of other text, with objects
that are then thrown away.
"""

import functools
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

SIZE = 32_768
SWEEP = (2048, 4096, 8192, 16_384, 32_768)
DOCUMENT_LINES = 100
SENTENCES = 20_000
VOCABULARIES = {
    "gpt2": "gpt2/tokenizer.json",
    "cl100k": "cl100k_base.tiktoken",
    "o200k": "o200k_base.tiktoken",
}

_SAFE_CUT = re.compile(r"(?<=\S) ")

Prepared = tuple[Callable[[], Any], Callable[[Any], str | None]]


class Setting(NamedTuple):
    file: Path
    threads: int
    tokenizers: Path
    variant: str  # a pattern's name


def digest(parts: Iterable[Any]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
        total.update(b"|")
    return total.hexdigest()[:16]


def ids_digest(encoded: Iterable[Any]) -> str:
    import numpy as np

    return digest(np.asarray(ids, np.int32).tobytes() for ids in encoded)


def unchecked(result: Any) -> None:
    """For a tool whose rules differ from the others'."""


def chunks(file: Path) -> Iterator[str]:
    """A file in parts of a few kB, cut where no piece changes, for trainers of iterators."""
    rest = ""
    with open(file, encoding="utf-8-sig") as text:
        while block := text.read(4096):
            cut = _SAFE_CUT.search(block, 2048)
            if cut:
                yield rest + block[: cut.start()]
            rest = block[cut.start() :] if cut else rest + block
    yield rest


def documents(file: Path) -> list[str]:
    lines = file.read_text("utf-8").split("\n")
    return [
        "\n".join(lines[at : at + DOCUMENT_LINES]) for at in range(0, len(lines), DOCUMENT_LINES)
    ]


def sentences(file: Path) -> list[str]:
    """Distinct lines of a sentence's length, from all over a file."""
    lines = list(
        dict.fromkeys(
            line for line in file.read_text("utf-8").split("\n") if 40 <= len(line) <= 100
        )
    )
    return lines[:: max(len(lines) // SENTENCES, 1)][:SENTENCES]


def sweep_texts(file: Path) -> tuple[list[str], list[str]]:
    """20 MB to train on and the next 5 MB to measure on; of a small file, that ratio."""
    with open(file, "rb") as stored:
        data = stored.read(25_000_000)
    parts = [data[at : at + 10_000].decode(errors="ignore") for at in range(0, len(data), 10_000)]
    return parts[: len(parts) * 4 // 5], parts[len(parts) * 4 // 5 :]


def warming_file(folder: Path) -> Path:
    """A little over 2 MB of made-up lines, so that a second thread gets some too."""
    lines = (" ".join(f"wé{n * k % 9973:x}" for k in range(2, 11)) for n in range(32_000))
    (path := folder / "warm.txt").write_text("\n".join(lines), "utf-8")
    return path


def warm_bpetools() -> Any:
    """Compile the kernels, if they are not cached, before a whole process is timed."""
    import bpetools

    texts = [" ".join(f"w{number:b}x{number * number}" for number in range(30_000))] * 2
    tokenizer = bpetools.train(bpetools.Corpus.from_texts(texts, pretokenizer="gpt2"), 3000)
    tokenizer.decode(tokenizer.encode_batch(texts).ids)
    return bpetools


def openai_encoding(folder: Path, name: str) -> Any:
    """tiktoken's own definition of an encoding, with its ranks read from a local file."""
    import tiktoken
    import tiktoken.load
    from tiktoken_ext import openai_public

    def local(*address: Any, **settings: Any) -> dict[bytes, int]:
        return tiktoken.load.load_tiktoken_bpe(str(folder / VOCABULARIES[name]))

    vars(openai_public)["load_tiktoken_bpe"] = local
    return tiktoken.Encoding(**getattr(openai_public, f"{name}_base")())


def train_bpetools(setting: Setting) -> Prepared:
    import bpetools

    def work() -> Any:
        corpus = bpetools.Corpus.from_files(
            setting.file, pretokenizer=setting.variant, threads=setting.threads
        )
        return bpetools.train(corpus, SIZE, min_frequency=1)

    def describe(tokenizer: Any) -> str:
        if setting.variant == "gpt2":  # gigabpe reads line by line and breaks ties its own way
            with open(setting.file, "rb") as lines:
                corpus = bpetools.Corpus.from_texts(lines, pretokenizer="gpt2")
            tokenizer = bpetools.train(corpus, SIZE, min_frequency=1, tie_break="huggingface")
            with tempfile.TemporaryDirectory() as folder:
                tokenizer.save(folder, "gpt2")
                merges = Path(folder, "merges.txt").read_bytes().split(b"\n")[1:-1]
            return digest(merges)
        return digest(map(tokenizer.token_bytes, range(256, tokenizer.vocab_size)))

    return work, describe


def train_gigabpe(setting: Setting) -> Prepared:
    import gigabpe

    def work() -> Any:
        return gigabpe.train_bpe(
            [str(setting.file)], vocab_size=SIZE, pretokenizer="bytelevel", threads=setting.threads
        )

    # It leaves out the bytes that it never sees, and so has room for a few more merges.
    return work, lambda made: digest(" ".join(pair).encode() for pair in made[1][: SIZE - 256])


def cl100k_pattern() -> str:
    from tiktoken_ext import openai_public

    vars(openai_public)["load_tiktoken_bpe"] = lambda *address, **settings: {}
    return str(openai_public.cl100k_base()["pat_str"])


def train_rustbpe(setting: Setting) -> Prepared:
    import rustbpe

    tokenizer, pattern = rustbpe.Tokenizer(), cl100k_pattern()

    def describe(result: None) -> str:
        ranks = sorted(tokenizer.get_mergeable_ranks(), key=lambda entry: entry[1])
        return digest(bytes(token) for token, _ in ranks[256:])

    return lambda: tokenizer.train_from_iterator(
        chunks(setting.file), SIZE, pattern=pattern
    ), describe


def huggingface_bpe(texts: Iterable[str], size: int, pattern: str | None = None) -> Any:
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

    tokenizer, level = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated")] if pattern else []
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [*steps, level(add_prefix_space=False, use_regex=not pattern)]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=level.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def train_tokenizers(setting: Setting) -> Prepared:
    pattern = cl100k_pattern().replace("{1,3}+", "{1,3}")
    return lambda: huggingface_bpe(chunks(setting.file), SIZE, pattern), unchecked


def count(tool: str, setting: Setting) -> Prepared:
    """The peer is our `named` pattern. Its regex, put in a group, counts as a custom one."""
    import bpetools

    pattern = "cl100k" if tool == "named" else f"(?:{cl100k_pattern()})"
    return (
        lambda: bpetools.Corpus.from_files(
            setting.file, pretokenizer=pattern, threads=setting.threads
        ),
        lambda corpus: digest([corpus.ids.tobytes(), corpus.weights.tobytes()]),
    )


def sweep_bpetools(setting: Setting) -> Prepared:
    import bpetools

    training, held_out = sweep_texts(setting.file)

    def work() -> Any:
        corpus = bpetools.Corpus.from_texts(training, pretokenizer="gpt2", threads=setting.threads)
        tokenizer = bpetools.train(corpus, SWEEP[-1], min_frequency=1, tie_break="huggingface")
        for size in SWEEP[:-1]:
            tokenizer.truncate(size)
        return bpetools.metrics.curve(tokenizer, held_out, SWEEP)["tokens"].to_pylist()

    return work, str


def sweep_tokenizers(setting: Setting) -> Prepared:
    training, held_out = sweep_texts(setting.file)
    return lambda: [
        sum(map(len, huggingface_bpe(training, size).encode_batch_fast(held_out))) for size in SWEEP
    ], str


def loader(tool: str, setting: Setting) -> Callable[[], Any]:
    """Loads a published vocabulary, and encodes one word so that nothing is left for later."""
    path = str(setting.tokenizers / VOCABULARIES[setting.variant])
    if tool == "bpetools":
        read = __import__("bpetools").load
    elif tool == "gigatoken":
        read = __import__("gigatoken").Tokenizer
    elif tool == "tokenizers":
        read = __import__("tokenizers").Tokenizer.from_file

    def load() -> Any:
        tokenizer = (
            openai_encoding(setting.tokenizers, setting.variant)
            if tool == "tiktoken"
            else read(path)
        )
        tokenizer.encode("a")
        return tokenizer

    return load


def encode(tool: str, setting: Setting) -> Prepared:
    tokenizer, texts = loader(tool, setting)(), documents(setting.file)
    work = {
        "bpetools": lambda: tokenizer.encode_batch(texts, threads=setting.threads),
        "gigatoken": lambda: tokenizer.encode_batch(texts),
        "tiktoken": lambda: tokenizer.encode_ordinary_batch(texts, num_threads=setting.threads),
    }
    return work[tool], ids_digest


def encode_sentences(tool: str, setting: Setting) -> Prepared:
    tokenizer, texts = loader(tool, setting)(), sentences(setting.file)
    call = tokenizer.encode_ordinary if tool == "tiktoken" else tokenizer.encode
    return lambda: [call(text) for text in texts], ids_digest


def load(tool: str, setting: Setting) -> Prepared:
    return loader(tool, setting), unchecked


def main() -> None:
    kind, tool, file, threads, folder, variant, check = sys.argv[1:]
    setting = Setting(Path(file), int(threads), Path(folder), variant)
    own = globals().get(f"{kind}_{tool}")
    prepare = own or functools.partial(globals()[kind], tool)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        prepare(setting._replace(file=warming_file(Path(scratch))))[0]()
    work, describe = prepare(setting)
    imported, began = set(sys.modules), time.perf_counter()
    result = work()
    seconds = time.perf_counter() - began
    if late := set(sys.modules) - imported:
        sys.exit(f"{tool} imported {min(late)} while it was timed, so it was not warm")
    print(
        json.dumps({"seconds": seconds, "output": describe(result) if check == "check" else None})
    )


if __name__ == "__main__":
    main()
