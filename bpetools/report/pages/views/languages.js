// One language across everything, and every language under one tokenizer.

const inflationOf = (tokenizer, code) => rowsFor("inflation", tokenizer).find((row) => row.language === code);
const premiumText = (row) => `${formatted(row.premium, ".2f")} (${span(row.premium_low, row.premium_high, ".2f")})`;

// By code or name; then those that start so; then those that hold it.
function languagesLike(wish) {
  const wanted = folded(wish.trim());
  const closeness = ([code, name]) => {
    const forms = [code, name, languageLabel(code)].map(folded);
    return [(form) => form === wanted, (form) => form.startsWith(wanted), (form) => form.includes(wanted)]
      .findIndex((test) => forms.some(test));
  };
  return [...languages].map((entry) => [closeness(entry), entry[0]]).filter(([place]) => place >= 0)
    .sort(([one], [other]) => one - other).map(([, code]) => code);
}

function chosenLanguage() {
  const wish = field("language").trim();
  const found = wish ? languagesLike(wish) : [(dearestSource ?? dearest[0])?.language ?? data.reference];
  const link = (code) => element("a", { href: `#${new URLSearchParams({ language: code })}` }, languageLabel(code));
  notify("language", !found.length ? `No language matches “${wish}”.`
    : found.length > 1 && ["Also: ", found.slice(1, 7).map((code) => [link(code), " "]), found.length > 7 && "…"]);
  byId("language-found").hidden = !found.length;
  return found[0];
}

// What the sources in a language own of a tokenizer's merged tokens; nothing if there are none.
function ownedBy(tokenizer, code) {
  const sources = new Map(tokenizer.sourceLanguages);
  const rows = rowsFor("ownership", tokenizer).filter((row) => sources.get(row.source) === code);
  if (!rows.length) return {};
  const [owned_tokens, { merged_tokens }] = [sum(rows.map((row) => row.owned_tokens)), rows[0]];
  return { owned_tokens, merged_tokens, owned_share: owned_tokens / (merged_tokens || 1) };
}

// What the study's own figures show can be done for a language.
function cheapestFor(tokenizer, code) {
  const text = data.texts.find((one) => one.language === code).name;
  const keepsInput = (one) => !rowsFor("length", one).find((row) => row.text === text).lossy;
  const tokens = (one) => inflationOf(one, code).tokens;
  const [best] = [...tokenizers.values()].filter(keepsInput).sort((one, other) => tokens(one) - tokens(other));
  if (!best || !keepsInput(tokenizer) || tokenizers.size < 2) return null;
  if (tokens(best) >= tokens(tokenizer)) return "No other tokenizer in this study gives it fewer tokens.";
  return `In this study ${best.name} gives it the fewest tokens: ${whole(tokens(best))} against `
    + `${whole(tokens(tokenizer))}, at a premium of ${formatted(inflationOf(best, code).premium, ".2f")}.`;
}

function languageSentences(tokenizer, code) {
  const [row, owned, name] = [inflationOf(tokenizer, code), ownedBy(tokenizer, code), languages.get(code)];
  const under = `Under ${tokenizerLabel(tokenizer.name)}, ${name}`;
  const interval = `95% interval ${span(row.premium_low, row.premium_high, ".2f")}`;
  const cause = row.cause === "none" ? "" : `The main cause is ${row.cause}. `;
  return [
    code === data.reference ? `${under} takes ${whole(row.tokens)} tokens. It is the reference, so its premium is 1.`
      : `${under} takes ${formatted(row.premium, ".2f")} times the tokens of ${languages.get(data.reference)} `
        + `(${interval}). ${cause}${meaning("cause", row.cause)}`,
    data.suspects.includes(code) && "Its text is suspect, so these are not the language's own figures.",
    cheapestFor(tokenizer, code),
    row.training_share != null
      && (row.training_share ? `It is ${formatted(row.training_share, ".1%")} of the training mix.`
        : "It is not in the training mix."),
    owned.merged_tokens != null
      ? `It owns ${whole(owned.owned_tokens)} of the ${whole(owned.merged_tokens)} merged tokens `
        + `(${formatted(owned.owned_share, ".1%")}).`
      : `Its share of the vocabulary is not known: that needs a source in ${name}, and this tokenizer's counts of it.`,
  ].filter(Boolean).join(" ");
}

if (languages.size) {
  const warnings = Array.from(document.querySelectorAll("#warnings li"), (item) => item.textContent);
  fill(byId("language-names"), [...languages.keys()].map(languageLabel).sort(COLLATOR.compare)
    .map((label) => element("option", { value: label })));
  view("language", () => {
    const [code, tokenizer] = [chosenLanguage(), first()];
    if (!code) return;
    fill(byId("language-name"), languageLabel(code));
    const doubts = warnings.filter((message) => message.split(/[\s,:]+|'s/).includes(code));
    fill(byId("language-warnings"), doubts.map((message) => element("p", { class: "warning" }, message)));
    fill(byId("language-summary"), languageSentences(tokenizer, code));
  });
  view("language", () => {
    const code = chosenLanguage();
    if (!code) return;
    showChart("language", SIZE_AXIS, { title: `Premium (× ${languages.get(data.reference)})`, zero: true },
      runLines((tokenizer) => {
        const row = inflationOf(tokenizer, code);
        return { y: row.premium, low: row.premium_low, high: row.premium_high, text: premiumText(row) };
      }));
  });
  view("language", () => {
    const code = chosenLanguage();
    if (!code) return;
    showTable("language", [
      "tokenizer", "actual_vocab_size", "premium", intervalOf("premium"), "cause", "floor", "training_share",
      "owned_tokens", "owned_share", "tokens",
    ], [...tokenizers.values()].map((one) => ({ ...one, ...inflationOf(one, code), ...ownedBy(one, code) })));
  });
  view("fairness", () => {
    const rows = rowsFor("inflation", first()).toSorted((one, other) => other.premium - one.premium);
    const beside = (row) => bar(row.premium / rows[0].premium, data.colours.causes[row.cause]);
    showTable("inflation", [
      "language", { key: "premium", beside }, intervalOf("premium"), "cause", "floor", "byte_ratio",
      "tokens_per_byte_ratio", "training_share", "tokens",
    ], rows);
  });
}
