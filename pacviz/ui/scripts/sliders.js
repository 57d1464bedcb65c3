// Works the sliders that controls.py draws. The browser's own range input handles the mouse, touch and keyboard.

const SWEEP_MS = 3000; // How long ▶ takes from one end to the other.
const REST_MS = 800; // How long after its last move a slider counts as resting.

let sweep = null; // { slider } while one is being swept. Each sweep has a new object.
let lastMovedAt = 0;

const stepsOf = (slider) => JSON.parse(slider.dataset.steps);
const thumbOf = (slider) => slider.querySelector("input");

// Returns the label of that step.
function placeThumb(slider, index) {
  const thumb = thumbOf(slider);
  const label = stepsOf(slider)[index];
  thumb.value = index;
  thumb.setAttribute("aria-valuetext", label);
  thumb.style.setProperty("--share", index / thumb.max);
  slider.querySelector("output").textContent = label;
  slider.classList.add("placed");
  return label;
}

// Puts each thumb where the last rerun had it, or where it has been moved since.
function placeThumbs(selector = ".slider") {
  if (!page) return;
  for (const slider of document.querySelectorAll(selector)) {
    const { key, default: defaultLabel } = slider.dataset;
    const label = moves.has(key) ? (moves.get(key).label ?? defaultLabel) : page.sliders[key];
    const index = stepsOf(slider).indexOf(label);
    if (index >= 0) placeThumb(slider, index);
  }
}
const placeNewThumbs = () => placeThumbs(".slider:not(.placed)");
new MutationObserver(placeNewThumbs).observe(document.body, { childList: true, subtree: true });

function slidersRest() {
  const isHeld = document.querySelector(".slider input:active");
  return !sweep && !isHeld && performance.now() > lastMovedAt + REST_MS;
}

function slideTo(slider, index) {
  lastMovedAt = performance.now();
  const label = placeThumb(slider, index);
  return move(slider.dataset.key, label === slider.dataset.default ? null : label);
}

function showSweeping(slider, isSweeping) {
  slider.classList.toggle("sweeping", isSweeping);
  slider.querySelector(".sweep").ariaLabel = `${isSweeping ? "Pause" : "Play"} ${thumbOf(slider).ariaLabel}`;
}

function stopSweep() {
  if (!sweep) return;
  showSweeping(sweep.slider, false);
  sweep = null;
  writeMoves();
}

// Each step waits for the last to be drawn, so a slow machine plays slowly and skips nothing.
async function startSweep(slider) {
  stopSweep();
  const thisSweep = { slider };
  sweep = thisSweep;
  showSweeping(slider, true);
  const last = Number(thumbOf(slider).max);
  const first = (thumbOf(slider).valueAsNumber + 1) % (last + 1);
  for (let index = first; index <= last && sweep === thisSweep && slider.isConnected; index++) {
    const delay = new Promise((done) => setTimeout(done, SWEEP_MS / last));
    await Promise.all([slideTo(slider, index), delay]);
  }
  if (sweep === thisSweep) stopSweep();
}

// Whatever else the visitor does ends a sweep. The sweep and that gesture are each one step of the history.
function interruptSweep({ target }) {
  if (!sweep || target.matches?.(".sweeping .sweep")) return;
  gestureIsNew = true;
  stopSweep();
  gestureIsNew = true;
}

// A request with no move, so that the server has the page ready before the first.
function prepareFrames() {
  if (!page || page.isPrepared) return;
  page.isPrepared = true;
  follow();
}

function onSliders(type, selector, act) {
  document.addEventListener(type, ({ target }) => {
    if (target.matches?.(`.slider ${selector}`)) act(target.parentElement);
  });
}
onSliders("input", "input", (slider) => slideTo(slider, thumbOf(slider).valueAsNumber));
onSliders("change", "input", writeMoves);
onSliders("click", ".sweep", (slider) => (sweep?.slider === slider ? stopSweep() : startSweep(slider)));
onSliders("pointerover", "input", prepareFrames);
onSliders("focusin", "input", prepareFrames);
onBackOrForward(stopSweep);
addEventListener("pointerdown", interruptSweep, true);
addEventListener("keydown", interruptSweep, true);
