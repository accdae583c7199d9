"""The search for the mix that treats a study's languages most evenly.

A language's token count falls roughly as a small power of its share of the mix. Each round trains
a tokenizer, and then uses that power law to move every language towards the average token count.
If the total tokens then exceed the limit, the search bisects between that mix and the cheapest.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import tomli_w

from bpetools import progress
from bpetools.command import one_command
from bpetools.corpus.corpus import Corpus, load_counts
from bpetools.errors import BpeToolsError, check_choice
from bpetools.files import PathLike
from bpetools.metrics.core.parallel_text import costs_of
from bpetools.metrics.core.ranking import MUCH_CHEAPER
from bpetools.metrics.core.texts import Evaluation, Text
from bpetools.metrics.fairness import fairness_row, gini
from bpetools.notices import gathering, warn
from bpetools.output import check_file, output_file
from bpetools.screening.parallel import changes_made
from bpetools.study.config.load import Study, load_study
from bpetools.study.config.plan import Run, plan_runs
from bpetools.study.execution.runner import RunOptions
from bpetools.study.guards import input_checks, text_checks
from bpetools.study.guards.unlike_sources import unlike_sources
from bpetools.study.inputs.evaluation import DEVELOPMENT_SHARE, build_evaluation, split_parallel
from bpetools.study.inputs.open_sources import copies_of_pipes, open_sources
from bpetools.study.inputs.source_counts import CountRequest, count_all
from bpetools.study.run.train import train_run
from bpetools.text import ParallelSet
from bpetools.text.languages import find_language
from bpetools.text.quantities import as_share, check_count
from bpetools.threads import spread, using_threads
from bpetools.tokenizer.tokenizer import Tokenizer

GOALS = ("premium", "gini")
TEMPERATURE = 3

_GINI_MAX_TOKENS = 1.02  # the default of `max_tokens` for the goal `gini`
_POWER = 0.17  # a little above the usual exponent, so that steps fall short and do not oscillate
_LARGEST_STEP = 1.5  # in the log of a share
_LEAST_SHARE = 1e-4
_SAME_PREMIUM = 0.005  # worst premiums this close are tied, and the fewest tokens then win


class Search(NamedTuple):
    shares: dict[str, float]  # of the bytes, by source
    held_out: pa.Table  # fairness of the mixes `searched`, `uniform` and `smoothed`
    config: str  # a study of those three mixes, as TOML


class _Trial(NamedTuple):
    shares: np.ndarray  # of each language
    tokens: np.ndarray  # of each language's development lines
    worst_premium: float
    tokenizer: Tokenizer  # a copy, without the word caches

    @property
    def total_tokens(self) -> int:
        return int(self.tokens.sum())


@one_command()
def search_mix(
    config: PathLike | Mapping[str, Any],
    vocab_size: int | str,
    *,
    goal: str = "premium",
    max_tokens: float | str | None = None,
    rounds: int = 8,
    out: PathLike | None = None,
    overrides: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Search:
    """Search for the fairest shares of the sources whose languages the study's parallel set has.

    goal: what to minimize on the development lines: the worst `premium`, or the `gini`.
    max_tokens: a limit on total tokens, as a multiple of the uniform mix's. For `gini`, the default
        is 1.02.
    rounds: how many mixes to try.
    out: where to write a config that compares the best mix with two standard ones.

    >>> search_mix(study, 258, rounds=2).held_out["mix"].to_pylist()
    ['searched', 'uniform', 'smoothed']
    """
    check_choice("goal", goal, GOALS)
    rounds = check_count("rounds", rounds, 2)
    default_limit = _GINI_MAX_TOKENS if goal == "gini" else np.inf
    limit = default_limit if max_tokens is None else as_share("max_tokens", max_tokens)
    changes = {**(overrides or {}), "sweep.vocab_size": vocab_size, "sweep.add": None}
    study = load_study(config, changes | {"mixes": None, "sweep.seed": None, "sweep.exclude": None})
    run = _only_run(study)
    scored, development = split_parallel(study, needs_development=True)
    evaluation = build_evaluation(study, {}, scored, development)
    sources_of, reference = _sources_by_language(study, evaluation)
    languages = list(sources_of)
    sources_per_language = np.array([len(sources) for sources in sources_of.values()], float)
    if out is not None:
        check_file(out)
    for sentence in changes_made(study.screening.normalized, study.screening.trimmed):
        progress.note(sentence)
    corpora = _corpora(study, run, development, threads)

    def source_shares(language_shares: np.ndarray) -> dict[str, float]:
        """A language's sources split its share evenly. Other sources keep their uniform share."""
        shares = dict.fromkeys(corpora, 1 / len(corpora))
        scaled = language_shares / language_shares.sum() * sources_per_language.sum() / len(corpora)
        for sources, share in zip(sources_of.values(), scaled, strict=True):
            shares |= dict.fromkeys(sources, share / len(sources))
        return {name: float(f"{share:.4g}") for name, share in shares.items()}

    def train(**mix: Any) -> Tokenizer:
        with using_threads(threads):
            (tokenizer,) = train_run(run, Corpus.mix(corpora, **mix), run.sizes, evaluation)
        return tokenizer.with_segmenter(run.segmenter or "own")

    with progress.task("Searching", rounds + 1) as advance:

        def attempt(shares: np.ndarray) -> _Trial:
            tokenizer = train(shares=source_shares(shares))
            trial = _measure(tokenizer, shares, languages, evaluation.development, reference)
            advance(1)
            return trial

        starts: list[Callable[[], Any]] = [
            lambda: attempt(sources_per_language),
            lambda: train(temperature=TEMPERATURE),
        ]
        uniform, smoothed = spread(lambda start: start(), starts, threads)
        token_limit = limit * uniform.total_tokens
        best = _best_trial(_run_trials(attempt, uniform, token_limit, rounds), goal, token_limit)
    shares = source_shares(best.shares)
    tokenizers = {"searched": best.tokenizer, "uniform": uniform.tokenizer, "smoothed": smoothed}
    search = Search(shares, _held_out(tokenizers, evaluation), _config(study, shares))
    if out is not None:
        with output_file(out) as file:
            file.write(search.config.encode())
    return search


def _only_run(study: Study) -> Run:
    runs = plan_runs(study)
    if any(run.budget for run in runs):
        raise BpeToolsError(
            f"{study.name}: sweep.budget: a search reweights whole sources, and cannot sample "
            "them: remove this key"
        )
    if len(runs) != 1 or runs[0].settings["algorithm"] != "bpe":
        raise BpeToolsError(
            f'{study.name}: sweep: a search needs one value for each key, and the algorithm "bpe"; '
            "choose them with --set, as in --set sweep.pretokenizer=cl100k-marks"
        )
    return runs[0]


def _sources_by_language(study: Study, evaluation: Evaluation) -> tuple[dict[str, list[str]], str]:
    """The sources to search, by development language, and the reference's name in that set."""
    sources_of = defaultdict(list)
    for source, scored in evaluation.source_languages.items():
        if scored in evaluation.comparison.suspects:
            continue
        language = evaluation.development_languages.get(source)
        if not language:
            raise BpeToolsError(f"{study.name}: evaluate.development has no lines in {scored}")
        sources_of[language].append(source)
    if len(sources_of) < 2:
        raise BpeToolsError(
            f"{study.name}: a search needs two or more sources that evaluate.parallel has too, in "
            "different languages, matched by name or by their key language"
        )
    scored = evaluation.comparison.reference
    reference = find_language(scored, evaluation.development)
    if not reference:
        raise BpeToolsError(f"{study.name}: evaluate.development has no lines in {scored}")
    return sources_of, reference


def _corpora(
    study: Study, run: Run, development: ParallelSet | None, threads: int | None
) -> dict[str, Corpus]:
    """Each source's word counts. Warns of any text that would mislead the search."""
    sources = study.config.sources
    with (
        gathering(),
        RunOptions(threads=threads).open(run.plugins) as runner,
        copies_of_pipes(runner.context.cache, sources.values()) as copies,
    ):
        inputs = open_sources(runner, sources, copies)
        requests = {name: CountRequest(source, run.pretokenizer) for name, source in inputs.items()}
        counts = count_all(runner, list(requests.values()))
        source_counts = {name: counts[request.key] for name, request in requests.items()}
        paths = {name: words.path(runner.context.cache) for name, words in source_counts.items()}
        suspects = text_checks.in_languages(
            study, development, {}, partial(unlike_sources, runner, study.config, source_counts)
        )
        for row in (*suspects.values(), *input_checks.in_sources(source_counts)):
            warn(study.name, row["message"], row["kind"])
        min_count = run.settings["min_count"]
        return {
            name: load_counts(path, run.alphabet, run.pretokenizer, min_count)
            for name, path in paths.items()
        }


def _measure(
    tokenizer: Tokenizer,
    shares: np.ndarray,
    languages: list[str],
    development: Mapping[str, Text],
    reference: str,
) -> _Trial:
    tokens = {name: tokenizer.usage(text.batch)[0].tokens for name, text in development.items()}
    costs = np.array([tokens[name] for name in languages])
    worst_premium = max(costs.max() / tokens[reference], 1)
    copy = tokenizer.truncate(tokenizer.vocab_size)
    return _Trial(shares / shares.sum(), costs, worst_premium, copy)


def _run_trials(
    attempt: Callable[[np.ndarray], _Trial], uniform: _Trial, token_limit: float, rounds: int
) -> list[_Trial]:
    """The uniform mix, and then up to `rounds` more."""
    trials = [uniform]
    # Under a limit, half of the rounds are kept for the bisection.
    steps = rounds if token_limit == np.inf else (rounds + 1) // 2
    for _ in range(steps):
        log_tokens = np.log(trials[-1].tokens)
        step = np.clip((log_tokens - log_tokens.mean()) / _POWER, -_LARGEST_STEP, _LARGEST_STEP)
        trials.append(attempt(np.maximum(trials[-1].shares * np.exp(step), _LEAST_SHARE)))

    cheap = min(trials, key=lambda trial: trial.total_tokens)
    fair = trials[-1]
    while len(trials) <= rounds and cheap.total_tokens <= token_limit < fair.total_tokens:
        middle = attempt(np.sqrt(cheap.shares * fair.shares))
        trials.append(middle)
        if middle.total_tokens <= token_limit:
            cheap = middle
        else:
            fair = middle
    return trials


def _best_trial(trials: list[_Trial], goal: str, token_limit: float) -> _Trial:
    fewest = min(trial.total_tokens for trial in trials)
    allowed = [trial for trial in trials if trial.total_tokens <= token_limit]
    if not allowed:
        raise BpeToolsError(
            "no mix that was tried keeps within max_tokens: the cheapest has "
            f"{fewest / trials[0].total_tokens:.3f} times the uniform mix's tokens"
        )
    if token_limit == np.inf:  # a premium also falls when every language gets more expensive
        allowed = [trial for trial in allowed if fewest >= (1 - MUCH_CHEAPER) * trial.total_tokens]
    if goal == "gini":
        return min(allowed, key=lambda trial: gini(trial.tokens))
    lowest = min(trial.worst_premium for trial in allowed)
    tied = [trial for trial in allowed if trial.worst_premium <= lowest + _SAME_PREMIUM]
    return min(tied, key=lambda trial: trial.total_tokens)


def _held_out(tokenizers: Mapping[str, Tokenizer], evaluation: Evaluation) -> pa.Table:
    """Each mix's fairness on the held-out lines of the sources' languages and the reference."""
    comparison = evaluation.comparison
    languages = {comparison.reference, *comparison.counted(evaluation.source_languages.values())}
    lines = {name: text for name, text in evaluation.languages.items() if name in languages}
    rows = []
    for mix, tokenizer in tokenizers.items():
        fairness = fairness_row(costs_of(tokenizer, lines), comparison, ())
        columns = {key: value for key, value in fairness.items() if "source" not in key}
        rows.append({"mix": mix} | columns)
    return pa.Table.from_pylist(rows)


def _config(study: Study, shares: Mapping[str, float]) -> str:
    config = study.resolved()
    config["mixes"] = {
        "searched": {"shares": shares},
        "uniform": {"shares": {"*": 1}},
        "smoothed": {"temperature": TEMPERATURE},
    }
    if "development" not in config["evaluate"]:  # so that a run scores on the held-out lines only
        config["evaluate"].setdefault("development_share", DEVELOPMENT_SHARE)
    return tomli_w.dumps(config)
