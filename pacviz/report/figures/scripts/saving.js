// A chart as a file. It says what it shows, since it will be read away from its page.

const PICTURE = { width: 900, height: 580, font: "Arial, Helvetica, sans-serif" }; // a picture cannot load the page's font
const CHARACTERS_PER_LINE = 125;

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = value.replace(/<[^>]*>/g, "");
  return `"${(/^[=+\-@\t\r]/.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
}

function rowsOf(trace) {
  const at = (axis, i) => trace[axis]?.[i] ?? trace[`${axis}0`] + i * trace[`d${axis}`];
  if (trace.z) return trace.z.flatMap((row, j) => Array.from(row, (z, i) => [trace.name, at("x", i), at("y", j), z]));
  const colour = (i) => (typeof trace.marker?.color === "object" ? [trace.marker.color[i]] : []);
  const many = trace.mode === "lines" && trace.x?.includes(null); // as `strands` joins them
  let strand = 1;
  return Array.from(trace.x ?? []).flatMap((x, i) => {
    const y = trace.meta?.rows?.[i] ?? trace.y[i], name = many ? `${trace.name} ${strand}` : trace.name;
    if (x === null) strand++;
    return x === null || y === null ? [] : [[name, trace.meta?.x?.[i] ?? x, y, ...colour(i)]];
  });
}

function csvOf(plot) {
  const axisName = (axis, fallback) => plot.layout[axis].title?.text || fallback;
  const rows = plot._fullData.filter(({ type }) => type !== "contour").flatMap(rowsOf);
  for (const { name, label, xref, x0, y0 } of plot.layout.shapes ?? []) {
    const words = (name ?? label?.text)?.trim(); // a named line across the plot has only one coordinate
    if (words) rows.push(xref.endsWith("domain") ? [words, null, y0] : [words, x0, null]);
  }
  const header = ["series", axisName("xaxis", "x"), axisName("yaxis", "y")];
  if (rows.some((row) => row.length > 3)) header.push("value");
  return [header, ...rows].map((row) => header.map((_, k) => csvCell(row[k])).join(",")).join("\n") + "\n";
}

const asText = (words) => words.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const linesOf = (words) => words.match(new RegExp(`[^ ].{0,${CHARACTERS_PER_LINE}}(?= |$)|[^ ]+`, "g")) ?? [];

// Drawn out of sight and copied as it stands. Plotly.toImage would draw it anew, with the labels that were thinned.
async function svgOf(host, plot, title) {
  const lines = [host.querySelector(".chart-reading").textContent, host.about?.() ?? ""].flatMap(linesOf);
  const font = { ...plot.layout.font, family: PICTURE.font, size: 14 };
  const subtitle = { text: lines.map(asText).join("<br>"), font: { ...font, size: 13 } };
  const data = plot.data.map((trace) => (trace.legendgroup && trace.line?.dash === "dash" ? { ...trace, showlegend: true } : { ...trace }));
  const layout = {
    ...structuredClone(plot.layout),
    font,
    width: PICTURE.width,
    height: PICTURE.height,
    paper_bgcolor: backgroundOf(host),
    title: { text: asText(title), subtitle, x: 0.012, y: 1, yanchor: "top", pad: { t: 14 } },
    legend: { ...plot.layout.legend, orientation: "v", x: 1.02, xanchor: "left", y: 1, yanchor: "top" },
    margin: { l: 16, r: 24, b: 16, t: 62 + 17 * lines.length },
  };
  if (layout.yaxis2) layout.legend = { orientation: "h", x: 0, y: 1, yanchor: "bottom" }; // that side is taken
  if (layout.yaxis2) layout.margin.t += 24;
  const sheet = document.body.appendChild(document.createElement("div"));
  sheet.style.cssText = "position: fixed; top: 0; left: -9999px";
  try {
    await Plotly.newPlot(sheet, data, layout, { staticPlot: true });
    thinLabels(sheet);
    return Plotly.Snapshot.toSVG(sheet, "svg");
  } finally {
    Plotly.purge(sheet);
    sheet.remove();
  }
}

async function pngOf(svg) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * PICTURE.width, height: 2 * PICTURE.height });
  await image.decode();
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
}

async function save(host, format) {
  const plot = plotOf(host), shown = host.showFrame && document.querySelector(".player output");
  const title = plot.layout.meta.title + (shown ? `, ${shown.textContent}` : "");
  const text = format === "csv" ? `\ufeff${csvOf(plot)}` : await svgOf(host, plot, title);
  const file = format === "png" ? await pngOf(text) : new Blob([text], { type: format === "csv" ? "text/csv" : "image/svg+xml" });
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "");
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.${format}` }).click();
}
