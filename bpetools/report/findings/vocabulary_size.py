"""What a larger vocabulary saves, and what it costs."""

from collections.abc import Iterator

from bpetools.report.findings.finding import Finding, FindingTable, Prominence, TableCell, number
from bpetools.report.findings.token_gaps import CountedText, counted_texts
from bpetools.report.view import MODEL, View


def vocabulary_size(view: View) -> Iterator[Finding]:
    """Of the run with the fewest tokens, among those with several sizes."""
    for text in counted_texts(view)[:1]:
        for name in view.rankings.rankable(text.figure, view.finalists):
            run = view.tokenizers[name]["run"]
            if len(view.runs[run]) > 1:
                yield _growth(view, run, text)
                return


def _growth(view: View, run: str, text: CountedText) -> Finding:
    tokens = {
        row["actual_vocab_size"]: view.rankings.value(row["tokenizer"], text.figure)
        for row in view.runs[run]
    }
    rows = []
    previous: float | None = None
    for size, count in tokens.items():
        change = None if previous is None else count / previous - 1
        millions = MODEL.embedding_parameters(size) / 1e6
        cells = [number(size, ","), number(count, ",.0f"), number(change, "+.1%")]
        rows.append([*cells, TableCell(f"{millions:,.1f}M", millions * 1e6)])
        previous = count
    headings = ["Size", "Tokens", "Change", "Embedding parameters"]
    table = FindingTable(f"{run} on {text.label}", headings, rows)
    notes = [f"Embedding parameters are those of a model of width {MODEL.width:,}."]
    sentence = _sentence(run, text, tokens)
    return Finding("Vocabulary size", Prominence.REPORT, sentence, table, notes)


def _sentence(run: str, text: CountedText, tokens: dict[int, float]) -> str:
    sizes = list(tokens)
    if len(sizes) == 1:
        return f"Training of {run} could go no further than {sizes[0]:,} entries."

    def change(before: int, after: int) -> str:
        saved = 1 - tokens[after] / tokens[before]
        return f"{'saves' if saved >= 0 else 'adds'} {abs(saved):.1%}"

    before, last = sizes[-2:]
    sentence = f"Growing {run} from {sizes[0]:,} to {last:,} entries "
    sentence += f"{change(sizes[0], last)} of the tokens of {text.label}"
    if len(sizes) > 2:
        sentence += f"; the last step, from {before:,}, {change(before, last)}"
    return f"{sentence}."
