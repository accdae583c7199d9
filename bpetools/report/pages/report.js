// The report's controls.

const options = (labels) => labels.map((label, at) => new Option(label, at));

function rowsOf(tokenizer, table) {
  const columns = data.columns[table];
  return tokenizer[table].map((row) => Object.fromEntries(row.map((value, at) => [columns[at], value])));
}

function follow(ids, show) {
  for (const id of ids) byId(id).addEventListener("input", show);
  show();
}

// Fills a section's two menus, and returns a function that gives the chosen tokenizer.
function picker(section) {
  const [runs, sizes] = [byId(`${section}-run`), byId(`${section}-size`)];
  const members = () => data.runs[runs.value].tokenizers.map((at) => data.tokenizers[at]);
  const listSizes = () => {
    const before = sizes.selectedOptions[0]?.text;
    const labels = members().map((one) => whole(one.asked));
    sizes.replaceChildren(...options(labels));
    sizes.selectedIndex = labels.includes(before) ? labels.indexOf(before) : labels.length - 1;
  };
  runs.append(...options(data.runs.map((run) => run.name)));
  runs.selectedIndex = data.runs.findIndex((run) => run.tokenizers.includes(data.focus));
  follow([runs.id], listSizes);
  return () => members()[sizes.value];
}

function lengthSection() {
  byId("length-text").append(...options(data.texts.map((text) => text.label)));
  const chart = () => {
    const rate = byId("length-measure").value === "rate";
    const lines = data.runs.flatMap((run) => {
      const curve = run.curves[byId("length-text").value];
      if (!curve) return [];
      const [sizes, tokens, bytes] = curve;
      const points = sizes.map((size, at) => [size, rate ? bytes / tokens[at] : tokens[at]]);
      const marks = run.tokenizers.map((at) => data.tokenizers[at]).flatMap((one) =>
        points.filter(([size]) => size === one.size).slice(0, 1).map((point) => [...point, one]));
      return [{ ...run, points, marks }];
    });
    showChart("length-chart", lines, rate ? "Bytes per token" : "Tokens");
  };
  follow(["length-text", "length-measure"], chart);
  addEventListener("resize", chart);
  follow(["length-text"], () => {
    const { name } = data.texts[byId("length-text").value];
    const rows = data.tokenizers.flatMap((one) =>
      rowsOf(one, "length").filter((row) => row.text === name).map((row) => ({ ...one, ...row })));
    showTable("length-table", [
      ["Tokenizer", "name"],
      ["Vocabulary size", "size", whole],
      ["Tokens", "tokens", whole],
      ["Bytes per token", "bytes_per_token", fixed(2)],
      ["Tokens per word", "fertility", fixed(2)],
      ["Vocabulary used", "utilisation", percent],
      ["Multi-byte characters split", "split_character_rate", percent],
      [`Embedding parameters at width ${whole(data.width)}`, "embedding", whole],
    ], rows);
  });
}

function inflationSection() {
  const [chosen, names] = [picker("inflation"), new Map(data.languages)];
  follow(["inflation-run", "inflation-size"], () => {
    const rows = rowsOf(chosen(), "inflation").sort((one, other) => other.premium - one.premium);
    const premium = (value, row) => [value.toFixed(2), bar(value / rows[0].premium, data.causes[row.cause])];
    showTable("inflation-table", [
      ["Language", "name"],
      ["Code", "code"],
      ["Premium", "premium", premium],
      ["95% interval", "premium_low", (low, row) => `${low.toFixed(2)}–${row.premium_high.toFixed(2)}`],
      ["Main cause", "cause"],
      ["Floor", "floor", fixed(2)],
      ["Byte ratio", "byte_ratio", fixed(2)],
      ["Tokens per byte ratio", "tokens_per_byte_ratio", fixed(2)],
      ["Training share", "training_share", (share) => (share && share < 0.001 ? "<0.1%" : percent(share))],
      ["Tokens", "tokens", whole],
    ], rows.map((row) => ({
      ...row, name: printable(names.get(row.language)), code: printable(row.language), lossy: chosen().lossy,
    })));
  });
}

function digitsSection() {
  const [chosen, map, input] = [picker("digits"), byId("digits-map"), byId("digits-number")];
  const context = () => byId("digits-context").value;
  const controls = ["digits-run", "digits-size", "digits-context"];
  const showNumber = () => {
    const cuts = chosen().maps[context()][input.valueAsNumber];
    byId("digits-cut").value = cuts ? cutNumber(input.valueAsNumber, Number(cuts)) : "0 to 9,999";
  };
  byId("digits-key").append(...data.cuts.map(([label, colour]) => swatch(label, colour)));
  map.addEventListener("pointermove", (event) => {
    const cell = (offset) => Math.max(0, Math.min(99, Math.floor((100 * offset) / map.clientWidth)));
    input.value = 100 * cell(event.offsetY) + cell(event.offsetX);
    showNumber();
  });
  follow([...controls, input.id], showNumber);
  follow(controls, () => {
    const rows = (table) => rowsOf(chosen(), table).filter((row) => row.context === context());
    const counts = [["Tokens per number", "tokens_per_number", fixed(2)], ["One token", "single_token_share", percent]];
    showDigitMap(chosen().maps[context()]);
    byId("digits-policy").textContent = chosen().policy ?? "the tokenizer's own";
    showTable("digits-table", [
      ["Digits", "length", whole],
      ...counts,
      ["Boundary F1", "boundary_f1", fixed(2)],
      ["Entropy of cuts (bits)", "pattern_entropy", fixed(2)],
      ["Cut unlike n + 1", "neighbour_change", percent],
      ["Smallest split", "smallest_split", whole],
    ], rows("digits"));
    showTable("forms-table", [["Written as", "form"], ...counts],
      rows("digit_forms").map((row) => ({ ...row, form: row.form.replace("_", "-") })));
  });
}

function samplesSection() {
  const chosen = picker("see");
  const order = ([place]) => place + (data.texts[place].language ? 0 : data.texts.length);
  follow(["see-run", "see-size", "see-find", "see-apart"], () => {
    const wanted = byId("see-find").value.toLowerCase();
    const rows = chosen().samples
      .filter(([place]) => data.texts[place].label.toLowerCase().includes(wanted))
      .sort((one, other) => order(one) - order(other))
      .map((sample) => sampleRow(chosen(), sample, byId("see-apart").checked));
    byId("samples").replaceChildren(...(rows.length ? rows : [element("p", { class: "sample" }, "Nothing matches.")]));
  });
}

for (const figure of document.querySelectorAll(".wide")) {
  figure.addEventListener("click", () => figure.classList.toggle("enlarged"));
}
lengthSection();
if (byId("inflation-table")) inflationSection();
digitsSection();
if (byId("samples")) samplesSection();
document.body.dataset.ready = "";
