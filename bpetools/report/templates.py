"""Filling in the templates of `pages/`, which need no other file once they are filled."""

import base64
import gzip
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from bpetools.tokenizer.display import printable

_PAGES = Path(__file__).with_name("pages")


def to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _printable_lines(value: Any) -> Any:
    """Control characters other than line feeds are escaped wherever a value is filled in."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(printable, value.split("\n")))
    return value


def render_fragment(template: str, **values: Any) -> str:
    """A template, filled in with values that stay text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable_lines,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)


def render(template: str, scripts: Sequence[str], data: Any, **values: Any) -> str:
    """A page with its style and scripts inline, and `data` as gzipped JSON for the scripts."""
    script = "\n".join((_PAGES / f"{name}.js").read_text("utf-8") for name in scripts)
    packed = gzip.compress(
        json.dumps(data, separators=(",", ":"), allow_nan=False).encode(), 5, mtime=0
    )
    return render_fragment(
        template,
        style=Markup((_PAGES / "style.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=Markup(to_base64(hashlib.sha256(script.encode()).digest())),
        data=Markup(to_base64(packed)),
        **values,
    )
