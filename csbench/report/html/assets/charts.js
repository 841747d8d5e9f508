// Dresses a plot in the page's theme, and draws or saves it.

const THEMES = {
  light: {
    ink: "#1d2026", muted: "#5c626c", rule: "#e2dfd6", band: "rgba(110,100,70,0.07)", cold: "#8db8e0", hot: "#e08a5a",
    series: ["#1f5fa8", "#c9591c", "#1b8068", "#9048a8", "#9a7a00", "#c23b6e", "#3a93b8", "#60666f"],
  },
  dark: {
    ink: "#e7e6e2", muted: "#a2a7b0", rule: "#30343c", band: "rgba(255,255,255,0.04)", cold: "#2b5c8f", hot: "#a8481c",
    series: ["#82b4f0", "#f5a06a", "#62c9ac", "#cf9be3", "#dcc257", "#f28cb1", "#7fd6ee", "#b0b5bd"],
  },
};
const PLOTS = { scatter: planePlot, paths: planePlot, curves: planePlot, heatmap: heatPlot };

/** With few speakers an interval can be all but endless, and would squash every other. */
function limitAxis(chart, plotted, axis) {
  const limit = 5 * Math.max(5, ...chart.points.map((point) => point.value));
  if (axis.rangemode !== "tozero" || axis.zeroline || !chart.points.some((point) => point.interval?.[1] > limit)) return;
  axis.range = [0, limit];
  for (const trace of plotted) trace.cliponaxis = true;
}

/** The legend has the chart's whole width, and room of its own above the plot. */
function legendHeight(plotted, width) {
  const entries = plotted.map((trace) => 48 + CHARACTER_WIDTH * trace.name.length);
  const fits = entries.reduce((sum, entry) => sum + entry) <= width;
  const abreast = fits ? entries.length : Math.max(1, Math.floor(width / Math.max(...entries)));
  return 10 + 19 * Math.ceil(entries.length / abreast);
}

function plotOf(figure, themeName, width, top = 0) {
  const chart = JSON.parse(figure.querySelector("script").textContent);
  const theme = THEMES[themeName];
  const draw = PLOTS[chart.kind] ?? rowsPlot;
  const [plotted, layout] = draw(chart, theme, width);
  limitAxis(chart, plotted, draw === rowsPlot ? layout.xaxis : layout.yaxis);
  for (const name of ["xaxis", "yaxis"]) {
    const title = { text: wrapped(layout[name].title ?? "", Math.max(0.6 * width, width - 220)), standoff: 10, font: { color: theme.muted, size: 12 } };
    const colours = { gridcolor: theme.rule, zerolinecolor: theme.muted };
    layout[name] = { automargin: true, fixedrange: true, zeroline: false, ticklabelstandoff: 8, ...colours, ...layout[name], title };
  }
  const above = top + (layout.showlegend ? legendHeight(plotted, width) : 0);
  const height = layout.height + above + LINE_HEIGHT * (mostLines([layout.xaxis.title.text]) - 1);
  Object.assign(layout, {
    width,
    height,
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: theme.ink },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { t: layout.showlegend ? 6 : top + 6, r: 12, b: 40, l: 10 },
    legend: { orientation: "h", xref: "container", yref: "container", x: 0, y: 1 - top / height, yanchor: "top", maxheight: height },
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
  const { chart, data: plotted, layout } = plotOf(figure, "light", 800, 50);
  const title = { text: plain(chart.title), x: 0.01, y: 1, yanchor: "top", pad: { t: 14 } };
  Object.assign(layout, { title, paper_bgcolor: "#fff" });
  const href = await Plotly.toImage({ data: plotted, layout }, { format: "svg", width: 800, height: layout.height });
  element("a", { href, download: `${chart.title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.svg` }).click();
}
