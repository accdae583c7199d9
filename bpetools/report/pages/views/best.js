// Which is best, and is the lead real?

const rankedFigures = new Map(data.rankings.figures.map((figure) => [figure.name, figure]));

function rankingOf(figure, group) {
  const { fields, groups } = data.rankings;
  return figure.rankings[groups.indexOf(group)].map((place) =>
    Object.fromEntries(fields.map((name, index) => [name, place[index]])));
}

function showRanking() {
  const { groups, figures } = data.rankings;
  const figure = rankedFigures.get(menu("measure", figures.map(({ name, heading }) => [name, heading])));
  const groupLabel = (size) => (size === "largest" ? "Each run's largest" : formatCount(size));
  const group = menu("among", groups.map((size) => [size, groupLabel(size)]));
  const rows = rankingOf(figure, group).map((row) => {
    if (["leader", "not ranked"].includes(row.standing)) Object.assign(row, { gap: null, gap_low: null, gap_high: null });
    if (figure.isCount && row.gap != null) row.gap_share = row.gap / (row.value - row.gap || 1);
    const { actual_vocab_size, seeds } = tokenizers.get(row.tokenizer);
    return { ...row, actual_vocab_size, seeds: seeds.length || null };
  });
  const { heading, format, about, differenceFormat } = figure;
  showTable("ranking", [
    "tokenizer", "standing", { key: "value", heading, format, about }, intervalColumn("value", format),
    "gap_share", { key: "gap", format: differenceFormat }, intervalColumn("gap", differenceFormat, "paired"),
    "actual_vocab_size", "seeds",
  ], rows, { measure: figure.name });
}

function showFrontier() {
  const gini = menu("scope", data.scopes.map((scope) => [scope.gini, scope.label]));
  const scope = data.scopes.find((candidate) => candidate.gini === gini);
  const { format } = term(gini);
  const ranking = rankedFigures.has(gini) ? rankingOf(rankedFigures.get(gini), "largest") : [];
  const leader = ranking.find((row) => row.standing === "leader")?.tokenizer;
  const lines = runLines((tokenizer) => {
    const [row] = rowsFor("fairness", tokenizer);
    const mark = { x: row[scope.tokens], y: row[gini], low: row[`${gini}_low`], high: row[`${gini}_high`] };
    const evenness = `Gini ${formatted(mark.y, format)} (${intervalText(mark.low, mark.high, format)})`;
    const ringed = row[scope.frontier];
    const text = `${evenness}, ${formatted(mark.x, ",d")} tokens${ringed ? "; on the frontier" : ""}`;
    return { ...mark, text, ringed, leads: tokenizer.name === leader };
  });
  const sentences = ["A ring marks the frontier: no tokenizer beats a ringed one on both. Bars are 95% intervals."];
  if (leader) sentences.push(`The leader on Gini, ${leader}, is drawn on top.`);
  showChart("frontier", { title: "Total length (tokens)" }, { title: "Gini (0 is even)" }, lines,
    { title: `Gini against total tokens, over ${scope.label}`, note: sentences.join(" ") });
}

function showFairness() {
  showTable("fairness", [
    "tokenizer", ...data.scopes.flatMap((scope) => [scope.gini, intervalColumn(scope.gini), scope.tokens]),
    "worst_premium", "worst_language", ...data.scopes.map((scope) => scope.frontier),
  ], table("fairness"));
}

if (rankedFigures.size) addView("best", showRanking);
if (data.scopes.length) {
  addView("best", showFrontier);
  addView("best", showFairness);
}
