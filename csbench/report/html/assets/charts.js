// Draws the charts that charts.py describes, with Plotly.

const THEMES = {
  light: {
    ink: "#1d2026", muted: "#5c626c", rule: "#e2dfd6", heat: ["#8db8e0", "#f6f2e8", "#e08a5a"],
    series: ["#1f5fa8", "#c9591c", "#1b8068", "#9048a8", "#9a7a00", "#c23b6e", "#3a93b8", "#60666f"],
  },
  dark: {
    ink: "#e7e6e2", muted: "#a2a7b0", rule: "#30343c", heat: ["#2b5c8f", "#24272e", "#a8481c"],
    series: ["#82b4f0", "#f5a06a", "#62c9ac", "#cf9be3", "#dcc257", "#f28cb1", "#7fd6ee", "#b0b5bd"],
  },
};
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "circle-open"];
const FIXED_STYLES = new Map([["beyond chance", 0], ["too close to call", 7], ["raw", 7]]);

// Plotly reads some markup in its labels, and ours come from the user's files.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const distinct = (points, key) => [...new Set(points.map((point) => point[key]))];

function wrapped(text, width) {
  const lines = text.match(new RegExp(`\\S.{0,${width}}(?=\\s|$)|\\S+`, "g")) ?? [];
  return lines.map(plain).join("<br>");
}

/** A trace for each series. A provider has the same colour and shape in every chart. */
function traces(chart, theme, along, place) {
  return distinct(chart.points, "series").map((name, number) => {
    const points = chart.points.filter((point) => point.series === name);
    const fixed = FIXED_STYLES.get(name);
    const style = providers.includes(name) ? providers.indexOf(name) : (fixed ?? (providers.length + number) % 7);
    const color = theme.series[style % theme.series.length];
    const reach = (end, sign) => points.map((p) => (p.interval ? sign * (p.interval[end] - p.value) : null));
    return {
      type: "scatter",
      mode: "markers",
      name: plain(name),
      marker: { color, size: 9, symbol: SYMBOLS[style % SYMBOLS.length] },
      line: { color, width: 2 },
      hovertext: points.map((point) => plain(`${name}, ${point.label}`)),
      hovertemplate: `%{hovertext}: %{${along}:.2f}<extra></extra>`,
      cliponaxis: false,
      [along]: points.map((point) => point.value),
      [`error_${along}`]: { array: reach(1, 1), arrayminus: reach(0, -1), color, thickness: 1.5, width: 0 },
      ...place(points, number),
    };
  });
}

/** Dots with their intervals, a row for each label. */
function rowsPlot(chart, theme, width) {
  const labels = distinct(chart.points, "label");
  const series = distinct(chart.points, "series").length;
  const shared = labels.some((label) => distinct(chart.points.filter((p) => p.label === label), "series").length > 1);
  const offset = (number) => (shared ? (0.7 * (number + 0.5)) / series - 0.35 : 0);
  const place = (points, number) => ({ y: points.map((point) => labels.indexOf(point.label) + offset(number)) });
  const ticktext = labels.map((label) => wrapped(label, Math.round(width / 22)));
  const lines = Math.max(...ticktext.map((text) => text.split("<br>").length));
  const showlegend = shared || chart.kind === "differences" || (series === 1 && providers.length > 1);
  return [
    traces(chart, theme, "x", place),
    {
      height: (showlegend ? 100 : 70) + labels.length * Math.max(shared ? 16 + 12 * series : 32, 16 * lines + 10),
      showlegend,
      xaxis: { title: chart.axis, rangemode: "tozero", zeroline: chart.kind === "differences" },
      yaxis: { tickvals: [...labels.keys()], ticktext, range: [labels.length - 0.5, -0.5], showgrid: false },
    },
  ];
}

function planePlot(chart, theme) {
  const place = (points) => ({
    x: points.map((point) => point.x),
    mode: { curves: "lines+markers", paths: "markers+text", scatter: "markers" }[chart.kind],
    text: points.map((point) => plain(point.label)),
    textposition: "top center",
  });
  const across = {
    curves: { tickvals: distinct(chart.points, "x"), ticktext: distinct(chart.points, "x").map((x) => x || "clean"), showgrid: false },
    scatter: { rangemode: "tozero", exponentformat: "none", separatethousands: true },
  }[chart.kind];
  const layout = { xaxis: { title: chart.xAxis, ...across }, yaxis: { title: chart.axis, rangemode: "tozero" } };
  return [traces(chart, theme, "y", place), { height: 320, showlegend: true, ...layout }];
}

function heatPlot(chart, theme) {
  const [rows, columns] = [distinct(chart.points, "label"), distinct(chart.points, "series")];
  const value = (label, series) => chart.points.find((p) => p.label === label && p.series === series)?.value ?? null;
  const trace = {
    type: "heatmap",
    x: columns.map(plain),
    y: rows.map(plain),
    z: rows.map((label) => columns.map((series) => value(label, series))),
    zmid: 0,
    colorscale: theme.heat.map((colour, at) => [at / 2, colour]),
    showscale: false,
    xgap: 3,
    ygap: 3,
    texttemplate: "%{z:.1f}",
    textfont: { color: theme.ink, size: 13 },
    hoverinfo: "skip",
  };
  const axis = { type: "category", showgrid: false, ticks: "" };
  return [[trace], { height: 70 + 36 * rows.length, xaxis: { ...axis, title: chart.axis }, yaxis: { ...axis, autorange: "reversed" } }];
}

/** With few speakers an interval can be all but endless, and would squash every other. */
function limitAxis(chart, plotted, axis) {
  const limit = 5 * Math.max(5, ...chart.points.map((point) => point.value));
  if (axis.rangemode !== "tozero" || axis.zeroline || !chart.points.some((point) => point.interval?.[1] > limit)) return;
  axis.range = [0, limit];
  for (const trace of plotted) trace.cliponaxis = true;
}

function plotOf(figure, themeName, width) {
  const chart = JSON.parse(figure.querySelector("script").textContent);
  const theme = THEMES[themeName];
  const draw = { intervals: rowsPlot, differences: rowsPlot, heatmap: heatPlot }[chart.kind] ?? planePlot;
  const [plotted, layout] = draw(chart, theme, width);
  limitAxis(chart, plotted, draw === rowsPlot ? layout.xaxis : layout.yaxis);
  for (const name of ["xaxis", "yaxis"]) {
    const title = { text: wrapped(layout[name].title ?? "", Math.round(width / 10)), standoff: 10, font: { color: theme.muted, size: 12 } };
    const colours = { gridcolor: theme.rule, zerolinecolor: theme.muted };
    layout[name] = { automargin: true, fixedrange: true, zeroline: false, ticklabelstandoff: 6, ...colours, ...layout[name], title };
  }
  Object.assign(layout, {
    width,
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: theme.ink },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { t: 10, r: 12, b: 40, l: 10 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
  });
  return { chart, data: plotted, layout };
}

function drawChart(figure, themeName, width = figure.clientWidth) {
  const { data: plotted, layout } = plotOf(figure, themeName, width);
  Plotly.newPlot(figure.querySelector("div"), plotted, layout, { displayModeBar: false });
}

/** Always on white and with its title, since it is bound for a paper or a slide. */
async function saveChart(figure) {
  const { chart, data: plotted, layout } = plotOf(figure, "light", 800);
  const title = { text: plain(chart.title), x: 0.01, y: 1, yanchor: "top", pad: { t: 14 } };
  Object.assign(layout, { title, paper_bgcolor: "#fff", height: layout.height + 50, margin: { ...layout.margin, t: 70 } });
  const href = await Plotly.toImage({ data: plotted, layout }, { format: "svg", width: 800, height: layout.height });
  element("a", { href, download: `${chart.title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.svg` }).click();
}
