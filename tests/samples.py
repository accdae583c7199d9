"""Generated text for tests. None of it is anybody's writing."""

import json
import lzma
import random

from hypothesis import strategies as st

# Characters at which the patterns part ways: every class, case, width and kind of space.
AWKWARD = [
    *"aasStTdDmMlLvVeErRZ''''     \n\n\r\t//.,!$_-0123",
    *"\x00\x0b\x0c\x1c\x7f\x85\xa0\u2003\u2028\u3000\u200b\u200c\u200d\ufeff",
    *"ſKéÉßǅʰ中文あ・゛゠\u3040한ж\u0301\u093e\u20ddकि٣½Ⅷ𝟘𝐀😀。’\u1c89\ue000",
    *["'ll", "'RE", "'ve", "\r\n", "12345", "a" * 40, " " * 35],
]
awkward_text = st.lists(st.sampled_from(AWKWARD), max_size=30).map("".join)

SCRIPTS = {
    "eng_Latn": "etaoinshrdlu",
    "rus_Cyrl": "оеаинтсрвлкм",
    "hin_Deva": "कखगतनमरसािीे",
    "ell_Grek": "αοιετσνηυρπκ",
}


def awkward_texts(count, seed=0):
    """Short texts of any of the characters, and longer ones of a few, which makes more runs."""
    draw = random.Random(seed)
    return [
        "".join(draw.choices(AWKWARD, k=draw.randrange(14)))
        if number % 4
        else "".join(draw.choices([*"aB. \n", *draw.choices(AWKWARD, k=4)], k=draw.randrange(99)))
        for number in range(count)
    ]


def sentences(language, count, seed=0):
    """Made-up words in a language's letters, with Zipf frequencies; line i is alike in all."""
    spell, draw = random.Random(language), random.Random(seed)
    words = ["".join(spell.choices(SCRIPTS[language], k=spell.randint(2, 8))) for _ in range(600)]
    weights = [1 / rank for rank in range(1, 601)]
    lines = []
    for _ in range(count):
        line = draw.choices(words, weights, k=draw.randint(3, 14))
        if draw.random() < 0.3:
            line.insert(1, str(draw.randrange(10 ** draw.randint(1, 5))))
        lines.append(" ".join(line) + ".")
    return lines


def multilingual(count=200):
    return [line for language in SCRIPTS for line in sentences(language, count)]


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def real_lines(shared, name, size):
    """About `size` bytes of one source's lines in the test data."""
    lines = []
    for path in sorted((shared / "data/train" / name).glob("*.xz")):
        with lzma.open(path, "rb") as file:
            read = file.readlines(size)
        lines += [line.decode().rstrip("\n") for line in read]
        size -= sum(map(len, read))
        if size <= 0:
            break
    return lines


STUDY = """
[sources]
eng_Latn = "text/eng_Latn.txt"
rus_Cyrl = "text/rus_Cyrl.txt"
hin_Deva = "text/hin_Deva.txt"

[mixes]
mostly_english = { shares = { eng_Latn = 0.9, "*" = 0.1 } }
uniform = { shares = { "*" = 1 } }

[sweep]
vocab_size = [300, 700]

[evaluate]
parallel = "parallel"
texts = { prose = "prose.txt" }
resamples = 200
"""


def write_study(folder, config=STUDY):
    """A small study's files. Greek is in the parallel set but is not a source."""
    for name in ("text", "parallel"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for number, language in enumerate(SCRIPTS):
        training = sentences(language, 900 - 200 * number, seed=10 + number)
        (folder / f"text/{language}.txt").write_text("\n".join(training) + "\n", "utf-8")
        lines = sentences(language, 60, seed=1)
        (folder / f"parallel/{language}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "prose.txt").write_text("\n".join(sentences("eng_Latn", 40, seed=2)), "utf-8")
    (folder / "study.toml").write_text(config, "utf-8")
    return folder / "study.toml"


def tables_of(results):
    return {name: results.table(name).to_pylist() for name in results.names}
