"""SuperBPE (Liu et al. 2025): ordinary BPE, and then merges across spaces.

The second stage splits text only at line ends and around numbers, and starts from the first
stage's merges.
"""

from dataclasses import replace

from bpetools.corpus.corpus import recount
from bpetools.errors import BpeToolsError
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.pretokenize.pretokenizer import Pretokenizer
from bpetools.tokenizer.model import Model
from bpetools.training.job import Job, fixed_tokens, follow
from bpetools.training.learner import Learner

TRANSITION = 0.8
MAX_WORDS = 4


def second_stage(first: Pretokenizer) -> Pretokenizer:
    """The pre-tokenizer without its cuts at spaces. Numbers stay apart, grouped as they were."""
    pattern = PATTERNS.get(first.patterns[0])
    own = pattern.digits if pattern else "free"
    return replace(
        first, patterns=("lines",), digits=own if first.digits == "pattern" else first.digits
    )


def train_superbpe(job: Job) -> Model:
    if job.corpus._alphabet.end_of_word is not None:
        raise BpeToolsError("superbpe merges across the ends of words, so it takes no end_of_word")
    first_merges = job.merges_before_transition(TRANSITION)
    lines = recount(job.corpus, second_stage(job.corpus._pretokenizer))
    log = job.new_log()
    job.learn_pooled(log, first_merges)
    transition = fixed_tokens(job.corpus) + log.size
    follow(Learner(lines, replace(job.rules, max_words=MAX_WORDS), log), job.merges)
    return job.model(log, lines._pretokenizer, transition=transition)
