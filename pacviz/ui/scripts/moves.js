// Keeps the page in step with the sliders. One request is out at a time, and the next carries only the latest
// positions, so no queue builds up. A frame's parts are all swapped in before the browser paints.

const RERUN_PATIENCE_MS = 5000;
let page = null; // what the last rerun showed: see `sync` in elements.py
const moves = new Map(); // since that rerun, by key: { label, number }, with no label at the default
let made = 0, shown = 0; // the numbers of the latest move, and of the one on the screen
let following = null, rerunArrived = () => {};

const nextPaint = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
const nextRerun = () => new Promise((done) => setTimeout((rerunArrived = done), RERUN_PATIENCE_MS));

function writeMoves() {
  const url = new URL(location);
  for (const [key, { label }] of moves) label === null ? url.searchParams.delete(key) : url.searchParams.set(key, label);
  history.replaceState(history.state, "", url);
}

// The rerun that this starts may wait its turn, and then drops whatever moves the server has heard meanwhile.
addEventListener("popstate", () => page && (page.leaving = true));

async function fetchFrame(number) {
  if (page.leaving) return "overtaken";
  const labels = Object.fromEntries([...moves].map(([key, { label }]) => [key, label]));
  const body = JSON.stringify({ token: page.token, rerun: page.rerun, number, moves: labels });
  const reply = await fetch("pacviz/frame", { method: "POST", body }).catch(() => null);
  return reply?.ok ? reply.json().catch(() => null) : null;
}

function setFoldLabel(name, label) {
  const text = document.querySelector(`.st-key-${name} summary p`)?.firstChild;
  if (text) text.nodeValue = label;
}

// A rerun's parts arrive before the word that it has finished. They count more moves, and a late frame leaves them.
function showFrame(parts) {
  // Charts come first: they measure the page, which would be laid out again after each changed sentence.
  const named = (kind) => Object.entries(parts).filter(([name]) => name.startsWith(kind));
  for (const [name, chart] of named("chart-")) {
    if (charts.get(name)?.moves <= page.taken) showChart(charts.get(name), chart, true);
  }
  page.about = parts.about ?? page.about;
  for (const [name, label] of named("details-")) setFoldLabel(name, label);
  for (const [name, markup] of named("html-")) {
    const part = document.querySelector(`[data-part=${name}]`);
    if (part?.dataset.moves <= page.taken) part.innerHTML = markup;
  }
}

async function catchUp() {
  do {
    const number = made, from = page, parts = await fetchFrame(number);
    // The address may not yet hold the click that started that rerun, so a rerun from it would undo the click.
    if (parts === "overtaken" && from === page && moves.size) await nextRerun();
    if (from !== page || !moves.size) continue; // a rerun, or Back, has overtaken it
    if (parts && parts !== "overtaken") showFrame(parts);
    else {
      writeMoves();
      rerunFromAddress();
      await nextRerun();
    }
    shown = Math.max(shown, number);
    dispatchEvent(new CustomEvent("pacviz-shown", { detail: number }));
    await nextPaint();
  } while (shown < made);
}

// Resolves once the screen shows the latest move.
const follow = () => (following ??= catchUp().finally(() => (following = null)));

function move(key, label) {
  moves.set(key, { label, number: ++made });
  return page && follow();
}

// The address now holds the whole state, and the rerun that it starts will show it.
addEventListener("popstate", ({ isTrusted }) => isTrusted && forgetMoves());
function forgetMoves() {
  moves.clear();
  shown = made;
}

function sync(latest) {
  page = latest;
  for (const [key, { number }] of moves) if (number <= page.taken) moves.delete(key);
  for (const [name, label] of Object.entries(page.folds)) setFoldLabel(name, label);
  placeThumbs();
  rerunArrived();
  shown = moves.size ? Math.min(page.taken, made - 1) : made;
  if (moves.size) follow().then(writeMoves);
}

// The play bar of a chart with frames needs no server, but its place belongs in the link.
addEventListener("pacviz-time", ({ detail }) => (move("time", detail), writeMoves()));
