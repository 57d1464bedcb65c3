// Saves a chart as SVG, PNG or CSV. A picture says what it shows, since it will be read away from its page.

const PICTURE = { width: 900, height: 580 };
const PICTURE_FONT = "Arial, Helvetica, sans-serif"; // A picture cannot load the page's font.
const CHARACTERS_PER_LINE = 125;

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = withoutTags(value);
  const looksLikeFormula = /^[=+\-@\t\r]/.test(text); // A spreadsheet would run it.
  return `"${looksLikeFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

// Each row of a CSV file is a series' name, x, y and perhaps a value.
function rowsOfMap(trace) {
  const x = (i) => trace.x?.[i] ?? trace.x0 + i * trace.dx;
  const y = (j) => trace.y?.[j] ?? trace.y0 + j * trace.dy;
  return trace.z.flatMap((row, j) => Array.from(row, (z, i) => [trace.name, x(i), y(j), z]));
}

function rowsOfMarks(trace) {
  const colours = trace.marker?.colorscale ? trace.marker.color : null; // Only on a scale do they stand for numbers.
  const holdsSeveralCurves = trace.mode === "lines" && trace.x?.includes(null); // A null ends each curve.
  const rows = [];
  let curve = 1;
  Array.from(trace.x ?? []).forEach((x, i) => {
    if (x === null) curve++;
    const y = trace.meta?.rows?.[i] ?? trace.y[i];
    if (x === null || y === null) return;
    const row = [holdsSeveralCurves ? `${trace.name} ${curve}` : trace.name, trace.meta?.x?.[i] ?? x, y];
    rows.push(colours ? [...row, colours[i]] : row);
  });
  return rows;
}

// A named line across the plot has only one coordinate.
function rowsOfLine({ name, label, xref, x0, y0 }) {
  const series = (name ?? label?.text)?.trim();
  if (!series) return [];
  const isHorizontal = xref.endsWith("domain");
  return [isHorizontal ? [series, null, y0] : [series, x0, null]];
}

function csvOf(plot) {
  // An outline is no data, and nor are the nameless points that only make room on an axis.
  const traces = computedTraces(plot).filter(({ type, name }) => type !== "contour" && name);
  const rows = [
    ...traces.flatMap((trace) => (trace.z ? rowsOfMap(trace) : rowsOfMarks(trace))),
    ...(plot.layout.shapes ?? []).flatMap(rowsOfLine),
  ];
  // An axis with no title lists named rows, or is the height of a curve.
  const untitled = rows.some((row) => typeof row[2] === "string") ? "name" : "height";
  const header = ["series", plot.layout.xaxis.title?.text || "position", plot.layout.yaxis.title?.text || untitled];
  if (rows.some((row) => row.length > header.length)) header.push("value");
  const lines = [header, ...rows].map((row) => header.map((_, k) => csvCell(row[k])).join(","));
  return `${lines.join("\n")}\n`;
}

const escapeTags = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const wrapLines = (text) => text.match(new RegExp(`[^ ].{0,${CHARACTERS_PER_LINE}}(?= |$)|[^ ]+`, "g")) ?? [];

function pictureLayout(host, title) {
  const shown = plotOf(host).layout;
  const lines = [host.querySelector(".chart-reading").textContent, host.describeSettings?.() ?? ""].flatMap(wrapLines);
  const font = { ...shown.font, family: PICTURE_FONT, size: 14 };
  const subtitle = { text: lines.map(escapeTags).join("<br>"), font: { ...font, size: 13 } };
  const layout = {
    ...structuredClone(shown),
    ...PICTURE,
    font,
    paper_bgcolor: backgroundOf(host),
    title: { text: escapeTags(title), subtitle, x: 0.012, y: 1, yanchor: "top", pad: { t: 14 } },
    legend: { ...shown.legend, orientation: "v", x: 1.02, xanchor: "left", y: 1, yanchor: "top" },
    margin: { l: 16, r: 24, b: 16, t: 62 + 17 * lines.length },
  };
  if (layout.yaxis2) {
    // A second axis takes the right-hand side, so the legend goes on top.
    layout.legend = { orientation: "h", x: 0, y: 1, yanchor: "bottom" };
    layout.margin.t += 24;
  }
  return layout;
}

// On the page, dashed curves share a solid curve's entry in the legend. In a picture they get their own.
function pictureTrace(trace) {
  const isDashedTwin = trace.legendgroup && trace.line?.dash === "dash";
  return isDashedTwin ? { ...trace, showlegend: true } : { ...trace };
}

async function svgOf(host, title) {
  const outOfSight = document.body.appendChild(document.createElement("div"));
  outOfSight.style.cssText = "position: fixed; top: 0; left: -9999px";
  try {
    const traces = plotOf(host).data.map(pictureTrace);
    await Plotly.newPlot(outOfSight, traces, pictureLayout(host, title), { staticPlot: true });
    thinLabels(outOfSight);
    return svgSnapshot(outOfSight);
  } finally {
    Plotly.purge(outOfSight);
    outOfSight.remove();
  }
}

async function pngOf(svg) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = 2 * PICTURE.width;
  canvas.height = 2 * PICTURE.height;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
}

async function fileOf(host, format, title) {
  // The byte order mark tells Excel that the file is UTF-8.
  if (format === "csv") return new Blob([`\ufeff${csvOf(plotOf(host))}`], { type: "text/csv" });
  const svg = await svgOf(host, title);
  return format === "png" ? pngOf(svg) : new Blob([svg], { type: "image/svg+xml" });
}

async function saveChart(host, format) {
  const playersPlace = host.followPlayer && document.querySelector(".player output")?.textContent;
  const title = plotOf(host).layout.meta.title + (playersPlace ? `, ${playersPlace}` : "");
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await fileOf(host, format, title));
  link.download = `${words.join("-")}.${format}`;
  link.click();
}
