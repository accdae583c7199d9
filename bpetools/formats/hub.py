"""Tokenizers on the Hugging Face Hub, named `hf:org/name` or `hf:org/name@revision`."""

from bpetools.errors import BpeToolsError, require
from bpetools.formats.stored import Finder, Stored

PREFIX = "hf:"


def is_hub_name(name: str) -> bool:
    return name.startswith(PREFIX) and not name.startswith("hf://")


def repository(name: str) -> Finder:
    """A function that fetches a file of the repository, or takes it from the Hub's cache."""
    hub = require("huggingface_hub", "hub", "reading from the Hub")
    errors = require("huggingface_hub.errors", "hub", "reading from the Hub")
    repo, _, revision = name.removeprefix(PREFIX).partition("@")

    def find(file_name: str) -> Stored | None:
        try:
            path = hub.hf_hub_download(repo, file_name, revision=revision or None)
        except errors.LocalEntryNotFoundError as error:
            raise BpeToolsError(
                f"{name}: cannot reach the Hub, and {file_name} is not in its cache"
            ) from error
        except errors.EntryNotFoundError:
            return None
        except Exception as error:  # each HTTP library under the client has errors of its own
            raise BpeToolsError(f"{name}: {_cause(error)}") from error
        return Stored(path, f"{name}/{file_name}", find)

    return find


def _cause(error: Exception) -> str:
    causes = {
        "GatedRepoError": "the repository is gated: accept its terms on the Hub, and log in",
        "RepositoryNotFoundError": "no such repository: check the name, or log in if it is private",
        "RevisionNotFoundError": "the repository has no such revision",
        "HFValidationError": "a name on the Hub is written hf:org/name or hf:org/name@revision",
    }
    return causes.get(type(error).__name__) or f"cannot download: {' '.join(str(error).split())}"
