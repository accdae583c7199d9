"""Byte-pair encoding for research. docs/python.md describes every name here."""

import importlib
from typing import TYPE_CHECKING, Any

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.version import __version__

if TYPE_CHECKING:
    from bpetools import metrics, report
    from bpetools.api import compare, run
    from bpetools.corpus.corpus import Corpus
    from bpetools.formats import ForeignTokenizer, convert, load, load_any
    from bpetools.study.advice import advise
    from bpetools.study.results import Results
    from bpetools.study.saving import count
    from bpetools.study.search import search_mix
    from bpetools.tokenizer.tokenizer import Tokenizer
    from bpetools.training import train
    from bpetools.training.tracing import trace

# A name is imported on first use, so that `bpetools --help` waits for neither Numba nor Arrow.
_HOMES = {
    "Corpus": "corpus.corpus",
    "ForeignTokenizer": "formats",
    "Results": "study.results",
    "Tokenizer": "tokenizer.tokenizer",
    "advise": "study.advice",
    "compare": "api",
    "convert": "formats",
    "count": "study.saving",
    "load": "formats",
    "load_any": "formats",
    "run": "api",
    "search_mix": "study.search",
    "trace": "training.tracing",
    "train": "training",
}

__all__ = [
    "BpeToolsError",
    "BpeToolsWarning",
    "Corpus",
    "ForeignTokenizer",
    "Results",
    "Tokenizer",
    "__version__",
    "advise",
    "compare",
    "convert",
    "count",
    "load",
    "load_any",
    "metrics",
    "report",
    "run",
    "search_mix",
    "trace",
    "train",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("metrics", "report"):
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
