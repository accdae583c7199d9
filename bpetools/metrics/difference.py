"""Whether one tokenizer is really cheaper or fairer than another: paired differences."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pyarrow as pa

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.bootstrap import RESAMPLES
from bpetools.metrics.core.estimates import Estimator
from bpetools.metrics.core.metric import built_in_tables, measures_of
from bpetools.metrics.core.parallel_text import ParallelText, comparison_of
from bpetools.metrics.core.text_sets import TextSets
from bpetools.metrics.core.texts import Text, Texts
from bpetools.metrics.core.unit_sums import UnitSums
from bpetools.screening.parallel import NFC
from bpetools.text.storage.memory import is_data
from bpetools.tokenizer.protocol import AnyTokenizer


def difference(
    first: AnyTokenizer,
    second: AnyTokenizer,
    parallel: Mapping[str, Texts] | None = None,
    reference: str | None = None,
    *,
    texts: Mapping[str, Texts] | None = None,
    articles: Sequence[Any] | np.ndarray | None = None,
    unicode_form: str = NFC,
    trust: Collection[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> pa.Table:
    """Gini, total tokens, and each language's premium and tokens: one tokenizer's less another's.

    Each has a paired interval, for the difference and for the ratio. A premium also falls when the
    reference gets more expensive, so only the rows of `tokens` say whether a language got cheaper.
    Each of `texts`, which need not be parallel, has such a row too. The other arguments are as for
    `inflation`.

    >>> lines = {"eng": ["hug", "pug"], "deu": ["Kuss", "Mops"]}
    >>> row = difference(tokenizer, tokenizer.truncate(256), lines).to_pylist()[-2]
    >>> row["measure"], row["language"], row["first"], row["second"], row["ratio"]
    ('tokens', 'eng', 3.0, 6.0, 0.5)
    """
    if is_data(texts):
        texts = {"text": cast(Texts, texts)}
    has_parallel = is_data(parallel) or bool(parallel)
    if not isinstance(texts, Mapping | None) or not (has_parallel or texts):
        raise BpeToolsError('give parallel text, or texts by name, as in texts={"code": documents}')
    comparison = comparison_of(resamples, seed)
    other_texts = {name: Text.of(documents) for name, documents in (texts or {}).items()}
    languages: dict[str, Text] = {}
    if parallel is not None and has_parallel:
        lines = ParallelText.of(parallel, reference, articles, unicode_form, trust, comparison)
        lines.warn_of_suspects()
        languages, comparison = lines.texts, lines.comparison
    text_sets = TextSets(comparison, list(languages), list(other_texts))
    all_texts = other_texts | {text_sets.text_of(name): text for name, text in languages.items()}

    def unit_sums(tokenizer: AnyTokenizer) -> UnitSums:
        return UnitSums(
            {name: text.unit_tokens(text.usage(tokenizer)[0]) for name, text in all_texts.items()}
        )

    sums = {"first": unit_sums(first), "second": unit_sums(second)}
    return Estimator(text_sets, measures_of(built_in_tables()), sums).difference("first", "second")
