"""The kernels give the same results as plain Python, and on processors other than this one."""

import multiprocessing
import os
import platform
import subprocess
import sys
import warnings
from pathlib import Path
from unittest import mock

import numba
import numpy as np
import pytest

from bpetools import BpeToolsWarning, Corpus, infer_mix, metrics, train
from bpetools.corpus.word_sums import sum_by_hash
from bpetools.kernels import machine
from bpetools.pretokenize.patterns import PATTERNS
from bpetools.training import job
from tests.samples import awkward_texts, multilingual


def exercise():
    """A little of every kernel."""
    texts, found = [*multilingual(2), *awkward_texts(16), b"\xff\xe2\x82"], []
    for name in PATTERNS:
        corpus = Corpus.from_texts(
            texts, pretokenizer=name, digits="right3" if name == "qwen2" else "pattern"
        )
        found.append((corpus.ids.tolist(), corpus.weights.tolist()))
    custom = r"(?i:a)++|\d{1,2}(?!\d)|(?:\w\w)+?|\s+(?=\S)"
    found.append(Corpus.from_texts(texts, pretokenizer=custom).ids.tolist())
    for settings, rule in [
        ({}, "lowest_id"),
        ({"alphabet": "chars", "end_of_word": "_"}, "lexicographic"),
    ]:
        tokenizer = train(Corpus.from_texts(texts, **settings), num_merges=40, tie_break=rule)
        ids = tokenizer.encode_batch([*texts, "a" * 99]).ids
        found += [tokenizer.merges.tolist(), ids.tolist(), tokenizer.decode_bytes(ids)]
        found += [
            tokenizer.encode(texts[0], dropout=0.3, seed=1).tolist(),
            metrics.curve(tokenizer, texts).to_pydict(),
        ]
    plain = train(Corpus.from_texts(texts), num_merges=20)
    found.append(plain.encode_batch(["жук 中文" * 400]).ids.tolist())  # which is cut at seams
    words = Corpus.from_texts(texts).words
    found.append([part.tolist() for part in sum_by_hash([words, words])])
    lines = Corpus.from_texts(texts[:3])
    with mock.patch.object(job, "_FLOOR_DIVISOR", 1):
        found.append(train(lines, num_merges=9, algorithm="superbpe").tokens())
    sources = {str(at): Corpus.from_texts(texts[at:8:2], like=tokenizer) for at in range(2)}
    with warnings.catch_warnings(action="ignore", category=BpeToolsWarning):
        found.append(
            infer_mix(tokenizer, sources, 20, parts=1)["share"].to_numpy().round(6).tolist()
        )
    for algorithm, size in [
        ("unigram", 280),
        ("wordpiece", 540),
        ("picky", 300),
        ("scaffold", 290),
    ]:
        options = {"threshold": 0.3, "whole_characters": True} if algorithm == "picky" else {}
        tokenizer = train(Corpus.from_texts(texts), size, algorithm=algorithm, **options)
        found += [tokenizer.tokens(), tokenizer.encode_batch([*texts, "a" * 99]).ids.tolist()]
    tiny = Corpus.from_counts({"banana": 3, "bandana": 2, "a" * 30: 1, "жук": 2, "жужжа": 1})
    convex = train(tiny, 260, algorithm="convex")
    found += [convex.tokens(), round(convex.training["lower_bound"], 1)]
    return ascii(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    "environment",
    [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}],
    ids=[
        "without the JIT, where NumPy checks every bound",
        "without optional instructions such as AVX2",
    ],
)
def test_the_same_results(environment):
    script = "from tests.kernels.test_portability import exercise; print(exercise())"
    command, root = (
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        Path(__file__).parents[2],
    )
    done = subprocess.run(
        command, cwd=root, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.stdout.strip() == exercise(), done.stderr


def test_the_intrinsics_are_target_neutral():
    @numba.njit(_nrt=False)
    def everything(text, values):
        machine.prefetch(text, 0)
        machine.copy_lanes(values, 16, values, 0)
        bits = (
            machine.flag_bits(text, 0, 1)
            ^ machine.equal_bits(text, 0, 2)
            ^ machine.count_flagged(text, 0, 4)
        )
        return machine.fold(bits, machine.row_minimum(values, 0)) + machine.highest_bit(
            machine.load_bytes(text, 0, 3)
        )

    everything(np.ones(64, np.uint8), np.ones(64, np.int32))
    code = everything.inspect_llvm(everything.signatures[0])
    assert "<64 x i8>" in code
    assert "llvm.x86" not in code
    assert "llvm.aarch64" not in code


@pytest.mark.skipif(platform.system() != "Linux", reason="forking is unsafe elsewhere")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_the_kernels():
    tokenizer, texts = train(Corpus.from_texts(multilingual(20), threads=2), 300), multilingual(5)
    expected = tokenizer.encode_batch(texts).ids.tolist()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(tokenizer.encode_batch, (texts,)).ids.tolist() == expected
