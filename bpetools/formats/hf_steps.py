"""The normalizer, pre-tokenizer and added tokens of a `tokenizer.json`, to and from ours."""

import re
from collections.abc import Iterator
from typing import Any

from bpetools.errors import BpeToolsError
from bpetools.formats import published
from bpetools.formats.dialects import FANCY, ONIGURUMA, translate
from bpetools.formats.published import PARTIAL, recognised
from bpetools.formats.stored import Unsupported, field
from bpetools.pretokenize.added import AddedToken
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.pretokenize.unicode import METASPACE

Json = dict[str, Any]

_NORMALIZERS = {
    "NFC": "nfc",
    "NFKC": "nfkc",
    "NFD": "nfd",
    "NFKD": "nfkd",
    "Lowercase": "lowercase",
}
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_TWO_SPACES = r"\A  "  # a prefix space is written as: always add one, then undo a doubling
_KEEP_NUMBERS = r"\p{N}+|"  # before a pattern that would cut the numbers of a digit policy again
_PUNCTUATION = r"[!-/:-@\[-`{-~\p{P}]"


def read_added(entry: Any) -> AddedToken:
    token = AddedToken(
        field(entry, "content", str), **{f: field(entry, f, bool, False) for f in _FLAGS}
    )
    if field(entry, "control", bool, False) and not token.special:
        raise Unsupported(
            f"the added token {token.text!r} is control but not special: not implemented"
        )
    return token


def write_added(token: AddedToken, number: int) -> Json:
    return {"id": number, "content": token.text} | {flag: getattr(token, flag) for flag in _FLAGS}


def _flattened(step: Any, key: str) -> Iterator[Json]:
    if step is not None and field(step, "type", str) == "Sequence":
        for inner in field(step, key, list):
            yield from _flattened(inner, key)
    elif step is not None:
        yield step


def _regex_of(step: Json) -> tuple[str, str]:
    """A step's pattern as a regex, and its dialect."""
    pattern = field(step, "pattern", dict)
    if "String" in pattern:
        return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", field(pattern, "String", str)), ONIGURUMA
    if not isinstance(pattern.get("Regex"), dict):
        return field(pattern, "Regex", str), ONIGURUMA
    if (syntax := field(pattern["Regex"], "syntax", str)) not in (ONIGURUMA, FANCY):
        raise Unsupported(f'the regex syntax "{syntax}" is not implemented')
    return field(pattern["Regex"], "pattern", str), syntax


def _normalizers(document: Json) -> tuple[tuple[str, ...], bool]:
    """Our normalizers, and whether the last steps are those by which we write a prefix space."""
    steps = list(_flattened(document.get("normalizer"), "normalizers"))
    kinds = [step["type"] for step in steps]
    prefix = (
        kinds[-2:] == ["Prepend", "Replace"]
        and steps[-2].get("prepend") == steps[-1].get("content") == " "
        and _regex_of(steps[-1])[0] == _TWO_SPACES
    )
    kinds = kinds[:-2] if prefix else kinds
    for kind in kinds:
        if kind not in _NORMALIZERS:
            raise Unsupported(f"the normalizer {kind} is not implemented")
    return tuple(_NORMALIZERS[kind] for kind in kinds), prefix


def _isolating(step: Json) -> tuple[str, str]:
    """A regex whose matches, and the stretches between them, are a step's pieces; its dialect."""
    kind, behavior = step["type"], field(step, "behavior", str, "Isolated")
    if kind == "Digits":
        single = field(step, "individual_digits", bool)
        return published.policy_regex("single" if single else "free"), ONIGURUMA
    if kind == "FixedLength":
        return rf"[\s\S]{{1,{field(step, 'length', int, 5)}}}", ONIGURUMA
    if kind not in ("Split", "Punctuation"):
        raise Unsupported(f"the pre-tokenizer {kind} is not implemented")
    regex, dialect = _regex_of(step) if kind == "Split" else (_PUNCTUATION, ONIGURUMA)
    invert = field(step, "invert", bool, False)
    if behavior == "Isolated":
        return regex, dialect
    if behavior == "Removed":
        if invert and (name := recognised(regex, dialect)) in PATTERNS and name not in PARTIAL:
            return regex, dialect  # it removes what the pattern misses, which is nothing
        raise Unsupported(f"{kind} with the behavior Removed drops text, and is not implemented")
    match = f"(?:{translate(regex, dialect, FANCY)})"
    if behavior == "Contiguous":
        return f"(?>{match})+", FANCY
    if behavior not in ("MergedWithPrevious", "MergedWithNext"):
        raise Unsupported(f"{kind} with the behavior {behavior} is not implemented")
    translate(f"{match}+", FANCY, FANCY)  # refuses a pattern that matches only between characters
    if (behavior == "MergedWithNext") != invert:
        return rf"{match}(?:(?!{match})[\s\S])*", FANCY
    return rf"{match}|[\s\S]+?(?:{match}|\z)", FANCY


def _patterns(regexes: list[tuple[str, str]]) -> tuple[tuple[str, ...], str]:
    """The patterns and digit policy that cut as these regexes do in turn."""
    if regexes and (digits := published.policy_named(regexes[0][0])):
        bare = [(regex.removeprefix(_KEEP_NUMBERS), dialect) for regex, dialect in regexes[1:]]
        patterns = tuple(recognised(*regex) for regex in bare)
        steps = zip(patterns, bare, regexes[1:], strict=True)
        if all(
            short != full or published.keeps_numbers(pattern, digits)
            for pattern, short, full in steps
        ):
            return patterns, digits
    return tuple(recognised(*regex) for regex in regexes), "pattern"


def read_steps(document: Json, added: tuple[AddedToken, ...]) -> tuple[Pretokenizer, bool]:
    """Our pre-tokenizer, and whether the file's tokens are byte-level."""
    normalizers, prefix = _normalizers(document)
    if prefix and any(token.normalized for token in added):
        raise Unsupported(
            "the normalizer Prepend is not implemented before normalized added tokens"
        )
    for step in _flattened(document.get("piece_normalizer"), "piece_normalizers"):
        if step["type"] != "PrefixSpace":
            raise Unsupported(f"the piece normalizer {step['type']} is not implemented")
        prefix = True
    regexes, byte_level = [], False
    for place, step in enumerate(_flattened(document.get("pre_tokenizer"), "pretokenizers")):
        if byte_level:
            raise Unsupported(
                f"the pre-tokenizer {step['type']} after ByteLevel is not implemented"
            )
        if step["type"] != "ByteLevel":
            regexes.append(_isolating(step))
            continue
        byte_level = True
        if field(step, "add_prefix_space", bool):
            if place:
                raise Unsupported("add_prefix_space after another pre-tokenizer is not implemented")
            prefix = True
        if field(step, "use_regex", bool, True):
            regexes.append((PATTERNS["gpt2"].regex, ONIGURUMA))
    byte_level = byte_level or field(document["model"], "byte_level", bool, False)
    return Pretokenizer(*_patterns(regexes), normalizers, prefix, added), byte_level


def _split(regex: str) -> Json:
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": False}


def _sequence(steps: list[Json], key: str) -> Json | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def byte_level_step(prefix_space: bool = False, use_regex: bool = False) -> Json:
    flags = {"add_prefix_space": prefix_space, "trim_offsets": False, "use_regex": use_regex}
    return {"type": "ByteLevel"} | flags


def write_steps(ours: Pretokenizer, byte_level: bool) -> Json:
    """The keys `normalizer` and `pre_tokenizer`."""
    kinds: dict[str, Json] = {name: {"type": kind} for kind, name in _NORMALIZERS.items()}
    kinds["metaspace"] = {"type": "Replace", "pattern": {"String": METASPACE}, "content": " "}
    if lacking := [name for name in ours.normalizers if name not in kinds]:
        raise BpeToolsError(f"it cannot express the normalizer {lacking[0]}")
    normalizers = [kinds[name] for name in ours.normalizers]
    patterns = [pattern for pattern in ours.patterns if pattern != "none"]
    built_in = byte_level and patterns[-1:] == ["gpt2"]
    steps = [] if ours.digits == "pattern" else [_split(published.policy_regex(ours.digits))]
    for pattern in patterns[: len(patterns) - built_in]:
        whole = ours.digits == "pattern" or published.keeps_numbers(pattern, ours.digits)
        steps.append(
            _split(("" if whole else _KEEP_NUMBERS) + published.spelled(pattern, ONIGURUMA))
        )
    # After another step, ByteLevel would put its space before every piece.
    by_normalizer = ours.prefix_space and bool(steps or not byte_level)
    if (by_normalizer or ours.dummy_prefix) and any(token.normalized for token in ours.added):
        raise BpeToolsError("it cannot express this prefix space beside normalized added tokens")
    normalizers += [{"type": "Prepend", "prepend": " "}] * (ours.dummy_prefix + by_normalizer)
    if by_normalizer:
        normalizers.append({"type": "Replace", "pattern": {"Regex": _TWO_SPACES}, "content": " "})
    if byte_level:
        steps.append(byte_level_step(ours.prefix_space and not by_normalizer, built_in))
    return {
        "normalizer": _sequence(normalizers, "normalizers"),
        "pre_tokenizer": _sequence(steps, "pretokenizers"),
    }
