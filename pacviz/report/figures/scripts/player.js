// A chart with frames follows the page's play bar, whose slider is the only state.
const playerSlider = () => document.querySelector(".player input");
const stopOf = (slider) => JSON.parse(slider.parentElement.dataset.stops)[slider.value];

function showStop(slider) {
  slider.parentElement.querySelector("output").textContent = stopOf(slider)[0];
  for (const host of document.querySelectorAll(".chart")) host.showFrame?.();
}

function writeStop(slider) {
  slider.dispatchEvent(new CustomEvent("pacviz-time", { bubbles: true, detail: stopOf(slider)[1] }));
}

function pause(slider) {
  clearTimeout(slider.timer);
  slider.timer = null;
  slider.parentElement.querySelector("button").textContent = "Play";
  writeStop(slider);
}

function play(slider) {
  // Each step is booked once the last is drawn, so a slow machine plays slowly and stays responsive.
  const step = () => {
    if (!slider.isConnected) return;
    slider.value = (slider.valueAsNumber + 1) % (Number(slider.max) + 1);
    showStop(slider);
    if (slider.value === slider.max) pause(slider);
    else slider.timer = setTimeout(step, 2400 / slider.max);
  };
  slider.parentElement.querySelector("button").textContent = "Pause";
  step();
}

{
  const on = (type, selector, act) =>
    document.addEventListener(type, ({ target }) => target.matches?.(selector) && act(playerSlider()));
  on("click", ".player button", (slider) => (slider.timer ? pause(slider) : play(slider)));
  on("pointerdown", ".player input", pause);
  on("input", ".player input", showStop);
  on("change", ".player input", writeStop);
}

function atFrame(data, frame) {
  const changes = frame?.data ?? [];
  return data.map((trace, k) => ({ ...trace, ...structuredClone(changes[k]) }));
}
