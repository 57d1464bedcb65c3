// Draws one figure, in the app and in the handout. Plotly.react redraws in place: no flash, and zoom survives.

const plotOf = (host) => host.querySelector(".chart-plot");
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

function build(host) {
  host.innerHTML = `<div class="chart-head"><b></b><button class="chart-action" hidden>Show all</button><span></span></div>
    <div class="chart-plot"></div><p class="chart-blank" hidden>Nothing lies in this zoom now. <button class="chart-action">Show all</button></p>
    <p class="chart-reading"></p>`;
  for (const button of host.querySelectorAll(".chart-action")) button.onclick = () => showAll(host);
  for (const format of ["svg", "png", "csv"]) {
    const button = Object.assign(document.createElement("button"), { textContent: format.toUpperCase() });
    button.title = format === "csv" ? "Download this chart's numbers" : "Download this chart";
    button.onclick = () => save(host, format);
    host.querySelector(".chart-head span").append(button);
  }
  host.drawn = null;
}

// Plotly lets a log axis's labels run into one another. Powers of ten stay first, then 2 and 5 times them.
function thinLabels(plot) {
  const rank = (label) => [/^[0.]*1/, /^[0.]*[25]/, /^/].findIndex((digit) => digit.test(label.textContent));
  for (const axis of ["x", "y"].filter((name) => plot.layout[`${name}axis`].type === "log")) {
    const labels = [...plot.querySelectorAll(`.${axis}tick text`)].sort((a, b) => rank(a) - rank(b));
    for (const label of labels) {
      if (/^\dx10$/.test(label.textContent)) label.textContent = `${label.textContent[0]}0`;
      else if (/^\dx10/.test(label.firstChild?.data)) label.firstChild.replaceData(1, 1, "×"); // Plotly writes the letter
    }
    const boxes = labels.map((label) => label.getBoundingClientRect()), kept = [];
    const [start, end, slack] = axis === "x" ? ["left", "right", -4] : ["top", "bottom", 5];
    boxes.forEach((box, k) => {
      const clashes = kept.some((other) => Math.min(box[end], other[end]) - Math.max(box[start], other[start]) > slack);
      labels[k].style.visibility = clashes ? "hidden" : "";
      if (!clashes) kept.push(box);
    });
  }
}

function setText(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

// The zoom is kept while `subject` is. While a slider is `moving`, the axes hold still and only the marks are drawn.
function drawChart(host, figure, reading, subject = "", moving = false) {
  if (!plotOf(host)) build(host);
  const plot = plotOf(host), before = host.drawn;
  setText(host.querySelector("b"), figure.layout.meta.title);
  setText(host.querySelector(".chart-reading"), reading);
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", `${figure.layout.meta.title}. ${reading}`);
  if (before?.subject !== subject) host.zoom = {};
  host.drawn = { figure, reading, subject };
  const wanted = () => figure.frames?.[playerSlider()?.value];
  let frame = wanted();
  if (moving && before && !figure.frames && moveMarks(plot, before.figure, figure)) holdAxes(host);
  else {
    const { data, layout } = themed(host, figure);
    for (const [axis, range] of Object.entries(host.zoom)) layout[axis] = { ...layout[axis], range, autorange: false };
    plot.style.height = `${figure.layout.height}px`;
    plot.laidOutFor = figure.layout;
    Plotly.react(plot, atFrame(data, frame), { ...layout, uirevision: subject }, CONFIG);
    const showFrame = () => frame !== wanted() && Plotly.react(plot, atFrame(data, (frame = wanted())), plot.layout, CONFIG);
    host.showFrame = figure.frames && showFrame;
  }
  if (!before) {
    plot.on("plotly_afterplot", () => thinLabels(plot));
    plot.on("plotly_relayout", (changes) => noteZoom(host, changes));
  }
  offerWayOut(host);
}
