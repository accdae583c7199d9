"""The record of a run: what went in, with which software, and how long it took."""

import contextlib
import datetime
import functools
import hashlib
import importlib.metadata
import platform
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bpetools import text, version
from bpetools.metrics.core.plugin_measures import MeasureMetric
from bpetools.metrics.core.texts import Evaluation
from bpetools.plugins.components import Component
from bpetools.pretokenize import unicode
from bpetools.study.config.load import Study
from bpetools.study.inputs.evaluation import article_count, line_count
from bpetools.study.inputs.previews import Previews, preview_parallel
from bpetools.study.inputs.source_counts import SourceCounts
from bpetools.study.inputs.sources import Input
from bpetools.study.results.results import FORMAT, VERSION
from bpetools.study.run.prepare import PreparedStudy
from bpetools.text import ParallelSet, is_pipe
from bpetools.version import __version__

_CODE_ENDINGS = (".py", ".toml", ".txt", ".tsv", ".html", ".js", ".css")
_PACKAGES = "numpy numba pyarrow regex wordfreq Django tokenizers sentencepiece Pygments"


def _versions() -> dict[str, str]:
    python = platform.python_version()
    versions = {"bpetools": __version__, "python": python, "unicode": unicode.VERSION}
    for package in _PACKAGES.split():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions


@functools.cache
def code_digest() -> str:
    """A hash of every file of the package, which tells two checkouts of one version apart."""
    root, digest = Path(version.__file__).parent, hashlib.sha256()
    for path in sorted(root.rglob("*"), key=Path.as_posix):
        if path.suffix in _CODE_ENDINGS:
            content = path.read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{path.relative_to(root).as_posix()}:{len(content)}:".encode() + content)
    return digest.hexdigest()


def _describe_text(
    role: str, source: Input, size: int | None, preview: Mapping[str, Any]
) -> dict[str, Any]:
    return {
        "role": role,
        "name": source.name,
        "from": source.built_in.where if source.built_in else None,
        "bytes": size,
        "credit": source.credit,
        "sha256": {source.original_of(file): file.digest for file in source.files + source.saved},
        "cut": source.is_cut,
        **preview,
    }


def _describe_parallel(
    role: str, parallel: ParallelSet, name: str, credit: str | None
) -> dict[str, Any]:
    return {
        "role": role,
        "name": name,
        "from": None,
        "bytes": sum(sum(map(len, lines)) for lines in parallel.lines.values()),
        "credit": credit or parallel.credit,
        "sha256": _fingerprints(parallel.files),
        "languages": len(parallel.lines),
        "lines": line_count(parallel),
        "articles": article_count(parallel),
        **preview_parallel(parallel),
    }


def _fingerprints(paths: Iterable[str]) -> dict[str, str]:
    """A pipe cannot be read a second time, so it is left out."""
    return {path: text.fingerprint(path) for path in paths if not is_pipe(path)}


def describe_inputs(
    study: Study,
    sources: Mapping[str, Input],
    counts: Mapping[str, SourceCounts],
    texts: Mapping[str, Input],
    evaluation: Evaluation,
    prepared: PreparedStudy,
    previews: Previews,
) -> list[dict[str, Any]]:
    """The manifest's `inputs`."""
    inputs = []
    for name, source in sources.items():
        size = counts[name].size if name in counts else None
        inputs.append(_describe_text("source", source, size, previews.sources[name]))
    for name, source in texts.items():
        size = evaluation.texts[name].size
        inputs.append(_describe_text("text", source, size, previews.texts[name]))
    settings = study.config.evaluate
    set_files = settings.parallel, settings.development or settings.parallel
    roles = "parallel", "development"
    for role, parallel, files in zip(roles, prepared.sets, set_files, strict=True):
        if parallel and files and files.path:
            inputs.append(_describe_parallel(role, parallel, files.path[0], files.credit))
    for name, files in (settings.other_parallel or {}).items():
        inputs.append(
            _describe_parallel("other parallel", prepared.other_sets[name], name, files.credit)
        )
    if morphology := settings.morphology:
        inputs.append(
            {
                "role": "morphology",
                "name": morphology.path[0] if morphology.path else "",
                "from": None,
                "bytes": None,
                "credit": morphology.credit,
                "sha256": _fingerprints(morphology._files),
                "languages": len(evaluation.morphemes),
                "files": morphology._files,
            }
        )
    return inputs


def describe_other_sets(study: Study, evaluation: Evaluation) -> dict[str, Any]:
    """The manifest's `parallel_sets`, if any. Each has the keys that describe the main set."""
    described = {
        name: {
            "source_languages": evaluation.other_sets[name].source_languages,
            "normalized_lines": other.screening.normalized,
            "trimmed_languages": other.screening.trimmed,
            "suspect_languages": other.screening.suspects,
        }
        for name, other in study.other_sets.items()
    }
    return {"parallel_sets": described} if described else {}


def _describe_plugin(plugin: Component) -> dict[str, Any]:
    assert plugin.origin is not None
    entry: dict[str, Any] = {
        "kind": plugin.kind,
        "name": plugin.name,
        "about": plugin.about,
        "file": plugin.origin.file,
        "sha256": plugin.origin.digest,
    }
    if isinstance(plugin, MeasureMetric):  # so that the results can rank it without the plug-in
        entry["better"] = plugin.table.measures[0].better
    return entry


def make_manifest(
    title: str, record: Mapping[str, Any], plugins: Iterable[Component]
) -> dict[str, Any]:
    plugin_entries = [_describe_plugin(plugin) for plugin in plugins]
    return {
        "format": FORMAT,
        # An older release would count suspect languages, and mix up the rows of parallel sets.
        "version": VERSION if record["suspect_languages"] or "parallel_sets" in record else 1,
        "title": title,
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        **record,
        **({"plugins": plugin_entries} if plugin_entries else {}),
        "versions": _versions(),
        "code_sha256": code_digest(),
    }
