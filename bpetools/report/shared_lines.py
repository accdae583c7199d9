"""Which parallel lines several studies all scored, where they held back or dropped different ones.

Lines are matched by their content. Older results store nothing about single lines. They are matched
by their places in the same files, once the split that they made has been repeated from its seed.
"""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bpetools.metrics.core.bootstrap import units_of
from bpetools.report.contents import Contents
from bpetools.report.shared_texts import Extent, files_agree, input_hashes
from bpetools.screening.development import held_back_units
from bpetools.study.results.results import StoredResults

FEWEST_LINES = 10  # unrelated texts may have a few lines in common by chance

_RUN_AGAIN = "run the older study again"


class NoSharedLines(Exception):
    """Its message says why, as the end of a sentence."""


class Selection(NamedTuple):
    """The shared lines within one study.

    A *stretch* is what the study stores counts of: a line or, in older results, a resampling unit.
    """

    kept: np.ndarray  # the indices of its stretches that every study scored
    units: np.ndarray  # for each of those, its resampling unit among the shared lines
    is_whole: bool  # it scored no other lines
    by_line: bool  # it has the tables of single lines
    digests: dict[str, str]  # by text; equal in two studies only if their shared lines are


class SharedLines(NamedTuple):
    selections: list[Selection]  # for each study
    extent: Extent


class _Stretches(NamedTuple):
    keys: np.ndarray  # stretches of several studies hold the same text if they have the same key
    articles: np.ndarray | None


def shared_lines(parts: Sequence[Contents], labels: Sequence[str]) -> SharedLines:
    """Each part is the contents of one study that has parallel text."""
    if len({part.comparison.reference for part in parts}) > 1:
        raise NoSharedLines("they have different reference languages")
    studies = [part.studies[0] for part in parts]
    by_content = all(map(_has_lines, studies))
    if by_content:
        stretches = list(map(_lines_by_content, studies))
    else:
        _check_same_files(studies)
        stretches = list(map(_stretches_by_place, parts, labels))
    shared_keys = functools.reduce(np.intersect1d, [keys for keys, _ in stretches])
    if not len(shared_keys):
        raise NoSharedLines("no line of it was scored by every study")

    # The units follow the first study that knows the articles, as they would in that study itself.
    keys, articles = min(stretches, key=lambda study: study.articles is None)
    is_shared = np.isin(keys, shared_keys)
    articles = None if articles is None else articles[is_shared]
    units = units_of(int(is_shared.sum()), articles)
    unit_of_key = units[np.unique(keys[is_shared], return_index=True)[1]]

    selections = []
    line_count = None
    for part, study, (keys, _) in zip(parts, studies, stretches, strict=True):
        kept = np.flatnonzero(np.isin(keys, shared_keys))
        kept = kept[np.argsort(keys[kept], kind="stable")]
        digests = _checksum_digests(study, kept) if by_content else _screening_digests(part)
        kept_units = unit_of_key[shared_keys.searchsorted(keys[kept])]
        is_whole = len(kept) == len(keys)
        selections.append(Selection(kept, kept_units, is_whole, _has_lines(study), digests))
        scored_lines = _input(study, "parallel")["lines"]
        if len(keys) == scored_lines:  # its stretches are lines
            line_count = len(kept)
        elif is_whole:
            line_count = scored_lines
    if line_count is not None and line_count < FEWEST_LINES:
        raise NoSharedLines(f"every study scored only {line_count} of its lines, which is too few")
    if not by_content and len(shared_keys) == 1:
        raise NoSharedLines("every study scored only one of its articles, which is too few")
    article_count = None if articles is None else len(np.unique(articles))
    return SharedLines(selections, Extent(line_count, article_count))


def extent_of(study: StoredResults) -> Extent:
    """That of all the parallel lines that one study scored."""
    scored = _input(study, "parallel")
    return Extent(scored.get("lines"), scored.get("articles"))


def _has_lines(study: StoredResults) -> bool:
    return "parallel_lines" in study.names


def _lines_by_content(study: StoredResults) -> _Stretches:
    lines = study.table("parallel_lines")
    articles = None if lines["article"].null_count else lines["article"].to_numpy()
    return _Stretches(lines["key"].to_numpy(), articles)


def _checksum_digests(study: StoredResults, kept: np.ndarray) -> dict[str, str]:
    sizes = study.table("line_sizes")
    return {
        text: hashlib.sha256(checksums.values.to_numpy()[kept].tobytes()).hexdigest()
        for text, checksums in zip(sizes["text"].to_pylist(), sizes["checksums"], strict=True)
    }


def _screening_digests(part: Contents) -> dict[str, str]:
    """The same file gives the same lines, unless only some studies normalized or trimmed them."""
    manifest = part.studies[0].manifest
    normalized = manifest.get("normalized_lines", {})
    trimmed = manifest.get("trimmed_languages", ())
    digests = {}
    for text in parallel_texts(part):
        language = text.removeprefix("parallel:")
        digests[text] = f"{normalized.get(language, 0)} normalized, trimmed: {language in trimmed}"
    return digests


def parallel_texts(part: Contents) -> list[str]:
    length = part.tables["length"]
    kinds = dict(zip(length["text"].to_pylist(), length["kind"].to_pylist(), strict=True))
    return [text for text, kind in kinds.items() if kind == "parallel"]


def _input(study: StoredResults, role: str) -> dict[str, Any]:
    """An entry of the manifest's `inputs`. It is empty if there is none."""
    return next((entry for entry in study.manifest["inputs"] if entry.get("role") == role), {})


def _scored_and_held_back(study: StoredResults, noun: str) -> tuple[int, int]:
    """How many "lines" or "articles" of its parallel text a study scored, and held back."""
    has_own_set = "development" in study.manifest["config"]["evaluate"]
    held_back = None if has_own_set else _input(study, "development").get(noun)
    return _input(study, "parallel").get(noun) or 0, held_back or 0


def _check_same_files(studies: Sequence[StoredResults]) -> None:
    """Places can be compared only in the same files, read in the same way."""

    def reading(study: StoredResults) -> tuple[Any, ...]:
        evaluate = study.manifest["config"]["evaluate"]
        settings = evaluate["parallel"]
        options = {key: value for key, value in settings.items() if key not in ("path", "credit")}
        totals = [sum(_scored_and_held_back(study, noun)) for noun in ("lines", "articles")]
        articles = evaluate.get("articles")
        column = articles.get("column") if isinstance(articles, dict) else None
        return options, column, *totals

    hashes = [input_hashes(study, "parallel") for study in studies]
    same_files = all(first and files_agree(first, other) for first in hashes for other in hashes)
    if not same_files or any(reading(study) != reading(studies[0]) for study in studies):
        raise NoSharedLines(
            "they read different files or lines, and results of an older release do not record "
            f"which lines they scored: {_RUN_AGAIN}"
        )


def _stretches_by_place(part: Contents, label: str) -> _Stretches:
    """Their keys are the numbers of their articles if there are several, or else of their lines."""
    study = part.studies[0]
    has_articles = sum(_scored_and_held_back(study, "articles")) > 1
    if _has_lines(study):
        keys = study.table("parallel_lines")["article" if has_articles else "line"].to_numpy()
        return _Stretches(keys, keys if has_articles else None)

    noun = "articles" if has_articles else "lines"
    scored, held_back = _scored_and_held_back(study, noun)
    places = np.arange(scored + held_back)
    stored_units = len(part.tables["units"]["tokens"][0])
    # Only the releases that recorded no hash of their code split and resampled single lines.
    in_blocks = not has_articles and "code_sha256" in study.manifest
    were_joined = units_of(len(places), places).max() < places.max()
    if in_blocks or were_joined or stored_units != scored:
        raise NoSharedLines(
            f"they scored different lines, and {label} is of an older release, which stored no "
            f"counts for its single {noun}: {_RUN_AGAIN}"
        )
    seed = part.comparison.seed
    keys = np.setdiff1d(places, held_back_units(len(places), held_back, seed))
    return _Stretches(keys, keys if has_articles else None)
