"""report.html: what its template is given."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from bpetools.metrics.core.columns import Row, Table
from bpetools.report.findings import caveats, findings, method_notes
from bpetools.report.findings.page_data import table_data
from bpetools.report.payload import MOST_ROWS, section_id
from bpetools.report.templates import render
from bpetools.report.view import View
from bpetools.study.results.results import StoredResults
from bpetools.text.storage.memory import is_table_name

_SCRIPTS = (  # they are joined in this order
    "common", "reading", "state", "study", "language_search", "terms", "saving", "latex",
    "table_files", "figure_files", "tables", "charts", "bootstrap", "samples", "numbers",
    "views/findings", "views/best", "views/pair", "views/languages", "views/size",
    "views/declared", "views/vocabulary", "views/digits", "views/see", "views/paper", "report",
)  # fmt: skip
_URL = re.compile(r"(\w+://)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?")


def report_page(
    view: View,
    data: Row,
    images: Mapping[str, tuple[list[bytes], str]],
    tables: Collection[str],
) -> str:
    """`data` is the payload, and `images` are each figure's pages as SVG with its caption."""
    studies = list(map(_method, view.contents.studies))
    pages = {name: [svg.decode() for svg in svgs] for name, (svgs, _) in images.items()}
    all_findings = findings(view)
    finding_tables = [table_data(finding.table) for finding in all_findings]
    return render(
        "report.html",
        _SCRIPTS,
        data | {"figures": pages, "findingTables": finding_tables},
        view=view,
        title=" + ".join(dict.fromkeys(study["title"] for study in studies)),
        studies=studies,
        findings=all_findings,
        caveats=caveats(view),
        method_notes=method_notes(view),
        warnings=_without_private_details(
            view.table("warnings").select(["kind", "message"]).to_pylist()
        ),
        captions={name: caption for name, (_, caption) in images.items()},
        tables=list(tables),
        resampling=data["resampling"],
        probe=data["probe"],
        plugin_tables=[(name, len(view.table(name))) for name in view.undeclared],
        sections=_sections(view),
        has_sizes=len(view.tokenizers) > len(view.runs) or len(data["rankings"]["groups"]) > 1,
        has_lossy=any(map(view.lossy_texts, view.tokenizers)),
        most_rows=MOST_ROWS,
        has_samples=bool(len(view.table("samples"))),
    )


def _sections(view: View) -> list[tuple[str, Table]]:
    """The tables with a section of their own, each with that section's ID."""
    declared = sorted(view.contents.declared.values(), key=lambda table: table.position)
    return [
        (section_id(table), table)
        for table in declared
        if table.question and len(view.table(table.name))
    ]


def _method(study: StoredResults) -> Row:
    manifest = study.manifest
    files = [file for entry in manifest["inputs"] for file in entry.get("files", ())]
    return {
        "title": manifest["title"],
        "folder": study.folder.name,
        "created": str(manifest.get("created", ""))[:10],
        "inputs": _inputs(_without_private_details(manifest["inputs"])),
        "config": tomli_w.dumps(_without_private_details(manifest["config"])),
        "plugins": _without_private_details(manifest.get("plugins", [])),
        "in_memory": list(dict.fromkeys(filter(is_table_name, files))),
        "from_python": manifest.get("given", []),
        "evaluate": manifest["config"].get("evaluate", {}),
        "versions": manifest["versions"],
        "code": str(manifest.get("code_sha256", ""))[:12],
    }


def _without_private_details(value: Any) -> Any:
    """Without the home folder's name, or a URL's login and query: the page is for passing on."""
    if isinstance(value, dict):
        return {  # a pre-tokenizer's regex may look like a URL with a query
            key: entry if key == "pretokenizer" else _without_private_details(entry)
            for key, entry in value.items()
        }
    if isinstance(value, list):
        return list(map(_without_private_details, value))
    if not isinstance(value, str):
        return value
    home = re.escape(str(Path("~").expanduser()))
    return re.sub(rf"(?<![\w/]){home}(?=[/\\])", "~", _URL.sub(r"\1\2", value))


def _inputs(inputs: list[Row]) -> list[Row]:
    """The inputs, grouped under the credits that they share."""
    groups = defaultdict(list)
    for entry in inputs:
        counts = [
            f"{entry[key]:,} {key}"
            for key in ("bytes", "languages", "lines", "articles")
            if entry.get(key)
        ]
        if entry.get("cut"):
            counts.append(f"only its start, as max_bytes is {entry['max_bytes']:,}")
        about = ", ".join([entry["from"], *counts] if entry.get("from") else counts)
        groups[entry.get("credit")].append((entry.get("name", ""), entry.get("role", ""), about))
    return [{"credit": credit, "inputs": members} for credit, members in groups.items()]
