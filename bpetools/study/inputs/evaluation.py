"""The text that a study's tokenizers are scored on, and the development lines for parity."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bpetools.errors import BpeToolsError, SeveralErrors
from bpetools.metrics.core.bootstrap import Comparison, units_of
from bpetools.metrics.core.texts import Evaluation, Text
from bpetools.notices import holding, warn
from bpetools.screening.development import held_back_units
from bpetools.screening.parallel import Screening, left_out_message
from bpetools.study.config.load import Study, screened
from bpetools.study.config.named_data import read_set
from bpetools.study.inputs.sources import Input
from bpetools.text import ParallelSet, batch_of, find_language, match_sources
from bpetools.text.morphemes import read_morphemes
from bpetools.text.readers.read import whole_documents
from bpetools.training.parity import fingerprints

DEVELOPMENT_SHARE = 0.3


def split_parallel(
    study: Study, needs_development: bool
) -> tuple[ParallelSet | None, ParallelSet | None]:
    """The lines to score on, and the development lines, which have no suspect language.

    Without `evaluate.development`, whole articles or blocks of lines are split off at random.
    """
    settings, parallel = study.config.evaluate, study.parallel
    if parallel is None:
        return None, None
    if settings.development is not None:
        return parallel, _without_scored_lines(parallel, _read_development(study), study)
    is_development = held_back_lines(study, needs_development)
    if not is_development.any():
        return parallel, None
    development = _without_languages(parallel.select(is_development), study.screening.suspects)
    return parallel.select(~is_development), development


def held_back_lines(study: Study, needs_development: bool) -> np.ndarray:
    """For each line of the parallel text, whether it is split off for development."""
    settings, parallel = study.config.evaluate, study.parallel
    assert parallel is not None
    is_wanted = needs_development or settings.development_share is not None
    if settings.development is not None or not is_wanted:
        return np.zeros(line_count(parallel), bool)
    units = units_of(line_count(parallel), parallel.articles)
    unit_count = int(units.max()) + 1
    if unit_count < 2:
        raise BpeToolsError(f"{study.name}: evaluate.parallel: one line cannot be split in two")
    split_off = round(unit_count * (settings.development_share or DEVELOPMENT_SHARE))
    split_off = min(max(split_off, 1), unit_count - 1)  # each side keeps at least one unit
    return np.isin(units, held_back_units(unit_count, split_off, settings.seed))


def line_count(parallel: ParallelSet) -> int:
    """The number of lines that each language has."""
    return len(next(iter(parallel.lines.values()), []))


def article_count(parallel: ParallelSet) -> int | None:
    return None if parallel.articles is None else len(set(parallel.articles.tolist()))


def _without_languages(parallel: ParallelSet, languages: Collection[str]) -> ParallelSet:
    lines = {name: texts for name, texts in parallel.lines.items() if name not in languages}
    return replace(parallel, lines=lines)


def _read_development(study: Study) -> ParallelSet:
    """The set that `evaluate.development` names."""
    assert study.config.evaluate.development is not None
    development = read_set(study.config.evaluate.development, study.base)
    problems = list(study.config.language_problems(development.lines))
    if problems:
        raise SeveralErrors([f"{study.name}: {problem}" for problem in problems])
    development, screening = screened(
        development, study.config, f"{study.name}: evaluate.development"
    )
    for language, reason in screening.suspects.items():
        message = left_out_message(language, reason, "the development lines")
        warn("", f"the development text {message}", "encoding")
    return _without_languages(development, screening.suspects)


def _without_scored_lines(
    parallel: ParallelSet, development: ParallelSet, study: Study
) -> ParallelSet:
    """The development set without lines that are also scored, which would favour parity."""
    is_scored = np.zeros(line_count(development), bool)
    for name, language in match_sources(development.lines, parallel.lines).items():
        lines = parallel.lines[language]
        shared = set(development.lines[name]).intersection(lines)
        # Short lines coincide by chance, and have no fingerprint.
        long_lines = {line for line in shared if fingerprints([line])}
        is_scored |= [line in long_lines for line in development.lines[name]]
        if len(shared) > len(lines) / 2 or is_scored.all():
            raise BpeToolsError(
                f"{study.name}: evaluate.development: most of its {language} lines are also "
                "evaluated on; leave it out, and development lines are split off for you"
            )
    if not is_scored.any():
        return development
    message = (
        f"{is_scored.sum():,} of its {len(is_scored):,} lines are also scored, and are left out of "
        "the development lines"
    )
    warn("evaluate.development", message, "development lines")
    return development.select(~is_scored)


def _read_text(source: Input, syntax: str | None) -> Text:
    if source.saved:
        raise BpeToolsError(f"{source.saved[0].path}: word counts are not text to evaluate on")
    built_in = source.built_in.read() if source.built_in else ()
    documents = [document for batch in built_in for document in batch.documents()]
    for file in source.files:
        with holding() as notices:
            documents += whole_documents(file.read(), file.path)
        for _, message, kind in notices:
            warn(source.name_of(file), message, kind)
    if not any(documents):
        raise BpeToolsError(f'{source.files[0].path}: the text "{source.name}" is empty')
    return Text(batch_of(documents), syntax=syntax)


def _without_development_lines(
    parallel: ParallelSet, development: ParallelSet | None, where: str
) -> ParallelSet:
    """Another parallel set without any lines that parity is balanced on, which would favour it."""
    if development is None:
        return parallel
    is_shared = np.zeros(line_count(parallel), bool)
    for name, language in match_sources(parallel.lines, development.lines).items():
        shared = set(parallel.lines[name]).intersection(development.lines[language])
        long_lines = {line for line in shared if fingerprints([line])}
        is_shared |= [line in long_lines for line in parallel.lines[name]]
    if is_shared.mean() > 0.5:
        raise BpeToolsError(f"{where}: most of its lines are development lines: give another set")
    if is_shared.any():
        message = (
            f"{is_shared.sum():,} of its {len(is_shared):,} lines are development lines too, and "
            "are not scored"
        )
        warn(where, message, "development lines")
    return parallel.select(~is_shared)


def scored_other_sets(study: Study, development: ParallelSet | None) -> dict[str, ParallelSet]:
    """The lines of each of `evaluate.other_parallel` that are scored."""
    return {
        name: _without_development_lines(
            other.parallel, development, f"evaluate.other_parallel.{name}"
        )
        for name, other in study.other_sets.items()
    }


def _parallel_evaluation(
    study: Study, scored: ParallelSet | None, screening: Screening
) -> Evaluation:
    """An evaluation on these parallel lines alone."""
    settings = study.config.evaluate
    scored_lines = scored.lines if scored else {}
    units = units_of(line_count(scored), scored.articles) if scored else np.zeros(0, np.int64)
    as_written = {}
    for language, originals in screening.as_written.items():
        changed = [originals[line] for line in scored_lines[language] if line in originals]
        if changed:
            as_written[language] = Text(batch_of(changed))
    return Evaluation(
        texts={},
        languages={name: Text(batch_of(lines), units) for name, lines in scored_lines.items()},
        development={},
        as_written=as_written,
        units=units,
        comparison=Comparison(
            settings.reference or "", settings.resamples, settings.seed, list(screening.suspects)
        ),
        context_length=settings.context_length,
        sources=list(study.config.sources),
        morphemes={},
        source_languages=study.config.source_languages(scored_lines),
        development_languages={},
    )


def build_evaluation(
    study: Study,
    texts: dict[str, Input],
    scored: ParallelSet | None,
    development: ParallelSet | None,
    other_sets: Mapping[str, ParallelSet] | None = None,
) -> Evaluation:
    """Read `texts` and the morphology, and put them together with the parallel lines."""
    settings = study.config.evaluate
    # Of the development set, only the sources' languages and the reference are needed.
    development_lines = development.lines if development else {}
    development_languages = study.config.source_languages(development_lines)
    reference = find_language(settings.reference or "", development_lines)
    needed = {*development_languages.values(), reference}
    morphology = settings.morphology
    return replace(
        _parallel_evaluation(study, scored, study.screening),
        texts={
            name: _read_text(source, settings.texts[name].syntax) for name, source in texts.items()
        },
        development={
            name: Text(batch_of(lines))
            for name, lines in development_lines.items()
            if name in needed
        },
        morphemes=read_morphemes(morphology._files, morphology.options) if morphology else {},
        development_languages=development_languages,
        other_sets={
            name: _parallel_evaluation(study, parallel, study.other_sets[name].screening)
            for name, parallel in (other_sets or {}).items()
        },
    )
