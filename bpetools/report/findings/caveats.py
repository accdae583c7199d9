"""What a reader must know before trusting the findings."""

from collections.abc import Iterator

from bpetools.report.findings.finding import listed
from bpetools.report.findings.token_gaps import counted_texts
from bpetools.report.view import View


def caveats(view: View) -> list[str]:
    """Those that limit the answer, and so stand beside it."""
    return [*view.contents.notes, *_lossy(view), *_stand_ins(view), *_training_text(view)]


def method_notes(view: View) -> list[str]:
    """What was done to the text, and to the seeds."""
    notes = list(view.contents.study_notes)
    if view.has_seeds:
        notes.append("Figures are means over seeds, and intervals include their variation.")
    return notes


def _lossy(view: View) -> Iterator[str]:
    lossy = [
        f"{name} (on {listed([view.text_label(text) for text in view.lossy_texts(name)], 2)})"
        for name in view.finalists
        if view.lossy_texts(name)
    ]
    if lossy:
        yield (
            "A lossy tokenizer drops or replaces part of a text and so looks cheap. It is not "
            f"ranked on that text: {listed(lossy, 5)}."
        )


def _stand_ins(view: View) -> Iterator[str]:
    """The packaged data is there to try things on."""
    manifests = [study.manifest for study in view.contents.studies]
    sources = [
        source
        for manifest in manifests
        for source in manifest["config"].get("sources", {}).values()
    ]
    limits, remedies = [], []
    if any("wordfreq" in source for source in sources):
        limits.append("word lists")
        remedies.append("train on running text")
    inputs = [entry for manifest in manifests for entry in manifest["inputs"]]
    for entry in inputs:
        if (entry.get("role"), entry.get("name")) == ("parallel", "django"):
            limits.append(f"a small sample ({entry['lines']:,} lines of interface text)")
            remedies.append("score on NTREX")
            break
    if limits:
        yield (
            f"This rests on {' and '.join(limits)}. For figures to publish, "
            f"{' and '.join(remedies)}."
        )


def _training_text(view: View) -> Iterator[str]:
    if view.text_sets.training_texts:
        if counted_texts(view):
            limit = "so tokens are counted on the training text, which favours large vocabularies"
        else:
            limit = "and its runs have different training samples, so they cannot be ranked"
        yield (
            f"The study has no evaluation text, {limit}. Set evaluate.parallel or evaluate.texts "
            "in its config."
        )
