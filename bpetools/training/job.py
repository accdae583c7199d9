"""The steps that the merging algorithms share."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from bpetools import progress
from bpetools.corpus.alphabet import Alphabet
from bpetools.corpus.corpus import Corpus
from bpetools.errors import BpeToolsError
from bpetools.kernels.training.merge_loop import LEFT, RIGHT
from bpetools.model.model import check_size
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.text.quantities import check_count
from bpetools.tokenizer.tokenizer import Tokenizer
from bpetools.training.constraints import check_reserved, number_merges, reserved_merges
from bpetools.training.continuation import Continuation, ContinuingLearner
from bpetools.training.learner import Learner, MergeLog, MergeRules

# The last of n merges usually has a count near symbols / (50 n). A learner's first floor is safely
# below that, at symbols / (120 n).
_FLOOR_DIVISOR = 120


class TrainingJob(NamedTuple):
    """What to train. An algorithm makes a log, fills it with merges, and builds the tokenizer."""

    corpus: Corpus
    merges: int  # how many to learn; only merges that make a new token count
    rules: MergeRules
    base: Tokenizer | None = None  # a tokenizer to extend; otherwise training starts from symbols

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        vocab_size: int,
        merging: Mapping[str, Any],
        base: Tokenizer | None = None,
    ) -> "TrainingJob":
        job = cls(corpus, 0, MergeRules(**merging), base)
        return job._replace(merges=vocab_size - job.fixed_tokens)

    @property
    def fixed_tokens(self) -> int:
        return self.base.vocab_size if self.base else self.corpus.fixed_tokens

    @property
    def reserved(self) -> int:
        """The number of merges at the start that make the reserved numbers."""
        return reserved_merges(self.rules.reserve_numbers)

    def new_log(self, capacity: int | None = None, log_type: type[MergeLog] = MergeLog) -> MergeLog:
        """A new merge log. It is empty, except for the merges of any reserved numbers."""
        if self.base:
            return Continuation(self.base, self.corpus, self.rules, self.merges)
        log = log_type(self.corpus.alphabet, self.rules, capacity or self.merges)
        if self.reserved:
            digits = self.rules.reserve_numbers
            check_reserved(self.corpus.splitting, digits, self.rules.max_token_length, self.merges)
            merges = number_merges(digits, *log.digit_ids(), log.first_merge_id)
            log.records[: len(merges), [LEFT, RIGHT]] = merges
            log.size = len(merges)
        return log

    def learner(self, corpus: Corpus, log: MergeLog, floor: int = 1) -> Learner:
        learner_type = ContinuingLearner if self.base else Learner
        return learner_type(corpus, self.rules, log, floor)

    def pooled_learner(self, log: MergeLog, merges: int) -> Learner:
        """A learner on the whole corpus, with a floor that suits about that many merges."""
        floor = self.corpus.words.size // (_FLOOR_DIVISOR * max(merges, 1))
        floor = max(floor, self.rules.min_weight(self.corpus))
        return self.learner(self.corpus, log, min(floor, 1 << 62))  # it must fit an int64

    def learn_pooled(self, log: MergeLog, merges: int) -> Learner:
        """Run plain BPE on the whole corpus, until the log has `merges` or the pairs run out."""
        learner = self.pooled_learner(log, merges)
        with progress.task("Merging", merges) as advance:
            advance(learner.done)
            has_pairs = True
            while has_pairs and learner.done - log.reused < merges:
                new_tokens_before = learner.done - log.reused
                has_pairs = learner.advance(merges + log.reused)
                advance(learner.done - log.reused - new_tokens_before)
        return learner

    def merges_before(self, transition: float) -> int:
        """The number of merges before an algorithm's second stage.

        A `transition` above 1 is a vocabulary size. Otherwise it is a fraction of the final size
        or, when extending, of the tokens that are added.
        """
        if not isinstance(transition, Real) or not 0 < transition < float("inf"):
            raise BpeToolsError(
                f"transition must be a size, or a fraction of it, not {transition!r}"
            )
        size: float
        if transition > 1:
            size = transition
        elif self.base:
            size = self.fixed_tokens + transition * self.merges
        else:
            size = transition * (self.fixed_tokens + self.merges)
        return min(max(round(size) - self.fixed_tokens, 0), self.merges)

    def tokenizer(
        self, log: MergeLog, pretokenizer: Pretokenizer | None = None, **record: Any
    ) -> Tokenizer:
        """Build the tokenizer from a log. The keywords are added to its training record."""
        training = self.record(**record)
        if log.size - log.reused < self.merges:
            training["exhausted"] = True
        return Tokenizer(log.model(pretokenizer or self.corpus.splitting, training))

    def record(self, **extra: Any) -> dict[str, Any]:
        """The training record, which says how a tokenizer was made and is saved with it."""
        training = {
            "algorithm": "bpe",
            "min_frequency": self.rules.min_frequency,
            "tie_break": self.rules.tie_break,
            "max_token_length": self.rules.max_token_length,
            "count_scale": self.corpus.scale,
        }
        if self.rules.whole_characters:
            training["whole_characters"] = True
        if self.reserved:
            training["reserve_numbers"] = self.rules.reserve_numbers
            training["smallest_size"] = self.fixed_tokens + self.reserved
        return training | extra | dropped_from(self.corpus)


def dropped_from(corpus: Corpus) -> dict[str, int]:
    """The entries of a training record that say what `min_count` removed, if anything."""
    words, size = corpus.dropped
    return {"dropped_words": words, "dropped_bytes": size} if words else {}


def check_bytes(alphabet: Alphabet, algorithm: str) -> None:
    """Raise an error unless the alphabet is just the 256 bytes."""
    if alphabet.kind != "bytes" or alphabet.end_of_word is not None:
        raise BpeToolsError(
            f'{algorithm} starts from bytes, so it takes neither the alphabet "chars" nor an '
            "end_of_word"
        )


def size_wanted(corpus: Corpus, vocab_size: int | str | None, num_merges: int | str | None) -> int:
    """Check the arguments of `train`, and return the vocabulary size that they ask for."""
    if not isinstance(corpus, Corpus):
        raise BpeToolsError(
            f"expected a Corpus, not {type(corpus).__name__}: make one with Corpus.from_texts, "
            "from_files or from_counts"
        )
    if (vocab_size is None) == (num_merges is None):
        raise BpeToolsError("give either vocab_size or num_merges")
    fixed_tokens = corpus.fixed_tokens
    if num_merges is not None:
        size = fixed_tokens + check_count("num_merges", num_merges, 0)
    else:
        size = check_count("vocab_size", vocab_size, 1)
    if size < fixed_tokens:
        raise BpeToolsError(
            f"vocab_size {size} is too small: the alphabet and special tokens alone "
            f"need {fixed_tokens}"
        )
    check_size(size)
    return size
