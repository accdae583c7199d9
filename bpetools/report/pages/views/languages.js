// One language across everything, and every language under one tokenizer.

const MOST_SUGGESTED = 6; // of the other languages that match a search

const premiumInterval = (row) => intervalText(row.premium_low, row.premium_high, ".2f");

function suggestions(opening, codes) {
  const link = (code) => element("a", { href: `#${new URLSearchParams({ language: code })}` }, languageLabel(code));
  const links = codes.slice(0, MOST_SUGGESTED).map((code) => [link(code), " "]);
  return codes.length ? [opening, links, codes.length > MOST_SUGGESTED ? "…" : ""] : [];
}

// A name that means a language which the study lacks finds no other: `es` is not Estonian.
function chosenLanguage() {
  const typed = field("language").trim();
  const usual = (mostExpensiveSource ?? mostExpensiveFirst[0])?.language ?? data.reference;
  const matches = typed ? languagesMatching(typed) : [usual];
  const [name, codes] = languageMeant(typed) ?? [];
  const isOwnCode = searchForm(matches[0] ?? "") === searchForm(typed);
  let [best] = matches;
  if (codes?.length === 0 && !isOwnCode) {
    best = null;
    notify("language", [`This study does not have ${name}. `, suggestions("It has: ", matches)]);
  } else {
    notify("language", best ? suggestions("Also: ", matches.slice(1)) : `No language matches “${typed}”.`);
  }
  byId("language-details").hidden = !best;
  return best;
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
  const text = textOf(code);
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

const textOf = (code) => data.texts.find(({ language }) => language === code).name;

function premiumSeries(tokenizer, code) {
  const [tokens, reference] = [code, data.reference].map((language) => seriesOf(tokenizer).tokens.get(textOf(language)));
  return tokens.map((count, row) => count / Math.max(reference[row], 1));
}

// What size does to the language in this run. It can save tokens and still raise the premium.
function sizeSentence(tokenizer, code) {
  const members = runs.get(tokenizer.run);
  const [smaller, larger] = [tokenizer === members.at(-1) ? members[0] : tokenizer, members.at(-1)];
  if (code === data.reference || smaller.actual_vocab_size === larger.actual_vocab_size) return null;
  const [before, after] = [smaller, larger].map((member) => inflationOf(member, code));
  const [from, to] = [before, after].map((row) => formatted(row.premium, ".2f"));
  const saved = 1 - after.tokens / before.tokens;
  const growth = `Growing the vocabulary from ${formatCount(smaller.actual_vocab_size)} to `
    + `${formatCount(larger.actual_vocab_size)} entries `
    + (saved < 0 ? `adds ${formatted(-saved, ".1%")} to its tokens` : `saves ${formatted(saved, ".1%")} of its tokens`);
  if (from === to) return `${growth}, and leaves its premium at ${to}.`;
  if (compareSeries(premiumSeries(smaller, code), premiumSeries(larger, code)).lower === "tied") {
    return `${growth}. Its premium goes from ${from} to ${to}, which is not a statistically significant change.`;
  }
  if (after.premium < before.premium) return `${growth}, and lowers its premium from ${from} to ${to}.`;
  return `${growth}, but raises its premium from ${from} to ${to}, because ${languages.get(data.reference)} gains more.`;
}

// The premium under the most of this language that the study has tried, at the same size and settings.
function shareSentence(tokenizer, code) {
  const shareUnder = (candidate) => inflationOf(candidate, code).training_share;
  const settings = ["vocab_size", "base", ...Object.keys(USUAL_SETTINGS)];
  if (code === data.reference || shareUnder(tokenizer) == null) return null;
  const richer = [...tokenizers.values()].filter((candidate) => candidate.isRecipe
    && shareUnder(candidate) > shareUnder(tokenizer) && candidate.mix !== tokenizer.mix
    && settings.every((key) => candidate[key] === tokenizer[key]));
  if (!richer.length) return null;
  const richest = minimumBy(richer, (candidate) => -shareUnder(candidate));
  return `At ${formatted(shareUnder(richest), ".1%")}, under ${richest.name}, its premium is `
    + `${formatted(inflationOf(richest, code).premium, ".2f")}.`;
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
    sizeSentence(tokenizer, code),
    trainingSentence(tokenizer, code),
    shareSentence(tokenizer, code),
    cheapestSentence(tokenizer, code),
    ownershipSentence(tokenizer, code),
  ].filter(Boolean).join(" ");
}

if (languages.size) {
  const warnings = [...document.querySelectorAll("#warnings li")];
  fill(byId("language-names"), [...languages.keys()].map(languageLabel).sort(COLLATOR.compare)
    .map((label) => element("option", { value: label })));
  addView("language", () => {
    const code = chosenLanguage();
    const tokenizer = firstTokenizer();
    if (!code) return;
    fill(byId("language-name"), languageLabel(code));
    const relevant = warnings.filter((_, index) => data.warningLanguages[index].includes(code));
    fill(byId("language-warnings"), relevant.map((item) => element("p", { class: "warning" }, item.textContent)));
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
      }), { title: `The premium of ${languageLabel(code)}`, note: "Bars are 95% intervals." });
  });
  addView("language", () => {
    const code = chosenLanguage();
    if (!code) return;
    showTable("language", [
      "tokenizer", "actual_vocab_size", "premium", intervalColumn("premium"), "cause", "floor", "training_share",
      "owned_tokens", "owned_share", "tokens",
    ], [...tokenizers.values()].map((tokenizer) =>
      ({ ...tokenizer, ...inflationOf(tokenizer, code), ...ownedBy(tokenizer, code) })), { language: code });
  });
  addView("fairness", () => {
    const tokenizer = firstTokenizer();
    const rows = rowsFor("inflation", tokenizer).toSorted(descendingBy((row) => row.premium));
    const beside = (row) => bar(row.premium / rows[0].premium, data.colours.causes[row.cause]);
    showTable("inflation", [
      "language", { key: "premium", beside }, intervalColumn("premium"), "cause", "floor", "byte_ratio",
      "tokens_per_byte_ratio", "training_share", "tokens",
    ], rows, { tokenizer: tokenizer.name });
  });
}
