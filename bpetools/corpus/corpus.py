"""A corpus: distinct words as arrays of IDs, with their weights."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bpetools import progress, text
from bpetools.corpus import counts_file
from bpetools.corpus.alphabet import Alphabet, spell
from bpetools.corpus.batches import count_table, file_batches, file_streams, name_of, text_batches
from bpetools.corpus.parts import parts_of_counts, parts_of_text
from bpetools.corpus.settings import alphabet_of, splitting_like, splitting_of
from bpetools.corpus.shares import multipliers, target_shares
from bpetools.corpus.word_sums import add_and_place_words, only_among
from bpetools.corpus.words import (
    Words,
    check_weight,
    count_batches,
    count_streams,
    join_words,
    read_only,
)
from bpetools.errors import BpeToolsError
from bpetools.files import PathLike
from bpetools.notices import gathering, holding, warn_skipped
from bpetools.output import output_file
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text import Batch, ReadOptions, is_pipe
from bpetools.text.quantities import as_share
from bpetools.text.readers.in_memory import rereadable

_GROUPS_AT_ONCE = 16


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Distinct words in order of first appearance. Make one with a `from_` method, or `mix`.

    Word i is `ids[offsets[i] : offsets[i + 1]]`, and occurs `weights[i]` times.

    The constructors share these settings, which a tokenizer trained on the corpus inherits:

    pretokenizer: a pattern's name (`cl100k-marks`, `gpt2`, `cl100k`, `o200k`, `llama3`, `qwen2`,
        `gpt2-marks`, `qwen2-marks`, `tekken`, `whitespace`, `none`) or a regex.
    digits: `pattern`, `free`, `single`, `left3` or `right3`.
    normalizer: None, `nfc`, `nfkc` or `casefold`.
    alphabet: `bytes` or `chars`.
    end_of_word: a marker, such as `</w>`, that follows each word as a symbol of its own.
    prefix_space: put a space before a text that starts without one.
    special_tokens: strings that are cut out before counting and get reserved IDs.
    like: a tokenizer or a corpus. Its settings are the defaults for the settings above.
    """

    words: Words
    splitting: Pretokenizer
    _alphabet_kind: Alphabet  # without its characters, which `alphabet` finds in the words
    # Counts the same text under another pre-tokenizer. None if the text cannot be read again.
    _recount: "Callable[[Pretokenizer], Corpus | None] | None" = None
    sources: "Mapping[str, Corpus]" = field(default_factory=dict)  # the sources of a mix
    scale: int = 1  # the weight that stands for one occurrence
    dropped: tuple[int, int] = (0, 0)  # words removed for being rare, and their bytes of text
    skipped: int = 0  # records whose text was null or missing
    # In a mix: the number by which each source's weights were multiplied.
    multipliers: Mapping[str, int] = field(default_factory=dict)
    _read: Callable[[], Iterator[Batch]] | None = None  # reads the text that was counted again
    like: Pretokenizer | None = None  # the settings of the `like` argument, before any override
    # In a mix, where known: the index in `words` of each word of each source.
    source_places: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_files(
        cls,
        paths: PathLike | Iterable[PathLike],
        *,
        pretokenizer: str | None = None,
        digits: str | None = None,
        normalizer: str | None = None,
        alphabet: str | None = None,
        end_of_word: str | None = None,
        prefix_space: bool | None = None,
        special_tokens: Iterable[str] = (),
        like: Any = None,
        threads: int | None = None,
        **reading: Any,
    ) -> "Corpus":
        """Stream files, folders, globs or URLs. `reading` takes the settings in docs/input.md.

        The pre-tokenizer is `cl100k-marks` unless one is given, or the files are saved counts.

        >>> Corpus.from_files("eng.txt", document="line")
        <Corpus: 2 distinct words, 15 bytes, cl100k-marks>
        """
        options = ReadOptions.of(reading)
        with gathering():
            files = text.resolve_corpus(paths)
            inherited = splitting_like(like)
            splitting = counts_file.pretokenizer_for(
                files, pretokenizer, digits, normalizer, special_tokens, prefix_space, inherited
            )
            alphabet_kind = alphabet_of(like, alphabet, end_of_word)
            corpus = count_files(files, options, alphabet_kind, threads, splitting)
            warn_skipped(name_of(files), corpus.skipped)
        return replace(corpus, like=inherited)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str | bytes],
        *,
        pretokenizer: str | None = None,
        digits: str | None = None,
        normalizer: str | None = None,
        alphabet: str | None = None,
        end_of_word: str | None = None,
        prefix_space: bool | None = None,
        special_tokens: Iterable[str] = (),
        like: Any = None,
        threads: int | None = None,
    ) -> "Corpus":
        """Count strings, bytes, a data frame or a column. Each item or row is a document.

        >>> corpus = Corpus.from_texts(["a b", "a"])
        >>> corpus.ids.tolist(), corpus.offsets.tolist(), corpus.weights.tolist()
        ([97, 32, 98], [0, 1, 3], [2, 1])
        """
        inherited = splitting_like(like)
        splitting = splitting_of(
            inherited, pretokenizer, digits, normalizer, special_tokens, prefix_space
        )
        alphabet_kind = alphabet_of(like, alphabet, end_of_word)
        corpus = _count_texts(rereadable(texts), alphabet_kind, threads, splitting)
        warn_skipped("texts", corpus.skipped)
        return replace(corpus, like=inherited)

    @classmethod
    def from_counts(
        cls,
        counts: Mapping[str, int] | Mapping[bytes, int],
        *,
        pretokenizer: str | None = None,
        digits: str | None = None,
        normalizer: str | None = None,
        alphabet: str | None = None,
        end_of_word: str | None = None,
        prefix_space: bool | None = None,
        special_tokens: Iterable[str] = (),
        like: Any = None,
    ) -> "Corpus":
        """Take words with their counts. Each is pre-tokenized, so `don't` may become two words.

        >>> Corpus.from_counts({"don't": 3}).weights.tolist()
        [3, 3]
        """
        inherited = splitting_like(like)
        splitting = splitting_of(
            inherited, pretokenizer, digits, normalizer, special_tokens, prefix_space
        )
        alphabet_kind = alphabet_of(like, alphabet, end_of_word)
        words, _ = count_batches(splitting, count_table(counts), threads=1)
        return cls(words, splitting, alphabet_kind, like=inherited)

    @classmethod
    def mix(
        cls,
        sources: "Mapping[str, Corpus]",
        *,
        shares: Mapping[str, float] | None = None,
        temperature: float | None = None,
    ) -> "Corpus":
        """Reweight corpora to these shares of the bytes, or to shares ∝ size^(1/temperature).

        The share of `"*"` is split evenly over the sources not named. With neither argument, each
        source keeps its own size.

        >>> sources = {"x": Corpus.from_counts({"a": 9}), "y": Corpus.from_counts({"b": 1})}
        >>> mix = Corpus.mix(sources, shares={"*": 1})
        >>> (mix.weights / mix.scale).round(2).tolist()
        [5.0, 5.0]
        """
        if shares is not None:
            shares = {name: as_share(f"shares.{name}", share) for name, share in shares.items()}
        sizes = {name: corpus.size for name, corpus in sources.items()}
        factors, scale = multipliers(sizes, target_shares(sizes, shares, temperature))
        return mix_by(sources, factors, scale)

    @cached_property
    def alphabet(self) -> Alphabet:
        """The symbols that merging starts from. Their number is the ID of the first merge."""
        return self._alphabet_kind.covering(self.words)

    @property
    def fixed_tokens(self) -> int:
        """The number of tokens that no merge makes: the alphabet and the special tokens."""
        return len(self.alphabet) + len(self.splitting.added)

    @property
    def ids(self) -> np.ndarray:
        """The symbol IDs of all the words, concatenated (int32)."""
        return self._spelled[0]

    @property
    def offsets(self) -> np.ndarray:
        """Where each word starts in `ids`, and where the last ends (int64)."""
        return self._spelled[1]

    @property
    def weights(self) -> np.ndarray:
        """How often each word occurs (int64). In a mix, one occurrence has the weight `scale`."""
        return read_only(self.words.weights)

    @cached_property
    def size(self) -> int:
        """The bytes of text that the words stand for."""
        return (self.words.size + self.scale // 2) // self.scale

    def word(self, index: int) -> bytes:
        """The text of a word.

        >>> Corpus.from_texts(["to be"]).word(1)
        b' be'
        """
        index = range(len(self))[index]  # checks the index, and resolves a negative one
        start, end = self.words.bounds[index : index + 2]
        return self.words.text[start:end].tobytes()

    def drop_rare(self, min_count: int | str) -> "Corpus":
        """The corpus without the words that occur fewer than `min_count` times.

        >>> len(Corpus.from_counts({"hug": 3, "pug": 2}).drop_rare(3))
        1
        """
        pruner = counts_file.Pruner(self._metadata, min_count)
        frequent = pruner(self.words)
        return self._with_only(frequent, pruner.saved.dropped)

    def _with_only(self, words: Words, dropped: tuple[int, int]) -> "Corpus":
        """The corpus reduced to `words`, which are a subset of its words."""
        if len(words.weights) == len(self):
            return replace(self, words=words, dropped=dropped, sources=dict(self.sources))
        # The sources of a mix lose the same words, because parity training reads them.
        sources = {
            name: source._with_only(only_among(source.words, words), source.dropped)
            for name, source in self.sources.items()
        }
        return replace(
            self, words=words, dropped=dropped, sources=sources, _read=None, source_places={}
        )

    def resplit(self, pretokenizer: str) -> "Corpus":
        """The same text, read again and split by another pre-tokenizer.

        >>> Corpus.from_texts(["to be"]).resplit("none").word(0)
        b'to be'
        """
        return _recount(self, self.splitting.with_pattern(pretokenizer))

    def with_resplits(self, others: Iterable["Corpus"]) -> "Corpus":
        """The corpus, with `others` (its text under other pre-tokenizers) for `resplit` to use."""
        return replace(self, _recount={other.splitting: other for other in others}.get)

    def parts(self, count: int) -> tuple[list[Words], bool]:
        """Divide the words into `count` disjoint parts. The flag says how they were divided.

        It is True if the parts are stretches of the text. Word counts, a pipe, an iterator and a
        mix have no text to read again, so each occurrence goes to a random part and it is False.
        """
        text_parts = None
        if self._read is not None:
            with holding():  # the reader's warnings were already shown on the first reading
                text_parts = parts_of_text(self._read(), self.splitting, self.size, count)
        if not text_parts:
            return parts_of_counts(self.words, self.scale, count), False
        if sum(part.size for part in text_parts) != self.size:
            raise BpeToolsError("its text has changed since it was counted: count it again")
        return text_parts, True

    def save(self, path: PathLike) -> None:
        """Write the words and weights as Parquet, which `from_files` reads back.

        >>> Corpus.from_counts({"hug": 3}).save("hug.parquet")
        >>> Corpus.from_files("hug.parquet").weights.tolist()
        [3]
        """
        with output_file(path, counts_file.SIGNATURE) as file:
            counts_file.write_counts(file, [self.words], lambda: self._metadata)

    def __len__(self) -> int:
        return len(self.words.weights)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} distinct words, {self.size:,} bytes"
        return f"<Corpus: {sizes}, {self.splitting.name}>"

    @property
    def _metadata(self) -> counts_file.CountsMetadata:
        return counts_file.CountsMetadata(self.splitting, self.scale, self.dropped, self.skipped)

    @cached_property
    def _spelled(self) -> tuple[np.ndarray, np.ndarray]:
        ids, offsets = spell(self.words, self.alphabet.symbols(self.splitting))
        return read_only(ids), read_only(offsets)


def count_files(
    files: Sequence[str],
    options: ReadOptions,
    alphabet_kind: Alphabet,
    threads: int | None,
    pretokenizer: Pretokenizer,
) -> Corpus:
    """Count the text files among `files`, and add the words of those that hold saved counts."""
    count_paths = [path for path in files if counts_file.read_metadata(path)]
    text_paths = [path for path in files if path not in count_paths]
    read = partial(file_batches, text_paths, options, pretokenizer)
    with progress.task("Counting bytes", None) as advance:
        streams = file_streams(text_paths, options, pretokenizer, advance)
        words, skipped = count_streams(pretokenizer, streams, threads)
    corpus = Corpus(words, pretokenizer, alphabet_kind, skipped=skipped)
    if count_paths:
        loaded = [load_counts(path, alphabet_kind, pretokenizer) for path in count_paths]
        corpus = add_corpora([*loaded, corpus])
    elif not any(map(is_pipe, text_paths)):
        recount = partial(count_files, files, options, alphabet_kind, threads)
        corpus = replace(corpus, _recount=recount, _read=read)
    if not len(corpus):
        raise BpeToolsError(f"{name_of(files)}: empty, with no text to count")
    return corpus


def load_counts(
    path: str, alphabet_kind: Alphabet, pretokenizer: Pretokenizer, min_count: int = 1
) -> Corpus:
    """Load saved counts. Rare words are dropped during reading, so they need not fit in memory."""
    pruner = counts_file.Pruner(counts_file.settings_of(path, pretokenizer), min_count)
    groups = counts_file.read_groups(path, _GROUPS_AT_ONCE if min_count == 1 else 1)
    words = join_words([pruner(group) for group in groups])
    _, scale, dropped, skipped = pruner.saved
    return Corpus(words, pretokenizer, alphabet_kind, scale=scale, dropped=dropped, skipped=skipped)


def _count_texts(
    texts: Iterable[str | bytes],
    alphabet_kind: Alphabet,
    threads: int | None,
    pretokenizer: Pretokenizer,
) -> Corpus:
    read = partial(text_batches, texts, pretokenizer)
    words, skipped = count_batches(pretokenizer, read(), threads)
    if isinstance(texts, Iterator):  # it is used up, and cannot be read again
        return Corpus(words, pretokenizer, alphabet_kind, skipped=skipped)
    recount = partial(_count_texts, texts, alphabet_kind, threads)
    return Corpus(words, pretokenizer, alphabet_kind, _recount=recount, skipped=skipped, _read=read)


def add_corpora(corpora: Sequence[Corpus]) -> Corpus:
    """The sum of the corpora, with no reweighting."""
    sources = {str(number): corpus for number, corpus in enumerate(corpora)}
    total = mix_by(sources, dict.fromkeys(sources, 1), scale=1)
    return replace(total, sources={}, multipliers={}, source_places={})


def mix_by(sources: Mapping[str, Corpus], factors: Mapping[str, int], scale: int) -> Corpus:
    """Add up the sources named in `factors`. Each occurrence in a source weighs factor / scale."""
    mixed = {name: sources[name] for name in factors}
    first = next(iter(mixed.values()))
    for name, source in mixed.items():
        if source.splitting != first.splitting or source._alphabet_kind != first._alphabet_kind:
            raise BpeToolsError(
                f'the source "{name}" was counted with other settings than the first: count all '
                "the sources with the same pre-tokenizer and alphabet"
            )
    # A source may be a mix itself, with its own scale. Bring all of them to one scale.
    common_scale = math.lcm(*(source.scale for source in mixed.values()))
    source_multipliers = {
        name: factors[name] * (common_scale // source.scale) for name, source in mixed.items()
    }
    check_weight(sum(source_multipliers[name] * mixed[name].words.size for name in mixed))
    tables = [
        source.words._replace(weights=source.words.weights * source_multipliers[name])
        for name, source in mixed.items()
    ]
    dropped = np.sum([source.dropped for source in mixed.values()], axis=0).tolist()
    words, places = (tables[0], []) if len(tables) == 1 else add_and_place_words(tables)
    return Corpus(
        words=words,
        splitting=first.splitting,
        _alphabet_kind=first._alphabet_kind,
        _recount=partial(_mix_again, mixed, factors, scale),
        sources=mixed,
        scale=scale * common_scale,
        dropped=tuple(dropped),
        skipped=sum(source.skipped for source in mixed.values()),
        multipliers=source_multipliers,
        like=first.like,
        source_places=dict(zip(mixed, places, strict=False)),
    )


def _recount(corpus: Corpus, pretokenizer: Pretokenizer) -> Corpus:
    with holding():  # the reader's warnings were already shown on the first reading
        recounted = corpus._recount(pretokenizer) if corpus._recount else None
    if recounted is None:
        raise BpeToolsError(
            f"{pretokenizer.name} must read the text a second time, which word counts, a pipe or a "
            "one-shot iterator do not allow: give it files or a list of texts. In a study, an "
            "algorithm that uses this pre-tokenizer must name it in its resplits"
        )
    return recounted


def _mix_again(
    sources: Mapping[str, Corpus],
    factors: Mapping[str, int],
    scale: int,
    pretokenizer: Pretokenizer,
) -> Corpus:
    """The same mix, with each source counted again under another pre-tokenizer."""
    recounted = {name: _recount(source, pretokenizer) for name, source in sources.items()}
    return mix_by(recounted, factors, scale)
