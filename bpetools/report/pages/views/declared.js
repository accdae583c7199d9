// The tables that need no code of their own: those drawn from their declarations, and plug-ins'.

// The table `seeds` has a row for each measure, so its cells follow the row's own declaration.
function spreadColumn(column) {
  const measureOf = (row) => term(row.measure, "summary");
  if (column.key === "measure") {
    return { ...column, text: (row) => measureOf(row).heading, tip: (row) => measureOf(row).about };
  }
  if (column.format || lookUp(LABELS, column.key)) return column;
  return { ...column, text: (row) => formatted(row[column.key], term(`${row.measure}_sd`, "summary").format) };
}

for (const { name, id, columns } of data.declaredTables) {
  const section = document.querySelector(`[data-declared="${CSS.escape(id)}"]`)?.closest("section");
  if (!section) continue; // the template has no place for it
  const shown = [];
  for (const [key, [low, high]] of columns) {
    const column = { ...term(key, name), key };
    if (key === "lossy" && !table(name).some((row) => row.lossy)) continue;
    shown.push(name === "seeds" ? spreadColumn(column) : column);
    const text = (row) => intervalText(row[low], row[high], column.format);
    if (low) shown.push({ ...term("interval"), key: low, high, text });
  }
  addView(section.id, () => showTable(id, shown, table(name)));
}

// A section shows the saved figure that has its name.
for (const figure of document.querySelectorAll("[data-figure]")) {
  const name = figure.dataset.figure;
  fill(figure, figureImages(name));
  figure.after(element("div", { class: "under" }, savedFigureMenu(name)));
}

// A column of a plug-in's metric, of which only the name is known.
function pluginColumn(key) {
  if (key === "tokenizer") return key;
  const heading = key ? key[0].toUpperCase() + key.slice(1).replaceAll("_", " ") : " ";
  return { key, heading, plain: key !== "text" };
}

for (const [name, columns] of data.pluginTables) {
  const id = `metric-${name}`;
  const rows = rowsOf(columns);
  if (rows.length) addView(id, () => showTable(id, Object.keys(columns).map(pluginColumn), rows));
}
