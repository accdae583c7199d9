"""What mix of text was a tokenizer trained on? (Hayase et al. 2024, Data Mixture Inference)"""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bpetools import limits, progress
from bpetools.analysis.infer_mix.linear_program import MergeHistory, Solution, solve
from bpetools.analysis.infer_mix.pair_counts import PairCounts, count_pairs, first_merges
from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.kernels.encoding.merge_word import ID_BITS
from bpetools.kernels.vocabulary import sum_over_parents
from bpetools.notices import warn
from bpetools.text.quantities import check_count
from bpetools.threads import spread
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.tokenizer.usage import checked_sources

MERGES = 1000
PARTS = 4
MUCH_SLACK = 0.03  # from the simulation in experiments/mixture/crosscheck.md


def plain_bpe(tokenizer: AnyTokenizer) -> Tokenizer:
    """The tokenizer, set to encode by its merges. Each must be the most frequent pair of a mix."""
    if not isinstance(tokenizer, AnyTokenizer):
        raise BpeToolsError(f"expected a tokenizer, not {tokenizer!r:.80}: use bpetools.load")
    algorithm = tokenizer.settings["algorithm"]
    if not isinstance(tokenizer, Tokenizer):
        cause = f"this is a {algorithm} model that its own library runs, with no merges to replay"
    elif algorithm == "sentencepiece":
        cause = "SentencePiece counts pairs under rules of its own, which we do not replay"
    elif training_cause := _why_not_plain(tokenizer.training | {"algorithm": algorithm}):
        cause = training_cause
    elif not _first_training(tokenizer)[1]:
        cause = "this one has no merges"
    else:
        return tokenizer.with_segmenter("merges") if tokenizer.segmenter != "merges" else tokenizer
    raise BpeToolsError(f"only a plain BPE tokenizer shows its mix: {cause}")


def _why_not_plain(training: Mapping[str, Any]) -> str | None:
    """Why the first merges of a tokenizer with this training record are not plain BPE's."""
    if "pruned_from" in training:
        return "this one was pruned, and so lacks some of the merges: use its base"
    if "base_merges" in training:
        base = training.get("base")
        if not isinstance(base, Mapping):
            return "this one extends a base whose training it does not record: use that base"
        return _why_not_plain(base)
    constraints = sorted(training.keys() & {"whole_characters", "reserve_numbers"})
    if constraints:
        return f"under {constraints[0]}, a merge need not be of the most frequent pair"
    algorithm = training.get("algorithm", "bpe")
    if algorithm != "bpe":
        return f"{algorithm} trained this one, and need not merge the most frequent pair of a text"
    return None


def _first_training(tokenizer: Tokenizer) -> tuple[Mapping[str, Any], int]:
    """The training record and number of merges before any extension, which had its own mix."""
    training = tokenizer.training
    merges = len(tokenizer.merges)
    while "base_merges" in training:
        merges = int(training["base_merges"])
        training = training["base"]
    return training, merges


def check_candidates(sources: Sized) -> None:
    if len(sources) < 2:
        raise BpeToolsError("a mix is inferred among two or more candidate sources: give another")


def infer_mix(
    tokenizer: AnyTokenizer,
    sources: Mapping[str, Corpus],
    merges: int = MERGES,
    *,
    parts: int = PARTS,
    threads: int | None = None,
) -> pa.Table:
    """Each candidate source's `share` of the bytes that a BPE tokenizer was trained on.

    The method is from Hayase et al. 2024, Data Mixture Inference. Let c(t, p) hold each source's
    count per byte of pair p before merge t. A linear program finds the shares a, and the slacks
    v ≥ 0 with the least sum, such that for every t and p

        a · c(t, merged pair) + v(t) + v(p) ≥ a · c(t, p).

    Each share is from 0 to 1, and they sum to 1. `slack` is Σ v / Σ a · c(t, merged pair). It is 0
    if the mix explains every merge, and a value above 0.03 raises a warning.

    This is the tokenizer's mix, not that of a model that uses it. The share of a source that is
    not a candidate goes to the most similar candidate. docs/vocabulary.md lists the columns.

    sources: two or more, each split as the tokenizer splits: build them with `like=tokenizer`.
        A data frame or a column is counted in that way for you.
    merges: how many of the first merges to replay.
    parts: the mix is also inferred from this many disjoint parts of the text, which gives
        `share_low` and `share_high`. With 1, there is no such range.

    >>> texts = {"h": ["hug"] * 9, "m": ["mop"] * 9}
    >>> sources = {name: bpetools.Corpus.from_texts(lines) for name, lines in texts.items()}
    >>> mix = infer_mix(tokenizer, sources)
    >>> mix["source"].to_pylist(), mix["share"][0].as_py() >= 0.5, mix["slack"][0].as_py()
    (['h', 'm'], True, 0.0)
    """
    bpe = plain_bpe(tokenizer)
    parts = check_count("parts", parts, 1)
    sources = checked_sources(sources, bpe)
    check_candidates(sources)
    _, original_merges = _first_training(bpe)
    pairs = first_merges(bpe, min(check_count("merges", merges, 1), original_merges))
    programs = parts + 1 if parts > 1 else 1  # for the whole text, and then for each part
    with progress.task("Inferring the mix", len(sources) + programs) as advance:

        def count_source(name: str) -> _Candidate:
            candidate = _count_candidate(bpe, pairs, name, sources[name], parts)
            advance(1)
            return candidate

        candidates = spread(count_source, sources, threads)
        history = _merge_history(bpe, pairs)

        def solve_program(index: int) -> Solution:
            counts = [candidate.counts[index] for candidate in candidates]
            sizes = [candidate.sizes[index] for candidate in candidates]
            solution = solve(history, counts, sizes)
            advance(1)
            return solution

        solutions = spread(solve_program, range(programs), threads)

    shares = np.array([solution.shares for solution in solutions])
    slack = solutions[0].slack
    if slack > MUCH_SLACK:
        message = (
            f"the candidates explain the merges poorly: the slack is {slack:.1%}, and the right "
            f"candidates leave under {MUCH_SLACK:.0%}. Either a source is missing, or the text is "
            "of another kind or too short. A missing source's share goes to the most similar "
            "candidate"
        )
        warn("", message, "inference")
    no_range = pa.nulls(len(sources), pa.float64())
    return pa.table(
        {
            "source": list(sources),
            "share": shares[0],
            "share_low": shares.min(axis=0) if parts > 1 else no_range,
            "share_high": shares.max(axis=0) if parts > 1 else no_range,
            "bytes": [corpus.size for corpus in sources.values()],
            "stretches": [candidate.stretches for candidate in candidates],
            "merges": [len(pairs)] * len(sources),
            "slack": [slack] * len(sources),
        }
    )


class _Candidate(NamedTuple):
    """A source's pair counts. Each list has the whole text first, and then any parts."""

    counts: list[PairCounts]
    sizes: list[int]  # in bytes
    stretches: bool  # whether the parts are stretches of the text, and not split word by word


def _count_candidate(
    tokenizer: Tokenizer, pairs: np.ndarray, name: str, corpus: Corpus, parts: int
) -> _Candidate:
    try:
        words_by_part, stretches = corpus.parts(parts) if parts > 1 else ([corpus.words], False)
    except BpeToolsError as error:
        raise BpeToolsError(f'the source "{name}": {error}') from error
    sizes = [words.size for words in words_by_part]
    if not all(sizes):
        raise BpeToolsError(
            f'the source "{name}" has too few words to make {parts} parts: give it more '
            "text, or set parts to 1"
        )
    counts = [count_pairs(tokenizer, pairs, words) for words in words_by_part]
    if parts == 1:
        return _Candidate(counts, sizes, stretches)
    keys = np.concatenate([part.keys for part in counts])
    weights = np.concatenate([part.weights for part in counts])
    return _Candidate([PairCounts.of(keys, weights), *counts], [sum(sizes), *sizes], stretches)


def _merge_history(tokenizer: Tokenizer, pairs: np.ndarray) -> MergeHistory:
    alphabet_size = len(tokenizer.alphabet)
    merged_ids = np.arange(len(pairs), dtype=np.int32) + alphabet_size
    token_lengths = np.ones(alphabet_size + len(pairs), np.int64)
    sum_over_parents(token_lengths, pairs.reshape(-1), merged_ids, limits.TOKEN_BYTES)
    training, _ = _first_training(tokenizer)
    max_length = training.get("max_token_length") or limits.TOKEN_BYTES
    left, right = pairs.astype(np.int64).T
    return MergeHistory(left << ID_BITS | right, alphabet_size, token_lengths, max_length)
