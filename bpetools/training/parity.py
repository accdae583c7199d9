"""Parity-aware BPE (Foroutan et al. 2025): each merge goes to the language that pays the most.

Every language has one learner for its training words and one for its development lines. They share
a log, and each catches up with it only when it is asked for something.
"""

from collections import deque
from dataclasses import replace
from numbers import Real
from typing import Any

from bpetools import progress, text
from bpetools.corpus.corpus import Corpus
from bpetools.corpus.words import count_batches
from bpetools.errors import BpeToolsError, check_integer
from bpetools.pretokenize.cutting import splittable
from bpetools.tokenizer.model import Model
from bpetools.training.job import Job, fixed_tokens
from bpetools.training.learner import Learner, Log

TRANSITION = 0.5
WINDOW = 100
ALPHA = 2.0


def train_parity(job: Job) -> Model:
    return _train(job, 0, 0, 0.0)


def train_hybrid(job: Job) -> Model:
    pooled = job.merges_before_transition(TRANSITION)
    return _train(job, pooled, 0, 0.0, transition=fixed_tokens(job.corpus) + pooled)


def train_window(job: Job) -> Model:
    window = (
        WINDOW if job.options.window is None else check_integer("window", job.options.window, 1)
    )
    alpha = ALPHA if job.options.alpha is None else job.options.alpha
    if not isinstance(alpha, Real) or not 0 < alpha < float("inf"):
        raise BpeToolsError(f"alpha must be a number above 0, not {alpha!r}")
    return _train(job, 0, window, float(alpha), window=window, alpha=float(alpha))


def _development(job: Job) -> dict[str, Corpus]:
    """The development words of each source that has some, in the order of the sources."""
    given, parts = job.options.development, job.corpus._parts
    if not given or not parts:
        raise BpeToolsError(
            f"{job.algorithm} needs a corpus made by Corpus.mix from named sources, and "
            "development: the same lines in each language, by those names"
        )
    lines = {name: list(given[name]) for name in parts if name in given}
    if not lines:
        raise BpeToolsError(
            f"{job.algorithm} balances the sources that have development lines, matched by name, "
            f"but none of {', '.join(parts)} has any"
        )
    if len({len(texts) for texts in lines.values()} | {0}) != 2 or not all(lines.values()):
        sizes = ", ".join(f"{name} has {len(texts)}" for name, texts in lines.items())
        raise BpeToolsError(f"development needs the same lines in every language, but {sizes}")
    splitter, corpora = job.corpus._pretokenizer, {}
    for name, texts in lines.items():
        words, _ = count_batches(splitter, splittable(splitter, text.batches(texts), name), 1)
        corpora[name] = replace(parts[name], _words=words)
    return corpora


def _costliest(languages: list[int], costs: list[Learner], log: Log) -> int:
    """The language with the most development tokens, the first on a tie.

    A learner that is behind overstates its tokens, so only the leader has to be brought up to date.
    """
    while True:
        leader = max(languages, key=lambda language: costs[language].tokens)
        if costs[leader].done == log.size:
            return leader
        costs[leader].reach(log.size)


def _train(job: Job, pooled: int, span: int, limit: float, /, **record: Any) -> Model:
    """After `pooled` ordinary merges, skip a language with over `limit` / n of the last `span`."""
    development, log = _development(job), job.new_log()
    if pooled:
        job.learn_pooled(log, pooled)
    learners = [Learner(job.corpus._parts[name], job.rules, log) for name in development]
    costs = [Learner(corpus, job.rules, log) for corpus in development.values()]
    active, recent = list(range(len(learners))), deque[int](maxlen=span)
    most = limit * span / len(learners)
    with progress.task("Merging", job.merges - log.size) as advance:
        while active and log.size < job.merges:
            allowed = [language for language in active if recent.count(language) <= most]
            language = _costliest(allowed or active, costs, log)
            if learners[language].reach(log.size + 1):
                recent.append(language)
                advance(1)
            else:
                active.remove(language)
    return job.model(log, languages=list(development), **record)
