// Draws each .chart from the JSON before it, in the page's own colours.
const plotlyAddress = document.currentScript.dataset.plotly;
const NARROW = 600;
let plotlyLoaded;

// Plotly is large, so only a page that has a chart fetches it.
function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve) => {
    const script = Object.assign(document.createElement("script"), { src: plotlyAddress, onload: resolve });
    document.head.append(script);
  });
  return plotlyLoaded;
}

// A narrow chart has no room for names beside its bars, so they stand above them.
function nameBarsFromAbove(layout) {
  const { tickvals, ticktext } = layout.yaxis;
  layout.annotations = ticktext.map((text, index) => ({
    text, y: tickvals[index] - 0.22, yanchor: "bottom", x: 0, xref: "paper", xanchor: "left", showarrow: false, borderpad: 0,
    bgcolor: layout.paper_bgcolor,
  }));
  layout.yaxis = { ...layout.yaxis, showticklabels: false, range: [tickvals.length - 0.6, -0.8] };
  layout.height = 60 + 34 * tickvals.length;
  layout.margin.l = 4;
}

function figureFor(element) {
  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(name).trim();
  const { data, layout } = JSON.parse(element.previousElementSibling.textContent);
  const isNarrow = element.clientWidth < NARROW;
  const axis = { gridcolor: colour("--rule"), zerolinecolor: colour("--muted"), automargin: true, ticklabelstandoff: 4 };
  Object.assign(layout, {
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
    colorway: [1, 2, 3, 4, 5, 6, 7, 8].map((number) => colour(`--series-${number}`)),
    font: { family: style.fontFamily, color: colour("--ink"), size: isNarrow ? 11 : 12 },
    paper_bgcolor: colour("--paper"),
    plot_bgcolor: colour("--paper"),
    margin: { t: 24, r: isNarrow ? 16 : 36, b: 44, l: 48 },
    dragmode: isNarrow ? false : "zoom",
  });
  if (isNarrow && layout.yaxis.ticktext) {
    nameBarsFromAbove(layout);
    for (const trace of data) trace.width = 0.4;
  }
  if (isNarrow && layout.showlegend) {
    for (const trace of data) trace.name = trace.name.replace(/(.{1,42})(?:\s+|$)/g, "$1<br>").replace(/<br>$/, "");
    const legendHeight = 20 * data.reduce((lines, trace) => lines + trace.name.split("<br>").length, 0);
    layout.legend = { orientation: "h", y: 0, yref: "container", yanchor: "bottom", x: 0, xref: "container", maxheight: 1 };
    layout.height += legendHeight;
    layout.margin.b += legendHeight + 8;
  }
  // Labels beside many points would run off a narrow chart; a touch still shows them.
  if (isNarrow && data.flatMap((trace) => trace.x).length > 6) for (const trace of data) trace.mode = trace.mode?.replace("+text", "");
  return { data, layout, config: { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtons: [["toImage", "resetScale2d"]] } };
}

async function draw() {
  const charts = [...document.querySelectorAll(".chart")].map((element) => [element, figureFor(element)]);
  // Each takes its height at once, so that the page does not jump.
  for (const [element, figure] of charts) element.style.height = `${figure.layout.height}px`;
  if (charts.length) await loadPlotly();
  for (const [element, figure] of charts) if (element.isConnected) Plotly.react(element, figure);
}

draw();
document.addEventListener("htmx:afterSwap", draw);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.matches?.(".chart") && window.Plotly?.purge(target));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
matchMedia(`(max-width: ${NARROW}px)`).addEventListener("change", draw);
