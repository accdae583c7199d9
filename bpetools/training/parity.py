"""Parity-aware BPE (Foroutan et al. 2025): the most expensive language chooses each merge.

A language's cost is its number of tokens on the development lines. So every language has two
learners: one on its training words, and one on its development lines. All the learners share one
merge log. To save time, a learner applies the log's new merges only when it is needed.

Sources in the same language are pooled. A source with no development lines, such as code, chooses
a share of the merges that equals its share of the mix. With one source per language and no other
sources, this is the algorithm of the paper.
"""

import hashlib
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any

from bpetools import progress, text
from bpetools.corpus.corpus import Corpus, mix_by
from bpetools.corpus.words import count_batches
from bpetools.errors import BpeToolsError
from bpetools.notices import warn
from bpetools.pretokenize.safe_cuts import splittable
from bpetools.screening.development import Development
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.algorithms import register_algorithm
from bpetools.training.job import TrainingJob
from bpetools.training.learner import Learner, MergeLog
from bpetools.training.options import Positive, whole_above_zero

TRANSITION = 0.5
WINDOW = 100
ALPHA = 2.0
POOLED = -1  # in the training record's "turns": a merge that is not credited to any language

_KEPT_FINGERPRINTS = 64  # how many hashes of development lines the model stores
_MIN_FINGERPRINT_BYTES = 20  # shorter lines may be equal by chance
# A language is reported if it takes this many times an even share, or the runner-up's merges. On
# correct text, the ratios that we have seen are below 4.
_LOPSIDED_RATIO = 5
# Shorter runs are not judged: the first merges rightly go to the script with most bytes per letter.
_MIN_MERGES_TO_JUDGE = 500

Lines = Development | None  # the same lines in each language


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
    job = TrainingJob.of(corpus, vocab_size, merging, base)
    return _train(job, development, 0, {})


def _transition_is_a_size(options: Mapping[str, Any]) -> bool:
    """A fractional transition moves with the vocabulary size, so the sizes are not nested."""
    return options["transition"] is not None and options["transition"] > 1


@register_algorithm("parity-hybrid", nested=_transition_is_a_size)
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
    job = TrainingJob.of(corpus, vocab_size, merging, base)
    pooled_merges = job.merges_before(TRANSITION if transition is None else transition)
    return _train(job, development, pooled_merges, {"transition": job.fixed_tokens + pooled_merges})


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
    window = WINDOW if window is None else check_count("window", window, 1)
    if alpha is None:
        alpha = ALPHA
    if not isinstance(alpha, Real) or not 0 < alpha < math.inf:
        raise BpeToolsError(f"alpha must be a number above 0, not {alpha!r}")
    job = TrainingJob.of(corpus, vocab_size, merging, base)
    return _train(job, development, 0, {"window": window, "alpha": float(alpha)})


def fingerprints(lines: Iterable[bytes]) -> set[str]:
    """Hashes of the lines, so that they can be recognised later without being stored."""
    return {
        hashlib.blake2b(line, digest_size=6).hexdigest()
        for line in map(bytes.strip, lines)
        if len(line) >= _MIN_FINGERPRINT_BYTES
    }


def kept_fingerprints(development: Development, languages: Iterable[str]) -> list[str]:
    """The lowest hashes, a random sample. It shows how many of these lines another text has."""
    lines = (line for language in languages for line in development[language])
    return sorted(fingerprints(lines))[:_KEPT_FINGERPRINTS]


def lopsided_warning(merges: Mapping[str, int]) -> str | None:
    """A warning if one language took far more than its share. `merges` has each one's number."""
    total = sum(merges.values())
    if len(merges) < 2 or total < _MIN_MERGES_TO_JUDGE:
        return None
    leader, runner_up, *_ = sorted(merges, key=lambda name: -merges[name])
    even_share = total / len(merges)
    if merges[leader] <= _LOPSIDED_RATIO * min(even_share, merges[runner_up]):
        return None
    return (
        f"{leader} took {merges[leader]:,} of {total:,} parity merges, where an even share is "
        f"{even_share:,.0f}. Check that its development lines match its source in encoding, script "
        "and Unicode form, and that the pre-tokenizer does not split its words"
    )


def sources_by_language(corpus: Corpus, development: Lines) -> dict[str, list[str]]:
    """The sources of each language that has development lines, in the order of the sources."""
    if development is None or not corpus.sources:
        raise BpeToolsError(
            "parity needs a corpus made by Corpus.mix from named sources, and "
            "development: the same lines in each language, by those names"
        )
    languages = defaultdict(list)
    for source in corpus.sources:
        if language := development.source_languages.get(source):
            languages[language].append(source)
    if not languages:
        raise BpeToolsError(
            "parity balances the sources that have development lines, matched by name, "
            f"but none of {', '.join(corpus.sources)} has any"
        )
    return languages


def weight_in_mix(mix: Corpus, source: str) -> int:
    return mix.multipliers.get(source, 1) * mix.sources[source].words.size


def pooled_sources(mix: Corpus, names: list[str]) -> Corpus:
    """One corpus of the named sources, in the same proportions as in the mix.

    It is scaled to the sources' real total size, so `min_frequency` keeps its meaning.
    """
    if len(names) == 1:
        return mix.sources[names[0]]
    sources = {name: mix.sources[name] for name in names}
    factors = {name: mix.multipliers.get(name, 1) * sources[name].scale for name in names}
    weighted_size = sum(weight_in_mix(mix, name) for name in names)
    real_size = sum(source.size for source in sources.values())
    return mix_by(sources, factors, scale=max(round(weighted_size / max(real_size, 1)), 1))


def development_corpus(lines: list[bytes], like: Corpus) -> Corpus:
    batches = splittable(like.splitting, text.batches(lines), "development")
    words, _ = count_batches(like.splitting, batches, threads=1)
    return replace(like, words=words, source_places={})


def _most_expensive(languages: list[int], development: list[Learner], log: MergeLog) -> int:
    """The language with the most tokens on its development lines. The first listed wins a tie.

    A learner that is behind the log overstates its tokens. So if the leader is up to date, it is
    the true leader, and the others need not catch up.
    """
    while True:
        leader = max(languages, key=lambda language: development[language].total_tokens)
        if development[leader].done == log.size:
            return leader
        development[leader].reach(log.size)


def _furthest_behind(shares: Mapping[int, float], turns_taken: Counter[int]) -> tuple[int, float]:
    """The source that would be furthest behind its share after the next merge, and by how much."""
    merges = turns_taken.total() + 1
    owed = {source: share * merges - turns_taken[source] for source, share in shares.items()}
    source = max(owed, key=lambda source: owed[source])
    return source, owed[source]


def _train(
    job: TrainingJob, development: Lines, pooled_merges: int, options: dict[str, Any]
) -> Tokenizer:
    """Make `pooled_merges` plain BPE merges, then parity merges. The model records `options`."""
    mix = job.corpus
    log = job.new_log()
    languages = sources_by_language(mix, development)
    assert development is not None
    if pooled_merges:
        job.learn_pooled(log, pooled_merges)

    # The learners are numbered: first the languages, then the sources with no development lines.
    balanced = {source for sources in languages.values() for source in sources}
    by_share = [source for source in mix.sources if source not in balanced]
    corpora = [pooled_sources(mix, sources) for sources in languages.values()]
    development_learners = [
        job.learner(development_corpus(development[language], like=corpus), log)
        for language, corpus in zip(languages, corpora, strict=True)
    ]
    corpora += [mix.sources[source] for source in by_share]
    mix_size = sum(weight_in_mix(mix, source) for source in mix.sources)
    shares = {
        number: weight_in_mix(mix, source) / mix_size
        for number, source in enumerate(by_share, len(languages))
    }
    learners = [job.learner(corpus, log) for corpus in corpora]
    turns = [POOLED] * log.size
    turns += _take_turns(job, log, learners, development_learners, shares, options)
    del learners  # frees their arrays before the tokenizer is built

    # A language with one source is recorded under that source's name.
    names = [sources[0] if len(sources) == 1 else name for name, sources in languages.items()]
    record: dict[str, Any] = options | {
        "languages": names + by_share,
        "development": kept_fingerprints(development, languages),
        "turns": turns,
    }
    if by_share:
        record["by_share"] = by_share
    tokenizer = job.tokenizer(log, **record)
    merges = tokenizer.merges_by_language or {}
    if message := lopsided_warning({name: merges[name] for name in names}):
        warn("parity", message, "parity")
    return tokenizer


def _take_turns(
    job: TrainingJob,
    log: MergeLog,
    learners: list[Learner],
    development: list[Learner],
    shares: dict[int, float],
    options: Mapping[str, Any],
) -> list[int]:
    """Merge until the size is reached. Return the number of the learner that chose each merge.

    The first learners are the languages, and `development` has their development lines. Each of
    the other learners has an entry in `shares`. A learner drops out when it has no pair left.

    No choice depends on the final size, so a smaller size is the first merges of a larger one.
    """
    window = options.get("window", 0)  # with no window, no language is ever skipped
    max_recent_turns = options.get("alpha", 0) * window / len(development)
    languages = list(range(len(development)))
    recent: deque[int] = deque(maxlen=window)
    turns: list[int] = []
    turns_taken: Counter[int] = Counter()

    def next_learner() -> int:
        if shares:
            source, merges_owed = _furthest_behind(shares, turns_taken)
            if merges_owed >= 0.5 or not languages:
                return source
        allowed = [number for number in languages if recent.count(number) <= max_recent_turns]
        return _most_expensive(allowed or languages, development, log)

    with progress.task("Merging", job.merges - log.size) as advance:
        while (languages or shares) and log.size - log.reused < job.merges:
            chosen = next_learner()
            if learners[chosen].reach(log.size + 1):
                if chosen not in shares:
                    recent.append(chosen)
                turns.append(chosen)
                turns_taken[chosen] += 1
                advance(1)
            elif chosen in shares:
                del shares[chosen]
            else:
                languages.remove(chosen)
    return turns
