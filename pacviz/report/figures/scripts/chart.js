// Draws one figure, in the app and in the handout. The scripts of this folder are joined, and share one scope.
// A chart's "host" is the element that holds its title, its buttons, Plotly's plot and the line on how to read it.

const PLOT_CONFIG = { displayModeBar: false, responsive: true, doubleClick: "autosize", showTips: false };
const TRANSPARENT = "rgba(0, 0, 0, 0)";

const plotOf = (host) => host.querySelector(".chart-plot");

function backgroundOf(element) {
  for (let node = element; node; node = node.parentElement) {
    const colour = getComputedStyle(node).backgroundColor;
    if (colour !== TRANSPARENT) return colour;
  }
  return "white";
}

// On a phone, a column of names and one of numbers would leave no room for the plot, so each name goes above its row.
function withNamesAbove(layout) {
  const withinPlot = { side: "right", anchor: "free", position: 0, automargin: false };
  const yaxis = { ...layout.yaxis, ...withinPlot, ticklabelstandoff: 0, ticklabelshift: 14 };
  const [bottom, top] = yaxis.range;
  const range = [bottom, top - 0.3];
  return { height: Math.round(1.5 * layout.height), yaxis: { ...yaxis, range }, yaxis2: { ...layout.yaxis2, range } };
}

// A copy of the figure, without its frames, in the page's colours and type.
function themed(host, figure) {
  const { color, fontFamily } = getComputedStyle(host);
  const json = JSON.stringify({ ...figure, frames: [] });
  const { data, layout } = JSON.parse(json.replaceAll('"currentColor"', `"${color}"`));
  const pageScale = parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
  const isNarrow = host.clientWidth < 400;
  const hasTextColumns = layout.yaxis2?.ticktext && layout.yaxis.automargin;
  const size = (isNarrow ? 13 : 14.5) * pageScale;
  const axis = { gridcolor: "rgba(138,143,152,0.2)", tickangle: 0, title: { font: { size } } };
  const isTouchScreen = matchMedia("(pointer: coarse)").matches;
  return {
    data,
    layout: {
      ...layout,
      ...(isNarrow && hasTextColumns && withNamesAbove(layout)),
      template: { layout: { xaxis: axis, yaxis: axis } },
      font: { color, family: fontFamily, size },
      paper_bgcolor: TRANSPARENT,
      plot_bgcolor: TRANSPARENT,
      hoverlabel: { bgcolor: backgroundOf(host), font: { color }, namelength: -1 },
      dragmode: isTouchScreen ? false : "zoom", // There a drag must scroll the page.
    },
  };
}

function buildHost(host) {
  host.innerHTML = `
    <div class="chart-head"><b></b><button class="chart-action" hidden>Show all</button><span></span></div>
    <div class="chart-plot"></div>
    <p class="chart-blank" hidden>Nothing lies in this zoom now. <button class="chart-action">Show all</button></p>
    <p class="chart-reading"></p>`;
  for (const button of host.querySelectorAll(".chart-action")) button.onclick = () => showAll(host);
  for (const format of ["svg", "png", "csv"]) {
    const button = document.createElement("button");
    button.textContent = format.toUpperCase();
    button.title = format === "csv" ? "Download this chart's numbers" : "Download this chart";
    button.onclick = () => saveChart(host, format);
    host.querySelector(".chart-head span").append(button);
  }
  host.drawn = null;
}

// Setting the same text again would lay the page out again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Plotly.react redraws in place, so nothing flashes. Every axis that is not among the `ranges` is fitted.
function drawInFull(host, figure, subject, ranges) {
  const plot = plotOf(host);
  const { data, layout } = themed(host, figure);
  for (const [name, range] of Object.entries(ranges)) layout[name] = { ...layout[name], range, autorange: false };
  // This keeps hidden what the reader hid. On the whole layout, it would also keep each range that a drag widened.
  layout.legend = { ...layout.legend, uirevision: subject };
  plot.style.height = `${layout.height}px`;
  plot.laidOutFor = figure.layout;
  let frame = playersFrame(figure);
  Plotly.react(plot, atFrame(data, frame), layout, PLOT_CONFIG);

  function followPlayer() {
    if (frame === playersFrame(figure)) return;
    frame = playersFrame(figure);
    Plotly.react(plot, atFrame(data, frame), plot.layout, PLOT_CONFIG);
  }
  host.followPlayer = figure.frames ? followPlayer : null;
}

// Draws `figure` in `host`, with `reading` below it. The reader's zoom is kept for as long as `subject` is the same.
// While a slider is `moving`, the axes hold still and only the marks are drawn, if that is all that changed.
function drawChart(host, figure, reading, subject = "", moving = false) {
  if (!plotOf(host)) buildHost(host);
  const plot = plotOf(host);
  const { title } = figure.layout.meta;
  setText(host.querySelector("b"), title);
  setText(host.querySelector(".chart-reading"), reading.replace(/ ([×±]) (?=\d)/g, "\u00a0$1\u00a0"));
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", `${title}. ${reading}`);

  const before = host.drawn;
  const isSameSubject = before?.subject === subject;
  if (!isSameSubject) host.zoom = {};
  const holds = moving && isSameSubject && !figure.frames && isDrawn(plot);
  const marksMoved = holds && moveMarks(plot, before.figure, figure);
  if (!marksMoved) drawInFull(host, figure, subject, { ...(holds && rangesToHold(host, figure)), ...host.zoom });
  host.drawn = { figure, reading, subject };
  if (holds) holdAxes(host);

  if (!before) {
    plot.on("plotly_afterplot", () => thinLabels(plot));
    plot.on("plotly_relayout", (changes) => noteZoom(host, changes));
  }
  offerShowAll(host);
}
