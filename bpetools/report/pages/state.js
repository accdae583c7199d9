// The reader's choices. They live in the address, by name, so that a view can be sent.
// A control has a `data-key`; controls with the same key move together.

const state = new Map();
const views = [];
let choicesRead = null; // the choices that the view being drawn has asked for
let boxBeingTyped = null; // keystrokes in one box make one step of the browser's history

function chosen(key) {
  choicesRead?.set(key, state.get(key));
  return state.get(key);
}

// `draw` runs now, and again whenever a choice that it asked for has changed.
function addView(section, draw) {
  views.push({ section, draw, choices: null });
  redraw();
}

function redraw(candidates = views) {
  for (const view of candidates) {
    const isCurrent = view.choices && [...view.choices].every(([key, value]) => state.get(key) === value);
    if (isCurrent) continue;
    view.choices = new Map();
    choicesRead = view.choices;
    view.draw();
    choicesRead = null;
  }
}

// The reader's section is drawn at once. The others follow when that is on the screen, and do not move it.
function redrawFrom(section) {
  redraw(views.filter((view) => view.section === section.id));
  document.body.ariaBusy = "true";
  requestAnimationFrame(() => setTimeout(() => {
    const { top } = section.getBoundingClientRect();
    redraw();
    scrollBy(0, section.getBoundingClientRect().top - top);
    document.body.ariaBusy = null;
  }));
}

// `source` is the control that the reader used. The address leads to its table, chart or section.
function choose(changes, source = null) {
  const section = source?.closest("section[id]");
  const place = source?.closest(".table, [id^=chart-], figure[id], section[id]");
  for (const [key, value] of Object.entries({ at: place?.id ?? state.get("at"), ...changes })) {
    if (value == null) state.delete(key);
    else state.set(key, String(value));
  }
  if (section) redrawFrom(section);
  else redraw();
  const address = `#${new URLSearchParams([...state].filter(([, value]) => value))}`;
  if (source && source === boxBeingTyped) history.replaceState({}, "", address);
  else history.pushState({}, "", address);
  boxBeingTyped = source?.matches("input:not([type=checkbox]), canvas") ? source : null;
}

function readAddress() {
  state.clear();
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) if (value) state.set(key, value);
  boxBeingTyped = null;
  redraw();
}

function goToPlace() {
  const place = byId(state.get("at"));
  const details = place?.closest("details");
  if (details) details.open = true;
  place?.scrollIntoView();
}

const controls = (key) => document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`);

function notify(key, message) {
  for (const note of document.querySelectorAll(`[data-note="${CSS.escape(key)}"]`)) fill(note, message);
}

// Sets the menus of a key. An option is [value, label].
function setMenus(key, options, value) {
  const signature = JSON.stringify(options);
  for (const select of controls(key)) {
    if (select.signature !== signature) {
      fill(select, options.map(([option, label]) => element("option", { value: option }, label)));
    }
    select.signature = signature;
    select.value = value;
  }
  return value;
}

// The chosen option, or else the usual one. An address that asks for what is not here is told so.
function menu(key, options, usual = options[0][0]) {
  const requested = chosen(key);
  const known = options.some(([value]) => value === requested);
  notify(key, requested && !known ? `“${requested}” is not here. ` : "");
  return setMenus(key, options, known ? requested : usual);
}

function field(key, usual = "") {
  const value = chosen(key) ?? usual;
  for (const input of controls(key)) {
    if (input.type === "checkbox") input.checked = Boolean(value);
    else if (input.value !== value) input.value = value;
  }
  return value;
}

document.addEventListener("input", ({ target }) => {
  let { value } = target;
  if (target.type === "checkbox") value = target.checked ? "yes" : null;
  if (target.dataset.key) choose({ [target.dataset.key]: value }, target);
});

// A link within the page changes only the choices that it names.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  choose(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
  goToPlace();
  byId(state.get("at"))?.focus({ preventScroll: true });
});

addEventListener("popstate", (event) => {
  readAddress();
  if (!event.state) goToPlace();
});

readAddress();
addView(null, () => {
  const themes = [["system", "Auto"], ["light", "Light"], ["dark", "Dark"]];
  document.documentElement.dataset.theme = menu("theme", themes);
});
