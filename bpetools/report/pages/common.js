// What both pages use. The scripts of a page are joined into one module, in order.
// Users' text enters the page only as text nodes and attribute values, with controls escaped.

const INVISIBLE = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const COUNT_FORMAT = new Intl.NumberFormat("en-US");

const byId = (id) => document.getElementById(id);
const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const formatCount = (number) => COUNT_FORMAT.format(number);
const plural = (number, noun) => `${formatCount(number)} ${noun}${number === 1 ? "" : "s"}`;
const hex = (code, digits) => code.toString(16).padStart(digits, "0");
const codeOf = (character) =>
  (character.length > 1 ? `U${hex(character.codePointAt(0), 8)}` : `u${hex(character.codePointAt(0), 4)}`);
const printable = (text) => text.replace(INVISIBLE, (character) => ESCAPES[character] ?? `\\${codeOf(character)}`);

// Replaces a node's children. Lists are flattened, and null and false are left out.
function fill(node, ...children) {
  const kept = children.flat(Infinity).filter((child) => child != null && child !== false);
  node.replaceChildren(...kept.map((child) => (typeof child === "string" ? printable(child) : child)));
  return node;
}

function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  return node;
}

const element = (tag, attributes = {}, ...children) =>
  fill(withAttributes(document.createElement(tag), attributes), children);

function bar(share, colour) {
  const inner = element("span", { style: `width:${100 * share}%;background:${colour}` });
  return element("span", { class: "bar" }, inner);
}

function memoized(compute) {
  const cache = new Map();
  return (key) => {
    if (!cache.has(key)) cache.set(key, compute(key));
    return cache.get(key);
  };
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const ascendingBy = (keyOf) => (left, right) => keyOf(left) - keyOf(right);
const descendingBy = (keyOf) => (left, right) => keyOf(right) - keyOf(left);
const minimumBy = (items, keyOf) => items.reduce((best, item) => (keyOf(item) < keyOf(best) ? item : best));

// An array of bytes or of anything else, in consecutive slices of these lengths.
function slices(items, lengths) {
  let end = 0;
  return lengths.map((length) => {
    end += length;
    return items.slice(end - length, end);
  });
}

async function unpack() {
  const packed = new Blob([fromBase64(byId("data").textContent)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
}

const data = await unpack();
