"""Token counts from encoding a text or a corpus's words, and the input that is lost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import Words, read_only
from bpetools.errors import BpeToolsError
from bpetools.kernels.counting.word_table import copy_words
from bpetools.kernels.machine import PADDING
from bpetools.kernels.vocabulary import sum_by_text
from bpetools.model.model import Model
from bpetools.model.sizes import Sizes
from bpetools.pretokenize.pretokenizer import Pieces, Pretokenizer
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.text import Batch, batches, line_feeds
from bpetools.text.storage.memory import is_data
from bpetools.tokenizer.encoded import EncodedBatch
from bpetools.tokenizer.engine import Engine, with_positions
from bpetools.tokenizer.losses import Losses, lost_by_dropping, lost_by_stripping
from bpetools.tokenizer.protocol import AnyTokenizer, Usage

_WORDS_AT_ONCE = 1 << 16
_EMPTY = np.zeros(0, np.int32)
_SEPARATORS = list(b" \r\n")  # the bytes at which subword-nmt splits words


def usage_at(
    engine: Engine,
    text: Batch,
    truncations: Sizes,
    sizes: Sequence[int],
    by_line: bool,
    keep_ids: bool,
) -> list[Usage]:
    """The usage at each vocabulary size, from one encoding with the whole model."""
    model = engine.model
    # For each size: how many of its tokens each token of the whole model becomes.
    token_lengths = [truncations.token_lengths(size) for size in sizes]
    is_separator = np.zeros(model.size, bool)
    if _ignores_separators(model):
        is_separator[model.byte_ids[_SEPARATORS]] = True
        token_lengths = [np.where(is_separator, 0, lengths) for lengths in token_lengths]

    histogram = np.zeros(model.size, np.int64)
    document_tokens = np.zeros((len(sizes), len(text.offsets) - 1), np.int64)
    line_count = text.data.count(b"\n") + 1 if by_line else 0
    line_tokens = np.zeros((len(sizes), line_count), np.int64)
    kept_ids = [_EMPTY]
    id_offsets = np.zeros(len(text.offsets), np.int64)
    piece_counts, lost_bytes = np.zeros((2, len(text.offsets) - 1), np.int64)  # by document
    multibyte_count = first_line = 0
    for first_document, batch, pieces in _split(model, text):
        ids, starts = engine.encode_pieces(_with_line_starts(pieces) if by_line else pieces)
        document_starts, line_starts = np.split(starts, [len(pieces.documents)])
        histogram += np.bincount(ids, minlength=model.size)
        if keep_ids:
            kept_ids.append(ids.copy())
            documents = slice(first_document + 1, first_document + len(document_starts))
            id_offsets[documents] += np.diff(document_starts)
        for row, lengths in enumerate(token_lengths):
            sum_by_text(lengths, ids, document_starts, document_tokens[row, first_document:])
            if by_line:
                sum_by_text(lengths, ids, line_starts, line_tokens[row, first_line:])
        first_line += max(len(line_starts) - 2, 0)  # the last line continues in the next batch
        in_batch = slice(first_document, first_document + len(pieces.documents) - 1)
        piece_counts[in_batch] += _count_pieces(model, pieces)
        multibyte_count += int(np.count_nonzero(pieces.text >= 0xC0))  # UTF-8 lead bytes
        lost_bytes[in_batch] += _losses_in(engine, batch, pieces).total
    histogram[is_separator] = 0

    text_bytes = len(text.data)
    piece_count = int(piece_counts.sum())
    lost_share = min(int(lost_bytes.sum()) / max(text_bytes, 1), 1.0)
    usages = []
    for row, counts in enumerate(truncations.histograms(histogram, sizes)):
        split_share = None
        if multibyte_count:
            cuts_character = model.cuts_character[truncations.kept(sizes[row])]
            split_share = int(counts @ cuts_character) / multibyte_count
        lines = line_tokens[row] if by_line else None
        lengths = document_tokens[row]
        usage = Usage(text_bytes, counts, lengths, piece_count, split_share, lost_share, lines)
        usages.append(usage._replace(document_pieces=piece_counts, document_losses=lost_bytes))
    if keep_ids and sizes[-1] >= model.size:
        encoded = EncodedBatch(np.concatenate(kept_ids), id_offsets.cumsum())
        usages[-1] = usages[-1]._replace(encoded=encoded)
    return usages


def counted_tokens(truncations: Sizes, encoded: EncodedBatch, size: int) -> EncodedBatch:
    """See `AnyTokenizer.counted_tokens`."""
    model = truncations.model
    ids, offsets = encoded.ids, encoded.offsets
    if size < model.size:
        parts, bounds = truncations.token_parts(size)
        starts = np.append(0, truncations.token_lengths(size)[ids].cumsum())
        spelled = np.empty(starts[-1] + PADDING, np.int32)
        copy_words(
            read_only(parts.view(np.uint8)), parts.itemsize * bounds, ids, spelled.view(np.uint8)
        )
        ids, offsets = spelled[: starts[-1]], starts[offsets]
    if _ignores_separators(model):
        is_counted = ~np.isin(ids, model.byte_ids[_SEPARATORS])
        ids, offsets = ids[is_counted], np.append(0, is_counted.cumsum())[offsets]
    return EncodedBatch(ids, offsets)


def losses(engine: Engine, text: Batch) -> Losses:
    """The lost input of each document. `usage_at` reports the sum as a share of the bytes."""
    totals = Losses.zeros(len(text.offsets) - 1)
    for first_document, batch, pieces in _split(engine.model, text):
        batch_losses = _losses_in(engine, batch, pieces)
        documents = slice(first_document, first_document + len(pieces.documents) - 1)
        totals.characters[documents] += batch_losses.characters
        totals.whitespace[documents] += batch_losses.whitespace
    return totals


def _split(model: Model, text: Batch) -> Iterator[tuple[int, Batch, Pieces]]:
    """Yield the text in batches: the number of its first document, the batch and its pieces."""
    for position, batch in with_positions(splittable(model.pretokenizer, [text], "text")):
        yield position.document, batch, model.pretokenizer.split(batch, False)


def _ignores_separators(model: Model) -> bool:
    """subword-nmt has no tokens for separators. Ours exist only for decoding, and do not count."""
    return model.sweep and model.pretokenizer.patterns == ("spaces",)


def _is_separator_run(pieces: Pieces) -> np.ndarray:
    return np.isin(pieces.text[pieces.bounds[:-1]], _SEPARATORS)


def _count_pieces(model: Model, pieces: Pieces) -> np.ndarray:
    """For each document."""
    counts = np.diff(pieces.documents)
    if pieces.added:
        counts += np.diff(pieces.added.documents)
    if _ignores_separators(model):
        separators_before = np.append(0, _is_separator_run(pieces).cumsum())
        counts -= np.diff(separators_before[pieces.documents])
    return counts


def _losses_in(engine: Engine, batch: Batch, pieces: Pieces) -> Losses:
    batch_losses = Losses.zeros(len(pieces.documents) - 1)
    if dropped := engine.dropped(pieces):
        starts = pieces.bounds[pieces.documents]
        positions = np.flatnonzero(np.isin(pieces.text[: starts[-1]], list(dropped)))
        for document in np.unique(starts.searchsorted(positions, "right") - 1).tolist():
            data = pieces.text[starts[document] : starts[document + 1]].tobytes()
            characters, whitespace = lost_by_dropping(data, dropped)
            batch_losses.characters[document] = characters
            batch_losses.whitespace[document] = whitespace
    if _ignores_separators(engine.model):
        # The end of a word implies one separator, so the rest of each run is lost.
        lost_by_piece = np.where(_is_separator_run(pieces), np.diff(pieces.bounds) - 1, 0)
        lost_before = np.append(0, lost_by_piece.cumsum())
        batch_losses.whitespace[:] += np.diff(lost_before[pieces.documents])
    pretokenizer = engine.model.pretokenizer
    if pieces.added and any(token.lstrip or token.rstrip for token in pretokenizer.added):
        for document, data in enumerate(batch.documents()):
            batch_losses.whitespace[document] += lost_by_stripping(data, pretokenizer)
    return batch_losses


def _with_line_starts(pieces: Pieces) -> Pieces:
    """The pieces with the start of each line listed after the starts of the documents.

    A piece belongs to the line in which it starts. No token spans two pieces, so the line's count
    at a smaller size follows from its tokens at the largest.
    """
    feeds = line_feeds(pieces.text[: pieces.bounds[-1]])
    line_starts = pieces.bounds.searchsorted(feeds, "right")
    starts = np.concatenate([pieces.documents, [0], line_starts, [len(pieces.bounds) - 1]])
    added = pieces.added
    if added:
        added_before_lines = added.pieces.searchsorted(line_starts)
        added_before = added.documents, [0], added_before_lines, [len(added.numbers)]
        added = added._replace(documents=np.concatenate(added_before))
    return pieces._replace(documents=starts, added=added)


def check_split(corpus: Corpus, splitting: Pretokenizer, what: str = "the corpus") -> None:
    """Check that a corpus was pre-tokenized with these settings. Special tokens may differ."""
    if not isinstance(corpus, Corpus):
        raise BpeToolsError(
            f"{what} must be a Corpus, not {type(corpus).__name__}: make one with "
            "Corpus.from_files(paths, like=tokenizer)"
        )
    if differences := corpus.splitting.without_special().differences_from(
        splitting.without_special()
    ):
        raise BpeToolsError(
            f"{what} was split with other settings than the tokenizer's: {differences}. Count it "
            "again with like=tokenizer"
        )


def checked_sources(sources: Mapping[str, Any], tokenizer: AnyTokenizer) -> dict[str, Corpus]:
    """Corpora that are split as the tokenizer splits. A frame or a column is counted that way."""
    assert tokenizer.splitting is not None
    if not isinstance(sources, Mapping) or not sources:
        raise BpeToolsError('give the sources by name, as in {"eng_Latn": corpus}')
    corpora = {
        name: Corpus.from_texts(source, like=tokenizer) if is_data(source) else source
        for name, source in sources.items()
    }
    for name, corpus in corpora.items():
        if not isinstance(name, str):
            raise BpeToolsError(f"the name of a source must be text, not {name!r}")
        check_split(corpus, tokenizer.splitting, f'the source "{name}"')
        if not len(corpus):
            raise BpeToolsError(f'the source "{name}" is empty')
    return corpora


def encoded_words(engine: Engine, words: Words) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the IDs of a chunk of words, end to end, and the number of tokens in each word."""
    for first in range(0, len(words.bounds) - 1, _WORDS_AT_ONCE):
        with engine.encoder() as encoder:
            ids, ends = encoder.encode(words.text, words.bounds[first : first + _WORDS_AT_ONCE + 1])
        yield ids, np.diff(ends)


def encode_words(engine: Engine, words: Words) -> EncodedBatch:
    ids, lengths = zip((_EMPTY, _EMPTY), *encoded_words(engine, words), strict=True)
    return EncodedBatch(np.concatenate(ids), np.append(0, np.concatenate(lengths).cumsum()))


def count_tokens(engine: Engine, words: Words) -> np.ndarray:
    """How often each ID is emitted, with each word counted by its weight."""
    histogram = np.zeros(engine.model.size, np.int64)
    first = 0
    for ids, lengths in encoded_words(engine, words):
        np.add.at(histogram, ids, np.repeat(words.weights[first : first + len(lengths)], lengths))
        first += len(lengths)
    return histogram


def unreachable(model: Model, ids: np.ndarray) -> np.ndarray | None:
    """Those of these tokens that no text encodes to.

    Within a token's span, encoding goes exactly as it does on the token's text alone. So a token is
    reachable only if its own text encodes to it. This does not hold if tokens are removed and split
    again, or if they can only continue a piece; the result is then None.
    """
    if model.segmenter == "replay" or model.continuing is not None:
        return None
    tokens = model.vocabulary.tokens()
    # Each text must stay one piece. Added tokens are made special, so that they are not matched.
    added = tuple(replace(token, special=True) for token in model.pretokenizer.added)
    pattern = "spaces" if model.pretokenizer.patterns == ("spaces",) else "none"
    unsplit = Pretokenizer((pattern,), added=added)
    reached = (model.lengths[ids] == 0) | np.isin(ids, model.byte_ids)
    dropped = set(model.dropped_bytes)
    spellable = np.array([dropped.isdisjoint(tokens[token]) for token in ids], bool)
    ends_word = model.vocabulary.ends_word[ids]
    unmarked = replace(model.alphabet, end_of_word=None)
    for selected, alphabet in ((ends_word, model.alphabet), (~ends_word, unmarked)):
        indices = np.flatnonzero(selected & spellable & ~reached)
        engine = Engine(replace(model, pretokenizer=unsplit, alphabet=alphabet))
        encoded = engine.encode(batches([tokens[token] for token in ids[indices]]))
        is_single = encoded.lengths == 1
        single_ids = encoded.ids[encoded.offsets[:-1][is_single]]
        reached[indices[is_single]] = single_ids == ids[indices[is_single]]
    return ids[~reached]
