// The sliders that controls.py draws. The browser's own range input does the mouse, touch and keyboard.

const SWEEP_MS = 3000, REST_MS = 800;
const stepsOf = (slider) => JSON.parse(slider.dataset.steps);
const thumbOf = (slider) => slider.querySelector("input");

function place(slider, index) {
  const thumb = thumbOf(slider), label = stepsOf(slider)[index];
  thumb.value = index;
  thumb.setAttribute("aria-valuetext", label);
  thumb.style.setProperty("--share", index / thumb.max);
  slider.querySelector("output").textContent = label;
  slider.classList.add("placed");
  return label;
}

function placeThumbs(selector = ".slider") {
  for (const slider of page ? document.querySelectorAll(selector) : []) {
    const { key } = slider.dataset;
    const label = moves.has(key) ? (moves.get(key).label ?? slider.dataset.default) : page.sliders[key];
    const index = stepsOf(slider).indexOf(label);
    if (index >= 0) place(slider, index);
  }
}
new MutationObserver(() => placeThumbs(".slider:not(.placed)")).observe(document.body, { childList: true, subtree: true });

let sweeping = null, movedAt = 0;
const slidersRest = () => !sweeping && !document.querySelector(".slider input:active") && performance.now() > movedAt + REST_MS;

function slideTo(slider, index) {
  movedAt = performance.now();
  const label = place(slider, index);
  return move(slider.dataset.key, label === slider.dataset.default ? null : label);
}

function setSweeping(slider) {
  for (const [each, word] of [[sweeping, "Play"], [slider, "Pause"]].filter(([each]) => each)) {
    each.classList.toggle("sweeping", each === slider);
    each.querySelector(".sweep").ariaLabel = `${word} ${thumbOf(each).ariaLabel}`;
  }
  if (sweeping) writeMoves();
  sweeping = slider;
}

// Each step waits for the last to be drawn, so a slow machine plays slowly and skips nothing.
async function sweep(slider) {
  const thumb = thumbOf(slider), last = Number(thumb.max), turn = (slider.turn = Symbol());
  const goesOn = () => sweeping === slider && slider.turn === turn;
  setSweeping(slider);
  for (let index = (thumb.valueAsNumber + 1) % (last + 1); index <= last && goesOn() && slider.isConnected; index++) {
    await Promise.all([slideTo(slider, index), new Promise((done) => setTimeout(done, SWEEP_MS / last))]);
  }
  if (goesOn()) setSweeping(null);
}

function onSliders(type, selector, act) {
  document.addEventListener(type, ({ target }) => target.matches?.(`.slider ${selector}`) && act(target.parentElement));
}
onSliders("input", "input", (slider) => slideTo(slider, thumbOf(slider).valueAsNumber));
onSliders("change", "input", writeMoves);
onSliders("click", ".sweep", (slider) => (sweeping === slider ? setSweeping(null) : sweep(slider)));
// An empty request, so that the server has the page ready before the first move.
for (const type of ["pointerover", "focusin"]) onSliders(type, "input", () => page && !page.ready && (page.ready = follow()));
// Whatever else the visitor does ends a sweep.
addEventListener("popstate", ({ isTrusted }) => isTrusted && setSweeping(null));
for (const type of ["pointerdown", "keydown"]) {
  const stop = ({ target }) => {
    if (!sweeping || target.matches?.(".sweeping .sweep")) return;
    gestureIsNew = true;
    setSweeping(null);
    gestureIsNew = true;
  };
  addEventListener(type, stop, true);
}
