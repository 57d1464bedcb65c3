// Draws one figure, in the app and in the handout. Plotly.react redraws in place: no flash, and zoom survives.

const CONFIG = { displayModeBar: false, responsive: true, doubleClick: "autosize", showTips: false };

function backgroundOf(element) {
  for (let node = element; node; node = node.parentElement) {
    const colour = getComputedStyle(node).backgroundColor;
    if (colour !== "rgba(0, 0, 0, 0)") return colour;
  }
  return "white";
}

function themed(host, figure) {
  const style = getComputedStyle(host);
  const scale = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  const { data, layout } = JSON.parse(JSON.stringify({ ...figure, frames: [] }).replaceAll('"currentColor"', `"${style.color}"`));
  const size = (host.clientWidth < 400 ? 13 : 14.5) * scale;
  const axes = { gridcolor: "rgba(138,143,152,0.2)", tickangle: 0, title: { font: { size } } };
  return {
    data,
    layout: {
      ...layout,
      template: { layout: { xaxis: axes, yaxis: axes } },
      font: { color: style.color, family: style.fontFamily, size },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      hoverlabel: { bgcolor: backgroundOf(host), font: { color: style.color }, namelength: -1 },
      // On a touch screen a drag must scroll the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    },
  };
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/<[^>]*>/g, "");
  return `"${(/^[=+\-@\t\r]/.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
}

function csvOf(plot) {
  const axisName = (axis, fallback) => plot.layout[axis].title?.text || fallback;
  const rows = [];
  for (const trace of plot._fullData.filter(({ type }) => type !== "contour")) {
    const at = (axis, i) => trace[axis]?.[i] ?? trace[`${axis}0`] + i * trace[`d${axis}`];
    const colour = (i) => (typeof trace.marker?.color === "object" ? [trace.marker.color[i]] : []);
    if (trace.z) {
      trace.z.forEach((row, j) => row.forEach((z, i) => rows.push([trace.name, at("x", i), at("y", j), z])));
    } else {
      Array.from(trace.x ?? []).forEach((x, i) => {
        const y = trace.meta?.rows?.[i] ?? trace.y[i];
        if (x !== null && y !== null) rows.push([trace.name, trace.meta?.x?.[i] ?? x, y, ...colour(i)]);
      });
    }
  }
  const header = ["series", axisName("xaxis", "x"), axisName("yaxis", "y")];
  if (rows.some((row) => row.length > 3)) header.push("value");
  return [header, ...rows].map((row) => header.map((_, k) => csvCell(row[k])).join(",")).join("\n") + "\n";
}

async function save(host, plot, format) {
  const shown = host.showFrame && document.querySelector(".player output");
  const title = plot.layout.meta.title + (shown ? `, ${shown.textContent}` : "");
  let url;
  if (format === "csv") {
    url = URL.createObjectURL(new Blob(["\ufeff", csvOf(plot)], { type: "text/csv" }));
  } else {
    const layout = {
      ...plot.layout,
      paper_bgcolor: backgroundOf(host),
      title: { text: title.replaceAll("<", "&lt;"), x: 0.01, y: 0.98, yanchor: "top" },
      margin: { ...plot.layout.margin, t: 90 },
    };
    const size = { width: 900, height: 540, scale: format === "png" ? 2 : 1 };
    url = await Plotly.toImage({ data: plot.data, layout }, { format, ...size });
  }
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  Object.assign(document.createElement("a"), { href: url, download: `${name}.${format}` }).click();
}

function build(host) {
  host.innerHTML = `<div class="chart-head"><b></b><span></span></div><div class="chart-plot"></div><p class="chart-reading"></p>`;
  for (const format of ["svg", "png", "csv"]) {
    const button = Object.assign(document.createElement("button"), { textContent: format.toUpperCase() });
    button.title = format === "csv" ? "Download this chart's numbers" : "Download this chart";
    button.onclick = () => save(host, host.querySelector(".chart-plot"), format);
    host.querySelector(".chart-head span").append(button);
  }
}

// Plotly lets a log axis's labels run into one another. Powers of ten stay first, then 2 and 5 times them.
function thinLabels(plot) {
  const rank = (label) => [/^[0.]*1/, /^[0.]*[25]/, /^/].findIndex((digit) => digit.test(label.textContent));
  for (const axis of ["x", "y"].filter((name) => plot.layout[`${name}axis`].type === "log")) {
    const labels = [...plot.querySelectorAll(`.${axis}tick text`)].sort((a, b) => rank(a) - rank(b));
    for (const label of labels) if (/^\dx10$/.test(label.textContent)) label.textContent = `${label.textContent[0]}0`;
    const boxes = labels.map((label) => label.getBoundingClientRect()), kept = [];
    const [start, end, slack] = axis === "x" ? ["left", "right", -4] : ["top", "bottom", 5];
    boxes.forEach((box, k) => {
      const clashes = kept.some((other) => Math.min(box[end], other[end]) - Math.max(box[start], other[start]) > slack);
      labels[k].style.visibility = clashes ? "hidden" : "";
      if (!clashes) kept.push(box);
    });
  }
}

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

if (!window.pacvizPlayer) {
  window.pacvizPlayer = true;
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

function drawChart(host, figure, reading, subject = "") {
  if (!host.querySelector(".chart-plot")) build(host);
  host.querySelector("b").textContent = figure.layout.meta.title;
  host.querySelector(".chart-reading").textContent = reading;
  const plot = host.querySelector(".chart-plot");
  plot.style.height = `${figure.layout.height}px`;
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", `${figure.layout.meta.title}. ${reading}`);
  const { data, layout } = themed(host, figure);
  layout.uirevision = subject;
  const wanted = () => figure.frames?.[playerSlider()?.value];
  let frame = wanted();
  Plotly.react(plot, atFrame(data, frame), layout, CONFIG);
  const showFrame = () => frame !== wanted() && Plotly.react(plot, atFrame(data, (frame = wanted())), plot.layout, CONFIG);
  host.showFrame = figure.frames && showFrame;
  host.thinning ??= plot.on("plotly_afterplot", () => thinLabels(plot));
}
