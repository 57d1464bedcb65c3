// Keeps the page in step with the sliders, by asking the server for frames (see frames.py). One request is out at a
// time, and the next carries only the latest positions, so no queue builds up.

const LONGEST_WAIT_FOR_RERUN_MS = 5000;
const OVERTAKEN = "overtaken"; // The server's answer to a move on a page that a rerun is replacing.

let page = null; // What the last rerun showed: see `sync` in elements.py.
const moves = new Map(); // Those since that rerun, by slider: { label, number }. The label is null at the default.
let lastMade = 0; // The number of the latest move.
let lastShown = 0; // The number of the move that is on the screen.
let catchingUp = null;
let stopWaitingForRerun = () => {};

const nextPaint = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

function nextRerun() {
  return new Promise((done) => {
    stopWaitingForRerun = done;
    setTimeout(done, LONGEST_WAIT_FOR_RERUN_MS);
  });
}

function writeMoves() {
  const url = new URL(location);
  for (const [key, { label }] of moves) {
    if (label === null) url.searchParams.delete(key);
    else url.searchParams.set(key, label);
  }
  history.replaceState(history.state, "", url);
}

// For when the address holds the whole state, and a rerun is about to show it.
function forgetMoves() {
  moves.clear();
  lastShown = lastMade;
}
onBackOrForward(forgetMoves);

// The rerun that this starts may wait its turn, and then drops whatever moves the server has heard meanwhile.
addEventListener("popstate", () => {
  if (page) page.isBeingReplaced = true;
});

// Gives the parts that changed, OVERTAKEN, or null if the moves take a rerun.
async function fetchFrame(number) {
  if (page.isBeingReplaced) return OVERTAKEN;
  const labels = Object.fromEntries([...moves].map(([key, { label }]) => [key, label]));
  const body = JSON.stringify({ token: page.token, rerun: page.rerun, number, moves: labels });
  try {
    const reply = await fetch("pacviz/frame", { method: "POST", body });
    return reply.ok ? await reply.json() : null;
  } catch {
    return null;
  }
}

// Swaps in all parts before the browser paints. A rerun's parts arrive before the word that it has finished. They have
// taken more moves than `page`, so a late frame leaves them alone.
function showFrame(parts) {
  const ofKind = (prefix) => Object.entries(parts).filter(([name]) => name.startsWith(prefix));
  // Charts come first, since they measure the page, which would be laid out again after each changed sentence.
  for (const [name, chart] of ofKind("chart-")) {
    const host = charts.get(name);
    if (host?.movesTaken <= page.taken) showChart(host, chart, true);
  }
  page.about = parts.about ?? page.about;
  for (const [name, markup] of ofKind("html-")) {
    const part = document.querySelector(`[data-part=${name}]`);
    if (part?.dataset.moves <= page.taken) part.innerHTML = markup;
  }
}

async function catchUp() {
  do {
    const number = lastMade;
    const askedOn = page;
    const stillApplies = () => page === askedOn && moves.size > 0; // A rerun, or Back, may come while we wait.
    const parts = await fetchFrame(number);
    // The address may not yet hold the click that started that rerun, so a rerun from it would undo the click.
    if (parts === OVERTAKEN && stillApplies()) await nextRerun();
    if (!stillApplies()) continue;
    if (parts && parts !== OVERTAKEN) {
      showFrame(parts);
    } else {
      writeMoves();
      rerunFromAddress();
      await nextRerun();
    }
    lastShown = Math.max(lastShown, number);
    dispatchEvent(new CustomEvent("pacviz-shown", { detail: number })); // Benchmarks and tests listen for this.
    await nextPaint();
  } while (lastShown < lastMade);
}

// Resolves once the screen shows the latest move.
function follow() {
  catchingUp ??= catchUp().finally(() => (catchingUp = null));
  return catchingUp;
}

function move(key, label) {
  lastMade += 1;
  moves.set(key, { label, number: lastMade });
  return page && follow();
}

function noteRerun(rerun) {
  page = rerun;
  for (const [key, { number }] of moves) {
    if (number <= page.taken) moves.delete(key);
  }
  if (page.toTop) scrollToTop();
  placeThumbs();
  stopWaitingForRerun();
  if (moves.size) {
    lastShown = Math.min(page.taken, lastMade - 1);
    follow().then(writeMoves);
  } else {
    lastShown = lastMade;
  }
}

// The play bar of a chart with frames needs no server, but its place belongs in the link.
addEventListener("pacviz-time", ({ detail: label }) => {
  move("time", label);
  writeMoves();
});
