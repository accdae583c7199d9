// A figure as an SVG or PNG file that needs nothing from the page, and is on white in either theme.

const FILE_WIDTH = 672; // pixels, which make 7 inches
const FILE_MARGIN = 12;
const FILE_FONT = "12px sans-serif";
const FILE_LINE = 17; // the height of a line of text
const SWATCH_WIDTH = 16; // with the space after it
const PNG_SCALE = 300 / 96; // 300 dots to the inch

const shape = (tag, attributes, ...children) =>
  fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
const svgAddress = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FILE_FONT });
const pixelsOf = (text) => 1.15 * ruler.measureText(printable(text)).width; // another machine's font may be wider

// What a colour of the page, such as var(--ink), is in the light theme.
const lightColour = memoized((colour) => {
  const probe = element("i", { style: `color-scheme:light;color:${colour}` });
  document.body.append(probe);
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
});

const linesOf = (text) => wrapText(text, FILE_WIDTH - 2 * FILE_MARGIN - SWATCH_WIDTH, pixelsOf);

// The key's entries, each [label, colour], side by side in as many rows as they need from `top` down.
function drawKey(entries, top) {
  let [x, y] = [FILE_MARGIN, top];
  const nodes = entries.map(([label, colour]) => {
    const width = SWATCH_WIDTH + pixelsOf(label);
    if (x > FILE_MARGIN && x + width > FILE_WIDTH - FILE_MARGIN) [x, y] = [FILE_MARGIN, y + FILE_LINE];
    const lines = linesOf(label);
    const entry = [
      shape("rect", { x, y: y + 3, width: 11, height: 11, fill: colour, stroke: "var(--rule)" }),
      lines.map((line, index) => shape("text", { x: x + SWATCH_WIDTH, y: y + 13 + index * FILE_LINE }, line)),
    ];
    x += width + 10;
    y += (lines.length - 1) * FILE_LINE;
    return entry;
  });
  return { nodes, bottom: y + FILE_LINE };
}

// From the top: the title, the key, a drawing of this height, and the notes.
function standaloneSvg({ title, key, drawing, height, notes }) {
  let y = FILE_MARGIN;
  const paragraph = (text, attributes) => linesOf(text).map((line) => {
    y += FILE_LINE;
    return shape("text", { x: FILE_MARGIN, y: y - 4, ...attributes }, line);
  });
  const heading = paragraph(title, { "font-weight": "bold" });
  const { nodes, bottom } = drawKey(key, y + 4);
  y = bottom + 4 + height;
  const footer = notes.filter(Boolean).map((note) => paragraph(note, { fill: "var(--quiet)" }));
  const size = { width: FILE_WIDTH, height: y + FILE_MARGIN };
  const svg = shape("svg",
    { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": "sans-serif", "font-size": 12 },
    shape("rect", { ...size, fill: "var(--paper)" }),
    shape("g", { fill: "var(--ink)" },
      heading, nodes, shape("g", { transform: `translate(0 ${bottom + 4})` }, drawing), footer));
  for (const node of svg.querySelectorAll("*")) {
    for (const name of ["fill", "stroke"]) {
      const colour = node.getAttribute(name);
      if (colour?.startsWith("var(")) node.setAttribute(name, lightColour(colour));
    }
  }
  return new XMLSerializer().serializeToString(svg);
}

async function pngOf(svg) {
  const image = element("img", { src: svgAddress(svg) });
  await image.decode();
  const [width, height] = [image.naturalWidth, image.naturalHeight].map((side) => Math.round(PNG_SCALE * side));
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return canvas.convertToBlob();
}

// Each page is a function that gives {name, svg}.
function figureMenu(...pages) {
  return saveMenu("Download", pages.flatMap((page, index) => {
    const suffix = pages.length > 1 ? `, page ${index + 1}` : "";
    const save = (ending, blobOf) => async () => {
      const { name, svg } = page();
      download(`${name}.${ending}`, await blobOf(svg));
    };
    return [
      [`SVG${suffix}`, save("svg", (svg) => new Blob([svg], { type: "image/svg+xml" }))],
      [`PNG${suffix}`, save("png", pngOf)],
    ];
  }));
}
