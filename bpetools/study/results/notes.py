"""Sentences on what a study did to its text and its runs, from its manifest."""

from collections.abc import Collection, Mapping
from typing import Any

from bpetools.errors import first_few
from bpetools.metrics.core.text_sets import AGGREGATES
from bpetools.screening.parallel import changes_made

Manifest = Mapping[str, Any]


def notes_of(manifest: Manifest) -> list[str]:
    notes = screening_notes(manifest)
    for name, record in manifest.get("parallel_sets", {}).items():
        notes += [f"In {name}: {note}" for note in screening_notes(record)]
    return [*notes, *held_back_notes(manifest), *same_run_notes(manifest)]


def screening_notes(record: Manifest, languages: Collection[str] | None = None) -> list[str]:
    """From a manifest, or from one of its `parallel_sets`. By default, of all its languages."""

    def wanted(key: str) -> list[str]:
        return [name for name in record.get(key) or () if languages is None or name in languages]

    normalized = {name: record["normalized_lines"][name] for name in wanted("normalized_lines")}
    notes = changes_made(normalized, wanted("trimmed_languages"))
    if suspects := wanted("suspect_languages"):
        notes.append(f"Left out of {AGGREGATES}, as suspect text: {', '.join(suspects)}.")
    return notes


def held_back_notes(manifest: Manifest) -> list[str]:
    lines = {entry.get("role"): entry.get("lines") for entry in manifest["inputs"]}
    held_back = lines.get("development")
    has_own_set = "development" in manifest["config"].get("evaluate", {})
    if not held_back or has_own_set:
        return []
    total = held_back + (lines.get("parallel") or 0)
    return [
        f"{held_back:,} of the {total:,} parallel lines ({held_back / total:.0%}) are held "
        "back for development, and no tokenizer is scored on them."
    ]


def same_run_notes(manifest: Manifest) -> list[str]:
    """A sentence for each reason why some runs give the same tokenizers as others."""
    pairs_by_reason: dict[str, list[str]] = {}
    for run, record in manifest.get("same_runs", {}).items():
        if record["ignores_shares"]:
            reason = "Parity training ignores a mix's shares, so it ran once"
        elif record["trained_once"]:
            reason = "Some runs have the same text and settings, so they were trained once"
        else:
            reason = f"Changing {' and '.join(record['differs_in'])} made no difference"
        pairs_by_reason.setdefault(reason, []).append(f"{record['same_as']} stands for {run}")
    return [
        f"{reason}: {'; '.join(first_few(pairs, 3))}." for reason, pairs in pairs_by_reason.items()
    ]
