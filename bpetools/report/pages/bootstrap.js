// Paired intervals for any two tokenizers: `metrics/core/estimates.py`, on the study's own resamples.
// A series is a figure as observed, and then in each resample.

// How often each resample holds each unit, row after row.
const drawsOf = memoized((units) => fromBase64(data.resampling.draws[units]));

function resampled(tokens) {
  const units = tokens.length;
  const draws = drawsOf(units);
  const totals = new Float64Array(data.resampling.resamples + 1);
  for (let row = 0; row < totals.length; row++) {
    let total = 0;
    for (let unit = 0; unit < units; unit++) total += draws[row * units + unit] * tokens[unit];
    totals[row] = total;
  }
  return totals;
}

function gini(costs) {
  const ordered = Float64Array.from(costs).sort();
  const weighted = ordered.reduce((total, cost, rank) => total + (2 * rank + 1 - ordered.length) * cost, 0);
  return weighted / (ordered.length * sum(ordered) || 1);
}

// The figure, and the ends of its 95% interval if it has resamples.
function estimate(name, values) {
  const ordered = values.slice(1).sort();
  const quantile = (share) => {
    if (!ordered.length) return null;
    const position = share * (ordered.length - 1);
    const below = ordered[Math.floor(position)];
    const above = ordered[Math.ceil(position)];
    return below + (above - below) * (position % 1);
  };
  return { [name]: values[0], [`${name}_low`]: quantile(0.025), [`${name}_high`]: quantile(0.975) };
}

// The series of one seed: of the tokens of each text, and of the measures over the languages.
function replicateSeries({ units, textUnits }) {
  const seriesOfUnits = (tokens) => (tokens.length > 1 ? resampled(tokens) : Float64Array.from(tokens));
  const totals = new Map([...languages.keys()].map((code, index) => [code, seriesOfUnits(units[index])]));
  const tokens = new Map(textUnits.map(([text, counts]) => [text, seriesOfUnits(counts)]));
  for (const text of data.texts) if (text.language) tokens.set(text.name, totals.get(text.language));
  const measures = new Map();
  const acrossLanguages = (codes, reduce) => {
    const columns = codes.map((code) => totals.get(code));
    return columns[0].map((_, row) => reduce(columns.map((values) => values[row]), row));
  };
  for (const scope of data.scopes) {
    measures.set(scope.gini, acrossLanguages(scope.languages, gini));
    measures.set(scope.tokens, acrossLanguages(scope.languages, sum));
  }
  const worstPremium = (costs, row) => Math.max(...costs) / Math.max(totals.get(data.reference)[row], 1);
  if (data.scopes.length) measures.set("worst_premium", acrossLanguages(data.scopes.at(-1).languages, worstPremium));
  return { tokens, measures };
}

// The mean over the seeds, with an error for each resample that stands for the variation between them.
function overSeeds(bySeed, weights) {
  const meanAt = (row) => sum(bySeed.map((values) => values[row])) / bySeed.length;
  const deviations = bySeed.map((values) => values[0] - meanAt(0));
  return bySeed[0].map((_, row) =>
    meanAt(row) + sum(deviations.map((deviation, seed) => deviation * weights[row][seed])));
}

const seriesOf = memoized((tokenizer) => {
  const replicates = tokenizer.replicates.map(replicateSeries);
  if (replicates.length === 1) return replicates[0];
  const weights = data.resampling.seedWeights[tokenizer.seeds.join()];
  const combined = (part) => new Map([...replicates[0][part].keys()].map((name) =>
    [name, overSeeds(replicates.map((replicate) => replicate[part].get(name)), weights)]));
  return { tokens: combined("tokens"), measures: combined("measures") };
});

function lowerSide({ difference_low: low, difference_high: high }) {
  if (low == null) return null;
  if (high < 0) return "first";
  return low > 0 ? "second" : "tied";
}

// Two series side by side. There is no change where the second is ever 0.
function compareSeries(first, second) {
  const paired = (combine) => first.slice(0, second.length).map((value, row) => combine(value, second[row]));
  const difference = estimate("difference", paired((left, right) => left - right));
  const change = second.every(Boolean) ? estimate("change", paired((left, right) => left / right - 1)) : {};
  return { first: first[0], second: second[0], ...difference, ...change, lower: lowerSide(difference) };
}
