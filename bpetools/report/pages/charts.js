// The chart of any text against vocabulary size, and the map of any tokenizer's numbers.

const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const swatch = (label, colour) => element("span", {}, element("i", { style: `background:${colour}` }), label);
const OTHER_RUNS = "#b4b4b4";

// A line is {name, colour, points, marks}; a point is [size, value], and a mark has a name too.
function showChart(id, lines, unit) {
  const points = lines.flatMap((line) => line.points);
  if (!points.length) return byId(id).replaceChildren();
  const [width, height, left, bottom] = [byId(id).clientWidth, 300, 58, 42];
  const extreme = (pick, at) => points.map((point) => point[at]).reduce((one, other) => pick(one, other));
  const [low, high] = [Math.log2(extreme(Math.min, 0)) - 0.3, Math.log2(extreme(Math.max, 0)) + 0.3];
  const top = 1.08 * extreme(Math.max, 1);
  const x = (size) => left + ((width - left - 12) * (Math.log2(size) - low)) / (high - low);
  const y = (value) => (height - bottom) * (1 - value / top);
  const parts = [];
  const rule = (x1, y1, x2, y2) => parts.push(shape("line", { x1, y1, x2, y2, stroke: "#e4e4e4" }));
  const label = (text, attributes) => parts.push(shape("text", { "text-anchor": "middle", ...attributes }, text));

  const factor = 2 ** Math.ceil(((high - low) * 60) / width);
  const sizes = Array.from({ length: 20 }, (_, at) => 250 * factor ** at).filter(
    (size) => Math.log2(size) >= low && Math.log2(size) <= high);
  for (const size of sizes.length ? sizes : [points[0][0]]) {
    rule(x(size), 0, x(size), y(0));
    label(compact(size), { x: x(size), y: y(0) + 16 });
  }
  const power = 10 ** Math.floor(Math.log10(top / 6));
  const step = [1, 2, 5, 10].map((times) => times * power).find((one) => top / one <= 6);
  for (let value = 0; value < 0.97 * top; value += step) {
    rule(left, y(value), width - 12, y(value));
    label(compact(value), { x: left - 6, y: y(value) + 4, "text-anchor": "end" });
  }
  label("Vocabulary size (entries, log scale)", { x: (left + width) / 2, y: height - 6 });
  label(unit, { transform: `translate(12 ${y(top / 2)}) rotate(-90)` });

  const featured = lines.filter((line) => line.colour);
  for (const line of [...lines.filter((one) => !one.colour), ...featured]) {
    const [stroke, weight] = line.colour ? [line.colour, 2] : [OTHER_RUNS, 1];
    const path = line.points.map(([size, value]) => `${x(size)},${y(value)}`).join(" ");
    parts.push(shape("polyline", { points: path, fill: "none", stroke, "stroke-width": weight },
      shape("title", {}, line.name)));
    for (const [size, value, { name, lossy }] of line.marks) {
      parts.push(shape("circle", { cx: x(size), cy: y(value), r: 2 * weight, stroke, fill: lossy ? "white" : stroke },
        shape("title", {}, `${name}: ${whole(value)} ${unit.toLowerCase()}`)));
    }
  }
  const keys = featured.map((line) => swatch(line.name, line.colour));
  if (featured.length < lines.length) keys.push(swatch(`${lines.length - featured.length} more`, OTHER_RUNS));
  const about = `${unit} against vocabulary size`;
  byId(id).replaceChildren(element("p", { class: "key" }, keys),
    shape("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": about }, parts));
}

function showDigitMap(cuts) {
  const context = byId("digits-map").getContext("2d");
  for (let number = 0; number < cuts.length; number++) {
    context.fillStyle = data.cuts[cuts[number]][1];
    context.fillRect(number % 100, Math.floor(number / 100), 1, 1);
  }
}

// Bit d - 1 of `cuts` is set if a token ends d digits before the number's end.
function cutNumber(number, cuts) {
  const digits = [...String(number)];
  return digits.map((digit, at) => (at && (cuts >> (digits.length - at - 1)) & 1 ? "|" : "") + digit).join("");
}
