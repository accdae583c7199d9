"""Made-up sentences, the same number in each language."""

import random

_WORDS = {
    "eng": "the old dog sees a green house near our river and runs home quickly today",
    "deu": "der alte Hund sieht ein grünes Haus bei unserem Fluss und läuft heim schnell heute",
}
_random = random.Random(0)
_SENTENCES = [_random.choices(range(15), k=_random.randint(4, 12)) for _ in range(120)]
LINES = {
    language: [" ".join(words.split()[index] for index in sentence) for sentence in _SENTENCES]
    for language, words in _WORDS.items()
}
