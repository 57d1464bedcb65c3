// Moves a drawn chart's marks to another figure's numbers, in a tenth of the time that Plotly.react takes.
// Most of that time goes on defaults, legends and margins, which a slider leaves alone.

const TRACE_NUMBERS = ["x", "y", "meta", "hovertemplate"];
const LINE_NUMBERS = ["x0", "x1", "y0", "y1"];

const alike = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const without = (object, keys) => Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
const only = (object, keys) => Object.fromEntries(Object.entries(object).filter(([key]) => keys.includes(key)));
const withoutTags = (text) => text.replace(/<[^>]*>/g, "");
const hasMovableMarks = ({ type, x, y }) => ["scatter", "bar"].includes(type) && Array.isArray(x) && Array.isArray(y);

function fixedPartOfTrace(trace) {
  if (!hasMovableMarks(trace)) return trace;
  const categories = [trace.x, trace.y].map((values) => values.filter((value) => typeof value === "string"));
  const isEmpty = trace.x.length === 0;
  return [without(trace, TRACE_NUMBERS), categories, isEmpty];
}

// All of a figure that moving its marks cannot change.
function fixedPart({ data, layout }) {
  const axes = axisNames(layout);
  return [
    data.map(fixedPartOfTrace),
    layout.shapes?.map((shape) => (shape.type === "line" ? without(shape, LINE_NUMBERS) : shape)),
    axes.map((name) => without(layout[name], ["ticktext", "autorangeoptions"])),
    without(layout, ["shapes", "meta", ...axes]),
  ];
}

const longestLabel = (axis) => Math.max(0, ...(axis?.ticktext ?? []).map((label) => withoutTags(label).length));

// Returns whether it could. If not, the figures differ in more than numbers, and nothing has been changed.
function moveMarks(plot, before, after) {
  const { data, layout } = after;
  const relabelled = axisNames(layout).filter((name) => !alike(before.layout[name]?.ticktext, layout[name].ticktext));
  const outgrowsMargin = (name) =>
    layout[name].automargin && longestLabel(layout[name]) > longestLabel(plot.laidOutFor[name]) + 1;
  if (relabelled.some(outgrowsMargin) || !alike(fixedPart(before), fixedPart(after))) return false;

  plot.layout.meta = layout.meta;
  if (!alike(before.data, data)) {
    moveTraces(plot, data.map((trace) => (hasMovableMarks(trace) ? only(trace, TRACE_NUMBERS) : null)));
  }
  layout.shapes?.forEach((shape, index) => {
    if (shape.type === "line") moveLine(plot, index, only(shape, LINE_NUMBERS));
  });
  for (const name of relabelled) relabelTicks(plot, name, layout[name]);
  return true;
}
