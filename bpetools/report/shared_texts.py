"""Which evaluation texts several studies share, and why any other is left out."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import pyarrow.compute as pc

from bpetools.errors import BpeToolsError, first_few
from bpetools.notices import warn
from bpetools.report.contents import Contents
from bpetools.study.results.results import StoredResults


class TextRecord(NamedTuple):
    """What a study records of one of its evaluation texts."""

    language: str | None  # None if it is not parallel
    sizes: tuple[Any, ...]  # its bytes, characters, documents and resampling units
    digest: str | None  # older results have none
    files: set[str]  # the hashes of the files that it was read from

    def same_as(self, other: "TextRecord") -> bool:
        if (self.language, self.sizes) != (other.language, other.sizes):
            return False
        if self.digest and other.digest:
            return self.digest == other.digest
        return files_agree(self.files, other.files)


TextRecords = dict[str, TextRecord]  # by the text's name
RecordsByStudy = dict[str, TextRecords]  # by the study's label


class Extent(NamedTuple):
    """How much of the parallel text is compared. None is unknown."""

    lines: int | None
    articles: int | None

    def __str__(self) -> str:
        counts = {"article": self.articles, "line": self.lines}
        phrases = [f"{n:,} {noun}{'' if n == 1 else 's'}" for noun, n in counts.items() if n]
        return " with ".join(phrases)


def scored_other_lines(by_study: RecordsByStudy, references: Sequence[str]) -> bool:
    """Whether all have parallel text, but not the same lines in the same resampling units."""
    texts = [
        text
        for records, reference in zip(by_study.values(), references, strict=True)
        for text in records.values()
        if text.language == reference
    ]
    if len(texts) < len(by_study):
        return False
    if len(set(references)) > 1:  # then any language in common shows that the lines are the same
        first = next(iter(by_study.values()))
        return not any(text.language and _agree(by_study, name) for name, text in first.items())
    return not all(text.same_as(other) for text in texts for other in texts)


def shared_texts(
    by_study: RecordsByStudy,
    references: Sequence[str],
    extent: Extent,
    were_recounted: bool,
    why_no_lines: str,
) -> tuple[TextRecords, list[str]]:
    """The texts that every study was scored on, and the sentences that tell the reader.

    were_recounted: the records are of only those parallel lines that every study scored.
    why_no_lines: a sentence, if the studies have parallel text but cannot be compared on it.
    """
    labels = list(by_study)
    shared = {name: text for name, text in by_study[labels[0]].items() if _agree(by_study, name)}
    languages = {text.language for text in shared.values() if text.language}
    if languages and len(set(references)) > 1:
        listed = ", ".join(map("{} in {}".format, references, labels))
        raise BpeToolsError(
            f"the studies' premiums are over different references ({listed}): run one again with "
            "the other's evaluate.reference"
        )
    if references[0] not in languages:  # there are no premiums without it
        shared = {name: text for name, text in shared.items() if not text.language}

    parallel = [name for records in by_study.values() for name in records if records[name].language]
    explained = [*shared, *parallel] if why_no_lines else shared
    left_out = f"{why_no_lines} {_why_left_out(by_study, explained)}".strip()
    if not shared:
        reason = left_out or "They have no evaluation text."
        raise BpeToolsError(
            f"the studies were scored on different text, so they cannot be compared. {reason} Run "
            "them with the same [evaluate] section, or score their models with bpetools compare"
        )
    studies = f"{', '.join(labels[:-1])} and {labels[-1]}"
    texts = _in_words(shared, extent)
    if left_out:
        notes = [f"{studies} are compared only on the text that they share: {texts}. {left_out}"]
    elif were_recounted:
        notes = [f"{studies} are compared on {texts}."]
    else:
        notes = [f"{studies} were scored on the same text: {texts}."]
    if were_recounted and any(text.language for text in shared.values()):
        every_study = "both" if len(labels) == 2 else "all of them"
        notes[0] += (
            " They held back, dropped or grouped the parallel lines differently, so every figure "
            f"is counted again on the lines that {every_study} scored."
        )
    if left_out or were_recounted:
        warn("", notes[0])
    if not all(records[name].digest for records in by_study.values() for name in shared):
        notes.append(
            "Results of an older release are matched by their texts' sizes and their files."
        )
    return shared, notes


def input_hashes(study: StoredResults, role: str, name: str | None = None) -> set[str]:
    """The hashes of the files of a study's inputs in one role, or of the one with this name."""
    hashes: set[str] = set()
    for entry in study.manifest["inputs"]:
        if entry.get("role") == role and name in (None, entry.get("name")):
            hashes.update(entry.get("sha256", {}).values())
    return hashes


def files_agree(first: set[str], second: set[str]) -> bool:
    """One study may have read only some of the other's files."""
    return first <= second or second <= first


def text_records(part: Contents) -> TextRecords:
    """Training text is left out, since each study has its own."""
    study = part.studies[0]
    of_first_tokenizer = pc.field("tokenizer") == next(iter(part.stored))
    unit_rows = part.tables["units"].filter(of_first_tokenizer).to_pylist()
    unit_counts = {row["language"]: len(row["tokens"]) for row in unit_rows}
    lengths = part.tables["length"].filter(of_first_tokenizer & (pc.field("kind") != "training"))
    records = {}
    for row in lengths.to_pylist():
        name = row["text"]
        language = name.removeprefix("parallel:") if row["kind"] == "parallel" else None
        files = input_hashes(study, "parallel") if language else input_hashes(study, "text", name)
        sizes = row["bytes"], row["characters"], row["documents"], unit_counts.get(language)
        digest = study.manifest.get("texts", {}).get(name)
        records[name] = TextRecord(language, sizes, digest, files)
    return records


def _agree(by_study: RecordsByStudy, name: str) -> bool:
    """Whether every study has the same text under this name."""
    texts = [records[name] for records in by_study.values() if name in records]
    is_in_all = len(texts) == len(by_study)
    return is_in_all and all(text.same_as(other) for text in texts for other in texts)


def _why_left_out(by_study: RecordsByStudy, shared: Collection[str]) -> str:
    """A sentence for each reason. It is empty if no text is left out."""
    names_by_reason = defaultdict(list)
    for name in dict.fromkeys(name for records in by_study.values() for name in records):
        if name in shared:
            continue
        lacking = [label for label, records in by_study.items() if name not in records]
        if lacking:
            reason = f"Not in {' or '.join(lacking)}"
        elif _agree(by_study, name):
            reason = "Left without their reference language"
        else:
            reason = "The same name, but other text, lines or articles"
        names_by_reason[reason].append(name)
    return " ".join(
        f"{reason}: {', '.join(first_few(names, 8))}." for reason, names in names_by_reason.items()
    )


def _in_words(texts: TextRecords, extent: Extent) -> str:
    other_texts = [name for name, text in texts.items() if not text.language]
    language_count = len(texts) - len(other_texts)
    phrases = list(first_few(other_texts))
    if language_count:
        noun = "parallel language" if language_count == 1 else "parallel languages"
        size = f" ({extent})" if any(extent) else ""
        phrases.insert(0, f"{language_count} {noun}{size}")
    return ", ".join(phrases)
