import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

import bpetools
from bpetools.kernels.bits import STRAYS, WINDOW, list_bits
from bpetools.kernels.jit import kernel
from bpetools.tokenizer.encoder import SHORT_TEXT


@kernel
def listed(places, count, window, bits):
    return list_bits(places, count, window, bits)


@given(st.sets(st.integers(0, WINDOW - 1)), st.integers(0, 9))
@example(set(range(WINDOW)), 0)
def test_bits_are_listed_in_order_within_their_room(chosen, before):
    places = np.full(99, -1, np.int32)
    total = listed(places, before, 1000, sum(1 << bit for bit in chosen))
    assert places[:total].tolist() == [-1] * before + [1000 + bit for bit in sorted(chosen)]
    assert (places[total + STRAYS :] == -1).all()


def test_a_short_text_of_the_most_pieces_has_room():
    tokenizer = bpetools.train(bpetools.Corpus.from_texts(["a1"], pretokenizer="gpt2"), 256)
    for shift in range(30):  # an apostrophe ends a window, and so moves the later ones
        text = (b"a1" * shift + b"'" + b"1a" * SHORT_TEXT)[:SHORT_TEXT]
        assert tokenizer.encode(text).tolist() == list(text)
