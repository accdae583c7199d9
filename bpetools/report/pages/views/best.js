// Which is best, and is the lead real?

// A Gini's differences need a decimal more than the Gini itself.
function formatsOf(measure) {
  if (measure.startsWith("gini")) return [".3f", "+.4f"];
  return measure === "worst_premium" ? [".2f", "+.3f"] : [",d", "+,d"];
}

view("best", () => {
  const { fields, groups, measures } = data.rankings;
  const measure = menu("measure", measures.map(([name, heading]) => [name, heading]));
  const group = menu("among", groups.map((size) => [size, size === "largest" ? "Each run's largest" : whole(size)]));
  const [, heading, rankings] = measures.find(([name]) => name === measure);
  const rows = rankings[groups.indexOf(group)].map((place) => {
    const row = Object.fromEntries(fields.map((name, at) => [name, place[at]]));
    const gap = ["leader", "not ranked"].includes(row.standing) ? { gap: null, gap_low: null } : {};
    return { ...row, ...gap, actual_vocab_size: tokenizers.get(row.tokenizer).actual_vocab_size };
  });
  const [format, gapFormat] = formatsOf(measure);
  const { about } = term(measure.startsWith("tokens:") ? "tokens" : measure);
  showTable("ranking", [
    "tokenizer", "standing", { key: "value", heading, format, about }, intervalOf("value", format),
    { key: "gap", format: gapFormat }, intervalOf("gap", gapFormat, "paired"), "actual_vocab_size",
  ], rows);
});

if (data.scopes.length) {
  view("best", () => {
    const name = menu("scope", data.scopes.map((scope) => [scope.gini, scope.label]));
    const scope = data.scopes.find((one) => one.gini === name);
    showChart("frontier", { title: "Total length (tokens)" }, { title: "Gini (0 is even)" }, runLines((tokenizer) => {
      const [row] = rowsFor("fairness", tokenizer);
      const [y, low, high] = ["", "_low", "_high"].map((end) => row[name + end]);
      const frontier = row[name.replace("gini", "frontier")] ? "; on the frontier" : "";
      const [x, even] = [row[scope.tokens], `Gini ${formatted(y, ".3f")} (${span(low, high, ".3f")})`];
      return { x, y, low, high, text: `${even}, ${whole(x)} tokens${frontier}` };
    }));
  });
  view("best", () => showTable("fairness", [
    "tokenizer", ...data.scopes.flatMap((scope) => [scope.gini, intervalOf(scope.gini), scope.tokens]),
    "worst_premium", "worst_language", ...data.scopes.map((scope) => scope.gini.replace("gini", "frontier")),
  ], table("fairness")));
}
