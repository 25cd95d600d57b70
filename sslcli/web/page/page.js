// What each key and button does. The server holds the session: the page moves on only when it has replied.

import { ClassList } from "./classes.js";
import { byId, cellsOf, colored, counted, element, isolated, number, percent } from "./elements.js";
import { Tiles } from "./tiles.js";

const POLL_MILLISECONDS = 1500;
const TYPING_MILLISECONDS = 200;
const UNREACHABLE =
  "ssl does not answer. Earlier answers are safe: run the same command again, and open the new address.";

let state; // as the server last told it
let wantsGrid = false;
let ticked = []; // the tags that Enter would give the row
let grid = { choice: null, tiles: [], total: 0, query: "", isPicked: false };
let shownRow = null;
let doubted = null; // a new name that looked like a typo
let isBusy = false;
let isOver = false;
let replies = Promise.resolve();
let typing;

const classList = new ClassList(pick, create);
const tiles = new Tiles(showGridFoot);

// Talking to the server

// One request at a time, so that an old state never replaces a newer one. Null if it failed.
function call(path, body = {}) {
  return (replies = replies.then(async () => {
    let reply;
    try {
      const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
      reply = await response.json();
    } catch {
      if (!isOver) say(["state", "grid"].includes(path) ? UNREACHABLE : `Not saved. ${UNREACHABLE}`, "error");
      return null;
    }
    if (byId("message").textContent.endsWith(UNREACHABLE)) say("");
    state = reply.state;
    if (reply.error) say(reply.error, "error");
    return reply.error ? null : reply;
  }));
}

// Keys that come while an answer is under way are dropped: they would answer a row that nobody has seen.
async function act(work) {
  if (isBusy || isOver) return;
  isBusy = true;
  try {
    await work();
  } finally {
    isBusy = false;
    if (state) show();
  }
}

async function poll() {
  if (isBusy || isOver || document.hidden) return;
  const before = state;
  if (!(await call("state")) || isBusy || isOver) return;
  const hasNews = before.selections !== state.selections;
  if (view() === "grid" && hasNews && !grid.tiles.length) await loadGrid();
  show();
}

// Actions

function pick(code) {
  classList.close();
  return act(() => take(code));
}

async function take(code) {
  const toggled = (codes) => (codes.includes(code) ? codes.filter((each) => each !== code) : [...codes, code]);
  if (view() === "grid") await loadGrid(state.takesSeveral ? toggled(grid.choice ?? []) : [code]);
  else if (state.takesSeveral) ticked = toggled(ticked);
  else await answer([code]);
}

function create(name) {
  return act(async () => {
    const reply = await call("class", { name, isSure: name === doubted });
    if (reply?.meant) {
      doubted = name;
      say(["Did you mean ", element("b", {}, isolated(reply.meant)), "? Add it again if it is new."], "warning");
    } else if (reply) {
      classList.close();
      await take(reply.code);
    }
  });
}

// The answer is about the row on show, even if the server has moved on since.
async function answer(choice) {
  if (view() !== "row" || !(await call("answer", { row: shownRow, choice }))) return;
  say(choice ? ["Saved: ", ...named(choice)] : state.isBatch ? "Skipped. An audit counts that as wrong." : "Skipped.");
}

function answerOther() {
  if (!state.takesSeveral) return state.catchAll && create(state.catchAll);
  return act(() => (view() === "grid" ? loadGrid([]) : answer([])));
}

function takeSuggested() {
  const suggested = view() === "row" && state.question.suggested;
  if (suggested) act(() => (state.takesSeveral && suggested.length ? (ticked = suggested) : answer(suggested)));
}

function undo() {
  return act(async () => {
    const last = state.last;
    if (!last) return say("Nothing to undo.");
    if (!(await call("undo", { number: last.number }))) return;
    say(last.rows > 1 ? `Undone, for ${counted(last.rows, "row")}.` : "Undone.");
    wantsGrid &&= last.rows > 1;
    if (wantsGrid) return loadGrid(last.choice);
    show();
    if (state.takesSeveral && last.rows === 1) ticked = last.choice ?? [];
  });
}

async function loadGrid(choice) {
  const query = byId("query").value.trim();
  // The page opens on the commonest suggestion, but the rows of a search get only an answer that was picked.
  const isPicked = Boolean(choice) || grid.isPicked;
  const reply = await call("grid", { choice: choice ?? (query && !isPicked ? null : grid.choice), query });
  if (!reply) return;
  // A tick is about one answer, unless the rows come from a search.
  if (!query && String(reply.choice) !== String(grid.choice)) tiles.clear();
  grid = { ...reply, query, isPicked };
  tiles.show(grid.tiles, query.split(/\s+/).filter(Boolean));
}

function confirmGrid() {
  if (byId("confirm").disabled) return;
  if (tiles.countUnseen()) return tiles.scrollOn();
  return act(async () => {
    const [rows, unticked] = [tiles.rows(true), tiles.rows(false)];
    const reply = await call("confirm", { choice: grid.choice, query: grid.query, rows, unticked });
    if (reply) {
      wantsGrid = Boolean(grid.query) || !unticked.length;
      const next = wantsGrid ? "" : ` Next: the ${number(unticked.length)} that you unticked.`;
      say([`Saved ${counted(rows.length, "row")} as `, ...named(grid.choice), `.${next}`]);
      tiles.clear();
    }
    if (wantsGrid) await loadGrid();
  });
}

function switchTo(isGrid) {
  return act(async () => {
    wantsGrid = isGrid && !state.isBatch;
    say("");
    if (wantsGrid) await loadGrid();
  });
}

function finish() {
  return act(async () => {
    say("Writing the table…");
    const reply = await call("finish");
    isOver = true;
    byId("end-title").textContent = reply ? "Saved" : "The table was not written";
    byId("end-text").replaceChildren(...(reply
      ? [isolated(state.table), ` gained ${counted(reply.merged, "label")}. You can close this tab.`]
      : [byId("message").textContent]));
    say("");
  });
}

// Showing

const view = () => (isOver ? "over" : !state.question ? "end" : wantsGrid ? "grid" : "row");

function say(parts, kind = "") {
  byId("message").replaceChildren(...[parts].flat());
  byId("message").className = kind;
}

function named(choice) {
  const chip = (code) => colored(element("b", { className: "chip" }, isolated(state.classes[code].name)), code);
  return choice.length ? choice.map(chip) : [element("b", {}, "no tag")];
}

function show() {
  const { question, estimate } = state;
  document.body.dataset.view = view();
  document.title = `${state.answered} of ${state.budget} · ${state.table}`;
  byId("title").replaceChildren(isolated(state.table), element("small", {}, isolated(state.column)));
  byId("views").hidden = state.isBatch;
  byId("to-row").ariaPressed = String(view() === "row");
  byId("to-grid").ariaPressed = String(view() === "grid");
  byId("progress-text").replaceChildren(element("b", {}, number(state.answered)), ` of ${number(state.budget)}`);
  Object.assign(byId("progress"), { max: state.budget, value: state.answered });
  byId("other").hidden = !state.catchAll;
  byId("other-text").textContent = state.takesSeveral ? "No tag" : "Other";
  byId("skip").disabled = view() !== "row";
  byId("other").disabled = !question;
  byId("undo").disabled = !state.last;
  byId("estimate").replaceChildren(...estimateParts(estimate));
  if (question?.row !== shownRow) showRow(question);
  const suggested = view() === "row" ? question.suggested : null;
  showSuggestion(suggested, question?.confidence);
  const pressed = view() === "grid" ? (grid.choice ?? []) : state.takesSeveral ? ticked : null;
  classList.show(state, suggested ?? [], pressed);
  byId("classes").inert = byId("finder").inert = !question;
  byId("give").hidden = !state.takesSeveral || view() !== "row";
  byId("give").disabled = !ticked.length;
  byId("give-text").textContent = ticked.length ? `Save ${counted(ticked.length, "tag")}` : "Tick the row’s tags";
  showGridFoot();
  if (view() === "end") {
    byId("end-title").textContent = state.answered < state.budget ? "No row is left to ask about" : "That was the last row";
    byId("end-text").textContent = `You gave ${counted(state.answered, "answer")}.`;
  }
}

function showRow(question) {
  shownRow = question?.row;
  ticked = [];
  if (!question) return;
  const card = byId("card");
  card.replaceChildren(element("p", { className: "place" }, question.place), ...cellsOf(question));
  card.scrollTop = 0;
  card.dataset.row = question.row;
  // The arrow keys then scroll a long row, and Enter presses no button a second time.
  if (view() === "row" && document.activeElement.tagName !== "INPUT") card.focus({ preventScroll: true });
}

function showSuggestion(suggested, confidence) {
  const button = byId("suggestion");
  // It keeps its room when there is none, so that the classes do not move under the pointer.
  button.hidden = state.isBatch || view() !== "row";
  button.disabled = !suggested;
  button.replaceChildren(...(suggested
    ? [element("span", {}, "Suggested ", ...named(suggested)), element("small", {}, percent(confidence)), element("kbd", {}, "=")]
    : [element("span", {}, "No suggestion for this row")]));
}

function estimateParts(estimate) {
  if (state.isBatch) return ["A batch shows no suggestion, which could sway your answer."];
  if (!estimate) return ["No estimate of the accuracy yet."];
  const range = `${percent(estimate.low)} to ${percent(estimate.high)}`;
  const what = state.takesSeveral ? "Other rows estimated to get just the right tags: " : "Estimated accuracy on the other rows: ";
  if (estimate.accuracy === null) return [what, element("b", {}, range), ", since the skipped rows may be right or wrong."];
  return [what, element("b", {}, percent(estimate.accuracy)), ` (95% interval ${range})`];
}

function showGridFoot() {
  if (!state || view() !== "grid") return;
  const [count, unseen] = [tiles.rows(true).length, tiles.countUnseen()];
  const noun = state.takesSeveral ? "their tags" : "a class";
  const some = `${number(grid.tiles.length)} of ${counted(grid.total, "unlabeled row")}`;
  let about;
  if (grid.query) about = [grid.total ? `${some} that match.` : "No unlabeled row matches."];
  else if (grid.waiting) about = [`First answer the ${counted(grid.waiting, "row")} that you unticked, one by one.`];
  else if (grid.sample) about = [`Skipped rows would make the estimate too high, so first answer ${counted(grid.sample, "random row")}, one by one.`];
  else if (grid.total) about = [`${some} suggested as `, ...named(grid.choice), ". Untick the wrong ones."];
  else if (grid.canSuggest) about = ["No more rows are suggested as ", ...named(grid.choice), "."];
  else about = ["There are no suggestions yet. Search for a word, or answer more rows one by one."];
  byId("grid-about").replaceChildren(...about);
  byId("tick-all").textContent = count ? "Untick all" : "Tick all";
  byId("tick-all").disabled = !grid.tiles.length;
  byId("confirm").disabled = !grid.choice || !grid.tiles.length;
  let deed = [`Choose ${noun} for these rows`];
  if (grid.choice) deed = unseen ? [`See ${unseen} more ↓`] : [`Label ${counted(count, "row")} as `, ...named(grid.choice)];
  byId("confirm-text").replaceChildren(...deed);
}

// Keys and buttons

const giveTags = () => ticked.length && act(() => answer(ticked));
const skip = () => act(() => answer(null));
const KEYS = {
  "/": () => classList.open(),
  n: () => classList.open({ isNew: true }),
  o: answerOther,
  s: skip,
  u: undo,
  Backspace: undo,
  q: finish,
  "=": takeSuggested,
  G: () => switchTo(!wantsGrid),
  g: () => switchTo(!wantsGrid),
  F: () => switchTo(true).then(() => byId("query").focus()),
  Enter: () => (view() === "grid" ? confirmGrid() : giveTags()),
};

document.onkeydown = (event) => {
  const isInText = event.target.matches("input:not([type=checkbox])");
  const isOnButton = event.key === "Enter" && event.target.matches("button");
  if (!state || isOver || isInText || event.ctrlKey || event.metaKey || event.altKey) return;
  // A key that is held down answers once.
  if (isOnButton) return event.repeat ? event.preventDefault() : undefined;
  if (view() === "grid" && event.key.startsWith("Arrow")) {
    event.preventDefault();
    return tiles.move(event.key);
  }
  const chosen = state.classes.find((each) => each.key === event.key);
  const action = chosen ? () => pick(chosen.code) : KEYS[event.key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || !event.detail) return;
  // After a click, Enter is for the page again. The second click of a double one would answer the next row.
  button.blur();
  if (event.detail > 1 && button.id !== "undo" && !(button.id === "confirm" && tiles.countUnseen())) event.stopPropagation();
}, true);

const BUTTONS = {
  "to-row": () => switchTo(false),
  "to-grid": () => switchTo(true),
  "tick-all": () => tiles.toggleAll(),
  confirm: confirmGrid,
  suggestion: takeSuggested,
  give: giveTags,
  other: answerOther,
  quit: finish,
  save: finish,
  skip,
  undo,
};
for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;

byId("query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => loadGrid().then(show), TYPING_MILLISECONDS);
};
byId("query").onkeydown = (event) => {
  if (["Enter", "Escape"].includes(event.key) && !event.isComposing) event.target.blur();
};

await act(async () => {
  if ((await call("state")) && state.resumed) say(`Resumed with ${counted(state.resumed, "answer")} saved.`);
});
setInterval(poll, POLL_MILLISECONDS);
window.onfocus = document.onvisibilitychange = poll;
