// Each kind of chart that charts.py describes, as Plotly's traces and layout.
// The page holds only Plotly's core: scatter traces, shapes and annotations.

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "circle-open"];
const FIXED_STYLES = new Map([["beyond chance", 0], ["too close to call", 7], ["raw", 7]]);
const CHARACTER_WIDTH = 6.8;
const LINE_HEIGHT = 16;

// Plotly reads some markup in its labels, and ours come from the user's files.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const distinct = (points, key) => [...new Set(points.map((point) => point[key]))];
const widthOf = (texts) => CHARACTER_WIDTH * Math.max(...texts.join("<br>").split("<br>").map((line) => line.length));
const mostLines = (texts) => Math.max(...texts.map((text) => text.split("<br>").length));

/** Breaks at spaces, and within names such as `room:2+g711` after a joint. */
function wrapped(text, width) {
  const lines = [];
  for (const piece of text.match(/[^\s+/@-]*[+/@-]*\s*/g)) {
    const fits = lines.length && (lines.at(-1) + piece).trim().length * CHARACTER_WIDTH <= width;
    lines.push((fits ? lines.pop() : "") + piece);
  }
  return lines.filter(Boolean).map((line) => plain(line.trim())).join("<br>");
}

/** A provider has the same colour and shape in every chart, and no two have both alike. */
function styleOf(name, number, theme) {
  const style = providers.includes(name) ? providers.indexOf(name) : (FIXED_STYLES.get(name) ?? (providers.length + number) % 7);
  const round = Math.floor(style / SYMBOLS.length);
  return { color: theme.series[style % theme.series.length], symbol: SYMBOLS[(style + 3 * round) % SYMBOLS.length] };
}

/** A trace for each series, with its values `along` an axis. */
function traces(chart, theme, along, place) {
  return distinct(chart.points, "series").map((name, number) => {
    const points = chart.points.filter((point) => point.series === name);
    const { color, symbol } = styleOf(name, number, theme);
    const reach = (end, sign) => points.map((p) => (p.interval ? sign * (p.interval[end] - p.value) : null));
    return {
      mode: "markers",
      name: plain(name),
      marker: { color, symbol, size: 9, opacity: chart.kind === "draws" ? 0.65 : 1 },
      line: { color, width: 2 },
      hovertext: points.map((point) => plain(name === point.label ? name : `${name}, ${point.label}`)),
      hovertemplate: `%{hovertext}: %{${along}:.2f}<extra></extra>`,
      cliponaxis: false,
      [along]: points.map((point) => point.value),
      [`error_${along}`]: { array: reach(1, 1), arrayminus: reach(0, -1), color, thickness: 1.5, width: 0 },
      ...place(points, number),
    };
  });
}

/** Dotted, so that none is taken for an interval. */
const link = (color, x0, y0, x1, y1) => ({ type: "line", layer: "between", x0, y0, x1, y1, line: { color, width: 1.5, dash: "2px,3px" } });

/** Dots with their intervals, a row for each label. */
function rowsPlot(chart, theme, width) {
  const labels = distinct(chart.points, "label");
  const series = distinct(chart.points, "series");
  const rowOf = (label) => chart.points.filter((point) => point.label === label);
  const shared = labels.some((label) => distinct(rowOf(label), "series").length > 1);
  const offset = (number) => (shared ? (0.8 * (number + 0.5)) / series.length - 0.4 : 0);
  const yOf = (point) => labels.indexOf(point.label) + offset(series.indexOf(point.series));
  const ticktext = labels.map((label) => wrapped(label, 0.42 * width));
  const bands = [...labels.keys()].filter((row) => shared && row % 2).map((row) => (
    { type: "rect", layer: "below", xref: "paper", x0: 0, x1: 1, y0: row - 0.5, y1: row + 0.5, fillcolor: theme.band, line: { width: 0 } }
  ));
  const changes = (chart.kind === "changes" ? chart.points : []).map((point) => {
    const { color } = styleOf(point.series, series.indexOf(point.series), theme);
    return link(color, rowOf(point.label)[0].value, yOf(point), point.value, yOf(point));
  });
  const rowHeight = Math.max(shared ? 12 + 13 * series.length : 30, LINE_HEIGHT * mostLines(ticktext) + 10);
  return [
    traces(chart, theme, "x", (points) => ({ y: points.map(yOf) })),
    {
      height: 70 + labels.length * rowHeight,
      showlegend: chart.points.some((point) => point.series !== point.label),
      shapes: [...bands, ...changes],
      xaxis: { title: chart.axis, rangemode: "tozero", zeroline: chart.kind === "differences" },
      yaxis: { tickvals: [...labels.keys()], ticktext, range: [labels.length - 0.5, -0.5], showgrid: false },
    },
  ];
}

function planePlot(chart, theme) {
  const series = distinct(chart.points, "series");
  // Side by side at each severity, or the intervals would hide each other.
  const step = chart.kind === "curves" ? Math.min(0.06, 0.3 / series.length) : 0;
  const place = (points, number) => ({
    x: points.map((point) => point.x + step * (number - (series.length - 1) / 2)),
    mode: { curves: "lines+markers", paths: "markers+text", scatter: "markers" }[chart.kind],
    text: points.map((point) => plain(point.label)),
    textposition: "top center",
  });
  const shapes = (chart.kind === "paths" ? chart.points : []).map((point) => {
    const start = chart.points.find((each) => each.series === point.series);
    return link(styleOf(point.series, series.indexOf(point.series), theme).color, start.x, start.value, point.x, point.value);
  });
  const xs = distinct(chart.points, "x");
  const [low, high] = [Math.min(...xs), Math.max(...xs)];
  const room = 0.2 * (high - low) || 0.1;
  const across = {
    curves: { tickvals: xs, ticktext: xs.map((x) => x || "clean"), showgrid: false },
    scatter: { rangemode: "tozero", exponentformat: "none", separatethousands: true },
    paths: { range: [low - room, high + room] },
  }[chart.kind];
  const up = chart.kind === "paths" ? { range: [0, 1.15 * Math.max(1, ...distinct(chart.points, "value"))] } : { autorangeoptions: { include: chart.reach } };
  const axes = { xaxis: { title: chart.xAxis, ...across }, yaxis: { title: chart.axis, rangemode: "tozero", ...up } };
  return [traces(chart, theme, "y", place), { height: 290, showlegend: true, shapes, ...axes }];
}

/** Of rectangles, which stay sharp in a saved SVG. The longer list of names runs down the side. */
function heatPlot(chart, theme, width) {
  const count = (key) => distinct(chart.points, key).length;
  const [down, across] = count("series") > count("label") ? ["series", "label"] : ["label", "series"];
  const [rows, columns] = [distinct(chart.points, down), distinct(chart.points, across)];
  const [x, y] = [chart.points.map((p) => columns.indexOf(p[across])), chart.points.map((p) => rows.indexOf(p[down]))];
  const most = Math.max(1, ...chart.points.map((point) => Math.abs(point.value)));
  const shapes = chart.points.map(({ value }, at) => ({
    type: "rect", layer: "below", x0: x[at] - 0.49, x1: x[at] + 0.49, y0: y[at] - 0.46, y1: y[at] + 0.46,
    fillcolor: value < 0 ? theme.cold : theme.hot, opacity: 0.06 + (0.94 * Math.abs(value)) / most, line: { width: 0 },
  }));
  const sides = rows.map((row) => wrapped(row, 0.3 * width));
  const columnWidth = (width - widthOf(sides) - 30) / columns.length;
  const heads = columns.map((column) => wrapped(column, columnWidth));
  const turned = widthOf(heads) > columnWidth;
  const ticks = turned ? columns.map(plain) : heads;
  const text = chart.points.map((point) => point.value.toFixed(columnWidth < 44 ? 0 : 1));
  const axis = (names, ticktext) => ({ tickvals: [...names.keys()], ticktext, showgrid: false });
  return [
    [{ mode: "text", x, y, text, hoverinfo: "skip", textfont: { color: theme.ink, size: 12 } }],
    {
      height: 54 + (turned ? widthOf(ticks) : LINE_HEIGHT * mostLines(heads)) + rows.length * (20 + LINE_HEIGHT * mostLines(sides)),
      showlegend: false,
      shapes,
      xaxis: { ...axis(columns, ticks), title: chart.axis, range: [-0.5, columns.length - 0.5], tickangle: turned ? -90 : 0 },
      yaxis: { ...axis(rows, sides), range: [rows.length - 0.5, -0.5] },
    },
  ];
}
