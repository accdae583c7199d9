// A sentence cut into coloured tokens.

const GRAPHEMES = new Intl.Segmenter();

const tokenColour = (token) => `var(--token${token % 5})`;
const sentenceBytes = remembered((sentence) => fromBase64(data.sentences[sentence]));
const sentenceText = remembered((sentence) => decode(sentenceBytes(sentence)).map((part) => part.text).join(""));
const sampleOf = (tokenizer, text) => tokenizer.samples.find(([place]) => data.texts[place] === text);

function tokensOf(tokenizer, bytes, lengths, ids) {
  let end = 0;
  return lengths.map((length, at) => {
    const parts = decode(bytes.subarray(end, (end += length)));
    const text = printable(parts.map((part) => part.text).join("")).replaceAll(" ", "␣");
    const marked = tokenizer.model?.word_ends.includes(ids[at]) ?? !text;
    const marker = (marked && tokenizer.end_of_word) || "";
    return { id: ids[at], text: text + marker || "∅", partial: parts.some((part) => part.stray) };
  });
}

// Spans end only between graphemes, so the browser shapes the sentence as if it were uncut.
function joined(bytes, lengths, tokens) {
  const owners = lengths.flatMap((length, token) => Array(length).fill(token));
  const graphemes = decode(bytes).flatMap((part) => part.stray ? [part]
    : Array.from(GRAPHEMES.segment(part.text),
      ({ segment }) => ({ text: segment, size: UTF8.encode(segment).length })));
  const spans = [];
  let end = 0;
  for (const { text, size } of graphemes) {
    const own = [...new Set(owners.slice(end, (end += size)))];
    if (String(spans.at(-1)?.own) === String(own)) spans.at(-1).text += text;
    else spans.push({ own, text });
  }
  const dir = mainDirection(spans.map((one) => one.text).join(""));
  const reversed = dir === "rtl";
  const nodes = spans.map(({ own, text }) => {
    const stripes = own.map((token, at) =>
      `${tokenColour(token)} ${(100 * at) / own.length}% ${(100 * (at + 1)) / own.length}%`);
    const shown = text.split("\n").map(printable).join("\\n\n");
    return element("span", {
      ...(reversed && shown !== text ? { dir: "ltr" } : {}), // or an escape loses its backslash
      class: own.length > 1 ? "shared" : "",
      style: `background:linear-gradient(to ${reversed ? "left" : "right"},${stripes})`,
      "data-tip": own.map((token) => `${tokens[token].text} (ID ${tokens[token].id})`).join("\n"),
    }, new Text(shown));
  });
  return element("div", { class: "sentence", dir }, nodes);
}

// One tokenizer's cut of one text's sample, under a title.
function sampleRow(tokenizer, text, title, apart) {
  const [, sentence, lengths, ids] = sampleOf(tokenizer, text);
  const bytes = sentenceBytes(sentence);
  const tokens = tokensOf(tokenizer, bytes, lengths, ids);
  const chip = (token, at) => element("span",
    { class: token.partial ? "chip partial" : "chip", dir: "auto", style: `background:${tokenColour(at)}` },
    chipText(token.text), element("small", {}, token.id));
  const partial = tokens.filter((token) => token.partial).length;
  const counts = plural(tokens.length, "token") + (partial ? `, ${partial} partial` : "");
  const cut = apart ? inReadingOrder(tokens.map(chip), bytes, lengths) : joined(bytes, lengths, tokens);
  cut.lang = text.language?.replaceAll("_", "-") ?? "";
  return element("div", { class: "sample" },
    element("div", {}, element("bdi", {}, title), element("small", {}, counts)), cut);
}

// Why a sample may not read as it was written.
function changesTo(...shown) {
  const named = new Set(shown.map((one) => one.normalizer).filter((name) => name && name !== "none"));
  return [...named].map((name) => `Normalizer ${name}. ${meaning("normalizer", name) ?? ""} `);
}
