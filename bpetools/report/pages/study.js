// The study's data as rows and maps, and the two tokenizers that the reader has chosen.

function rowsOf(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, index) =>
    Object.fromEntries(entries.map(([name, values]) => [name, values[index]])));
}

const table = memoized((name) => rowsOf(data.tables[name]));
const grouped = memoized((name) => Map.groupBy(table(name), (row) => row.tokenizer));
const rowsFor = (name, tokenizer) => grouped(name).get(tokenizer.name) ?? [];
const lengthOf = (tokenizer, text) => rowsFor("length", tokenizer).find((row) => row.text === text);
const inflationOf = (tokenizer, code) => rowsFor("inflation", tokenizer).find((row) => row.language === code);

const tokenizers = new Map(table("tokenizers").map((row, index) =>
  [row.tokenizer, { ...row, ...data.details[index], name: row.tokenizer }]));
const runs = Map.groupBy([...tokenizers.values()], (tokenizer) => tokenizer.run);
for (const members of runs.values()) members.sort(ascendingBy((tokenizer) => tokenizer.vocab_size));

const languages = new Map(data.languages); // from code to name
const labels = new Map(data.labels);
const texts = new Map(data.texts.map((text) => [text.name, text]));
const languageLabel = (code) => labels.get(code) ?? code;
const textLabel = (name) => texts.get(name)?.label ?? languageLabel(name);
const textOptions = data.texts.map((text) => [text.name, text.label]);
const mostExpensiveFirst = data.texts.filter((text) =>
  text.language && text.language !== data.reference && !data.suspects.includes(text.language));
const mostExpensiveSource = mostExpensiveFirst.find((text) => data.sources.includes(text.language));
const withNote = (name, note) => (note ? `${name} (${note})` : name);
const tokenizerLabel = (name) => withNote(name, tokenizers.get(name)?.lossNote);
const runLabel = (run) => withNote(run, runs.get(run).find((tokenizer) => tokenizer.lossNote)?.lossNote);

const themedColour = (colour) => (colour === data.colours.ink ? "var(--ink)" : colour);
const runColours = new Map(data.featured.map(([name, colour]) => [tokenizers.get(name).run, themedColour(colour)]));
const runOptions = [...runs.keys()].map((run) => [run, runLabel(run)]);

// Whether both have a text, and the same one. A training text is each run's own sample.
function isSameText(text, first, second) {
  const [firstRow, secondRow] = [first, second].map((tokenizer) => lengthOf(tokenizer, text));
  if (!firstRow || !secondRow) return false;
  return !texts.get(text).isTraining || firstRow.bytes === secondRow.bytes;
}

// A run that lacks the chosen size is shown at its nearest, and the choice is kept for the next run.
function chosenTokenizer(runKey, sizeKey, usualRun, usualSize) {
  const members = runs.get(menu(runKey, runOptions, usualRun));
  const requested = Number(chosen(sizeKey)) || null;
  const nearest = minimumBy(members, ({ vocab_size }) => Math.abs(Math.log(vocab_size / (requested ?? usualSize))));
  const size = nearest.vocab_size;
  setMenus(sizeKey, members.map(({ vocab_size }) => [String(vocab_size), formatCount(vocab_size)]), String(size));
  const lacksSize = requested && requested !== size;
  notify(sizeKey, lacksSize ? `It has no size ${formatCount(requested)}, so ${formatCount(size)} is shown.` : "");
  notify(`${runKey}-about`, describe(nearest).join(" "));
  return nearest;
}

function firstTokenizer() {
  const focus = tokenizers.get(data.focus);
  return chosenTokenizer("run", "size", focus.run, focus.vocab_size);
}

// Until it is given a size, the second has that of the first, unless they are of one run.
function chosenPair() {
  const first = firstTokenizer();
  const rival = tokenizers.get(data.rival);
  let usualSize = first.vocab_size;
  if ((chosen("versus") ?? rival.run) === first.run) {
    usualSize = (runs.get(first.run).find((member) => member !== first) ?? first).vocab_size;
  }
  return [first, chosenTokenizer("versus", "versus-size", rival.run, usualSize)];
}
