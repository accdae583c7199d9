// Tokens' bytes as characters, and the order in which they are read.

const STRICT = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const UTF8 = new TextEncoder();
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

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

// A token's text for a chip. An escape runs from the left, whatever letters stand beside it.
const chipText = (text) => text.split(/(\\x[0-9a-f]{2}|\\u[0-9a-f]{4}|\\[nrt])/)
  .map((part, at) => (at % 2 ? element("bdi", {}, part) : part || null));

// Numbers run from the left in every script. Spaces and punctuation have no direction.
function directionOf(character) {
  if (/\p{Nd}/u.test(character)) return "ltr";
  if (RIGHT_TO_LEFT.test(character)) return "rtl";
  return /\p{L}/u.test(character) ? "ltr" : null;
}

// The direction of most of a text's letters.
function mainDirection(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  return 2 * letters.filter((one) => RIGHT_TO_LEFT.test(one)).length > letters.length ? "rtl" : "ltr";
}

// A row of chips, one for each token of these bytes. A browser orders boxes by their container
// alone, so each run of tokens that reads the other way gets a container of its own.
function inReadingOrder(chips, bytes, lengths) {
  const parts = decode(bytes);
  const dir = mainDirection(parts.map((part) => (part.stray ? "" : part.text)).join(""));
  const ofBytes = parts.flatMap((part) => part.stray ? [null]
    : [...part.text].flatMap((one) => Array(UTF8.encode(one).length).fill(directionOf(one))));
  let end = 0;
  const own = lengths.map((length) => ofBytes.slice(end, (end += length)).find(Boolean));
  const row = element("span", { class: "chips", dir });
  let [run, undecided] = [null, []];
  chips.forEach((chip, at) => {
    if (run && !own[at]) return undecided.push(chip);
    if (own[at] && own[at] !== dir) run ??= row.appendChild(element("span", { class: "chips", dir: own[at] }));
    else run = null;
    (run ?? row).append(...undecided.splice(0), chip);
  });
  row.append(...undecided);
  return row;
}
