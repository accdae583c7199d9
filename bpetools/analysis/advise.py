"""Which vocabulary size is cheapest for a given model. This is cost, not model quality."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bpetools.analysis.costed_texts import (
    PARALLEL_TEXT,
    TRAINING_TEXT,
    WeightedTexts,
    weighted_texts,
)
from bpetools.analysis.transformer_cost import BYTES_PER_PARAMETER, Transformer
from bpetools.errors import first_few
from bpetools.files import PathLike
from bpetools.metrics.core.columns import Over, Row
from bpetools.metrics.core.metric import joined
from bpetools.metrics.core.ranking import Rankings
from bpetools.metrics.undertrained import (
    BY_OWNER,
    MIN_OCCURRENCES,
    TOKENS,
    Training,
    caveat,
    undertrained_from_counts,
)
from bpetools.study.results.estimation import on_set
from bpetools.study.results.results import StoredResults
from bpetools.text.quantities import check_count

NEARLY_CHEAPEST = 0.01  # the extra FLOPs, as a share, that still count as the cheapest


@dataclass(frozen=True)
class Advice:
    """docs/metrics.md defines the columns."""

    sizes: pa.Table  # a row per tokenizer: embedding parameters and memory, FLOPs on all the texts
    texts: pa.Table  # a row per tokenizer and text: FLOPs and effective context
    cheapest: pa.Table  # a row per run: the size with the fewest FLOPs, and those within 1% of it
    frontier: pa.Table  # a row per recipe that no other beats on both Gini and total tokens
    undertrained: pa.Table  # a row per tokenizer and owner
    rare_tokens: pa.Table  # the long, rare tokens of each tokenizer
    notes: list[str]  # the assumptions behind the figures, as sentences


def advise(
    results: StoredResults | PathLike,
    *,
    width: int | str,
    parameters: int | str,
    tied: bool = False,
    context_length: int | str = 4096,
    layers: int | str | None = None,
    texts: Sequence[str] | None = None,
    shares: Mapping[str, float | str] | None = None,
    training_tokens: int | str | None = None,
    packed: bool = True,
    min_occurrences: int | str = MIN_OCCURRENCES,
) -> Advice:
    """The cost of training a transformer on a study's texts, under each of its tokenizers.

    A text of T tokens costs 6 (N + V d) T + 6 L d n T FLOPs. N is `parameters`, V the vocabulary
    size, d the `width`, L the `layers`, and n the number of tokens that attention spans. The first
    term is from Tao et al. 2024. The cost is 0 or more and has no upper bound; lower is cheaper.
    A larger vocabulary lowers T but raises the cost of each token.

    parameters: the number outside the embedding and output tables.
    tied: the embedding and output tables share their parameters.
    layers: by default, parameters / (12 · width²).
    texts: the texts or languages to cost. The default leaves out suspect languages, and languages
        that no mix trains on.
    shares: in place of `texts`, the model's training mix, as each source's share of the bytes.
    training_tokens: adds the FLOPs and the bytes of text of a training run of this length. It also
        adds the under-trained tokens, which the model would see under `min_occurrences` times.
    packed: documents are packed to fill the context, so n is `context_length`. Otherwise n is the
        length of a document, up to `context_length`.

    >>> advise(results, width=8, parameters=1000).sizes["embedding_parameters"].to_pylist()
    [4112, 4128]
    """
    results = results if isinstance(results, StoredResults) else StoredResults(results)
    model = Transformer(
        width=check_count("width", width, 1),
        parameters=check_count("parameters", parameters, 1),
        tied=tied,
        context_length=check_count("context_length", context_length, 1),
        layers=None if layers is None else check_count("layers", layers, 1),
        packed=bool(packed),
    )
    weighted = weighted_texts(results, texts, shares)
    training = None
    if training_tokens is not None:
        training = Training.of(weighted.shares, training_tokens, min_occurrences)
    tokenizers = {row["tokenizer"]: row for row in results.table("tokenizers").to_pylist()}
    premiums = {
        (row["tokenizer"], row["language"]): row["premium"]
        for row in on_set(results.table("inflation"), None).to_pylist()
    }

    by_text = []
    weighted_costs: dict[str, list[np.ndarray]] = defaultdict(list)  # of each tokenizer's texts
    for length in weighted.lengths:
        name = length["tokenizer"]
        cost = _text_row(model, length, tokenizers[name]["actual_vocab_size"], premiums)
        weight = weighted.weights.get(length["text"], 0.0)
        by_text.append(cost | {"costed": length["text"] in weighted.weights, "weight": weight})
        if weight:
            figures = length["bytes"], cost["tokens"], cost["flops"], cost["attention_flops"]
            weighted_costs[name].append(weight * np.array(figures, float))

    lossy = {row["tokenizer"] for row in by_text if row["costed"] and row["lossy"]}
    included, left_out, sizes = [], [], []
    for name, tokenizer in tokenizers.items():
        # Only a model's mix needs every text. Without one, a study that has no held-out text is
        # costed on its training text, and that differs from mix to mix.
        if weighted.shares and len(weighted_costs[name]) != len(weighted.weights):
            left_out.append(name)
            continue
        included.append(tokenizer)
        totals = sum(weighted_costs[name], np.zeros(4))
        sizes.append(_size_row(model, tokenizer | {"lossy": name in lossy}, totals, training))

    cheapest = list(_cheapest_sizes(model, included, weighted))
    notes = list(_notes(by_text, weighted, left_out))
    by_owner, rare_tokens = BY_OWNER.empty_table(), TOKENS.empty_table()
    if training:
        by_owner, rare_tokens, undertrained_notes = _undertrained(results, training)
        notes += undertrained_notes
    return Advice(
        sizes=pa.Table.from_pylist(sizes),
        texts=pa.Table.from_pylist(by_text),
        cheapest=pa.Table.from_pylist(cheapest),
        frontier=pa.Table.from_pylist(_frontier(results)),
        undertrained=by_owner,
        rare_tokens=rare_tokens,
        notes=notes,
    )


def _notes(by_text: list[Row], weighted: WeightedTexts, left_out: list[str]) -> Iterator[str]:
    example = next(row["tokenizer"] for row in by_text if row["tokenizer"] not in left_out)
    rows = [row for row in by_text if row["tokenizer"] == example and row["costed"]]
    total = max(sum(row["weight"] * row["tokens"] for row in rows), 1)
    rows.sort(key=lambda row: -row["weight"] * row["tokens"])
    shares = first_few(f"{row['text']} {row['weight'] * row['tokens'] / total:.0%}" for row in rows)
    if weighted.shares:
        basis = "the model's shares of the bytes"
    else:
        basis = "their sizes in this study, not by a model's training mix"
    yield f"Texts weigh by {basis}. Of the tokens of {example}: {', '.join(shares)}."

    short_lengths = [row["document_tokens"] for row in rows if not row["fills_context"]]
    if short_lengths:
        yield (
            "Sentences and other documents are costed one by one, not packed to fill the "
            f"context. In {len(short_lengths)} of the {len(rows)} texts they are shorter than it "
            f"(at most {max(short_lengths):,.0f} tokens on average), so a longer context costs no "
            "more."
        )
    not_held_out = [
        name.removeprefix(TRAINING_TEXT)
        for name in weighted.weights
        if name.startswith(TRAINING_TEXT)
    ]
    if not_held_out:
        yield (
            "Sources with no held-out text are costed on their training text, which favours "
            f"large vocabularies: {', '.join(first_few(not_held_out))}."
        )
    if left_out:
        names = ", ".join(first_few(left_out))
        yield f"Left out, because they have no token counts of those: {names}."


def _undertrained(
    results: StoredResults, training: Training
) -> tuple[pa.Table, pa.Table, list[str]]:
    """The tables `undertrained` and `rare_tokens`, and the notes on them."""
    stored = results.stored_counts()
    owner_tables, token_tables, without_counts = [], [], []
    for name, tokenizer in stored.tokenizers.items():
        usage = stored.counts(name) if stored.counted_tokenizer(name) else None
        if not usage or not set(training.shares or ()) <= set(usage.names):
            without_counts.append(name)
            continue
        tables = undertrained_from_counts(stored.load(name), usage, training)
        owner_tables.append(_with_key_columns(tables.by_owner, tokenizer))
        token_tables.append(_with_key_columns(tables.tokens, tokenizer))
    notes = []
    if without_counts:
        notes.append(
            "Under-trained tokens need token counts of every source in the model's mix, which "
            f"these lack: {', '.join(first_few(without_counts))}."
        )
    if not owner_tables:
        return BY_OWNER.empty_table(), TOKENS.empty_table(), notes
    by_owner = joined(owner_tables)
    notes.append(caveat(by_owner["stands_for"].to_pylist(), training))
    return by_owner, joined(token_tables), notes


def _with_key_columns(table: pa.Table, tokenizer: Row) -> pa.Table:
    for index, key in enumerate(("tokenizer", "run", "vocab_size")):
        table = table.add_column(index, key, pa.repeat(tokenizer[key], len(table)))
    return table


def _document_tokens(model: Transformer, length: Row) -> float:
    """The document length that attention is charged for. Word counts have no documents."""
    if model.packed or not length["document_weighted_mean"]:
        return float(model.context_length)
    return float(length["document_weighted_mean"])


def _text_row(
    model: Transformer, length: Row, vocab_size: int, premiums: dict[tuple[str, str], float]
) -> Row:
    """A row of `Advice.texts`, from a row of the table `length`."""
    tokens = length["tokens"]
    context = model.context_length
    document_tokens = _document_tokens(model, length)
    attention = float(model.attention_flops(tokens, document_tokens))
    premium = None
    if length["kind"] == "parallel":
        premium = premiums.get((length["tokenizer"], length["text"].removeprefix(PARALLEL_TEXT)))
    characters = length["characters"]
    copied = ("tokenizer", "run", "vocab_size", "text", "tokens", "lossy")
    return {key: length[key] for key in copied} | {
        "flops": model.matrix_flops(vocab_size, tokens) + attention,
        "attention_flops": attention,
        "context_bytes": context * length["bytes"] / tokens if tokens else None,
        "context_characters": context * characters / tokens if tokens and characters else None,
        "effective_context": context / premium if premium else None,
        "document_tokens": document_tokens,
        "fills_context": document_tokens >= context,
    }


def _size_row(
    model: Transformer, tokenizer: Row, totals: np.ndarray, training: Training | None
) -> Row:
    """A row of `Advice.sizes`, from a tokenizer's weighted totals over the texts."""
    embedding = model.embedding_parameters(tokenizer["actual_vocab_size"])
    text_bytes, tokens, flops, attention = totals.tolist()
    training_flops = training_bytes = None
    if training and tokens:
        passes = training.tokens / tokens
        training_flops = passes * flops
        training_bytes = passes * text_bytes
    return {key: tokenizer[key] for key in ("tokenizer", "run", "vocab_size", "lossy")} | {
        "embedding_parameters": embedding,
        "embedding_bytes": BYTES_PER_PARAMETER * embedding,
        "embedding_share": embedding / (embedding + model.parameters),
        "tokens": round(tokens),
        "flops": flops,
        "attention_flops": attention,
        "training_flops": training_flops,
        "training_bytes": training_bytes,
    }


def _cheapest_sizes(
    model: Transformer, tokenizers: list[Row], weighted: WeightedTexts
) -> Iterator[Row]:
    """The rows of `Advice.cheapest`, from the curves of tokens against vocabulary size.

    A text's documents are assumed to shrink in proportion to its tokens.
    """
    # A run's rows are in order of size, so this keeps those of its largest tokenizer.
    lengths = {(row["run"], row["text"]): row for row in weighted.lengths}
    size_reached: dict[str, int] = defaultdict(int)
    for row in tokenizers:
        size_reached[row["run"]] = max(size_reached[row["run"]], row["actual_vocab_size"])

    sizes_by_run: dict[str, np.ndarray] = {}
    flops_by_run: dict[str, np.ndarray] = {}
    for (run, text), (sizes, tokens) in weighted.curves.items():
        if text not in weighted.weights or run not in size_reached or len(sizes) < 2:
            continue
        sizes = np.minimum(sizes, size_reached[run])
        length = lengths[run, text]
        document_tokens = _document_tokens(model, length) / max(length["tokens"], 1) * tokens
        flops = model.matrix_flops(sizes, tokens) + model.attention_flops(tokens, document_tokens)
        sizes_by_run[run] = sizes
        flops_by_run[run] = weighted.weights[text] * flops + flops_by_run.get(run, 0)

    for run in size_reached:
        if run not in flops_by_run:
            continue
        sizes, flops = sizes_by_run[run], flops_by_run[run]
        cheap_sizes = sizes[flops <= flops.min() * (1 + NEARLY_CHEAPEST)]
        yield {
            "run": run,
            "vocab_size": int(sizes[flops.argmin()]),
            "flops": float(flops.min()),
            "range_low": int(cheap_sizes.min()),
            "range_high": int(cheap_sizes.max()),
            "open_ended": bool(cheap_sizes.max() == sizes.max()),
        }


def _frontier(results: StoredResults) -> list[Row]:
    """The rows of `Advice.frontier`. Lossy tokenizers only look cheap, so they are left out."""
    estimator = results.estimator()
    rankings = Rankings(estimator)
    if not rankings.scopes:
        return []
    scope = rankings.scopes[0]
    rows = []
    for name in rankings.frontier(scope, estimator.recipes):
        gini = estimator.estimate(name, scope.evenness)
        rows.append(
            {
                "tokenizer": name,
                "over": "sources" if scope.evenness.measure.over == Over.SOURCES else "all",
                "total_tokens": round(rankings.value(name, scope.cost)),
                "gini": gini.value,
                "gini_low": gini.low,
                "gini_high": gini.high,
            }
        )
    return rows
