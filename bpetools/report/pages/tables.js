// Tables that sort, filter and explain themselves.

const SHORT = 12; // a longer table has a filter
const PAGE = 250; // rows are drawn so many at a time
const COLLATOR = new Intl.Collator("en", { numeric: true });
const LABELLED = {
  tokenizer: tokenizerLabel, text: textLabel,
  language: languageLabel, source: languageLabel, owner: languageLabel, worst_language: languageLabel,
};

// A column is a key of the glossary, or {key, heading, about, format}, with functions of a row for a
// cell's `text`, its `tip`, and what stands `beside` it. A `plain` one's values mean nothing to us.
function columnOf(given, tableName) {
  const own = typeof given === "string" ? { key: given } : given;
  const column = { ...(own.heading ? {} : term(own.key, tableName)), ...own };
  const label = own.plain ? null : lookUp(LABELLED, own.key);
  const text = (row) => row[own.key] == null ? "" : label?.(row[own.key]) ?? formatted(row[own.key], column.format);
  return { text, ...column };
}

// The column of a figure's interval.
const intervalOf = (key, format = term(key).format, name = "interval") => ({
  ...term(name), key: `${key}_low`, text: (row) => span(row[`${key}_low`], row[`${key}_high`], format),
});

function cellOf(row, column, first) {
  const [value, text] = [row[column.key], column.text(row)];
  const tokenizer = column.key === "tokenizer" && tokenizers.get(value);
  const known = tokenizer ? describe(tokenizer).join("\n") : !column.plain && meaning(column.key, value);
  const about = column.tip?.(row) ?? (known || null);
  const language = { language: value, text: texts.get(value)?.language }[column.key];
  const href = `#${new URLSearchParams({ at: "language", language })}`;
  return element(first ? "th" : "td",
    { scope: first ? "row" : null, class: column.numeric ? "number" : null, "data-tip": about },
    languages.has(language) && !column.plain ? element("a", { href, tabindex: -1 }, text) : text,
    value != null && column.beside?.(row));
}

// Every word must be in the row. A number must be there whole, so 4000 and 4k do not find 64,000.
function matching(rows, columns, filter) {
  const plain = (text) => folded(text).replace(/(?<=\d),(?=\d{3})/g, "");
  const tests = plain(filter).split(/\s+/).filter(Boolean).map((word) => {
    if (!/^\d+k?$/.test(word)) return (text) => text.includes(word);
    const number = new RegExp(`(?<![\\d.])(${word}|${word.replace("k", "000")})(?!\\.?\\d)`);
    return (text) => number.test(text);
  });
  return !tests.length ? rows : rows.filter((row) => {
    const text = plain(columns.map((column) => column.text(row)).join(" "));
    return tests.every((test) => test(text));
  });
}

function sorted(rows, column, descending) {
  const keyed = rows.map((row) => [column.numeric ? row[column.key] : column.text(row) || null, row]);
  keyed.sort(([one], [other]) => {
    if (one == null || other == null) return (one == null) - (other == null); // empty cells go last
    const order = column.numeric ? one - other : COLLATOR.compare(one, other);
    return descending ? -order : order;
  });
  return keyed.map(([, row]) => row);
}

// What stays while a table is redrawn, so that the filter keeps the focus and the rows their scroll.
const frameOf = remembered((id) => {
  const input = element("input", { type: "search", "data-key": `${id}.filter`, placeholder: "name or number" });
  const frame = {
    count: element("span", { class: "quiet", "aria-live": "polite" }),
    scroll: element("div", { class: "scroll", tabindex: 0 }),
    meanings: element("dl", { class: "meanings" }),
  };
  frame.filter = element("div", { class: "controls filter" }, element("label", {}, "Filter ", input), frame.count);
  frame.help = element("details", { class: "help" }, element("summary", {}, "What the columns mean"), frame.meanings);
  fill(byId(`table-${id}`), frame.filter, frame.scroll, frame.help);
  return frame;
});

function headingOf(id, column, order) {
  const direction = { [`+${column.key}`]: "ascending", [`-${column.key}`]: "descending" }[order];
  const button = element("button", { "data-tip": column.about || null, "data-column": column.key }, column.heading);
  button.addEventListener("click", () => {
    choose({ [`${id}.sort`]: (direction === "ascending" ? "-" : "+") + column.key }, button);
    frameOf(id).scroll.querySelector(`[data-column="${CSS.escape(column.key)}"]`).focus({ preventScroll: true });
  });
  return element("th", { scope: "col", class: column.numeric ? "number" : null, "aria-sort": direction }, button);
}

function meaningsOf(columns, rows) {
  const entry = (name, about) => about && [element("dt", {}, name), element("dd", {}, about)];
  return columns.filter((column) => column.about).map((column) => [
    entry(column.heading, column.about),
    [...new Set(rows.map((row) => row[column.key]))].map((value) =>
      entry(`${column.heading}: ${value}`, meaning(column.key, value))),
  ]);
}

// Draws `#table-ID`. A column that is empty throughout is left out.
function showTable(id, given, rows) {
  const columns = given.map((one) => columnOf(one, id))
    .filter((column) => !rows.length || rows.some((row) => row[column.key] != null))
    .map((column) => ({ numeric: rows.some((row) => typeof row[column.key] === "number"), ...column }));
  const frame = frameOf(id);
  const [filter, order, most] = [field(`${id}.filter`), chosen(`${id}.sort`), Number(chosen(`${id}.rows`)) || PAGE];
  const by = columns.find((column) => column.key === order?.slice(1));
  const found = matching(by ? sorted(rows, by, order[0] === "-") : rows, columns, filter);
  const body = found.slice(0, most).map((row) =>
    element("tr", { class: row.lossy === true || tokenizers.get(row.tokenizer)?.lossy ? "lossy" : null },
      columns.map((column, at) => cellOf(row, column, at === 0))));
  const head = element("tr", {}, columns.map((column) => headingOf(id, column, order)));
  fill(frame.scroll, element("table", {}, element("thead", {}, head), element("tbody", {}, body)),
    !found.length && element("p", { class: "empty" }, "Nothing matches."),
    found.length > most && more(`${id}.rows`, most + 4 * PAGE, found.length - most, "row"));
  frame.filter.hidden = rows.length <= SHORT && !filter;
  fill(frame.count, (filter ? `${whole(found.length)} of ` : "") + plural(rows.length, "row"));
  frame.help.hidden = !fill(frame.meanings, meaningsOf(columns, rows)).childElementCount;
}

function more(key, shown, left, noun) {
  const button = element("button", { class: "more" }, `Show more (${plural(left, noun)} left)`);
  button.addEventListener("click", () => choose({ [key]: shown }, button));
  return button;
}
