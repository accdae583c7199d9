"""Training one merge at a time and recording each round, to show how BPE works."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, overload

import numpy as np

from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.model.model import Model
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.job import TrainingJob, size_wanted
from bpetools.training.learner import Learner, MergeLog, MergeRules

Pair = tuple[int, int]


@dataclass(frozen=True)
class Word:
    ids: tuple[int, ...]
    weight: int


@dataclass(frozen=True)
class Step:
    """One round of training."""

    round: int  # from 1
    pair: Pair  # the winner
    token: int  # the ID that it becomes
    count: int  # its occurrences, overlapping ones included
    replacements: int  # the merges made, which cannot overlap
    leaders: tuple[tuple[Pair, int], ...]  # the leading pairs with their counts, the winner first
    ties: tuple[Pair, ...]  # the other leaders that had the winner's count
    tied: int  # how many other pairs had that count, including those that are not leaders
    words: tuple[Word, ...]  # the most frequent words afterwards
    unseen: tuple[tuple[int, ...], ...]  # each unseen text under the merges so far
    vocab_size: int
    tokens_per_word: float  # the mean over the whole corpus
    too_long: tuple[Pair, ...] = ()  # the leaders that `max_token_length` keeps from winning


@dataclass(frozen=True)
class Trace(Sequence[Step]):
    """The steps of a training run, and the state before the first."""

    steps: tuple[Step, ...]
    tokenizer: Tokenizer  # after the last step; `token_text` shows any ID
    words: tuple[Word, ...]
    unseen: tuple[tuple[int, ...], ...]
    vocab_size: int
    tokens_per_word: float
    exhausted: bool  # training stopped because no pair was left
    distinct_words: int = 0  # in the corpus; `words` are the most frequent of them

    def __len__(self) -> int:
        return len(self.steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | Sequence[Step]:
        return self.steps[index]

    def to_json(self) -> dict[str, Any]:
        """Plain values, with `tokens` giving the text of each ID."""
        start = {
            "words": [asdict(word) for word in self.words],
            "unseen": self.unseen,
            "vocab_size": self.vocab_size,
            "tokens_per_word": self.tokens_per_word,
        }
        return {
            "start": start,
            "steps": [asdict(step) for step in self.steps],
            "exhausted": self.exhausted,
            "distinct_words": self.distinct_words,
            "tokens": [self.tokenizer.token_text(i) for i in range(self.tokenizer.vocab_size)],
        }


def trace(
    corpus: Corpus,
    rounds: int = 10,
    *,
    algorithm: str = "bpe",
    min_frequency: int = 1,
    tie_break: str = "lowest_id",
    max_token_length: int | None = None,
    unseen: str | Iterable[str] = (),
    top: int = 5,
    words: int = 20,
) -> Trace:
    """Train for up to `rounds` merges, on the same kernels as `train`, and record each round.

    A step lists the `top` pairs and the `words` most frequent words, and replays the merges so far
    on each `unseen` text.

    >>> steps = trace(bpetools.Corpus.from_texts(["aaab"]), rounds=2)
    >>> [(step.pair, step.count, step.replacements, step.words[0].ids) for step in steps]
    [((97, 97), 2, 1, (256, 97, 98)), ((97, 98), 1, 1, (256, 257))]
    """
    if algorithm != "bpe":
        raise BpeToolsError(
            f"trace shows the rounds of plain bpe, and does not apply to {algorithm}"
        )
    rounds = check_count("rounds", rounds, 0)
    size_wanted(corpus, None, rounds)  # checks the corpus and the size
    top = check_count("top", top, 1)
    words = check_count("words", words, 0)
    job = TrainingJob(corpus, rounds, MergeRules(min_frequency, tie_break, max_token_length))
    log = job.new_log()
    rankings, tokens_per_word = _run_rounds(job, log, top)
    tokenizer = job.tokenizer(log)

    # Like `tokens_per_word`, these lists are indexed by the number of merges made.
    word_states = _word_states(tokenizer._model, corpus, words)
    unseen_states = _unseen_states(tokenizer, [unseen] if isinstance(unseen, str) else unseen)
    counts = log.counts().tolist()
    replacements = log.replacements().tolist()
    steps = []
    for merge, ranking in enumerate(rankings):
        done = merge + 1
        winner, _ = ranking.leaders[0]
        step = Step(
            round=done,
            pair=winner,
            token=log.first_merge_id + merge,
            count=counts[merge],
            replacements=replacements[merge],
            leaders=ranking.leaders,
            ties=ranking.ties,
            tied=ranking.tied,
            words=word_states[done],
            unseen=unseen_states[done],
            vocab_size=corpus.fixed_tokens + done,
            tokens_per_word=tokens_per_word[done],
            too_long=ranking.too_long,
        )
        steps.append(step)
    return Trace(
        steps=tuple(steps),
        tokenizer=tokenizer,
        words=word_states[0],
        unseen=unseen_states[0],
        vocab_size=corpus.fixed_tokens,
        tokens_per_word=tokens_per_word[0],
        exhausted=log.size < rounds,
        distinct_words=len(corpus),
    )


class _PairRanking(NamedTuple):
    """The leading pairs of one round. The fields are those of `Step`."""

    leaders: tuple[tuple[Pair, int], ...]
    ties: tuple[Pair, ...]
    tied: int
    too_long: tuple[Pair, ...]


def _run_rounds(
    job: TrainingJob, log: MergeLog, top: int
) -> tuple[list[_PairRanking], list[float]]:
    """Fill the log, one merge at a time.

    Return each round's ranking, and the mean tokens per word before any merge and after each.
    """
    learner = Learner(job.corpus, job.rules, log)
    total_words = max(int(job.corpus.weights.sum()), 1)
    rankings = []
    tokens_per_word = [learner.total_tokens / total_words]
    lengths = [1] * log.first_merge_id  # of each token, in symbols
    while log.size < job.merges:
        pairs, counts = learner.pair_counts()
        if not learner.reach(log.size + 1):
            break
        winner = log.merges()[-1]
        is_too_long = np.zeros(len(pairs), bool)
        if job.rules.max_token_length:
            is_too_long = np.array(lengths)[pairs].sum(axis=1) > job.rules.max_token_length
        lengths.append(lengths[winner[0]] + lengths[winner[1]])
        rankings.append(_rank_pairs(pairs, counts, is_too_long, winner, top))
        tokens_per_word.append(learner.total_tokens / total_words)
    return rankings, tokens_per_word


def _rank_pairs(
    pairs: np.ndarray, counts: np.ndarray, is_too_long: np.ndarray, winner: np.ndarray, top: int
) -> _PairRanking:
    """Rank the winner first, and the other pairs by count and then by ID.

    A pair that is too long is ranked like any other, but it does not count as a tie.
    """
    is_loser = (pairs != winner).any(axis=1)
    leading = np.lexsort((pairs[:, 1], pairs[:, 0], -counts, is_loser))[:top]
    is_tied = (counts == counts[leading[0]]) & is_loser & ~is_too_long

    def pairs_at(indices: np.ndarray) -> tuple[Pair, ...]:
        return tuple(map(tuple, pairs[indices].tolist()))

    return _PairRanking(
        leaders=tuple(zip(pairs_at(leading), counts[leading].tolist(), strict=True)),
        ties=pairs_at(leading[is_tied[leading]]),
        tied=int(is_tied.sum()),
        too_long=pairs_at(leading[is_too_long[leading]]),
    )


def _word_states(model: Model, corpus: Corpus, shown: int) -> list[tuple[Word, ...]]:
    """The `shown` most frequent words before any merge, and after each merge."""
    frequent = np.sort(np.argsort(-corpus.weights, kind="stable")[:shown])
    weights = corpus.weights[frequent].tolist()
    words = [corpus.ids[corpus.offsets[i] : corpus.offsets[i + 1]].tolist() for i in frequent]

    def snapshot() -> tuple[Word, ...]:
        return tuple(Word(tuple(ids), weight) for ids, weight in zip(words, weights, strict=True))

    states = [snapshot()]
    for pair, token in zip(model.merges.tolist(), model.results.tolist(), strict=True):
        for word in words:
            position = 0
            while position < len(word) - 1:
                if word[position : position + 2] == pair:
                    word[position : position + 2] = [token]
                position += 1
        states.append(snapshot())
    return states


def _unseen_states(tokenizer: Tokenizer, texts: Iterable[str]) -> list[tuple[tuple[int, ...], ...]]:
    """The tokens of each text before any merge, and after each merge."""
    model = tokenizer._model
    encoded = [tokenizer.encode(text).tolist() for text in texts]
    states = []
    for merges in range(len(model.merges) + 1):
        states.append(tuple(_undo_later_merges(model, ids, merges) for ids in encoded))
    return states


def _undo_later_merges(model: Model, ids: list[int], merges: int) -> tuple[int, ...]:
    """The tokens as they were after the first `merges` merges."""
    first_merge_id = len(model.alphabet)
    stack = ids[::-1]
    parts = []
    while stack:
        token = stack.pop()
        if token < first_merge_id + merges:
            parts.append(token)
        else:
            left, right = model.merges[token - first_merge_id].tolist()
            stack += [right, left]
    return tuple(parts)
