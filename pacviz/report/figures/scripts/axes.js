// A chart's axes: held still while a slider moves, zoomed by the reader, and labelled without overlaps.

const MARGIN = 0.06; // The room beyond the marks, as a share of the range.
const HEADROOM = 0.4; // A log axis that must grow takes at least this share more,
const STEPS_AHEAD = 3; // and room for this many more such steps.
const LEAST_FILL = 0.2; // Even during a drag, a linear axis is fitted again once its marks fill less of it than this.

// Each axis that fits itself to the marks: it runs `from` and `to`, and its marks lie between `low` and `high`.
function freeAxes(host) {
  const { layout } = host.drawn.figure;
  return axisNames(layout).flatMap((name) => {
    const { range: fixedRange, autorangeoptions: options } = layout[name];
    if (fixedRange || host.zoom[name] || options?.minallowed !== undefined) return [];
    const axis = axisContents(plotOf(host), name, options?.include);
    if (!axis || axis.type === "category" || !axis.values.length) return [];
    const [from, to] = axis.range;
    if (from >= to) return [];
    const low = Math.min(...axis.values);
    const high = Math.max(...axis.values);
    return [{ name, isLog: axis.type === "log", from, to, low, high, fill: (high - low) / (to - from) }];
  });
}

// The range that a free axis needs during a drag, or null if it can hold still.
function neededRange({ isLog, from, to, low, high, fill }) {
  const span = Math.max(high, to) - Math.min(low, from);
  const rounding = 1e-9 * span;
  const passesBelow = low < from - rounding;
  const passesAbove = high > to + rounding;
  if (isLog) {
    if (!passesBelow && !passesAbove) return null;
    const headroom = Math.max(HEADROOM * span, STEPS_AHEAD * Math.max(from - low, high - to));
    const roomBelow = passesBelow ? headroom : Math.max(low - from, MARGIN * span);
    const roomAbove = passesAbove ? headroom : Math.max(to - high, MARGIN * span);
    return [low - roomBelow, high + roomAbove];
  }
  const fits = !passesBelow && !passesAbove && fill >= LEAST_FILL;
  if (fits || high === low) return null;
  const margin = MARGIN * (high - low);
  if (fill < LEAST_FILL) return [low === 0 ? 0 : low - margin, high + 2 * margin];
  return [passesBelow ? low - 2 * margin : from, passesAbove ? high + 2 * margin : to];
}

function holdAxes(host) {
  const changes = {};
  for (const axis of freeAxes(host)) {
    const range = neededRange(axis);
    if (range) changes[`${axis.name}.range`] = range;
  }
  if (Object.keys(changes).length) setRanges(plotOf(host), changes);
}

// The drawn range of each free axis that means the same in the next figure, by the axis's name.
function rangesToHold(host, next) {
  const meaning = (figure, name) => only(figure.layout[name] ?? {}, ["type", "title", "range"]);
  const kept = freeAxes(host).filter(({ name }) => alike(meaning(host.drawn.figure, name), meaning(next, name)));
  return Object.fromEntries(kept.map(({ name, from, to }) => [name, [from, to]]));
}

// The reader's own drag reports each end of a range apart, and a double click reports autorange.
function noteZoom(host, changes) {
  for (const [key, value] of Object.entries(changes)) {
    const [name, property] = key.split(".");
    if (property?.startsWith("range[")) host.zoom[name] = drawnRange(plotOf(host), name);
    if (property === "autorange" && value) delete host.zoom[name];
  }
  offerShowAll(host);
}

function showAll(host) {
  const { figure, reading, subject } = host.drawn;
  host.zoom = {};
  drawChart(host, figure, reading, subject);
}

function offerShowAll(host) {
  const isZoomed = Object.keys(host.zoom).length > 0;
  host.querySelector(".chart-head .chart-action").hidden = !isZoomed;
  host.querySelector(".chart-blank").hidden = !isZoomed || isAnythingInSight(plotOf(host));
}

// Plotly writes 2×10³ with the letter x, and 20 as 2x10.
function mendMultiplication(label) {
  if (/^\dx10$/.test(label.textContent)) label.textContent = `${label.textContent[0]}0`;
  else if (/^\dx10/.test(label.firstChild?.data)) label.firstChild.replaceData(1, 1, "×");
}

// Powers of ten are kept first, then 2 and 5 times them, then the rest.
const keepingOrder = (label) => [/^[0.]*1/, /^[0.]*[25]/, /^/].findIndex((digit) => digit.test(label.textContent));

// In pixels. Labels side by side need a gap, while the boxes of those above one another hold some blank space.
const LABELS_CLASH = {
  xaxis: (one, other) => Math.min(one.right, other.right) - Math.max(one.left, other.left) > -12,
  yaxis: (one, other) => Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > 5,
};

// Plotly lets a log axis's labels run into one another, so some are hidden.
function thinLabels(plot) {
  for (const [name, clash] of Object.entries(LABELS_CLASH)) {
    if (plot.layout[name].type !== "log") continue;
    const labels = tickLabels(plot, name).sort((one, other) => keepingOrder(one) - keepingOrder(other));
    labels.forEach(mendMultiplication);
    const boxes = labels.map((label) => label.getBoundingClientRect());
    const kept = [];
    boxes.forEach((box, k) => {
      const isHidden = kept.some((other) => clash(box, other));
      labels[k].style.visibility = isHidden ? "hidden" : "";
      if (!isHidden) kept.push(box);
    });
  }
}
