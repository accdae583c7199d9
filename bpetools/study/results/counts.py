"""The token counts that a study stores. Those of a run's smaller sizes are derived from them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bpetools.errors import BpeToolsError, check_choice
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.source_usage import SourceUsage
from bpetools.metrics.shared_vocabulary import shared_figures
from bpetools.tokenizer.tokenizer import Tokenizer


class StoredCounts(NamedTuple):
    table: pa.Table  # `token_counts`
    tokenizers: Mapping[str, Row]  # the rows of `tokenizers`, by name
    load: Callable[[str], Tokenizer]

    def counted_tokenizer(self, name: str) -> str | None:
        """The tokenizer whose stored counts give this one's: itself, or its run's largest."""
        check_choice("tokenizer", name, self.tokenizers)
        rows = zip(self.table["run"].to_pylist(), self.table["tokenizer"].to_pylist(), strict=True)
        stored = [tokenizer for run, tokenizer in rows if run == self.tokenizers[name]["run"]]
        return name if name in stored else max(stored, key=self.size_of, default=None)

    def size_of(self, name: str) -> int:
        return int(self.tokenizers[name]["vocab_size"])

    def counts(self, name: str) -> SourceUsage:
        holder = self.counted_tokenizer(name)
        if not holder:
            raise BpeToolsError(
                f"there are no token counts of {name}: they need a study with sources, a tokenizer "
                "that runs on our kernels, and results that this release wrote"
            )
        rows = self.table.filter(pc.field("tokenizer") == holder)
        usage = SourceUsage.stored(rows, self.tokenizers[holder]["actual_vocab_size"])
        return usage if holder == name else usage.at(self.load(holder), self.size_of(name))

    def shared_vocabulary(self, first: str, second: str) -> Row:
        """The weighted figure uses the sources that both tokenizers have counts of, if any."""
        tokenizers = [self.load(first), self.load(second)]
        histograms = None
        if self.counted_tokenizer(first) and self.counted_tokenizer(second):
            first_usage, second_usage = self.counts(first), self.counts(second)
            sources = [name for name in first_usage.names if name in second_usage.names]
            if sources:
                histograms = [first_usage.pooled(sources), second_usage.pooled(sources)]
        return shared_figures(tokenizers, histograms)
