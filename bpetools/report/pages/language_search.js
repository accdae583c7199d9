// Finding a language by any name that `text/languages.py` knows it by. See `report/language_names.py`.

// For searching: without case or accents, and with each letter in one form.
const searchForm = (text) =>
  text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toUpperCase().toLowerCase().replaceAll("ς", "σ");
const nameForm = (name) => searchForm(name).replace(/[-_ (),]+/g, " ").trim();
const knownLanguages = new Map(data.languageNames.map(([name, ...meant]) => [nameForm(name), meant]));

// The language that a name means, as [its English name, its codes in the study]. The best code is first.
const languageMeant = memoized((typed) => {
  const name = nameForm(typed);
  if (knownLanguages.has(name) || !/^[a-z]{2,3} ([a-z]{2}|\d{3})$/.test(name)) return knownLanguages.get(name);
  // A region that the study does not name may still tell the script, as in zh-TW.
  const [code, region] = name.split(" ");
  const { script } = new Intl.Locale(`${code}-${region}`).maximize();
  return knownLanguages.get(nameForm(`${code} ${script}`)) ?? knownLanguages.get(code);
});

const codesMeant = (typed) => languageMeant(typed)?.[1] ?? [];

// Those that the name means; then those whose code or name starts with it; then those that contain it.
function languagesMatching(typed) {
  const query = searchForm(typed);
  const namesOf = (code) => [code, languages.get(code), languageLabel(code)].map(searchForm);
  const matching = (test) => [...languages.keys()].filter((code) => namesOf(code).some(test));
  return [...new Set([
    ...[...languages.keys()].filter((code) => searchForm(code) === query),
    ...codesMeant(typed),
    ...matching((name) => name === query),
    ...matching((name) => name.startsWith(query)),
    ...matching((name) => name.includes(query)),
  ])];
}
