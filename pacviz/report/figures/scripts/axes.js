// A chart's ranges: held still while a slider moves, and zoomed by the reader, with a way back.

const MARGIN = 0.06, HEADROOM = 0.4; // shares of the range
const STEPS_AHEAD = 3; // an axis that must grow leaves room for this many more such steps
const TOO_FLAT = 0.2, TOO_LOOSE = 0.5; // the share of an axis that the marks fill

// Each axis that fits itself to the marks, with their extent. On a log axis these are logarithms, as its range is.
function freeAxes(host) {
  const plot = plotOf(host), { layout } = host.drawn.figure;
  return axesOf(layout).flatMap((name) => {
    const axis = plot._fullLayout[name], { range, autorangeoptions: options } = layout[name];
    if (!axis || range || host.zoom[name] || axis.type === "category" || options?.minallowed !== undefined) return [];
    const extremes = plot._fullData.flatMap((trace) => (trace.visible === true && trace._extremes[axis._id]) || []);
    const values = extremes.flatMap(({ min, max }) => [...min, ...max].map(({ val }) => val));
    const shapes = plot._fullLayout.shapes.filter((shape) => shape[`${name[0]}ref`] === axis._id);
    const ends = shapes.flatMap((shape) => [shape[`${name[0]}0`], shape[`${name[0]}1`]]);
    const all = [...values, ...[...ends, ...(options?.include ?? [])].map((value) => axis.d2l(value))].filter(Number.isFinite);
    const [from, to] = axis.range, low = Math.min(...all), high = Math.max(...all);
    return all.length && from < to ? [{ name, axis, from, to, low, high, fill: (high - low) / (to - from) }] : [];
  });
}

function holdAxes(host) {
  const changes = {};
  for (const { name, axis, from, to, low, high, fill } of freeAxes(host)) {
    const span = Math.max(high, to) - Math.min(low, from), slack = 1e-9 * span, margin = MARGIN * (high - low);
    const below = low < from - slack, above = high > to + slack;
    if (axis.type === "log" && (below || above)) {
      const headroom = Math.max(HEADROOM * span, STEPS_AHEAD * Math.max(from - low, high - to));
      changes[`${name}.range`] = [low - (below ? headroom : Math.max(low - from, MARGIN * span)), high + (above ? headroom : Math.max(to - high, MARGIN * span))];
    } else if (axis.type !== "log" && high > low && (below || above || fill < TOO_FLAT)) {
      changes[`${name}.range`] = [low && low - margin, high + 2 * margin];
    }
  }
  if (Object.keys(changes).length) setRanges(plotOf(host), changes);
}

// Plotly draws everything anew for any change at all, if it sees a shape that is in the legend.
function setRanges(plot, changes) {
  const listed = plot._fullLayout.shapes.filter((shape) => shape.showlegend);
  for (const shape of listed) shape.showlegend = false;
  Plotly.relayout(plot, changes);
  for (const shape of listed) shape.showlegend = true;
}

// Once the slider rests, a chart whose marks have shrunk into a corner is fitted to them again.
const isLoose = (host) => freeAxes(host).some(({ fill }) => fill < TOO_LOOSE);

// The reader's own drag reports each end apart, and a double click reports autorange.
function noteZoom(host, changes) {
  for (const name of axesOf(plotOf(host)._fullLayout)) {
    if (`${name}.range[0]` in changes || `${name}.range[1]` in changes) host.zoom[name] = [...plotOf(host)._fullLayout[name].range];
    if (changes[`${name}.autorange`]) delete host.zoom[name];
  }
  offerWayOut(host);
}

function showAll(host) {
  const { figure, reading, subject } = host.drawn;
  drawChart(host, figure, reading, `${subject} again`); // another subject, so that Plotly forgets the zoom too
  host.drawn.subject = subject;
}

function isInSight(plot, points) {
  const { trace } = points[0], [x, y] = [trace.xaxis, trace.yaxis].map((id) => axisOf(plot, id));
  if (trace.visible !== true || trace.opacity === 0) return false;
  if (!hasMarks(trace)) return true;
  const meets = (axis, ...values) => {
    const pixels = values.map((value) => axis.c2p(value));
    return Math.max(...pixels) >= 0 && Math.min(...pixels) <= axis._length;
  };
  if (trace.type === "bar") return points.some(({ b, s }) => meets(trace.orientation === "h" ? x : y, b, b + s));
  return points.some((point, k) => {
    const next = (trace.mode.includes("lines") && points[k + 1]) || point;
    return meets(x, point.x, next.x) && meets(y, point.y, next.y);
  });
}

function offerWayOut(host) {
  const plot = plotOf(host), zoomed = Object.keys(host.zoom).length > 0;
  host.querySelector(".chart-head .chart-action").hidden = !zoomed;
  host.querySelector(".chart-blank").hidden = !zoomed || plot.calcdata.some((points) => isInSight(plot, points));
}
