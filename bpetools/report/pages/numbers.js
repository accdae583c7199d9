// How a tokenizer cuts a number. A cut is {parts, uncounted}: its tokens' digits, and any other tokens.

const ranksOf = remembered((rules) =>
  new Map(rules.merges.map(([left, right, id], rank) => [`${left} ${right}`, { rank, id }])));

// BPE on one piece, by the merges that hold only digits and spaces.
function merged(piece, rules, marker) {
  if (rules.whole.includes(piece)) return [piece];
  const tokens = [...piece].map((text) => ({ text, id: rules.symbols[text] }));
  if (rules.marker !== null && !piece.endsWith(" ")) tokens.push({ text: marker, id: rules.marker });
  for (;;) {
    const merges = tokens.slice(1).map((right, at) => ({ at, ...ranksOf(rules).get(`${tokens[at].id} ${right.id}`) }));
    const [best] = merges.filter((one) => "rank" in one).sort((one, other) => one.rank - other.rank);
    if (!best) return tokens.map((token) => token.text);
    tokens.splice(best.at, 2, { text: tokens[best.at].text + tokens[best.at + 1].text, id: best.id });
  }
}

function byMerges(tokenizer, digits, context) {
  const { numerals } = tokenizer.model;
  let at = 0;
  const pieces = numerals.pieces[context][digits.length - 1].map((piece) => piece.replace(/1/g, () => digits[at++]));
  const tokens = pieces.flatMap((piece) => merged(piece, numerals, "$"));
  return {
    parts: tokens.map((token) => token.replace(/\D/g, "")).filter(Boolean),
    uncounted: tokens.filter((token) => !/\d/.test(token))
      .map((token) => token.replace(" ", "␣").replace("$", () => tokenizer.end_of_word ?? "its marker")),
  };
}

// Bit d - 1 of `cuts` is set if a token ends d digits before the number's end.
function byBits(digits, cuts) {
  const marked = [...digits].map((digit, at) => (at && (cuts >> (digits.length - at - 1)) & 1 ? "|" : "") + digit);
  return { parts: marked.join("").split("|"), uncounted: [] };
}

// Null where the page cannot know: it then has only 0 to 9,999, and the study's examples.
function cutOf(tokenizer, digits, context) {
  if (tokenizer.model?.numerals) return byMerges(tokenizer, digits, context);
  if (String(Number(digits)) !== digits) return null;
  const example = rowsFor("digit_examples", tokenizer)
    .find((row) => row.context === context && row.number === Number(digits));
  const cuts = tokenizer.maps[context][digits] ?? example?.cuts;
  return cuts == null ? null : byBits(digits, Number(cuts));
}

// Numbers of a length that the study has put through its tokenizers.
function examplesOf(length) {
  const own = table("digit_examples").filter((row) => row.length === length).map((row) => String(row.number));
  return own.length ? [...new Set(own)] : ["123456789012".slice(0, length)];
}

const chosenNumber = () => field("number", "2024");
const chosenContext = () => menu("context", [["bare", "Bare"], ["space", "After a space"]]);

// The cut of the number that the reader has typed, and a sentence about it.
function typedNumber(tokenizer) {
  const [digits, context] = [chosenNumber().trim(), chosenContext()];
  if (!/^\d+$/.test(digits) || digits.length > data.probe.longest) {
    return ["", `Type 1 to ${data.probe.longest} digits, with no separators.`];
  }
  const cut = cutOf(tokenizer, digits, context);
  if (!cut) return ["", "The page cannot run this tokenizer. It has only 0 to 9,999, and the table's examples."];
  const others = cut.uncounted.length ? `; encoding also gives ${cut.uncounted.join(" and ")}, not counted here` : "";
  return [cut.parts.join("|"), plural(cut.parts.length, "token") + others];
}
