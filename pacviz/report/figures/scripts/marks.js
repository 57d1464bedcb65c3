// Moves a drawn chart's marks to another figure's numbers, in a tenth of the time that Plotly.react takes.
// Most of that time goes on defaults, legends and margins, which a slider leaves alone. Plotly has no public way to
// skip them and still move shapes, so this calls its trace modules itself.

const TRACE_NUMBERS = ["x", "y", "meta", "hovertemplate"], SHAPE_NUMBERS = ["x0", "x1", "y0", "y1"];
const alike = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const without = (object, keys) => Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
const only = (object, keys) => Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));
const hasMarks = ({ type, x, y }) => ["scatter", "bar"].includes(type) && Array.isArray(x) && Array.isArray(y);
const axesOf = (layout) => Object.keys(layout).filter((key) => /^[xy]axis\d*$/.test(key));

// All of a figure that moving its marks cannot change.
function lookOf({ data, layout }) {
  const categories = (values) => values.filter((value) => typeof value === "string");
  const ofTrace = (trace) => [without(trace, TRACE_NUMBERS), categories(trace.x), categories(trace.y), !trace.x.length];
  return [
    data.map((trace) => (hasMarks(trace) ? ofTrace(trace) : trace)),
    layout.shapes?.map((shape) => (shape.type === "line" ? without(shape, SHAPE_NUMBERS) : shape)),
    axesOf(layout).map((name) => without(layout[name], ["ticktext", "autorangeoptions"])),
    without(layout, ["shapes", "meta", ...axesOf(layout)]),
  ];
}

function moveTraces(plot, traces) {
  const full = plot._fullLayout, modules = new Set();
  traces.forEach((trace, k) => {
    const drawn = plot._fullData[k], numbers = only(trace, TRACE_NUMBERS);
    if (!hasMarks(trace)) return;
    Object.assign(plot.data[k], numbers);
    Object.assign(drawn, numbers, { _length: Math.min(trace.x.length, trace.y.length), _extremes: {} });
    if (drawn.visible !== true) return;
    const points = (plot.calcdata[k] = drawn._module.calc(plot, drawn));
    Object.assign(points[0], { t: points[0].t ?? {}, trace: drawn });
    modules.add(drawn._module);
  });
  for (const module of modules) for (const id of full._subplots.cartesian) module.crossTraceCalc(plot, full._plots[id], id);
  full._basePlotModules[0].plot(plot);
}

const axisOf = (plot, reference) => plot._fullLayout[reference.replace(/^([xy])(\d*).*/, "$1axis$2")];

function pixelOf(plot, shape, end) {
  const reference = shape[`${end[0]}ref`], axis = axisOf(plot, reference), value = shape[end];
  if (!reference.endsWith("domain")) return axis._offset + axis.d2p(value);
  return axis._offset + axis._length * (end[0] === "x" ? value : 1 - value);
}

function moveShapes(plot, shapes = []) {
  shapes.forEach((shape, k) => {
    const drawn = plot._fullLayout.shapes[k], group = plot.querySelector(`.shape-group[data-index="${k}"]`);
    if (shape.type !== "line") return;
    const [fromX, fromY] = ["x0", "y0"].map((end) => pixelOf(plot, drawn, end));
    for (const each of [drawn, plot.layout.shapes[k]]) Object.assign(each, only(shape, SHAPE_NUMBERS));
    const [x0, x1, y0, y1] = SHAPE_NUMBERS.map((end) => pixelOf(plot, drawn, end));
    if (!group || !Number.isFinite(x0 + x1 + y0 + y1 + fromX + fromY)) return;
    group.querySelector("path").setAttribute("d", `M${x0},${y0}L${x1},${y1}`);
    const label = group.querySelector(".shape-label");
    label?.setAttribute("transform", `translate(${x0 - fromX},${y0 - fromY})${label.getAttribute("transform") ?? ""}`);
  });
}

const plainLabel = (label) => label.replace(/<[^>]*>/g, "");
const longest = (labels = []) => Math.max(0, ...labels.map((label) => plainLabel(label).length));

function relabel(plot, name, { ticktext, tickvals }) {
  plot._fullLayout[name].ticktext = plot.layout[name].ticktext = ticktext;
  for (const label of plot.querySelectorAll(`.${name.replace("axis", "")}tick text`)) {
    (label.firstElementChild ?? label).textContent = plainLabel(ticktext[tickvals.indexOf(label.__data__.x)]);
    label.setAttribute("data-unformatted", label.textContent);
  }
}

// Says whether it could. If not, the figures differ in more than numbers, and it has changed nothing.
function moveMarks(plot, before, after) {
  const relabelled = axesOf(after.layout).filter((name) => !alike(before.layout[name]?.ticktext, after.layout[name].ticktext));
  const hasRoom = (name) => longest(after.layout[name].ticktext) <= longest(plot.laidOutFor[name]?.ticktext) + 1;
  if (!plot.calcdata || !alike(lookOf(before), lookOf(after)) || !relabelled.every(hasRoom)) return false;
  plot.layout.meta = after.layout.meta;
  if (!alike(before.data, after.data)) moveTraces(plot, after.data);
  moveShapes(plot, after.layout.shapes);
  for (const name of relabelled) relabel(plot, name, after.layout[name]);
  return true;
}
