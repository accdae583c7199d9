// One language across everything, and every language under one tokenizer.

const MOST_SUGGESTED = 6; // of the other languages that match a search

const premiumInterval = (row) => intervalText(row.premium_low, row.premium_high, ".2f");

// By code or name: exact matches, then those that start with the query, then those that contain it.
function languagesMatching(typed) {
  const query = searchForm(typed);
  const namesOf = (code) => [code, languages.get(code), languageLabel(code)].map(searchForm);
  const matching = (test) => [...languages.keys()].filter((code) => namesOf(code).some(test));
  return [...new Set([
    ...matching((name) => name === query),
    ...matching((name) => name.startsWith(query)),
    ...matching((name) => name.includes(query)),
  ])];
}

function searchNote(typed, [best, ...others]) {
  if (!best) return `No language matches “${typed}”.`;
  if (!others.length) return "";
  const link = (code) => element("a", { href: `#${new URLSearchParams({ language: code })}` }, languageLabel(code));
  const links = others.slice(0, MOST_SUGGESTED).map((code) => [link(code), " "]);
  return ["Also: ", links, others.length > MOST_SUGGESTED ? "…" : ""];
}

function chosenLanguage() {
  const typed = field("language").trim();
  const usual = (mostExpensiveSource ?? mostExpensiveFirst[0])?.language ?? data.reference;
  const matches = typed ? languagesMatching(typed) : [usual];
  notify("language", searchNote(typed, matches));
  byId("language-details").hidden = !matches.length;
  return matches[0];
}

// What the sources in a language own of a tokenizer's merged tokens; nothing if there are none.
function ownedBy(tokenizer, code) {
  const sources = new Map(tokenizer.sourceLanguages);
  const rows = rowsFor("ownership", tokenizer).filter((row) => sources.get(row.source) === code);
  if (!rows.length) return {};
  const owned_tokens = sum(rows.map((row) => row.owned_tokens));
  const { merged_tokens } = rows[0];
  return { owned_tokens, merged_tokens, owned_share: owned_tokens / (merged_tokens || 1) };
}

function premiumSentence(tokenizer, code) {
  const row = inflationOf(tokenizer, code);
  const opening = `Under ${tokenizerLabel(tokenizer.name)}, ${languages.get(code)} takes`;
  if (code === data.reference) {
    return `${opening} ${formatCount(row.tokens)} tokens. It is the reference, so its premium is 1.`;
  }
  const interval = row.premium_low == null ? "" : ` (95% interval ${premiumInterval(row)})`;
  const cause = !row.cause || row.cause === "none" ? "" : `The main cause is ${row.cause}. `;
  return `${opening} ${formatted(row.premium, ".2f")} times the tokens of ${languages.get(data.reference)}${interval}. `
    + `${cause}${meaning("cause", row.cause) ?? ""}`;
}

// The recipe that serves a language best. One seed's own tokenizer is no rival.
function cheapestSentence(tokenizer, code) {
  const text = data.texts.find(({ language }) => language === code).name;
  const keepsInput = (candidate) => !lengthOf(candidate, text).lossy;
  const tokens = (candidate) => inflationOf(candidate, code).tokens;
  const rivals = [...tokenizers.values()].filter((candidate) => candidate.isRecipe && keepsInput(candidate));
  if (!rivals.length || !keepsInput(tokenizer) || tokenizers.size < 2) return null;
  const best = minimumBy(rivals, tokens);
  if (tokens(best) >= tokens(tokenizer)) return "No other tokenizer in this study gives it fewer tokens.";
  return `In this study ${best.name} gives it the fewest tokens: ${formatCount(tokens(best))} against `
    + `${formatCount(tokens(tokenizer))}, at a premium of ${formatted(inflationOf(best, code).premium, ".2f")}.`;
}

function trainingSentence(tokenizer, code) {
  const share = inflationOf(tokenizer, code).training_share;
  if (share == null) return null;
  return share ? `It is ${formatted(share, ".1%")} of the training mix.` : "It is not in the training mix.";
}

function ownershipSentence(tokenizer, code) {
  const { owned_tokens, merged_tokens, owned_share } = ownedBy(tokenizer, code);
  if (merged_tokens == null) {
    return `Its share of the vocabulary is not known: that needs a source in ${languages.get(code)}, `
      + "and this tokenizer's counts of it.";
  }
  return `It owns ${formatCount(owned_tokens)} of the ${formatCount(merged_tokens)} merged tokens `
    + `(${formatted(owned_share, ".1%")}).`;
}

function languageSentences(tokenizer, code) {
  return [
    premiumSentence(tokenizer, code),
    data.suspects.includes(code) ? "Its text is suspect, so these are not the language's own figures." : null,
    cheapestSentence(tokenizer, code),
    trainingSentence(tokenizer, code),
    ownershipSentence(tokenizer, code),
  ].filter(Boolean).join(" ");
}

if (languages.size) {
  const warnings = Array.from(document.querySelectorAll("#warnings li"), (item) => item.textContent);
  fill(byId("language-names"), [...languages.keys()].map(languageLabel).sort(COLLATOR.compare)
    .map((label) => element("option", { value: label })));
  addView("language", () => {
    const code = chosenLanguage();
    const tokenizer = firstTokenizer();
    if (!code) return;
    fill(byId("language-name"), languageLabel(code));
    const relevant = warnings.filter((message) => message.split(/[\s,:]+|'s/).includes(code));
    fill(byId("language-warnings"), relevant.map((message) => element("p", { class: "warning" }, message)));
    fill(byId("language-summary"), languageSentences(tokenizer, code));
  });
  addView("language", () => {
    const code = chosenLanguage();
    if (!code) return;
    showChart("language", SIZE_AXIS, { title: `Premium (× ${languages.get(data.reference)})`, zero: true },
      runLines((tokenizer) => {
        const row = inflationOf(tokenizer, code);
        const text = `${formatted(row.premium, ".2f")} (${premiumInterval(row)})`;
        return { y: row.premium, low: row.premium_low, high: row.premium_high, text };
      }));
  });
  addView("language", () => {
    const code = chosenLanguage();
    if (!code) return;
    showTable("language", [
      "tokenizer", "actual_vocab_size", "premium", intervalColumn("premium"), "cause", "floor", "training_share",
      "owned_tokens", "owned_share", "tokens",
    ], [...tokenizers.values()].map((tokenizer) =>
      ({ ...tokenizer, ...inflationOf(tokenizer, code), ...ownedBy(tokenizer, code) })));
  });
  addView("fairness", () => {
    const rows = rowsFor("inflation", firstTokenizer()).toSorted(descendingBy((row) => row.premium));
    const beside = (row) => bar(row.premium / rows[0].premium, data.colours.causes[row.cause]);
    showTable("inflation", [
      "language", { key: "premium", beside }, intervalColumn("premium"), "cause", "floor", "byte_ratio",
      "tokens_per_byte_ratio", "training_share", "tokens",
    ], rows);
  });
}
