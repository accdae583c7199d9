// One kind of chart: a line for each run, with marks that respond to pointer, touch and keyboard.
// A line is {name, colour, points, marks}. A point is [x, y].
// A mark is {name, x, y, low, high, text, hollow, ringed, leads}. One that leads is drawn last.

const CHART_HEIGHT = 320;
const MARGIN = { left: 58, right: 14, top: 8, bottom: 42 };
const POINTER_RANGE = 40; // pixels from a mark within which it responds
const MOST_IN_TIP = 4; // of the marks that lie under another
const COVERING = 3; // pixels within which a mark hides another
const MOST_OVERLAPS = 3; // that the note under a chart names
const OTHER_RUNS = "var(--faint)";

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 }).format;
const leadOf = (mark) => (mark.leads ? 1 : 0);
const swatch = (colour) => element("i", { style: `background:${colour}` });

// At most `count` steps of 1, 2 or 5 times a power of ten. The last ticks may lie past `high`.
function roundTicks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= count);
  return Array.from({ length: count + 2 }, (_, index) => (Math.ceil(low / step) + index) * step);
}

// An axis from pixel `start` to `end`, with ticks at least `spacing` pixels apart.
function scale(values, { log, zero }, start, end, spacing) {
  const transform = log ? Math.log2 : Number;
  const inverse = log ? (power) => 2 ** power : Number;
  const least = values.reduce((lowest, value) => Math.min(lowest, value), zero ? 0 : Infinity);
  const most = values.reduce((highest, value) => Math.max(highest, value));
  let padding = 0.05 * (transform(most) - transform(least));
  if (!padding) padding = log || !most ? 1 : 0.05 * most;
  const low = zero ? 0 : transform(least) - padding;
  const high = transform(most) + padding;
  const count = Math.abs(end - start) / spacing;
  const doublingsPerTick = Math.ceil((high - low) / count);
  const ticks = log && high - low > 2
    ? Array.from({ length: 40 }, (_, index) => 250 * 2 ** (index * doublingsPerTick))
    : roundTicks(inverse(low), inverse(high), count);
  return {
    pixel: (value) => start + ((end - start) * (transform(value) - low)) / (high - low),
    ticks: ticks.filter((tick) => tick >= inverse(low) && tick <= inverse(high)),
  };
}

function drawAxes(x, y, width, xTitle, yTitle) {
  const bottom = CHART_HEIGHT - MARGIN.bottom;
  const gridLine = (x1, y1, x2, y2) => shape("line", { x1, y1, x2, y2, stroke: "var(--rule)" });
  const label = (text, attributes) =>
    shape("text", { "text-anchor": "middle", fill: "var(--quiet)", ...attributes }, text);
  return [
    x.ticks.map((tick) => [
      gridLine(x.pixel(tick), MARGIN.top, x.pixel(tick), bottom),
      label(compact(tick), { x: x.pixel(tick), y: bottom + 16 }),
    ]),
    y.ticks.map((tick) => [
      gridLine(MARGIN.left, y.pixel(tick), width - MARGIN.right, y.pixel(tick)),
      label(compact(tick), { x: MARGIN.left - 6, y: y.pixel(tick) + 4, "text-anchor": "end" }),
    ]),
    label(xTitle, { x: (MARGIN.left + width) / 2, y: CHART_HEIGHT - 6 }),
    label(yTitle, { transform: `translate(12 ${bottom / 2}) rotate(-90)` }),
  ];
}

// A line's drawing, and its marks' places. Where one line is highlighted, the others fade.
function drawLine(line, x, y, highlighted) {
  const isFaded = highlighted && highlighted !== line.name;
  let colour = line.colour ?? (highlighted ? "var(--accent)" : OTHER_RUNS);
  if (isFaded) colour = OTHER_RUNS;
  const weight = colour === OTHER_RUNS ? 1 : 2;
  const marks = line.marks.map((mark) => {
    const cx = x.pixel(mark.x);
    const cy = y.pixel(mark.y);
    const node = shape("circle", { cx, cy, r: 1.5 + 1.5 * weight, fill: mark.hollow ? "var(--paper)" : colour });
    const radius = 5 + 1.5 * weight;
    const ring = !mark.ringed ? null
      : shape("ellipse", { cx, cy, rx: radius, ry: radius, fill: "none", "stroke-width": 1, class: "ring" });
    const interval = mark.low == null ? null
      : shape("line", { x1: cx, x2: cx, y1: y.pixel(mark.low), y2: y.pixel(mark.high) });
    return { ...mark, cx, cy, node, interval, ring };
  });
  const points = line.points ?? line.marks.map((mark) => [mark.x, mark.y]);
  const pixels = points.map((point) => `${x.pixel(point[0])},${y.pixel(point[1])}`);
  const node = shape("g", { stroke: colour, "stroke-width": weight, opacity: isFaded ? 0.45 : 1 },
    shape("polyline", { points: pixels.join(" "), fill: "none" }),
    marks.toSorted(ascendingBy(leadOf))
      .map((mark) => [mark.interval, mark.ring, mark.node]));
  // From the bottom: faded lines, grey ones, coloured ones, those with a ring, and the leader's.
  let layer = weight;
  if (marks.some((mark) => mark.ringed)) layer = 3;
  if (marks.some((mark) => mark.leads)) layer = 4;
  return { name: line.name, node, marks: isFaded ? [] : marks, layer: isFaded ? 0 : layer };
}

const pixelsFrom = (mark, cx, cy) => Math.hypot(mark.cx - cx, mark.cy - cy);

// Which marks lie under another line's. `layers` are the lines from the top down.
function overlapNote(layers) {
  const hiddenBy = new Map(); // for each mark that shows
  for (const line of layers) {
    const above = [...hiddenBy.keys()];
    for (const mark of line.marks.toSorted(descendingBy(leadOf))) {
      const cover = above.find((other) => pixelsFrom(other, mark.cx, mark.cy) < COVERING);
      if (cover) hiddenBy.get(cover).push(mark.name);
      else hiddenBy.set(mark, []);
    }
  }
  const overlaps = [...hiddenBy].filter(([, names]) => names.length).map(([mark, names]) => {
    const others = names.length > MOST_IN_TIP ? ` and ${names.length - MOST_IN_TIP} more` : "";
    return `${mark.name} covers ${names.slice(0, MOST_IN_TIP).join(", ")}${others}`;
  });
  if (!overlaps.length) return "";
  const remaining = overlaps.length - MOST_OVERLAPS;
  const more = remaining > 0 ? `; and so on in ${plural(remaining, "more place")}` : "";
  return `Marks overlap: ${overlaps.slice(0, MOST_OVERLAPS).join("; ")}${more}.`;
}

// Shows the tip of a mark, with any marks that lie under it. Without a mark, it hides the tip.
function activateMark(active, marks) {
  for (const mark of marks) mark.node.classList.toggle("active", mark === active);
  if (!active) {
    tip.hidden = true;
    return;
  }
  const covered = marks.filter((mark) => mark !== active && pixelsFrom(mark, active.cx, active.cy) < COVERING);
  const lines = [active, ...covered.slice(0, MOST_IN_TIP)].map((mark) => mark.text);
  if (covered.length > MOST_IN_TIP) lines.push(`and ${covered.length - MOST_IN_TIP} more here`);
  showTip(lines, active.node.getBoundingClientRect());
}

function followPointer(svg, marks) {
  const activateNearest = ({ clientX, clientY }) => {
    const { left, top } = svg.getBoundingClientRect();
    const distance = (mark) => pixelsFrom(mark, clientX - left, clientY - top);
    const nearest = minimumBy(marks, distance);
    activateMark(distance(nearest) < POINTER_RANGE ? nearest : null, marks);
  };
  svg.addEventListener("pointermove", activateNearest);
  svg.addEventListener("pointerdown", activateNearest);
  svg.addEventListener("mousedown", (event) => event.preventDefault()); // or the topmost mark takes the focus
}

// Arrow keys go along a line and across lines. Enter calls `onEnter(line's name, mark's index)`.
function followKeyboard(lines, marks, onEnter) {
  lines.forEach((line, lineIndex) => line.marks.forEach((mark, index) => {
    const sameMarkOf = (other) => other?.marks[Math.min(index, other.marks.length - 1)];
    const neighbours = {
      ArrowLeft: line.marks[index - 1],
      ArrowRight: line.marks[index + 1],
      ArrowUp: sameMarkOf(lines[lineIndex - 1]),
      ArrowDown: sameMarkOf(lines[lineIndex + 1]),
    };
    mark.node.addEventListener("focus", () => {
      for (const other of marks) other.node.tabIndex = other === mark ? 0 : -1;
      activateMark(mark, marks);
    });
    mark.node.addEventListener("keydown", (event) => {
      if (event.key === "Enter") onEnter(line.name, index);
      if (event.key.startsWith("Arrow")) {
        event.preventDefault();
        neighbours[event.key]?.node.focus();
      }
    });
  }));
  lines[0].marks[0].node.tabIndex = 0;
}

// What stays while a chart is redrawn.
const chartFrame = memoized((id) => {
  const select = element("select", { "data-key": `${id}.line` });
  const frame = { legend: element("div", { class: "key" }), plot: element("div"), width: 0 };
  frame.notes = element("p", { class: "quiet" });
  fill(byId(`chart-${id}`),
    element("div", { class: "controls" }, element("label", {}, "Highlight ", select), frame.legend), frame.plot,
    element("div", { class: "under" }, frame.notes, figureMenu(() => frame.file())));
  new ResizeObserver(() => {
    if (frame.plot.clientWidth !== frame.width) frame.draw();
  }).observe(frame.plot);
  return frame;
});

function drawLegend(legend, lines, highlighted, toggle) {
  const coloured = lines.filter((line) => line.colour);
  const entries = coloured.map((line, index) => {
    const button = element("button", { "aria-pressed": line.name === highlighted }, swatch(line.colour), line.name);
    button.addEventListener("click", () => {
      toggle(line.name);
      legend.children[index].focus(); // the button has been drawn anew
    });
    return button;
  });
  const others = lines.length - coloured.length;
  if (others) entries.push(element("span", {}, swatch(OTHER_RUNS), `${others} more`));
  fill(legend, entries);
}

// The points that the axes must cover.
function extentOf(line) {
  const ends = line.marks.flatMap((mark) => [[mark.x, mark.low ?? mark.y], [mark.x, mark.high ?? mark.y]]);
  return [...(line.points ?? []), ...ends];
}

// The axes and lines at a width. `drawn` has the lines in their own order, and `layers` from the top down.
function drawPlot(xAxis, yAxis, lines, highlighted, width) {
  const points = lines.flatMap(extentOf);
  const x = scale(points.map((point) => point[0]), xAxis, MARGIN.left, Math.max(width, 200) - MARGIN.right, 64);
  const y = scale(points.map((point) => point[1]), yAxis, CHART_HEIGHT - MARGIN.bottom, MARGIN.top, 40);
  const drawn = lines.map((line) => drawLine(line, x, y, highlighted));
  const bottomUp = drawn.toSorted(ascendingBy((line) => line.layer));
  const nodes = [drawAxes(x, y, width, xAxis.title, yAxis.title), bottomUp.map((line) => line.node)];
  return { nodes, drawn, layers: bottomUp.toReversed() };
}

// The key of a downloaded chart, with the colours that its lines have.
function fileKey(lines, highlighted) {
  const named = lines.filter((line) => (highlighted ? line.name === highlighted : line.colour));
  const entries = named.map((line) => [line.name, line.colour ?? "var(--accent)"]);
  if (named.length < lines.length) entries.push([`${lines.length - named.length} more`, OTHER_RUNS]);
  return entries;
}

// Draws `#chart-ID`. An axis is {title, log, zero}. A downloaded file gets the `title`, and both get the `note`.
function showChart(id, xAxis, yAxis, allLines, { title, note = "" }) {
  const lines = allLines.filter((line) => line.marks.length);
  byId(`chart-${id}`).hidden = !lines.length;
  if (!lines.length) return;
  const frame = chartFrame(id);
  const highlighted = menu(`${id}.line`, [["", "No line"], ...lines.map((line) => [line.name, line.name])]);
  const toggle = (name) => choose({ [`${id}.line`]: name === highlighted ? null : name }, frame.plot);
  drawLegend(frame.legend, lines, highlighted, toggle);
  frame.draw = () => {
    const width = frame.plot.clientWidth;
    frame.width = width;
    const { nodes, drawn, layers } = drawPlot(xAxis, yAxis, lines, highlighted, width);
    const about = `${yAxis.title} against ${xAxis.title}. Arrow keys move between marks, and Enter highlights a line.`;
    const svg = shape("svg", { class: "chart", width, height: CHART_HEIGHT, role: "group", "aria-label": about }, nodes);
    frame.activeLines = drawn.filter((line) => line.marks.length);
    const marks = layers.flatMap((line) => line.marks);
    for (const mark of marks) withAttributes(mark.node, { tabindex: -1, role: "img", "aria-label": mark.text });
    followPointer(svg, marks);
    followKeyboard(frame.activeLines, marks, (name, index) => {
      toggle(name);
      frame.activeLines.find((line) => line.name === name).marks[index].node.focus();
    });
    fill(frame.plot, svg);
    fill(frame.notes, [note, overlapNote(layers)].filter(Boolean).join(" "));
  };
  frame.file = () => {
    const { nodes, layers } = drawPlot(xAxis, yAxis, lines, highlighted, FILE_WIDTH);
    const notes = [note, overlapNote(layers)];
    const key = fileKey(lines, highlighted);
    return { name: fileName(title), svg: standaloneSvg({ title, key, drawing: nodes, height: CHART_HEIGHT, notes }) };
  };
  frame.draw();
}

const SIZE_AXIS = { title: "Vocabulary size (entries, log scale)", log: true };

// A line for each run. `markOf(tokenizer)` gives {y, text}, and x if that is not the size; or nothing.
function runLines(markOf) {
  return [...runs].map(([run, members]) => {
    const marks = [];
    for (const tokenizer of members) {
      const mark = markOf(tokenizer);
      if (!mark) continue;
      const text = `${tokenizer.name}: ${mark.text}`;
      marks.push({ name: tokenizer.name, x: tokenizer.actual_vocab_size, hollow: tokenizer.lossy, ...mark, text });
    }
    return { run, name: runLabel(run), colour: runColours.get(run), marks };
  });
}
