"""What the results of earlier releases lack, and how it is filled in when they are opened."""

from typing import Any

import pyarrow as pa

from bpetools.study.results.schema import with_columns

# A folder whose manifest does not list its tables has these, without the later columns.
FIRST_TABLES = (
    "tokenizers", "length", "inflation", "fairness", "digits", "digit_forms", "digit_maps",
    "curves", "rare_tokens", "mixes", "seeds", "units", "samples", "warnings",
)  # fmt: skip
LATER_COLUMNS = {
    "lost_share", "unweighted_rare_tokens", "unweighted_count", "budget", "bytes_per_token_low",
    "bytes_per_token_high", "suspect", "recipe", "recipe_run", "worst_premium_sources",
    "worst_premium_sources_low", "worst_premium_sources_high", "worst_source_language",
    "parallel_set",
}  # fmt: skip
LATER_MANIFEST_KEYS = (
    "tables", "sha256", "source_languages", "texts", "suspect_languages", "normalized_lines",
    "parallel_sets",
)  # fmt: skip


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
