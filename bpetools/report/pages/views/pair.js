// Two tokenizers, side by side.

const lossyTexts = (tokenizer) => rowsFor("length", tokenizer).filter((row) => row.lossy).map((row) => row.text);

const pairSubject = (first, second) => ({ first_tokenizer: first.name, second_tokenizer: second.name });
const sideColumn = (key, tokenizer) =>
  ({ ...term(key), key, heading: `${term(key).heading}: ${tokenizerLabel(tokenizer.name)}` });

// Each text's tokens under both. Neither is called lower on a text that one of them loses.
function compareTexts(first, second) {
  const lossy = [first, second].flatMap(lossyTexts);
  const rows = [];
  for (const [text, firstSeries] of seriesOf(first).tokens) {
    if (!isSameText(text, first, second)) continue;
    const row = { text, ...compareSeries(firstSeries, seriesOf(second).tokens.get(text)) };
    if (lossy.includes(text)) row.lower = "lossy";
    rows.push(row);
  }
  return rows;
}

// The same for each measure over a set of languages.
function compareMeasures(first, second) {
  const lossy = [first, second].flatMap(lossyTexts).map((text) => texts.get(text).language);
  return [...seriesOf(first).measures].map(([name, firstSeries]) => {
    const secondSeries = seriesOf(second).measures.get(name);
    const row = { name, measure: name, ...compareSeries(firstSeries, secondSeries) };
    const scope = data.scopes.find(({ gini, tokens }) => [gini, tokens].includes(name)) ?? data.scopes.at(-1);
    if (scope.languages.some((language) => lossy.includes(language))) row.lower = "lossy";
    return row;
  });
}

// A change and its interval on a line through 0, on a log scale, so that halving mirrors doubling.
function changeBar(row, logLimit) {
  const percent = (change) => 50 + (48 * Math.log1p(Math.max(change ?? row.change, -0.999))) / logLimit;
  const stretch = (start, end) => `left:${Math.min(start, end)}%;width:${Math.abs(end - start)}%`;
  return element("span", { class: `change ${["first", "second"].includes(row.lower) ? row.lower : "tied"}` },
    element("i", { style: stretch(50, percent(row.change)) }),
    element("b", { style: stretch(percent(row.change_low), percent(row.change_high)) }));
}

function pairSummary(first, second, rows) {
  if (first === second) return "Choose two different tokenizers to compare them.";
  if (!rows.length) return "They were measured on no text in common.";
  const count = (lower) => rows.filter((row) => row.lower === lower).length;
  let summary = `Of ${plural(rows.length, "text")}, ${tokenizerLabel(first.name)} is shorter on ${count("first")} and `
    + `${tokenizerLabel(second.name)} on ${count("second")}; ${count("tied")} tied`;
  if (count("lossy")) summary += `, ${count("lossy")} not compared because input is lost`;
  if (count(null)) summary += `, and ${count(null)} with no interval`;
  return `${summary}.`;
}

addView("pair", () => {
  const [first, second] = chosenPair();
  const rows = compareTexts(first, second).map((row) => {
    const premium = (tokenizer) => inflationOf(tokenizer, texts.get(row.text).language)?.premium;
    return { ...row, first_premium: premium(first), second_premium: premium(second) };
  }).sort(ascendingBy((row) => row.change));
  const ends = rows.flatMap((row) => [row.change, row.change_low, row.change_high]).filter((end) => end > -1);
  const logLimit = Math.max(0.01, ...ends.map((end) => Math.abs(Math.log1p(end))));
  showTable("changes", [
    "text", { key: "change", beside: (row) => changeBar(row, logLimit) }, intervalColumn("change", "+.2%", "paired"),
    "lower", sideColumn("first", first), sideColumn("second", second), "first_premium", "second_premium",
  ], rows, pairSubject(first, second));
  byId("table-changes").hidden = !rows.length;
  fill(byId("pair-summary"), pairSummary(first, second, rows));
});

if (data.scopes.length) {
  addView("pair", () => {
    const figureOf = (row) => rankedFigures.get(row.name);
    const [first, second] = chosenPair();
    const value = (key, tokenizer) =>
      ({ ...sideColumn(key, tokenizer), text: (row) => formatted(row[key], figureOf(row).format) });
    const difference = (row) => formatted(row.difference, figureOf(row).differenceFormat);
    const interval = (row) => intervalText(row.difference_low, row.difference_high, figureOf(row).differenceFormat);
    showTable("pair", [
      { key: "measure", text: (row) => term(row.name).heading, tip: (row) => term(row.name).about },
      value("first", first), value("second", second), { key: "difference", text: difference },
      { ...intervalColumn("difference", "", "paired"), text: interval }, "lower",
    ], compareMeasures(first, second), pairSubject(first, second));
  });
}

addView("pair", () => {
  const [first, second] = chosenPair();
  const context = chosenContext();
  const rows = [];
  for (let length = 1; length <= data.probe.longest; length++) {
    const mean = (tokenizer) =>
      rowsFor("digits", tokenizer).find((row) => row.context === context && row.length === length).tokens_per_number;
    const example = (tokenizer) => splitOf(tokenizer, examplesOf(length)[0], context)?.parts.join("|");
    rows.push({
      length, first: mean(first), second: mean(second), first_example: example(first), second_example: example(second),
    });
  }
  const sides = ["first", "second"];
  const column = (key, name, side) => ({ ...term(name), key, heading: `${term(name).heading}, ${side}` });
  showTable("pair-digits", [
    "length", ...sides.map((side) => column(side, "tokens_per_number", side)),
    ...sides.map((side) => column(`${side}_example`, "example", side)),
  ], rows, { ...pairSubject(first, second), context });
});

addView("pair", () => fill(byId("pair-number"), chosenPair().map((tokenizer) => {
  const [split, about] = typedNumber(tokenizer);
  return element("div", { class: "sample" }, element("bdi", {}, tokenizerLabel(tokenizer.name)),
    element("div", {}, element("output", {}, split), element("span", { class: "quiet" }, about)));
})));

if (byId("pair-sentence")) {
  addView("pair", () => {
    const pair = chosenPair();
    const text = texts.get(menu("sentence", textOptions, (mostExpensiveSource ?? data.texts[0]).name));
    fill(byId("pair-sentence"), labelledSamples(pair, text, field("apart")));
    notify("pair-normalizer", normalizerNotes(pair));
  });
}
