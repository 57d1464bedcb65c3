// The play bar of report/player.py. Every chart with frames follows it, and its slider is the only state.

const PLAY_MS = 2400; // From the first frame to the last.

const playerSlider = () => document.querySelector(".player input");
const playersFrame = (figure) => figure.frames?.[playerSlider()?.value];

// A figure's traces, with the changes that one of its frames makes.
function atFrame(data, frame) {
  const changes = frame?.data ?? [];
  return data.map((trace, k) => ({ ...trace, ...structuredClone(changes[k]) }));
}

// The slider's place, as it is shown and as a link gives it.
function placeOf(slider) {
  const [shown, inLink] = JSON.parse(slider.parentElement.dataset.stops)[slider.value];
  return { shown, inLink };
}

function showPlace(slider) {
  slider.parentElement.querySelector("output").textContent = placeOf(slider).shown;
  for (const host of document.querySelectorAll(".chart")) host.followPlayer?.();
}

// The app listens for this, and writes the place into its link.
function announcePlace(slider) {
  slider.dispatchEvent(new CustomEvent("pacviz-time", { bubbles: true, detail: placeOf(slider).inLink }));
}

function pause(slider) {
  clearTimeout(slider.timer);
  slider.timer = null;
  slider.parentElement.querySelector("button").textContent = "Play";
  announcePlace(slider);
}

// Each step is booked once the last is drawn, so a slow machine plays slowly and stays responsive.
function play(slider) {
  if (!slider.isConnected) return;
  const last = Number(slider.max);
  slider.parentElement.querySelector("button").textContent = "Pause";
  slider.value = (slider.valueAsNumber + 1) % (last + 1);
  showPlace(slider);
  if (slider.valueAsNumber === last) pause(slider);
  else slider.timer = setTimeout(() => play(slider), PLAY_MS / last);
}

function onPlayer(type, selector, act) {
  document.addEventListener(type, ({ target }) => {
    if (target.matches?.(`.player ${selector}`)) act(playerSlider());
  });
}
onPlayer("click", "button", (slider) => (slider.timer ? pause(slider) : play(slider)));
onPlayer("pointerdown", "input", pause);
onPlayer("input", "input", showPlace);
onPlayer("change", "input", announcePlace);
