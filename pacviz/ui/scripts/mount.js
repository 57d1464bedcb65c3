// The entry point for elements.py: a chart's place in the page, or word of a finished rerun.

const charts = new Map(); // each one's element, by the name of its part
let plotly = null;

function loadPlotly() {
  return (plotly ??= new Promise((onload, onerror) => {
    if (window.Plotly) onload();
    else document.head.append(Object.assign(document.createElement("script"), { src: PLOTLY_URL, onload, onerror }));
  }));
}

// Streamlit waits 0.3 s between a page's placeholders and its elements. That is time to start Plotly, and to draw
// once out of sight, since the first chart takes three times as long as later ones.
new MutationObserver(async (_, observer) => {
  if (!document.querySelector("[data-testid=stSidebar]")) return;
  observer.disconnect();
  await loadPlotly().catch(() => (plotly = null));
  if (!window.Plotly || charts.size) return;
  const sheet = document.body.appendChild(document.createElement("div"));
  await Plotly.newPlot(sheet, [{ x: [1, 2], y: [1, 2] }], { showlegend: true, xaxis: { type: "log", automargin: true }, shapes: [{}] }, CONFIG);
  Plotly.purge(sheet);
  sheet.remove();
}).observe(document.body, { childList: true, subtree: true });

function showFailure(host) {
  plotly = null;
  host.innerHTML = `<p class="warning" role="alert">The chart could not be drawn. <button class="chart-action">Try again</button></p>`;
  host.querySelector("button").onclick = () => charts.forEach((each) => draw(each));
}

async function draw(host, moving = false) {
  try {
    if (!window.Plotly) await loadPlotly();
    const { figure, reading, subject } = host.chart;
    host.waiting = false;
    host.held = moving;
    if (host.isConnected) drawChart(host, figure, reading, subject, moving);
  } catch (error) {
    console.error(error);
    showFailure(host);
  }
}

// While a slider moves, a chart that is out of sight waits until it is scrolled to, or the slider rests.
const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    target.outOfSight = !isIntersecting;
    if (isIntersecting && target.waiting) draw(target, true);
  }
});

function showChart(host, chart, moving) {
  host.chart = chart;
  host.waiting = moving && host.outOfSight;
  if (!host.waiting) draw(host, moving);
}

function discard(name, host) {
  charts.delete(name);
  sight.unobserve(host);
  if (plotOf(host)) Plotly.purge(plotOf(host));
}

// The sidebar, the theme and the presenter view all change a chart without a rerun.
setInterval(() => {
  for (const [name, host] of charts) {
    if (!host.isConnected) {
      discard(name, host);
      continue;
    }
    const style = getComputedStyle(host), look = [host.clientWidth, style.color, style.fontSize].join();
    if (host.look && look !== host.look) draw(host);
    else if (slidersRest() && (host.waiting || (host.held && isLoose(host)))) draw(host);
    host.held &&= !slidersRest();
    host.look = look;
    host.showFrame?.(); // the play bar may arrive after the chart
  }
}, 250);

// When the theme changes, Streamlit mounts the last rerun's data again, though frames may have replaced it since.
export function mount(parent, bytes) {
  const text = new TextDecoder().decode(bytes), { sync: latest, name, moves: taken, chart } = JSON.parse(text);
  if (latest) {
    if (latest.token !== page?.token || latest.rerun !== page.rerun) sync(latest);
    return;
  }
  const earlier = charts.get(name);
  const host = parent.querySelector(".chart") ?? parent.appendChild(document.createElement("div"));
  if (earlier && earlier !== host) discard(name, earlier);
  const current = earlier?.mounted === text ? earlier.chart : chart;
  Object.assign(host, { className: "chart", mounted: text, moves: taken });
  host.about = () => page?.about;
  host.style.minHeight = `${chart.figure.layout.height}px`;
  charts.set(name, host);
  sight.observe(host);
  showChart(host, current, false);
}
