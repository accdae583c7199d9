"""The data that a config names, and that a study cannot be planned without.

It is read once the config's own keys are checked. The config is then completed with what only the
data can tell, such as the name of the reference language.
"""

import contextlib
import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bpetools import text
from bpetools.errors import BpeToolsError, check_choice, first_few
from bpetools.metrics.core.parallel_text import choose_reference
from bpetools.screening.parallel import NFC, Screening, check_trusted, screen
from bpetools.study.config.sections import Config, Evaluate, Files
from bpetools.study.config.tokenizers import Baseline, name_paths
from bpetools.text import ParallelSet, locate, packaged
from bpetools.text.languages import language_of
from bpetools.text.parallel.articles import Articles
from bpetools.text.parallel.sets import Choose, select_languages
from bpetools.text.storage.datasets import DATASETS
from bpetools.tokenizer.load import load
from bpetools.tokenizer.tokenizer import Tokenizer


@contextlib.contextmanager
def _collecting_error(problems: list[str], key: str) -> Iterator[None]:
    """Add an error to the problems, under the key that it is about, and go on."""
    try:
        yield
    except BpeToolsError as error:
        problems.append(f"{key}: {error}")


def read_set(
    files: Files, base: str, articles: Files | None = None, choose: Choose = list
) -> ParallelSet:
    """Read parallel text, and make its path absolute unless it is the name of a known set."""
    if files.path is None or len(files.path) != 1:
        raise BpeToolsError(
            "give one path: a folder with a file for each language, or a table. From Python, you "
            "can also pass a data frame with a column for each language"
        )
    (path,) = files.path
    located = locate(path, base)
    if path == packaged.DJANGO and not os.path.exists(located):
        messages = packaged.django_messages()
        return replace(messages, lines=select_languages(messages.lines, choose))
    origins = Articles()
    if articles:
        origins = Articles(articles.path[0] if articles.path else None, articles.options)
    parallel = text.read_parallel(path, files.options, base=base, articles=origins, choose=choose)
    if path not in DATASETS or os.path.exists(located):
        files.path = [located]
    return parallel


def _chosen_languages(
    wanted: list[str], reference: str | None, languages: Collection[str]
) -> list[str]:
    """The languages that `evaluate.languages` means, and the reference."""
    names = [text.find_language(name, languages) or name for name in wanted]
    for name in names:
        check_choice("language in evaluate.languages", name, languages)
    chosen = {*names, choose_reference(reference, languages)}
    if len(chosen) < 2:
        raise BpeToolsError("evaluate.languages needs a language besides the reference")
    return list(chosen)


def read_parallel_text(settings: Evaluate, base: str, problems: list[str]) -> ParallelSet | None:
    """Read `evaluate.parallel`, and fill in the reference language in `settings`."""
    if settings.parallel is None:
        return None
    choose: Choose = list
    if settings.languages:
        choose = partial(_chosen_languages, settings.languages, settings.reference)
    parallel = None
    with _collecting_error(problems, "evaluate.parallel"):
        parallel = read_set(settings.parallel, base, settings.articles, choose)
    if parallel is None:
        return None
    with _collecting_error(problems, "evaluate.reference"):
        wanted = parallel.original if settings.reference is None else settings.reference
        settings.reference = choose_reference(wanted, parallel.lines)
    with _collecting_error(problems, "evaluate.trust"):
        # A real language that the set lacks may only have been left out by `languages`.
        unknown = [name for name in settings.trust or () if not language_of(name)]
        check_trusted(unknown, parallel.lines)
    return parallel


class OtherSet(NamedTuple):
    """One of `evaluate.other_parallel`. A language that `parallel` has too takes its name there."""

    parallel: ParallelSet  # after the changes that `screening` records
    screening: Screening


def read_other_sets(
    config: Config, main: ParallelSet, base: str, problems: list[str]
) -> dict[str, OtherSet]:
    """`main` is `evaluate.parallel`, whose reference and choice of languages apply to these too."""
    settings = config.evaluate
    if settings.reference not in main.lines:
        return {}  # that is a problem already
    other_sets = {}
    for name, files in (settings.other_parallel or {}).items():
        with _collecting_error(problems, f"evaluate.other_parallel.{name}"):
            choose = partial(_chosen_in_other_set, settings, main.lines)
            parallel = read_set(files, base, files.articles, choose)
            names = _shared_names(main.lines, parallel.lines)
            lines = {names.get(key, key): texts for key, texts in parallel.lines.items()}
            lines, screening = screen(
                dict(sorted(lines.items())),
                settings.reference,
                settings.unicode_form or NFC,
                settings.trust or (),
            )
            other_sets[name] = OtherSet(replace(parallel, lines=lines), screening)
            problems += config.language_problems(lines)
    return other_sets


def _shared_names(main: Collection[str], other: Collection[str]) -> dict[str, str]:
    """From a language's name in another set to its name in the main one. Equal names come first."""
    matches = text.match_sources([name for name in main if name not in other], other)
    renamed = {theirs: ours for ours, theirs in matches.items() if theirs not in main}
    return renamed | {name: name for name in other if name in main}


def _chosen_in_other_set(
    settings: Evaluate, main: Collection[str], languages: Collection[str]
) -> list[str]:
    shared = _shared_names(main, languages)
    if settings.reference not in shared.values():
        raise BpeToolsError(
            f"it lacks the reference language, {settings.reference}, so it has no premiums. It has "
            f"{', '.join(first_few(languages, 8))}: set evaluate.reference to a language that "
            "every set has"
        )
    if not settings.languages:
        return list(languages)
    if len(shared) < 2:
        raise BpeToolsError("it has none of evaluate.languages besides the reference")
    return list(shared)


def load_bases(config: Config, problems: list[str]) -> dict[str, Tokenizer]:
    """The sweep's bases. Each is also a baseline, named for its file unless the config names it."""
    bases = config.sweep.base if config.sweep and config.sweep.base else []
    names = name_paths(base.path for base in bases)
    if len(names) < len(bases):
        problems.append("sweep: name each base once; to change its pattern, set sweep.pretokenizer")
        return {}
    baselines = config.evaluate.baselines
    baseline_names = {baseline: name for name, baseline in baselines.items()}
    tokenizers = {}
    for name, base in zip(names, bases, strict=True):
        as_baseline = Baseline.model_construct(path=base.path, pretokenizer=base.pretokenizer)
        if as_baseline in baseline_names:
            name = baseline_names[as_baseline]
        elif name in baselines:  # another baseline has that name
            name = base.path
        with _collecting_error(problems, "sweep.base"):
            tokenizers[name] = load(base.path, pretokenizer=base.pretokenizer)
    return tokenizers
