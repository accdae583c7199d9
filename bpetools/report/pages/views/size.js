// What a larger vocabulary saves on any text, and what more training text does.

const curves = Map.groupBy(data.curves, ([, text]) => text);
const measureMenu = (key, columns) => menu(key, columns.map((one) => [one, term(one).heading]));
const lengthOf = (tokenizer, text) => rowsFor("length", tokenizer).find((row) => row.text === text);

view("size", () => {
  const text = menu("text", textOptions);
  const key = measureMenu("unit", ["bytes_per_token", "tokens"]);
  const { heading, format } = term(key);
  const own = new Map((curves.get(text) ?? []).map(([run, , sizes, tokens, bytes]) =>
    [run, sizes.map((size, at) => [size, key === "tokens" ? tokens[at] : bytes / tokens[at]])]));
  const lines = runLines((tokenizer) => {
    const y = lengthOf(tokenizer, text)?.[key];
    return y && { y, text: `${formatted(y, format)} ${heading.toLowerCase()}` };
  });
  showChart("length", SIZE_AXIS, { title: heading, zero: true },
    lines.map((line) => ({ ...line, points: own.get(line.run) })));
});

view("size", () => {
  const text = menu("text", textOptions);
  const embedding = "embedding_parameters_at_width_2048";
  showTable("length", [
    "tokenizer", "actual_vocab_size", "tokens", "bytes_per_token", "fertility", "utilisation",
    "split_character_rate", embedding,
  ], [...tokenizers.values()].filter((one) => lengthOf(one, text))
    .map((one) => ({ ...one, ...lengthOf(one, text), [embedding]: data.embedding * one.actual_vocab_size })));
});

if (byId("budgets")) {
  view("budgets", () => {
    const key = measureMenu("budget-measure", ["token_ratio", "jaccard", "weighted_jaccard"]);
    const { heading, format } = term(key);
    const rows = table("budgets").filter((row) => row[key] != null).sort((one, other) => one.budget - other.budget);
    const lines = [...Map.groupBy(rows, (row) => row.compared_with)].map(([name, own], at) => ({
      name,
      colour: onPage(data.colours.lines[at]),
      marks: own.map((row) =>
        ({ x: row.budget, y: row[key], text: `${row.tokenizer}: ${formatted(row[key], format)}` })),
    }));
    showChart("budgets", { title: "Training text (bytes, log scale)", log: true }, { title: heading }, lines);
  });
  view("budgets", () => showTable("budgets",
    ["tokenizer", "budget", "tokens", "token_ratio", "shared", "jaccard", "weighted_jaccard"], table("budgets")));
}
