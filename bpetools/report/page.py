"""report.html: what its template and its scripts are given."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import tomli_w

from bpetools.report import palette
from bpetools.report.exporting import as_cell, is_numeric
from bpetools.report.findings import findings
from bpetools.report.rendering import encoded, render
from bpetools.report.view import DIGIT_CUTS, MODEL, Row, View
from bpetools.tokenizer.display import printable

_SCRIPTS = ("common.js", "tables.js", "charts.js", "samples.js", "report.js")
_STATIC_TABLES = ("tokenizers", "fairness", "mixes", "seeds", "parity_merges")
_QUESTIONS = ("ownership", "budgets", "morphology", "syntax")
_BROWSED = {
    "length": "text tokens bytes_per_token fertility utilisation split_character_rate",
    "inflation": "language training_share tokens premium premium_low premium_high floor "
    "byte_ratio tokens_per_byte_ratio cause",
    "digits": "context length tokens_per_number single_token_share boundary_f1 pattern_entropy "
    "neighbour_change smallest_split",
    "digit_forms": "context form tokens_per_number single_token_share",
}
_MOST_ROWS = 10_000  # of a table on the page
_URL = re.compile(r"(\w+://)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?")


def report_page(
    view: View, images: Mapping[str, tuple[bytes, str]], tables: Mapping[str, pa.Table]
) -> str:
    """`images` are each figure's SVG and caption."""
    manifest = view.manifest
    return render(
        "report.html",
        _SCRIPTS,
        _data(view),
        view=view,
        title=manifest["title"],
        created=str(manifest.get("created", ""))[:10],
        findings=findings(view),
        warnings=_impersonal(view.table("warnings")["message"].to_pylist()),
        images={name: (encoded(svg), caption) for name, (svg, caption) in images.items()},
        tables={
            name: _cells(tables[name])
            for name in (*_STATIC_TABLES, *_QUESTIONS, *view.added)
            if name in tables
        },
        inputs=_inputs(_impersonal(manifest["inputs"])),
        config=tomli_w.dumps(_impersonal(manifest["config"])),
        plugins=_impersonal(manifest.get("plugins", [])),
        given=manifest.get("given", []),
        evaluate=manifest["config"].get("evaluate", {}),
        versions=manifest["versions"],
        has_samples=bool(len(view.table("samples"))),
    )


def _impersonal(value: Any) -> Any:
    """Without the home folder's name, or a URL's login and query: the page is for passing on."""
    if isinstance(value, dict):
        return {
            key: one if key == "pretokenizer" else _impersonal(one) for key, one in value.items()
        }
    if isinstance(value, list):
        return list(map(_impersonal, value))
    if not isinstance(value, str):
        return value
    home = re.escape(str(Path("~").expanduser()))
    return re.sub(rf"(?<![\w/]){home}(?=[/\\])", "~", _URL.sub(r"\1\2", value))


def _cells(table: pa.Table) -> Row:
    """A table for the template, without its empty columns."""
    names = [name for name in table.column_names if table[name].null_count < len(table)]
    return {
        "columns": [
            (name.replace("_", " ").capitalize(), is_numeric(table[name])) for name in names
        ],
        "rows": [
            (row.get("lossy", False), [(as_cell(value), value) for value in row.values()])
            for row in table.select(names)[:_MOST_ROWS].to_pylist()
        ],
        "length": len(table),
    }


def _inputs(inputs: list[Row]) -> list[Row]:
    """The inputs, grouped under the credits that they share."""
    groups = defaultdict(list)
    for one in inputs:
        counts = [
            f"{one[key]:,} {key}"
            for key in ("bytes", "languages", "lines", "articles")
            if one.get(key)
        ]
        about = ", ".join([one["from"], *counts] if one.get("from") else counts)
        groups[one.get("credit")].append((one.get("name", ""), one.get("role", ""), about))
    return [{"credit": credit, "inputs": members} for credit, members in groups.items()]


def _rounded(value: Any) -> Any:
    return float(f"{value:.7g}") if isinstance(value, float) else value


def _data(view: View) -> Row:
    """What the controls choose from. Tokenizers and texts go by their places in the lists."""
    places = {name: at for at, name in enumerate(view.tokenizers)}
    colours = dict(zip((row["run"] for row in view.featured), palette.RUNS, strict=False))
    samples, sentences = _samples(view)
    tokenizers = [
        {
            "name": printable(view.label(name)),
            "size": row["actual_vocab_size"],
            "asked": row["vocab_size"],
            "embedding": MODEL.embedding_parameters(row["actual_vocab_size"]),
            "policy": row["digit_policy"],
            "marker": row["end_of_word"],
            "lossy": row["lossy"],
            "samples": samples[name],
            "maps": {
                context: (view.digit_maps[name, context] + ord("0")).astype("u1").tobytes().decode()
                for context in ("bare", "space")
            },
        }
        | {
            table: [[_rounded(one[key]) for key in columns.split()] for one in view.of(table, name)]
            for table, columns in _BROWSED.items()
        }
        for name, row in view.tokenizers.items()
    ]
    runs = [
        {
            "name": printable(run) + " (lossy)" * any(row["lossy"] for row in rows),
            "colour": colours.get(run),
            "tokenizers": [places[row["tokenizer"]] for row in rows],
            "curves": [
                (curve := view.curves.get((run, text)))
                and [curve.sizes.tolist(), curve.tokens.tolist(), curve.size]
                for text in view.texts
            ],
        }
        for run, rows in view.runs.items()
    ]
    return {
        "tokenizers": tokenizers,
        "runs": runs,
        "focus": places[view.focus],
        "columns": {table: columns.split() for table, columns in _BROWSED.items()},
        "texts": [
            {
                "name": text,
                "label": printable(view.text_label(text)),
                "language": view.language_of(text),
            }
            for text in view.texts
        ],
        "languages": list(view.languages.items()),
        "sentences": sentences,
        "width": MODEL.width,
        "causes": palette.CAUSES,
        "cuts": list(zip(DIGIT_CUTS, palette.CUTS, strict=True)),
    }


def _samples(view: View) -> tuple[dict[str, list[Any]], list[str]]:
    """For each tokenizer, rows of (text, sentence, token lengths, IDs); and the sentences."""
    table, places = view.table("samples"), {text: at for at, text in enumerate(view.texts)}
    found: dict[str, list[Any]] = defaultdict(list)
    sentences: dict[bytes, int] = {}
    for batch in table.select(["tokenizer", "text", "tokens", "ids"]).to_batches(2000):
        for name, text, tokens, ids in zip(*batch.to_pydict().values(), strict=True):
            sentence = sentences.setdefault(b"".join(tokens), len(sentences))
            found[name].append([places[text], sentence, list(map(len, tokens)), ids])
    return found, list(map(encoded, sentences))
