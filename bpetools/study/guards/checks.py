"""Warnings that a study's figures may mislead. Each check gives rows of the `warnings` table."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bpetools.errors import first_few
from bpetools.metrics.core.bootstrap import Comparison
from bpetools.metrics.core.columns import KEYS, Row
from bpetools.metrics.core.text_sets import AGGREGATES, TextSets
from bpetools.metrics.core.texts import LOSSY, Evaluation, Text, name_in_set
from bpetools.notices import Notice, merged
from bpetools.screening.parallel import Screening, left_out_message
from bpetools.screening.signs import sample_of, signs_in
from bpetools.study.config.load import Study
from bpetools.study.config.named_data import OtherSet
from bpetools.study.config.plan import Run
from bpetools.study.guards.alignment import misalignments
from bpetools.study.guards.overlap import Survey, denormalized_share
from bpetools.study.inputs.source_counts import SourceCounts
from bpetools.study.inputs.sources import Input
from bpetools.text import ParallelSet
from bpetools.text.languages import find_language
from bpetools.tokenizer.display import printable
from bpetools.tokenizer.protocol import AnyTokenizer
from bpetools.training.parity import fingerprints, lopsided_warning

HEAVY = 10  # a source that is weighted up more than this many times gets a warning

_FORM_GAP = 0.01  # the largest harmless difference between two texts' shares of words not in NFC
_TEXT = "the text "  # before the name of one of `evaluate.texts`
_DEVELOPMENT_TEXT = "the development text "
_SUSPECT = "seems mislabelled or wrongly encoded"
_NOT_USUAL = "Its figures are not those of the language as it is usually written"

_WHAT_RUNS_OUT = {"unigram": "seeds", "convex": "useful tokens", "convex-parity": "useful tokens"}


def warning(
    kind: str,
    message: str,
    about: Mapping[str, Any] | None = None,
    *,
    texts: Iterable[str] = (),
    sources: Iterable[str] = (),
    languages: Iterable[str] = (),
) -> Row:
    """A row of `warnings`.

    about: the key columns of the tokenizer, run or mix concerned.
    texts: the scored texts concerned, as `Evaluation.all_scored` names them.
    languages: the languages concerned, if they are not simply those of `texts` and `sources`.
    """
    keys = {key: (about or {}).get(key) for key in KEYS.names}
    subjects = {"texts": list(texts), "sources": list(sources), "languages": list(languages)}
    return keys | {"kind": kind, "message": message} | subjects


def _short_list(phrases: Sequence[str]) -> str:
    return ", ".join(first_few(phrases))


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.2g}%"


def _grouped_by(column: str, rows: Iterable[Row]) -> Iterable[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups.values()


def _text_of(study: Study, language: str) -> str:
    """The name of a language of the main parallel set, as a text."""
    return TextSets(Comparison(""), [language], list(study.config.evaluate.texts)).text_of(language)


def in_notices(
    notices: Sequence[Notice],
    sources: Mapping[str, Input],
    texts: Mapping[str, Input],
    evaluation: Evaluation,
) -> list[Row]:
    """A row for each distinct message. It is about the inputs whose files it was given for."""
    rows = []
    for notice in merged(notices):
        places = {where for where, message, _ in notices if message == notice.message}
        in_development = [
            language
            for language in evaluation.languages
            if notice.message.startswith(f"{_DEVELOPMENT_TEXT}{language} ")
        ]
        row = warning(
            notice.kind,
            str(notice),
            texts=_inputs_at(places, texts),
            sources=_inputs_at(places, sources),
            languages=in_development,
        )
        rows.append(row)
    return rows


def _inputs_at(places: set[str], inputs: Mapping[str, Input]) -> Iterator[str]:
    for name, source in inputs.items():
        if name in places or not places.isdisjoint(map(source.name_of, source.files)):
            yield name


def in_tables(tables: Mapping[str, pa.Table]) -> Iterator[Row]:
    yield from _sizes_not_reached(tables["tokenizers"])
    yield from lost_input(tables)
    yield from _lopsided_parity(tables["parity_merges"])
    mixes = tables["mixes"].to_pylist()
    yield from _heavy_weights(mixes)
    yield from _dropped_words(mixes)


def lost_input(tables: Mapping[str, pa.Table]) -> Iterator[Row]:
    loses_input = pc.field("lost_share") > 0
    with_losses = tables["length"].filter(loses_input).to_pylist()
    in_other_sets = tables["inflation"].filter(loses_input & pc.field("parallel_set").is_valid())
    for row in in_other_sets.to_pylist():
        text = name_in_set(row["parallel_set"], row["language"])
        with_losses.append(row | {"text": text, "lossy": row["lost_share"] > LOSSY})
    for rows in _grouped_by("tokenizer", with_losses):
        rows.sort(key=lambda row: -row["lost_share"])
        texts = [row["text"] for row in rows if row["lossy"]] or [rows[0]["text"]]
        yield warning("lossy", _loss_message(rows), rows[0], texts=texts)


def _sizes_not_reached(tokenizers: pa.Table) -> Iterator[Row]:
    for row in tokenizers.to_pylist():
        if row["actual_vocab_size"] < row["vocab_size"]:
            lacking = _WHAT_RUNS_OUT.get(row["algorithm"], "pairs")
            message = (
                f"{row['tokenizer']} ran out of {lacking} at {row['actual_vocab_size']:,} tokens, "
                "so its size was not reached"
            )
            yield warning("size not reached", message, row)


def _loss_message(rows: list[Row]) -> str:
    """`rows` are one tokenizer's rows of `length` that have lost something, the most first."""
    name = rows[0]["tokenizer"]
    lossy_texts = [f"{row['text']} ({_percent(row['lost_share'])})" for row in rows if row["lossy"]]
    if not lossy_texts:
        return (
            f"{name} loses a little input, at most {_percent(rows[0]['lost_share'])} of the bytes "
            f"of a text ({rows[0]['text']}); under {LOSSY:.1%} it is still ranked"
        )
    return (
        f"{name} is lossy: it drops input or emits unknown tokens, and looks cheaper than it is by "
        f"the share of bytes that it loses of {_short_list(lossy_texts)}. It is not ranked on "
        "those texts"
    )


def _lopsided_parity(parity_merges: pa.Table) -> Iterable[Row]:
    by_run = {}  # each run keeps the warning about its largest size
    for rows in _grouped_by("tokenizer", parity_merges.to_pylist()):
        first = rows[0]
        balanced = [row for row in rows if row["balanced"]]
        if problem := lopsided_warning({row["source"]: row["merges"] for row in balanced}):
            language = max(balanced, key=lambda row: row["merges"])["language"]
            message = f"in {first['tokenizer']}, {problem}"
            languages = [language] if language else []
            by_run[first["run"]] = warning("parity", message, first, languages=languages)
    return by_run.values()


def _heavy_weights(mixes: list[Row]) -> Iterator[Row]:
    for rows in _grouped_by("mix", (row for row in mixes if row["weight"] > HEAVY)):
        mix = rows[0]["mix"]
        heaviest_first = sorted(rows, key=lambda row: -row["weight"])
        weights = {row["source"]: row["weight"] for row in heaviest_first}
        heavy = [f"{source} ({weight:,.0f} times)" for source, weight in weights.items()]
        message = (
            f"{mix} has sources weighted up many times, so words seen once there can "
            f"become tokens: {_short_list(heavy)}"
        )
        yield warning("weighted up", message, {"mix": mix}, sources=weights)


def _dropped_words(mixes: list[Row]) -> Iterator[Row]:
    for rows in _grouped_by("run", (row for row in mixes if row["dropped_words"])):
        words = sum(row["dropped_words"] for row in rows)
        size = sum(row["dropped_bytes"] for row in rows)
        message = (
            f"{rows[0]['run']} was trained without {words:,} rare words ({size:,} bytes of text), "
            "dropped by min_count"
        )
        yield warning("words dropped", message, rows[0])


def in_budget(
    mix: str, budget: int | None, shares: Mapping[str, float], sizes: Mapping[str, int]
) -> Iterator[Row]:
    """Warn of sources that a budget repeats. `sizes` are the bytes of the whole sources."""
    passes = {name: share * (budget or 0) / sizes[name] for name, share in shares.items()}
    most_first = sorted(passes, key=lambda name: -passes[name])
    sources = [name for name in most_first if passes[name] > 1]
    if repeated := [f"{name} ({passes[name]:,.2f} times)" for name in sources]:
        message = (
            f"the budget of {mix} asks for more text than some sources have, and repeating them "
            f"adds nothing new: {', '.join(repeated)}"
        )
        yield warning("source repeated", message, {"mix": mix, "budget": budget}, sources=sources)


def in_baselines(baselines: Mapping[str, AnyTokenizer], evaluation: Evaluation) -> Iterator[Row]:
    """A parity tokenizer looks fairer than it is on the lines that it was balanced on."""
    parity_records = {}
    for name, tokenizer in baselines.items():
        record = tokenizer.training
        while "languages" not in record and isinstance(record.get("base"), dict):
            record = record["base"]  # it may extend a parity tokenizer
        if "languages" in record:
            parity_records[name] = record
    if not parity_records:
        return
    scored = fingerprints(_scored_lines(evaluation))
    for name, record in parity_records.items():
        development = record.get("development")  # the fingerprints of its development lines
        overlap = len(scored.intersection(development)) / len(development) if development else 0
        if development is None and evaluation.languages:
            problem = "its file does not record them: make sure that they are not scored here"
        elif overlap:
            problem = f"about {overlap:.0%} of them are scored here, so it looks fairer than it is"
        else:
            continue
        message = f"{name} was balanced on development lines, and {problem}"
        yield warning("development lines", message, {"tokenizer": name, "run": name})


def _scored_lines(evaluation: Evaluation) -> Iterator[bytes]:
    for _, text, _, _ in evaluation.all_scored():
        for document in text.batch.documents():
            yield from document.split(b"\n")


def in_sources(counts: Mapping[str, SourceCounts]) -> Iterator[Row]:
    for name, source in counts.items():
        if source.skipped:
            message = f"{name}: {source.skipped:,} records with null or missing text were skipped"
            yield warning("records skipped", message, sources=[name])


def in_surveys(
    surveys: Mapping[str, Survey],
    evaluation: Evaluation,
    runs: Sequence[Run],
    suspects: Collection[str],
) -> Iterator[Row]:
    """Warn of training text that overlaps the evaluation text, or differs from it in normal form.

    `suspects` are texts in the wrong encoding, which no normalizer would fix.
    """
    for source, survey in surveys.items():
        if survey.overlaps:
            message = _overlap_message(source, survey)
            yield warning("overlap", message, texts=survey.overlaps, sources=[source])
    if all(run.settings["normalizer"].lower().startswith("nf") for run in runs):
        return
    differing = dict(_differing_forms(surveys, evaluation, suspects))
    if differing:
        message = (
            "evaluation and training text differ in Unicode normal form; the share of words not in "
            f"NFC is, for {_short_list(list(differing.values()))}"
        )
        if not any(run.base for run in runs):
            message += '. Set sweep.normalizer = "nfc" to even that out'
        yield warning("normal form", message, texts=differing)


def _overlap_message(source: str, survey: Survey) -> str:
    overlaps = survey.overlaps
    worst_first = sorted(overlaps, key=lambda name: -overlaps[name].lines / overlaps[name].among)
    counts = []
    for name in worst_first:
        lines, total, _ = overlaps[name]
        counts.append(f"{lines:,} of {name}'s {total:,} longer lines ({_percent(lines / total)})")
    examples = ", ".join(f'"{printable(line)}"' for line in overlaps[worst_first[0]].examples)
    return (
        f"the training text of {source} has {_short_list(counts)}, such as {examples}. Unless "
        "they are mere boilerplate, that makes its tokenizers look better than they are"
    )


def _differing_forms(
    surveys: Mapping[str, Survey], evaluation: Evaluation, suspects: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each text whose share of words not in NFC differs from its source's, and a phrase for it.

    A parallel language is compared with the sources in that language. Any other text is compared
    with the source of the same name, or else with all of them. The nearest share counts.
    """
    source_shares = {
        source: survey.denormalized
        for source, survey in surveys.items()
        if survey.denormalized is not None
    }
    for name, text, language, of_set in evaluation.all_scored():
        language_of = of_set.source_languages
        if language:
            sources = [source for source in source_shares if language_of.get(source) == language]
        else:
            namesake = find_language(name, source_shares)
            sources = [namesake] if namesake else list(source_shares)
        warned_as = (language or _TEXT + name) if of_set is evaluation else name
        if not sources or warned_as in suspects:
            continue
        text_share = denormalized_share(b" ".join(text.batch.documents()))
        if text_share is None:
            continue
        shares = [source_shares[source] for source in sources]
        nearest = min(shares, key=lambda share: abs(share - text_share))
        if abs(text_share - nearest) > _FORM_GAP:
            yield name, f"{name} ({text_share:.0%} against {nearest:.0%})"


def in_languages(
    study: Study,
    development: ParallelSet | None,
    texts: Mapping[str, Text],
    unlike: Callable[[Mapping[str, str]], Mapping[str, str]] | None = None,
) -> dict[str, Row]:
    """By name, a warning for each text that is not in the language that its name says.

    `unlike` compares samples of texts with their sources, where those have been counted.
    """
    warnings = {
        language: _suspect_text(study, "", language, message)
        for language, message in _screening_messages(study.screening).items()
    }
    for set_name, other in study.other_sets.items():
        warnings |= _in_other_set(set_name, other, unlike)
    groups = {  # by the prefix that their names have in a message
        "": study.parallel.lines if study.parallel else {},
        _TEXT: {name: text.batch.documents() for name, text in texts.items()},
    }
    if development and study.config.evaluate.development:
        groups[_DEVELOPMENT_TEXT] = development.lines
    for prefix, group in groups.items():
        samples = {name: sample_of(lines) for name, lines in group.items()}
        if prefix == _TEXT:  # parallel text has been screened already
            for name, sample in samples.items():
                signs = ", and ".join(signs_in(name, sample))
                if signs:
                    message = f"{prefix}{name} {_SUSPECT}: {signs}. {_NOT_USUAL}"
                    warnings[prefix + name] = _suspect_text(study, prefix, name, message)
        if unlike:
            for name, sign in unlike(samples).items():
                message = f"{prefix}{name}, or else its source, {_SUSPECT}: {sign}. {_NOT_USUAL}"
                warnings.setdefault(prefix + name, _suspect_text(study, prefix, name, message))
    return warnings


def _suspect_text(study: Study, prefix: str, name: str, message: str) -> Row:
    if prefix == _DEVELOPMENT_TEXT:  # it is not scored, and may have its own names for languages
        language = find_language(name, study.parallel.lines if study.parallel else ())
        return warning("encoding", message, languages=[language or name])
    return warning("encoding", message, texts=[name if prefix == _TEXT else _text_of(study, name)])


def _in_other_set(
    set_name: str, other: OtherSet, unlike: Callable[[Mapping[str, str]], Mapping[str, str]] | None
) -> dict[str, Row]:
    messages = {}
    if unlike:
        samples = {name: sample_of(lines) for name, lines in other.parallel.lines.items()}
        for language, sign in unlike(samples).items():
            messages[language] = f"{language}, or else its source, {_SUSPECT}: {sign}. {_NOT_USUAL}"
    messages |= _screening_messages(other.screening)
    warnings = {}
    for language, message in messages.items():
        text = name_in_set(set_name, language)
        warnings[text] = warning("encoding", f"in {set_name}, {message}", texts=[text])
    return warnings


def _screening_messages(screening: Screening) -> dict[str, str]:
    """By language."""
    messages = {}
    for language, reason in screening.suspects.items():
        messages[language] = left_out_message(language, reason, AGGREGATES)
    for language, reason in screening.trusted.items():
        messages[language] = (
            f"{language} is counted because it is in evaluate.trust, although {reason}"
        )
    return messages


def in_parallel_sets(study: Study) -> Iterator[Row]:
    """Warn of lines that were dropped, trimmed or misaligned, in any set that is scored."""
    reference = study.config.evaluate.reference or ""
    if study.parallel:
        yield from _in_parallel(
            study.parallel, study.screening, reference, partial(_text_of, study)
        )
    for name, other in study.other_sets.items():
        text_of = partial(name_in_set, name)
        for row in _in_parallel(other.parallel, other.screening, reference, text_of):
            yield row | {"message": f"in {name}, {row['message']}"}


def _in_parallel(
    parallel: ParallelSet, screening: Screening, reference: str, text_of: Callable[[str], str]
) -> Iterator[Row]:
    if parallel.dropped:
        yield warning(
            "lines dropped",
            f"{parallel.dropped:,} parallel lines were left out of every language, being empty in "
            f"one; {parallel.emptiest} lacks the most",
            texts=[text_of(str(parallel.emptiest))],
        )
    if screening.trimmed:
        yield warning(
            "padded lines",
            f"most lines of {_short_list(screening.trimmed)} start or end in spaces, which were "
            'taken off. To score them as written, set unicode_form = "keep"',
            texts=map(text_of, screening.trimmed),
        )
    lengths = {name: np.log(list(map(len, lines))) for name, lines in parallel.lines.items()}
    signs = misalignments(np.array(list(lengths.values())), lengths[reference])
    misaligned = {name: sign for name, sign in zip(lengths, signs, strict=True) if sign}
    if phrases := [f"{name} ({sign})" for name, sign in misaligned.items()]:
        message = f"parallel text looks misaligned with {reference}: {_short_list(phrases)}"
        yield warning("misaligned", message, texts=map(text_of, misaligned))
