// The entry point for elements.py, which hands it either a chart or word of a finished rerun.
// assets.py joins the scripts of this folder to those of report/figures/scripts, so all of them share one scope.

const UPKEEP_MS = 250;
const charts = new Map(); // Each chart's host element, by the name of its part.
let plotlyLoaded = null;

function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = PLOTLY_URL;
    script.onload = resolve;
    script.onerror = (error) => {
      plotlyLoaded = null; // The next chart tries again.
      reject(error);
    };
    document.head.append(script);
  });
  return plotlyLoaded;
}

// The first chart takes three times as long as later ones, so one is drawn out of sight.
async function warmUpPlotly() {
  await loadPlotly();
  if (charts.size) return;
  const plot = document.body.appendChild(document.createElement("div"));
  const layout = { showlegend: true, xaxis: { type: "log", automargin: true }, shapes: [{}] };
  await Plotly.newPlot(plot, [{ x: [1, 2], y: [1, 2] }], layout, PLOT_CONFIG);
  Plotly.purge(plot);
  plot.remove();
}

// Streamlit waits 0.3 s between a page's placeholders and its elements, which is time to start Plotly.
new MutationObserver((_, observer) => {
  if (!hasSidebar()) return;
  observer.disconnect();
  warmUpPlotly().catch(console.error);
}).observe(document.body, { childList: true, subtree: true });

function showFailure(host) {
  const tryAgain = `<button class="chart-action">Try again</button>`;
  host.innerHTML = `<p class="warning" role="alert">The chart could not be drawn. ${tryAgain}</p>`;
  host.querySelector("button").onclick = () => charts.forEach((each) => draw(each));
}

async function draw(host, moving = false) {
  try {
    if (!window.Plotly) await loadPlotly();
    const { figure, reading, subject } = host.chart;
    host.isOutOfDate = false;
    host.axesAreHeld = moving;
    if (host.isConnected) drawChart(host, figure, reading, subject, moving);
  } catch (error) {
    console.error(error);
    showFailure(host);
  }
}

// While a slider moves, a chart that is out of sight waits until it is scrolled to, or until the slider rests.
function showChart(host, chart, moving) {
  host.chart = chart;
  host.isOutOfDate = moving && host.isOutOfSight;
  if (!host.isOutOfDate) draw(host, moving);
}

const sight = new IntersectionObserver((entries) => {
  for (const { target: host, isIntersecting } of entries) {
    host.isOutOfSight = !isIntersecting;
    if (isIntersecting && host.isOutOfDate) draw(host, true);
  }
});

function discard(name, host) {
  charts.delete(name);
  sight.unobserve(host);
  if (plotOf(host)) Plotly.purge(plotOf(host));
}

// The sidebar, the theme and the presenter view all change a chart's look without a rerun.
function keepUp(host) {
  const { color, fontSize } = getComputedStyle(host);
  const look = [host.clientWidth, color, fontSize].join();
  const lookChanged = host.look && look !== host.look;
  host.look = look;
  if (lookChanged || (slidersRest() && (host.isOutOfDate || host.axesAreHeld))) draw(host);
  host.followPlayer?.(); // The play bar may arrive after the chart.
}

setInterval(() => {
  for (const [name, host] of charts) {
    if (host.isConnected) keepUp(host);
    else discard(name, host);
  }
}, UPKEEP_MS);

function mountChart(parent, { name, moves: movesTaken, chart }, message) {
  const earlier = charts.get(name);
  const host = parent.querySelector(".chart") ?? parent.appendChild(document.createElement("div"));
  if (earlier && earlier !== host) discard(name, earlier);
  // When the theme changes, Streamlit mounts the last rerun's message again, though frames may have replaced its chart.
  const latest = earlier?.message === message ? earlier.chart : chart;
  Object.assign(host, { className: "chart", message, movesTaken, describeSettings: () => page?.about });
  host.style.minHeight = `${chart.figure.layout.height}px`;
  charts.set(name, host);
  sight.observe(host);
  showChart(host, latest, !slidersRest()); // Some moves take a rerun.
}

export function mount(parent, bytes) {
  const message = new TextDecoder().decode(bytes);
  const content = JSON.parse(message);
  const { sync: rerun } = content;
  if (!rerun) mountChart(parent, content, message);
  else if (rerun.token !== page?.token || rerun.rerun !== page.rerun) noteRerun(rerun);
}
