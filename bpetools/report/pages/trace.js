// Stepping through the rounds. Round 0 is the corpus before any merge.

const slider = byId("round");
const firstMerged = data.steps[0]?.token ?? Infinity;
const round = () => slider.valueAsNumber;

function chip(id, numbered = false) {
  const kind = id === data.steps[round() - 1]?.token ? "new" : id >= firstMerged ? "merged" : "";
  return element("span", { class: `chip ${kind}`, dir: "auto", title: `ID ${id}`, "data-id": id },
    chipText(data.tokens[id].replaceAll(" ", "␣")), numbered ? [element("small", {}, id)] : []);
}

const bytesOf = remembered((id) => [...fromBase64(data.bytes[id])]);
const inOrder = (ids, chips) =>
  inReadingOrder(chips, Uint8Array.from(ids.flatMap(bytesOf)), ids.map((id) => bytesOf(id).length));
const isAmong = (pairs, pair) => pairs.some((one) => String(one) === String(pair));

function pairOf(pair) {
  const dir = mainDirection(pair.map((id) => data.tokens[id].replace(/\\x../g, "")).join(""));
  return [element("span", { class: "pair", dir }, chip(pair[0]), " + ", chip(pair[1]))];
}

const line = (left, ...right) =>
  element("div", { class: "line" }, element("div", { class: "chips" }, left),
    element("div", { class: "quiet" }, ...right));
const spelled = (ids, more, numbered) =>
  [inOrder(ids, ids.map((id) => chip(id, numbered))), more > 0 && `and ${whole(more)} more`];

function announcement(step) {
  const stopped = data.exhausted && round() === data.steps.length
    ? " Training stops here by itself: no pair is left that may be merged." : "";
  if (!step) return [`No merges yet: every word is spelled in the alphabet.${stopped}`];
  const tie = step.tied ? `, in a tie with ${plural(step.tied, "other pair")}` : "";
  const overlap = step.replacements < step.count ? ", as overlapping occurrences cannot all merge" : "";
  const passed = step.leaders.some(([, count]) => count > step.count)
    ? ", as each commoner pair would make too long a token" : "";
  return [...pairOf(step.pair), ` wins with a count of ${whole(step.count)}${tie}${passed}. It becomes `,
    chip(step.token), ` with ID ${step.token}, in ${plural(step.replacements, "replacement")}${overlap}.${stopped}`];
}

function leaders(step) {
  if (!step) {
    return [element("p", { class: "quiet" }, data.steps.length ? "Press “Next merge” to count them." : "None.")];
  }
  const most = Math.max(...step.leaders.map(([, count]) => count));
  return step.leaders.map(([pair, count], at) => line(pairOf(pair),
    at === 0 ? "winner" : isAmong(step.too_long, pair) ? "too long" : isAmong(step.ties, pair) ? "tied" : "",
    bar(count / most, at ? "var(--faint)" : "#e69f00"), element("span", { class: "count" }, whole(count))));
}

function showWord() {
  const ids = encode(byId("word").value, round());
  const count = element("span", { class: "quiet" }, ids.length ? plural(ids.length, "token") : "");
  fill(byId("tried"), spelled(ids, 0, true), count);
}

function show() {
  const [state, step] = [data.states[round()], data.steps[round() - 1]];
  byId("back").disabled = round() === 0;
  byId("next").disabled = round() === data.steps.length;
  byId("done").textContent = round();
  byId("vocabulary").textContent = whole(state.size);
  byId("mean").textContent = state.mean.toFixed(2);
  byId("winner").replaceChildren(...announcement(step));
  byId("pairs").replaceChildren(...leaders(step));
  byId("words-title").textContent = step ? "Words afterwards" : "Words at the start";
  byId("words").replaceChildren(...state.words.map(([ids, more, weight]) =>
    line(spelled(ids, more), `×${whole(weight)}`)));
  byId("unseen").replaceChildren(...state.unseen.map(([ids, more]) =>
    line([...spelled(ids, more, true), element("span", { class: "quiet" }, "given with the trace")])));
  byId("merges").replaceChildren(...data.steps.slice(0, round()).map(({ pair, token }) =>
    element("li", {}, pairOf(pair), " → ", chip(token), element("span", { class: "quiet" }, ` ${token}`))));
  showWord();
}

function move(rounds) {
  slider.valueAsNumber = round() + rounds;
  show();
}

byId("back").addEventListener("click", () => move(-1));
byId("next").addEventListener("click", () => move(1));
slider.addEventListener("input", show);
byId("word").addEventListener("input", showWord);
document.addEventListener("keydown", (event) => {
  const rounds = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (rounds && !event.altKey && !event.target.matches("input, select")) move(rounds);
});
show();
document.body.dataset.ready = "";
