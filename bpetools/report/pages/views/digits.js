// How one tokenizer splits numbers.

const digitMap = byId("digits-map");
const MAP_SIDE = digitMap.width; // a row for each hundred

const clamped = (value, highest) => Math.max(0, Math.min(highest, value));

function numberUnder({ clientX, clientY }) {
  const { left, top, width } = digitMap.getBoundingClientRect();
  const cell = (offset) => clamped(Math.floor((MAP_SIDE * offset) / width), MAP_SIDE - 1);
  return MAP_SIDE * cell(clientY - top) + cell(clientX - left);
}

fill(byId("digits-key"), data.colours.splits.map(([label, colour]) => element("span", {}, swatch(colour), label)));

addView("digits", () => {
  const splits = firstTokenizer().digitMaps[chosenContext()];
  const canvas = digitMap.getContext("2d");
  for (let number = 0; number < splits.length; number++) {
    canvas.fillStyle = data.colours.splits[splits[number]][1];
    canvas.fillRect(number % MAP_SIDE, Math.floor(number / MAP_SIDE), 1, 1);
  }
  // Pointing only shows a tip. A click or a tap chooses the number.
  digitMap.onpointermove = (event) => {
    const number = numberUnder(event);
    const { parts } = splitByBits(String(number), Number(splits[number]));
    const { clientX: left, clientY: top } = event;
    showTip([parts.join("|")], { left, right: left, top, bottom: top + 12 });
  };
});

// A rectangle for each stretch of a row that is split alike, with the axes' labels.
function drawDigitMap(splits, cell) {
  const left = 70;
  const side = MAP_SIDE * cell;
  const stretches = [];
  for (let row = 0; row < MAP_SIDE; row++) {
    for (const stretch of splits.slice(row * MAP_SIDE, (row + 1) * MAP_SIDE).matchAll(/(.)\1*/g)) {
      stretches.push(shape("rect", {
        x: left + stretch.index * cell, y: row * cell, width: stretch[0].length * cell, height: cell,
        fill: data.colours.splits[stretch[1]][1],
      }));
    }
  }
  const label = (text, attributes) => shape("text", { "text-anchor": "middle", ...attributes }, text);
  const ticks = [0, 20, 40, 60, 80, 99].map((tick) => [
    label(formatCount(MAP_SIDE * tick), { x: left - 6, y: (tick + 0.5) * cell + 4, "text-anchor": "end" }),
    label(String(tick).padStart(2, "0"), { x: left + (tick + 0.5) * cell, y: side + 16 }),
  ]);
  return [
    shape("g", { "shape-rendering": "crispEdges" }, stretches), ticks,
    label("Last two digits", { x: left + side / 2, y: side + 34 }),
    label("Number, by hundreds", { transform: `translate(20 ${side / 2}) rotate(-90)` }),
  ];
}

byId("digits-save").append(figureMenu(() => {
  const tokenizer = firstTokenizer();
  const context = chosenContext();
  const cell = 5; // pixels
  const svg = standaloneSvg({
    title: `How ${tokenizerLabel(tokenizer.name)} splits 0 to 9,999${context === "space" ? ", after a space" : ""}`,
    key: data.colours.splits,
    drawing: drawDigitMap(tokenizer.digitMaps[context], cell),
    height: MAP_SIDE * cell + MARGIN.bottom,
    notes: ["A shorter number counts from the right: 5|6 has the colour of 123|4."],
  });
  return { name: fileName("digit_map", tokenizer.name, context), svg };
}));

digitMap.addEventListener("click", (event) => choose({ number: numberUnder(event) }, digitMap));
digitMap.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -MAP_SIDE, ArrowDown: MAP_SIDE }[event.key];
  if (!step) return;
  event.preventDefault();
  const current = Number(chosenNumber()) || 0;
  choose({ number: clamped(current + step, MAP_SIDE ** 2 - 1) }, digitMap);
});

addView("digits", () => {
  const [split, about] = typedNumber(firstTokenizer());
  fill(byId("digits-split"), split);
  fill(byId("digits-about"), about);
  const digits = split.replaceAll("|", "");
  const number = Number(digits);
  const centre = (cell) => `${(100 * (cell + 0.5)) / MAP_SIDE}%`;
  const mark = byId("digits-mark");
  mark.hidden = String(number) !== digits || number >= MAP_SIDE ** 2;
  mark.style.left = centre(number % MAP_SIDE);
  mark.style.top = centre(Math.floor(number / MAP_SIDE));
});

addView("digits", () => {
  const tokenizer = firstTokenizer();
  const context = chosenContext();
  const rowsInContext = (name) => rowsFor(name, tokenizer).filter((row) => row.context === context);
  const examples = (length) =>
    examplesOf(length).map((digits) => splitOf(tokenizer, digits, context)?.parts.join("|")).filter(Boolean);
  const subject = { tokenizer: tokenizer.name, context };
  showTable("digits", [
    "length", "probed", "tokens_per_number", "single_token_share", "boundary_f1", "pattern_entropy",
    "neighbour_change", "smallest_split", { key: "example", heading: "Examples", about: term("example").about },
  ], rowsInContext("digits").map((row) => ({
    ...row,
    probed: row.length > data.probe.exhaustive ? `sample of ${formatCount(data.probe.sample)}` : "all",
    example: examples(row.length).join(", ") || null,
  })), subject);
  showTable("digit_forms", ["form", "tokens_per_number", "single_token_share"], rowsInContext("digit_forms"), subject);
});
