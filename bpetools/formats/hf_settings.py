"""What `transformers` keeps beside a tokenizer's file: special tokens' roles, and chat templates.

None of it changes `encode`. It is kept as one `tokenizer_config.json`, with tokens by their text,
so that it still holds once they have other IDs.
"""

import glob
import os
from typing import Any

from bpetools.errors import BpeToolsError
from bpetools.formats.hf_steps import Json, read_added
from bpetools.formats.stored import Stored, about, field

CONFIG, ROLES, TEMPLATE = "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja"
MORE_TEMPLATES = "additional_chat_templates"
ADDED, OTHERS, NAMED = "added_tokens_decoder", "additional_special_tokens", "extra_special_tokens"

# These describe the files or their class, which an export replaces.
_OUTDATED = {
    "tokenizer_class", "auto_map", "backend", "name_or_path", "is_local", "local_files_only",
    "vocab_size", "add_prefix_space", "added_tokens", "errors",
}  # fmt: skip


def read_settings(file: Stored, whole: Json | None = None) -> Json | None:
    """`whole` is the `tokenizer.json`, if there is one.

    Damaged settings are an error, since the added tokens among them change the IDs of a text.
    """
    return _settings(file, whole or {}) or None


def _settings(file: Stored, whole: Json) -> Json:
    config, roles = (_document(file, name) for name in (CONFIG, ROLES))
    # Only in a config from before it listed added tokens does the other file have the last word.
    found = roles | config if ADDED in config else config | roles
    with about(CONFIG):
        for number, entry in field(found, ADDED, dict, {}).items():
            read_added(entry)
            if not (number.isascii() and number.isdigit()):
                raise BpeToolsError(f"{ADDED}: {number!r:.40} is not an ID")
    settings = _padding(whole) | {
        key: value if key == ADDED else _by_text(value)
        for key, value in found.items()
        if key not in _OUTDATED and not key.endswith(("_file", "_token_id")) and value is not None
    }
    if isinstance(settings.get(NAMED), list):  # version 5's name, which version 4 fails on
        settings[OTHERS] = settings.pop(NAMED)
    return settings | _templates(file)


def _document(file: Stored, name: str) -> Json:
    return beside.document if (beside := file.beside(name)) else {}


def _by_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_by_text, value))
    if isinstance(value, dict):
        return value.get("content") or {key: _by_text(inner) for key, inner in value.items()}
    return value


def _padding(whole: Json) -> Json:
    """What `transformers` takes from a `tokenizer.json` where the config does not say."""
    padding, truncation = (field(whole, key, dict, {}) for key in ("padding", "truncation"))
    sides = {"padding_side": padding, "truncation_side": truncation}
    found = {key: field(step, "direction", str, "").lower() for key, step in sides.items()}
    found["pad_token"] = field(padding, "pad_token", str, "")
    return {key: value for key, value in found.items() if value}


def _templates(file: Stored) -> Json:
    """Templates in files of their own take the place of the config's."""
    more = glob.glob(f"{MORE_TEMPLATES}/*.jinja", root_dir=file.folder or ".")
    names = {"default": TEMPLATE} | {os.path.basename(one)[:-6]: one for one in sorted(more)}
    found = {name: one.text for name, path in names.items() if (one := file.beside(path))}
    if found.keys() - {"default"}:
        return {"chat_template": [{"name": name, "template": one} for name, one in found.items()]}
    return {"chat_template": found["default"]} if found else {}


def take_added(settings: Json | None) -> list[Json]:
    """Remove the config's added tokens, and give them as a `tokenizer.json` lists its own."""
    listed = settings.pop(ADDED, {}) if settings else {}
    return [listed[number] | {"id": int(number)} for number in sorted(listed, key=int)]
