"""Checks that a format can express a model, so that an export is either exact or an error."""

import numpy as np

from bpetools.errors import BpeToolsError
from bpetools.model.model import Model


def distinct_merges(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The pairs and results of the merges. If a pair is listed twice, only the later is kept."""
    keys = pair_keys(model.merges)
    kept = np.sort(len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1])
    return model.merges[kept], model.results[kept]


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def in_order(model: Model) -> bool:
    """Whether each token is made before any merge uses it. If so, `Model.sweep` has no effect."""
    pairs, results = distinct_merges(model)
    ranks = np.arange(len(results))
    last_made_at = np.full(model.size, -1)
    np.maximum.at(last_made_at, results, ranks)
    return bool((last_made_at[pairs] < ranks[:, None]).all())


def check_expressible(model: Model, *unsupported: str, segmenter: str = "merges") -> None:
    """Raise an error that names each feature which the model has and the format lacks.

    unsupported: the keys of `_features` that the format lacks. None can hold a plug-in.
    segmenter: the only segmenter that the format can express.
    """
    features = _features(model)
    problems = [features[name] for name in ("plugins", *unsupported) if name in features]
    if not model.segmenter == model.own_segmenter == segmenter:
        problems.insert(0, _describe_segmenter(model))
    if problems:
        raise BpeToolsError(f"it cannot express {', nor '.join(problems)}")


def _describe_segmenter(model: Model) -> str:
    if model.segmenter != model.own_segmenter:
        return f'the segmenter "{model.segmenter}"'
    if model.priorities is not None:
        return (
            "SentencePiece's pieces with tied scores, or with characters that are not pieces "
            '(the segmenter "merges" converts them to a list of merges, which may split some text '
            "differently)"
        )
    kinds = {
        "likeliest": "Unigram",
        "fewest": "a vocabulary with no merges",
        "longest": "WordPiece",
        "replay": "merges of removed tokens",
    }
    return kinds[model.segmenter]


def _features(model: Model) -> dict[str, str]:
    """A description of each feature that the model has and that some format lacks."""
    pretokenizer = model.pretokenizer
    features = {}
    if pretokenizer.plugins:
        features["plugins"] = f"a plug-in's pre-tokenizer, {pretokenizer.name}"
    if model.alphabet.kind == "chars":
        features["chars"] = "a character alphabet"
    else:
        features["bytes"] = "a byte alphabet"
    if model.alphabet.end_of_word is not None:
        features["end_of_word"] = "an end-of-word marker"
    if pretokenizer.normalizers:
        features["normalizers"] = f"the normalizer {' + '.join(pretokenizer.normalizers)}"
    if pretokenizer.adds_space:
        features["prefix_space"] = "a prefix space"
    if pretokenizer.digits != "pattern":
        features["digits"] = f'the digit policy "{pretokenizer.digits}"'
    for token in pretokenizer.added:
        if not token.special or token.lstrip or token.rstrip or token.single_word:
            features["added"] = (
                f"added tokens that are not special or have flags, such as {token.text!r}"
            )
            break
    if model.dropped_bytes:
        features["dropped_bytes"] = "a vocabulary that lacks some bytes"
    if model.whole_words:
        features["whole_words"] = "tokens that only a whole piece gives (ignore_merges)"
    if model.dropout:
        features["dropout"] = "a default dropout"
    if not in_order(model):
        if model.sweep:
            features["sweep"] = "out-of-order merges applied all at once"
        else:
            features["stepwise"] = "out-of-order merges applied one at a time"
    return features
