// The findings' small tables. Their cells come already written, as the terminal prints them.

for (const [number, { columns, rows }] of data.findingTables.entries()) {
  const shown = columns.map(({ key, heading }) => ({ key, heading, plain: true, text: (row) => row[`${key}_text`] }));
  addView("findings", () => showTable(`finding-${number}`, shown, rows));
}
