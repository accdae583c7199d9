import json

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bpetools.formats.json_arrays import json_of_ids, json_of_strings
from bpetools.model.model import Vocabulary

ids = st.integers(0, 20) | st.integers(0, 120_000)


def compact(value):
    return json.dumps(value, separators=(",", ":"))


@given(st.lists(ids) | st.lists(st.tuples(ids, ids)))
@example([0, 9, 10, 99, 100, 999])
def test_ids_are_written_as_json_writes_them(values):
    assert json_of_ids(np.array(values, np.int32)) == compact(values)


@given(st.lists(st.binary(max_size=4)))
@example([bytes(range(256)), b"", b'","', b"\\u0100"])
def test_strings_are_written_as_json_writes_them(tokens):
    text, offsets, _ = Vocabulary.of(tokens)
    assert json_of_strings(text, offsets) == compact([token.decode("latin-1") for token in tokens])
