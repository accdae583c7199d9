import pytest

from bpetools.text import packaged


@pytest.mark.parametrize("part", ["code", "docs"])
def test_held_out_text_is_not_training_text(part):
    training, held_out = map(packaged.python_documents, (part, f"heldout-{part}"))
    seen = {paragraph for text in training for paragraph in text.split(b"\n\n")}
    paragraphs = [paragraph for text in held_out for paragraph in text.split(b"\n\n")]
    repeated = sum(len(paragraph) for paragraph in paragraphs if paragraph in seen)
    assert repeated < 0.02 * sum(map(len, paragraphs))


@pytest.mark.parametrize(("language", "common"), [("de", " und"), ("zh", "的")])
def test_a_word_list_has_its_nominal_size_and_no_digits(language, common):
    (batch,) = packaged.wordfreq_batches(language, 1_000_000)
    counts = dict(zip(map(bytes.decode, batch.documents()), batch.weights.tolist(), strict=True))
    assert sum(len(word.encode()) * n for word, n in counts.items()) == pytest.approx(1e6, rel=0.1)
    assert counts[common] > 1000
    assert not any(character.isdecimal() for word in counts for character in word)
