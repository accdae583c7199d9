// Tables that sort at a click on a heading.

function sortBy(table, column, descending) {
  const key = (row) => {
    const cell = row.cells[column];
    return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent;
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = [...table.tBodies[0].rows].map((row) => [key(row), row]);
  keyed.sort(([one], [other]) => {
    if (one === "" || other === "") return (one === "") - (other === ""); // empty cells go last
    const order = typeof one === "number" ? one - other : collator.compare(one, other);
    return descending ? -order : order;
  });
  for (const [, row] of keyed) table.tBodies[0].append(row);
  for (const heading of table.tHead.rows[0].cells) heading.removeAttribute("aria-sort");
  table.tHead.rows[0].cells[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("table.sortable th");
  if (!heading) return;
  sortBy(heading.closest("table"), heading.cellIndex, heading.ariaSort === "ascending");
});

const fixed = (digits) => (value) => value.toFixed(digits);
const percent = (value) => `${(100 * value).toFixed(1)}%`;

// A column is [heading, key, format]; one with a format is numeric. The order survives a redraw.
function showTable(id, columns, rows) {
  const cell = (row, [, key, format]) => {
    const value = row[key];
    if (value === null) return element("td");
    if (!format) return element("td", {}, value);
    return element("td", { class: "number", "data-value": value }, format(value, row));
  };
  const headings = columns.map(([heading, , format]) =>
    element("th", format ? { class: "number" } : {}, element("button", {}, heading)));
  const body = rows.map((row) =>
    element("tr", row.lossy ? { class: "lossy" } : {}, columns.map((column) => cell(row, column))));
  const table = element("table", { class: "sortable" },
    element("thead", {}, element("tr", {}, headings)), element("tbody", {}, body));
  const sorted = byId(id).querySelector("th[aria-sort]");
  if (sorted) sortBy(table, sorted.cellIndex, sorted.ariaSort === "descending");
  byId(id).replaceChildren(element("div", { class: "scroll", tabindex: 0 }, table));
}
