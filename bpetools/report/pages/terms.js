// The glossary: headings, number formats, and the tips that explain a term where it stands.

const lookUp = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const meaning = (column, value) => lookUp(lookUp(data.glossary.values, column), value);

function term(column, tableName = "") {
  const known = data.glossary.columns;
  const [heading, format, about] = lookUp(known, `${tableName}.${column}`) ?? known[column];
  return { heading, format, about };
}

const MOST_DECIMALS = 9; // a number that needs more is written with an exponent

const decimalsOf = (format) => Number(format.match(/\.(\d)/)?.[1] ?? 0);

// From a format as Python writes it, such as ",d", ".2f" or "+.1%".
const numberFormat = memoized((format) => {
  const digits = decimalsOf(format);
  return new Intl.NumberFormat("en-US", {
    style: format.endsWith("%") ? "percent" : "decimal",
    useGrouping: format.includes(","),
    signDisplay: format.includes("+") ? "exceptZero" : "negative",
    roundingMode: "halfEven", // as in Python, which writes the findings
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
});

const readsAsZero = (value, format) => value !== 0 && !/[1-9]/.test(numberFormat(format).format(value));

// The format with enough decimals that only 0 reads as zero.
function sufficientFormat(format, ...values) {
  let widened = format;
  while (decimalsOf(widened) < MOST_DECIMALS && values.some((value) => readsAsZero(value, widened))) {
    widened = widened.replace(/(\.\d)?[df%]$/, `.${decimalsOf(widened) + 1}${format.endsWith("%") ? "%" : "f"}`);
    if (widened === format) break; // a plug-in's format of another kind
  }
  return widened;
}

// With no format, or only "+", the value decides on its digits.
function formatted(value, format = "") {
  if (value == null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value.shown ?? value; // see `_as_json` in payload.py
  if (format === ".1%" && value > 0 && value < 0.0005) return "<0.1%";
  if (format === "+") return (value > 0 ? "+" : "") + formatted(value);
  if (format) {
    const sufficient = sufficientFormat(format, value);
    if (!readsAsZero(value, sufficient)) return numberFormat(sufficient).format(value);
    return formatted(value, format.includes("+") ? "+" : "");
  }
  if (Number.isInteger(value)) return formatCount(value);
  return Math.abs(value) < 0.001 ? value.toExponential(2) : numberFormat(",.3f").format(value);
}

// Both ends have the same decimals, unless the values decide on them.
function intervalText(low, high, format = "") {
  if (low == null) return "";
  const ends = [low, high].filter((end) => typeof end === "number");
  const shared = format.length > 1 ? sufficientFormat(format, ...ends) : format;
  return `${formatted(low, shared)} to ${formatted(high, shared)}`;
}

// A tokenizer's description leaves out a setting that has this value.
const USUAL_SETTINGS = {
  algorithm: "bpe", segmenter: "own", pretokenizer: null, digit_policy: "pattern", normalizer: "none",
};

function originOf(tokenizer) {
  const size = `${formatCount(tokenizer.actual_vocab_size)} entries`;
  if (tokenizer.baseline) return `A baseline with ${size}.`;
  if (tokenizer.base == null) return `Trained on the mix ${tokenizer.mix}, with ${size}.`;
  return `Made from ${tokenizer.base} by pruning ${formatCount(tokenizer.prune)} and adding up to `
    + `${formatCount(tokenizer.add)} on the mix ${tokenizer.mix}, with ${size}.`;
}

// A tokenizer's settings in sentences, which its name only hints at.
function describe(tokenizer) {
  const sentences = [originOf(tokenizer)];
  if (tokenizer.seeds.length) {
    sentences.push(`Its figures are means over ${tokenizer.seeds.length} seeds, and its examples are of the first.`);
  }
  for (const [key, usual] of Object.entries(USUAL_SETTINGS)) {
    const value = tokenizer[key];
    if (value && value !== usual) {
      sentences.push(`${term(key).heading} ${printable(value)}. ${meaning(key, value) ?? ""}`.trim());
    }
  }
  if (tokenizer.lossNote) {
    sentences.push(`It is ${tokenizer.lossNote}: it drops or replaces some text, which makes it look cheap.`);
  }
  return sentences;
}

// One tip serves the page. It responds to pointer, touch and focus, and Escape closes it.
const tip = byId("tip");

function showTip(lines, { left, right, top, bottom }) {
  fill(tip, lines.map((line) => element("div", {}, line)));
  tip.hidden = false;
  tip.style.left = "0"; // so that the page's edge does not narrow it while it is measured
  const { offsetWidth: width, offsetHeight: height } = tip;
  const pageWidth = document.documentElement.clientWidth;
  const fitsBelow = bottom + height + 8 < innerHeight;
  tip.style.left = `${scrollX + Math.max(4, Math.min((left + right - width) / 2, pageWidth - width - 4))}px`;
  tip.style.top = `${scrollY + (fitsBelow ? bottom + 8 : top - height - 8)}px`;
}

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const holder = target.closest?.("[data-tip]");
    if (holder) showTip(holder.dataset.tip.split("\n"), holder.getBoundingClientRect());
    else if (!target.closest?.(".chart, canvas")) tip.hidden = true;
  });
}
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") tip.hidden = true;
});
