// One sentence in every language.

const SENTENCES = 10; // at first: shaping a hundred scripts takes a browser long
const searchable = remembered((sentence) => folded(sentenceText(sentence)));

if (byId("samples")) {
  view("see", () => {
    const shown = field("both") ? [first(), second()] : [first()];
    const [wanted, apart] = [folded(field("find").trim()), field("apart")];
    const most = Number(chosen("sentences")) || SENTENCES;
    const holds = (text) => shown.some((one) => searchable(sampleOf(one, text)[1]).includes(wanted));
    const found = data.texts.filter((text) => folded(text.label).includes(wanted) || holds(text))
      .sort((one, other) => !one.language - !other.language);
    const rows = found.slice(0, most).map((text) => shown.length === 1 ? sampleRow(shown[0], text, text.label, apart)
      : [element("h4", {}, text.label), shown.map((one) => sampleRow(one, text, tokenizerLabel(one.name), apart))]);
    byId("see-second").hidden = shown.length === 1;
    fill(byId("samples"), rows, !found.length && element("p", { class: "empty" }, "Nothing matches."),
      found.length > most && more("sentences", most + 2 * SENTENCES, found.length - most, "text"));
    notify("see-normalizer", changesTo(...shown));
  });
}
