"""The steps that the merging algorithms share."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from bpetools import progress
from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError, check_integer
from bpetools.model.model import check_size
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.continuing import Continuation, ContinuingLearner
from bpetools.training.learner import Learner, Log, MergeRules

# The last of n merges usually has a count near 1/50 of the corpus's symbols over n.
_FLOOR_DIVISOR = 400


class Job(NamedTuple):
    corpus: Corpus
    merges: int  # those that make a new token
    rules: MergeRules
    base: Tokenizer | None = None  # to go on from, in place of the alphabet

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        vocab_size: int,
        merging: Mapping[str, Any],
        base: Tokenizer | None = None,
    ) -> "Job":
        job = cls(corpus, 0, MergeRules(**merging), base)
        return job._replace(merges=vocab_size - job.fixed_tokens)

    @property
    def fixed_tokens(self) -> int:
        return self.base.vocab_size if self.base else self.corpus.fixed_tokens

    def new_log(self) -> Log:
        if self.base:
            return Continuation(self.base, self.rules, self.merges)
        return Log(self.corpus.alphabet, self.rules, self.merges)

    def learner(self, corpus: Corpus, log: Log, floor: int = 1) -> Learner:
        return (ContinuingLearner if self.base else Learner)(corpus, self.rules, log, floor)

    def learn_pooled(self, log: Log, merges: int) -> None:
        """Fill an empty log with that many ordinary merges, or as many as there are."""
        corpus = self.corpus
        least = max(self.rules.min_frequency * corpus.scale, 1)
        floor = corpus.words.size // (_FLOOR_DIVISOR * max(merges, 1))
        follow(self.learner(corpus, log, min(max(least, floor), 1 << 62)), merges)

    def merges_before(self, transition: float) -> int:
        """How many merges come before a size, or a fraction of the size (or of what is added)."""
        fixed = self.fixed_tokens
        if not isinstance(transition, Real) or not 0 < transition < float("inf"):
            raise BpeToolsError(
                f"transition must be a size, or a fraction of it, not {transition!r}"
            )
        start = fixed if self.base else 0
        size = transition if transition > 1 else start + transition * (fixed + self.merges - start)
        return min(max(round(size) - fixed, 0), self.merges)

    def tokenizer(
        self, log: Log, pretokenizer: Pretokenizer | None = None, **record: Any
    ) -> Tokenizer:
        """The tokenizer of a log's merges, with a record of how they were made."""
        training = {
            "algorithm": "bpe",
            "min_frequency": self.rules.min_frequency,
            "tie_break": self.rules.tie_break,
            "max_token_length": self.rules.max_token_length,
            "count_scale": self.corpus.scale,
            **record,
        }
        if self.corpus.dropped[0]:
            training["dropped_words"], training["dropped_bytes"] = self.corpus.dropped
        if log.size - log.reused < self.merges:
            training["exhausted"] = True
        return Tokenizer(log.model(pretokenizer or self.corpus.splitting, training))


def size_wanted(corpus: Corpus, vocab_size: int | None, num_merges: int | None) -> int:
    if not isinstance(corpus, Corpus):
        raise BpeToolsError(
            f"expected a Corpus, not {type(corpus).__name__}: make one with Corpus.from_texts, "
            "from_files or from_counts"
        )
    if (vocab_size is None) == (num_merges is None):
        raise BpeToolsError("give either vocab_size or num_merges")
    least = corpus.fixed_tokens
    if num_merges is not None:
        size = least + check_integer("num_merges", num_merges, 0)
    elif (size := check_integer("vocab_size", vocab_size, 1)) < least:
        raise BpeToolsError(
            f"vocab_size {size} is too small: the alphabet and special tokens alone need {least}"
        )
    check_size(size)
    return size


def follow(learner: Learner, merges: int) -> None:
    """Run a learner to that many merges, or until its pairs run out, showing the progress."""
    with progress.task("Merging", merges) as advance:
        going, log = True, learner.log
        while going and (done := learner.done - log.reused) < merges:
            going = learner.advance(merges + log.reused)
            advance(learner.done - log.reused - done)
