// What a larger vocabulary saves on any text, and what more training text does.

const curves = Map.groupBy(data.curves, ([, text]) => text);
const measureMenu = (key, columns) => menu(key, columns.map((column) => [column, term(column).heading]));

addView("size", () => {
  const text = menu("text", textOptions);
  const key = measureMenu("unit", ["bytes_per_token", "tokens"]);
  const { heading, format } = term(key);
  const pointsByRun = new Map();
  for (const [run, , sizes, tokens, bytes] of curves.get(text) ?? []) {
    const values = key === "tokens" ? tokens : tokens.map((count) => bytes / count);
    pointsByRun.set(run, sizes.map((size, index) => [size, values[index]]));
  }
  const lines = runLines((tokenizer) => {
    const y = lengthOf(tokenizer, text)?.[key];
    return y ? { y, text: `${formatted(y, format)} ${heading.toLowerCase()}` } : null;
  });
  showChart("length", SIZE_AXIS, { title: heading, zero: true },
    lines.map((line) => ({ ...line, points: pointsByRun.get(line.run) })),
    { title: `${heading}, ${textLabel(text)}` });
});

addView("size", () => {
  const text = menu("text", textOptions);
  const embedding = "embedding_parameters_at_width_2048";
  const rows = [...tokenizers.values()].filter((tokenizer) => lengthOf(tokenizer, text)).map((tokenizer) => ({
    ...tokenizer,
    ...lengthOf(tokenizer, text),
    [embedding]: data.embeddingParametersPerEntry * tokenizer.actual_vocab_size,
  }));
  showTable("length", [
    "tokenizer", "actual_vocab_size", "tokens", "bytes_per_token", "fertility", "utilisation",
    "split_character_rate", embedding,
  ], rows, { text });
});

if (byId("budgets")) {
  addView("budgets", () => {
    const key = measureMenu("budget-measure", ["token_ratio", "jaccard", "weighted_jaccard"]);
    const { heading, format } = term(key);
    const rows = table("budgets").filter((row) => row[key] != null).sort(ascendingBy((row) => row.budget));
    const lines = [...Map.groupBy(rows, (row) => row.compared_with)].map(([name, members], index) => ({
      name,
      colour: themedColour(data.colours.lines[index]),
      marks: members.map((row) =>
        ({ name: row.tokenizer, x: row.budget, y: row[key], text: `${row.tokenizer}: ${formatted(row[key], format)}` })),
    }));
    showChart("budgets", { title: "Training text (bytes, log scale)", log: true }, { title: heading }, lines,
      { title: `${heading}, against the amount of training text` });
  });
  addView("budgets", () => showTable("budgets",
    ["tokenizer", "budget", "tokens", "token_ratio", "shared", "jaccard", "weighted_jaccard"], table("budgets")));
}
