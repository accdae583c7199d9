"""All that can be checked and known of a study before any source is counted."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.metric import Metric
from bpetools.notices import Notice, gathering
from bpetools.plugins.components import Component
from bpetools.study.config.load import Study
from bpetools.study.config.plan import Run, mixes_of, plan_runs
from bpetools.study.inputs.evaluation import scored_other_sets, split_parallel
from bpetools.study.run.count import sources_in_mix
from bpetools.text import ParallelSet
from bpetools.tokenizer.load import load_any
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.tokenizer.tokenizer import Tokenizer


def checked_plan(study: Study) -> list[Run]:
    """The runs of a study, once everything that can be known in advance is right."""
    runs = plan_runs(study)
    config = study.config
    languages = study.parallel.lines if study.parallel else {}
    source_languages = config.source_languages(languages)
    suspects = study.screening.suspects
    suspect_sources = {name for name, language in source_languages.items() if language in suspects}
    for run in runs:
        mix = mixes_of(config)[run.mix]
        sources = set(sources_in_mix(mix, list(config.sources)))
        splits_off_lines = run.algorithm.needs_development and not config.evaluate.development
        if splits_off_lines and (sources - suspect_sources).isdisjoint(source_languages):
            raise BpeToolsError(
                f"{study.name}: mixes.{run.mix}: parity balances the sources that the parallel set "
                "has, matched by name or by their key language, but it has none of this mix's"
            )
        if mix.by == "content" and sources & suspect_sources:
            language = source_languages[min(sources & suspect_sources)]
            raise BpeToolsError(
                f"{study.name}: mixes.{run.mix}.by: content is measured on the parallel text, but "
                f"its {language} seems mislabelled or wrongly encoded: {suspects[language]}. "
                f'Mix by bytes, or set evaluate.trust = ["{language}"]'
            )
    if not runs and not languages and not config.evaluate.texts:
        raise BpeToolsError(f"{study.name}: evaluate: give parallel text, or texts, to compare on")
    return runs


def default_folder(study: Study) -> Path:
    return Path("runs", Path(study.name).stem)


class PreparedStudy(NamedTuple):
    runs: list[Run]
    sets: tuple[ParallelSet | None, ParallelSet | None]  # to score on, and for development
    other_sets: dict[str, ParallelSet]  # further ones to score on
    baselines: dict[str, AnyTokenizer]
    notices: list[Notice]
    plugins: list[Component]

    @property
    def names(self) -> list[str]:
        """Those that stand for a tokenizer of the results: a run's stands for its largest."""
        names = list(self.baselines)
        for run in self.runs:
            names += [run.recipe_run, *map(run.recipe, run.sizes)]
            names += [run.name, *map(run.tokenizer_name, run.sizes)]
        return list(dict.fromkeys(names))


def prepare(study: Study, loaded: Mapping[str, AnyTokenizer] | None = None) -> PreparedStudy:
    """`loaded` are baselines that are already in memory."""
    runs = checked_plan(study)
    baselines: dict[str, AnyTokenizer] = {**study.bases, **(loaded or {})}
    with gathering() as notices:
        sets = split_parallel(study, any(run.algorithm.needs_development for run in runs))
        other_sets = scored_other_sets(study, sets[1])
        for name, baseline in study.config.evaluate.baselines.items():
            baselines[name] = load_any(baseline.path, pretokenizer=baseline.pretokenizer)
            if baseline.vocab_size:
                where = f"{study.name}: evaluate.baselines.{name}.vocab_size"
                baselines[name] = _truncated(baselines[name], baseline.vocab_size, where)
    components = [component for run in runs for component in run.plugins]
    for tokenizer in baselines.values():
        if tokenizer.splitting:
            components += tokenizer.splitting.plugins
    components += [Metric.named(name) for name in study.config.evaluate.chosen_metrics]
    plugins = {component.token: component for component in components if component.origin}
    return PreparedStudy(
        runs, sets, other_sets, baselines, study.notices + notices, list(plugins.values())
    )


def _truncated(tokenizer: AnyTokenizer, size: int, where: str) -> Tokenizer:
    try:
        return Tokenizer(tokenizer.sizes.truncated(size))
    except BpeToolsError as error:
        raise BpeToolsError(f"{where}: {error}") from error
