"""Parallel text in articles, and studies of it that hold back different lines."""

from tests.samples import SCRIPTS, sentences

LINE_COUNT = 120
ARTICLES = [line // 5 for line in range(100)] + [20, 21, 22, 23] * 5  # the last are interleaved
LINES = {language: sentences(language, LINE_COUNT, seed=1) for language in SCRIPTS}
for line in range(0, LINE_COUNT, 7):  # the same line of the reference, translated differently
    LINES["eng_Latn"][line] = "etao inshrd lu."
SOURCES = ["eng_Latn", "hin_Deva"]
RESAMPLES = 50


def write_text(folder):
    (folder / "parallel").mkdir()
    for language, lines in LINES.items():
        (folder / f"parallel/{language}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    for language in SOURCES:
        (folder / f"{language}.txt").write_text("\n".join(sentences(language, 300)), "utf-8")
    (folder / "articles.txt").write_text("".join(f"article{number}\n" for number in ARTICLES))


def config_of(folder, algorithm, articles=True, sizes=(280, 400), **evaluate):
    if articles:
        evaluate["articles"] = str(folder / "articles.txt")
    return {
        "sources": {language: str(folder / f"{language}.txt") for language in SOURCES},
        "mixes": {algorithm: {"shares": {"*": 1}}},
        "sweep": {"vocab_size": list(sizes), "algorithm": algorithm},
        "evaluate": {"parallel": str(folder / "parallel"), "resamples": RESAMPLES, **evaluate},
    }
