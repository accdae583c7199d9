"""What the results of earlier releases lack, and how it is filled in when they are opened."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.texts import name_in_set
from bpetools.study.results.schema import table_of, with_columns
from bpetools.study.results.warning_subjects import with_languages

# A folder whose manifest does not list its tables has these, without the later columns.
FIRST_TABLES = (
    "tokenizers", "length", "inflation", "fairness", "digits", "digit_forms", "digit_maps",
    "curves", "rare_tokens", "mixes", "seeds", "units", "samples", "warnings",
)  # fmt: skip
LATER_COLUMNS = {
    "lost_share", "unweighted_rare_tokens", "unweighted_count", "budget", "bytes_per_token_low",
    "bytes_per_token_high", "suspect", "recipe", "recipe_run", "worst_premium_sources",
    "worst_premium_sources_low", "worst_premium_sources_high", "worst_source_language",
    "parallel_set", "texts", "sources", "languages",
}  # fmt: skip
LATER_MANIFEST_KEYS = (
    "tables", "sha256", "source_languages", "texts", "suspect_languages", "normalized_lines",
    "parallel_sets", "same_runs",
)  # fmt: skip

# Older warnings name their subjects only in their messages. By the warning's kind, these give the
# places where its wording has a name, so that the word "is" is not taken for Icelandic.
_SUSPECT = r"(.+?)(?:, or else its source,)? (?:is not what|seems mislabelled|is counted because)"
_TEXT_PLACES = {
    "encoding": rf"^(?:the text )?{_SUSPECT}",
    "lines dropped": r"; (.+) lacks the most$",
    "lossy": r"(?:loses of |\), )(.+?) \([\d.e-]+%(?=\))|bytes of a text \((.+)\);",
    "misaligned": r"(?:: |\), )(.+?) \([^)]*(?=\))",
    "normal form": r"(?:is, for |\), )(.+?) \(\d+% against \d+%(?=\))",
    "overlap": r"\d of (.+?)'s [\d,]+ longer lines",
    "padded lines": r"(?:^most lines of |, )([^,]+?)(?=, .* start or end in | start or end in )",
}
_REPEATED = r"(?:: |\), )(.+?) \([\d,.]+ times(?=\))"
_SOURCE_PLACES = {
    "overlap": r"^the training text of (.+?) has \d",
    "parity": r", ([^,]+) took [\d,]+ of",
    "pattern floor": r"of the pieces of (.+?)(?= and \d| start at)",
    "records skipped": r"^(.+?): ",
    "source repeated": _REPEATED,
    "weighted up": _REPEATED,
}
_LANGUAGE_PLACES = {
    "development lines": r"% of the (.+) lines that are scored",
    "encoding": rf"^the development text {_SUSPECT}",
    "unmatched source": r"is not taken for (.+?), which",
}


def source_languages(manifest: dict[str, Any]) -> dict[str, str]:
    """The parallel language of each source. Where that is not recorded, it was the same name."""
    sources = manifest["config"].get("sources", ())
    return dict(manifest.get("source_languages", {name: name for name in sources}))


def with_recipes(tokenizers: pa.Table) -> pa.Table:
    """The table `tokenizers` with its recipes. Older results have them only in the runs' names."""
    if not tokenizers["recipe"].null_count:
        return tokenizers
    recipes, recipe_runs = [], []
    for row in tokenizers.to_pylist():
        run = row["run"] if row["baseline"] else row["run"].removesuffix(f"-seed={row['seed']}")
        recipes.append(row["tokenizer"] if run == row["run"] else f"{run}-{row['vocab_size']}")
        recipe_runs.append(run)
    return with_columns(tokenizers, recipe=pa.array(recipes), recipe_run=pa.array(recipe_runs))


def with_subjects(warnings: pa.Table, length: pa.Table, manifest: dict[str, Any]) -> pa.Table:
    """The table `warnings` with its texts, sources and languages, as its messages name them."""
    kinds = dict(zip(length["text"].to_pylist(), length["kind"].to_pylist(), strict=True))
    text_languages = {
        text: text.removeprefix("parallel:") for text, kind in kinds.items() if kind == "parallel"
    }
    languages = set(text_languages.values())
    sources = manifest["config"].get("sources", ())
    rows = []
    for row in warnings.to_pylist():
        row["texts"] = _names_in(row, _TEXT_PLACES, kinds)
        row["sources"] = _names_in(row, _SOURCE_PLACES, sources)
        row["languages"] = _names_in(row, _LANGUAGE_PLACES, languages)
        for name in manifest.get("parallel_sets", ()):
            if row["message"].startswith(f"in {name}, "):
                row = _in_other_set(row, name, languages)
        rows.append(row)
    of_sources = source_languages(manifest).items()
    matched = {source: language for source, language in of_sources if language in languages}
    return table_of("warnings", with_languages(rows, text_languages, matched))


def _in_other_set(warning: Row, parallel_set: str, languages: Collection[str]) -> Row:
    message = warning["message"].removeprefix(f"in {parallel_set}, ")
    named = _names_in(warning | {"message": message}, _TEXT_PLACES, languages)
    texts = [name_in_set(parallel_set, language) for language in named]
    return warning | {"texts": texts, "languages": named}


def _names_in(warning: Row, places: Mapping[str, str], known: Collection[str]) -> list[str]:
    if warning["kind"] not in places:
        return []
    matches = re.finditer(places[warning["kind"]], warning["message"])
    return [name for match in matches for name in match.groups() if name in known]
