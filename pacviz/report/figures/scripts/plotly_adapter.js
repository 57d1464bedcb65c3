// Everything that the scripts use of plotly.js beyond its public interface: its computed layout and traces, its trace
// modules, and the elements that it draws. Any release may change these, so no other script touches them.
// tests/browser/test_charts.py checks them, and pyproject.toml accepts only the releases that pass.

const axisNames = (layout) => Object.keys(layout).filter((key) => /^[xy]axis\d*$/.test(key));

// From a trace's or a shape's reference, such as "y2" or "x domain", to the axis that Plotly has computed.
const computedAxis = (plot, reference) => plot._fullLayout[reference.replace(/^([xy])(\d*).*/, "$1axis$2")];

// The traces with Plotly's defaults filled in, and their packed arrays unpacked.
const computedTraces = (plot) => plot._fullData;

// The two ends of an axis as it is drawn. On a log axis they are logarithms.
const drawnRange = (plot, name) => [...plot._fullLayout[name].range];

// An axis's type, its drawn range, and the values on it of all visible marks and lines, in the units of that range.
// `included` are further values that the figure wants in sight. It is null if the axis is not drawn.
function axisContents(plot, name, included = []) {
  const axis = plot._fullLayout[name];
  if (!axis) return null;
  const letter = name[0];
  const visible = plot._fullData.filter((trace) => trace.visible === true);
  const extremes = visible.flatMap((trace) => trace._extremes[axis._id] ?? []);
  const ofMarks = extremes.flatMap(({ min, max }) => [...min, ...max].map(({ val }) => val));
  const shapes = plot._fullLayout.shapes.filter((shape) => shape[`${letter}ref`] === axis._id);
  const ofShapes = shapes.flatMap((shape) => [shape[`${letter}0`], shape[`${letter}1`]]);
  const others = [...ofShapes, ...included].map((value) => axis.d2l(value));
  return { type: axis.type, range: drawnRange(plot, name), values: [...ofMarks, ...others].filter(Number.isFinite) };
}

// Plotly.relayout, without the full redrawing that any shape in the legend would cause.
function setRanges(plot, changes) {
  const inLegend = plot._fullLayout.shapes.filter((shape) => shape.showlegend);
  for (const shape of inLegend) shape.showlegend = false;
  Plotly.relayout(plot, changes);
  for (const shape of inLegend) shape.showlegend = true;
}

function spansPartOf(axis, ...values) {
  const pixels = values.map((value) => axis.c2p(value));
  return Math.max(...pixels) >= 0 && Math.min(...pixels) <= axis._length;
}

function isTraceInSight(plot, points) {
  const { trace } = points[0];
  if (trace.visible !== true || trace.opacity === 0) return false;
  if (!hasMovableMarks(trace)) return true;
  const xAxis = computedAxis(plot, trace.xaxis);
  const yAxis = computedAxis(plot, trace.yaxis);
  if (trace.type === "bar") {
    const along = trace.orientation === "h" ? xAxis : yAxis;
    return points.some(({ b: base, s: size }) => spansPartOf(along, base, base + size));
  }
  const isJoined = trace.mode.includes("lines");
  return points.some((point, k) => {
    const next = (isJoined && points[k + 1]) || point;
    return spansPartOf(xAxis, point.x, next.x) && spansPartOf(yAxis, point.y, next.y);
  });
}

const isAnythingInSight = (plot) => plot.calcdata.some((points) => isTraceInSight(plot, points));

const isDrawn = (plot) => Boolean(plot.calcdata);

// Gives each trace the numbers at its index in `numbers`, unless those are null, and draws only the traces again.
function moveTraces(plot, numbers) {
  const modules = new Set();
  numbers.forEach((changes, k) => {
    if (!changes) return;
    const trace = plot._fullData[k];
    Object.assign(plot.data[k], changes);
    Object.assign(trace, changes, { _length: Math.min(changes.x.length, changes.y.length), _extremes: {} });
    if (trace.visible !== true) return;
    const points = trace._module.calc(plot, trace);
    Object.assign(points[0], { t: points[0].t ?? {}, trace });
    plot.calcdata[k] = points;
    modules.add(trace._module);
  });
  const layout = plot._fullLayout;
  for (const module of modules) {
    for (const id of layout._subplots.cartesian) module.crossTraceCalc(plot, layout._plots[id], id);
  }
  layout._basePlotModules[0].plot(plot);
}

// Where one of a shape's "x0", "x1", "y0" and "y1" is drawn.
function pixelOf(plot, shape, end) {
  const letter = end[0];
  const reference = shape[`${letter}ref`];
  const axis = computedAxis(plot, reference);
  if (!reference.endsWith("domain")) return axis._offset + axis.d2p(shape[end]);
  const share = letter === "x" ? shape[end] : 1 - shape[end];
  return axis._offset + axis._length * share;
}

// Moves the line that is the layout's shape number `index`, and its label, to the new `ends`.
function moveLine(plot, index, ends) {
  const shape = plot._fullLayout.shapes[index];
  const [oldX, oldY] = ["x0", "y0"].map((end) => pixelOf(plot, shape, end));
  Object.assign(shape, ends);
  Object.assign(plot.layout.shapes[index], ends);
  const [x0, x1, y0, y1] = ["x0", "x1", "y0", "y1"].map((end) => pixelOf(plot, shape, end));
  const group = plot.querySelector(`.shape-group[data-index="${index}"]`);
  if (!group || ![x0, x1, y0, y1, oldX, oldY].every(Number.isFinite)) return;
  group.querySelector("path").setAttribute("d", `M${x0},${y0}L${x1},${y1}`);
  const label = group.querySelector(".shape-label");
  label?.setAttribute("transform", `translate(${x0 - oldX},${y0 - oldY})${label.getAttribute("transform") ?? ""}`);
}

// The elements of an axis's tick labels.
const tickLabels = (plot, name) => [...plot.querySelectorAll(`.${name.replace("axis", "")}tick text`)];

// Rewrites an axis's tick labels where they stand. Of a label that is partly bold, only the last part can change.
function relabelTicks(plot, name, { ticktext, tickvals }) {
  plot._fullLayout[name].ticktext = ticktext;
  plot.layout[name].ticktext = ticktext;
  for (const label of tickLabels(plot, name)) {
    const text = ticktext[tickvals.indexOf(label.__data__.x)];
    const lastPart = [...label.childNodes].findLast((node) => node.textContent);
    lastPart.textContent = text.split(/<[^>]*>/).findLast(Boolean);
    label.setAttribute("data-unformatted", text);
  }
}

// The plot as it stands. Plotly.toImage would draw it anew, with the labels that were hidden.
const svgSnapshot = (plot) => Plotly.Snapshot.toSVG(plot, "svg");
