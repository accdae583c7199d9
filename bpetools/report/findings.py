"""The study's findings in plain sentences. No tokenizer is ranked on text that it loses."""

from collections import Counter
from collections.abc import Collection, Iterator

from bpetools.errors import first_few
from bpetools.metrics.core.columns import Row
from bpetools.metrics.core.estimates import Figure
from bpetools.metrics.core.ranking import Scope
from bpetools.metrics.core.texts import LOSSY
from bpetools.metrics.inflation import NO_CAUSE, NOTABLE
from bpetools.report.bounds import shared_bounds
from bpetools.report.leads import contenders, lead_sentences
from bpetools.report.other_sets import holding_paragraphs
from bpetools.report.stress_findings import number_sentences, robustness_paragraphs, span_of
from bpetools.report.view import MODEL, View

_MOST_BOUNDS = 8


def findings(view: View) -> list[tuple[str, list[str]]]:
    """Each finding's topic and paragraphs, with the most useful first."""
    notes = dict.fromkeys(note for study in view.contents.studies for note in study.notes)
    topics = [
        ("Studies", view.contents.notes),
        ("Fairest", [_fairest(view, scope) for scope in view.rankings.scopes]),
        ("Fewest tokens", list(_fewest_tokens(view))),
        ("Other parallel text", list(holding_paragraphs(view))),
        *_plugin_leads(view),
        ("Premiums", [" ".join(_premiums(view))]),
        ("Robustness", list(robustness_paragraphs(view))),
        ("Vocabulary size", [" ".join(_vocabulary_size(view))]),
        ("Lower bound", list(_gaps(view))),
        ("Ownership", [_ownership(view)]),
        ("Digits", [" ".join([*_digits(view), *number_sentences(view)])]),
        ("The text", [" ".join(notes)]),
        ("Lossy", [_lossy(view)]),
    ]
    return [(topic, list(filter(None, texts))) for topic, texts in topics if any(texts)]


def _lossy(view: View) -> str:
    lossy = [
        f"{name} (lossy on {', '.join(first_few(view.lossy_texts(name), 3))})"
        for name in view.tokenizers
        if view.lossy_texts(name)
    ]
    if not lossy:
        return ""
    return (
        f"A tokenizer that drops or replaces over {LOSSY:.1%} of a text's bytes looks cheap, "
        f"so these are not ranked on such text: {', '.join(first_few(lossy))}."
    )


def _lead_paragraph(view: View, figure: Figure, opening: str, value_phrase: str) -> str:
    """Empty if no tokenizer can be ranked."""
    sentences = " ".join(lead_sentences(view, figure, value_phrase))
    return f"{opening}, {sentences}" if sentences else ""


def _plugin_leads(view: View) -> Iterator[tuple[str, list[str]]]:
    for table in view.contents.declared.values():
        if table.from_plugin:
            figure = Figure(table.measures[0])
            if figure in view.ranked_figures:
                opening = f"Over all the texts together ({figure.measure.better} is better)"
                yield table.title, [_lead_paragraph(view, figure, opening, "{}")]


def _fairest(view: View, scope: Scope) -> str:
    trained, baselines = contenders(view, scope.evenness)
    names = [*trained, *baselines]
    if not names:
        return ""
    ginis = {name: view.rankings.value(name, scope.evenness) for name in names}
    tokens = {name: view.rankings.value(name, scope.cost) for name in names}
    if not scope.has_winner:
        return _without_winner(view, scope, ginis.values())
    sentences = list(lead_sentences(view, scope.evenness, "a Gini of {}"))
    rivals = view.rankings.ruled_out(scope.evenness, names)
    eligible = [name for name in names if name not in rivals]
    best = min(eligible, key=lambda name: (name in baselines, ginis[name]))
    shortest = min(names, key=tokens.__getitem__)
    extra_share = tokens[best] / max(tokens[shortest], 1) - 1
    if extra_share >= 0.01:
        sentences.append(
            f"{best} needs {extra_share:.0%} more tokens than {shortest}, "
            f"whose Gini is {ginis[shortest]:.3f}."
        )
    if more_even := [name for name in rivals if ginis[name] < ginis[best]]:
        name = min(more_even, key=ginis.__getitem__)
        saved_share = 1 - tokens[rivals[name]] / tokens[name]
        sentences.append(
            f"{name} has a lower Gini, {ginis[name]:.3f}, but is not called fairest, "
            f"because {rivals[name]} needs {saved_share:.0%} fewer tokens."
        )
    return f"Over {scope.label}, {' '.join(sentences)}"


def _without_winner(view: View, scope: Scope, ginis: Collection[float]) -> str:
    untrained = len(set(scope.languages) - set(view.sources))
    span = " to ".join(dict.fromkeys(f"{end:.3f}" for end in (min(ginis), max(ginis))))
    return (
        f"Over {scope.label}, the Gini is {span}. No tokenizer is called fairest there, because "
        f"the study has no training text for {untrained} of them, and a tokenizer that serves "
        "every language badly looks even."
    )


def _fewest_tokens(view: View) -> Iterator[str]:
    text = view.text_sets.first_text
    openings = {scope.cost: f"Over {scope.label}" for scope in view.rankings.scopes[:1]}
    openings[view.rankings.figure_named("tokens", text)] = f"On {view.text_label(text)}"
    for figure, opening in openings.items():
        if figure in view.ranked_figures:
            yield _lead_paragraph(view, figure, opening, "{} tokens")


def _vocabulary_size(view: View) -> Iterator[str]:
    text = view.texts[0]
    rows = [
        row
        for name in view.finalists
        for row in view.rows_of("length", name, text=text, lossy=False)
    ]
    with_several_sizes = [row for row in rows if row["tokens"] and len(view.runs[row["run"]]) > 1]
    if with_several_sizes:
        best = max(with_several_sizes, key=lambda row: row["bytes_per_token"])
        yield from _growth(view, best["run"], text)


def _growth(view: View, run: str, text: str) -> Iterator[str]:
    tokens_by_size = {
        row["actual_vocab_size"]: view.rows_of("length", row["tokenizer"], text=text)[0]["tokens"]
        for row in view.runs[run]
    }
    if len(tokens_by_size) == 1:
        yield f"Training of {run} could go no further than {min(tokens_by_size):,} entries."
        return

    def change(before: int, after: int) -> str:
        saved = 1 - tokens_by_size[after] / tokens_by_size[before]
        return f"{'saves' if saved >= 0 else 'adds'} {abs(saved):.1%}"

    sizes = list(tokens_by_size)
    before, last = sizes[-2:]
    sentence = f"Growing {run} from {sizes[0]:,} to {last:,} entries "
    sentence += f"{change(sizes[0], last)} of the tokens of {view.text_label(text)}"
    if len(sizes) > 2:
        sentence += f"; the last step, from {before:,}, {change(before, last)}"
    added = f"{MODEL.embedding_parameters(last - before) / 1e6:,.1f} million"
    yield f"{sentence} and takes {added} more embedding parameters at width {MODEL.width:,}."


def _gaps(view: View) -> Iterator[str]:
    """A sentence for each training text and size, from the largest size down."""
    groups = shared_bounds(view)
    cases = [(size, group) for group in groups for size in group.bounds]
    cases.sort(key=lambda case: -case[0])
    for size, group in cases[:_MOST_BOUNDS]:
        rows = [row for rows in group.runs.values() for row in rows if row["vocab_size"] == size]
        best, *others = sorted(rows, key=lambda row: row["gap"])
        gaps = [f"{best['tokenizer']} needs {best['gap']:.2%} more"]
        gaps += [f"{row['tokenizer']} {row['gap']:.2%}" for row in others]
        yield (
            f"No vocabulary of {size:,} entries encodes the training text of {group.label} in "
            f"fewer than {group.bounds[size]:,.0f} tokens: {', '.join(gaps)}."
        )
    if len(cases) > _MOST_BOUNDS:
        yield f"The table “Lower bound” has {len(cases) - _MOST_BOUNDS} more such bounds."
    if cases and view.has_seeds:
        yield "Each seed has its own sample and bound, and these are their means."
    if cases:
        yield "A bound is for this text and this pre-tokenizer. Fewer tokens is not a better model."


def _ownership(view: View) -> str:
    rows = sorted(view.rows_of("ownership", view.focus), key=lambda row: row["owned_tokens"])
    if len(rows) < 2 or not rows[0]["merged_tokens"]:
        return ""
    fewest, most = rows[0], rows[-1]
    return (
        f"Of the {most['merged_tokens']:,} merged tokens of {view.focus}, "
        f"{view.language_label(most['source'])} owns the most, {most['owned_tokens']:,}, and "
        f"{view.language_label(fewest['source'])} owns the fewest, {fewest['owned_tokens']:,}, "
        f"with {most['shared_tokens']:,} shared and {most['unused_tokens']:,} unused."
    )


def _premiums(view: View) -> Iterator[str]:
    scopes = view.rankings.scopes
    if not scopes or view.estimator.is_lossy(view.focus, scopes[0].cost):
        return
    reference = view.languages.get(view.reference, view.reference)
    languages = scopes[0].languages

    def most_expensive(name: str, among: Collection[str]) -> Row:
        rows = (row for row in view.rows_of("inflation", name) if row["language"] in among)
        return max(rows, key=lambda row: row["premium"])

    def premium_phrase(row: Row) -> str:
        details = []
        if row["premium_low"] is not None:
            details.append(f"95% interval {row['premium_low']:.2f} to {row['premium_high']:.2f}")
        if row["training_share"] == 0:
            details.append("not in its training mix")
        text = f"{row['language_name']}, at {row['premium']:.2f} times the tokens of {reference}"
        return f"{text} ({'; '.join(details)})" if details else text

    ranked = [name for name in view.finalists if not view.estimator.is_lossy(name, scopes[0].cost)]
    most_uneven = max(
        ranked or [view.focus], key=lambda name: most_expensive(name, languages)["premium"]
    )
    noun = "source" if len(scopes) > 1 else "language"
    for name in dict.fromkeys([most_uneven, view.focus]):
        worst = most_expensive(name, languages)
        if worst["language"] == view.reference:
            yield f"Under {name}, no {noun} needs more tokens than {reference}."
        else:
            yield f"Under {name}, the most expensive {noun} is {premium_phrase(worst)}."
    worst_of_all = most_expensive(view.focus, view.counted_languages)
    if worst_of_all["premium"] > max(worst["premium"], 1):
        yield f"Its most expensive language of all is {premium_phrase(worst_of_all)}."
    causes = Counter(
        row["cause"]
        for row in view.rows_of("inflation", view.focus)
        if row["language"] in view.counted_languages
    )
    del causes[NO_CAUSE]
    if causes:
        listed = ", ".join(f"{cause} for {count}" for cause, count in causes.most_common())
        yield (
            f"It gives {causes.total()} of the {len(view.counted_languages)} languages a premium "
            f"of {NOTABLE} or more; the main cause is {listed}."
        )


def _digits(view: View) -> Iterator[str]:
    measures = (
        (3, "single_token_share", ".0%", "The share of three-digit numbers that are one token"),
        (6, "tokens_per_number", ".2f", "The mean number of tokens in a sampled six-digit number"),
    )
    for length, column, number_format, subject in measures:
        values = {
            name: row[column]
            for name in view.finalists
            if not view.is_lossy(name)
            for row in view.rows_of("digits", name, context="bare", length=length)
        }
        if values:
            yield f"{subject} {span_of(values, number_format)}."
