"""One example sentence for several studies, which each chose theirs among their own lines."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.errors import BpeToolsError
from bpetools.metrics.core.metric import joined
from bpetools.metrics.samples import sample_row
from bpetools.notices import holding
from bpetools.report.contents import Contents
from bpetools.study.results.schema import table_of

Sentences = Mapping[str, bytes]  # by text


def shared_samples(parts: Sequence[Contents], texts: Collection[str]) -> pa.Table | None:
    """The table `samples`, with one study's sentences of these texts for every tokenizer.

    The other studies' tokenizers encode them now. It is None if that takes a model that is not
    stored, whichever study's are chosen.
    """
    with_samples = [part for part in parts if len(part.tables["samples"])]
    sentences = [_sentences(part, texts) for part in with_samples]
    for chosen in sentences:
        try:
            tables = [
                part.tables["samples"] if own == chosen else _encoded_again(part, chosen)
                for part, own in zip(with_samples, sentences, strict=True)
            ]
        except BpeToolsError:
            continue
        return joined(tables)
    return None


def _sentences(part: Contents, texts: Collection[str]) -> Sentences:
    """As they are spelled by the tokenizer that is least likely to have changed them."""
    faithful = min(
        part.tables["tokenizers"].to_pylist(),
        key=lambda row: (row["lossy"], row["normalizer"] != "none", row["baseline"]),
    )
    rows = part.tables["samples"].filter(pc.field("tokenizer") == faithful["tokenizer"]).to_pylist()
    return {row["text"]: b"".join(row["tokens"]) for row in rows if row["text"] in texts}


def _encoded_again(part: Contents, sentences: Sentences) -> pa.Table:
    rows = []
    for name, (study, stored_name) in part.stored.items():
        with holding():  # the study has the loader's warnings already
            tokenizer = study.tokenizer(stored_name)
        for row in part.tables["samples"].filter(pc.field("tokenizer") == name).to_pylist():
            if row["text"] in sentences:
                row |= sample_row(tokenizer, sentences[row["text"]])
            rows.append(row)
    return table_of("samples", rows)
