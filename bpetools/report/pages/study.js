// The study's data as rows and maps, and the two tokenizers that the reader has chosen.

function rowsOf(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, at) =>
    Object.fromEntries(entries.map(([name, values]) => [name, values[at]])));
}

const table = remembered((name) => rowsOf(data.tables[name]));
const grouped = remembered((name) => Map.groupBy(table(name), (row) => row.tokenizer));
const rowsFor = (name, tokenizer) => grouped(name).get(tokenizer.name) ?? [];

const tokenizers = new Map(table("tokenizers").map((row, at) =>
  [row.tokenizer, { ...row, ...data.details[at], name: row.tokenizer }]));
const runs = Map.groupBy([...tokenizers.values()], (one) => one.run);
for (const members of runs.values()) members.sort((one, other) => one.vocab_size - other.vocab_size);

const languages = new Map(data.languages); // from code to name
const labels = new Map(data.labels);
const texts = new Map(data.texts.map((text) => [text.name, text]));
const languageLabel = (code) => labels.get(code) ?? code;
const textLabel = (name) => texts.get(name)?.label ?? languageLabel(name);
const textOptions = data.texts.map((text) => [text.name, text.label]);
const dearest = data.texts.filter((text) =>
  text.language && text.language !== data.reference && !data.suspects.includes(text.language));
const dearestSource = dearest.find((text) => data.sources.includes(text.language));
const withNote = (name, note) => (note ? `${name} (${note})` : name);
const tokenizerLabel = (name) => withNote(name, tokenizers.get(name)?.lossNote);
const runLabel = (run) => withNote(run, runs.get(run).find((one) => one.lossNote)?.lossNote);

const onPage = (colour) => (colour === data.colours.ink ? "var(--ink)" : colour);
const runColours = new Map(data.featured.map(([name, colour]) => [tokenizers.get(name).run, onPage(colour)]));
const runOptions = [...runs.keys()].map((run) => [run, runLabel(run)]);

// The size that was chosen stays the wish while a run that lacks it is shown.
function picked(runKey, sizeKey, usual, usualSize) {
  const members = runs.get(menu(runKey, runOptions, usual.run));
  const wish = Number(chosen(sizeKey)) || null;
  const distance = (one) => Math.abs(Math.log(one.vocab_size / (wish ?? usualSize)));
  const found = members.reduce((best, one) => (distance(one) < distance(best) ? one : best));
  setMenus(sizeKey, members.map((one) => [String(one.vocab_size), whole(one.vocab_size)]), String(found.vocab_size));
  const missed = wish && wish !== found.vocab_size;
  notify(sizeKey, missed ? `It has no size ${whole(wish)}, so ${whole(found.vocab_size)} is shown.` : "");
  notify(`${runKey}-about`, describe(found).join(" "));
  return found;
}

function first() {
  const focus = tokenizers.get(data.focus);
  return picked("run", "size", focus, focus.vocab_size);
}

// Until it is given a size, the second has that of the first, unless they are of one run.
function second() {
  const [one, rival] = [first(), tokenizers.get(data.rival)];
  const alike = (chosen("versus") ?? rival.run) === one.run;
  const other = runs.get(one.run).find((member) => member !== one) ?? one;
  return picked("versus", "versus-size", rival, (alike ? other : one).vocab_size);
}

// For finding: without case or accents, and with each letter in one form.
const folded = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toUpperCase().toLowerCase().replaceAll("ς", "σ");
