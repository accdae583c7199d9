"""An evaluation in the work cache, from which the workers of a cluster read it."""

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.texts import Evaluation, Text
from bpetools.study.execution.cache import WorkCache, key_of
from bpetools.study.execution.runner import Runner
from bpetools.text import Batch
from bpetools.text.morphemes import Morphemes

_GROUPS = ("texts", "languages", "development", "as_written")


def store_evaluation(runner: Runner, evaluation: Evaluation) -> str:
    """Put the evaluation where the runner's tasks can read it, named by a hash of its content.

    A copy for workers lasts only as long as the run, so no text is left in the cache.
    """
    cache = runner.context.cache
    members = _members_of(evaluation, "")
    name = key_of([hashlib.sha256(data).hexdigest() for data in members.values()])
    if runner.executor is None:
        cache.in_memory[name] = evaluation
    else:
        cache.put(f"{cache.copies}/{name}", members)
    return name


def stored_evaluation(cache: WorkCache, name: str) -> Evaluation:
    return cache.in_memory.get(name) or _read_evaluation(cache, f"{cache.copies}/{name}")


@functools.lru_cache(maxsize=1)
def _read_evaluation(cache: WorkCache, name: str) -> Evaluation:
    members = cache.get(name)
    if not members:
        raise BpeToolsError(f"{cache.path(name)} was lost or damaged during the run: run it again")
    return _evaluation_in(members, "")


def _members_of(evaluation: Evaluation, prefix: str) -> dict[str, bytes]:
    settings = {
        **{group: list(getattr(evaluation, group)) for group in _GROUPS},
        "units": evaluation.units.tolist(),
        "comparison": evaluation.comparison,
        "context_length": evaluation.context_length,
        "sources": evaluation.sources,
        "syntaxes": {name: text.syntax for name, text in evaluation.texts.items()},
        "morphemes": evaluation.morphemes,
        "source_languages": evaluation.source_languages,
        "development_languages": evaluation.development_languages,
        "other_sets": list(evaluation.other_sets),
    }
    members = {f"{prefix}settings": json.dumps(settings).encode()}
    for group in _GROUPS:
        for index, text in enumerate(getattr(evaluation, group).values()):
            members[f"{prefix}{group}{index}"] = text.batch.data
            members[f"{prefix}{group}{index}.offsets"] = text.batch.offsets.astype("<i8").tobytes()
    for index, other in enumerate(evaluation.other_sets.values()):
        members |= _members_of(other, f"set{index}.")
    return members


def _evaluation_in(members: Mapping[str, bytes], prefix: str) -> Evaluation:
    settings = json.loads(members[f"{prefix}settings"])
    units = np.array(settings["units"], np.int64)

    def batches(group: str) -> Iterator[tuple[str, Batch]]:
        for index, name in enumerate(settings[group]):
            member = f"{prefix}{group}{index}"
            yield name, Batch(members[member], np.frombuffer(members[f"{member}.offsets"], "<i8"))

    syntaxes = settings["syntaxes"]
    return Evaluation(
        texts={name: Text(batch, syntax=syntaxes[name]) for name, batch in batches("texts")},
        languages={name: Text(batch, units) for name, batch in batches("languages")},
        development={name: Text(batch) for name, batch in batches("development")},
        as_written={name: Text(batch) for name, batch in batches("as_written")},
        units=units,
        comparison=Comparison(*settings["comparison"]),
        context_length=settings["context_length"],
        sources=settings["sources"],
        morphemes={name: Morphemes(*fields) for name, fields in settings["morphemes"].items()},
        source_languages=settings["source_languages"],
        development_languages=settings["development_languages"],
        other_sets={
            name: _evaluation_in(members, f"set{index}.")
            for index, name in enumerate(settings["other_sets"])
        },
    )
