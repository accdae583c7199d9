// What goes into a paper: texts by tokenizers, and the saved figures.

addView("paper", () => {
  const options = [...tokenizers.keys()].map((name) => [name, tokenizerLabel(name)]);
  const baseline = tokenizers.get(menu("baseline", options, data.baseline));
  const names = [...new Set([baseline.name, ...data.featured.map(([name]) => name)])];
  const rows = data.texts.map(({ name: text }) => {
    const baseline_tokens = lengthOf(baseline, text)?.tokens;
    const ratio = (name) => {
      const tokenizer = tokenizers.get(name);
      if (!baseline_tokens || !isSameText(text, tokenizer, baseline)) return null;
      return lengthOf(tokenizer, text).tokens / baseline_tokens || null;
    };
    return { text, baseline_tokens, ...Object.fromEntries(names.map((name) => [`over:${name}`, ratio(name)])) };
  });
  const column = (name) => ({
    key: `over:${name}`, name: tokenizerLabel(name), heading: tokenizerLabel(name), format: ".2f",
    about: describe(tokenizers.get(name)).join(" "),
  });
  showTable("relative", ["text", "baseline_tokens", ...names.map(column)], rows, { baseline: baseline.name });
});

function figureImages(name) {
  return data.figures[name].map((svg, index) => element("img", {
    src: svgAddress(svg), alt: `${name}, page ${index + 1}`, loading: "lazy",
  }));
}

function savedFigureMenu(name) {
  return figureMenu(...data.figures[name].map((svg, index) =>
    () => ({ name: index ? `${name}_${index + 1}` : name, svg })));
}

for (const name of Object.keys(data.figures)) {
  const figure = byId(`figure-${name}`);
  const button = figure.querySelector("button");
  fill(button, figureImages(name));
  button.after(element("div", { class: "under" }, savedFigureMenu(name)));
  button.addEventListener("click", () => choose({ figure: chosen("figure") === name ? null : name }, button));
  addView("paper", () => {
    const isEnlarged = chosen("figure") === name;
    figure.classList.toggle("enlarged", isEnlarged);
    button.ariaExpanded = isEnlarged;
  });
}
