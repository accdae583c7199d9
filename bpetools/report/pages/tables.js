// Tables that sort, filter and explain themselves.

const MOST_UNFILTERED = 12; // a longer table has a filter
const ROWS_PER_PAGE = 250; // rows are drawn so many at a time
const COLLATOR = new Intl.Collator("en", { numeric: true });
const LABELS = {
  tokenizer: tokenizerLabel, text: textLabel,
  language: languageLabel, source: languageLabel, owner: languageLabel, worst_language: languageLabel,
};

// A column is a key of the glossary, or {key, heading, about, format}, with functions of a row for a
// cell's `text`, its `tip`, and what stands `beside` it. A `plain` one's values mean nothing to us.
// An interval has the key of its `high` end too. In a CSV file, a column has its `name`, or else its key.
function columnOf(keyOrColumn, tableName) {
  let column = typeof keyOrColumn === "string" ? { key: keyOrColumn } : keyOrColumn;
  if (!column.heading) column = { ...term(column.key, tableName), ...column };
  const label = column.plain ? null : lookUp(LABELS, column.key);
  const text = (row) => {
    const value = row[column.key];
    if (value == null) return "";
    return label ? label(value) : formatted(value, column.format);
  };
  return { text, ...column };
}

// The column of a figure's interval.
const intervalColumn = (key, format = term(key).format, name = "interval") => ({
  ...term(name), key: `${key}_low`, high: `${key}_high`,
  text: (row) => intervalText(row[`${key}_low`], row[`${key}_high`], format),
});

function tipOf(row, column) {
  const value = row[column.key];
  if (column.tip) return column.tip(row) || null;
  if (column.key === "tokenizer" && tokenizers.has(value)) return describe(tokenizers.get(value)).join("\n");
  return column.plain ? null : meaning(column.key, value);
}

function cellOf(row, column, isRowHeading) {
  const value = row[column.key];
  let content = column.text(row);
  const language = { language: value, text: texts.get(value)?.language }[column.key];
  if (languages.has(language) && !column.plain) {
    content = element("a", { href: `#${new URLSearchParams({ at: "language", language })}`, tabindex: -1 }, content);
  }
  if (isRowHeading) content = element("span", {}, content);
  return element(isRowHeading ? "th" : "td",
    { scope: isRowHeading ? "row" : null, class: column.numeric ? "number" : null, "data-tip": tipOf(row, column) },
    content, value == null ? null : column.beside?.(row));
}

// The languages that a row's cells name.
const languagesIn = (row, columns) => columns
  .filter((column) => !column.plain && [languageLabel, textLabel].includes(lookUp(LABELS, column.key)))
  .map(({ key }) => texts.get(row[key])?.language ?? row[key]);

// A test of a row's text and languages. A number must be there whole, so 4000 and 4k do not find 64,000.
// So must the short code of one of the table's languages: `es` finds Spanish, and not Chinese.
function wordTest(word, tableLanguages) {
  if (/^\d+k?$/.test(word)) {
    const number = new RegExp(`(?<![\\d.])(${word}|${word.replace("k", "000")})(?!\\.?\\d)`);
    return (text) => number.test(text);
  }
  const meant = codesMeant(word).filter((code) => tableLanguages.has(code));
  const hasWord = meant.length && word.length <= 3
    ? (text) => text.split(/[^\p{L}\p{N}]+/u).includes(word)
    : (text) => text.includes(word);
  return (text, codes) => hasWord(text) || codes.some((code) => meant.includes(code));
}

// Every word must be in the row.
function matching(rows, columns, filter) {
  const simplified = (text) => searchForm(text).replace(/(?<=\d),(?=\d{3})/g, "");
  const words = simplified(filter).split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  const codesByRow = rows.map((row) => languagesIn(row, columns));
  const tableLanguages = new Set(codesByRow.flat());
  const tests = words.map((word) => wordTest(word, tableLanguages));
  return rows.filter((row, index) => {
    const text = simplified(columns.map((column) => column.text(row)).join(" "));
    return tests.every((test) => test(text, codesByRow[index]));
  });
}

function sorted(rows, column, descending) {
  const keyed = rows.map((row) => [column.numeric ? row[column.key] : column.text(row) || null, row]);
  const filled = keyed.filter(([key]) => key != null);
  const empty = keyed.filter(([key]) => key == null);
  filled.sort(([left], [right]) => {
    const order = column.numeric ? left - right : COLLATOR.compare(left, right);
    return descending ? -order : order;
  });
  return [...filled, ...empty].map(([, row]) => row);
}

// What stays while a table is redrawn, so that the filter keeps the focus and the rows their scroll.
const tableFrame = memoized((id) => {
  const input = element("input", { type: "search", "data-key": `${id}.filter`, placeholder: "name or number" });
  const frame = {
    count: element("span", { class: "quiet", "aria-live": "polite" }),
    scroll: element("div", { class: "scroll", tabindex: 0 }),
    meanings: element("dl", { class: "meanings" }),
  };
  frame.filter = element("div", { class: "controls filter" }, element("label", {}, "Filter ", input), frame.count);
  frame.help = element("details", { class: "help" }, element("summary", {}, "What the columns mean"), frame.meanings);
  const footer = element("div", { class: "under" }, frame.help, tableMenu(() => frame.content));
  fill(byId(`table-${id}`), frame.filter, frame.scroll, footer);
  return frame;
});

function headingOf(id, column, order) {
  const direction = { [`+${column.key}`]: "ascending", [`-${column.key}`]: "descending" }[order];
  const button = element("button", { "data-tip": column.about || null, "data-column": column.key }, column.heading);
  button.addEventListener("click", () => {
    choose({ [`${id}.sort`]: (direction === "ascending" ? "-" : "+") + column.key }, button);
    tableFrame(id).scroll.querySelector(`[data-column="${CSS.escape(column.key)}"]`).focus({ preventScroll: true });
  });
  return element("th", { scope: "col", class: column.numeric ? "number" : null, "aria-sort": direction }, button);
}

function meaningsOf(columns, rows) {
  const entry = (name, about) => (about ? [element("dt", {}, name), element("dd", {}, about)] : null);
  return columns.filter((column) => column.about).map((column) => [
    entry(column.heading, column.about),
    [...new Set(rows.map((row) => row[column.key]))].map((value) =>
      entry(`${column.heading}: ${value}`, meaning(column.key, value))),
  ]);
}

// Draws `#table-ID`. A column that is empty throughout is left out.
// `subject` says for an exported file what the page says around the table, such as {tokenizer: "gpt2"}.
function showTable(id, keysOrColumns, rows, subject = {}) {
  const columns = keysOrColumns.map((column) => columnOf(column, id))
    .filter((column) => !rows.length || rows.some((row) => row[column.key] != null))
    .map((column) => ({ numeric: rows.some((row) => typeof row[column.key] === "number"), ...column }));
  const frame = tableFrame(id);
  const filter = field(`${id}.filter`);
  const order = chosen(`${id}.sort`); // + or -, and a column's key
  const limit = Number(chosen(`${id}.rows`)) || ROWS_PER_PAGE;
  const sortColumn = columns.find((column) => column.key === order?.slice(1));
  const matches = matching(sortColumn ? sorted(rows, sortColumn, order[0] === "-") : rows, columns, filter);
  const body = matches.slice(0, limit).map((row) =>
    element("tr", { class: row.lossy === true || tokenizers.get(row.tokenizer)?.lossy ? "lossy" : null },
      columns.map((column, index) => cellOf(row, column, index === 0))));
  const head = element("tr", {}, columns.map((column) => headingOf(id, column, order)));
  fill(frame.scroll, element("table", {}, element("thead", {}, head), element("tbody", {}, body)));
  if (!matches.length) frame.scroll.append(nothingMatches());
  if (matches.length > limit) {
    frame.scroll.append(moreButton(`${id}.rows`, limit + 4 * ROWS_PER_PAGE, matches.length - limit, "row"));
  }
  const arrangement = JSON.stringify([order, filter]);
  if (arrangement !== frame.arrangement) frame.scroll.scrollTop = 0;
  frame.arrangement = arrangement;
  frame.content = { id, columns, rows: matches, subject };
  frame.filter.hidden = rows.length <= MOST_UNFILTERED && !filter;
  fill(frame.count, (filter ? `${formatCount(matches.length)} of ` : "") + plural(rows.length, "row"));
  fill(frame.meanings, meaningsOf(columns, rows));
  frame.help.hidden = !frame.meanings.childElementCount;
}

const nothingMatches = () => element("p", { class: "empty" }, "Nothing matches.");

function moreButton(key, nextLimit, remaining, noun) {
  const button = element("button", { class: "more" }, `Show more (${plural(remaining, noun)} left)`);
  button.addEventListener("click", () => choose({ [key]: nextLimit }, button));
  return button;
}
