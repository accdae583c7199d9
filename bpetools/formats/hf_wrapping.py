"""A `tokenizer.json`'s post-processor: the tokens that its own library puts around a text.

Our `encode` adds none of them. They are kept, by name, so that an export is still the same
tokenizer for its other users, even if truncation has renumbered them.
"""

from collections.abc import Mapping
from typing import Any

from bpetools.errors import BpeToolsError

Json = dict[str, Any]


def roberta_wrapping(prefix_space: bool) -> Json:
    flags = {"trim_offsets": True, "add_prefix_space": prefix_space}
    return {"type": "RobertaProcessing", "sep": ["</s>", 2], "cls": ["<s>", 0]} | flags


def write_wrapping(step: Mapping[str, Any] | None, ids: Mapping[str, int]) -> Json | None:
    """The post-processor with the IDs that its tokens have now."""
    if step is None:
        return None
    written = dict(step)
    try:
        for key in {"sep", "cls"} & set(step):
            written[key] = [step[key][0], ids[step[key][0]]]
        if "special_tokens" in step:
            written["special_tokens"] = {
                name: entry | {"ids": [ids[token] for token in entry["tokens"]]}
                for name, entry in step["special_tokens"].items()
            }
        if "processors" in step:
            written["processors"] = [write_wrapping(inner, ids) for inner in step["processors"]]
    except (AttributeError, LookupError, TypeError) as error:
        raise BpeToolsError(
            f"its post-processor is damaged, or adds a token that it does not have ({error})"
        ) from error
    return written
