// A table of the page as CSV or LaTeX. `content` is {id, columns, rows, subject}, as `showTable` last drew it.

const FORMULA = new RegExp(data.formulaStart);
const ROW_KEYS = ["tokenizer", "run", "parallel_set", "text", "language", "source", "measure", "length", "budget"];
const NAMES_OF_CODES = { language: (code) => languages.get(code) ?? code, text: textLabel };

// As in `report/table_formats.py`: every digit, and text that no spreadsheet takes for a formula.
function csvCell(value) {
  if (value == null) return "";
  if (typeof value === "number") return String(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value.exact) return value.exact;
  let text = printable(String(value));
  if (FORMULA.test(text)) text = `'${text}`;
  return /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// Each is [name, a function of a row]. What a cell of the page only adds in words gets a column too.
function csvColumns({ columns, rows, subject }) {
  const fields = Object.entries(subject).map(([name, value]) => [name, () => value]);
  for (const { key, name = key, high, plain } of columns) {
    fields.push([name, (row) => row[key]]);
    if (high) fields.push([name.replace(/low$/, "high"), (row) => row[high]]);
    const nameOf = plain ? null : lookUp(NAMES_OF_CODES, key);
    const hasCodes = nameOf && rows.some((row) => nameOf(row[key]) !== row[key]);
    if (hasCodes) fields.push([`${key}_name`, (row) => nameOf(row[key])]);
  }
  const isSuspect = (row) => data.suspects.includes(row.language ?? texts.get(row.text)?.language);
  const losesText = (row) => row.lossy ?? Boolean(tokenizers.get(row.tokenizer ?? subject.tokenizer)?.lossNote);
  for (const [name, flag] of [["lossy", losesText], ["suspect", isSuspect]]) {
    if (!columns.some(({ key }) => key === name) && rows.some(flag)) fields.push([name, flag]);
  }
  return fields;
}

function tableCsv(content) {
  const columns = csvColumns(content);
  const rows = content.rows.map((row) => columns.map(([, valueOf]) => valueOf(row)));
  return [columns.map(([name]) => name), ...rows].map((cells) => `${cells.map(csvCell).join(",")}\n`).join("");
}

// With the page's headings and rounding. A wide table's parts repeat the columns that name a row.
function tableLatex({ columns, rows, subject }) {
  const textColumns = columns.map((column) => ({
    heading: printable(column.heading),
    cells: rows.map((row) => printable(column.text(row))),
    numeric: column.numeric,
    attached: Boolean(column.high),
  }));
  const keyCount = Math.max(1, columns.findIndex((column) => !ROW_KEYS.includes(column.key)));
  const about = Object.entries(subject).map(([name, value]) => printable(`${name}: ${value}`)).join("; ");
  return latex(textColumns, keyCount, about);
}

function tableMenu(contentOf) {
  const save = (ending, type, write) => () => {
    const content = contentOf();
    const name = fileName(content.id, ...Object.values(content.subject));
    download(`${name}.${ending}`, new Blob([write(content)], { type }));
  };
  return saveMenu("Export", [
    ["Copy CSV", () => copy(tableCsv(contentOf()))],
    ["Download CSV", save("csv", "text/csv", tableCsv)],
    ["Copy LaTeX", () => copy(tableLatex(contentOf()))],
    ["Download LaTeX", save("tex", "application/x-tex", tableLatex)],
  ]);
}
