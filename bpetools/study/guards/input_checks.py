"""Warnings about what a study was given: its files, sources, budgets and baselines."""

from collections.abc import Iterator, Mapping, Sequence

from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.texts import Evaluation
from bpetools.notices import Notice, merged
from bpetools.study.guards.warning_rows import DEVELOPMENT_PREFIX, warning
from bpetools.study.inputs.source_counts import SourceCounts
from bpetools.study.inputs.sources import Input
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.training.parity import fingerprints


def in_notices(
    notices: Sequence[Notice],
    sources: Mapping[str, Input],
    texts: Mapping[str, Input],
    evaluation: Evaluation,
) -> list[Row]:
    """A row for each distinct message. It is about the inputs whose files it was given for."""
    rows = []
    for notice in merged(notices):
        places = {where for where, message, _ in notices if message == notice.message}
        in_development = [
            language
            for language in evaluation.languages
            if notice.message.startswith(f"{DEVELOPMENT_PREFIX}{language} ")
        ]
        row = warning(
            notice.kind,
            str(notice),
            texts=_inputs_at(places, texts),
            sources=_inputs_at(places, sources),
            languages=in_development,
        )
        rows.append(row)
    return rows


def _inputs_at(places: set[str], inputs: Mapping[str, Input]) -> Iterator[str]:
    for name, source in inputs.items():
        if name in places or not places.isdisjoint(map(source.name_of, source.files)):
            yield name


def in_budget(
    mix: str, budget: int | None, shares: Mapping[str, float], sizes: Mapping[str, int]
) -> Iterator[Row]:
    """Warn of sources that a budget repeats. `sizes` are the bytes of the whole sources."""
    passes = {name: share * (budget or 0) / sizes[name] for name, share in shares.items()}
    most_first = sorted(passes, key=lambda name: -passes[name])
    sources = [name for name in most_first if passes[name] > 1]
    if repeated := [f"{name} ({passes[name]:,.2f} times)" for name in sources]:
        message = (
            f"the budget of {mix} asks for more text than some sources have, and repeating them "
            f"adds nothing new: {', '.join(repeated)}"
        )
        yield warning("source repeated", message, {"mix": mix, "budget": budget}, sources=sources)


def in_baselines(baselines: Mapping[str, AnyTokenizer], evaluation: Evaluation) -> Iterator[Row]:
    """A parity tokenizer looks fairer than it is on the lines that it was balanced on."""
    parity_records = {}
    for name, tokenizer in baselines.items():
        record = tokenizer.training
        while "languages" not in record and isinstance(record.get("base"), dict):
            record = record["base"]  # it may extend a parity tokenizer
        if "languages" in record:
            parity_records[name] = record
    if not parity_records:
        return
    scored = fingerprints(_scored_lines(evaluation))
    for name, record in parity_records.items():
        development = record.get("development")  # the fingerprints of its development lines
        overlap = len(scored.intersection(development)) / len(development) if development else 0
        if development is None and evaluation.languages:
            problem = "its file does not record them: make sure that they are not scored here"
        elif overlap:
            problem = f"about {overlap:.0%} of them are scored here, so it looks fairer than it is"
        else:
            continue
        message = f"{name} was balanced on development lines, and {problem}"
        yield warning("development lines", message, {"tokenizer": name, "run": name})


def _scored_lines(evaluation: Evaluation) -> Iterator[bytes]:
    for _, text, _, _ in evaluation.all_scored():
        for document in text.batch.documents():
            yield from document.split(b"\n")


def in_sources(counts: Mapping[str, SourceCounts]) -> Iterator[Row]:
    for name, source in counts.items():
        if source.skipped:
            message = f"{name}: {source.skipped:,} records with null or missing text were skipped"
            yield warning("records skipped", message, sources=[name])
