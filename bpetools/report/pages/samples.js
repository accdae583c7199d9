// A sentence cut into coloured tokens.

const STRICT = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const INVISIBLE = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/gu;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const GRAPHEMES = new Intl.Segmenter();
const UTF8 = new TextEncoder();

const tokenColour = (token) => `var(--token${token % 5})`;
const hex = (code, digits) => code.toString(16).padStart(digits, "0");
const printable = (text) =>
  text.replace(INVISIBLE, (one) => ESCAPES[one] ?? `\\u${hex(one.codePointAt(0), 4)}`);

// Bytes as stretches of {text, size, stray}: a stray byte is no whole character, and reads \xe0.
function decode(bytes) {
  const found = [];
  for (let at = 0; at < bytes.length; ) {
    const size = 1 + (bytes[at] >= 0xc0) + (bytes[at] >= 0xe0) + (bytes[at] >= 0xf0);
    try {
      const text = STRICT.decode(bytes.subarray(at, at + size));
      if (found.at(-1)?.stray !== false) found.push({ text: "", size: 0, stray: false });
      found.at(-1).text += text;
      found.at(-1).size += size;
      at += size;
    } catch {
      found.push({ text: `\\x${hex(bytes[at++], 2)}`, size: 1, stray: true });
    }
  }
  return found;
}

function tokensOf(bytes, lengths, ids, marker) {
  let end = 0;
  return lengths.map((length, at) => {
    const parts = decode(bytes.subarray(end, (end += length)));
    const text = printable(parts.map((part) => part.text).join("")).replaceAll(" ", "␣");
    return { id: ids[at], text: text || marker || "∅", partial: parts.some((part) => part.stray) };
  });
}

// Spans end only between graphemes, so the browser shapes the sentence as if it were uncut.
function joined(bytes, lengths, tokens) {
  const owners = lengths.flatMap((length, token) => Array(length).fill(token));
  const graphemes = decode(bytes).flatMap((part) => part.stray ? [part]
    : Array.from(GRAPHEMES.segment(part.text), ({ segment }) => ({ text: segment, size: UTF8.encode(segment).length })));
  const spans = [];
  let end = 0;
  for (const { text, size } of graphemes) {
    const own = [...new Set(owners.slice(end, (end += size)))];
    if (String(spans.at(-1)?.own) === String(own)) spans.at(-1).text += text;
    else spans.push({ own, text });
  }
  const plain = spans.map((span) => span.text).join("");
  const reversed = 2 * (plain.match(RIGHT_TO_LEFT) ?? []).length > (plain.match(/\p{L}/gu) ?? []).length;
  const nodes = spans.map(({ own, text }) => {
    const stripes = own.map((token, at) =>
      `${tokenColour(token)} ${(100 * at) / own.length}% ${(100 * (at + 1)) / own.length}%`);
    const shown = text.split("\n").map(printable).join("\\n\n");
    return element("span", {
      ...(reversed && shown !== text ? { dir: "ltr" } : {}), // or an escape loses its backslash
      class: own.length > 1 ? "shared" : "",
      style: `background:linear-gradient(to ${reversed ? "left" : "right"},${stripes})`,
      title: own.map((token) => `${tokens[token].text} (ID ${tokens[token].id})`).join("\n"),
    }, shown);
  });
  return { nodes, dir: reversed ? "rtl" : "ltr" };
}

function sampleRow(tokenizer, [place, sentence, lengths, ids], apart) {
  const [text, bytes] = [data.texts[place], fromBase64(data.sentences[sentence])];
  const tokens = tokensOf(bytes, lengths, ids, tokenizer.marker);
  const { nodes, dir } = joined(bytes, lengths, tokens);
  const chip = (token, at) => element("span",
    { class: token.partial ? "chip partial" : "chip", style: `background:${tokenColour(at)}` },
    token.text, element("small", {}, token.id));
  const partial = tokens.filter((token) => token.partial).length;
  const counts = plural(tokens.length, "token") + (partial ? `, ${partial} partial` : "");
  const lang = text.language?.replaceAll("_", "-") ?? "";
  return element("div", { class: "sample" },
    element("div", {}, element("bdi", {}, text.label), element("small", {}, counts)),
    element("div", { class: apart ? "chips" : "sentence", dir, lang }, apart ? tokens.map(chip) : nodes));
}
