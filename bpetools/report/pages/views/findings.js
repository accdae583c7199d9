// The findings' small tables. Their cells come already written, as the terminal prints them.

for (const [number, { columns, rows }] of data.findingTables.entries()) {
  const shown = columns.map((column) => ({ ...column, plain: true, text: (row) => row[`${column.key}_text`] }));
  addView("findings", () => showTable(`finding-${number}`, shown, rows));
}
