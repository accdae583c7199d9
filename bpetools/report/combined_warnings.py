"""The warnings of several studies: each once, and only those about text that is compared."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.errors import first_few
from bpetools.metrics.core.columns import Row
from bpetools.report.contents import Contents
from bpetools.study.guards.table_checks import lost_input
from bpetools.study.results.schema import table_of
from bpetools.study.results.warning_subjects import with_languages

_OF_ANOTHER_SET = "evaluate.other_parallel."  # how a message about such a set as a whole starts


def combined_warnings(
    parts: Sequence[Contents],
    labels: Sequence[str],
    tables: Mapping[str, pa.Table],
    languages_of: Mapping[str, str | None],
) -> pa.Table:
    """A warning that only some studies have starts with their labels.

    tables: those of the studies together.
    languages_of: for each text that is compared, its language if it is parallel.
    """
    versions: dict[Hashable, dict[str, Row]] = defaultdict(dict)  # of one warning, by study
    for part, label in zip(parts, labels, strict=True):
        for row in _that_apply(part, languages_of):
            versions[_subject(row, languages_of)][label] = row
    suspects = {label: part.comparison.suspects for part, label in zip(parts, labels, strict=True)}

    def misfit(version: tuple[str, Row]) -> tuple[bool, int]:
        """A language is left out if any study left it out, so that study's wording is right."""
        label, row = version
        return set(row["languages"]).isdisjoint(suspects[label]), len(row["texts"])

    languages = set(languages_of.values())
    warnings = []
    for studies in versions.values():
        label, row = min(studies.items(), key=misfit)
        message = row["message"]
        if any(other["message"] != message for other in studies.values()):
            others = [name for name in studies if name != label]
            message = f"{label}, and likewise {', '.join(others)}: {message}"
        elif len(studies) < len(labels):
            message = f"{', '.join(studies)}: {message}"
        if others := [text for text in row["texts"] if text not in languages_of]:
            message += f". Not compared here: {', '.join(first_few(others))}"
        texts = [text for text in row["texts"] if text in languages_of]
        own_languages = [language for language in row["languages"] if language in languages]
        warnings.append(row | {"message": message, "texts": texts, "languages": own_languages})

    # What a tokenizer loses depends on the texts and the lines, so it is found again.
    text_languages = {text: language for text, language in languages_of.items() if language}
    warnings += with_languages(lost_input(tables), text_languages, {})
    return table_of("warnings", warnings)


def _subject(warning: Row, texts: Collection[str]) -> Hashable:
    """Warnings of one kind about the same text are the same, although their counts may differ."""
    compared = frozenset(text for text in warning["texts"] if text in texts)
    if not compared or warning["kind"] == "reading":  # that kind has many causes
        return str(warning["message"])
    return warning["kind"], warning["tokenizer"], compared, frozenset(warning["sources"])


def _that_apply(part: Contents, texts: Collection[str]) -> Iterator[Row]:
    """Older results may not tell what share a tokenizer loses, so those keep their warning."""
    length = part.tables["length"]
    share_is_unknown = length.filter(pc.field("lost_share").is_null())["tokenizer"].to_pylist()
    for row in part.tables["warnings"].to_pylist():
        if row["kind"] == "lossy" and row["tokenizer"] not in share_is_unknown:
            continue
        if row["message"].startswith(_OF_ANOTHER_SET):
            continue
        if not row["texts"] or any(text in texts for text in row["texts"]):
            yield row
