// One kind of chart: a line for each run, with marks that answer to pointer, touch and keyboard.
// A line is {name, colour, points, marks}. A point is [x, y]; a mark is {x, y, low, high, text, hollow}.

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 58, 14, 8, 42];
const REACH = 40; // pixels from a mark within which it answers
const OTHER_RUNS = "var(--faint)";

const shape = (tag, attributes, ...children) =>
  fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 }).format;
const swatch = (colour) => element("i", { style: `background:${colour}` });

// Maps values to pixels from `start` to `end`, with ticks at least `apart` pixels apart.
function scale(values, { log, zero }, start, end, apart) {
  const [forth, back] = log ? [Math.log2, (power) => 2 ** power] : [Number, Number];
  const least = values.reduce((one, other) => Math.min(one, other), zero ? 0 : Infinity);
  const most = values.reduce((one, other) => Math.max(one, other));
  const margin = 0.05 * (forth(most) - forth(least)) || (log ? 1 : 0.05 * most || 1);
  const [low, high] = [zero ? 0 : forth(least) - margin, forth(most) + margin];
  const count = Math.abs(end - start) / apart;
  const [from, to] = [back(low), back(high)];
  const power = 10 ** Math.floor(Math.log10((to - from) / count));
  const step = [1, 2, 5, 10].map((times) => times * power).find((one) => (to - from) / one <= count);
  const ticks = log && high - low > 2
    ? Array.from({ length: 40 }, (_, at) => 250 * 2 ** (at * Math.ceil((high - low) / count)))
    : Array.from({ length: count + 2 }, (_, at) => (Math.ceil(from / step) + at) * step);
  const place = (value) => start + ((end - start) * (forth(value) - low)) / (high - low);
  return Object.assign(place, { ticks: ticks.filter((tick) => tick >= from && tick <= to) });
}

function axes(x, y, width, titles) {
  const floor = HEIGHT - BOTTOM;
  const rule = (x1, y1, x2, y2) => shape("line", { x1, y1, x2, y2, class: "grid" });
  const label = (text, attributes) => shape("text", { "text-anchor": "middle", ...attributes }, text);
  return [
    x.ticks.map((at) => [rule(x(at), TOP, x(at), floor), label(compact(at), { x: x(at), y: floor + 16 })]),
    y.ticks.map((at) => [rule(LEFT, y(at), width - RIGHT, y(at)),
      label(compact(at), { x: LEFT - 6, y: y(at) + 4, "text-anchor": "end" })]),
    label(titles[0], { x: (LEFT + width) / 2, y: HEIGHT - 6 }),
    label(titles[1], { transform: `translate(12 ${floor / 2}) rotate(-90)` }),
  ];
}

// A line's drawing, and its marks' places. Where one line is singled out, the others fade.
function drawLine(line, x, y, single) {
  const faded = single && single !== line.name;
  const colour = faded ? OTHER_RUNS : line.colour ?? (single ? "var(--accent)" : OTHER_RUNS);
  const weight = colour === OTHER_RUNS ? 1 : 2;
  const marks = line.marks.map((mark) => {
    const [cx, cy] = [x(mark.x), y(mark.y)];
    const node = shape("circle", {
      cx, cy, r: 1.5 + 1.5 * weight, fill: mark.hollow ? "var(--paper)" : colour,
      ...(faded ? {} : { tabindex: -1, role: "img", "aria-label": mark.text }),
    });
    const range = mark.low != null && shape("line", { x1: cx, x2: cx, y1: y(mark.low), y2: y(mark.high) });
    return { ...mark, cx, cy, node, range };
  });
  const points = (line.points ?? line.marks.map((one) => [one.x, one.y])).map(([at, value]) => `${x(at)},${y(value)}`);
  const node = shape("g", { stroke: colour, "stroke-width": weight, opacity: faded ? 0.45 : 1 },
    shape("polyline", { points: points.join(" "), fill: "none" }), marks.map((mark) => [mark.range, mark.node]));
  return { name: line.name, node, marks: faded ? [] : marks, layer: faded ? 0 : weight };
}

// The nearest mark answers, with any that lie under it. Arrow keys go along a line and across lines.
function answer(svg, lines, singleOut) {
  const marks = lines.flatMap((line) => line.marks);
  const distance = (mark, cx, cy) => Math.hypot(mark.cx - cx, mark.cy - cy);
  const show = (mark) => {
    for (const one of marks) one.node.classList.toggle("active", one === mark);
    if (!mark) return (tip.hidden = true);
    const hidden = marks.filter((one) => one !== mark && distance(one, mark.cx, mark.cy) < 2).map((one) => one.text);
    const rest = hidden.length > 4 ? [`and ${hidden.length - 4} more here`] : [];
    showTip([mark.text, ...hidden.slice(0, 4), ...rest], mark.node.getBoundingClientRect());
  };
  const point = ({ clientX, clientY }) => {
    const { left, top } = svg.getBoundingClientRect();
    const away = (mark) => distance(mark, clientX - left, clientY - top);
    const nearest = marks.reduce((best, mark) => (away(mark) < away(best) ? mark : best));
    show(away(nearest) < REACH ? nearest : null);
  };
  svg.addEventListener("pointermove", point);
  svg.addEventListener("pointerdown", point);
  svg.addEventListener("mousedown", (event) => event.preventDefault()); // or the topmost mark takes the focus
  lines.forEach((line, row) => line.marks.forEach((mark, at) => {
    const beside = (other) => other?.marks[Math.min(at, other.marks.length - 1)];
    mark.node.addEventListener("focus", () => {
      for (const one of marks) one.node.tabIndex = one === mark ? 0 : -1;
      show(mark);
    });
    mark.node.addEventListener("keydown", (event) => {
      if (event.key === "Enter") return singleOut(line.name, at);
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      ({
        ArrowLeft: line.marks[at - 1], ArrowRight: line.marks[at + 1],
        ArrowUp: beside(lines[row - 1]), ArrowDown: beside(lines[row + 1]),
      })[event.key]?.node.focus();
    });
  }));
  marks[0].node.tabIndex = 0;
}

const chartFrame = remembered((id) => {
  const select = element("select", { "data-key": `${id}.line` });
  const frame = { legend: element("div", { class: "key" }), plot: element("div"), width: 0 };
  fill(byId(`chart-${id}`),
    element("div", { class: "controls" }, element("label", {}, "Single out ", select), frame.legend), frame.plot);
  new ResizeObserver(() => frame.plot.clientWidth === frame.width || frame.draw()).observe(frame.plot);
  return frame;
});

// Draws `#chart-ID`. An axis is {title, log, zero}.
function showChart(id, across, up, given) {
  const lines = given.filter((line) => line.marks.length);
  if ((byId(`chart-${id}`).hidden = !lines.length)) return;
  const frame = chartFrame(id);
  const single = menu(`${id}.line`, [["", "No line"], ...lines.map((line) => [line.name, line.name])]);
  const toggle = (name) => choose({ [`${id}.line`]: name === single ? null : name }, frame.plot);
  const coloured = lines.filter((line) => line.colour);
  const keys = coloured.map((line, at) => {
    const button = element("button", { "aria-pressed": line.name === single }, swatch(line.colour), line.name);
    button.addEventListener("click", () => (toggle(line.name), frame.legend.children[at].focus()));
    return button;
  });
  const others = lines.length - coloured.length;
  fill(frame.legend, keys, others > 0 && element("span", {}, swatch(OTHER_RUNS), `${others} more`));
  frame.draw = () => {
    const width = (frame.width = frame.plot.clientWidth);
    const points = lines.flatMap((line) => [...(line.points ?? []),
      ...line.marks.flatMap((one) => [[one.x, one.low ?? one.y], [one.x, one.high ?? one.y]])]);
    const x = scale(points.map((point) => point[0]), across, LEFT, Math.max(width, 200) - RIGHT, 64);
    const y = scale(points.map((point) => point[1]), up, HEIGHT - BOTTOM, TOP, 40);
    const drawn = lines.map((line) => drawLine(line, x, y, single));
    const about = `${up.title} against ${across.title}. Arrow keys move between marks, and Enter singles out a line.`;
    const svg = shape("svg", { class: "chart", width, height: HEIGHT, role: "group", "aria-label": about },
      axes(x, y, width, [across.title, up.title]),
      drawn.toSorted((one, other) => one.layer - other.layer).map((line) => line.node));
    frame.drawn = drawn.filter((line) => line.marks.length);
    answer(svg, frame.drawn, (name, at) => {
      toggle(name);
      frame.drawn.find((line) => line.name === name).marks[at].node.focus();
    });
    fill(frame.plot, svg);
  };
  frame.draw();
}

const SIZE_AXIS = { title: "Vocabulary size (entries, log scale)", log: true };

// A line for each run. `markOf(tokenizer)` gives {y, text}, and x if that is not the size; or nothing.
const runLines = (markOf) => [...runs].map(([run, members]) => ({
  run,
  name: runLabel(run),
  colour: runColours.get(run),
  marks: members.flatMap((one) => {
    const mark = markOf(one);
    return mark ? [{ x: one.actual_vocab_size, hollow: one.lossy, ...mark, text: `${one.name}: ${mark.text}` }] : [];
  }),
}));
