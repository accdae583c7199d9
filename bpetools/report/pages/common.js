// What both pages use. The scripts of a page are joined into one module, in order.
// Users' text enters the page only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);
const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const whole = (number) => number.toLocaleString("en-US");
const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

function bar(share, colour) {
  const inner = element("span", { style: `width:${100 * share}%;background:${colour}` });
  return element("span", { class: "bar" }, inner);
}

async function unpack() {
  const packed = new Blob([fromBase64(byId("data").textContent)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
}

const data = await unpack();
