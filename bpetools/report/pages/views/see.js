// One sentence in every language.

const FIRST_SENTENCES = 10; // a browser takes long to shape a hundred scripts
const searchableSentence = memoized((sentence) => searchForm(sentenceText(sentence)));

if (byId("samples")) {
  addView("see", () => {
    const shown = field("both") ? chosenPair() : [firstTokenizer()];
    const query = searchForm(field("find").trim());
    const separate = field("apart");
    const limit = Number(chosen("sentences")) || FIRST_SENTENCES;
    const hasQuery = (text) => searchForm(text.label).includes(query)
      || shown.some((tokenizer) => searchableSentence(sampleOf(tokenizer, text).sentence).includes(query));
    const meant = codesMeant(query).map((code) => data.texts.find((text) => text.language === code));
    const found = data.texts.filter(hasQuery).sort(ascendingBy((text) => (text.language ? 0 : 1)));
    const matches = [...new Set([...meant, ...found])];
    const rows = matches.slice(0, limit).map((text) => {
      if (shown.length === 1) return sampleRow(shown[0], text, text.label, separate);
      return [element("h4", {}, text.label), labelledSamples(shown, text, separate)];
    });
    if (!matches.length) rows.push(nothingMatches());
    if (matches.length > limit) {
      rows.push(moreButton("sentences", limit + 2 * FIRST_SENTENCES, matches.length - limit, "text"));
    }
    byId("see-second").hidden = shown.length === 1;
    fill(byId("samples"), rows);
    notify("see-normalizer", normalizerNotes(shown));
  });
}
