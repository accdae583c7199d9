// How one tokenizer cuts numbers.

const digitMap = byId("digits-map");
const SIDE = digitMap.width; // a row for each hundred

function numberUnder({ clientX, clientY }) {
  const { left, top, width } = digitMap.getBoundingClientRect();
  const cell = (offset) => Math.max(0, Math.min(SIDE - 1, Math.floor((SIDE * offset) / width)));
  return SIDE * cell(clientY - top) + cell(clientX - left);
}

fill(byId("digits-key"), data.colours.cuts.map(([label, colour]) => element("span", {}, swatch(colour), label)));

view("digits", () => {
  const [tokenizer, context] = [first(), chosenContext()];
  const [cuts, canvas] = [tokenizer.maps[context], digitMap.getContext("2d")];
  for (let number = 0; number < cuts.length; number++) {
    canvas.fillStyle = data.colours.cuts[cuts[number]][1];
    canvas.fillRect(number % SIDE, Math.floor(number / SIDE), 1, 1);
  }
  // Pointing only tells. A click or a tap chooses the number.
  digitMap.onpointermove = (event) => {
    const [number, { clientX: left, clientY: top }] = [numberUnder(event), event];
    const { parts } = byBits(String(number), Number(cuts[number]));
    showTip([parts.join("|")], { left, right: left, top, bottom: top + 12 });
  };
});

digitMap.addEventListener("click", (event) => choose({ number: numberUnder(event) }, digitMap));
digitMap.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -SIDE, ArrowDown: SIDE }[event.key];
  if (!step) return;
  event.preventDefault();
  choose({ number: Math.max(0, Math.min(SIDE ** 2 - 1, (Number(chosenNumber()) || 0) + step)) }, digitMap);
});

view("digits", () => {
  const [cut, about] = typedNumber(first());
  fill(byId("digits-cut"), cut);
  fill(byId("digits-about"), about);
  const number = Number(cut.replaceAll("|", ""));
  const place = (cell) => `${(100 * (cell + 0.5)) / SIDE}%`;
  byId("digits-mark").hidden = String(number) !== cut.replaceAll("|", "") || number >= SIDE ** 2;
  Object.assign(byId("digits-mark").style, { left: place(number % SIDE), top: place(Math.floor(number / SIDE)) });
});

view("digits", () => {
  const [tokenizer, context] = [first(), chosenContext()];
  const rows = (name) => rowsFor(name, tokenizer).filter((row) => row.context === context);
  const cuts = (length) => examplesOf(length).map((digits) => cutOf(tokenizer, digits, context)?.parts.join("|"));
  showTable("digits", [
    "length", "probed", "tokens_per_number", "single_token_share", "boundary_f1", "pattern_entropy",
    "neighbour_change", "smallest_split", { key: "example", heading: "Examples", about: term("example").about },
  ], rows("digits").map((row) => ({
    ...row,
    probed: row.length > data.probe.exhaustive ? `sample of ${whole(data.probe.sample)}` : "all",
    example: cuts(row.length).filter(Boolean).join(", ") || null,
  })));
  showTable("digit_forms", ["form", "tokens_per_number", "single_token_share"], rows("digit_forms"));
});
