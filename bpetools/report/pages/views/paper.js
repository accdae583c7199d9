// What goes into a paper: texts by tokenizers, and the saved figures.

view("paper", () => {
  const options = [...tokenizers.keys()].map((name) => [name, tokenizerLabel(name)]);
  const base = tokenizers.get(menu("baseline", options, data.baseline));
  const names = [...new Set([base.name, ...data.featured.map(([name]) => name)])];
  const rows = data.texts.map(({ name: text }) => {
    const baseline_tokens = lengthOf(base, text)?.tokens;
    const ratio = (name) => (baseline_tokens && lengthOf(tokenizers.get(name), text)?.tokens / baseline_tokens) || null;
    return { text, baseline_tokens, ...Object.fromEntries(names.map((name) => [`over:${name}`, ratio(name)])) };
  });
  const column = (name) => ({
    key: `over:${name}`, heading: tokenizerLabel(name), format: ".2f", about: describe(tokenizers.get(name)).join(" "),
  });
  showTable("relative", ["text", "baseline_tokens", ...names.map(column)], rows);
});

for (const [name, pages] of Object.entries(data.figures)) {
  const figure = byId(`figure-${name}`);
  const button = figure.querySelector("button");
  fill(button, pages.map((svg, at) => element("img", {
    src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt: `${name}, page ${at + 1}`, loading: "lazy",
  })));
  button.addEventListener("click", () => choose({ figure: chosen("figure") === name ? null : name }, button));
  view("paper", () => (button.ariaExpanded = figure.classList.toggle("enlarged", chosen("figure") === name)));
}
