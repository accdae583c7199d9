"""Byte-pair encoding for research. docs/python.md describes every name here."""

import importlib
from typing import TYPE_CHECKING, Any

from bpetools.errors import BpeToolsError, BpeToolsWarning
from bpetools.version import __version__

if TYPE_CHECKING:
    from bpetools.corpus.corpus import Corpus
    from bpetools.formats import load
    from bpetools.tokenizer.tokenizer import Tokenizer
    from bpetools.training import train
    from bpetools.training.tracing import trace

# A name is imported on first use, so that `bpetools --help` waits for neither Numba nor Arrow.
_HOMES = {
    "Corpus": "corpus.corpus",
    "Tokenizer": "tokenizer.tokenizer",
    "load": "formats",
    "trace": "training.tracing",
    "train": "training",
}

__all__ = [
    "BpeToolsError",
    "BpeToolsWarning",
    "Corpus",
    "Tokenizer",
    "__version__",
    "load",
    "trace",
    "train",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
