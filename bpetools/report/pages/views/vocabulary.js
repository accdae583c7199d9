// Whose vocabulary it is, and which tokens a model will hardly see.

function ownershipSummary(tokenizer, row) {
  if (!row) return `The study has no token counts of ${tokenizer.name}.`;
  const withShare = (count) => `${formatCount(count)} (${formatted(count / (row.merged_tokens || 1), ".1%")})`;
  return `Of the ${formatCount(row.merged_tokens)} merged tokens of ${tokenizer.name}, `
    + `${withShare(row.shared_tokens)} are shared and ${withShare(row.unused_tokens)} unused.`;
}

function showOwnership() {
  const tokenizer = firstTokenizer();
  const rows = rowsFor("ownership", tokenizer).toSorted(descendingBy((row) => row.owned_tokens));
  fill(byId("ownership-summary"), ownershipSummary(tokenizer, rows[0]));
  byId("table-ownership").hidden = !rows.length;
  const beside = (row) => bar(row.owned_tokens / (rows[0].owned_tokens || 1), "var(--accent)");
  showTable("ownership", ["source", { key: "owned_tokens", beside }, "owned_share", "rare_owned_tokens"], rows,
    { tokenizer: tokenizer.name });
}

// Why the page has no figures of a tokenizer.
function exposureMissing(tokenizer) {
  if (!rowsFor("ownership", tokenizer).length) {
    return `The study has no token counts of ${tokenizer.name}. They need a tokenizer that bpetools runs itself.`;
  }
  if (!tokenizer.model) {
    return `This needs the model of ${tokenizer.name} in the results' tokenizers/ folder, and it could not be opened.`;
  }
  return `To stay small, the page has these figures for only some of the tokenizers, and not for ${tokenizer.name}. `
    + "The command below gives them for any.";
}

function showUndertrained() {
  const exposureOf = (name) => tokenizers.get(name).model?.exposure;
  const names = [...tokenizers.keys()];
  const options = names.map((name) => [name, exposureOf(name) ? name : `${name} (no figures)`]);
  const name = menu("model", options, [data.focus, ...names].find(exposureOf) ?? data.focus);
  const training = menu("training", data.trainingTokens.map((amount) => [amount, amount]), "100B");
  byId("undertrained-details").hidden = !exposureOf(name);
  if (!exposureOf(name)) {
    fill(byId("undertrained-summary"), exposureMissing(tokenizers.get(name)));
    return;
  }
  const { owners, tokens, caveat } = exposureOf(name)[training];
  const subject = { tokenizer: name, training_tokens: training };
  fill(byId("undertrained-summary"), `${formatCount(sum(owners.undertrained_tokens))} of its `
    + `${formatCount(sum(owners.tokens))} merged tokens are under-trained. ${caveat}`);
  showTable("undertrained", ["owner", "undertrained_tokens", "tokens", "stepping_stones", "share", "stands_for"],
    rowsOf(owners).sort(descendingBy((row) => row.undertrained_tokens)), subject);
  const token = { key: "token", text: (row) => row.token.replaceAll(" ", "␣") };
  const rows = rowsOf(tokens).map((row) => ({ ...row, undertrained: row.expected < data.minOccurrences }));
  showTable("rare", [token, "undertrained", "expected", "count", "kind", "owner", "id", "bytes"],
    rows.sort(descendingBy((row) => Number(row.undertrained))), subject);
}

if (byId("ownership")) {
  addView("ownership", showOwnership);
  addView("ownership", () => showTable("all-ownership", [
    "tokenizer", "source", "owned_tokens", "owned_share", "rare_owned_tokens", "shared_tokens", "unused_tokens",
  ], table("ownership")));
  addView("undertrained", showUndertrained);
}
