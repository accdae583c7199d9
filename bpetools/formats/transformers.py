"""A folder for `transformers.AutoTokenizer`: a `tokenizer.json`, and the settings beside it."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bpetools.errors import BpeToolsError, suggestion
from bpetools.formats import hf, hf_steps
from bpetools.formats.hf_settings import (
    ADDED,
    CONFIG,
    MORE_TEMPLATES,
    NAMED,
    OTHERS,
    ROLES,
    TEMPLATE,
)
from bpetools.formats.hf_steps import Json
from bpetools.model.editing import with_added
from bpetools.model.model import Model
from bpetools.notices import warn
from bpetools.pretokenize.added import AddedToken

# A role that nobody has given goes to the first of these that is a special token.
USUAL = {
    "bos_token": (
        "<|begin_of_text|>", "<｜begin▁of▁sentence｜>", "<s>", "<bos>", "<|bos|>", "[BOS]",
    ),
    "eos_token": (
        "<|end_of_text|>", "<｜end▁of▁sentence｜>", "</s>", "<eos>", "<|eos|>", "[EOS]",
        "<|endoftext|>",
    ),
    "pad_token": ("<|finetune_right_pad_id|>", "<｜▁pad▁｜>", "<pad>", "<|pad|>", "[PAD]"),
    "unk_token": ("<unk>", "[UNK]"),
    "mask_token": ("<mask>", "[MASK]"),
}  # fmt: skip


def with_roles(model: Model, roles: Mapping[str, Any], where: str) -> Model:
    """The model with tokens named as `bos`, `eos` or `pad`. A usual one that it lacks is added."""
    own = [token.text for token in model.pretokenizer.added]
    lacking = {role: text for role, text in roles.items() if text not in own}
    for role, text in lacking.items():
        if not any(text in usual for usual in USUAL.values()):
            raise BpeToolsError(
                f"{role}: {text!r} is not one of its special tokens{suggestion(str(text), own)}; "
                "to add one, count with special_tokens, and train or extend"
            )
    larger = with_added(model, [*map(AddedToken, dict.fromkeys(lacking.values()))])
    if lacking:
        message = (
            f"it had no {' or '.join(dict.fromkeys(lacking.values()))}, so the saved tokenizer has "
            f"{larger.size:,} IDs, not {model.size:,}: load it to transfer a model's embeddings"
        )
        warn(where, message, "tokenizer")
    named = {f"{role}_token": text for role, text in roles.items()}
    return replace(larger, transformers={**(model.transformers or {}), **named})


def write(model: Model, path: Path) -> dict[Path, str]:
    files = hf.write(model, path / "tokenizer.json")
    settings = _settings(model, str(path))
    if "qwen2-marks" in model.pretokenizer.patterns:
        message = (
            "beside a Qwen model's config.json, AutoTokenizer puts Qwen's pattern in place of this "
            "one: keep this folder apart from the model's, or load it with PreTrainedTokenizerFast"
        )
        warn(str(path), message, "tokenizer")
    added = map(hf_steps.write_added, model.pretokenizer.added, model.added_ids)
    config = settings | {
        # A model's own class would put its own pattern in place of the file's.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "add_prefix_space": model.pretokenizer.prefix_space,
        ADDED: {entry.pop("id"): entry for entry in added},
    }
    roles = {key: value for key, value in settings.items() if _is_role(key, value) or key == OTHERS}
    for name, document in ((CONFIG, config), (ROLES, roles)):
        files[path / name] = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    return files | _templates(settings.get("chat_template"), path)


def _is_role(key: str, value: Any) -> bool:
    return key.endswith("_token") and isinstance(value, str)


def _settings(model: Model, where: str) -> Json:
    """`transformers` gives a new ID to any token that is named here and that it does not find."""
    own, specials = {token.text for token in model.pretokenizer.added}, list(model.special_ids)
    settings = dict(model.transformers or {})
    for key in [key for key, text in settings.items() if _is_role(key, text) and text not in own]:
        message = f"its {key} {settings.pop(key)!r} is not among its added tokens, and is left out"
        warn(where, message, "tokenizer")
    for role, usual in USUAL.items():
        if role not in settings and (found := [text for text in usual if text in specials]):
            settings[role] = found[0]
    if specials:
        settings.setdefault("pad_token", settings.get("eos_token", specials[-1]))
    elif "pad_token" not in settings:
        warn(where, 'it has no special token to pad with: give pad="<pad>" to add one', "tokenizer")
    named = [text for key, text in settings.items() if _is_role(key, text)]
    others = settings.get(OTHERS, [text for text in specials if text not in named])
    settings[OTHERS] = [text for text in others if text in own]
    if isinstance(settings.get(NAMED), dict):
        settings[NAMED] = {key: text for key, text in settings[NAMED].items() if text in own}
    usual_inputs = ["input_ids", "attention_mask"]
    return {"clean_up_tokenization_spaces": False, "model_input_names": usual_inputs} | settings


def _templates(template: Any, path: Path) -> dict[Path, str]:
    """A template file that is in the folder already would take the place of the config's."""
    if not template or not os.path.exists(path / TEMPLATE):
        return {}
    if isinstance(template, str):
        return {path / TEMPLATE: template}
    named = {entry["name"]: entry["template"] for entry in template}
    places = {name: path / MORE_TEMPLATES / f"{os.path.basename(name)}.jinja" for name in named}
    return {(places | {"default": path / TEMPLATE})[name]: text for name, text in named.items()}


def companions(model: Model, folder: Path) -> list[str]:
    """The chat templates in a folder, which `transformers` would take for this tokenizer's."""
    paths = [folder / TEMPLATE, *(folder / MORE_TEMPLATES).glob("*.jinja")]
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]
