"""Warnings from comparing the training text with the evaluation text."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.texts import Evaluation
from bpetools.study.config.plan import Run
from bpetools.study.guards.overlap import Survey, denormalized_share
from bpetools.study.guards.warning_rows import TEXT_PREFIX, percent, short_list, warning
from bpetools.text.languages import find_language
from bpetools.tokenizer.display import printable

_FORM_GAP = 0.01  # the largest harmless difference between two texts' shares of words not in NFC


def in_surveys(
    surveys: Mapping[str, Survey],
    evaluation: Evaluation,
    runs: Sequence[Run],
    suspects: Collection[str],
) -> Iterator[Row]:
    """Warn of training text that overlaps the evaluation text, or differs from it in normal form.

    `suspects` are texts in the wrong encoding, which no normalizer would fix.
    """
    for source, survey in surveys.items():
        if survey.overlaps:
            message = _overlap_message(source, survey)
            yield warning("overlap", message, texts=survey.overlaps, sources=[source])
    if all(run.settings["normalizer"].lower().startswith("nf") for run in runs):
        return
    differing = dict(_differing_forms(surveys, evaluation, suspects))
    if differing:
        message = (
            "evaluation and training text differ in Unicode normal form; the share of words not in "
            f"NFC is, for {short_list(list(differing.values()))}"
        )
        if not any(run.base for run in runs):
            message += '. Set sweep.normalizer = "nfc" to even that out'
        yield warning("normal form", message, texts=differing)


def _overlap_message(source: str, survey: Survey) -> str:
    overlaps = survey.overlaps
    worst_first = sorted(overlaps, key=lambda name: -overlaps[name].lines / overlaps[name].among)
    counts = []
    for name in worst_first:
        lines, total, _ = overlaps[name]
        counts.append(f"{lines:,} of {name}'s {total:,} longer lines ({percent(lines / total)})")
    examples = ", ".join(f'"{printable(line)}"' for line in overlaps[worst_first[0]].examples)
    return (
        f"the training text of {source} has {short_list(counts)}, such as {examples}. Unless "
        "they are mere boilerplate, that makes its tokenizers look better than they are"
    )


def _differing_forms(
    surveys: Mapping[str, Survey], evaluation: Evaluation, suspects: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each text whose share of words not in NFC differs from its source's, and a phrase for it.

    A parallel language is compared with the sources in that language. Any other text is compared
    with the source of the same name, or else with all of them. The nearest share counts.
    """
    source_shares = {
        source: survey.denormalized
        for source, survey in surveys.items()
        if survey.denormalized is not None
    }
    for name, text, language, of_set in evaluation.all_scored():
        language_of = of_set.source_languages
        if language:
            sources = [source for source in source_shares if language_of.get(source) == language]
        else:
            namesake = find_language(name, source_shares)
            sources = [namesake] if namesake else list(source_shares)
        warned_as = (language or TEXT_PREFIX + name) if of_set is evaluation else name
        if not sources or warned_as in suspects:
            continue
        text_share = denormalized_share(b" ".join(text.batch.documents()))
        if text_share is None:
            continue
        shares = [source_shares[source] for source in sources]
        nearest = min(shares, key=lambda share: abs(share - text_share))
        if abs(text_share - nearest) > _FORM_GAP:
            yield name, f"{name} ({text_share:.0%} against {nearest:.0%})"
