"""Parity-aware BPE (Foroutan et al. 2025): each merge goes to the language that pays the most.

Every language has one learner for its training words and one for its development lines. They share
a log, and each catches up with it only when it is asked for something.
"""

import hashlib
import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any

from bpetools import progress, text
from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import count_batches
from bpetools.errors import BpeToolsError, check_integer
from bpetools.notices import warn
from bpetools.pretokenize.cutting import splittable
from bpetools.text.languages import one_source_each
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import register_algorithm
from bpetools.training.job import Job
from bpetools.training.learner import Learner, Log
from bpetools.training.options import Positive, whole_above_zero

TRANSITION = 0.5
WINDOW = 100
ALPHA = 2.0
POOLED = -1  # in the record of whose turn each merge was

_FINGERPRINTS = 64  # of development lines, kept in the model
_SHORTEST = 20  # bytes: shorter lines coincide by chance
# On sound text, no language has been seen to take 4 times an even share or the runner-up's merges.
_LOPSIDED = 5
_FEWEST_JUDGED = 500  # the very first merges rightly go to the widest script


Lines = Mapping[str, Iterable[str | bytes]] | None  # the same lines in each language


@register_algorithm("parity", nested=True)
def parity(
    corpus: Corpus,
    vocab_size: int,
    development: Lines = None,
    *,
    base: Tokenizer | None = None,
    **merging: Any,
) -> Tokenizer:
    """Give each merge to the language with the most tokens on the development lines."""
    return _train(Job.of(corpus, vocab_size, merging, base), development, 0, {})


@register_algorithm("parity-hybrid", nested=lambda options: (options["transition"] or 0) > 1)
def hybrid(
    corpus: Corpus,
    vocab_size: int,
    development: Lines = None,
    transition: Positive = None,
    *,
    base: Tokenizer | None = None,
    **merging: Any,
) -> Tokenizer:
    """BPE on the whole mix, and then parity.

    transition: the size, or the fraction of it, at which parity takes over (default: 0.5)
    """
    job = Job.of(corpus, vocab_size, merging, base)
    pooled = job.merges_before(TRANSITION if transition is None else transition)
    return _train(job, development, pooled, {"transition": job.fixed_tokens + pooled})


@register_algorithm("parity-window", nested=True)
def windowed(
    corpus: Corpus,
    vocab_size: int,
    development: Lines = None,
    window: Annotated[int | None, whole_above_zero] = None,
    alpha: Positive = None,
    *,
    base: Tokenizer | None = None,
    **merging: Any,
) -> Tokenizer:
    """Parity, skipping a language that has just had too many turns.

    window: how many of the last merges are looked at (default: 100)
    alpha: a language that took more than alpha / n of them is skipped (default: 2)
    """
    window = WINDOW if window is None else check_integer("window", window, 1)
    if not isinstance(alpha := ALPHA if alpha is None else alpha, Real) or not 0 < alpha < math.inf:
        raise BpeToolsError(f"alpha must be a number above 0, not {alpha!r}")
    job = Job.of(corpus, vocab_size, merging, base)
    return _train(job, development, 0, {"window": window, "alpha": float(alpha)})


def fingerprints(lines: Iterable[bytes]) -> set[str]:
    """Hashes by which lines are known again without being kept."""
    long = (line for line in map(bytes.strip, lines) if len(line) >= _SHORTEST)
    return {hashlib.blake2b(line, digest_size=6).hexdigest() for line in long}


def lopsided(merges: Mapping[str, int]) -> str | None:
    """What to tell the user if one language took far more than its share of the merges."""
    most, *others = sorted(merges, key=lambda name: -merges[name])
    total, even = sum(merges.values()), sum(merges.values()) / len(merges)
    if not others or total < _FEWEST_JUDGED:
        return None
    if merges[most] <= _LOPSIDED * min(even, merges[others[0]]):
        return None
    return (
        f"{most} took {merges[most]:,} of {total:,} parity merges, where an even share is "
        f"{even:,.0f}. Merges do little for it if its development lines are unlike its source, in "
        "encoding, script or Unicode form, or if the pattern cuts its words"
    )


def _development(corpus: Corpus, given: Lines) -> dict[str, list[bytes]]:
    """The development lines of each source that has some, in the order of the sources."""
    parts = corpus.sources
    if not given or not parts:
        raise BpeToolsError(
            "parity needs a corpus made by Corpus.mix from named sources, and "
            "development: the same lines in each language, by those names"
        )
    lines = {}
    for name, language in one_source_each(parts, given).items():
        lines[name] = [
            line for batch in text.batches(given[language]) for line in batch.documents()
        ]
    if not lines:
        raise BpeToolsError(
            "parity balances the sources that have development lines, matched by name, "
            f"but none of {', '.join(parts)} has any"
        )
    if len({len(texts) for texts in lines.values()} | {0}) != 2 or not all(lines.values()):
        sizes = ", ".join(f"{name} has {len(texts)}" for name, texts in lines.items())
        raise BpeToolsError(f"development needs the same lines in every language, but {sizes}")
    return lines


def _words_of(lines: list[bytes], like: Corpus) -> Corpus:
    batches = splittable(like.splitting, text.batches(lines), "development")
    return replace(like, words=count_batches(like.splitting, batches, 1)[0])


def _costliest(languages: list[int], costs: list[Learner], log: Log) -> int:
    """The language with the most development tokens, the first on a tie.

    A learner that is behind overstates its tokens, so only the leader has to be brought up to date.
    """
    while True:
        leader = max(languages, key=lambda language: costs[language].tokens)
        if costs[leader].done == log.size:
            return leader
        costs[leader].reach(log.size)


def _train(job: Job, given: Lines, pooled: int, record: dict[str, Any]) -> Tokenizer:
    """Start with `pooled` ordinary merges. `record` has the options, for the model to keep."""
    development, log = _development(job.corpus, given), job.new_log()
    span, limit = record.get("window", 0), record.get("alpha", 0)
    if pooled:
        job.learn_pooled(log, pooled)
    parts, turns = job.corpus.sources, [POOLED] * log.size
    learners = [job.learner(parts[name], log) for name in development]
    costs = [job.learner(_words_of(development[n], parts[n]), log) for n in development]
    active, recent = list(range(len(learners))), deque[int](maxlen=span)
    most = limit * span / len(learners)
    with progress.task("Merging", job.merges - log.size) as advance:
        while active and log.size - log.reused < job.merges:
            allowed = [language for language in active if recent.count(language) <= most]
            language = _costliest(allowed or active, costs, log)
            if learners[language].reach(log.size + 1):
                recent.append(language)
                turns.append(language)
                advance(1)
            else:
                active.remove(language)
    # The lowest hashes are a random sample, which tells how many of the lines another text has.
    seen = sorted(fingerprints(line for lines in development.values() for line in lines))
    record |= {"languages": list(development), "development": seen[:_FINGERPRINTS], "turns": turns}
    tokenizer = job.tokenizer(log, **record)
    if message := lopsided(tokenizer.merges_by_language or {}):
        warn("parity", message, "parity")
    return tokenizer
