// `report/latex.py` for the page's own tables, by the same rules. A column is {heading, cells, numeric, attached}.

const LATEX = data.latex;
const DOUBTFUL = new RegExp(LATEX.doubtful, "gu");

const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const textWidth = (text) => [...text].length + (LATEX.fallback_width - 1) * (text.match(DOUBTFUL)?.length ?? 0);
const wordsOf = (text) => text.split(/(?<=[ /_=-])(?! )/);
const partWidth = (part) => sum(part.map((column) => column.width));
const partHeight = (part) =>
  sum(part[0].cells.slice(1).map((_, row) => largest(part.map((column) => column.cells[row + 1].length))));
const alignmentsOf = (part) => part.map((column) => column.alignment).join("");

// Lines no wider than `limit`. A word is broken only if it is too wide by itself.
function wrapText(text, limit, widthOf = textWidth) {
  if (widthOf(text) <= limit) return [text];
  const lines = [""];
  for (const word of wordsOf(text)) {
    for (const piece of widthOf(word.trimEnd()) <= limit ? [word] : [...word]) {
      if (lines.at(-1) && widthOf((lines.at(-1) + piece).trimEnd()) > limit) lines.push("");
      lines[lines.length - 1] += piece;
    }
  }
  return lines.map((line) => line.trim());
}

// `cells` are the lines of the heading, then those of each cell.
const columnOfLines = (column, cells) =>
  ({ cells, width: largest(cells.flat().map(textWidth)) + LATEX.gap, alignment: column.numeric ? "r" : "l" });

function wrappedColumn(column, limit) {
  const cells = column.cells.map((text) => (column.numeric ? [text] : wrapText(text, limit)));
  const longestWord = largest(wordsOf(column.heading).map((word) => textWidth(word.trimEnd())));
  const headingWidth = Math.min(Math.max(textWidth(column.heading) / LATEX.heading_lines, longestWord), limit);
  const width = Math.max(headingWidth, largest(cells.flat().map(textWidth)));
  return columnOfLines(column, [wrapText(column.heading, width), ...cells]);
}

function latexParts(columns, keyCount) {
  const keyWidth = Math.min(LATEX.cell_width, Math.floor(LATEX.keys_width / keyCount));
  const keys = columns.slice(0, keyCount).map((column) => wrappedColumn(column, keyWidth));
  const groups = []; // of columns that stay together
  for (const column of columns.slice(keyCount)) {
    if (!(column.attached && groups.length)) groups.push([]);
    groups.at(-1).push(wrappedColumn(column, LATEX.cell_width));
  }
  const parts = [[...keys]];
  for (const group of groups) {
    const isFull = partWidth([...parts.at(-1), ...group]) > LATEX.part_width;
    if (isFull && parts.at(-1).length > keys.length) parts.push([...keys]);
    parts.at(-1).push(...group);
  }
  return parts;
}

function latexCell(lines, alignment, anchor) {
  const escaped = lines.map((line) =>
    [...line].map((character) => LATEX.escapes[character] ?? character).join("").replace(/-(?=-)/g, "-{}"));
  if (escaped.length === 1) return escaped[0];
  return `\\begin{tabular}[${anchor}]{@{}${alignment}@{}}${escaped.join("\\\\")}\\end{tabular}`;
}

function tabular(part, isLong, specification) {
  const environment = isLong ? "longtable" : "tabular";
  const [headings, ...rows] = part[0].cells.map((_, row) =>
    `${part.map((column) => latexCell(column.cells[row], column.alignment, row ? "t" : "b")).join(" & ")} \\\\`);
  return [
    `\\begin{${environment}}{${specification}}`, "\\toprule", headings, isLong ? "\\midrule\\endhead" : "\\midrule",
    ...rows, "\\bottomrule", `\\end{${environment}}`,
  ];
}

function fittedParts(parts, isLong) {
  if (!isLong) {
    return parts.flatMap((part) => [
      "\\sbox0{%", ...tabular(part, isLong, alignmentsOf(part)).slice(0, -1),
      "\\end{tabular}}\\fitbox{\\linewidth}\\par\\medskip",
    ]);
  }
  return [LATEX.fit_column, ...parts.flatMap((part) => {
    const share = (column) => (Math.floor((1000 * column.width) / partWidth(part)) / 1000).toFixed(3);
    const specification = part.map((column) => `F{${column.alignment}}{${share(column)}}`).join("");
    return [...tabular(part, isLong, specification), "\\par\\medskip"];
  })];
}

function latexFallbacks(text) {
  const lines = [...new Set(text.match(DOUBTFUL))].map((character) =>
    `\\fallback{${character}}{\\textbackslash ${codeOf(character)}}%`);
  return lines.length ? [LATEX.fallback_note, `${LATEX.fallback_macro}%`, ...lines] : [];
}

function latex(columns, keyCount, about) {
  let parts = [columns.map((column) => columnOfLines(column, [column.heading, ...column.cells].map((text) => [text])))];
  const isBare = partWidth(parts[0]) <= LATEX.bare_width;
  let font = LATEX.small_font;
  if (partWidth(parts[0]) > LATEX.small_width) {
    parts = latexParts(columns, keyCount);
    font = LATEX.wrapped_font;
  }
  const isLong = sum(parts.map(partHeight)) > LATEX.page_lines;

  const packages = isLong ? ["booktabs", "longtable"] : ["booktabs"];
  let lines;
  if (isBare) {
    lines = tabular(parts[0], isLong, alignmentsOf(parts[0]));
  } else {
    packages.push(isLong ? "graphicx,array" : "graphicx");
    lines = [`\\centering${font}`, LATEX.fit_macro, ...fittedParts(parts, isLong)];
  }
  const fallbacks = latexFallbacks(lines.join(""));
  if (fallbacks.length || !isBare) lines = ["\\begingroup", ...fallbacks, ...lines, "\\endgroup"];
  const comments = [`% Needs \\usepackage{${packages}}`];
  if (about) comments.push(`% ${about}`);
  return `${[...comments, ...lines].join("\n")}\n`;
}
